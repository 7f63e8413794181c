local Mesh = require("spec.support.sqlmesh")
local Sandbox = require("spec.support.sandbox")

describe("a dbt project that SQLMesh runs", function()
  local box = Sandbox.each()
  local PUBLISHED = { ["db.s.m"] = "pub.s.m" }

  local function write(sqlmesh, gateways)
    box.env.VLROUTE_NOW = Mesh.NOW
    box:write({
      ["dbt_project.yml"] = "name: shop\nprofile: store\n",
      ["profiles.yml"] = [[
store:
  target: local
  outputs:
    prod: {type: duckdb, path: db.duckdb, schema: other}
    local: {type: duckdb, path: db.duckdb, schema: s}
]],
      ["models/m.sql"] = "select 1",
      ["sqlmesh.yaml"] = sqlmesh .. "\nvirtual_environment_mode: dev_only\n",
      ["vlroute.yaml"] = ("tables: {owner: sqlmesh}\ngateways: {%s}"):format(
        gateways or "local: {virtual_layer_catalog: pub}"
      ),
    })
  end

  local function routes_from(schema)
    Mesh.new():plan("prod", { { "db.s.m", node = { project = "" } } }):store(box, schema)
    return Sandbox.routes(box:json("routes"))
  end

  it("has its state behind the profile's default target", function()
    write("")
    assert.same(PUBLISHED, routes_from("db.sqlmesh"))
  end)

  it("has it in a schema named after the profile and the target's schema, if that is inferred", function()
    write("dbt: {infer_state_schema_name: True}")
    assert.same(PUBLISHED, routes_from("db.sqlmesh_state_store_s"))
  end)

  it("keeps a default gateway that is written down", function()
    write("dbt: {infer_state_schema_name: True}\ndefault_gateway: prod", "prod: {virtual_layer_catalog: pub}")
    assert.same(PUBLISHED, routes_from("db.sqlmesh_state_store_other"))
  end)

  it("keeps a state schema that is written down", function()
    write("dbt: {infer_state_schema_name: True}\ngateways: {local: {state_schema: mine}}")
    assert.same(PUBLISHED, routes_from("db.mine"))
  end)

  it("prefers a connection of the user's own", function()
    write("", "own: {connection: {type: duckdb, database: db.duckdb}, virtual_layer_catalog: pub}")
    assert.same(PUBLISHED, routes_from("db.sqlmesh"))
    box:write({ ["profiles.yml"] = false })
    assert.same(PUBLISHED, Sandbox.routes(box:json("routes")))
  end)

  it("says which variable an inferred schema lacks", function()
    write("dbt: {infer_state_schema_name: True}")
    box:edit("profiles.yml", "schema: s}", [[schema: "{{ env_var('AREA') }}"}]])
    box:fails("routes", "profiles.yml:5", "AREA")
  end)

  it("is read from its files with SQLMesh's target and suffix", function()
    write("")
    assert.same(PUBLISHED, Sandbox.routes(box:json("routes --from-files")))
    assert.same({ ["db.s.m"] = "pub.s__dev.m" }, Sandbox.routes(box:json("routes dev --from-files")))
    assert.equal("", box:ok("routes --from-files").err)
  end)
end)
