local json = require("vlroute.native.json")
local trials = require("spec.generated.trials")

describe("a trial of a generated project", function()
  local TOOL = {
    refusals = { Python = "never runs Python" },
    line = function(route)
      return route.name
    end,
  }
  local CLEAR = "m.py:1: it never runs Python\nhelp: write it out\n"

  local function judge(status, err, ...)
    local out = json.encode({ routes = { ... } })
    local result = { status = status, err = err, out = out }
    return (trials.judge(TOOL, { files = { ["m.py"] = "" } }, { lines = { "a", "b" } }, result))
  end

  it("is equal only with the same routes, in any order", function()
    assert.equal("equal", judge(0, "", { name = "b" }, { name = "a" }))
    assert.equal("different", judge(0, "", { name = "a" }))
    assert.equal("different", judge(0, "", { name = "a" }, { name = "a" }, { name = "b" }))
  end)

  it("lets a clear warning excuse a missing route, but not a wrong one", function()
    assert.equal("refused: Python", judge(0, "warning: " .. CLEAR, { name = "a" }))
    assert.equal("different", judge(0, "warning: " .. CLEAR, { name = "c" }))
  end)

  it("takes an error for a refusal only with its file, an expected cause and a remedy", function()
    assert.equal("refused: Python", judge(1, "error: " .. CLEAR))
    for old, new in pairs({ ["m.py"] = "n.py", Python = "R", help = "note", ["out\n"] = "out\nerror: m.py: odd" }) do
      assert.equal("different", judge(1, "error: " .. CLEAR:gsub(old, new)), new)
    end
    assert.equal("different", judge(139, "error: " .. CLEAR))
  end)
end)
