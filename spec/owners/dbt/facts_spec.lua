local Sandbox = require("spec.support.sandbox")
local facts = require("spec.owners.facts")
local hook = require("spec.support.policies").hook
local projects = require("spec.owners.dbt.projects")
local tables = require("vlroute.base.tables")

local PROJECT = projects.shop({
  ["dbt_project.yml"] = [[
name: shop
profile: shop
models:
  shop:
    marts: {+grants: {select: [everyone], insert: loader}, +access: public, +group: sales}
]],
  ["models/marts/added.sql"] = "{{ config(grants={'+select': 'call'}, secure=true) }} select 1 as id",
  ["models/marts/replaced.sql"] = "{{ config(grants={'select': []}, access='private') }} select 1 as id",
  ["models/marts/people_v1.sql"] = "select 1 as id",
  ["models/marts/people_v2.sql"] = "select 1 as id",
  ["models/marts/people_v3.sql"] = "select 1 as id",
  ["models/things_v1.sql"] = "select 1 as id",
  ["models/plain.sql"] = "select 1 as id",
  ["models/grouped.sql"] = "select 1 as id",
  ["seeds/regions.csv"] = "id\n1\n",
  ["models/docs.md"] = [[
# Notes, {in} braces
{# {% docs old %}gone{% enddocs %} #}
{% docs email %}

Where we write to, as {% raw %}{{ this }}{% endraw %}.

{% enddocs %}
{%- docs whole -%} All of it {%- enddocs -%}
]],
  ["models/schema.yml"] = [[
groups:
  - {name: sales, owner: {name: Ann, email: ann@example.com, role: sales_readers}}
models:
  - name: added
    description: "{{ doc('whole') }}"
    config: {grants: {+select: [yaml, "{{ target.name }}_bi"]}}
    columns:
      - {name: id}
      - {name: Email, description: "{{ doc('email') }}", tags: [pii], meta: {a: 1, b: 1}, config: {tags: gdpr, meta: {b: 2}}}
      - name: note
        description: |
          See: {{ doc("shop", "whole") }}
  - {name: grouped, access: private, group: sales}
  - {name: things, versions: [{v: 1, access: public}]}
  - name: people
    config: {grants: {select: [model]}}
    columns: [{name: id, description: Key}, {name: old, tags: [pii]}]
    versions:
      - {v: 1, config: {grants: {select: [version]}, access: protected}}
      - {v: 2, columns: [{include: all, exclude: [old]}, {name: new, description: New}]}
      - {v: 3, columns: [{include: [old]}]}
seeds:
  - {name: regions, config: {grants: {SELECT: all}}, columns: [{name: id, description: 7 wonders}]}
]],
})

local SALES = { name = "sales", owner = { name = "Ann", email = "ann@example.com", role = "sales_readers" } }
local ID, OLD = { description = "Key" }, { tags = { pii = true } }

local function mart(selecting, fields)
  return tables.merge(
    { access = "public", group = SALES, grants = { select = selecting, insert = { "loader" } } },
    fields
  )
end

local EXPECTED = {
  added = mart({ "everyone", "yaml", "prod_bi", "call" }, {
    description = "All of it",
    secure = true,
    columns = {
      id = {},
      Email = {
        description = "Where we write to, as {{ this }}.",
        tags = { pii = true, gdpr = true },
        meta = { a = 1, b = 2 },
      },
      note = { description = "See: All of it" },
    },
  }),
  replaced = mart({}, { access = "private" }),
  people_v1 = {
    group = SALES,
    grants = { select = { "version", "model" }, insert = { "loader" } },
    columns = { id = ID, old = OLD },
  },
  people_v2 = mart({ "model" }, { columns = { id = ID, new = { description = "New" } } }),
  people_v3 = mart({ "model" }, { columns = { old = OLD } }),
  things_v1 = {},
  plain = {},
  grouped = { access = "private", group = SALES },
  regions = { grants = { select = { "all" } }, columns = { id = { description = "7 wonders" } } },
}

describe("a dbt model's columns, access, grants and group", function()
  local box = Sandbox.each()

  local function with_model(text, properties)
    box:write(projects.shop({ ["models/m.sql"] = text, ["models/m.yml"] = properties }))
  end

  it("come from the project's files", function()
    assert.same(EXPECTED, facts.of(box:write(PROJECT)))
  end)

  it("are the same in the manifest that dbt writes #slow", function()
    if not facts.run(box:write(PROJECT), "dbt parse --target prod") then
      return pending("dbt is not installed")
    end
    assert.same(EXPECTED, facts.of(box, "--dbt-manifest target/manifest.json"))
  end)

  it("come from a manifest, whatever an import hook leaves out, and a hook may set them", function()
    local node = {
      access = "public",
      group = "gone",
      columns = { id = { description = "", config = { tags = { "pii" } } } },
      config = { grants = { select = "bi" } },
    }
    box:write(projects.shop({ ["m.json"] = projects.manifest({ ["model.shop.m"] = node }) }))
    local expected = {
      access = "public",
      group = { name = "gone", owner = "?" },
      columns = { id = OLD },
      grants = { select = { "bi" } },
    }
    local function seen_with(fields)
      box:write({ ["policies/dbt.lua"] = hook("import", "return { schema = 's', name = 'm', " .. fields .. " }") })
      return facts.of(box, "--dbt-manifest m.json").m
    end
    assert.same(expected, facts.of(box, "--dbt-manifest m.json").m)
    assert.same(expected, seen_with(""))
    assert.same(
      { access = "private", columns = { x = OLD }, secure = true },
      seen_with(
        "access = 'private', group = false, grants = {}, secure = true, columns = { x = { tags = { pii = true } } }"
      )
    )
    box:write({ ["policies/dbt.lua"] = hook("import", "return { schema = 's', name = 'm', access = 'open' }") })
    box:fails("routes --dbt-manifest m.json", "whose access is private, protected or public")
  end)

  it("are unknown one by one where Jinja needs dbt, also for the latest version's pointer", function()
    box:write(projects.shop({
      ["models/m_v1.sql"] = "{{ config(grants=mine(), access=mine(), latest_version_pointer={'enabled': true}) }}",
      ["models/m.yml"] = [[
models:
  - name: m
    description: "{{ doc('other', 'x') }}"
    versions: [{v: 1}]
    columns: [{name: a, description: "{{ doc('x') }}", tags: [pii]}, {name: b, description: B, tags: "{{ var('no') }}"}]
]],
    }))
    local columns = { a = { description = "?", tags = { pii = true } }, b = { description = "B", tags = "?" } }
    local expected = { access = "?", grants = "?", description = "?", columns = columns }
    box:ok("routes")
    assert.same({ m = expected, m_v1 = expected }, facts.of(box))
  end)

  it("stop the first hook that uses an unknown one, with the cause and the remedy", function()
    with_model("\n{{ config(grants=mine()) }}")
    box:write({ ["policies/precedence.lua"] = hook("gateway", "return model.grants.select and 'dev' or nil") })
    box:fails("routes", "models/m.sql:2", "cannot know grants of s.m: only dbt knows mine", "dbt parse")
    box:write({ ["policies/dbt.lua"] = hook("import", "return model.config.grants and false") })
    box:fails("routes", "cannot know config.grants of model.shop.m")
  end)

  it("leave what is stored as it was, where a description needs doc()", function()
    with_model("select 1")
    box:sql("CREATE SCHEMA wh.s; CREATE TABLE wh.s.m (id INT)", "wh.duckdb")
    box:ok("apply --yes")
    with_model("select 1", "models: [{name: m, description: \"{{ doc('d') }}\"}]")
    box:write({ ["models/d.md"] = "{% docs d %}Text{% enddocs %}" })
    box:ok("plan --exit-code")
    assert.same({ description = "Text" }, facts.of(box).m)
  end)

  it("never hold a secret", function()
    with_model("{{ config(grants={'select': env_var('DB_PASSWORD')}) }}")
    box.env.DB_PASSWORD = "correct-horse-battery"
    assert.same({ grants = "?" }, facts.of(box).m)
  end)

  it("reach a policy under `routes`, which skips columns without one", function()
    with_model("select 1", "models: [{name: m, columns: [{name: a, tags: [pii]}]}]")
    box:write({ ["policies/precedence.lua"] = hook("published_catalog", "return model.columns.a.tags.pii and 'safe'") })
    assert.same({ ["wh.s.m"] = "safe.s.m" }, Sandbox.routes(box:json("routes")))
  end)
end)
