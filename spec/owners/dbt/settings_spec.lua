local Sandbox = require("spec.support.sandbox")
local connections = require("vlroute.owners.dbt.connection")
local projects = require("spec.owners.dbt.projects")
local yaml = require("vlroute.formats.yaml")

describe("dbt's targets", function()
  local box = Sandbox.each()

  local function write(files)
    return box:write(projects.shop(files)):write({ ["models/m.sql"] = "select 1" })
  end

  local function route(arguments, env)
    local found = box:json("routes " .. arguments, env).routes[1]
    return found.gateway .. " " .. Sandbox.name(found.view)
  end

  it("serve the environment of their name, unless another is named", function()
    write()
    assert.equal("prod pub.s.m", route(""))
    assert.equal("dev wh.sandbox.m", route("dev"))
    assert.equal("dev wh.sandbox.m", route("feature --gateway dev"))
    box:fails("routes feature", 'no target "feature"', "dev and prod", "tables.environments.feature.target")
    write({ ["vlroute.yaml"] = "tables: {environments: {feature: {target: prod}, prod: {target: gone}}}" })
    assert.equal("prod wh.s.m", route("feature"))
    box:fails("routes", "vlroute.yaml:1", 'no target "gone"')
  end)

  it("are refused if their database or their type is no single value", function()
    write({ ["profiles.yml"] = "shop:\n  outputs:\n    prod: {type: postgres, dbname: [a], schema: s}" })
    box:fails("routes", 'profiles.yml:3: the database of target "prod" should be a single value')
    box:edit("profiles.yml", "postgres, dbname: [a]", "[postgres]"):fails("routes", "this connection has no type")
  end)

  it("give prod the default one if none has its name", function()
    write({ ["vlroute.yaml"] = "" }):edit("profiles.yml", "prod:", "live:")
    assert.equal("dev wh.sandbox.m", route(""))
    assert.equal("live wh.s.m", route("", { DBT_TARGET = "live" }))
  end)

  it("put a catalog suffix on a route, and no suffix anywhere else", function()
    write({ ["vlroute.yaml"] = "environment_suffix_target: catalog" })
    assert.equal("dev wh.sandbox.m", route("dev"))
    write({ ["vlroute.yaml"] = "environment_suffix_target: catalog\ngateways: {dev: {virtual_layer_catalog: pub}}" })
    assert.equal("dev pub__dev.sandbox.m", route("dev"))
  end)

  it("are found in the home folder and in DBT_PROFILES_DIR", function()
    write():write({ ["profiles.yml"] = false }):fails("routes", "profiles.yml", "DBT_PROFILES_DIR")
    box:write({ [".home/.dbt/profiles.yml"] = projects.PROFILE })
    box:write({ ["other/profiles.yml"] = projects.PROFILE:gsub("schema: s}", "schema: t}") })
    assert.equal("prod pub.s.m", route(""))
    assert.equal("prod pub.t.m", route("", { DBT_PROFILES_DIR = "other" }))
  end)

  it("need no secret to route, and show none to hooks", function()
    write({
      ["vlroute.yaml"] = "",
      ["policies/dbt.lua"] = "return { alias_name = function(_, ctx) return ctx.target.password end }",
      ["profiles.yml"] = [[
shop:
  outputs:
    prod: {type: postgres, dbname: wh, schema: s, password: "{{ env_var('KEY') }}", port: "{{ env_var('P') | int }}"}
    dev: {type: postgres, dbname: "{{ env_var('DB') }}", schema: s}
    odd: {type: postgres, host: "{{ unknown }}"}]],
    })
    assert.equal("prod wh.s.m", route(""))
    assert.equal("prod wh.s.m", route("", { KEY = "hunter22" }))
    box:fails("routes dev", "profiles.yml:4", "DB")
    box:fails("routes odd", "profiles.yml:5", "unknown")
  end)

  it("lend their connections, so that the janitor reaches what any environment stored", function()
    write({ ["vlroute.yaml"] = "gateways: {sales: {virtual_layer_catalog: pub}}\nmodel_defaults: {gateway: sales}" })
    box:edit("profiles.yml", "wh.duckdb", "scratch.duckdb")
    box:sql("CREATE SCHEMA scratch.sandbox; CREATE TABLE scratch.sandbox.m (id INT)", "scratch.duckdb")
    box:write({ ["vlroute.yaml"] = box:read("vlroute.yaml") .. "\ngateway_managed_virtual_layer: true" })
    box:ok("apply dev --yes")
    assert.same({ "pub.sandbox.m" }, box:views())
    box:ok("invalidate dev --yes")
    box:ok("janitor --yes")
    assert.same({}, box:views())
    assert.same({ "0" }, box:column("SELECT count(*) FROM scratch.sandbox.m"))
  end)

  for target, expected in pairs({
    ["{type: duckdb}"] = { type = "duckdb", database = ":memory:" },
    ["{type: duckdb, path: 'md:lake'}"] = { type = "motherduck", database = "md:lake" },
    ["{type: postgres, dbname: d, pass: p, sslmode: require}"] = {
      type = "postgres",
      database = "d",
      password = "p",
      sslmode = "require",
    },
    ["{type: trino, database: d}"] = { type = "trino", catalog = "d", method = "no-auth", http_scheme = "http" },
    ["{type: trino, method: ldap}"] = { type = "trino", method = "ldap" },
    ["{type: databricks, host: h, token: t}"] = {
      type = "databricks",
      server_hostname = "h",
      access_token = "t",
      catalog = "hive_metastore",
    },
    ["{type: bigquery, database: p, dataset: s, scopes: x}"] = {
      type = "bigquery",
      project = "p",
      schema = "s",
      scopes = "x",
    },
  }) do
    it("translate " .. target, function()
      assert.same(expected, connections.translate(yaml.parse(target, "profiles.yml"), "."):plain())
    end)
  end

  it("list what DuckDB attaches as catalogs", function()
    local target = yaml.parse("{type: duckdb, attach: [{path: x/a.db}, {path: b.db, alias: c}]}", "profiles.yml")
    local connection = connections.translate(target, ".")
    assert.equal("x/a.db", connection:plain("catalogs", "a", "path"))
    assert.equal("b.db", connection:plain("catalogs", "c", "path"))
  end)
end)
