local json = require("vlroute.native.json")
local shape = require("vlroute.base.shape")

describe("a shape", function()
  local DECLARED = {
    count = "integer",
    ["start?"] = "string number",
    ["parents?"] = { { name = "string" } },
    ["pair?"] = { "string", "boolean" },
    ["routes?"] = { ["*"] = "string" },
    ["kind?"] = { ["cron?"] = "string" },
  }

  local function misfit(fields)
    return { shape.misfit(DECLARED, json.decode('{"count": 1, ' .. fields .. "}")) }
  end

  it("lets optional fields be missing, and others be there", function()
    assert.same({}, misfit('"other": 1'))
    assert.same({}, misfit('"start": 1.5, "parents": [], "pair": ["a", false, 3], "routes": ["a"], "kind": {}'))
  end)

  it("gives the path of what does not fit, and what should be there", function()
    assert.same({ "", "table" }, { shape.misfit(DECLARED, "text") })
    assert.same({ ".count", "integer" }, { shape.misfit(DECLARED, {}) })
    assert.same({ ".count", "integer" }, misfit('"count": 1.5'))
    assert.same({ ".start", "string number" }, misfit('"start": false'))
    assert.same({ ".parents[1].name", "string" }, misfit('"parents": [{"name": "a"}, {}]'))
    assert.same({ ".parents", "table" }, misfit('"parents": {}'))
    assert.same({ ".pair.2", "boolean" }, misfit('"pair": ["a"]'))
    assert.same({ ".routes.main", "string" }, misfit('"routes": {"main": 1}'))
    assert.same({ ".kind", "table" }, misfit('"kind": []'))
  end)

  it("names the fields to decode", function()
    local text = '{"count": 1, "bulk": 2, "parents": [{"name": "a", "bulk": 3}], "routes": {"a": "b"}}'
    assert.same(
      { count = 1, parents = { { name = "a" } }, routes = { a = "b" } },
      json.decode(text, { only = shape.only(DECLARED) })
    )
  end)
end)
