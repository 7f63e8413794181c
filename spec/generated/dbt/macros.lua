-- Generates dbt's naming macros, in the shapes that teams write.
--
-- In a template, <text> is an expression that gives a name, <test> a condition, <custom> the name that the node's
-- config asks for, and <default> what dbt would use without that.
local tables = require("vlroute.base.tables")
local words = require("spec.generated.dbt.words")

local macros = {}

local TEXTS = tables.join(words.TEXTS, {
  "<default>",
  "(<custom> or <default>)",
  "<custom> | default('plain', true)",
  "<custom> | string",
  "node.name",
  "node['name']",
  "node.name.split('__')[0]",
  "node.name.rsplit('_', 1) | first",
  "node.name.partition('.')[0]",
  "node.alias",
  "node.schema",
  "node.database",
  "node.package_name",
  "node.resource_type",
  "node.resource_type | string",
  "node.unique_id",
  "node.language | default('csv') | string",
  "node.fqn[1]",
  "node.fqn[-2]",
  "node.fqn[:-1] | join('_')",
  "'_'.join(node.fqn[1:])",
  "node.path.split('/')[0]",
  "node.original_file_path.split('/')[-2]",
  "node.config.materialized",
  "node.config.get('schema') or 'bare'",
  "node.config.meta.get('layer', 'no_layer')",
  "node.config.get('meta', {}).get('layer') or 'flat'",
  "node.meta.layer | default('unset')",
  "node.config.tags | sort | join('_') or 'untagged'",
  "node.tags | first | default('untagged')",
  "node.config.group or 'nobody'",
  "node.config.schema or node.config.database or 'bare'",
  "node.config.meta | length | string",
  "node.unrendered_config.schema | default('unwritten', true)",
  "node.config.tags | last | default('untagged')",
  "node.tags | join('_') or 'untagged'",
  "node.fqn | select('in', ['marts', 'staging']) | list | first | default('other')",
  "node.config.get('team', 'no_team')",
  "'v' ~ node.version",
  "project_name",
  "var('area')",
  "var('schemas')[target.name] | default('other')",
  "var('schemas').get(<custom>, 'misc')",
  "var('areas') | map('lower') | join('-')",
  "var('schemas').keys() | sort | last",
  "env_var('DBT_PR')",
  "tidy(<text>)",
  "joined(<text>, <text>)",
  "joined(<text>, <text>, glue='__')",
  "<text> ~ '_' ~ <text>",
  "<text> if <test> else <text>",
  "[<custom>, <text>] | select | join('_')",
  "[<text>, none, <text>] | reject('none') | unique | join('_')",
  "'%s_%s' | format(<text>, <text>)",
  "'{a}_{b}'.format(a=<text>, b=<text>)",
})

local CHANGES = {
  "@ | trim",
  "@ | lower",
  "@ | upper",
  "@ | title",
  "@ | capitalize",
  "@ | replace('-', '_') | replace('.', '_')",
  "@ | truncate(9, true, '', 0)",
  "@ | as_text",
  "@ | reverse",
  "@.strip().lower()",
  "@.upper()",
  "@.title()",
  "@.lstrip('_')",
  "@.replace('_', '', 1)",
  "@.removeprefix('stg_')",
  "@.split() | join('_')",
  "@.zfill(8)",
  "@[:6]",
  "@[-4:]",
  "modules.re.sub('[^a-zA-Z0-9]+', '_', @)",
  "modules.re.sub('^(stg|fct)_(\\\\w+)', '\\\\2_\\\\1', @)",
  "modules.re.split('[-_.]', @) | max",
  "local_md5(@)[:8]",
}

local TESTS = tables.join(words.CONDITIONS, {
  "<custom> is none",
  "<custom> is not none",
  "<custom>",
  "<custom> is string and <custom> | trim | length > 4",
  "node.resource_type == 'seed'",
  "node.resource_type in ['model', 'snapshot']",
  "node.package_name != project_name",
  "'pii' in node.tags",
  "'daily' in node.config.get('tags', [])",
  "'marts' in node.fqn",
  "node.fqn | length > 3",
  "node.path.startswith('staging/')",
  "node.name.startswith(('stg_', 'fct_'))",
  "'__' in node.name",
  "node.version",
  "node.version is defined",
  "node.config.materialized == 'view'",
  "node.config.meta.layer is defined",
  "node.config.access == 'public'",
  "node is not none and node.config is mapping",
  "modules.re.match('^[a-z_]+\\\\d$', node.name)",
  "modules.re.search('(?i)mart', node.path) is not none",
  "execute",
  "(<test>) and (<test>)",
  "(<test>) or not (<test>)",
})

local BODIES = {
  "{{ <text> }}",
  "{{ return(<text>) }}{{ 'never' }}",
  "{% if <test> %}\n  {% do return(<text>) %}\n{% endif %}\n{{ <text> }}",
  [[
{%- set default_name = <default> -%}
{%- if <custom> is none -%}
    {{ default_name }}
{%- elif <test> -%}
    {{ <custom> | trim }}
{%- else -%}
    {{ default_name }}_{{ <custom> | trim }}
{%- endif -%}]],
  [[
{# Who gets what. #}
{% if <test> %}
    {{ <text> }}
{% elif <test> %}
    {{ log('naming ' ~ node.name) }}
    {{ <text> }}_{{ <text> }}
{% else %}
    {{ <custom> or <default> }}
{% endif %}]],
  [[
{%- set parts = [] -%}
{%- for part in node.fqn[1:-1] if not part.startswith('_') -%}
  {%- do parts.append(part | lower) -%}
{%- else -%}
  {%- set _ = parts.extend([<text>]) -%}
{%- endfor -%}
{%- if <test> %}{% do parts.insert(0, <text>) %}{% endif -%}
{{ parts | join('_') }}]],
  [[
{% set found = namespace(name=<default>) %}
{% for prefix, name in {'stg': 'staging', 'fct': 'facts', 'Dim': <text> }.items() %}
  {% if node.name.startswith(prefix) %}{% set found.name = name %}{% break %}{% endif %}
{% endfor %}
{{ found.name }}]],
  [[
{% set name = <text> %}
{% for tag in node.tags %}{% set name = tag %}{% endfor %}
{% if <test> %}{% set name = name ~ '_x' %}{% endif %}
{{ name }}]],
  "{% for part in node.fqn -%}\n  {{ part[:3] }}{{ loop.index }}{% if not loop.last %}_{% endif %}\n{%- endfor %}",
  "{% set name %}\n  {{ <text> }}_{{ <text> }}\n{% endset %}\n{{ name | trim | upper }}",
  "{% filter lower %}{{ <text> }}{% endfilter %}",
  "{% set first, second = <text>, <text> %}{% with glue = '_' %}{{ second ~ glue ~ first }}{% endwith %}",
  [[
{% set names = {'prod': <text>, 'dev': <text>} %}
{% do names.update({'ci': <text>}) %}
{{ names[target.name] if target.name in names else <default> }}]],
  [[
{% set match = modules.re.match('(?P<layer>[a-z]+)_+(.*)', node.name) %}
{% if match %}{{ match.group('layer') }}{% else %}{{ <text> }}{% endif %}]],
  [[
{% if target.name == 'nowhere' %}{{ exceptions.raise_compiler_error('no such target') }}{% endif %}
{% if execute and false %}{% do run_query('select 1') %}{% endif %}
{{ <text> }}]],
  "{% set rules = fromyaml('{model: m, seed: s}') %}{{ rules.get(node.resource_type, 'o') }}_{{ <text> }}",
  "{{ <builtin>(<custom>, node) | trim }}_{{ <text> }}",
  "{% if <test> %}{{ dbt.<builtin>(<custom>, node) }}{% else %}{{ <builtin>(<text>, node) }}{% endif %}",
  "{{ adapter.dispatch('prefix')(<text>) }}",
  "{{ return(adapter.dispatch('prefix', project_name)(name=<text>)) }}",
  "{{ shortened(<text>) }}",
}
local SCHEMA_BODIES = { "{{ generate_schema_name_for_env(<custom>, node) }}" }
local PACKAGE_BODIES = {
  "{{ kit.label(<text>) }}",
  "{{ adapter.dispatch('label', 'kit')(<text>) }}",
  "{{ kit.label(<custom> or <default>) | upper }}",
}

macros.HELPERS = [[
{% macro tidy(name) -%}
  {{ name | trim | lower | replace(' ', '_') }}
{%- endmacro %}

{% macro joined(first, second, glue='_') %}
  {{ return(first ~ glue ~ second) }}
{% endmacro %}

{% macro shortened(name) %}
  {{ return(name if name | length <= 7 else shortened(name[:-2])) }}
{% endmacro %}

{% macro default__prefix(name) %}any_{{ name }}{% endmacro %}
{% macro snowflake__prefix(name) %}snow_{{ name }}{% endmacro %}

{% macro configured(layer, kind='table') %}
  {{ config(materialized=kind, schema=layer ~ '_zone', tags=[layer]) }}
{% endmacro %}

{% macro settings_for(layer) %}
  {{ return({'schema': layer | upper, 'meta': {'layer': layer} }) }}
{% endmacro %}

{% macro tagged() %}{% for tag in varargs %}{{ config(tags=tag) }}{% endfor %}{{ config(**kwargs) if kwargs }}{% endmacro %}

{% macro read(name) %}{{ ref(name) }}{% endmacro %}
]]

macros.PACKAGE = [[
{% macro label(name) %}{{ return(adapter.dispatch('label', 'kit')(name)) }}{% endmacro %}
{% macro default__label(name) %}kit_{{ name }}{% endmacro %}
]]

macros.OWN_REF = [[
{% macro ref() %}
  {% set relation = builtins.ref(*varargs, **kwargs) %}
  {% do return(relation.include(database=false)) %}
{% endmacro %}
]]

local PARTS = {
  database = { custom = "custom_database_name", default = "target.database" },
  schema = { custom = "custom_schema_name", default = "target.schema" },
  alias = { custom = "custom_alias_name", default = "node.name" },
}

local function fill(random, template, fixed, depth)
  return (
    template:gsub("<(%a+)>", function(hole)
      if hole ~= "text" and hole ~= "test" then
        return fixed[hole]
      end
      local choices = hole == "test" and TESTS or TEXTS
      local chosen = fill(
        random,
        random:pick(depth < 2 and choices or hole == "test" and words.CONDITIONS or words.TEXTS),
        fixed,
        depth + 1
      )
      chosen = chosen:find(" ") and "(" .. chosen .. ")" or chosen
      if hole == "text" and random:chance(35) then
        return "(" .. random:pick(CHANGES):gsub("@", { ["@"] = chosen }) .. ")"
      end
      return chosen
    end)
  )
end

-- The macro that names a `part`: "database", "schema" or "alias". If `is_dispatched`, it is mostly one for dispatch to find.
function macros.naming(random, part, has_package, is_dispatched)
  local name = ("generate_%s_name"):format(part)
  local fixed = tables.merge(PARTS[part], { builtin = "default__" .. name })
  fixed.custom = random:maybe(15, { "custom" }) or fixed.custom
  local bodies = has_package and random:chance(35) and PACKAGE_BODIES
    or part == "schema" and random:chance(5) and SCHEMA_BODIES
    or BODIES
  local body = fill(random, random:pick(bodies), fixed, 0)
  if part == "alias" then -- two nodes may not get one name
    body = body:gsub("return(%b())", "return(%1 ~ node.name ~ node.version)")
    body = ("{%% set start %%}%s{%% endset %%}\n{{ start | trim }}_{{ node.name }}{{ node.version or '' }}"):format(
      body
    )
  end
  local parameters = random:pick({ "%s, node", "%s=none, node=none" }):format(fixed.custom)
  local dispatched = not body:find("default__", 1, true)
      and random:maybe(is_dispatched and 70 or 12, { "default__", "duckdb__" })
    or ""
  local layout =
    random:pick({ "{%% macro %s(%s) -%%}\n%s\n{%%- endmacro %%}\n", "{%% macro %s(%s) %%}\n\n%s\n\n{%% endmacro %%}" })
  return layout:format(dispatched .. name, parameters, body)
end

return macros
