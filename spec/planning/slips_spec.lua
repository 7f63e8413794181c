-- A slip changes nothing, while the deliberate change that looks like it needs no flag.
local Sandbox = require("spec.support.sandbox")
local dbt = require("spec.owners.dbt.projects")
local json = require("vlroute.native.json")
local projects = require("spec.support.projects")

local model = projects.model

describe("two projects that look alike", function()
  local box = Sandbox.each()
  local CONFIG = projects.single("pub")["config.yaml"]:gsub("project: shop\n", "")

  local function write(team, names)
    box:write({ [team .. "/transform/config.yaml"] = CONFIG })
    for file, name in pairs(names) do
      box:write({ [("%s/transform/models/%s.sql"):format(team, file)] = model(name) })
    end
  end

  for what, names in pairs({
    ["a file's name"] = { { calendar = "sales.calendar" }, { calendar = "fin.calendar" } },
    ["a file's name, among others"] = {
      { calendar = "sales.calendar", orders = "sales.orders" },
      { calendar = "fin.calendar", ledger = "fin.ledger" },
    },
    ["a model"] = {
      { calendar = "s.calendar", orders = "sales.orders" },
      { calendar = "s.calendar", ledger = "fin.ledger" },
    },
  }) do
    it("S21: do not demote each other's views, though they share " .. what, function()
      write("sales", names[1])
      write("fin", names[2])
      box:ok("apply --yes -p sales/transform")
      local views = box:views()
      box:fails("apply --yes -p fin/transform", "looks like another project", "`project:`")
      assert.same(views, box:views())
    end)
  end

  it("both stand once one has a name", function()
    write("sales", { calendar = "sales.calendar" })
    write("fin", { calendar = "fin.calendar" })
    box:ok("apply --yes -p sales/transform")
    box:write({ ["fin/transform/config.yaml"] = CONFIG .. "project: fin\n" }):ok("apply --yes -p fin/transform")
    assert.same({ "pub.fin.calendar", "pub.sales.calendar" }, box:views())
  end)

  it("are not one project that renames all its models, or that is checked out elsewhere and loses one", function()
    write("sales", { a = "old.a", b = "old.b", c = "old.c" })
    box:ok("apply --yes -p sales/transform")
    write("sales", { a = "new.a", b = "new.b", c = "new.c" })
    box:ok("apply --yes -p sales/transform")
    write("build_7", { a = "new.a", b = "new.b", d = "new.d" })
    box:ok("apply --yes -p build_7/transform")
    assert.same({ "pub.new.a", "pub.new.b", "pub.new.d" }, box:views())
  end)
end)

describe("a relative path to a DuckDB file", function()
  local box = Sandbox.each()
  local FROM_ABOVE = " --yes -p shop --state shop/.vlroute/state"

  local function within(command)
    local result = box:shell('cd shop && "$VLROUTE" ' .. command)
    assert.equal(0, result.status, result.err)
    return result.out
  end

  before_each(function()
    for name, text in pairs(projects.single("pub")) do
      box:write({ ["shop/" .. name] = text })
    end
    box:write({ ["shop/models/n.sql"] = model("s.n") })
    within("apply --yes")
    box:write({ ["shop/models/n.sql"] = false })
  end)

  it("S23: is not followed from another folder", function()
    local records = within("state export")
    box:fails("apply" .. FROM_ABOVE, "cannot find the catalog", "another folder")
    box:write({ ["shop/.vlroute/state/applied-from"] = false }):fails("apply" .. FROM_ABOVE, "another folder")
    assert.same({ false, records }, { box:exists("store.duckdb"), within("state export") })
    assert.matches("1 demoted", within("apply --yes"))
  end)

  it("is not followed to other files of the same names, by the janitor either", function()
    box:sql("SELECT 1", "store.duckdb", "pub.duckdb")
    box:fails("apply" .. FROM_ABOVE, "another folder")
    box:fails("janitor --ignore-ttl" .. FROM_ABOVE, "another folder")
  end)

  it("is followed when the files have moved too, or were deleted where they were", function()
    box:shell("mv shop/*.duckdb .")
    assert.matches("1 demoted", box:ok("apply" .. FROM_ABOVE).out)
    box:shell("rm *.duckdb")
    box:ok("apply" .. FROM_ABOVE)
    assert.same({ "pub.s.m" }, box:views())
  end)
end)

for _, size in ipairs({ 2, 25 }) do
  describe(("a dbt project of %d models"):format(size), function()
    local box = Sandbox.each()
    local views

    local function write_manifest(folder, fields, target)
      local nodes = {}
      for i = 1, size do
        nodes["model.shop.m" .. i] = fields
      end
      box:write({ [folder .. "/manifest.json"] = dbt.manifest(nodes, { invocation_id = "1" }) })
      if target then
        local results = { metadata = { invocation_id = "1" }, args = { target = target } }
        box:write({ [folder .. "/run_results.json"] = json.encode(results) })
      end
      return " --dbt-manifest " .. folder .. "/manifest.json"
    end

    local function is_refused(arguments, ...)
      assert.matches("allow%-removals", box:ok("plan " .. arguments).err)
      box:fails("apply --yes " .. arguments, "--allow-removals", ...)
      assert.same(views, box:views())
    end

    local function forget_provenance()
      local export = box:json("state export")
      for key, record in pairs(export.records) do
        if key:find("^snapshot/") then
          record.provenance = nil
        end
      end
      box:shell("rm -r .vlroute")
      box:write({ ["export.json"] = json.encode(export) }):ok("state import export.json")
    end

    before_each(function()
      local statements = {}
      box:write(dbt.shop({
        ["profiles.yml"] = dbt.PROFILE .. "    ci: {type: duckdb, path: wh.duckdb, schema: pr_12}\n",
        ["vlroute.yaml"] = "gateways:\n  prod: {virtual_layer_catalog: pub}\n  ci: {virtual_layer_catalog: pub}\n",
      }))
      for _, schema in ipairs({ "s", "pr_12", "s_marts", "odd" }) do
        table.insert(statements, "CREATE SCHEMA wh." .. schema)
        for i = 1, size do
          box:write({ [("models/m%d.sql"):format(i)] = "select 1" })
          table.insert(statements, ("CREATE TABLE wh.%s.m%d AS SELECT 1 v"):format(schema, i))
        end
      end
      box:sql(table.concat(statements, ";"), "wh.duckdb")
      box:ok("apply --yes")
      views = box:views()
    end)

    for age, prepare in pairs({
      ["as stored today"] = function() end,
      ["stored without provenance"] = forget_provenance,
    }) do
      it("S22: " .. age .. ", keeps its views from another target or its manifest", function()
        prepare()
        is_refused("--gateway ci", "pub.s.m1 would give way to pub.pr_12.m1")
        is_refused(write_manifest("bare", { schema = "pr_12" }))
        is_refused(write_manifest("run", { schema = "pr_12" }, "ci"))
        is_refused(write_manifest("by_macro", { schema = "odd" }))
        box:ok("apply --yes --gateway ci --allow-removals")
        assert.equal("pub.pr_12.m1", box:views()[1])
      end)

      it(age .. ", goes between its files and its manifest with no change", function()
        prepare()
        for _, arguments in ipairs({ "", write_manifest("own", { config = { materialized = "view" } }, "prod"), "" }) do
          box:ok("plan --exit-code" .. arguments)
          box:ok("apply --yes" .. arguments)
        end
        assert.equal(1, #box:json("history").history)
      end)
    end

    it("keeps its views from a target that gives the same names in another database", function()
      box:edit("profiles.yml", "wh.duckdb, schema: pr_12", "other.duckdb, schema: s")
      box:edit("vlroute.yaml", "prod: {", "prod: {connection: {catalogs: {other: other.duckdb}}, ")
      is_refused(write_manifest("run", { database = "other" }), "pub.s.m1 would read other.s.m1")
    end)

    it("keeps its views from a profile whose schema has changed", function()
      box:edit("profiles.yml", "schema: s}", "schema: odd}")
      is_refused("")
    end)

    it("moves without a flag to a new route, or to names that its config or a policy gives", function()
      box:edit("vlroute.yaml", "pub", "new"):ok("apply --yes")
      box:ok("apply --yes" .. write_manifest("own", { schema = "s_marts", config = { schema = "marts" } }))
      assert.equal("new.s_marts.m1", box:views()[1])
      box:ok("apply --yes")
      box:write({ ["policies/dbt.lua"] = 'return { schema_name = function() return "odd" end }' }):ok("apply --yes")
      assert.equal("new.odd.m1", box:views()[1])
    end)

    it("S50: keeps its views from a slip in a gateway's name, of which check warns", function()
      assert.equal("", box:ok("check").err)
      box:edit("vlroute.yaml", "prod:", "prd:")
      assert.matches('vlroute.yaml:2: no model uses gateway "prd"', box:ok("check").err)
      is_refused("", 'gateway "prd"')
      is_refused("--keep-old 1d", 'gateway "prd"')
    end)

    it("keeps its views when vlroute.yaml is missing", function()
      box:write({ ["vlroute.yaml"] = false })
      is_refused("", "with nothing in their place")
    end)
  end)
end

describe("a project that vlroute builds", function()
  local box = Sandbox.each()

  it("needs no flag to lose its only view in dev while another of its models gains one", function()
    box:write(projects.single("pub")):ok("apply --yes")
    box:write({ ["models/new.sql"] = model("s.new") }):ok("apply dev --yes")
    box:write({ ["models/new.sql"] = false }):ok("apply dev --yes --include-unmodified")
    assert.same({ "pub.s.m", "pub.s__dev.m" }, box:views())
  end)

  it("keeps its views from a slip in a gateway's name, though they would only move beside their tables", function()
    box:write(projects.single()):write({ ["vlroute.yaml"] = "gateways:\n  main: {virtual_layer_catalog: pub}\n" })
    box:ok("apply --yes")
    box:edit("vlroute.yaml", "main", "mian"):fails("apply --yes", 'gateway "mian"', "--allow-removals")
    box:write({ ["vlroute.yaml"] = false }):ok("apply --yes")
    assert.same({ "store.s.m" }, box:views())
  end)
end)
