local HOOKS = require("vlroute.policy.hooks")
local Sandbox = require("spec.support.sandbox")
local fs = require("vlroute.base.fs")
local script = require("vlroute.cli.script")
local tables = require("vlroute.base.tables")
local vlroute = require("vlroute")

describe("the reference", function()
  local api, policies = fs.read("docs/lua-api.md"), fs.read("docs/policies.md")

  -- The public names of a table or of an object's class, each after a prefix.
  local function add_names(names, prefix, holder)
    for name in pairs(holder) do
      names[prefix .. name] = not name:find("^_") or nil
    end
  end

  it("has every public name, and no other", function()
    local box <close> = Sandbox.new()
    local store <close> = vlroute.store({ state = box.path })
    local public, documented = {}, {}
    add_names(public, "vlroute.", vlroute)
    for part in fs.read("lua/vlroute.lua"):match("local PARTS = (%b{})"):gmatch("(%w+) =") do
      public["vlroute." .. part] = nil
      add_names(public, "vlroute." .. part .. ".", vlroute[part])
    end
    add_names(public, "store:", getmetatable(store))
    add_names(public, "project:", getmetatable(vlroute.testing.project({})))
    for _, pattern in ipairs({ "`(vlroute%.[%w_.]+)[(`]", "`(store:[%w_]+)%(", "`(project:[%w_]+)%(" }) do
      for name in api:gmatch(pattern) do
        documented[name] = true
      end
    end
    assert.same(tables.keys(public), tables.keys(documented))
  end)

  it("has every option", function()
    local source, section = fs.read("lua/vlroute/api/options.lua"), api:match("### Options(.-)\n#")
    for name in assert(source:match("@class vlroute.GivenOptions(.-)\n\n")):gmatch("@field (%S+)") do
      assert.matches("`" .. name .. "`", section, 1, true)
    end
  end)

  it("has every hook, under its file", function()
    for policy, hooks in pairs(HOOKS) do
      local section = assert(policies:match("### " .. policy .. "%.lua(.-)\n#"), policy)
      for hook in pairs(hooks) do
        assert.matches("`" .. hook .. "(", section, 1, true)
      end
    end
  end)

  it("has every bundled script and example policy", function()
    local examples = fs.read("examples/policies/README.md")
    for _, bundled in ipairs(script.list()) do
      assert.matches("| `" .. bundled.name .. " ", api, 1, true)
    end
    for _, path in ipairs(fs.list("examples/policies")) do
      assert.matches(path:find("/") and "| `" .. path:match("[^/]*") .. "` |" or "", examples, 1, true)
    end
  end)
end)
