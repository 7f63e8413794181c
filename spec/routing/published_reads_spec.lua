local Mesh = require("spec.support.sqlmesh")
local Sandbox = require("spec.support.sandbox")

describe("a SQLMesh query that reads a published name", function()
  local box = Sandbox.each()

  local function write(query)
    Mesh.project(box, "owner: sqlmesh, export: ../state.json", "a", "a")
    Mesh.project(box, "owner: sqlmesh, export: ../state.json", "b", "b")
    local reader = { "db.t.reader", node = { project = "b", query = query } }
    Mesh.new():plan("prod", { { "db.s.m" }, reader }):export(box):build(box)
    box:write({
      ["a/models/m.sql"] = "MODEL (name s.m); SELECT 1",
      ["b/models/reader.sql"] = "MODEL (name t.reader); " .. query,
    })
  end

  local function advice(arguments)
    local warnings = box:json("check " .. arguments).warnings
    assert.is_nil(warnings[2])
    return warnings[1] and warnings[1].help
  end

  it("gets a warning from the state and from the files", function()
    write("SELECT * FROM pub.s.m")
    assert.equal("read the model by its own name, db.s.m", advice("-p a -p b"))
    assert.equal("read the model by its own name, db.s.m", advice("-p a -p b --from-files"))
  end)

  it("gets one where only the store knows the other model", function()
    write("SELECT * FROM pub.s.m")
    assert.is_nil(advice("-p b --state store"))
    box:edit("a/config.yaml", "database: db.duckdb", "catalogs: {db: db.duckdb, pub: pub.duckdb}")
    box:ok("apply -p a --state store --yes")
    assert.equal("read the model by its own name, db.s.m", advice("-p b --state store"))
  end)

  it("gets none once it uses the model's own name", function()
    write("SELECT * FROM db.s.m JOIN s.m USING (x) JOIN pub.s.other USING (x)")
    assert.is_nil(advice("-p a -p b"))
    assert.is_nil(advice("-p a -p b --from-files"))
  end)
end)
