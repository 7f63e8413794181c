local Sandbox = require("spec.support.sandbox")
local hook = require("spec.support.policies").hook
local projects = require("spec.owners.dbt.projects")

local CATALOGS = [[
catalogs:
  - {name: new, type: horizon, table_format: iceberg, config: {snowflake: {catalog_database: "{{ env_var('LAKE', 'lake') }}"}}}
  - {name: glued, type: glue, table_format: iceberg, config: {snowflake: {catalog_database: aws}}}
  - {name: elsewhere, type: unity, table_format: iceberg, config: {databricks: {catalog_database: other}}}
  - name: old
    active_write_integration: second
    write_integrations:
      - {name: first, catalog_database: unused}
      - {name: second, catalog_type: iceberg_rest, adapter_properties: {catalog_linked_database: linked}}
  - {name: odd, write_integrations: [{name: only, catalog_database: "{{ env_var('UNSET') }}"}]}
]]

describe("dbt's catalogs.yml", function()
  local box = Sandbox.each()

  local function with_model(settings)
    return box:write(projects.shop({
      ["profiles.yml"] = "shop: {outputs: {prod: {type: snowflake, account: a, user: u, database: wh, schema: S}}}",
      ["catalogs.yml"] = CATALOGS,
      ["models/m.sql"] = ("{{ config(%s) }}"):format(settings),
    }))
  end

  local function table_of(settings)
    return Sandbox.name(with_model(settings):json("routes").routes[1].table)
  end

  it("names a model's table as dbt's macros for Snowflake do", function()
    assert.same("lake.S.m", table_of("catalog_name='new', database='own'"))
    assert.same(
      { "linked.S.m", "own.S.m" },
      { table_of("catalog_name='old'"), table_of("catalog_name='old', database='own'") }
    )
    assert.same("aws.s_sales.m", table_of("catalog_name='glued', schema='Sales'"))
    assert.same("wh.S.m", table_of("catalog_name='elsewhere'"))
    with_model("catalog_name='old', database=adapter.only_dbt()"):fails("routes", "models/m.sql:1", "dbt parse")
    with_model("catalog_name=adapter.only_dbt()"):fails("routes", "models/m.sql:1", "dbt parse")
  end)

  it("counts where the project's macros pass a node on to dbt's", function()
    local macro = "{%% macro generate_%s_name(custom, node) %%}X_{{ %s(custom, node) | trim }}{%% endmacro %%}"
    local schema = macro:format("schema", "dbt.generate_schema_name")
    box:write({ ["macros/m.sql"] = macro:format("database", "dbt.generate_database_name") .. schema })
    assert.same("X_lake.X_S.m", table_of("catalog_name='new', database='own'"))
    assert.same("X_linked.X_S.m", table_of("catalog_name='old'"))
    assert.same("X_own.X_S.m", table_of("catalog_name='old', database='own'"))
    assert.same("X_aws.X_s_sales.m", table_of("catalog_name='glued', schema='Sales'"))
    with_model("catalog_name='gone'"):fails("routes", "macros/m.sql:1", "catalogs.yml does not have it", "dbt parse")
    box:edit("macros/m.sql", "dbt.generate_database_name", "default__generate_database_name")
    assert.same("X_wh.X_S.m", table_of("catalog_name='old'")) -- only Snowflake's own macro follows a link
  end)

  it("tells a hook a model's database, in both layouts, or refuses", function()
    local body = "local c = ctx.catalog_of(model) return c.catalog_database or c.catalog_linked_database or 'none'"
    box:write({ ["policies/dbt.lua"] = hook("database_name", body) })
    assert.same({ "lake.S.m", "linked.S.m" }, { table_of("catalog_name='NEW'"), table_of("catalog_name='old'") })
    assert.same(
      { "none.S.m", "none.S.m" },
      { table_of("catalog_name='elsewhere'"), table_of("catalog_name='snowflake'") }
    )
    with_model("catalog_name='odd'"):fails("routes", "models/m.sql:1", "catalogs.yml:10", "UNSET", "dbt parse")
    with_model("catalog_name='gone'"):fails("routes", "catalogs.yml does not have it")
  end)
end)
