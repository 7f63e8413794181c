local Sandbox = require("spec.support.sandbox")
local facts = require("spec.owners.facts")
local hook = require("spec.support.policies").hook
local json = require("vlroute.native.json")
local likeness = require("spec.owners.dbt.likeness")
local projects = require("spec.owners.dbt.projects")
local tables = require("vlroute.base.tables")

describe("a dbt node", function()
  local box = Sandbox.each()

  local function views(arguments)
    return tables.keys(
      tables.set(tables.filter(tables.values(Sandbox.routes(box:json(arguments or "routes"))), function(view)
        return view
      end))
    )
  end

  for name, project in pairs({ linked = projects.LINKED, varied = projects.EVERYTHING }) do
    it(("of the %s project has each field as in dbt's manifest, or refuses it #slow"):format(name), function()
      if not facts.run(box:write(project), "dbt parse --target prod") then
        return pending("dbt is not installed")
      end
      local manifest, seen = json.decode(box:read("target/manifest.json")), likeness.of(box)
      for id, node in pairs(tables.merge(manifest.nodes, manifest.sources, manifest.exposures)) do
        assert.same({ id, {} }, { id, node.resource_type == "test" and {} or seen[id].different })
        assert.is_nil(name == "linked" and tables.set(seen[id].unknown)["depends_on.nodes"] or nil, id)
        seen[id] = nil
      end
      assert.same({}, seen)
    end)
  end

  it("from files refuses a field that only a manifest has, or that needs dbt", function()
    box:write(
      projects.shop({ ["models/m.sql"] = "\n{{ config(cluster_by=unheard_of()) }} select * from {{ ref('gone') }}" })
    )
    for field, cause in pairs({
      relation_name = "only a manifest has it",
      checksum = "only a manifest has it",
      ["config.cluster_by"] = "models/m.sql:2",
      ["depends_on.nodes"] = "models/m.sql",
    }) do
      box:write({ ["policies/dbt.lua"] = hook("import", ("return model.%s and false"):format(field)) })
      box:fails("routes", ("cannot know %s of model.shop.m"):format(field), cause, "dbt parse")
    end
  end)

  it("gives its model a contract, a deprecation date and exposures", function()
    local body =
      "return model.contract and 'firm' or model.deprecation_date or model.exposures and model.exposures[1].name"
    box:write(projects.LINKED):write({ ["policies/precedence.lua"] = hook("published_catalog", body) })
    box:edit("models/schema.yml", "deprecation_date: 2099-03-01, ", "")
    local routes = Sandbox.routes(box:json("routes"))
    assert.same(
      { "firm.s.keyed", "2099-01-02.s.items_v1", "pub.s.items_v2", "weekly.s.orders" },
      { routes["wh.s.keyed"], routes["wh.s.items_v1"], routes["wh.s.items_v2"], routes["wh.s.orders"] }
    )
    box:write({
      ["m.json"] = projects.manifest({
        ["model.shop.a"] = { config = { contract = { enforced = true } } },
        ["model.shop.b"] = {
          deprecation_date = "2099-01-02T00:00:00+00:00",
          config = { contract = { enforced = false } },
        },
        ["model.shop.c"] = {},
        ["exposure.shop.weekly"] = { depends_on = { nodes = { "model.shop.c" } } },
      }),
    })
    assert.same({ "2099-01-02.s.b", "firm.s.a", "weekly.s.c" }, views("routes --dbt-manifest m.json"))
  end)

  it("S43: is hidden for a tagged column, with or without a manifest", function()
    box:write(projects.shop({
      ["models/open.sql"] = "select 1",
      ["models/people.sql"] = "select 1",
      ["models/m.yml"] = "models: [{name: people, columns: [{name: email, config: {tags: pii}}]}]",
      ["m.json"] = projects.manifest({
        ["model.shop.open"] = { columns = {} },
        ["model.shop.people"] = { columns = { email = { tags = { "pii" } } } },
      }),
      ["policies/dbt.lua"] = hook(
        "import",
        "for _, c in pairs(model.columns) do if c.tags[1] == 'pii' then return false end end"
      ),
    }))
    assert.same({ "pub.s.open" }, views())
    assert.same({ "pub.s.open" }, views("routes --dbt-manifest m.json"))
  end)

  it("S45: gets no view if a plain SELECT cannot read it, whatever a policy says", function()
    box:write(projects.shop({
      ["models/m.sql"] = "select 1",
      ["models/metrics.sql"] = "{{ config(materialized='metric_view') }}",
      ["models/meanings.sql"] = "{{ config(materialized='semantic_view') }}",
      ["models/forecast.sql"] = "{{ config(materialized='model') }}",
      ["models/sources.yml"] = "sources: [{name: raw, tables: [{name: t}]}]",
    }))
    box:sql("CREATE SCHEMA wh.s; CREATE TABLE wh.s.m (id INT)", "wh.duckdb")
    assert.same({ "publish pub.s.m" }, Sandbox.actions(box:json("apply --yes")))
    assert.equal(5, #box:json("show").routes)
    box:ok("plan --exit-code")
    box:write({
      ["policies/dbt.lua"] = [[return {
        has_table = function(node) return node.resource_type ~= "test" and node.resource_type ~= "function" end,
        import = function(node) return { catalog = "wh", schema = "s", name = node.name, kind = "table" } end,
      }]],
    })
    assert.same({ "pub.s.forecast", "pub.s.m" }, views())
  end)

  it("of a resource type that a policy adds is published from a manifest, and an error from files", function()
    local nodes =
      { ["test.shop.kept"] = { config = { store_failures = true } }, ["test.shop.other"] = {}, ["index.shop.i"] = {} }
    local manifest = json.decode(projects.manifest(nodes))
    manifest.indexes, manifest.nodes["index.shop.i"] = { ["index.shop.i"] = manifest.nodes["index.shop.i"] }, nil
    box:write(projects.shop({
      ["m.json"] = json.encode(manifest),
      ["policies/dbt.lua"] = hook(
        "has_table",
        "return model.config.store_failures or model.resource_type == 'index' or nil"
      ),
    }))
    assert.same({ "pub.s.i", "pub.s.kept" }, views("routes --dbt-manifest m.json"))
    box:fails("routes", "only a manifest lists them", "dbt parse")
    box:write({ ["policies/dbt.lua"] = hook("has_table", "return true") })
    box:fails("routes", "policies/dbt.lua:1", "only a manifest lists them")
    nodes["model.shop.clash"] = { alias = "kept" }
    box:write({ ["m.json"] = projects.manifest(nodes) }):fails("routes --dbt-manifest m.json", "wh.s.kept")
    box
      :write({ ["policies/dbt.lua"] = hook("has_table", "return 1") })
      :fails("routes --dbt-manifest m.json", "true or false")
  end)

  it("of a package is taken in if a policy names that, with the root project's last word", function()
    box:write(projects.LINKED)
    assert.is_nil(Sandbox.routes(box:json("routes"))["wh.s_given.fx"])
    box:write({ ["policies/dbt.lua"] = hook("packages", "return { 'kit' }") })
    local routes = Sandbox.routes(box:json("routes"))
    assert.same({ "pub.s_given.fx", false }, { routes["wh.s_given.fx"], routes["wh.our_bank.rates"] })
    box:write({ ["m.json"] = projects.manifest({ ["model.kit.fx"] = {}, ["model.other.x"] = {} }) })
    assert.same({ "pub.s.fx" }, views("routes --dbt-manifest m.json"))
    box:edit("policies/dbt.lua", "kit", "kat"):fails("routes", "names kat, which is not installed", "dbt deps")
    assert.matches("names kat, of which the manifest has no node", box:ok("routes --dbt-manifest m.json").err)
  end)

  it("of a package that cannot be read is an error only once it is taken in", function()
    for file, text in pairs({
      ["models/odd.sql"] = "{{ config(alias=unheard_of()) }}",
      ["models/odder.sql"] = "{{ config(enabled=unheard_of()) }}",
      ["models/odd.yml"] = "models: [",
    }) do
      box:reset()
      box:write(projects.LINKED):write({ ["dbt_packages/kit/" .. file] = text })
      box:ok("check")
      box:write({ ["policies/dbt.lua"] = hook("import", "return { schema = 's', name = model.unique_id }") })
      box:fails("routes", "dbt_packages/kit/" .. file)
    end
  end)

  it("S47: of a source that cannot be evaluated is left out with a warning", function()
    box:write(projects.shop({
      ["models/m.sql"] = "select 1",
      ["models/sources.yml"] = "sources:\n  - name: raw\n    schema: \"{{ env_var('RAW') }}\"\n    tables: [{name: a}, {name: b}]",
    }))
    local _, count = box:ok("routes").err:gsub("warning: models/sources.yml:3: a source is left out[^\n]*RAW", "")
    assert.equal(1, count)
  end)
end)
