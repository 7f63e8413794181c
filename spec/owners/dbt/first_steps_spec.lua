local Sandbox = require("spec.support.sandbox")
local built = require("spec.owners.dbt.built")
local projects = require("spec.owners.dbt.projects")
local tables = require("vlroute.base.tables")

describe("init in a dbt project", function()
  local box = Sandbox.each()

  local function write(folder, profile)
    box:write({
      [folder .. "/dbt_project.yml"] = "name: shop\nprofile: shop\n",
      [folder .. "/profiles.yml"] = profile,
      [folder .. "/models/m.sql"] = "select 1",
    })
  end

  it("prints steps that build the target which they then publish", function()
    write(".", projects.PROFILE)
    local steps = box:ok("init").out
    box:edit("vlroute.yaml", "# virtual_layer_catalog: prod", "virtual_layer_catalog: prod")
    built.tables(box, built.SCHEMAS[steps:match("dbt build %-%-target (%w+)") or "dev"] .. ".m")
    box:ok(steps:match("vlroute (apply.-)  ") .. " --yes")
    assert.same({ "prod_published.s.m" }, box:views())
  end)

  it("names the default target if there is no prod, and a folder that is not the current one", function()
    write("my shop", (projects.PROFILE:gsub("prod:", "other:")))
    local command = "dbt build --target dev --project-dir 'my shop' --profiles-dir 'my shop' "
    assert.matches(command, box:ok("init -p 'my shop'").out, 1, true)
  end)

  it("leads to a store that git ignores, but leaves alone a folder that was there", function()
    box:write(built.project({ ["models/m.sql"] = "", ["mine/notes.txt"] = "" }))
    box:fails("apply --yes --state elsewhere", "missing")
    built.tables(box, "s.m")
    box:ok("apply --yes")
    box:fails("apply dev --yes --state mine", "missing")
    assert.equal("*\n", box:read(".vlroute/state/.gitignore"))
    assert.equal("*\n", box:read("elsewhere/.gitignore"))
    assert.is_false(box:exists("mine/.gitignore"))
  end)
end)

describe("explain of a dbt model", function()
  local box = Sandbox.each()
  local HOOK = [[
return {
  import = function(node, ctx, inherited)
    local model = node.name ~= "secret" and inherited(node, ctx)
    if model and node.name == "fct_sales" then
      model.name = "sales"
    end
    return model
  end,
}]]

  before_each(function()
    box:write(built.project({
      ["policies/dbt.lua"] = HOOK,
      ["models/fct_sales.sql"] = "{{ config(alias='sales_table') }}",
      ["models/secret.sql"] = "{{ config(alias='vault') }}",
      ["models/people_v1.sql"] = "",
      ["models/people_v2.sql"] = "",
      ["models/all.yml"] = [[
models: [{name: people, versions: [{v: 1, config: {alias: folk}}, {v: 2}]}]
sources: [{name: raw, schema: landing, tables: [{name: events, identifier: ev}]}]
]],
    }))
  end)

  it("finds it by any of its names", function()
    for model, names in pairs({
      ["wh.s.sales"] = "sales pub.s.sales fct_sales shop.fct_sales model.shop.fct_sales sales_table wh.s.sales_table",
      ["wh.s.folk"] = "people.v1 people_v1 model.shop.people.v1",
      ["wh.landing.ev"] = "events raw.events source.shop.raw.events",
    }) do
      for name in names:gmatch("%S+") do
        assert.equal(model, Sandbox.name(box:json("explain " .. name).model))
      end
    end
    box:fails("explain people", "could be any of several", "wh.s.folk", "wh.s.people_v2")
    box:fails("explain nothing", "there is no model nothing")
  end)

  it("names the hook that left it out", function()
    for _, name in ipairs({ "secret", "s.vault", "secret --from-files" }) do
      assert.matches("import +left out +your hook .-policies/dbt.lua:2", box:ok("explain " .. name).out)
    end
    assert.same({}, box:json("explain secret").views)
    box:write({ ["m.json"] = projects.manifest({ ["model.utils.days"] = {} }) })
    assert.matches("package utils, and the bundled hook", box:ok("explain days --dbt-manifest m.json").out, 1, true)
  end)

  it("is not put off by a source whose schema only dbt can tell", function()
    box:edit("models/all.yml", "schema: landing", [[schema: "{{ absent.schema() }}"]])
    assert.equal("wh.s.sales", Sandbox.name(box:json("explain fct_sales").model))
    box:fails("explain nothing", "there is no model nothing")
  end)

  it("says in dbt's terms why it has its gateway", function()
    local function reason(environment)
      return box:json("explain sales " .. environment).decisions[1].reason
    end
    assert.equal("the dbt target that has the environment's name", reason("prod"))
    box:edit("profiles.yml", "prod:", "live:")
    box:write({ ["vlroute.yaml"] = "tables: {environments: {staging: {target: ci}}}\n" })
    assert.equal("the default target of dbt's profile", reason("prod"))
    assert.equal("the dbt target that tables.environments names", reason("staging"))
    box:write({ ["vlroute.yaml"] = "default_gateway: live\n" })
    assert.equal("the default_gateway", reason("prod"))
  end)
end)

describe("diff of two dbt targets", function()
  local box = Sandbox.each()

  local function changes()
    return tables.map(box:json("run diff prod ci").changes, function(change)
      return change.change .. " " .. change.model.name
    end)
  end

  before_each(function()
    box:write(built.project({
      ["models/a.sql"] = "select 1",
      ["models/b.sql"] = "{{ config(alias='b_' ~ target.name) }} select * from {{ ref('passing') }}",
      ["models/passing.sql"] = "{{ config(materialized='ephemeral', alias='p_' ~ target.name) }}",
      ["models/all.yml"] = [[sources: [{name: raw, schema: "raw_{{ target.name }}", tables: [{name: t}]}] ]],
    }))
  end)

  it("takes a model for the same one in each", function()
    assert.same({ "moved a", "moved b_ci" }, changes())
  end)

  it("shows of a slim build only what it built, changed, added or removed", function()
    box:write({ ["models/gone.sql"] = "select 3" })
    built.tables(box, "s.a", "s.b_prod", "s.gone", "pr_12.a", "pr_12.new")
    box:ok("apply --yes")
    box:write({ ["models/a.sql"] = "select 2", ["models/new.sql"] = "select 4", ["models/gone.sql"] = false })
    box:ok("apply ci --yes")
    assert.same({ "changed a", "added new", "removed gone" }, changes())
  end)
end)
