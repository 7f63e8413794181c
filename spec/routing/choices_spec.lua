local Sandbox = require("spec.support.sandbox")
local dbt = require("spec.owners.dbt.projects")
local projects = require("spec.support.projects")
local tables = require("vlroute.base.tables")

describe("the hook views", function()
  local box = Sandbox.each()

  local function choose(views)
    box:write({
      ["policies/publishing.lua"] = ("return {\nviews = function(model, ctx, inherited) return %s end }"):format(views),
    })
  end

  local function names(arguments)
    local all = {}
    for _, route in ipairs(box:json("routes " .. (arguments or "")).routes) do
      assert.same(route.views[1], route.view)
      tables.extend(all, tables.map(route.views, Sandbox.name))
    end
    return all
  end

  describe("on model files", function()
    before_each(function()
      box:write(projects.single("pub"))
    end)

    it("gives any number of views, with the environment's suffix", function()
      choose('{ { schema = "API" }, { key = "k", catalog = "open", name = model.name .. "_k" } }')
      assert.same({ "pub.api.m", "open.s.m_k" }, names())
      assert.same({ "pub.api__dev.m", "open.s__dev.m_k" }, names("dev"))
      choose("{}")
      assert.same({}, names())
    end)

    it("keeps only the first of two views that a mapping gives one name", function()
      box:write(projects.single("pub", "environment_catalog_mapping: {dev: sandbox}"))
      choose('{ { hide = { "v" } }, { key = "whole", catalog = "restricted" } }')
      assert.same({ "pub.s.m", "restricted.s.m" }, names())
      assert.same({ "sandbox.s__dev.m" }, names("dev"))
      choose('{ { catalog = "restricted" } }')
      assert.matches("environment catalog +sandbox", box:ok("explain s.m dev").out)
    end)

    it("changes no hash where it only spells out the usual view", function()
      local usual = box:json("explain s.m").metadata_hash
      for _, views in ipairs({ "inherited(model, ctx)", '{ { key = "main", name = "M", hide = {}, replace = {} } }' }) do
        choose(views)
        assert.equal(usual, box:json("explain s.m").metadata_hash)
      end
      choose('{ { where = "true" } }')
      assert.not_equal(usual, box:json("explain s.m").metadata_hash)
    end)

    for views, fault in pairs({
      ['{ { hidden = { "v" } } }'] = "the unknown field `hidden`",
      ['{ { "v" } }'] = "the unknown field `1`",
      ['{ hide = { "v" } }'] = "a list of views",
      ['{ {}, hide = { "v" } }'] = "a list of views",
      ['{ { hide = "v" } }'] = "a `hide` that is not a list",
      ["{ { hide = { v = true } } }"] = "a `hide` that is not a list",
      ['{ { replace = { "v" } } }'] = "a `replace` that is not SQL by column",
      ['{ { where = " " } }'] = "a `where` that is not a condition",
      ["{ { columns = {} } }"] = "no `columns`",
      ['{ { columns = { "v", "v" } } }'] = "a column twice",
      ['{ { columns = { "v" }, hide = { "w" } } }'] = "both `columns` and `hide`",
      ['{ {}, { name = "n" } }'] = 'two views with the key "main"',
      ['{ {}, { key = "k", name = "M" } }'] = "two views named pub.s.m",
      ["{ { secure = true } }"] = "DuckDB has no such thing",
    }) do
      it("refuses " .. views, function()
        choose(views)
        box:fails("routes", "policies/publishing.lua:2", "s.m", fault)
      end)
    end

    it("keeps a model from reading a shaped view as if it were the table", function()
      box:write({ ["models/n.sql"] = projects.model("s.n", "SELECT * FROM pub.s.m") }):ok("plan")
      choose('model.name == "m" and { { where = "v > 1" } } or nil')
      box:fails("plan", "it reads the shaped view pub.s.m")
      box:edit("models/n.sql", "pub.s.m", "s.m"):ok("plan")
    end)

    it("gives no shaped view to an engine that writes its own queries", function()
      box:edit("config.yaml", "type: duckdb", "type: mine")
      box
        :write({ ["engines/mine.lua"] = 'return { extends = "duckdb", publish = function() return {} end }' })
        :ok("plan")
      choose('{ { hide = { "v" } } }')
      box:fails("plan", "so it would hide nothing")
    end)
  end)

  describe("under dbt", function()
    before_each(function()
      local routes = "gateways: {prod: {virtual_layer_catalog: pub}, dev: {virtual_layer_catalog: pub}}"
      box:write(dbt.shop({ ["models/m.sql"] = "select 1", ["vlroute.yaml"] = routes }))
    end)

    it("adds the environment's suffix only to a schema that it chose", function()
      choose('{ {}, { key = "k", schema = "api" } }')
      assert.same({ "pub.s.m", "pub.api.m" }, names())
      assert.same({ "pub.sandbox.m", "pub.api__dev.m" }, names("dev"))
    end)

    it("cannot shape the owner's own name", function()
      box:write({ ["vlroute.yaml"] = "{}" })
      choose('{ { hide = { "v" } } }')
      box:fails("routes", "a policy shapes the view wh.s.m, but that name is dbt's own")
      choose('{ { schema = "api", hide = { "v" } } }')
      assert.same({ "wh.api.m" }, names())
    end)

    it("gives the latest-version pointer its model's first view, or none", function()
      box:edit(
        "dbt_project.yml",
        "profile: shop",
        "profile: shop\nflags: {latest_version_pointer_enabled_by_default: true}"
      )
      box:write({
        ["m.json"] = dbt.manifest({ ["model.shop.m.v1"] = { alias = "m_v1", version = 1, latest_version = 1 } }),
      })
      box:sql("CREATE SCHEMA wh.s; CREATE TABLE wh.s.m_v1 AS SELECT 1 v, 2 AS secret", "wh.duckdb")
      choose('model.name == "m_v1" and { { hide = { "secret" } } } or nil')
      box:ok("apply --yes --dbt-manifest m.json")
      assert.same({ { "1", "1" } }, box:sql("FROM pub.s.m, pub.s.m_v1"))
      choose('model.name == "m_v1" and {} or nil')
      assert.same({}, names("--dbt-manifest m.json"))
    end)

    it("refuses `publish` under a name that no model uses, and warns where it has no effect", function()
      box:write({ ["vlroute.yaml"] = "gateways: {prod: {virtual_layer_catalog: pub}, prd: {publish: {exclude: s.m}}}" })
      box:fails("plan", 'no model uses gateway "prd", so its `publish` has no effect')
      box:write({ ["vlroute.yaml"] = "gateways: {prod: {publish: {exclude: s.other}}}" })
      assert.matches("their owner's own, so its `publish` has no effect", box:ok("plan").err)
    end)
  end)
end)
