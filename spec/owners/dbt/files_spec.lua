local Sandbox = require("spec.support.sandbox")
local projects = require("spec.owners.dbt.projects")
local tables = require("vlroute.base.tables")

describe("a dbt project read from its files", function()
  local box = Sandbox.each()

  local function names(arguments, env)
    return tables.map(box:json(arguments or "routes", env).routes, function(route)
      return ("%s.%s %s"):format(route.model.schema, route.model.name, route.kind)
    end)
  end

  local function with_model(text, files)
    return box:write(projects.shop(tables.merge({ ["models/m.sql"] = text }, files)))
  end

  it("gives the names that dbt gives", function()
    box:write(projects.EVERYTHING)
    assert.same({
      "s_staging.back view",
      "s_staging.bare table",
      "s_x.south_prod table",
      "s_old.customers_v1 view",
      "s_marts.customers_v2 table",
      "s_marts.customers_v2_5 view",
      "s.dotted.name table",
      "s.kept_old table",
      "s.passing ephemeral",
      "s_call.south_patched table",
      "s.plain view",
      "s.scores incremental",
      "s_staging.stg view",
      "s_reference.areas seed",
      "history.first snapshot",
      "s_late.second snapshot",
      "s.last snapshot",
      "raw.raw_events source",
    }, names())
  end)

  it("takes variables for --vars, and reads the environment on each run", function()
    with_model("{{ config(alias=var('a') ~ env_var('B')) }}", { ["vlroute.yaml"] = "variables: {a: x}" })
    assert.same({ "s.x1 view" }, names("routes", { B = "1" }))
    assert.same({ "s.x2 view" }, names("routes", { B = "2" }))
    box:fails("routes", "models/m.sql:1", "B is not set")
  end)

  it("merges meta key by key, and explains where the gateway was named", function()
    with_model("{{ config(meta={'tier': 'gold'}) }}", {
      ["dbt_project.yml"] = "name: shop\nprofile: shop\nmodels:\n  +meta: {gateway: Sales}\n",
      ["vlroute.yaml"] = "gateways: {sales: {virtual_layer_catalog: sold}}",
      ["seeds/plain.csv"] = "id\n",
    })
    assert.same({ ["wh.s.m"] = "sold.s.m", ["wh.s.plain"] = "wh.s.plain" }, Sandbox.routes(box:json("routes")))
    assert.same({ file = "dbt_project.yml", line = 4 }, box:json("explain m").decisions[1].origin)
  end)

  it("S15: refuses a catalog_name, which a manifest settles", function()
    with_model("{{ config(catalog_name='lake') }}", {
      ["m.json"] = projects.manifest({ ["model.shop.m"] = { database = "iceberg" } }),
    })
    box:fails("routes", "models/m.sql:1", "catalog_name", "dbt parse")
    assert.equal("iceberg.s.m", Sandbox.name(box:json("routes --dbt-manifest m.json").routes[1].table))
  end)

  for _, text in ipairs({
    "{{ config(alias=helper()) }}",
    "{{ config(schema=unknown) }}",
    "{{ config(schema=target.nothing) }}",
    "{{ config(enabled=var('missing')) }}",
    "{{ config(enabled='false') }}",
    "{{ config(alias=1) }}",
    "{{ config(meta='text') }}",
    "{{ config(tags=[helper()]) }}",
    "{{ config(**helper()) }}",
    "{% set name = helper() %}{{ config(alias=name) }}",
    "{% set c = {'alias': 'a'} %}{% do c.update(helper()) %}{{ config(c) }}",
    "{% set a = 'x' %}{% if helper() %}{% set a = 'y' %}{% endif %}{{ config(alias=a) }}",
    "{% if flags.FULL_REFRESH %}{{ config(schema='x') }}{% endif %}",
    "{% for s in helper() %}{{ config(schema=s) }}{% endfor %}",
    "{{ outer() }}",
    "{{ shop__hidden() }}",
    "{{ config(alias=env_var('DBT_ENV_SECRET_NAME', 'x')) }}",
    "{% unheard_of %}{{ config(alias='a') }}",
  }) do
    it("does not guess at " .. text, function()
      with_model(text, {
        ["macros/m.sql"] = "{% macro outer() %}{{ inner() }}{% endmacro %}"
          .. "{% macro inner() %}{{ config(alias=helper()) }}{% endmacro %}"
          .. "{% macro shop__hidden() %}{{ inner() }}{% endmacro %}",
      })
      box:fails("routes", "/m.sql:1", "dbt parse")
    end)
  end

  for _, text in ipairs({
    "{{ config(post_hook=helper(), unique_key=unknown) }} {% unheard_of %}",
    "{% if helper() %}{{ config(cluster_by='id') }}{% endif %}",
    "{% if helper() %}{{ config(alias='a') }}{% endif %}{{ config(alias='m') }}",
    "{% set hook %}{{ this }}{% endset %}{{ config(pre_hook=hook) }}",
  }) do
    it("needs no dbt for " .. text, function()
      with_model(text)
      assert.same({ "s.m view" }, names())
    end)
  end

  it("shows hooks a model's access and group, outside config too", function()
    with_model("", {
      ["models/p.yml"] = "models:\n- {name: m, access: public, group: sales}",
      ["policies/dbt.lua"] = "return { alias_name = function(n) return n.config.access .. n.config.group end }",
    })
    assert.same({ "s.publicsales view" }, names())
  end)

  local function with_vars(text, vars)
    return with_model(text, { ["dbt_project.yml"] = "name: shop\nprofile: shop\nvars:\n  " .. vars })
  end

  it("takes a variable of `no` for false", function()
    with_vars("{{ config(alias='a' if var('wanted') else 'b') }}", "wanted: no")
    assert.same({ "s.b view" }, names())
  end)

  it("renders a variable's own Jinja to text", function()
    for test, alias in pairs({ ["=="] = "True", ["!="] = "False" }) do
      with_vars("{{ config(alias=var('live')) }}", ([[live: "{{ target.name %s 'prod' }}"]]):format(test))
      assert.same({ ("s.%s view"):format(alias) }, names())
    end
    with_vars("{{ config(alias=var('a')) }}", [[a: "{{ var('a') }}"]]):fails("routes", "a is defined by itself")
  end)

  it("tells a Python model's dbt.config() from its strings", function()
    local text = "def model(dbt, _):\n  mark = '#'; dbt.config(alias='a')\n  print('dbt.config(enabled=False)')"
    box:write(projects.shop({ ["models/m.py"] = text }))
    assert.same({ "s.a table" }, names())
  end)

  it("takes the old names of the settings for folders", function()
    local head = "name: shop\nprofile: shop\nsource-paths: [sql]\ndata-paths: [data]\n"
    with_model("", { ["dbt_project.yml"] = head, ["sql/a.sql"] = "", ["data/b.csv"] = "id\n1\n" })
    assert.same({ "s.a view", "s.b seed" }, names())
  end)

  it("refuses lists of the wrong shape", function()
    with_model("", { ["models/p.yml"] = "models:\n  name: m\n  config: {alias: a}" })
    box:fails("routes", "models/p.yml:1: models should be a list")
    box:edit("dbt_project.yml", "profile", "model-paths: [false]\nprofile"):fails("routes", "it should name folders")
  end)

  it("lets import_other decide about sources", function()
    with_model("", {
      ["models/p.yml"] = "sources: [{name: raw, tables: [{name: a, identifier: b, config: {tags: [kept]}}, {name: c}]}]",
      ["policies/dbt.lua"] = [[
return {
  import_other = function(node)
    return node.tags[1] == "kept" and { schema = node.source_name .. "_x", name = node.identifier }
  end,
}]],
    })
    assert.same({ "s.m view", "raw_x.b source" }, names())
  end)

  it("asks nothing of a disabled model", function()
    with_model("{{ config(enabled=false, alias=helper()) }}")
    assert.same({}, names())
  end)

  it("refuses a route on a model, wherever it is written", function()
    with_model("\n{{ config(virtual_layer_catalog='x') }}")
    box:fails("routes", "models/m.sql:2", "virtual_layer_catalog cannot be set on a model")
    with_model("", { ["models/p.yml"] = "models:\n- name: m\n  meta: {virtual_layer_catalog: x}" })
    box:fails("routes", "models/p.yml:3", "virtual_layer_catalog cannot be set on a model")
  end)

  it("warns of a gateway outside meta, and of packages that are not installed", function()
    with_model("{{ config(gateway='dev') }}", { ["packages.yml"] = "packages:\n  - package: a/b\n" })
    local err = box:ok("routes").err
    assert.matches("within meta", err)
    assert.matches("dbt deps", err)
  end)

  it("S14: publishes each version, and demotes the old name or points it at the latest", function()
    with_model("select 0")
    box:sql(
      [[CREATE SCHEMA wh.s; CREATE TABLE wh.s.m AS SELECT 0 v;
        CREATE TABLE wh.s.m_v1 AS SELECT 1 v; CREATE TABLE wh.s.m_v2 AS SELECT 2 v]],
      "wh.duckdb"
    )
    box:ok("apply --yes")
    box:write({
      ["models/m_v1.sql"] = "select 1",
      ["models/p.yml"] = "models:\n- name: m\n  versions: [{v: 1}, {v: 2}]\n",
    })
    assert.same(
      { "demote pub.s.m", "publish pub.s.m_v1", "publish pub.s.m_v2" },
      Sandbox.actions(box:json("apply --yes"))
    )
    box:edit("models/p.yml", "  versions", "  config: {latest_version_pointer: {enabled: true}}\n  versions")
    box:ok("apply --yes")
    assert.same({ "2" }, box:column("SELECT v FROM pub.s.m"))
    box:edit("models/p.yml", "  versions", "  latest_version: 1\n  versions")
    box:write({ ["models/m.sql"] = false, ["models/m_v2.sql"] = "select 2" }):ok("apply --yes")
    assert.same({ "1" }, box:column("SELECT v FROM pub.s.m"))
    box:write({ ["vlroute.yaml"] = false }):ok("apply --yes --allow-removals")
    assert.same({}, box:views())
    assert.same({ "0" }, box:column("SELECT v FROM wh.s.m"))
  end)
end)
