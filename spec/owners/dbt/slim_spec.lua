local Sandbox = require("spec.support.sandbox")
local built = require("spec.owners.dbt.built")

local A, B, C = "model.shop.a", "model.shop.b", "model.shop.c"
local NODES = { [A] = {}, [B] = {}, [C] = {} }
local SLIM = { target = "ci", defer = true }
local MANIFEST = " --dbt-manifest target/manifest.json"

describe("a dbt build of only some models", function()
  local box = Sandbox.each()

  local function actions(command)
    return Sandbox.actions(box:json(command))
  end

  local function assert_quiet(where)
    for _, command in ipairs({ "drift --exit-code ", "plan --exit-code ", "apply --yes " }) do
      assert.equal("", box:ok(command .. where).err, command)
    end
    assert.same({}, actions("apply --yes " .. where))
  end

  before_each(function()
    box:write(built.project({ ["models/a.sql"] = "", ["models/b.sql"] = "", ["models/c.sql"] = "" }))
    built.tables(box, "s.a", "s.b", "s.c", "pr_12.b")
    box:ok("apply --yes")
  end)

  for name, case in pairs({
    ["a manifest and its results"] = { "pr_12" .. MANIFEST, { [B] = "success" } },
    ["a manifest alone"] = { "pr_12" .. MANIFEST },
    ["the project's files"] = { "pr_12 --gateway ci" },
  }) do
    it("publishes what was built, and is then quiet, from " .. name, function()
      local where = case[1]
      built.run(box, NODES, case[2], SLIM)
      assert.same({ "publish pub.pr_12.b" }, actions("plan --inspect " .. where))
      assert.same({ "publish pub.pr_12.b" }, actions("apply --yes " .. where))
      assert.same({ "pub.pr_12.b", "pub.s.a", "pub.s.b", "pub.s.c" }, box:views())
      assert_quiet(where)
      assert.matches("no new view: it was not built", box:ok("explain a " .. where).out, 1, true)

      built.tables(box, "pr_12.c")
      assert.equal("unpublished", box:json("drift " .. where).drift[1].status)
      assert.same({ "publish pub.pr_12.c" }, actions("apply --yes " .. where))
    end)
  end

  it("is planned from its results without a look at the warehouse, and the saved plan holds", function()
    built.run(box, NODES, { [B] = "success" }, SLIM)
    box:shell("mv wh.duckdb away")
    assert.same({ "publish pub.pr_12.b" }, actions("plan pr_12" .. MANIFEST))
    box:ok("plan pr_12 --out plan.json" .. MANIFEST)
    box:shell("mv away wh.duckdb")
    assert.same({ "publish pub.pr_12.b" }, actions("apply --plan plan.json --yes"))
    built.tables(box, "pr_12.c")
    built.run(box, NODES, { [C] = "success" }, SLIM)
    assert.same({ "publish pub.pr_12.c" }, actions("plan pr_12" .. MANIFEST))
  end)

  it("without results, has a saved plan that holds only if it looked", function()
    box:ok("plan pr_12 --gateway ci --out blind.json")
    box:ok("plan pr_12 --gateway ci --inspect --out seen.json")
    box:fails("apply --plan blind.json --yes", "should have built are missing")
    assert.same({ "publish pub.pr_12.b" }, actions("apply --plan seen.json --yes"))
  end)

  it("publishes what an earlier run built too", function()
    built.tables(box, "pr_12.c")
    built.run(box, NODES, { [C] = "success" }, SLIM)
    assert.same({ "publish pub.pr_12.b", "publish pub.pr_12.c" }, actions("apply pr_12 --yes" .. MANIFEST))
  end)

  it("takes away the view of a table that has been dropped, but not of all", function()
    built.tables(box, "pr_12.c")
    box:ok("apply ci --yes")
    box:sql("DROP TABLE wh.pr_12.b")
    assert.same({ "demote pub.pr_12.b" }, actions("apply ci --yes"))
    box:sql("DROP TABLE wh.pr_12.c")
    box:fails("apply ci --yes", "should have built are missing")
  end)

  it("may have built nothing, if its results say so", function()
    box:sql("DROP SCHEMA wh.pr_12 CASCADE")
    box:fails("apply pr_12 --gateway ci --yes", "should have built are missing")
    built.run(box, NODES, {}, SLIM)
    assert.same({}, actions("apply pr_12 --gateway ci --yes" .. MANIFEST))
    assert.same({}, actions("apply pr_12 --gateway ci --yes"))
    assert_quiet("pr_12 --gateway ci")
  end)

  it("does not excuse a table that its results say it built", function()
    built.run(box, NODES, { [A] = "success", [B] = "success" }, SLIM)
    box:fails("apply pr_12 --yes" .. MANIFEST, "should have built are missing", "wh.pr_12.a")
  end)

  it("does not excuse a missing table in prod", function()
    built.run(box, { [A] = {}, [B] = {}, [C] = {}, ["model.shop.new"] = {} }, { [A] = "success" }, { defer = true })
    box:fails("apply --yes" .. MANIFEST, "should have built are missing", "wh.s.new")
  end)

  it("does not excuse the manifest of another target", function()
    built.tables(box, "sandbox.a")
    built.run(box, NODES, { [A] = "success" }, { target = "dev" })
    box:fails("apply ci --yes" .. MANIFEST, 'for target "dev", not for "ci"', "should have built are missing")
  end)

  it("refuses another target later, even if none of its tables would be published", function()
    box:ok("apply pr_12 --gateway ci --yes")
    built.tables(box, "sandbox.a")
    box:fails("apply pr_12 --gateway dev --yes", [[was published from dbt's target "ci"]], "--allow-removals")
    built.run(box, NODES, {}, { target = "dev" })
    box:fails("apply pr_12 --yes" .. MANIFEST, [[was published from dbt's target "ci"]])
    assert.same({ "pr_12.b" }, box:column("FROM pub.pr_12.b"))
  end)

  it("keeps a view's old name until the table of the new one is built", function()
    box:ok("apply ci --yes")
    box:write({ ["models/b.sql"] = "{{ config(alias='bee') }}" })
    assert.same({}, actions("apply ci --yes"))
    assert_quiet("ci")
    built.tables(box, "pr_12.bee")
    assert.same({ "demote pub.pr_12.b", "publish pub.pr_12.bee" }, actions("apply ci --yes"))
  end)

  it("warns if the route of the manifest's target goes unused", function()
    box:edit("vlroute.yaml", "  dev: {virtual_layer_catalog: pub}\n", "")
    built.run(box, NODES, { [B] = "success" }, SLIM)
    assert.matches("pass --gateway ci", box:ok("plan pr_12" .. MANIFEST).err, 1, true)
  end)

  it("is deployed to an environment without a target under the command's, and cleaned up", function()
    built.run(box, NODES, { [B] = "success" }, SLIM)
    box:edit("profiles.yml", "schema: pr_12", [[schema: "pr_{{ env_var('PR') }}"]])
    box:write({ dbt = "#!/bin/sh\ncp -r made target\n" }):shell("chmod +x dbt; mv target made")
    local result =
      box:ok("deploy pr_12 --yes -- ./dbt build --target ci -s state:modified+ --defer --state prod", { PR = "12" })
    assert.matches("publish +pub.pr_12.b", result.out)
    box:fails("drift pr_12", 'no target "pr_12"', "--gateway")
    assert.equal("ci", box:json("show pr_12").routes[1].gateway)
    box:ok("invalidate pr_12 --yes")
    box:ok("janitor pr_12 --yes")
    assert.same({ "pub.s.a", "pub.s.b", "pub.s.c" }, box:views())
  end)
end)
