local Sandbox = require("spec.support.sandbox")
local dbt = require("spec.owners.dbt.projects")
local yaml = require("vlroute.formats.yaml")

describe("the vlroute.yaml that init writes", function()
  local box = Sandbox.each()

  local function written(...)
    return yaml.parse(box:read("vlroute.yaml"), "vlroute.yaml"):plain(...)
  end

  local function init(files)
    return box:write(files):json("init").files[1]
  end

  local function dbt_with(files)
    box:write(dbt.shop()):write({ ["vlroute.yaml"] = false })
    return init(files)
  end

  it("invents no gateway for those that config.py computes, and asks for the dialect", function()
    local source = "config = Config(gateways={n: make(n) for n in NAMES}, model_defaults=defaults())"
    assert.same({ "model_defaults.dialect", "gateways" }, init({ ["config.py"] = source }).gaps)
    assert.is_nil(written("gateways"))
  end)

  it("invents none where the connections are in each user's own config", function()
    assert.same({ "gateways" }, init({ ["config.yaml"] = "model_defaults: {dialect: duckdb}" }).gaps)
    assert.is_nil(written("gateways"))
  end)

  it("takes the name of a default gateway that is defined elsewhere", function()
    init({ ["config.yaml"] = "default_gateway: lake", ["models/m.sql"] = "MODEL (name s.m); SELECT 1" })
    assert.equal("lake", box:json("routes --from-files").routes[1].gateway)
  end)

  it("comes with the keys to move out of config.yaml", function()
    box:write({
      ["config.yaml"] = [[
gateways:
  main:
    connection: {type: duckdb}
    virtual_layer_catalog: pub
model_defaults: {gateway: main}
]],
    })
    assert.matches(
      "SQLMesh refuses.*config.yaml:4: gateways.main.virtual_layer_catalog.*config.yaml:5: model_defaults.gateway",
      box:ok("init").err
    )
    assert.equal(2, #init({ ["vlroute.yaml"] = false }).misplaced)
  end)

  it("leaves a dbt project with a sqlmesh.yaml to SQLMesh", function()
    assert.equal("sqlmesh", dbt_with({ ["sqlmesh.yaml"] = "dbt: {infer_state_schema_name: true}" }).owner)
    assert.matches("  dev:\n.*  prod:\n", box:read("vlroute.yaml"))
  end)

  it("copies what a call of sqlmesh_config says of the state", function()
    local source = [[
config = sqlmesh_config(Path(__file__).parent, infer_state_schema_name=True, dbt_target_name="prod",
    state_connection=DuckDBConnectionConfig(database="state.duckdb"))]]
    local file = dbt_with({ ["config.py"] = source })
    assert.same({ "sqlmesh", {} }, { file.owner, file.gaps })
    assert.same({ "prod", true }, { written("default_gateway"), written("dbt", "infer_state_schema_name") })
    assert.same({ type = "duckdb", database = "state.duckdb" }, written("gateways", "prod", "state_connection"))
  end)

  it("leaves one with any other config.py to dbt", function()
    assert.equal("dbt", dbt_with({ ["config.py"] = "# no sqlmesh_config() here" }).owner)
  end)
end)
