local Sandbox = require("spec.support.sandbox")
local facts = require("spec.owners.facts")
local json = require("vlroute.native.json")
local macro_projects = require("spec.owners.dbt.macro_projects")
local projects = require("spec.owners.dbt.projects")
local tables = require("vlroute.base.tables")

local NODES = [=[
local vlroute = require("vlroute")
local models, names, lines = vlroute.load({}).models, {}, {}
for _, model in ipairs(models) do
  names[model.id] = model.model.name
end
for i, model in ipairs(models) do
  local parents = {}
  for j, id in ipairs(model.parents) do
    parents[j] = " " .. names[id]
  end
  table.sort(parents)
  lines[i] = ("%s.%s.%s %s%s"):format(model.model.catalog, model.model.schema, model.model.name, model.kind, table.concat(parents))
end
table.sort(lines)
print(vlroute.json.encode(lines))
]=]

local function macro(name, body)
  return ("{%% macro %s(custom, node) %%}%s{%% endmacro %%}\n"):format(name, body)
end

describe("a dbt project's macros", function()
  local box = Sandbox.each()

  local function nodes(arguments)
    return json.decode(box:write({ ["nodes.lua"] = NODES }):ok("run nodes.lua " .. (arguments or "")).out)
  end

  local function with_macros(macros, files)
    return box:write(projects.shop(tables.merge({ ["macros/m.sql"] = macros, ["models/m.sql"] = "" }, files)))
  end

  local function with_schema_macro(body, files)
    return with_macros("\n" .. macro("generate_schema_name", body), files)
  end

  local function table_name(env)
    return Sandbox.name(box:json("routes", env).routes[1].table)
  end

  for name, project in pairs(macro_projects) do
    it("give dbt's names and parents to a project with " .. name, function()
      box:write(project.files)
      assert.same(project.nodes, nodes())
      assert.equal("", box:ok("run graph").err)
    end)

    it("give the same in dbt itself to a project with " .. name .. " #slow", function()
      if not facts.run(box:write(project.files), "dbt parse --target prod") then
        return pending("dbt is not installed")
      end
      assert.same(project.nodes, nodes("--dbt-manifest target/manifest.json"))
    end)
  end

  for part, names in pairs({
    database = { "far.s.m", "far_x.s.m" },
    schema = { "wh.far.m", "wh.far_x.m" },
    alias = { "wh.s.far", "wh.s.far_x" },
  }) do
    it(("S13: name the %s, and a hook has the last word"):format(part), function()
      local hook, name = part .. "_name", "generate_" .. part .. "_name"
      with_macros(
        "\n" .. macro(name, " far "),
        { ["policies/dbt.lua"] = ("return { %s = function() end }"):format(hook) }
      )
      assert.equal(names[1], table_name())
      local decisions = box:json("explain " .. names[1]:match("%w+$")).decisions
      local last = decisions[#decisions]
      assert.same({ hook, "far", "the macro " .. name }, { last.hook, last.value, last.reason })
      assert.same({ file = "macros/m.sql", line = 2 }, last.origin)
      assert.matches("macros/m.sql:2", box:ok("explain " .. names[1]:match("%w+$")).out, 1, true)

      box:edit("policies/dbt.lua", "()", "(node, ctx, inherited) return inherited(node, ctx) .. '_x'")
      assert.equal(names[2], table_name())
      box:edit("macros/m.sql", " far ", "{{ run_query('select 1') }}")
      box:edit("policies/dbt.lua", "inherited(node, ctx) ..", "'far' ..")
      assert.equal(names[2], table_name())
      box:edit("policies/dbt.lua", "'far' .. '_x'", "nil")
      box:fails("routes", "macros/m.sql:2", "dbt parse", hook .. " in policies/dbt.lua")
    end)
  end

  for how, body in pairs({
    ["can be run"] = "{{ default__generate_schema_name(custom, node) }}_x",
    ["cannot be run"] = "{{ target.schema }}_{{ run_query('select 1') }}",
  }) do
    it("leave dbt's default to a hook that does the work of one that " .. how, function()
      local hook = "return { schema_name = function(node, ctx, inherited) return inherited(node, ctx) .. '_x' end }"
      with_schema_macro(body, { ["policies/dbt.lua"] = hook })
      assert.equal("wh.s_x.m", table_name())
    end)
  end

  for body, cause in pairs({
    ["{{ run_query('select 1').columns[0][0] }}"] = "run_query needs the warehouse",
    ["{% if adapter.check_schema_exists('a', 'b') %}a{% else %}b{% endif %}"] = "adapter.check_schema_exists",
    ["s_{{ run_started_at.strftime('%Y') }}"] = "changes with each run",
    ["{{ modules.datetime.date.today() }}"] = "modules.datetime",
    ["{% if flags.WHICH == 'run' %}{{ return('a') }}{% endif %}{{ return('b') }}"] = "flags.WHICH",
    ["{% for s in ['a', 'b'] %}{% if flags.X %}{% break %}{% endif %}{{ return(s) }}{% endfor %}"] = "flags.X",
    ["{% set n = namespace(s='a') %}{% if flags.X %}{% set n.s = 'b' %}{% endif %}{{ return(n.s) }}"] = "flags.X",
    ["{% set a = ['s'] %}{% set b = a %}{% do absent.change(b) %}{{ a[0] }}"] = "only dbt knows absent",
    ["{{ dbt_utils.slugify('a') }}"] = "only dbt knows dbt_utils",
    ["{{ node.checksum.checksum }}"] = "node.checksum",
    ["{{ node.raw_code | default('a') }}"] = "node.raw_code",
    ["{{ 'a' if node.refs is defined else 'b' }}"] = "node.refs",
    ["{{ node.config.on_schema_change }}"] = "node.config.on_schema_change",
    ["{{ 'a' if builtins.var.has_var.config is defined else 'b' }}"] = "the config of a function",
    ["{{ node }}"] = "all of node",
    ["{{ target.get('region', 'a') }}"] = "target.region",
    ["{{ var('absent') }}"] = "the variable absent is not set",
    ["{{ env_var('ABSENT') }}"] = "ABSENT is not set",
    ["{{ env_var('DBT_ENV_SECRET_A', 'a') }}"] = "is a secret",
    ["{{ 'a' | wordwrap }}"] = "no filter wordwrap",
    ["{{ exceptions.raise_compiler_error('name a schema for ' ~ node.name) }}"] = "name a schema for m",
    ["{{ return(none) }}"] = "it gives no text",
    [" "] = "it gives an empty name",
    ["{% unheard_of %}"] = "the tag unheard_of",
    ["{{ generate_schema_name(custom, node) }}"] = "more than 100 deep",
    ["{% for i in range(9999) %}{% for j in range(9999) %}{% endfor %}{% endfor %}"] = "more than 1000000 steps",
    ["{{ 'x' * 2 ** 40 }}"] = "the text grows too long",
    ["{{ 'a' * 10 ** 6 ~ 'b' in 'a' * 10 ** 7 }}"] = "more than 1000000 steps",
    ["{% set a, b = 'a' * 10 ** 7, 'a' * 10 ** 7 %}{% for i in range(99999) if a == b %}{% endfor %}"] = "steps",
    ["{{ range(2 ** 40) }}"] = "grows too large",
    ["{% set a = [1] %}{% for i in a %}{% do a.extend(a) %}{% endfor %}"] = "grows too large",
    ["{{ modules.re.match('(a+)+b$', 'a' * 50 ~ 'bc') }}"] = "limit",
  }) do
    it("give no name by " .. body, function()
      with_schema_macro(body):fails("routes", "macros/m.sql:2", cause, "dbt parse")
    end)
  end

  it("see the node that a hook passes to inherited", function()
    with_schema_macro("{{ custom }}_{{ node.config.schema }}_{{ node.name }}", {
      ["models/m.sql"] = "{{ config(schema='x') }}",
      ["policies/dbt.lua"] = "return { schema_name = function(node, ctx, inherited)"
        .. " return inherited({ name = 'other', config = node.config }, ctx) end }",
    })
    assert.equal("wh.x_x_other.m", table_name())
  end)

  it("tell once of a fault that many models meet", function()
    with_schema_macro("{{ node.name }}{{ invocation_id }}", { ["models/n.sql"] = "" })
    assert.equal(1, select(2, box:run("routes").err:gsub("error:", "")))
  end)

  it("let no secret decide a name, or show in an error", function()
    with_schema_macro("{{ exceptions.raise_compiler_error(env_var('PASSWORD') | upper) }}")
    local result = box:run("routes", { PASSWORD = "hunter2hunter2" })
    assert.matches("PASSWORD is a secret", result.err)
    assert.not_matches("HUNTER", result.err:upper())
  end)

  it("do not know a part of the name that dbt may have given in an earlier pass", function()
    with_schema_macro("{{ node.alias }}")
    assert.equal("wh.m.m", table_name())
    box:write({ ["models/p.yml"] = "models: [{name: m, config: {alias: a}}]" }):fails("routes", "node.alias")
  end)

  it("are not parsed until they are called", function()
    with_macros(
      macro("broken", "{% unheard_of %}") .. macro("generate_schema_name", "{{ broken() if custom else 'a' }}")
    )
    assert.equal("wh.a.m", table_name())
  end)

  it("may be in a package that is not installed, if dbt dispatches to it", function()
    with_macros("", { ["packages.yml"] = "packages: [{package: a/absent}]" })
    assert.equal("wh.s.m", table_name())
    box:edit("dbt_project.yml", "profile", "dispatch: [{macro_namespace: dbt, search_order: [absent, dbt]}]\nprofile")
    box:fails("routes", "dbt_project.yml:2", "absent, which is not installed", "dbt parse")
  end)

  it("need no dbt_utils installed to give a model's parents", function()
    local function warnings()
      return box:ok("routes").err .. box:ok("run graph").err
    end
    with_macros("", {
      ["packages.yml"] = "packages:\n- {package: dbt-labs/dbt_utils, version: 1.3.0}",
      ["models/m.sql"] = "{{ dbt_utils.star(ref('a')) }}{% if flags.X %}{{ dbt_utils.group_by(1) }}{% endif %}",
      ["models/a.sql"] = "",
      ["models/b.sql"] = "",
    })
    assert.same({ "wh.s.a view", "wh.s.b view", "wh.s.m view a" }, nodes())
    assert.equal("", warnings())
    for _, name in ipairs({ "star", "group_by" }) do
      box:write({ ["macros/m.sql"] = macro("default__" .. name, "{{ ref('b') }}") })
      assert.matches("edges may be missing", warnings())
    end
    box:write({ ["macros/m.sql"] = macro("generate_schema_name", "{{ dbt_utils.slugify('a') }}") })
    box:fails("routes", "dbt_utils.slugify needs `dbt deps`")
    box:write({ ["macros/m.sql"] = "" }):edit("packages.yml", "\n", "\n- {package: a/other}\n")
    assert.matches("not installed", warnings())
    assert.not_matches("edges", warnings())
    box:edit("dbt_project.yml", "profile", "dispatch: [{macro_namespace: dbt_utils, search_order: [other]}]\nprofile")
    assert.matches("edges may be missing", warnings())
    with_macros("", { ["models/m.sql"] = "{{ dbt_utils.star() }}" }):edit("packages.yml", "dbt-labs", "fork")
    assert.matches("edges may be missing", warnings())
  end)

  it("name a latest-version pointer", function()
    with_macros(macro("generate_latest_version_pointer_alias", " {{ custom or node.name }}_of_{{ node.alias }} "), {
      ["models/p.yml"] = "models: [{name: m, versions: [{v: 1}], config: {latest_version_pointer: {enabled: true}}}]",
    })
    assert.same({ "wh.s.m_of_m_v1", "wh.s.m_v1" }, tables.keys(Sandbox.routes(box:json("routes"))))
  end)

  describe("that a model calls", function()
    local MACROS = [[
{% macro forever() %}{{ forever() }}{{ forever() }}{% endmacro %}
{% macro tune() %}{{ config(cluster_by='x') }}{% endmacro %}
{% macro rename() %}{{ config(alias='other') }}{% endmacro %}
{% macro default__pick() %}{{ rename() }}{% endmacro %}
{% macro late() %}{% if flags.X %}{{ return('') }}{% endif %}{{ rename() }}{% endmacro %}
{% macro add(list) %}{% do list.append('b') %}{% endmacro %}
{% macro read() %}{{ ref('base') }}{% endmacro %}
{% macro builds() %}{% if execute %}{{ read() }}{% endif %}
  {% if not execute %}{{ return('') }}{% endif %}{{ rename() }}{{ read() }}{% endmacro %}
{% macro parses() %}{% if execute %}{{ return('') }}{% else %}{{ read() }}{% endif %}{% endmacro %}
{% macro told(execute) %}{% if execute %}{{ read() }}{% endif %}{% endmacro %}
]]
    local function with_model(text)
      return with_macros(MACROS, {
        ["dbt_project.yml"] = "name: shop\nprofile: shop\nvars: {list: [a], base: \"{{ ref('base') }}\"}",
        ["models/m.sql"] = text,
        ["models/base.sql"] = "",
      })
    end

    for _, text in ipairs({
      "{% if flags.X %}{{ rename() }}{% endif %}",
      "{{ flags.X and rename() }}",
      "{% if flags.X %}{{ adapter.dispatch('pick')() }}{% endif %}",
      "{% set f = rename %}{% if flags.X %}{{ f() }}{% endif %}",
      "{% call absent.wrap() %}{{ rename() }}{% endcall %}",
      "{{ late() }}",
      "{% set l = var('list') %}{% do add(l) %}{{ config(alias=l | join) }}",
    }) do
      it("leave its name in doubt after " .. text, function()
        with_model(text):fails("routes", "cannot evaluate alias", "dbt parse")
      end)
    end

    for text, is_certain in pairs({
      ["{% if flags.X %}{{ tune() }}{% endif %}"] = true,
      ["{{ forever() }}"] = true,
      ["{% if flags.X %}{{ builds() }}{% endif %}"] = true,
      ["{% if flags.X %}{{ parses() }}{% endif %}"] = false,
      ["{% if flags.X %}{{ told(true) }}{% endif %}"] = false,
      ["{% for c in run_query(read()) %}{{ c.name | upper }}{{ ref('base') }}{% endfor %}"] = true,
      ["{{ ref('base') }}{{ absent.star() }}"] = false,
      ["{% if flags.X %}{{ absent.star() }}{% endif %}"] = false,
      ["{% if flags.X %}{{ read() }}{% endif %}"] = false,
      ["{% if flags.X %}{{ var('base') }}{% endif %}"] = false,
      ["{{ ref(invocation_id) }}"] = false,
    }) do
      it(
        ("leave its name alone, and its parents %s, after %s"):format(is_certain and "too" or "in doubt", text),
        function()
          assert.equal("pub.s.m", Sandbox.routes(with_model(text):json("routes"))["wh.s.m"])
          assert.equal(is_certain, box:ok("run graph").err == "")
        end
      )
    end
  end)

  local function wide(text, format, mark)
    local units = { mark and format:pack(0xFEFF) or "" }
    for _, code in utf8.codes(text) do
      units[#units + 1] = format:pack(code)
    end
    return table.concat(units)
  end
  local TEXT = "{# é #}\n{% macro generate_schema_name(custom,\n node) -%}\n{% set two %}é\nb{% endset %}\n"
    .. "{{ two.split('\\n') | join('_') }}\n{{- exceptions.raise_compiler_error('no') if env_var('FAIL', '') }}\n{% endmacro %}\n"
  for name, saved in pairs({
    LF = TEXT,
    CR = TEXT:gsub("\n", "\r"),
    ["CRLF and a mark"] = "\u{FEFF}" .. TEXT:gsub("\n", "\r\n"),
    ["UTF-16 LE"] = wide(TEXT:gsub("\n", "\r\n"), "<I2", true),
    ["UTF-16 BE without a mark"] = wide(TEXT, ">I2"),
    ["UTF-32"] = wide(TEXT, "<I4", true),
  }) do
    it("read the same in " .. name, function()
      with_macros(saved)
      assert.equal("wh.é_b.m", table_name())
      assert.matches("macros/m.sql:7", box:run("routes", { FAIL = "1" }).err, 1, true)
    end)
  end
end)
