local Database = require("spec.support.postgres")
local Mesh = require("spec.support.sqlmesh")
local Sandbox = require("spec.support.sandbox")

local function deployed()
  return Mesh.new()
    :plan("prod", { { "db.s.m" }, { "db.s.it's" } })
    :plan("dev", { { "db.s.m", version = "2", forward_only = true }, { "db.s.it's", hidden = true } })
end

local function add_to_gateway(box, settings)
  box:edit("config.yaml", "{connection", "{" .. settings .. ", connection")
end

describe("SQLMesh's state tables on DuckDB", function()
  local box = Sandbox.each()

  before_each(function()
    Mesh.project(box, "owner: sqlmesh")
  end)

  it("give the routes that an export gives, and stay as they were", function()
    deployed():export(box):store(box)
    local before = box:shell("cksum db.duckdb").out
    for environment, count in pairs({ prod = 2, dev = 1 }) do
      local routes = box:json("routes " .. environment).routes
      assert.equal(count, #routes)
      assert.same(box:json("routes --sqlmesh-export state.json " .. environment).routes, routes)
    end
    assert.equal(before, box:shell("cksum db.duckdb").out)
  end)

  it("are found by state_connection and state_schema", function()
    add_to_gateway(box, "state_schema: books, state_connection: {type: duckdb, database: ledger.duckdb}")
    deployed():store(box, "ledger.books")
    assert.equal(2, #box:json("routes").routes)
    assert.is_false(box:exists("db.duckdb"))
  end)

  it("are the first project's for a composed one, or its own if it was run alone", function()
    Mesh.project(box, "owner: sqlmesh", "b", "b"):write({
      ["b/config.yaml"] = "project: b\ngateways: {own: {connection: {type: duckdb, database: own.duckdb}}}",
      ["b/vlroute.yaml"] = "model_defaults: {gateway: own}\ntables: {owner: sqlmesh}",
    })
    local of_b = { "own.s.n", node = { project = "b" } }
    local wanted = { ["db.s.m"] = "pub.s.m", ["own.s.n"] = "own.s.n" }
    Mesh.new():plan("prod", { { "db.s.m" }, of_b }):store(box)
    assert.same(wanted, Sandbox.routes(box:json("routes -p . -p b")))
    Mesh.new():plan("prod", { { "db.s.m" } }):store(box)
    Mesh.new():plan("prod", { of_b }):store(box, "own.sqlmesh")
    assert.same(wanted, Sandbox.routes(box:json("routes -p . -p b")))
  end)

  it("are reported missing, and no file is made for them", function()
    box:fails("routes", "vlroute.yaml:2", "state was not found", "db.duckdb, schema sqlmesh", "sqlmesh plan")
    assert.is_false(box:exists("db.duckdb"))
    box:sql("CREATE SCHEMA db.sqlmesh", "db.duckdb")
    box:fails("routes", "state was not found")
  end)

  it("never make a missing prod an empty one", function()
    Mesh.new():plan("dev", { { "db.s.m" } }):store(box)
    box:fails("plan", "no environment prod")
  end)

  it("give an error for a damaged record", function()
    deployed():store(box)
    box:sql("UPDATE db.sqlmesh._snapshots SET snapshot = '{'")
    box:fails("routes", "not valid JSON")
  end)

  it("give way to an export on other engines", function()
    add_to_gateway(box, "state_connection: {type: mysql}")
    box:fails("routes", "config.yaml:2", "not on MySQL", "tables.export")
  end)
end)

Database.describe("SQLMesh's state tables on PostgreSQL", function()
  local box, db = Sandbox.each(), Database.each()

  it("give the routes that an export gives, to a role that can only read", function()
    db:sql(deployed():export(box):state_sql("sqlmesh"))
    local reader = db:role("reader")
    db:sql(
      ("GRANT USAGE ON SCHEMA sqlmesh TO %s; GRANT SELECT ON ALL TABLES IN SCHEMA sqlmesh TO %s"):format(reader, reader)
    )
    add_to_gateway(Mesh.project(box, "owner: sqlmesh"), "state_connection: " .. db:connection({ user = reader }))
    for environment, count in pairs({ prod = 2, dev = 1 }) do
      local routes = box:json("routes " .. environment).routes
      assert.equal(count, #routes)
      assert.same(box:json("routes --sqlmesh-export state.json " .. environment).routes, routes)
    end
  end)

  it("keep vlroute from building the project", function()
    db:sql(deployed():state_sql("sqlmesh"))
    add_to_gateway(Mesh.project(box, ""), "state_connection: " .. db:connection())
    box:write({ ["models/m.sql"] = "MODEL (name s.m); SELECT 1" }):fails("apply --yes", "SQLMesh runs project a")
  end)
end)
