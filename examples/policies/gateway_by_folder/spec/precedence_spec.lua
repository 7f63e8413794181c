local testing = require("vlroute").testing

describe("a gateway by folder", function()
  local project = testing.project({
    gateways = { main = {}, finance = { virtual_layer_catalog = "finance_published" } },
    config = { default_gateway = "main" },
    models = {
      ["a.costs"] = { path = "models/finance/monthly/costs.sql" },
      ["a.rates"] = { path = "models/finance/rates.sql", gateway = "main" },
      ["a.dates"] = { path = "models/common/dates.sql" },
    },
  })

  it("follows the folder", function()
    assert.equal("finance_published.a.costs", project:view("a.costs"))
  end)

  it("yields to a model's own gateway, and passes over other folders", function()
    assert.equal("main", project:explain("a.rates").gateway)
    assert.equal("main", project:explain("a.dates").gateway)
  end)
end)
