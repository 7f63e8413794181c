local testing = require("vlroute").testing

describe("blueprints.lua", function()
  it("makes a model for each region, in one folder only", function()
    local project = testing.project({
      models = { ["@{region}.orders"] = { path = "models/example/orders.sql" }, ["sales.totals"] = {} },
      env = { EXAMPLE_REGIONS = "east west" },
    })
    assert.same({ "published.east.orders", "published.sales.totals", "published.west.orders" }, project:views())
  end)
end)
