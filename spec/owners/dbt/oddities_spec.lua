-- Rules of dbt's that its manual does not tell. The names, tags, meta and parents are those that dbt gives.
local Sandbox = require("spec.support.sandbox")
local json = require("vlroute.native.json")
local projects = require("spec.owners.dbt.projects")
local tables = require("vlroute.base.tables")

local MODELS = [[
local vlroute = require("vlroute")
local names, found = {}, {}
for _, model in ipairs(vlroute.load({}).models) do
  names[model.id] = model.model.name
  local parents = {}
  for _, id in ipairs(model.parents) do
    parents[names[id] ] = true
  end
  found[model.model.name] = { schema = model.model.schema, tags = model.tags, meta = model.meta, parents = parents }
end
print(vlroute.json.encode(found))
]]

describe("odd settings in a dbt project", function()
  local box = Sandbox.each()

  local function models(files)
    box:write(projects.shop(tables.merge({ ["models.lua"] = MODELS }, files)))
    return json.decode(box:ok("run models.lua").out)
  end

  local function version_over(model, version)
    local entry = "models: [{name: m, config: %s, versions: [{v: 1, config: %s}]}]"
    return models({ ["models/m_v1.sql"] = "", ["models/p.yml"] = entry:format(model, version) }).m_v1
  end

  it("join a version's list of tags with its model's, but let a single tag replace them", function()
    assert.same({ "a", "b" }, version_over("{tags: [a]}", "{tags: [b]}").tags)
    assert.same({ "b" }, version_over("{tags: [a]}", "{tags: b}").tags)
    assert.same({ "b", "x", "y" }, version_over("{tags: xy}", "{tags: [b]}").tags)
  end)

  it("merge a version's meta with its model's at every depth", function()
    local model, version = "{meta: {a: 1, limits: {rows: 2}, to: [x]}}", "{meta: {limits: {days: 3}, to: [z]}}"
    assert.same({ a = 1, limits = { rows = 2, days = 3 }, to = { "z", "x" } }, version_over(model, version).meta)
  end)

  it("count only the later of a folder's `tags` and `+tags`", function()
    local project = "name: shop\nprofile: shop\nmodels: {tags: a, +tags: b, shop: {+tags: c}}"
    assert.same({ "b", "c" }, models({ ["dbt_project.yml"] = project, ["models/m.sql"] = "" }).m.tags)
  end)

  it("render a variable's own Jinja in a model, but not in a property file", function()
    local found = models({
      ["dbt_project.yml"] = "name: shop\nprofile: shop\nvars: {zone: '{{ target.name }}'}",
      ["models/a.sql"] = "{{ config(schema=var('zone')) }}",
      ["models/b.sql"] = "",
      ["models/p.yml"] = [[models: [{name: b, config: {schema: "{{ var('zone') }}"}}] ]],
    })
    assert.same({ "s_prod", "s_{{ target.name }}" }, { found.a.schema, found.b.schema })
  end)

  it("take ref(v=0) for the latest version, which is not its pointer", function()
    local found = models({
      ["models/p.yml"] = [[models: [{name: m, versions: [{v: 0}, {v: 1}],
        config: {latest_version_pointer: {enabled: true, alias: now}}}] ]],
      ["models/m_v0.sql"] = "",
      ["models/m_v1.sql"] = "",
      ["models/reader.sql"] = "{{ ref('m', v=0) }}",
    })
    assert.same({ { m_v1 = true }, { m_v1 = true } }, { found.reader.parents, found.now.parents })
  end)

  it("give a naming macro local_md5, a target's one thread, and a seed's language", function()
    local found = models({
      ["macros/m.sql"] = [[{% macro generate_schema_name(custom, node) %}
        {{ local_md5(node.name)[:6] }}_{{ target.threads }}_{{ node.language }}{% endmacro %}]],
      ["seeds/a.csv"] = "id\n1\n",
    })
    assert.equal("0cc175_1_sql", found.a.schema)
  end)

  it("leave out a source whose name has a line break", function()
    box:write(projects.shop({
      ["models/m.sql"] = "",
      ["models/p.yml"] = "sources:\n- name: raw\n  tables: [{name: t}]\n  schema: |\n    raw\n",
    }))
    assert.matches(
      "p.yml:4: a source is left out: the schema of source.shop.raw.t is no",
      box:ok("routes").err,
      1,
      true
    )
  end)

  it("say which name in a manifest has a line break or is empty", function()
    local function with(nodes)
      return box:write(projects.shop({ ["m.json"] = projects.manifest(nodes) }))
    end
    local command = "routes --dbt-manifest m.json"
    with({ ["model.shop.m"] = { schema = "a\nb" } }):fails(command, 'schema of model.shop.m is no usable name: "a\\nb"')
    local warning = with({ ["model.shop.m"] = {}, ["source.shop.raw.t"] = { schema = "" } }):ok(command).err
    assert.matches('a source is left out: the schema of source.shop.raw.t is no usable name: ""', warning, 1, true)
  end)
end)
