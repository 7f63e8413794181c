local Mesh = require("spec.support.sqlmesh")
local Sandbox = require("spec.support.sandbox")
local yaml = require("vlroute.formats.yaml")

describe("vlroute init", function()
  local box = Sandbox.each()
  local PLAIN = {
    ["config.yaml"] = "gateways: {My-Lake: {connection: {type: duckdb, database: db.duckdb}}}",
    ["models/m.sql"] = "MODEL (name s.m); SELECT 1",
  }

  local function written(...)
    return yaml.parse(box:read("vlroute.yaml"), "vlroute.yaml"):plain(...)
  end

  local function view_once_routed()
    box:edit("vlroute.yaml", "# virtual_layer_catalog", "virtual_layer_catalog")
    return Sandbox.name(box:json("routes").routes[1].view)
  end

  it("changes no route until one is switched on, and says what to run", function()
    assert.matches("vlroute routes.*vlroute apply", box:write(PLAIN):ok("init").out)
    assert.equal("vlroute", written("tables", "owner"))
    assert.same({ owner_grants = true }, written("gateways", "my-lake", "publish"))
    assert.same({ ["db.s.m"] = "db.s.m" }, Sandbox.routes(box:json("routes")))
    assert.equal("my_lake_published.s.m", view_once_routed())
  end)

  it("routes a gateway that has no name", function()
    for _, config in ipairs({ "default_connection: {type: duckdb}", "gateways: {connection: {type: duckdb}}" }) do
      box:write(PLAIN):write({ ["config.yaml"] = config }):ok("init")
      assert.equal("published.s.m", view_once_routed())
      box:write({ ["vlroute.yaml"] = false })
    end
  end)

  it("leaves the tables to SQLMesh where it has state", function()
    Mesh.new():plan("prod", { { "db.s.m" } }):store(box)
    assert.matches("sqlmesh plan", box:write(PLAIN):ok("init").out)
    assert.equal("sqlmesh", written("tables", "owner"))
    assert.equal("my_lake_published.s.m", view_once_routed())
  end)

  it("leaves them to SQLMesh where vlroute could not build them, or its state may be on a server", function()
    for _, change in ipairs({
      { ["models/m.sql"] = "MODEL (name s.m, kind INCREMENTAL_BY_PARTITION); SELECT 1" },
      { ["config.yaml"] = "gateways: {main: {connection: {type: snowflake, database: db}}}" },
    }) do
      assert.equal("sqlmesh", box:write(PLAIN):write(change):json("init").files[1].owner)
      box:write({ ["vlroute.yaml"] = false })
    end
  end)

  it("lists the targets of a dbt project", function()
    box:write({
      ["dbt_project.yml"] = "name: shop\nprofile: shop\n",
      ["profiles.yml"] = "shop: {target: local, outputs: {local: {type: duckdb, path: db.duckdb}}}",
      ["models/m.sql"] = "SELECT 1",
    })
    assert.matches("dbt build", box:ok("init").out)
    assert.equal("dbt", written("tables", "owner"))
    assert.same({ owner_grants = true }, written("gateways", "local", "publish"))
    assert.equal("local_published.main.m", view_once_routed())
  end)

  it("says so when a dbt project has no profile", function()
    assert.same({ "gateways" }, box:write({ ["dbt_project.yml"] = "name: shop" }):json("init").files[1].gaps)
  end)

  it("copies what a config.py spells out, but no secret, and names what is left", function()
    box:write({
      ["config.py"] = [[
import os
HOST = "db.example"
defaults = {"dialect": "postgres"}
config = Config(
    project="sales",
    hooks=[lambda c: c for _ in range(2)],
    gateways={
        "main": GatewayConfig(
            connection=PostgresConnectionConfig(host=HOST, port=5432, database=f"{HOST}_db", password="hunter22",
                user=os.environ["PGUSER"], role=os.getenv("ROLE", "etl"), sslmode=None),
            state_connection=DuckDBConnectionConfig(catalogs={"a": "ducklake:postgres:password=hunter22"}),
        ),
    },
    environment_suffix_target=EnvironmentSuffixTarget.TABLE,
    model_defaults=ModelDefaultsConfig(**defaults),
)]],
    })
    assert.same({
      "gateways.main.connection.database",
      "gateways.main.connection.password",
      "gateways.main.state_connection.catalogs.a",
    }, box:json("init").files[1].gaps)
    assert.same({ owner_grants = true }, written("gateways", "main", "publish"))
    assert.not_matches("hunter22", box:read("vlroute.yaml"))
    assert.same({
      type = "postgres",
      host = "db.example",
      port = 5432,
      user = "{{ env_var('PGUSER') }}",
      role = "{{ env_var('ROLE', 'etl') }}",
    }, written("gateways", "main", "connection"))
    assert.same({ "sales", "table", "postgres", "sqlmesh" }, {
      written("project"),
      written("environment_suffix_target"),
      written("model_defaults", "dialect"),
      written("tables", "owner"),
    })
  end)

  it("leaves a blank to fill for a config.py that it cannot follow", function()
    for _, source in ipairs({ "config = make()", "config = config", "config = Config(gateways={", "" }) do
      assert.same(
        { "model_defaults.dialect", "gateways" },
        box:write({ ["config.py"] = source }):json("init").files[1].gaps
      )
      box:write({ ["vlroute.yaml"] = false })
    end
  end)

  it("overwrites nothing, and then writes nothing for other projects either", function()
    box:write(PLAIN):write({ ["b/vlroute.yml"] = "# mine" })
    box:fails("init -p . -p b", "b/vlroute.yml", "exists already")
    assert.equal("# mine", box:read("b/vlroute.yml"))
    assert.is_false(box:exists("vlroute.yaml"))
  end)

  it("needs a project", function()
    box:fails("init", "no project is here")
  end)
end)
