-- dbt projects whose names and parents come from macros, each with what dbt 1.11.7 makes of it.
local projects = require("spec.owners.dbt.projects")

local OWN = projects.shop({
  ["dbt_project.yml"] = [=[
name: shop
profile: shop
vars:
  areas: {stg_: staging, s: short}
  where: everywhere
  shop: {where: "{{ target.name }}_only"}
models:
  shop:
    +tags: [first]
    marts: {+schema: " Marts ", +team: red}
]=],
  ["macros/names.sql"] = [=[
{# {% macro generate_database_name(a, b) %}commented{% endmacro %} #}
{% macro odd() %}{{ '{#' }}{% raw %}{% macro generate_database_name(a, b) %}{% endraw %}{% endmacro %}

{% macro generate_schema_name(custom, node) %}
  {% do log(run_started_at ~ invocation_id) %}
  {% for prefix, area in var('areas').items() %}
    {% if node.name.startswith(prefix) and node.resource_type == 'model' %}{{ return(area) }}{% endif %}
  {% endfor %}
  {% if node.meta.get('area') %}{% set suffix = '_' ~ node.meta.area %}{% endif %}
  {{ dbt.generate_schema_name(custom, node) | lower }}{{ suffix }}
{% endmacro %}

{% macro generate_alias_name(custom=none, node=none) -%}
  {%- set facts = {
    'tags': node.tags + ['or'] + node.config.tags,
    'path': node.path.split('/') + node.fqn + [node.original_file_path, node.unique_id, node.package_name],
    'config': [node.config.team, node.config.unheard_of, node.config.get('x', 'd'), node.config.get('group', 'd'),
               node.config.materialized, node.unrendered_config.get('schema'), node.unrendered_config.unheard_of is defined],
    'moment': [node.database, node.schema, node.description, node.version, execute, var('where'), project_name],
  } -%}
  {%- if node.name in facts -%}
    {{ slug(facts[node.name] | join(' ')) }}
  {%- else -%}
    {{ default__generate_alias_name(custom, node) }}
  {%- endif -%}
{%- endmacro %}

{% macro slug(text, separator='_') %}
  {% do return(modules.re.sub('[^a-z0-9]+', separator, text | lower).strip(separator)) %}
{% endmacro %}
]=],
  ["macros/shape.sql"] = [=[
{% macro as_table(name) %}{{ config(materialized='table', alias=name ~ '_' ~ this.name, **kwargs) }}{% endmacro %}
{% macro union(names) %}{% for n in names %}select * from {{ ref(n) }}{% endfor %}{% endmacro %}
{% macro hide() %}{% do config.set('enabled', false) %}{% endmacro %}
]=],
  ["models/stg_a.sql"] = "select 1",
  ["models/second.sql"] = "{% if execute %}{{ ref('tags') }}{% endif %}{% call statement('x') %}{{ ref('tags') }}{% endcall %}",
  ["models/tags.sql"] = "{{ config(tags=['call', 'first']) }}",
  ["models/marts/deep/path.sql"] = "{{ union(['stg_a', 'second']) }}",
  ["models/marts/config.sql"] = "{% for c in adapter.get_columns_in_relation(ref('stg_a')) %}{{ c.name }}{% endfor %}",
  ["models/moment.sql"] = "select 1",
  ["models/made.sql"] = "{{ as_table('big', meta={'area': 'north'}) }}{{ dbt.dateadd('day', 1, ref('stg' ~ '_a')) }}",
  ["models/hidden.sql"] = "{{ hide() }}",
  ["models/items_v1.sql"] = "select 1",
  ["models/p.yml"] = [[
models:
- {name: tags, config: {tags: [patch]}}
- {name: moment, description: not yet read}
- {name: items, versions: [{v: 1}]}
]],
  ["seeds/states.csv"] = "id\n1\n",
  ["snapshots/old.sql"] = "{% snapshot old %}{{ config(target_schema='Past', unique_key='id', strategy='check',"
    .. " check_cols='all') }}select * from {{ ref('states') }}{% endsnapshot %}",
})

local DISPATCHED = projects.shop({
  ["dbt_project.yml"] = [[
name: shop
profile: shop
vars: {where: everywhere, shop: {where: shop_only}, base: "{{ ref('a') }}"}
dispatch:
- {macro_namespace: dbt, search_order: [shop, house, dbt]}
]],
  ["packages.yml"] = "packages: [{local: dbt_packages/house}]",
  ["macros/own.sql"] = [[
{% macro duckdb__generate_alias_name(custom, node) %}{{ house.prefix() }}{{ node.name }}{% endmacro %}
{% macro default__generate_alias_name(custom, node) %}beaten{% endmacro %}
{% macro default__prefix() %}{{ return('own_') }}{% endmacro %}
{% macro ref(name) %}{{ return(builtins.ref(name | lower)) }}{% endmacro %}
]],
  ["dbt_packages/house/dbt_project.yml"] = "name: house",
  ["dbt_packages/house/macros/names.sql"] = [[
{% macro generate_database_name(custom, node) %}only_for_its_own_models{% endmacro %}
{% macro default__generate_schema_name(custom, node) %}{{ var('where') }}{% endmacro %}
{% macro prefix() %}{{ return(adapter.dispatch('prefix', 'house')()) }}{% endmacro %}
{% macro duckdb__prefix() %}beaten{% endmacro %}
]],
  ["models/a.sql"] = "select 1",
  ["models/b.sql"] = "select * from {{ var('base') }}",
  ["models/c.sql"] = "select * from {{ ref('B') }}",
})

local PLACED = projects.shop({
  ["macros/own.sql"] = [[
{% macro by_place() %}
  {% set parts = model.fqn + [model.path, model['original_file_path'], model.get('unique_id'), model.package_name] %}
  {{ config(alias=modules.re.sub('[./]', '_', parts | join('_')), schema=model.resource_type if model is mapping) }}
{% endmacro %}
{% macro generate_schema_name(custom, node) %}{{ custom }}_{{ 'dict' if node is mapping else 'object' }}{% endmacro %}
]],
  ["models/x/a_v2.sql"] = "{{ by_place() }}",
  ["models/p.yml"] = "models: [{name: a, versions: [{v: 2}]}]",
  ["snapshots/f.sql"] = "{% snapshot b %}{{ by_place() }}"
    .. "{{ config(unique_key='id', strategy='check', check_cols='all') }}{% endsnapshot %}",
})

-- Each line is a node's table, its kind, and the tables that it refers to.
return {
  ["its own macros"] = {
    files = OWN,
    nodes = {
      "wh.Past.old snapshot states",
      "wh.s.first_call_patch_or_first_patch_call_first view",
      "wh.s.items_v1 view",
      "wh.s.states seed",
      "wh.s.wh_s_none_false_prod_only_shop view",
      "wh.s_marts.marts_deep_path_sql_shop_marts_deep_path_models_marts_deep_path_sql_model_shop_path_shop"
        .. " view second stg_a",
      "wh.s_marts.red_none_d_none_view_marts_false view stg_a",
      "wh.s_north.big_made table stg_a",
      "wh.short.second view",
      "wh.staging.stg_a view",
    },
  },
  ["macros that ask where a model's file is"] = {
    files = PLACED,
    nodes = {
      "wh.model_object.shop_x_a_v2_x_a_v2_sql_models_x_a_v2_sql_model_shop_a_v2_shop view",
      "wh.snapshot_object.shop_f_b_f_sql_snapshots_f_sql_snapshot_shop_b_shop snapshot",
    },
  },
  ["macros that dbt dispatches to"] = {
    files = DISPATCHED,
    nodes = {
      "wh.everywhere.own_a view",
      "wh.everywhere.own_b view own_a",
      "wh.everywhere.own_c view own_b",
    },
  },
}
