local Sandbox = require("spec.support.sandbox")

describe("the dbt examples", function()
  local box = Sandbox.each()

  it("dbt_shop publishes its marts, and nothing else", function()
    box:copy("examples/dbt_shop")
    box:sql(
      "CREATE SCHEMA warehouse.analytics_marts; CREATE TABLE warehouse.analytics_marts.revenue AS SELECT 150 AS revenue",
      "warehouse.duckdb"
    )
    assert.same({ "publish sales_published.analytics_marts.revenue" }, Sandbox.actions(box:json("apply --yes")))
    assert.same({ "150" }, box:column("SELECT revenue FROM sales_published.analytics_marts.revenue"))
  end)

  it("dbt_hooks names the table as its macro does, and renames the view", function()
    local routes = box:copy("examples/dbt_hooks"):json("routes").routes
    assert.equal(1, #routes)
    assert.equal("warehouse.finance.fct_ledger", Sandbox.name(routes[1].table))
    assert.equal("published.finance.ledger", Sandbox.name(routes[1].view))
    routes = box:write({ ["policies/dbt.lua"] = false }):json("routes").routes
    assert.equal("published.finance.fct_ledger", Sandbox.name(routes[1].view))
  end)
end)
