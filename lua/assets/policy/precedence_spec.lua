local testing = require("vlroute").testing

describe("precedence.lua", function()
  local project = testing.project({
    gateways = { main = { catalog = "physical", virtual_layer_catalog = "published" } },
    models = { ["sales.orders"] = {}, ["sales.samples"] = { tags = { "example" } } },
  })

  it("publishes a tagged model in a catalog of its own", function()
    assert.equal("published_example.sales.samples", project:view("sales.samples"))
  end)

  it("leaves other models where they were", function()
    assert.equal("published.sales.orders", project:view("sales.orders"))
    assert.equal("published.sales__dev.orders", project:view("sales.orders", "dev"))
  end)
end)
