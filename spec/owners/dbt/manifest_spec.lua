local Sandbox = require("spec.support.sandbox")
local fs = require("vlroute.base.fs")
local projects = require("spec.owners.dbt.projects")
local tables = require("vlroute.base.tables")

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

  it("shows a hook every field of a node", function()
    local fields =
      { columns = { id = { name = "a" } }, raw_code = "b", docs = { node_color = "c" }, config = { x = "d" } }
    write({ ["model.shop.m"] = fields, ["source.shop.raw"] = tables.merge(fields, { identifier = "raw" }) }, nil, {
      ["policies/dbt.lua"] = [[
local function named(node)
  local name = node.columns.id.name .. node.raw_code .. node.docs.node_color .. node.config.x
  return { catalog = "wh", schema = node.resource_type, name = name }
end
return { import = named, import_other = named }]],
    })
    assert.same({ ["wh.model.abcd"] = "pub.model.abcd", ["wh.source.abcd"] = false }, Sandbox.routes(box:json(ROUTE)))
    box:edit("policies/dbt.lua", ", import_other = named", "")
    assert.same({ ["wh.model.abcd"] = "pub.model.abcd", ["wh.s.raw"] = false }, Sandbox.routes(box:json(ROUTE)))
  end)

  it("hands every other enabled node to import_other, which can publish none", function()
    write(
      {
        ["model.shop.m"] = {},
        ["test.shop.stored"] = { config = { materialized = "table" } },
        ["test.shop.off"] = { config = { enabled = false } },
        ["source.other.theirs"] = { config = { materialized = "table" } },
        ["source.shop.hidden"] = {},
        ["exposure.shop.board"] = { schema = false },
      },
      nil,
      {
        ["policies/dbt.lua"] = [[
return {
  import_other = function(node)
    return node.name ~= "hidden" and { catalog = "wh", schema = "x", name = node.name, kind = "table", pointer = "p" }
  end,
}]],
      }
    )
    assert.same(
      { ["wh.s.m"] = "pub.s.m", ["wh.x.stored"] = false, ["wh.x.theirs"] = false, ["wh.x.board"] = false },
      Sandbox.routes(box:json(ROUTE))
    )
    box:edit("policies/dbt.lua", 'schema = "x"', "schema = 1")
    box:fails(ROUTE, "policies/dbt.lua:2", "import_other gave no usable answer for exposure.shop.board")
  end)

  it("is routed alike by the bundled policy as a user's layer, with or without import_other", function()
    local nodes = tables.merge(NODES, {
      ["source.other.raw"] = {},
      ["model.shop.v.v2"] = {
        alias = "v_v2",
        version = 2,
        latest_version = 2,
        description = "Described",
        config = { meta = { owner = "team", gateway = "dev" }, latest_version_pointer = { enabled = true } },
      },
    })
    local script = 'local vlroute = require("vlroute") print(vlroute.json.encode(vlroute.load()))'
    local LOAD = "run load.lua --dbt-manifest m.json"
    local bundled = write(nodes, nil, { ["load.lua"] = script }):ok(LOAD).out
    assert.matches("Described", bundled)
    box:write({ ["policies/dbt.lua"] = fs.read("policies/dbt.lua") })
    assert.equal(bundled, box:ok(LOAD).out)
    box:edit("policies/dbt.lua", "function dbt.import_other", "local function unused")
    assert.equal(bundled, box:ok(LOAD).out)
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

  describe("on Snowflake", function()
    local PLAN = "plan --format sql --dbt-manifest m.json"

    local function on_snowflake(nodes, files)
      local profile = "shop: {outputs: {prod: {type: snowflake, account: a, database: wh, schema: s}}}"
      return write(nodes, nil, files):write({ ["profiles.yml"] = profile })
    end

    it("has its tables and views in upper case, unless dbt quotes them", function()
      on_snowflake({ ["model.shop.m"] = { config = { quoting = { identifier = true } } }, ["model.shop.n"] = {} })
      local route, sql = box:json(ROUTE).routes[1], box:ok(PLAN).out
      assert.same({ "wh.s.m", "PUB.s.m" }, { Sandbox.name(route.table), Sandbox.name(route.view) })
      assert.matches('VIEW "PUB"%."S"%."m".-FROM "WH"%."S"%."m"', sql)
      assert.matches('VIEW "PUB"%."S"%."N".-FROM "WH"%."S"%."N"', sql)
    end)

    it("gives a grant the name that the view has", function()
      local policy = 'return { statements = function(route, ctx) return { "GRANT " .. ctx.name(route.view) } end }'
      on_snowflake({ ["model.shop.m"] = {} }, { ["policies/publishing.lua"] = policy })
      assert.matches('GRANT "PUB"."S"."M"', box:ok(PLAN).out, 1, true)
    end)

    it("has nothing to publish if the route is the table's own database", function()
      on_snowflake({ ["model.shop.m"] = {} }, { ["vlroute.yaml"] = "gateways: {prod: {virtual_layer_catalog: WH}}" })
      assert.equal("", box:ok(PLAN).out)
    end)

    it("refuses two views whose names differ only until they are folded", function()
      on_snowflake({ ["model.shop.m"] = {}, ["model.shop.n"] = { database = "other", alias = "M" } })
      box:fails(ROUTE, "two models would be published as")
    end)
  end)
end)
