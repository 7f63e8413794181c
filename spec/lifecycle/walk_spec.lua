local Sandbox = require("spec.support.sandbox")
local projects = require("spec.support.projects")
local tables = require("vlroute.base.tables")

describe("two projects in one environment", function()
  local box = Sandbox.each()

  local function apply(arguments)
    return Sandbox.actions(box:json("apply --yes " .. arguments))
  end
  local function all_of_b()
    local snapshots = {}
    for key, record in pairs(box:json("state export").records) do
      snapshots[key] = key:find("^snapshot/prod/") and record.project == "b" and record or nil
    end
    assert.equal(2, #tables.keys(snapshots))
    return {
      snapshots,
      box:sql("SELECT view_name, sql, comment FROM duckdb_views() WHERE database_name = 'b_pub' ORDER BY 1"),
    }
  end

  it("go through their whole life", function()
    box:write(projects.pair())
    assert.equal(8, #apply(projects.BOTH))
    assert.same({ "111" }, box:column("FROM b_pub.s.total"))
    local b = all_of_b()

    -- One project alone.
    box:write({ ["a/models/extra.sql"] = projects.model("s.extra") })
    assert.same({ "build a_store.s.extra", "publish a_pub.s.extra" }, apply("-p a"))
    assert.same(b, all_of_b())

    -- A move is metadata only, and the old views are demoted.
    local built = box:tables()
    box:write({ ["a/models/extra.sql"] = false }):edit("a/config.yaml", "a_pub", "a_two")
    assert.same({
      "demote a_pub.s.extra",
      "demote a_pub.s.orders",
      "demote a_pub.s.raw",
      "publish a_two.s.orders",
      "publish a_two.s.raw",
    }, apply("-p a"))
    assert.same(built, box:tables())
    local prod = { "a_two.s.orders", "a_two.s.raw", "b_pub.s.other", "b_pub.s.total" }
    assert.same(prod, box:views())
    assert.same(b, all_of_b())

    -- A development environment.
    box:edit("a/models/orders.sql", "10", "20")
    apply("dev -p a")
    assert.same(
      { { "21", "121", "111" } },
      box:sql("SELECT (FROM a_two.s__dev.orders), (FROM b_pub.s__dev.total), (FROM b_pub.s.total)")
    )

    -- Its views go by their stored names, although the route has changed again.
    box:edit("a/config.yaml", "a_two", "a_three"):ok("invalidate dev")
    box:ok("janitor --yes --ignore-ttl -p a")
    assert.same(prod, box:views())
    assert.equal(4, #box:tables())
    assert.is_false(box:exists("a_three.duckdb"))
    assert.same(b, all_of_b())
  end)

  it("lose nothing when eight applies and janitors start at once", function()
    for i = 1, 6 do
      box:write({
        [i .. "/config.yaml"] = projects.single("pub")["config.yaml"]:gsub("shop", "p" .. i),
        [i .. "/models/m.sql"] = projects.model("s.m" .. i, ("SELECT %d AS v"):format(i)),
      })
    end
    local result = box:shell([[
      for i in 1 2 3 4 5 6; do "$VLROUTE" apply -p $i --yes --wait >/dev/null & pids="$pids $!"
        [ $((i % 3)) = 0 ] && { "$VLROUTE" janitor -p $i --yes --wait --ignore-ttl >/dev/null & pids="$pids $!"; }
      done
      for pid in $pids; do wait $pid; printf %s $?; done]])
    assert.equal("00000000", result.out, result.err)
    assert.equal(6, #box:json("show").routes)
    assert.equal(6, #box:json("history").history)
    for i = 1, 6 do
      assert.same({ tostring(i) }, box:column("FROM pub.s.m" .. i))
    end
  end)
end)
