-- dbt projects and manifests for specs.
local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")

local projects = {}

projects.PROFILE = [[
shop:
  target: dev
  outputs:
    dev: {type: duckdb, path: wh.duckdb, schema: sandbox}
    prod: {type: duckdb, path: wh.duckdb, schema: s}
]]

-- A project whose prod target is routed to `pub`, with these files added.
function projects.shop(files)
  return tables.merge({
    ["dbt_project.yml"] = "name: shop\nprofile: shop\n",
    ["profiles.yml"] = projects.PROFILE,
    ["vlroute.yaml"] = "gateways:\n  prod: {virtual_layer_catalog: pub}\n",
  }, files)
end

-- A manifest's text. Each node is a table of wh.s in package shop, but for the fields that it gives.
function projects.manifest(nodes, metadata)
  local root = {
    metadata = tables.merge({ dbt_schema_version = "dbt/manifest/v12.json", project_name = "shop" }, metadata),
    nodes = {},
    sources = {},
    exposures = {},
  }
  for id, fields in pairs(nodes) do
    local type, package, name = id:match("^(%w+)%.([%w_]+)%.([%w_]+)")
    root[root[type .. "s"] and type .. "s" or "nodes"][id] = tables.merge({
      resource_type = type,
      package_name = package,
      name = name,
      alias = name,
      database = "wh",
      schema = "s",
      original_file_path = "models/" .. name .. ".sql",
      config = { materialized = type == "model" and "table" or type },
    }, fields)
  end
  return json.encode(root)
end

-- One of everything that decides a name. dbt 1.11 parses it to the names in files_spec.lua.
projects.EVERYTHING = projects.shop({
  ["dbt_project.yml"] = [[
name: shop
profile: shop
model-paths: [models, more]
vars:
  area: north
  wanted: true
  shop: {area: south, suffix: "{{ target.name }}"}
models:
  +tags: all
  shop:
    materialized: table
    meta: {gateway: nowhere}
    staging:
      +schema: " staging "
      +materialized: view
      plain: {+schema: null}
      hidden: {+enabled: no}
    marts:
      +schema: "{{ env_var('MARTS', 'marts') }}"
      +enabled: "{{ (target.name == 'prod') | as_bool }}"
      customers: {v1: {+schema: old}}
    unseen: {+enabled: "{{ var('wanted', false) }}"}
seeds:
  +schema: reference
snapshots:
  shop: {several: {second: {+schema: late}}}
]],
  [".dbtignore"] = "# drafts\ndrafts/\n*_old.sql\n!kept_old.sql\n/more/anchored.sql\n",
  ["models/staging/stg.sql"] = "select 1",
  ["models/staging/plain.sql"] = "select 1",
  ["models/staging/hidden/gone.sql"] = "select 1",
  ["models/staging/hidden/back.sql"] = "{{ config(enabled=true) }} select 1",
  ["models/unseen.sql"] = "select 1",
  ["models/drafts/draft.sql"] = "select 1",
  ["models/thing_old.sql"] = "select 1",
  ["models/kept_old.sql"] = "select 1",
  ["models/#backup.sql"] = "select 1",
  ["more/anchored.sql"] = "select 1",
  ["more/dotted.name.sql"] = "select 1",
  ["models/computed.sql"] = [[
{# {{ config(alias='comment') }} #}
{% set columns = own_macro() %}
{% set parts = [var('area')] %}
{% do parts.append(var('suffix')) %}
{{ config(alias=parts | join('_'), post_hook=own_macro()) }}
{% if target.name == 'dev' %}{{ config(schema='never') }}{% elif not execute %}{{ config({'schema': 'x'}) }}{% endif %}
{% if is_incremental() %}{{ config(alias='incremental') }}{% endif %}
{% call statement('s') %}select 1{% endcall %}
select 1]],
  ["models/patched.sql"] = "{{ config(schema='call') }} select 1",
  ["models/passing.sql"] = "{{ config(materialized='ephemeral') }} select 1",
  ["models/marts/customers.sql"] = "select 1",
  ["models/marts/customers_v1.sql"] = "select 1",
  ["models/marts/customers_next.sql"] = "select 1",
  ["models/scored.py"] = [[
def model(dbt, session):
    """dbt.config(alias="documented")"""
    # dbt.config(alias="comment")
    dbt.config(materialized="incremental", alias="scores")
    return session.sql("select 1")
]],
  ["models/staging/bare.py"] = "def model(dbt, session):\n    return session.sql('select 1')\n",
  ["models/properties.yml"] = [[
sources:
  - {name: raw, tables: [{name: events, identifier: raw_events}, {name: gone, config: {enabled: false}}]}
models:
  - {name: patched, config: {schema: patch, alias: "{{ var('area') }}_patched"}}
  - name: customers
    latest_version: 2
    config: {materialized: view}
    versions:
      - v: 1
      - {v: 2, config: {materialized: table}}
      - {v: 2.5, defined_in: customers_next}
seeds:
  - {name: regions, config: {alias: areas}}
]],
  ["macros/own.sql"] = "{% macro own_macro() %}select 1{% endmacro %}",
  ["seeds/regions.csv"] = "id\n1\n",
  ["snapshots/several.sql"] = [[
{% snapshot first %}
{{ config(target_schema='history', unique_key='id', strategy='check', check_cols='all') }} select 1 as id
{% endsnapshot %}
{% snapshot second %}
{{ config(unique_key='id', strategy='check', check_cols='all') }} select 1 as id
{% endsnapshot %}]],
  ["snapshots/third.yml"] = [[
snapshots:
  - {name: third, relation: "ref('stg')", config: {unique_key: id, strategy: check, check_cols: all, alias: last}}
]],
})

-- One of each way to depend on a node, with a package, and much that only describes a node.
projects.LINKED = projects.shop({
  ["dbt_project.yml"] = [[
name: shop
profile: shop
vars: {kit: {area: given}}
models:
  shop:
    audited: {+post-hook: "select 1 from {{ ref('regions') }}", +tags: [z, a]}
  kit:
    +tags: root
    rates: {+alias: fx}
]],
  ["packages.yml"] = "packages: [{local: dbt_packages/kit}]",
  ["seeds/regions.csv"] = "id\n1\n",
  ["models/customers.sql"] = "\nselect * from {{ source('raw', 'people') }}\n",
  ["models/passing.sql"] = "{{ config(materialized='ephemeral') }} select * from {{ ref('customers') }}",
  ["models/orders.sql"] = "select * from {{ ref('passing') }}, {{ ref('kit', 'rates') }}",
  ["models/audited.sql"] = "{{ config(tags='a', pre_hook={'sql': 'select 1', 'transaction': false}) }} select 1",
  ["models/items_v1.sql"] = "select 1 as id",
  ["models/items_v2.sql"] = "select 1 as id",
  ["models/latest.sql"] = "select * from {{ ref('items') }}",
  ["models/pinned.sql"] = "select * from {{ ref('items', v=1) }}",
  ["models/keyed.sql"] = "select 1 as id",
  ["models/scored.py"] = "def model(dbt, session):\n    return dbt.ref('orders')\n",
  ["models/docs.md"] = "{% docs orders %}All orders{% enddocs %}",
  ["models/schema.yml"] = [[
sources:
  - name: raw
    description: Loaded nightly
    tags: [b]
    config: {meta: {team: data}}
    tables: [{name: people, identifier: raw_people, tags: [a], columns: [{name: email, config: {tags: [pii]}}]}]
  - {name: bank, overrides: kit, schema: our_bank}
exposures:
  - name: weekly
    type: dashboard
    url: https://bi.example.com/weekly
    owner: {name: Ann, email: ann@example.com}
    depends_on: ["ref('orders')", "source('raw', 'people')"]
  - {name: retired, type: ml, owner: {name: Ann}, depends_on: ["ref('orders')"], config: {enabled: false}}
models:
  - {name: orders, description: "{{ doc('orders') }}", deprecation_date: 2099-03-01, docs: {node_color: red}}
  - {name: items, versions: [{v: 1, deprecation_date: "2099-01-02 03:04:05.60+02:00"}, {v: 2}]}
  - {name: rates, description: From the root project}
  - name: keyed
    config: {materialized: table}
    contract: {enforced: true}
    constraints: [{type: foreign_key, columns: [id], to: "ref('regions')", to_columns: [id]}]
    columns: [{name: id, data_type: int, quote: true, policy_tags: [p], constraints: [{type: not_null}]}]
]],
  ["snapshots/history.yml"] = [[
snapshots:
  - {name: history, relation: "ref('orders')", config: {unique_key: id, strategy: check, check_cols: all}}
]],
  ["dbt_packages/kit/dbt_project.yml"] = "name: kit\nvars: {area: own}\nmodels: {kit: {+tags: own, +materialized: table}}",
  ["dbt_packages/kit/models/rates.sql"] = "{{ config(schema=var('area'), alias='own') }} select * from {{ source('bank', 'rates') }}",
  ["dbt_packages/kit/models/sources.yml"] = "sources: [{name: bank, tables: [{name: rates}]}]",
})

return projects
