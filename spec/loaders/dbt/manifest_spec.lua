local Sandbox = require("spec.support.sandbox")
local projects = require("spec.loaders.dbt.projects")

local NODES = {
  ["model.shop.m"] = { alias = "Mixed Case", tags = { "pii" } },
  ["model.shop.passing"] = { config = { materialized = "ephemeral" } },
  ["model.shop.off"] = { config = { enabled = false } },
  ["model.other.theirs"] = {},
  ["seed.shop.seeded"] = {},
  ["snapshot.shop.kept"] = {},
  ["test.shop.unique_m"] = {},
  ["source.shop.raw.seeded"] = { identifier = "seeded" },
  ["source.shop.raw.events"] = { identifier = "events" },
}
local ROUTES = {
  ["wh.s.Mixed Case"] = "pub.s.Mixed Case",
  ["wh.s.seeded"] = "pub.s.seeded",
  ["wh.s.kept"] = "pub.s.kept",
  ["wh.s.passing"] = false,
  ["wh.s.events"] = false,
}

describe("a dbt manifest", function()
  local box = Sandbox.each()
  local ROUTE = "routes --dbt-manifest m.json"

  local function write(nodes, metadata, files)
    return box:write(projects.shop(files)):write({ ["m.json"] = projects.manifest(nodes, metadata) })
  end

  for version = 10, 12 do
    it(("of schema v%d routes the root project's models, seeds and snapshots"):format(version), function()
      write(NODES, { dbt_schema_version = ("dbt/manifest/v%d.json"):format(version) })
      assert.same(ROUTES, Sandbox.routes(box:json(ROUTE)))
    end)
  end

  it("is named for an environment from the project's folder, and needs no dbt project", function()
    box:write({
      ["p/m.json"] = projects.manifest(NODES),
      ["p/vlroute.yaml"] = [[
gateways: {main: {connection: {type: duckdb, database: wh.duckdb}, virtual_layer_catalog: pub}}
tables: {owner: dbt, environments: {Prod: {manifest: m.json}}}]],
    })
    assert.same(ROUTES, Sandbox.routes(box:json("routes -p p")))
  end)

  it("goes to its own project among several", function()
    write(NODES, nil, {
      ["b/dbt_project.yml"] = "name: b\nprofile: shop",
      ["b/models/n.sql"] = "select 1",
    })
    local routes = Sandbox.routes(box:json(ROUTE .. " -p b -p ."))
    assert.same({ "pub.s.n", "pub.s.kept" }, { routes["wh.s.n"], routes["wh.s.kept"] })
  end)

  it("is refused if it is missing, cut short, of another schema or project, or damaged", function()
    box:write(projects.shop()):fails(ROUTE, "m.json", "no such manifest")
    box:write({ ["m.json"] = '{"nodes": {' }):fails(ROUTE, "not valid JSON")
    box:write({ ["m.json"] = "[1]" }):fails(ROUTE, "no dbt manifest")
    write(NODES, { dbt_schema_version = "dbt/manifest/v9.json" }):fails(ROUTE, "v9", "v10 to v12")
    write(NODES, { project_name = "other" }):fails(ROUTE, "project other, not of shop")
    for _, fields in ipairs({ { schema = 1 }, { config = "x" }, { config = { meta = 1 } }, { alias = "" } }) do
      write({ ["model.shop.m"] = fields }):fails(ROUTE, "model.shop.m")
    end
    write({ ["model.shop.m"] = { config = { meta = { virtual_layer_catalog = "x" } } } })
    box:fails(ROUTE, "models/m.sql", "cannot be set on a model")
  end)

  it("gets a warning if it is older than the project, or of another target", function()
    write(NODES, { invocation_id = "1" }, { ["models/m.sql"] = "select 1" })
    assert.equal("", box:ok(ROUTE).err)
    box:shell("touch -d tomorrow models/m.sql")
    box:write({ ["run_results.json"] = '{"metadata": {"invocation_id": "1"}, "args": {"target": "dev"}}' })
    local err = box:ok(ROUTE).err
    assert.matches("older than models/m.sql", err)
    assert.matches('for target "dev", not for "prod"', err)
  end)

  it("lets a hook add packages and rename views, but move no table and route nothing ephemeral", function()
    write(NODES, nil, {
      ["policies/dbt.lua"] = [[
return {
  schema_name = function() return "unasked" end,
  import = function(node)
    return node.resource_type == "model" and { catalog = "wh", schema = "api", name = node.name, kind = "table" }
  end,
}]],
    })
    local found = {}
    for _, route in ipairs(box:json(ROUTE).routes) do
      found[Sandbox.name(route.view) or "none"] = Sandbox.name(route.table)
    end
    assert.same({ ["pub.api.m"] = "wh.s.Mixed Case", ["pub.api.theirs"] = "wh.s.theirs" }, found)
    box:edit("policies/dbt.lua", 'schema = "api"', "schema = 1"):fails(ROUTE, "policies/dbt.lua:3", "no usable answer")
  end)

  it("has a latest-version pointer collide with a model of its name", function()
    local flags = "name: shop\nprofile: shop\nflags: {latest_version_pointer_enabled_by_default: true}"
    write({
      ["model.shop.m.v2"] = { alias = "m_v2", version = 2, latest_version = "2" },
      ["model.shop.other"] = { alias = "m" },
    }, nil, { ["dbt_project.yml"] = flags })
    box:fails(ROUTE, "two models are named wh.s.m")
  end)

  it("publishes nothing while a table is missing", function()
    write({ ["model.shop.built"] = {}, ["model.shop.failed"] = {} })
    box:sql("CREATE SCHEMA wh.s; CREATE TABLE wh.s.built (id INT)", "wh.duckdb")
    box:fails("apply --yes --dbt-manifest m.json", "wh.s.failed")
    assert.same({}, box:views())
  end)

  it("reads Snowflake's tables in upper case, unless dbt quotes them", function()
    write({ ["model.shop.m"] = { config = { quoting = { identifier = true } } } }, nil, {
      ["profiles.yml"] = "shop: {outputs: {prod: {type: snowflake, account: a, database: wh, schema: s}}}",
    })
    assert.equal("wh.s.m", Sandbox.name(box:json(ROUTE).routes[1].table))
    assert.matches('FROM "WH"."S"."m"', box:ok("plan --format sql --dbt-manifest m.json").out, 1, true)
  end)
end)
