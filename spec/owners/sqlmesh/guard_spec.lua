local Mesh = require("spec.support.sqlmesh")
local Sandbox = require("spec.support.sandbox")

describe("building beside SQLMesh", function()
  local box = Sandbox.each()

  before_each(function()
    Mesh.project(box, ""):write({ ["models/m.sql"] = "MODEL (name s.m, kind FULL); SELECT 1 AS x" })
  end)

  it("is refused for a project that SQLMesh's state names, whoever is said to own it", function()
    Mesh.new():plan("prod", { { "db.s.other" } }):store(box)
    box:fails("plan", "SQLMesh runs project a", "prod has db.s.other", "tables.owner")
    Mesh.project(box, "owner: vlroute"):fails("apply --yes", "SQLMesh runs project a")
    assert.same({}, box:tables())
  end)

  it("is refused for a model that it has, even only in a development environment", function()
    Mesh.new():plan("dev", { { "db.s.m", node = { project = "" } } }):store(box)
    box:fails("apply --yes", "dev has db.s.m")
  end)

  it("is refused on the word of an export", function()
    Mesh.new():plan("prod", { { "db.s.m" } }):export(box)
    Mesh.project(box, "export: state.json"):fails("plan", "SQLMesh runs project a")
  end)

  it("goes ahead for another project, even one that SQLMesh reads as external", function()
    local of_b = { project = "b" }
    Mesh.new():plan("prod", { { "db.s.n", node = of_b }, { "db.s.m", node = of_b, kind_name = "EXTERNAL" } }):store(box)
    assert.same({ "build db.s.m", "publish pub.s.m" }, Sandbox.actions(box:json("apply --yes")))
  end)

  it("warns of a state that it cannot read, and does not look when there is nothing to build", function()
    box:edit("config.yaml", "{connection", "{state_connection: {type: duckdb, database: junk.db}, connection")
    box:write({ ["junk.db"] = "not a database" })
    assert.matches("cannot tell whether SQLMesh runs project a", box:ok("apply --yes").err)
    assert.equal("", box:ok("plan").err)
  end)

  it("does not load DuckDB to plan where there is no file", function()
    box:edit("config.yaml", "{connection", "{state_connection: {type: duckdb, database: state.duckdb}, connection")
    assert.equal("", box:ok("plan", { VLROUTE_DUCKDB = "no-such-library.so" }).err)
  end)
end)
