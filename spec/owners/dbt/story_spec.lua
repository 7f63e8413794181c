-- A team's week with real dbt on DuckDB. It runs where `dbt` is on the PATH, with dbt-duckdb.
local Sandbox = require("spec.support.sandbox")
local tables = require("vlroute.base.tables")

local PROJECT = {
  ["dbt_project.yml"] = "name: shop\nprofile: shop\nmodels: {+materialized: table}\n",
  ["profiles.yml"] = [[
shop:
  target: dev
  outputs:
    dev: {type: duckdb, path: wh.duckdb, schema: sandbox}
    ci: {type: duckdb, path: wh.duckdb, schema: "pr_{{ env_var('PR') }}"}
    prod: {type: duckdb, path: wh.duckdb, schema: shop}
]],
  ["vlroute.yaml"] = "gateways:\n  prod: {virtual_layer_catalog: pub}\n  ci: {virtual_layer_catalog: preview}\n",
  ["seeds/people.csv"] = "id\n1\n2\n",
  ["models/customers.sql"] = "select id, 1 as edition from {{ ref('people') }}",
  ["models/orders.sql"] = "select id, 10 as amount from {{ ref('people') }}",
  ["models/revenue.sql"] = "select sum(amount) as total from {{ ref('orders') }}",
}

local VERSIONS = [[
models:
  - name: customers
    latest_version: 2
    config: {latest_version_pointer: {enabled: true}}
    columns: [{name: id, data_tests: [not_null]}]
    versions: [{v: 1, defined_in: customers}, {v: 2}]
]]

describe("with real dbt #slow", function()
  it("deploys prod, a slim pull request, a failed test and a new version, and cleans up", function()
    local box <close> = Sandbox.new()
    if box:shell("command -v dbt").status ~= 0 then
      return pending("dbt is not on the PATH")
    end
    box:write(PROJECT).env.DO_NOT_TRACK = "1"
    local expected = {}
    local function expect_views(added, removed)
      expected = tables.merge(expected, tables.words(added))
      for name in (removed or ""):gmatch("%S+") do
        expected[name] = nil
      end
      local published = tables.filter(box:views(), function(name)
        return not name:find("^wh%.")
      end)
      assert.same(tables.keys(expected), published)
    end

    box:ok("deploy prod --yes -- dbt build --target prod")
    expect_views("pub.shop.customers pub.shop.orders pub.shop.people pub.shop.revenue")
    box:shell("cp -r target deployed")

    -- A pull request changes one model. Its views are of that and what reads it.
    local pr = { PR = "12" }
    box:edit("models/orders.sql", "10", "20")
    box:ok("deploy pr_12 --yes -- dbt build --target ci -s state:modified+ --defer --state deployed", pr)
    expect_views("preview.pr_12.orders preview.pr_12.revenue")
    assert.same({ { "20", "40" } }, box:sql("SELECT p.total, c.total FROM pub.shop.revenue p, preview.pr_12.revenue c"))
    assert.equal("", box:ok("drift pr_12 --gateway ci --exit-code", pr).err)
    assert.same({}, box:json("apply pr_12 --gateway ci --yes", pr).actions)

    -- It is merged with three new models: one is sound, one fails its test, and one reads that.
    box:write({
      ["models/sound.sql"] = "select 1 as id",
      ["models/refunds.sql"] = "select 1 as id union all select 1",
      ["models/losses.sql"] = "select * from {{ ref('refunds') }}",
      ["models/refunds.yml"] = "models: [{name: refunds, columns: [{name: id, data_tests: [unique]}]}]",
    })
    box:fails("deploy prod --yes -- dbt build --target prod", "nothing new was published")
    expect_views("")
    local warnings = box:ok("apply prod --yes --dbt-manifest target/manifest.json").err
    assert.matches("losses was skipped.*refunds failed the test unique_refunds_id", warnings)
    expect_views("pub.shop.sound")
    assert.same({}, box:json("apply prod --yes").actions)
    box:sql("DELETE FROM wh.shop.refunds WHERE rowid = 0")
    box:ok("deploy prod --yes -- dbt retry")
    expect_views("pub.shop.refunds pub.shop.losses")

    -- A model gains a version, which fails its test at first. Its readers' name moves on only once it passes.
    box:write({ ["models/customers.yml"] = VERSIONS, ["models/customers_v2.sql"] = "select null as id, 2 as edition" })
    assert.equal(1, box:shell("dbt build --target prod -s customers").status)
    box:ok("apply prod --yes")
    expect_views("pub.shop.customers_v1")
    assert.same({ "1" }, box:column("SELECT DISTINCT edition FROM pub.shop.customers"))
    box:edit("models/customers_v2.sql", "null", "1")
    box:ok("deploy prod --yes -- dbt build --target prod -s customers")
    expect_views("pub.shop.customers_v2")
    assert.same({ "2" }, box:column("SELECT edition FROM pub.shop.customers"))

    box:ok("invalidate pr_12 --yes")
    box:ok("janitor pr_12 --yes")
    expect_views("", "preview.pr_12.orders preview.pr_12.revenue")
    assert.same({ "40" }, box:column("FROM wh.pr_12.revenue"))
    assert.equal("", box:ok("drift prod --exit-code").err)
  end)
end)
