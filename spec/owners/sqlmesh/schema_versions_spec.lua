local Mesh = require("spec.support.sqlmesh")
local Sandbox = require("spec.support.sandbox")

describe("the schema version of SQLMesh's state", function()
  local box = Sandbox.each()

  for where, settings in pairs({ tables = "owner: sqlmesh", ["an export"] = "owner: sqlmesh, export: state.json" }) do
    it("in " .. where .. " gives no warning up to 102, and one at 103", function()
      Mesh.project(box, settings)
      local mesh = Mesh.new():plan("prod", { { "db.s.m" } }):build(box)
      local function warnings(version)
        mesh.schema_version = version
        mesh:store(box):export(box)
        return box:ok("plan").err
      end
      assert.same({ "", "" }, { warnings(101), warnings(102) })
      assert.matches("its schema version, 103, is newer than the 102 that vlroute knows", warnings(103), 1, true)
    end)
  end
end)
