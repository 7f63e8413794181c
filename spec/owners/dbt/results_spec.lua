local Sandbox = require("spec.support.sandbox")
local built = require("spec.owners.dbt.built")
local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")

local A, B = "model.shop.a", "model.shop.b"
local UNIQUE, RELATED, SINGULAR = "test.shop.unique_b_id.c5", "test.shop.relationships_b.7a", "test.shop.totals"
local OF_SOURCE, UNIT = "test.shop.source_relationships.9d", "unit_test.shop.b.adds_up"
local NODES = {
  [A] = {},
  [B] = {},
  [UNIQUE] = built.test(true, B),
  [RELATED] = built.test(true, B, A),
  [SINGULAR] = built.test(false, A, B),
  [OF_SOURCE] = tables.merge(built.test(false, A, "source.shop.raw.t"), { file_key_name = "sources.raw" }),
  [UNIT] = built.test(false, B),
}
local GOOD = { [A] = "success", [B] = "success" }
local BAD = tables.merge(GOOD, { [UNIQUE] = "fail" })
local MANIFEST = " --dbt-manifest target/manifest.json"
local BOTH, ONLY_A = { "publish pub.s.a", "publish pub.s.b" }, { "publish pub.s.a" }

describe("the results of a dbt run", function()
  local box = Sandbox.each()

  -- Gives the actions, and the warnings.
  local function run(command)
    local result = box:ok(command .. " --format json")
    return Sandbox.actions(assert(json.decode(result.out))), result.err
  end

  local function apply(nodes, statuses, args)
    built.run(box, nodes, statuses, args)
    local planned, actions, err = run("plan --inspect" .. MANIFEST), run("apply --yes" .. MANIFEST)
    assert.same(planned, actions)
    box:ok("drift --exit-code" .. MANIFEST)
    assert.same({}, (run("apply --yes" .. MANIFEST)))
    return actions, err
  end

  before_each(function()
    box:write(built.project({ ["models/a.sql"] = "", ["models/b.sql"] = "" }))
    built.tables(box, "s.a", "s.b")
  end)

  for _, case in ipairs({
    { { [B] = "error" }, ONLY_A, "wh.s.b failed\n" },
    { { [B] = "skipped", [UNIQUE] = "skipped" }, ONLY_A, "wh.s.b was skipped" },
    { { [B] = "partial success" }, ONLY_A, "failed in some batches" },
    { { [B] = "exploded" }, ONLY_A, 'has the status "exploded"' },
    { { [UNIQUE] = "fail" }, ONLY_A, "wh.s.b failed the test unique_b_id" },
    { { [UNIQUE] = "error", [RELATED] = "fail" }, ONLY_A, "failed the tests relationships_b and unique_b_id" },
    { { [B] = "skipped", [UNIT] = "fail" }, ONLY_A, "failed the test adds_up" },
    { { [SINGULAR] = "fail" }, {}, "wh.s.a failed the test totals" },
    { { [UNIQUE] = "warn", [RELATED] = "skipped", [SINGULAR] = "pass" }, BOTH },
    { { [OF_SOURCE] = "fail", ["operation.shop.hook"] = "error" }, BOTH },
    { { [A] = "reused", [B] = "no-op" }, BOTH },
  }) do
    it("decide which models get views: " .. json.encode(case[1]), function()
      built.run(box, NODES, tables.merge(GOOD, case[1]))
      local actions, err = run("plan" .. MANIFEST)
      assert.same(case[2], actions)
      assert.truthy(case[3] and err:find(case[3], 1, true) or not case[3] and err == "", err)
    end)
  end

  it("hold back a new model whose test failed, until it passes", function()
    local actions, err = apply(NODES, BAD)
    assert.same(ONLY_A, actions)
    assert.matches("warning: these models get no new view", err, 1, true)
    assert.same({ "pub.s.a" }, box:views())
    assert.same({ "publish pub.s.b" }, (apply(NODES, { [UNIQUE] = "pass" }))) -- as `dbt retry` reports it
  end)

  it("excuse the missing table of a model that failed, in prod too", function()
    box:sql("DROP TABLE wh.s.b")
    assert.same(ONLY_A, (apply(NODES, { [A] = "success", [B] = "error" })))
  end)

  it("are remembered through later runs that do not make the failure good", function()
    apply(NODES, BAD)
    assert.same({}, (apply(NODES, { [A] = "success" })))
    assert.same({}, (apply(NODES, { [RELATED] = "pass" }, { which = "test" })))
    assert.same({}, (apply(NODES, GOOD, { which = "generate" })))
    assert.same({ "publish pub.s.b" }, (apply(NODES, { [B] = "success" }, { which = "run" })))
  end)

  it("are not needed: without any, a model that had failed is published with a warning", function()
    apply(NODES, BAD)
    box:shell("rm -r target")
    assert.matches("failed the test", box:ok("drift --exit-code").err, 1, true)
    local actions, err = run("apply --yes")
    assert.same({ "publish pub.s.b" }, actions)
    assert.matches("had failed, but without results", err, 1, true)
  end)

  it("count for an apply from the files, if they are of its target", function()
    built.run(box, NODES, BAD)
    assert.same(ONLY_A, (run("plan")))
    built.run(box, NODES, BAD, { target = "dev" })
    assert.same(BOTH, (run("plan")))
    box:edit("target/run_results.json", '"target"', '"other"') -- dbt took the default target
    assert.same(BOTH, (run("plan")))
    assert.same({ "publish pub.sandbox.a" }, (run("plan dev")))
  end)

  it("do not count beside the manifest of another run, unless they are named", function()
    built.run(box, NODES, BAD)
    box:edit("target/manifest.json", '"run ', '"parse ')
    local actions, err = run("plan" .. MANIFEST)
    assert.same(BOTH, actions)
    assert.matches("of another run than the manifest", err, 1, true)
    assert.same(ONLY_A, (run("plan --dbt-results target/run_results.json" .. MANIFEST)))
  end)

  it("are joined from several runs, of which the later counts", function()
    box:write({ ["run.json"] = built.results({ [A] = "error", [B] = "success" }, { which = "run" }) })
    built.run(box, NODES, { [UNIQUE] = "fail" }, { which = "test" })
    assert.same({}, (run("plan --dbt-results run.json" .. MANIFEST)))
    box:write({ ["retry.json"] = built.results({ [A] = "success" }) })
    assert.same(ONLY_A, (run("plan --dbt-results retry.json --dbt-results run.json" .. MANIFEST)))
  end)

  it("can be named in tables.environments, and stay with a saved plan", function()
    built.run(box, NODES, BAD)
    box:shell("mv target kept")
    box:ok("plan --out plan.json --dbt-results kept/run_results.json")
    assert.same(ONLY_A, (run("apply --yes --plan plan.json")))
    local key = "tables: {environments: {prod: {results: kept/run_results.json}}}"
    box:write({ ["vlroute.yaml"] = box:read("vlroute.yaml") .. key })
    assert.same({}, (run("apply --yes")))
    box:write({ ["kept/manifest.json"] = false })
    box:fails("apply --yes", "does not say which model it tests", "--dbt-manifest")
  end)

  describe("of a model that has a view", function()
    before_each(function()
      apply(NODES, GOOD)
    end)

    it("leave it, and let it be mended", function()
      box:sql("CREATE OR REPLACE TABLE wh.s.b AS SELECT 1 AS one, 2 AS two; DROP VIEW pub.s.b")
      local actions, err = apply(NODES, BAD)
      assert.same({ "publish pub.s.b" }, actions)
      assert.matches("keep their views", err, 1, true)
      assert.same({ "2" }, box:column("SELECT two FROM pub.s.b"))
    end)

    it("count it as changed only once it has been built", function()
      local function edition(checksum)
        return { [A] = {}, [B] = { checksum = { checksum = checksum } } }
      end
      box:write({ ["policies/publishing.lua"] = "return {views = function() return {{columns = {'origin'}}} end}" })
      apply(edition("1"), GOOD)
      assert.same({}, (apply(edition("2"), { [B] = "error" })))
      built.run(box, edition("2"), GOOD)
      assert.equal("changed in dbt", box:json("plan" .. MANIFEST).actions[1].reason)
    end)

    it("let the others be published if its table has gone", function()
      box:sql("DROP TABLE wh.s.b")
      built.tables(box, "s.c")
      built.run(box, tables.merge(NODES, { ["model.shop.c"] = {} }), { [B] = "skipped" })
      local actions, err = run("apply --yes" .. MANIFEST)
      assert.same({ "publish pub.s.c" }, actions)
      assert.matches("pub.s.b is left alone: its table is gone", err, 1, true)
    end)

    it("keep its old name while a new route is withheld, with what today's policy hides", function()
      box:sql("ALTER TABLE wh.s.b ADD COLUMN ssn TEXT; ALTER TABLE wh.s.a ADD COLUMN ssn TEXT")
      box:edit("vlroute.yaml", "pub}", "moved}")
      box:write({ ["policies/publishing.lua"] = "return {views = function() return {{hide = {'ssn'}}} end}" })
      assert.same({ "demote pub.s.a", "publish moved.s.a", "publish pub.s.b" }, (apply(NODES, BAD)))
      assert.same({ { "s.b" } }, box:sql("FROM pub.s.b"))
      assert.has_error(function()
        box:sql("SELECT ssn FROM pub.s.b")
      end)
      assert.same({ "demote pub.s.b", "publish moved.s.b" }, (apply(NODES, GOOD)))
    end)

    it("keep its old name while a new alias is withheld", function()
      local renamed = tables.merge(NODES, { [B] = { alias = "bee", config = { alias = "bee" } } })
      built.tables(box, "s.bee")
      assert.same({}, (apply(renamed, BAD)))
      assert.same({ "s.b" }, box:column("FROM pub.s.b"))
      assert.same({ "demote pub.s.b", "publish pub.s.bee" }, (apply(renamed, GOOD)))
    end)

    it("keep its old name while its file has a new one", function()
      local same = { checksum = { checksum = "1f" } }
      apply({ [A] = {}, [B] = same }, GOOD)
      assert.same({}, (apply({ [A] = {}, ["model.shop.bee"] = same }, { ["model.shop.bee"] = "error" })))
      assert.same({ "demote pub.s.b" }, (apply({ [A] = {} }, {})))
    end)

    it("give its old name to another model that asks for it", function()
      local nodes =
        { [A] = {}, [B] = { alias = "bee", config = { alias = "bee" } }, ["model.shop.c"] = { alias = "b" } }
      apply(nodes, { [B] = "error", ["model.shop.c"] = "success" })
      assert.same({ "pub.s.a", "pub.s.b" }, box:views())
      assert.equal("models/c.sql", box:json("explain pub.s.b" .. MANIFEST).origin.file:match("models.*"))
    end)

    it("still take away a view that is no longer asked for", function()
      box:edit("vlroute.yaml", "pub}", "pub, publish: {exclude: [s.b]}}")
      assert.same({ "demote pub.s.b" }, (apply(NODES, BAD)))
    end)

    it("leave the latest version's pointer where it is until that version passes", function()
      local function versions(latest)
        local nodes = { [A] = {} }
        for v = 1, latest do
          local config = { materialized = "table", latest_version_pointer = { enabled = true } }
          local path = ("models/b_v%d.sql"):format(v)
          nodes[B .. ".v" .. v] =
            { alias = "b_v" .. v, version = v, latest_version = latest, config = config, original_file_path = path }
        end
        return nodes
      end
      built.tables(box, "s.b_v1", "s.b_v2")
      assert.same({}, (apply(versions(1), { [B .. ".v1"] = "error" })))
      assert.same({ "s.b" }, box:column("FROM pub.s.b"))
      apply(versions(1), { [B .. ".v1"] = "success" })
      assert.same({}, (apply(versions(2), { [B .. ".v1"] = "success", [B .. ".v2"] = "error" })))
      assert.same({ "s.b_v1" }, box:column("FROM pub.s.b"))
      assert.same({ "publish pub.s.b", "publish pub.s.b_v2" }, (apply(versions(2), { [B .. ".v2"] = "success" })))
      assert.same({ "s.b_v2" }, box:column("FROM pub.s.b"))
    end)
  end)

  it("hold through another project's apply, and through an export of the store", function()
    apply(NODES, BAD)
    box:write({
      ["other/config.yaml"] = "project: other\ngateways: {prod: {connection: {type: duckdb, database: wh.duckdb}}}",
      ["other/models/m.sql"] = "MODEL (name o.m, kind FULL); SELECT 1 AS id",
    })
    box:ok("state export --out store.json")
    box:ok("state import store.json --state copy --yes")
    assert.same({ "build wh.o.m", "publish pub.o.m" }, (run("apply --yes -p other --state copy")))
  end)

  it("make a deploy that fails publish nothing, and its retry all", function()
    box:write({ dbt = "#!/bin/sh\ncp made/* target; exit $STATUS\n" }):shell("chmod +x dbt")
    built.run(box, NODES, BAD)
    box:shell("cp -r target made")
    assert.equal(1, box:run("deploy --yes -- ./dbt build --target prod", { STATUS = "1" }).status)
    assert.same({}, box:views())
    box:fails("deploy dev --yes -- ./dbt retry --target dev", "dbt's command names prod")
    built.run(box, NODES, { [UNIQUE] = "pass" })
    box:shell("cp target/* made")
    box:ok("deploy --yes -- ./dbt retry", { STATUS = "0" })
    assert.same({ "pub.s.a", "pub.s.b" }, box:views())
  end)

  it("read the same however they were saved", function()
    built.run(box, NODES, BAD)
    local text = box:read("target/run_results.json"):gsub("\n", "\r\n")
    for _, saved in ipairs({
      text,
      "\xEF\xBB\xBF" .. text,
      "\xFF\xFE" .. text:gsub(".", "%0\0"),
      "\xFE\xFF" .. text:gsub(".", "\0%0"),
    }) do
      box:write({ ["target/run_results.json"] = saved })
      assert.same(ONLY_A, (run("plan" .. MANIFEST)))
    end
  end)

  it("get a clear error if they are bad, from `check` too", function()
    built.run(box, NODES, BAD)
    for text, fragment in pairs({
      [box:read("target/run_results.json"):sub(1, 200)] = "not valid JSON",
      [""] = "not valid JSON",
      ["[1]"] = "not the results of a dbt run",
      [box:read("target/manifest.json")] = "not the results of a dbt run",
      ['{"metadata": {"dbt_schema_version": "dbt/sources/v3.json"}, "results": []}'] = "not the results of a dbt run",
      ['{"metadata": {}, "results": [{"unique_id": "model.shop.a"}]}'] = "results[0].status should be of type string",
      ['{"metadata": {}, "results": 7}'] = "results should be of type table",
    }) do
      box:write({ ["target/run_results.json"] = text })
      box:fails("apply --yes" .. MANIFEST, "run_results.json", fragment, "help:")
    end
    assert.equal(1, box:run("check" .. MANIFEST).status)
    box:ok("routes" .. MANIFEST)
    assert.same({}, box:views())
  end)

  it("are refused if they are named, but cannot be this environment's", function()
    box:fails("plan --dbt-results none.json", "none.json", "no such file")
    for fragment, text in pairs({
      ['target "dev", not of "prod"'] = built.results(GOOD, { target = "dev" }),
      ['command "compile"'] = built.results(GOOD, { which = "compile" }),
      ["another dbt project"] = built.results({ ["model.other.a"] = "error" }),
    }) do
      box:write({ ["named.json"] = text }):fails("plan --dbt-results named.json", fragment)
    end
  end)
end)
