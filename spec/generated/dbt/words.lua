-- What the generated dbt projects are made of.
local json = require("vlroute.native.json")

local words = {}

words.PROJECTS = { "shop", "shop", "Acme_DW", "marts" }
words.FOLDERS = {
  "",
  "staging/",
  "staging/crm/",
  "marts/",
  "marts/finance/",
  "marts/finance/EU/",
  "Marts 2/",
  "v1.0/",
  "a-b/été/",
  "shop/",
  "2024/",
  "schema/",
  "marts/_old/",
}
words.STEMS =
  { "orders", "stg_crm__users", "fct_sales", "Dim_Date", "finance.ledger", "a-b", "1st", "café", "raw__x__y", "_tmp" }
words.NAMES =
  { "sales", "Sales", "MART", "core_data", "_raw", " padded ", "Order Lines", "a-b", "a.b", "Été", "x$y", "1st" }
words.TAGS = { "pii", "PII", "daily", "two words", "layer:gold", "finance" }
words.GROUPS = { "finance", "Growth_2" }
words.MATERIALIZATIONS = { "table", "table", "view", "incremental", "ephemeral", "materialized_view", "my_own" }

words.ENV = { DBT_AREA = "North_East", DBT_PR = "pr-123/Fix", DBT_ON = "True", DBT_OFF = "false", DBT_EMPTY = "" }
words.VARS = {
  area = "West",
  level = 3,
  zone = "{{ target.name }}_{{ var('area') }}",
  nothing = json.null,
  flag = true,
  paused = false,
  areas = { "east", "Far West" },
  schemas = { prod = "live", dev = "Sandbox", sales = "commerce" },
}

-- Expressions that are legal wherever dbt renders a setting. In dbt_project.yml, var() sees no `vars:` of that file.
words.TEXTS = {
  "var('area', 'nowhere')",
  "var('given', 'not_given')",
  "var('zone', 'no_zone')",
  "var('nothing', 'unseen') or 'was_null'",
  "var('area', 'No Where') | lower | replace(' ', '_')",
  "'l' ~ var('level', 0)",
  "var('areas', ['one', 'two'])[1]",
  "env_var('DBT_AREA')",
  "env_var('DBT_AREA', 'other').split('_')[0]",
  "env_var('DBT_UNSET', 'fallback')",
  "env_var('DBT_EMPTY', 'unused') or 'was_empty'",
  "target.name",
  "target.schema | upper",
  "target['name'] ~ '_' ~ target.type",
  "target.database + '_2'",
  "target.profile_name",
  "'live' if target.name == 'prod' else 'trial'",
  "{'prod': 'p', 'dev': 'd'}.get(target.name, 'o')",
  "'%s_%02d' % (target.name, target.threads)",
  "'{}_zone'.format(target.name)",
}
words.CONDITIONS = {
  "target.name == 'prod'",
  "target.name != 'ci'",
  "target.name in ['prod', 'dev']",
  "target.name.lower().startswith('pr')",
  "'prod' not in target.name",
  "target.type in ('duckdb', 'postgres')",
  "var('flag', false)",
  "not var('paused', true)",
  "var('level', 0) | int > 2",
  "var('unset', none) is none",
  "env_var('DBT_ON') == 'True'",
  "env_var('DBT_OFF', 'true') | lower == 'true'",
  "env_var('DBT_UNSET', '') | length == 0",
}

return words
