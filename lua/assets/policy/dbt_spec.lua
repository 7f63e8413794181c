local testing = require("vlroute").testing

describe("dbt.lua", function()
  it("leaves a tagged model out", function()
    local project = testing.project({
      gateways = { prod = { virtual_layer_catalog = "published" } },
      files = {
        ["dbt_project.yml"] = "{name: shop, profile: shop}",
        ["profiles.yml"] = "shop: {target: prod, outputs: {prod: {type: duckdb, path: physical.duckdb, schema: sales}}}",
        ["models/orders.sql"] = "select 1 as id",
        ["models/samples.sql"] = "{{ config(tags=['example']) }} select 1 as id",
      },
    })
    assert.same({ "published.sales.orders" }, project:views())
  end)
end)
