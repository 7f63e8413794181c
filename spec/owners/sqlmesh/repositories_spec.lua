-- Two repositories that share one SQLMesh state, each with a gateway and a route of its own. SQLMesh is a stand-in.
local Mesh = require("spec.support.sqlmesh")
local Sandbox = require("spec.support.sandbox")

local GATEWAY = "{connection: {type: duckdb, database: %s.duckdb}}"

local function orders(version)
  return { "db.sales.orders", version = version or "1" }
end

local function bookings(version)
  return { "db.finance.bookings", version = version or "1", node = { project = "b" }, reads = { "db.sales.orders" } }
end

describe("two repositories", function()
  local box, mesh = Sandbox.each(), nil

  local function configure(name, settings)
    local other = name == "a" and "b" or "a"
    box:write({
      [name .. "/config.yaml"] = ("project: %s\ngateways: {%s: %s}\n"):format(name, name, GATEWAY:format("db")),
      [name .. "/vlroute.yaml"] = ("gateways: {%s: {virtual_layer_catalog: pub_%s}, %s: %s}\n"):format(
        name,
        name,
        other,
        GATEWAY:format("db")
      ) .. ("tables: {owner: sqlmesh, %s}\n"):format(settings or "point_at: table"),
    })
  end

  local function owner_plans(environment, models)
    mesh:plan(environment, models):store(box):build(box)
  end

  local function apply(arguments)
    return Sandbox.actions(box:json("apply --yes " .. arguments))
  end

  local function read(view)
    return box:column("SELECT * FROM " .. view)[1]
  end

  before_each(function()
    box.env.VLROUTE_NOW, mesh = Mesh.NOW, Mesh.new()
    configure("a")
    configure("b")
    owner_plans("prod", { orders(), bookings() })
    assert.same({ "publish pub_a.sales.orders" }, apply("-p a"))
    assert.same({ "publish pub_b.finance.bookings" }, apply("-p b"))
  end)

  it("S30: one's apply brings the other's views up to date, as its plan says", function()
    owner_plans("prod", { orders("2"), bookings("2") })
    local expected = { "publish pub_a.sales.orders", "publish pub_b.finance.bookings" }
    assert.same(expected, Sandbox.actions(box:json("plan -p a")))
    assert.same(expected, apply("-p a"))
    assert.equal("finance__bookings__2", read("pub_b.finance.bookings"))
    box:ok("plan -p b --exit-code")
  end)

  it("S30: a development environment gets views of the other's changed models", function()
    owner_plans("pr", { orders("2"), bookings("2") })
    assert.same({ "publish pub_a.sales__pr.orders", "publish pub_b.finance__pr.bookings" }, apply("pr -p a"))
    assert.equal("finance__bookings__2", read("pub_b.finance__pr.bookings"))
    assert.equal("finance__bookings__1", read("pub_b.finance.bookings"))
  end)

  it("leaves it to a model's own project to publish it first, and to demote it", function()
    owner_plans("prod", { orders(), { "db.hr.salaries", node = { project = "b" } } })
    local result = box:ok("apply --yes -p a")
    assert.matches("pub_b.finance.bookings: sqlmesh no longer has this model", result.err, 1, true)
    assert.same({}, apply("-p a"))
    assert.same({ "demote pub_b.finance.bookings", "publish pub_b.hr.salaries" }, apply("-p b --allow-removals"))
  end)

  it("names the project that must apply when its gateway cannot be reached", function()
    box:write({
      ["a/vlroute.yaml"] = "gateways: {a: {virtual_layer_catalog: pub_a}}\ntables: {owner: sqlmesh, point_at: table}",
    })
    owner_plans("prod", { orders("2"), bookings("2") })
    local result = box:ok("apply --yes -p a")
    assert.matches("warning: .*project b.*pub_b%.finance%.bookings", result.err)
    assert.equal("sales__orders__2", read("pub_a.sales.orders"))
    assert.same({ "publish pub_b.finance.bookings" }, apply("-p b"))
  end)

  it("S31: loading both, in either order, moves nothing", function()
    assert.same({}, apply("-p a -p b"))
    assert.same({}, apply("-p b -p a"))
    assert.equal(2, #box:json("history").history)
  end)

  it("stops where only loading the other project would move a view, and says which setting settles it", function()
    mesh:export(box)
    box:edit("a/vlroute.yaml", ", b: " .. GATEWAY:format("db"), "")
    configure("b", "export: ../state.json, point_at: table")
    box:edit("b/config.yaml", "database: db.duckdb", "catalogs: {own: own.duckdb, db: db.duckdb}")
    assert.equal("pub_b.finance.bookings", Sandbox.routes(box:json("routes -p b"))["db.finance.bookings"])
    assert.equal("pub_a.finance.bookings", Sandbox.routes(box:json("routes -p a -p b"))["db.finance.bookings"])
    box:fails("plan -p a -p b", "pub_b.finance.bookings would become pub_a.finance.bookings", "model_defaults.gateway")
    box:write({ ["b/vlroute.yaml"] = box:read("b/vlroute.yaml") .. "model_defaults: {gateway: b}\n" })
    assert.same({}, apply("-p a -p b"))
  end)

  it("S32: warns of a table outside the catalog of its project's gateway", function()
    box:write({
      ["b/vlroute.yaml"] = [[
        gateways: {finance: {connection: {type: duckdb, catalogs: {own: own.duckdb, db: db.duckdb}}}}
        model_defaults: {gateway: finance}
        tables: {owner: sqlmesh}]],
    })
    mesh = Mesh.new()
    local stray = bookings()
    stray.node.name = "finance.bookings"
    owner_plans("prod", { orders(), stray })
    assert.matches("warning: .*finance.*db%.finance%.bookings", box:ok("routes -p a -p b").err)
    mesh = Mesh.new()
    stray.node.name = "db.finance.bookings"
    owner_plans("prod", { orders(), stray })
    assert.equal("", box:ok("routes -p a -p b").err)
  end)

  describe("with views on SQLMesh's own", function()
    before_each(function()
      configure("a", "point_at: view")
      configure("b", "point_at: view")
      apply("-p a -p b")
    end)

    it("S34: refuses a rollback of data alone, and says how to revert", function()
      owner_plans("prod", { orders("2"), bookings("2") })
      apply("-p a")
      local history = box:ok("history").out
      box:fails(
        "rollback --yes -p a",
        "cannot restore",
        "pub_a.sales.orders keeps its present rows",
        "sqlmesh plan prod"
      )
      assert.equal(history, box:ok("history").out)
    end)

    it("S34: rolls a route back, and says that the data stays", function()
      owner_plans("prod", { orders("2"), bookings("2") })
      box:edit("a/vlroute.yaml", "pub_a", "mart")
      apply("-p a")
      assert.matches("cannot restore the data that SQLMesh built", box:ok("rollback --yes -p a").err, 1, true)
      assert.equal("sales__orders__2", read("pub_a.sales.orders"))
    end)

    it("does not pass over a lost view that a saved plan does not list, and lists it with --inspect", function()
      box:sql("DROP VIEW pub_b.finance.bookings")
      box:ok("plan -p a --out plan.json --exit-code")
      box:fails("apply --plan plan.json --yes", "pub_b.finance.bookings", "plan --inspect")
      assert.same(
        { "publish pub_b.finance.bookings" },
        Sandbox.actions(box:json("plan -p a --inspect --out plan.json"))
      )
      assert.same({ "publish pub_b.finance.bookings" }, apply("--plan plan.json"))
      assert.equal("finance__bookings__1", read("pub_b.finance.bookings"))
    end)

    it("refuses an inspected plan once the warehouse needs other repairs", function()
      box:ok("plan -p a --inspect --out plan.json --exit-code")
      box:sql("DROP VIEW pub_a.sales.orders")
      box:fails("apply --plan plan.json --yes", "the warehouse has changed")
    end)
  end)

  it("S37: asks for an export where a cloud scheduler keeps the state", function()
    box:edit("a/config.yaml", "{connection", "{scheduler: {type: cloud}, connection")
    box:fails("routes -p a", "cloud scheduler", "sqlmesh state export", "--from-files")
  end)

  describe("state.folder", function()
    local function keep_store(name, folder)
      box:write({
        [name .. "/vlroute.yaml"] = box:read(name .. "/vlroute.yaml") .. "state: {folder: " .. folder .. "}\n",
      })
    end

    it("names the store from the project's folder, unless --state does", function()
      assert(box:shell("mv .vlroute/state common").status == 0)
      keep_store("a", "../common")
      assert.equal(1, #box:json("environments -p a").environments)
      assert.equal(1, #box:json("environments -p b -p a").environments)
      assert.equal(0, #box:json("environments -p a --state other").environments)
    end)

    it("must be the same in composed projects", function()
      keep_store("a", "../common")
      keep_store("b", "../common/")
      box:ok("environments -p a -p b")
      box:edit("b/vlroute.yaml", "../common/", "own")
      box:fails("environments -p a -p b", "different folders", "a/vlroute.yaml:3", "b/vlroute.yaml:3")
    end)
  end)
end)
