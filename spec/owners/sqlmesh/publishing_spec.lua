local Mesh = require("spec.support.sqlmesh")
local Sandbox = require("spec.support.sandbox")
local tables = require("vlroute.base.tables")

describe("publishing what SQLMesh builds", function()
  local box = Sandbox.each()
  local ON_TABLES = "owner: sqlmesh, point_at: table"
  local mesh

  local function deploy(environment, models, fields)
    mesh:plan(environment, models, fields):store(box):build(box)
  end

  local function apply(arguments)
    return Sandbox.actions(box:json("apply --yes " .. (arguments or "")))
  end

  local function origin(view)
    return box:column("SELECT origin FROM " .. view)[1]
  end

  local function drift(environment)
    return tables.map(box:json("drift " .. (environment or "")).drift, function(found)
      return found.status .. ": " .. found.detail
    end)
  end

  before_each(function()
    Mesh.project(box, "owner: sqlmesh")
    mesh = Mesh.new()
    deploy("prod", { { "db.s.m" }, { "db.s.n" } })
  end)

  it("on SQLMesh's views stays current without an apply", function()
    assert.same({ "publish pub.s.m", "publish pub.s.n" }, apply())
    deploy("prod", { { "db.s.m", version = "2" }, { "db.s.n" } })
    assert.equal("s__m__2", origin("pub.s.m"))
    assert.same({}, apply())
  end)

  it("on its tables follows with the next apply, and drift tells meanwhile", function()
    Mesh.project(box, ON_TABLES)
    apply()
    deploy("prod", { { "db.s.m", version = "2" }, { "db.s.n" } })
    assert.equal("s__m__1", origin("pub.s.m"))
    assert.same({ "stale: sqlmesh has moved on to db.sqlmesh__s.s__m__2" }, drift())
    box:sql("DROP TABLE db.sqlmesh__s.s__m__1")
    assert.same({ "broken: db.sqlmesh__s.s__m__1 is gone" }, drift())
    assert.same({ "publish pub.s.m" }, apply())
    assert.equal("s__m__2", origin("pub.s.m"))
    assert.same({}, drift())
  end)

  it("moves a route, and takes it away, without touching what SQLMesh made", function()
    apply()
    box:edit("vlroute.yaml", "catalog: pub", "catalog: pub2")
    assert.same({ "demote pub.s.m", "demote pub.s.n", "publish pub2.s.m", "publish pub2.s.n" }, apply())
    box:edit("vlroute.yaml", "virtual_layer_catalog: pub2", "")
    box:fails("apply --yes", "all of project a", "--allow-removals")
    assert.same({ "demote pub2.s.m", "demote pub2.s.n" }, Sandbox.actions(box:json("apply --yes --allow-removals")))
    box:ok("janitor --ignore-ttl --yes")
    assert.same({ "db.s.m", "db.s.n" }, box:views())
    assert.equal("s__m__1", origin("db.s.m"))
  end)

  it("reads the table itself in dev_only prod", function()
    mesh:plan("prod", { { "db.s.plain", virtual_environment_mode = "dev_only" } }):store(box)
    box:sql("CREATE TABLE db.s.plain AS SELECT 'itself' AS origin")
    apply()
    assert.equal("itself", origin("pub.s.plain"))
  end)

  it("checks every table before the first statement", function()
    Mesh.project(box, ON_TABLES):sql("DROP TABLE db.sqlmesh__s.s__n__1")
    box:fails("apply --yes", "db.sqlmesh__s.s__n__1")
    assert.is_false(box:exists("pub.duckdb"))
  end)

  it("leaves alone a project that is not loaded", function()
    Mesh.project(box, "owner: sqlmesh", "b", "b")
    deploy("prod", { { "db.s.m" }, { "db.s.of_b", node = { project = "b" } } })
    apply("-p . -p b")
    deploy("prod", { { "db.s.m" }, { "db.s.more" }, { "db.s.more_of_b", node = { project = "b" } } })
    assert.same({ "publish pub.s.more" }, apply())
  end)

  describe("in a development environment", function()
    local DEV = { { "db.s.m", version = "2" }, { "db.s.n", hidden = true } }

    it("publishes only what SQLMesh promoted", function()
      deploy("dev", DEV)
      assert.same({ "publish pub.s__dev.m" }, apply("dev"))
    end)

    it("believes SQLMesh's view where the state suggests the other table", function()
      Mesh.project(box, ON_TABLES)
      deploy("dev", { { "db.s.m", version = "2", forward_only = true, live = true, preview = true } })
      assert.equal("s__m__2", box:json("routes dev").routes[1].table.name)
      apply("dev")
      assert.equal("s__m__92__dev", origin("pub.s__dev.m"))
      assert.same({}, drift("dev"))
    end)

    it("refuses an export that SQLMesh's views have left behind", function()
      mesh:plan("dev", DEV):export(box)
      deploy("dev", { { "db.s.m", version = "3" } })
      Mesh.project(box, ON_TABLES)
        :fails("plan dev --sqlmesh-export state.json", "db.s__dev.m reads db.sqlmesh__s.s__m__3")
    end)

    it("plans from an export without a warehouse", function()
      mesh:plan("dev", DEV):export(box)
      box:write({ ["db.duckdb"] = false })
      assert.same({ "publish pub.s__dev.m" }, Sandbox.actions(box:json("plan dev --sqlmesh-export state.json")))
    end)

    it("expires when SQLMesh's does", function()
      deploy("dev", DEV)
      apply("dev")
      box:ok("janitor --yes", { VLROUTE_NOW = "2030-01-03T23:00:00Z" })
      assert.equal("s__m__2", origin("pub.s__dev.m"))
      box:ok("janitor --yes", { VLROUTE_NOW = "2030-01-04T01:00:00Z" })
      assert.same({ "db.s.m", "db.s.n", "db.s__dev.m" }, box:views())
    end)

    it("demotes once SQLMesh has invalidated it", function()
      deploy("dev", DEV)
      apply("dev")
      deploy("dev", DEV, { expiration_ts = Mesh.NOW_MS + 700 })
      assert.same({}, box:json("routes dev").routes)
      assert.same({ "demote pub.s__dev.m" }, apply("dev"))
    end)

    it("demotes once the state tables lack it, but not because an export does", function()
      deploy("dev", DEV)
      apply("dev")
      mesh.environments.dev = nil
      mesh:export(box):store(box)
      box:fails("apply dev --yes --sqlmesh-export state.json", "no environment dev")
      assert.same({ "demote pub.s__dev.m" }, apply("dev"))
    end)
  end)

  it("takes a newer schema only where SQLMesh's views confirm it", function()
    mesh.schema_version = 103
    mesh:store(box)
    assert.matches("newer than", box:ok("apply --yes").err)
    box:sql("DROP VIEW db.s.n")
    box:fails("plan", "do not confirm", "db.s.n: it is missing")
  end)
end)
