local fs = require("vlroute.base.fs")
local tables = require("vlroute.base.tables")

local LAYERS = "base formats model config policy engines store owners routing planning applying api cli"

describe("the layers under lua/vlroute", function()
  local rank, count = { native = 0 }, 0
  for layer in LAYERS:gmatch("%S+") do
    count = count + 1
    rank[layer] = count
  end
  rank.state = rank.model -- the store's format, in state/

  -- The layers that a text names in a string, so that a `require` of a computed name counts too.
  local function named_in(text)
    local named = {}
    for module in text:gsub("%-%-[^\n]*", ""):gmatch('%f[%w:]require%("(vlroute[%w_.]*)"') do
      named[module:match("^vlroute%.([%w_]+)") or "vlroute"] = true
    end
    for layer in text:gsub('"vlroute%.schema%.json"', ""):gmatch('"vlroute%.([%w_]+)%.') do
      named[layer] = true
    end
    return named
  end

  local function reaching_above(path, text, highest)
    return tables.map(tables.keys(named_in(text)), function(layer)
      return (rank[layer] or math.huge) > highest and ("%s requires %s"):format(path, layer) or nil
    end)
  end

  it("each require only those beneath them", function()
    local faults, seen = {}, {}
    for _, path in ipairs(fs.list("lua/vlroute")) do
      if path ~= "resolver.lua" then -- a public name for a library
        local layer = path:match("^[^/]*")
        assert.is_number(rank[layer], path .. " is in no layer")
        seen[layer] = true
        tables.extend(faults, reaching_above(path, fs.read("lua/vlroute/" .. path), rank[layer]))
      end
    end
    assert.same({}, faults)
    assert.equal(count, #tables.keys(seen))
  end)

  it("keep the planner from all that reads a file, a store or a warehouse", function()
    for _, path in ipairs(fs.list("lua/vlroute/planning")) do
      local text = fs.read("lua/vlroute/planning/" .. path):gsub("vlroute%.planning", "vlroute.model")
      assert.same({}, reaching_above(path, text, rank.model))
      assert.is_nil(text:match("vlroute%.base%.fs") or text:match("vlroute%.base%.clock"), path)
    end
  end)

  it("would notice a module that reaches up", function()
    local text = 'local a = require("vlroute.cli.text")\nreturn require("vlroute.owners." .. a), require("vlroute")'
    local expected = { "x requires cli", "x requires owners", "x requires vlroute" }
    assert.same(expected, reaching_above("x", text, rank.store))
  end)
end)
