-- What readers see of a view's mark, and what is recovered from so little.
local Mesh = require("spec.support.sqlmesh")
local Sandbox = require("spec.support.sandbox")
local dbt = require("spec.owners.dbt.projects")
local marks = require("vlroute.model.marks")
local projects = require("spec.support.projects")

local LONG_NAME = "feature_that_adds_the_lifetime_value_of_each_customer"
local POLICY = [[return { views = function(model)
  return model.name == "total" and { { hide = { "secret" } }, { key = "few", name = "few", where = "v < 0" } } or nil
end }]]

describe("a view's mark", function()
  local box = Sandbox.each()

  local function recover(arguments)
    box:shell("rm -r .vlroute")
    box:ok("state adopt --yes " .. arguments)
  end

  local function apply(arguments)
    return Sandbox.actions(box:json("apply --yes " .. arguments))
  end

  it("has at most 80 characters whatever it tells, and reads back", function()
    local snapshot = { id = "m", project_id = "p", built_by = "vlroute", edition = 99, table = { name = "t" } }
    local view = { id = ("a"):rep(24), content = ("b"):rep(16), key = "k" }
    for _, environment in ipairs({ "prod", LONG_NAME, ("é"):rep(100) }) do
      local publisher = { store = ("c"):rep(16), environment = environment, revision = 999999 }
      local comment = marks.for_view(publisher, snapshot, view, {})
      local mark = marks.read(comment)
      assert.is_true(#comment <= 80, comment)
      assert.same({ publisher.store, 999999, 99 }, { mark.store, mark.revision, mark.edition })
      assert.same({ true, false }, { marks.is_for(mark, environment), marks.is_for(mark, environment .. "_2") })
      assert.is_true(marks.is_on(mark, view) and marks.has_content(mark, view.content))
    end
  end)

  describe("on tables that vlroute builds", function()
    before_each(function()
      box:write(projects.pair()):write({ ["b/policies/publishing.lua"] = POLICY })
      box:edit("b/models/total.sql", "AS v", "AS v, 0 AS secret")
      apply(projects.BOTH)
    end)

    it("names no catalog, table, project or gateway", function()
      for _, comment in
        ipairs(box:column("SELECT comment FROM duckdb_views() WHERE database_name LIKE '_\\_pub' ESCAPE '\\'"))
      do
        assert.matches("^vlroute:%x+:prod:%x+%-*%x+[vV][%x.]+$", comment)
      end
    end)

    it("brings back shaped views and an environment with a long name", function()
      apply(LONG_NAME .. " --include-unmodified" .. projects.BOTH)
      local before = { box:json("show").routes, box:json("show " .. LONG_NAME).routes }
      recover(projects.BOTH)
      assert.same({ {}, {} }, { apply(projects.BOTH), apply(LONG_NAME .. projects.BOTH) })
      for i, environment in ipairs({ "prod", LONG_NAME }) do
        assert.same(Sandbox.routes({ routes = before[i] }), Sandbox.routes(box:json("show " .. environment)))
      end
    end)

    it("brings back a project that is not loaded, but never publishes what it may have hidden", function()
      recover("-p a --catalog b_pub")
      local shown = box:json("show")
      assert.same({ 5, "b_pub.s.total" }, { shown.views, Sandbox.routes(shown)["b_store.s.total"] })
      assert.same({}, apply("-p a"))
      local applied = box:ok("apply --yes --republish -p a")
      assert.matches("b_pub.s.total cannot be published: what it hides was lost with the store", applied.err)
      assert.same({ { "111" } }, box:sql("FROM b_pub.s.total"))
      apply("-p b")
      assert.same({ { "a", "b" }, "active" }, { box:json("show").projects, box:json("show").status })
      assert.same({ { "111" } }, box:sql("FROM b_pub.s.total"))
    end)
  end)

  for _, point_at in ipairs({ "view", "table" }) do
    it("is enough for SQLMesh's models, with point_at: " .. point_at, function()
      local mesh =
        Mesh.new():plan("prod", { { "db.s.m" } }):plan("dev", { { "db.s.m", version = "2" }, { "db.s.new" } })
      mesh:export(Mesh.project(box, "owner: sqlmesh, export: state.json, point_at: " .. point_at)):build(box)
      apply("")
      apply("dev")
      local before = Sandbox.routes(box:json("show dev"))
      recover("")
      assert.same(before, Sandbox.routes(box:json("show dev")))
      assert.same({ {}, {} }, { apply(""), apply("dev") })
    end)
  end

  it("is enough for dbt's models", function()
    local routes = "gateways: {prod: {virtual_layer_catalog: pub}, dev: {virtual_layer_catalog: pub}}"
    box:write(dbt.shop({ ["models/m.sql"] = "select 1", ["vlroute.yaml"] = routes }))
    box:sql(
      "CREATE SCHEMA wh.s; CREATE SCHEMA wh.sandbox; CREATE TABLE wh.s.m (v INT); CREATE TABLE wh.sandbox.m (v INT)",
      "wh.duckdb"
    )
    apply("")
    apply("dev")
    recover("")
    assert.same({ {}, {} }, { apply(""), apply("dev") })
  end)
end)
