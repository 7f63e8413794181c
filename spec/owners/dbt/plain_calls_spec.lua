local Macros = require("vlroute.owners.dbt.macros")
local calls = require("vlroute.owners.dbt.calls")
local json = require("vlroute.native.json")
local parse = require("vlroute.formats.jinja.parse")
local plain_calls = require("vlroute.owners.dbt.plain_calls")
local problems = require("vlroute.base.problems")
local scopes = require("vlroute.owners.dbt.scope")
local tables = require("vlroute.base.tables")
local trials = require("spec.generated.trials")
local yaml = require("vlroute.formats.yaml")

local PLAIN = {
  "{{ config(schema='a', tags=['x', \"it's\",], n=007, on=True, off=false, no=None) }}",
  "{{- config (\n  meta = {'b': {'c': [1, none]}, 'a': {}, 'b': '}}'},\n) -}}",
  "{{config()}}",
  "{{ ref('a') }}",
  '{{+ ref( "kit" , "a" )}}',
  "{{ source('raw', 't') }}",
  "{# {{ ref('hidden') }} -#}",
  "select '{a}' -- é\n",
}
local NOISE =
  { "'", '"', "\\", "{", "}", "#", "%", "-", ",", "(", ")", "=", "[", "]", " ", "\n", "1", "e", ".", "_", "" }

describe("plain calls", function()
  local target = { name = "prod", type = "duckdb" }
  local importer = {
    project = { path = "/nonexistent" },
    dbt = { name = "shop", file = yaml.parse("name: shop", "dbt_project.yml"), variables = {}, special = {} },
    env = {},
    ctx = { target = target },
    scope = scopes.new({}, {}, {}, target),
  }
  local run = calls.runner(Macros.read(importer, {}, problems.report()), "shop")

  local function shown(found)
    local refs, sources = tables.join(found.refs), tables.join(found.sources)
    return json.encode({ tables.join(found), refs, sources, found.incomplete })
  end

  local function is_plain(text)
    local found, stop = plain_calls(text, "m.sql", true)
    if found then
      assert.equal(shown(run(parse(text:sub(1, stop - 1), "m.sql"), "m.sql")), shown(found), text)
      assert.same(tables.join(found), tables.join((plain_calls(text, "m.sql", false))))
    end
    return stop > #text
  end

  it("are read as the interpreter reads them", function()
    assert.is_true(is_plain(table.concat(PLAIN, "\n")))
  end)

  it("end at whatever else there is", function()
    for _, text in ipairs({
      "{{ config(a='x' 'y') }}",
      "{{ config(a='\\n') }}",
      "{{ config(a=1.5) }}",
      "{{ config(tags='a', tags='b') }}",
      "{{ config(a=Nonesuch) }}",
      "{{ ref('a', v=2) }}",
      "{{ ref('a').name }}",
      "{% if x %}{{ ref('a') }}{% endif %}",
      "{# open",
    }) do
      assert.is_false(is_plain(text), text)
    end
  end)

  it("are read as the interpreter reads them after any slip of the hand", function()
    local random, count = trials.random(1), 0
    for _ = 1, 3000 do
      local text = table.concat(random:shuffled(PLAIN), "", 1, 3)
      for _ = 1, 2 do
        local at = random:number(#text)
        text = text:sub(1, at) .. random:pick(NOISE) .. text:sub(at + random:number(2))
      end
      count = count + (utf8.len(text) and is_plain(text) and 1 or 0)
    end
    assert.is_true(count > 300)
  end)
end)
