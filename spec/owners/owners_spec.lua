local Mesh = require("spec.support.sqlmesh")
local Sandbox = require("spec.support.sandbox")

describe("projects of all three owners", function()
  local box = Sandbox.each()
  local ALL = " -p mesh -p shop -p own"
  local PROD = { { "db.s.m" }, { "db.s.n" } }
  local mesh

  local function apply(arguments)
    return Sandbox.actions(box:json("apply --yes " .. arguments))
  end

  before_each(function()
    mesh = Mesh.new():plan("prod", PROD):store(box):build(box)
    box:sql([[CREATE SCHEMA db.shop; CREATE TABLE db.shop.orders AS SELECT 'dbt' AS origin;
      CREATE SCHEMA db.shop_dev; CREATE TABLE db.shop_dev.orders AS SELECT 'dbt dev' AS origin]])
    Mesh.project(box, "owner: sqlmesh", "mesh")
      :edit("mesh/config.yaml", "gateways", "gateway_managed_virtual_layer: true\ngateways")
    box:write({
      ["shop/dbt_project.yml"] = "name: shop\nprofile: shop\n",
      ["shop/profiles.yml"] = [[
shop:
  target: prod
  outputs:
    prod: {type: duckdb, path: db.duckdb, schema: shop}
    dev: {type: duckdb, path: db.duckdb, schema: shop_dev}]],
      ["shop/models/orders.sql"] = "SELECT 1",
      ["shop/vlroute.yaml"] = "gateways: {store: {virtual_layer_catalog: shop_pub}}\nmodel_defaults: {gateway: store}",
      ["own/vlroute.yaml"] = [[
project: own
gateways: {reports: {virtual_layer_catalog: own_pub, connection: {type: duckdb, database: db.duckdb}}}
model_defaults: {gateway: reports}]],
      ["own/models/both.sql"] = "MODEL (name r.both, kind FULL); SELECT m.origin || ' ' || o.origin FROM s.m m, shop.orders o",
      ["own/models/one.sql"] = "MODEL (name r.one, kind FULL); SELECT origin FROM s.n",
    })
    assert.same({
      "build db.r.both",
      "build db.r.one",
      "publish own_pub.r.both",
      "publish own_pub.r.one",
      "publish pub.s.m",
      "publish pub.s.n",
      "publish shop_pub.shop.orders",
    }, apply(ALL))
  end)

  it("share prod, where vlroute's models read the others' and follow them", function()
    assert.same({ "s__m__1 dbt" }, box:column("FROM own_pub.r.both"))
    for _, project in ipairs({ "mesh", "shop", "own" }) do
      assert.same({}, apply("-p " .. project), project)
    end
    mesh:plan("prod", { { "db.s.m", version = "2" }, PROD[2] }):store(box):build(box)
    assert.same({ "build db.r.both", "publish own_pub.r.both" }, apply(ALL))
    assert.same({ "s__m__2 dbt" }, box:column("FROM own_pub.r.both"))
    box:ok("janitor --yes --ignore-ttl" .. ALL)
    assert.same({ "s__m__1" }, box:column("FROM db.sqlmesh__s.s__m__1"))
  end)

  it("are listed by `routes` with the tables that were built, whichever project comes first", function()
    local function tables_in(result)
      local by_model = {}
      for _, route in ipairs(result.routes) do
        by_model[route.model.name] = route.table
      end
      return by_model
    end
    local built = tables_in(box:json("show" .. ALL))
    assert.equal("vlroute__r", built.both.schema)
    assert.same(built, tables_in(box:json("routes" .. ALL)))
    assert.same(built, tables_in(box:json("routes -p own -p mesh -p shop")))
  end)

  it("share a development environment, which has views only of what differs", function()
    mesh:plan("dev", { { "db.s.m", version = "2" }, { "db.s.n", hidden = true } }):store(box):build(box)
    assert.same(
      { "build db.r.both", "publish own_pub.r__dev.both", "publish pub.s__dev.m" },
      apply("dev -p mesh -p own")
    )
    assert.same({ "s__m__2 dbt" }, box:column("FROM own_pub.r__dev.both"))
    assert.truthy(table.concat(apply("dev" .. ALL), "\n"):find("publish shop_pub.shop_dev.orders", 1, true))
  end)

  it("are copied whole by an export and an import", function()
    mesh:plan("dev", { { "db.s.m", version = "2" }, { "db.s.n", hidden = true } }):store(box):build(box)
    apply("dev" .. ALL)
    box:ok("state export copy.json")
    box:ok("state import copy.json --state other")
    assert.equal(box:read("copy.json"), box:ok("state export --state other").out)
  end)

  it("share one that SQLMesh does not have", function()
    box:edit("own/models/one.sql", "SELECT origin", "SELECT upper(origin)")
    assert.same({ "build db.r.one", "publish own_pub.r__try.one" }, apply("try -p mesh -p own"))
    assert.same({ "S__N__1" }, box:column("FROM own_pub.r__try.one"))
  end)
end)
