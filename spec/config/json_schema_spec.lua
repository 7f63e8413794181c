local DESCRIPTIONS = require("vlroute.config.descriptions")
local Sandbox = require("spec.support.sandbox")
local fs = require("vlroute.base.fs")
local json = require("vlroute.native.json")
local json_schema = require("vlroute.config.json_schema")
local projects = require("spec.support.projects")
local tables = require("vlroute.base.tables")

describe("the JSON Schema of vlroute.yaml", function()
  -- Each key that vlroute uses, with its schema.
  local function settings(schema, found)
    for key, value in pairs(schema) do
      for name, inner in pairs(key == "properties" and value or {}) do
        found[#found + 1] = inner ~= true and { name = name, schema = inner } or nil
      end
      if type(value) == "table" then
        settings(value, found)
      end
    end
    return found
  end

  local all = settings(json.decode(json_schema()), {})

  it("describes every setting, and has no description left over", function()
    local unused = tables.set(tables.values(DESCRIPTIONS))
    for _, setting in ipairs(all) do
      unused[assert(setting.schema.description, setting.name)] = nil
    end
    assert.same({}, unused)
  end)

  it("has no setting that the manual's list of keys lacks", function()
    local page = fs.read("docs/configuration.md"):match("## Keys.*")
    for _, setting in ipairs(all) do
      assert.matches("[`.]" .. setting.name .. "[`.]", page)
    end
  end)

  it("is written by init, which points to it and replaces none", function()
    local box <close> = Sandbox.new()
    box:write(projects.single()):ok("init")
    assert.matches("^# yaml%-language%-server: %$schema=vlroute.schema.json\n", box:read("vlroute.yaml"))
    assert.equal(box:ok("schema").out, box:read("vlroute.schema.json"))
    box:write({ ["vlroute.yaml"] = false, ["vlroute.schema.json"] = "{}" }):ok("init")
    assert.equal("{}", box:read("vlroute.schema.json"))
  end)
end)
