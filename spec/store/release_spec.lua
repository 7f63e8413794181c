-- What the first release (6177da9) left with its users goes on working. release-1.tar.gz never changes. It holds:
--
--   site/      examples/two_projects, with the store and the DuckDB files that the release made of it: prod, applied
--              twice, the second time with --keep-old; dev; and a saved plan of qa
--   dbt/       examples/dbt_shop likewise: prod, and a saved plan of dev
--   scripts/   its bundled scripts, and in printed/ what they printed in site/
--   examples/  its example policies, with their specs
local Sandbox = require("spec.support.sandbox")
local fs = require("vlroute.base.fs")
local json = require("vlroute.native.json")

local BOTH = " -p project_a -p project_b"

describe("from the first release,", function()
  local box = Sandbox.each()

  local function unpack_at(folder)
    box.env.VLROUTE_NOW = "2026-12-02"
    local archive = Sandbox.quote(Sandbox.ROOT .. "/spec/store/release-1.tar.gz")
    assert.equal(0, box:shell(("tar -xzf %s && cp -r %s/. . && rm -r site dbt"):format(archive, folder)).status)
  end

  local function north(view)
    return box:column(("SELECT revenue FROM %s WHERE region = 'north'"):format(view))[1]
  end

  describe("a store with its tables and marks", function()
    before_each(function()
      unpack_at("site")
    end)

    it("needs no DDL and no new record, and shows no drift", function()
      box:ok("plan --exit-code" .. BOTH)
      local applied = box:ok("apply --yes --format json" .. BOTH)
      assert.same({ {}, "" }, { json.decode(applied.out).actions, applied.err })
      assert.same({ {}, {} }, { box:json("drift" .. BOTH).drift, box:json("drift dev" .. BOTH).drift })
      assert.equal(2, #box:json("history").history)
    end)

    it("keeps its long marks until a view is published, and --republish shortens them all", function()
      local function count_long()
        return box:column([[SELECT count(*) FROM duckdb_views() WHERE comment LIKE '%"environment":"prod"%']])[1]
      end
      local long = count_long()
      box:ok("apply --yes" .. BOTH)
      assert.equal(long, count_long())
      assert.equal(tonumber(long), #box:json("apply --yes --republish" .. BOTH).actions)
      assert.same({ "0", {} }, { count_long(), box:json("drift" .. BOTH).drift })
      box:ok("plan --exit-code" .. BOTH)
    end)

    it("promotes what dev built, follows with the old name, and rolls back", function()
      box:edit("project_a/models/orders.sql", "region, amount", "region, amount * 2 AS amount")
      assert.matches("0 built", box:ok("apply --yes" .. BOTH).out)
      assert.same({ "401", "401" }, { north("finance.finance.revenue"), north("project_b_published.finance.revenue") })
      box:ok("rollback --to 1 --yes" .. BOTH)
      assert.equal("200", north("project_b_published.finance.revenue"))
    end)

    it("has its columns recorded by the next apply, and its kept name extended", function()
      assert.matches("never recorded in prod", box:run("run breaking dev" .. BOTH).out)
      box:ok("apply --yes" .. BOTH)
      box:edit("project_b/models/revenue.sql", " AS revenue", " AS total"):ok("apply dev --yes" .. BOTH)
      assert.matches("finance.finance.revenue\n  the column revenue goes", box:run("run breaking dev" .. BOTH).out)
      box:edit("project_b/models/revenue.sql", " AS total", " AS revenue"):ok("apply --yes --keep-old 1y" .. BOTH)
      assert.equal("2027-12-02T00:00:00Z", box:json("show").kept[1]["until"])
    end)

    it("rebuilds in place what dev does not read", function()
      local built = box:tables()
      assert.matches("4 built", box:ok("apply --yes --rebuild sales.orders" .. BOTH).out)
      assert.same(built, box:tables())
    end)

    it("finishes a rebuild that was cut short", function()
      local export, refreshed = box:json("state export"), nil
      for key, record in pairs(export.records) do
        if key:find("^snapshot/prod/") and record.name == "revenue" then
          refreshed = { record.table.id }
        end
      end
      export.records["journal/prod"] = { started_at = 1, tables = refreshed, refresh = refreshed, views = {} }
      box:shell("rm -r .vlroute")
      box:write({ ["export.json"] = json.encode(export) }):ok("state import export.json")
      assert.same({ "build project_b_physical.finance.revenue" }, Sandbox.actions(box:json("apply --yes" .. BOTH)))
      assert.equal("active", box:json("show").status)
    end)

    it("is cleaned up when its time has come", function()
      box:ok("janitor --yes" .. BOTH, { VLROUTE_NOW = "2027-01-01" })
      assert.same({ 6, 6, "201" }, { #box:views(), #box:tables(), north("finance.finance.revenue") })
    end)

    it("is recovered from the marks", function()
      box:shell("rm -r .vlroute")
      box:ok("state adopt --yes" .. BOTH)
      assert.same({}, box:json("apply --yes" .. BOTH).actions)
    end)

    it("takes its saved plan", function()
      box:ok("apply --yes --plan plan.json")
      assert.equal("201", north("finance.finance__qa.revenue"))
    end)

    local SCRIPTS = {
      diff = " prod dev",
      impact = " sales.raw_orders" .. BOTH,
      graph = BOTH,
      inventory = BOTH,
      ["dbt-sources"] = BOTH,
    }
    for name, arguments in pairs(SCRIPTS) do
      it("gets the same from the script " .. name, function()
        assert.equal(
          box:read("printed/" .. name .. ".txt"),
          box:ok(("run scripts/%s.lua%s"):format(name, arguments)).out
        )
      end)
    end
  end)

  it("a dbt project's store needs no DDL, takes its saved plan, and is kept from the wrong target", function()
    unpack_at("dbt")
    box:ok("plan --exit-code")
    box:fails("apply --yes --gateway dev", "--allow-removals")
    box:ok("apply --yes --plan plan.json")
    assert.same(
      { { "1", "2" } },
      box:sql("FROM sales_published.analytics_marts.revenue, sales_published.sandbox_marts.revenue")
    )
  end)

  it("the example policies pass their specs", function()
    unpack_at("examples/dbt_hooks")
    box:ok("check")
    local count = 0
    for _, path in ipairs(fs.list(box:file("examples/policies"))) do
      local name = path:match("^([^/]+)/[^/]+%.lua$")
      if name then
        local result = box:shell(('cd examples/policies/%s && "$VLROUTE" policy test --policies .'):format(name))
        assert.equal(0, result.status, result.out .. result.err)
        count = count + 1
      end
    end
    assert.equal(7, count)
  end)
end)
