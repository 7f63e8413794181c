local testing = require("vlroute").testing

describe("a gateway by dbt group", function()
  it("publishes the public models, each in its group's catalog", function()
    local project = testing.project({
      gateways = { prod = { virtual_layer_catalog = "published" }, finance = { virtual_layer_catalog = "finance" } },
      files = {
        ["dbt_project.yml"] = "{name: shop, profile: shop}",
        ["profiles.yml"] = "shop: {target: prod, outputs: {prod: {type: duckdb, path: physical.duckdb, schema: a}}}",
        ["models/costs.sql"] = "{{ config(group='finance', access='public') }} select 1 as id",
        ["models/drafts.sql"] = "{{ config(group='finance') }} select 1 as id",
        ["models/dates.sql"] = "{{ config(access='public') }} select 1 as id",
        ["models/rates.sql"] = "select 1 as id",
        ["models/schema.yml"] = "models: [{name: rates, config: {group: finance, access: public}}]",
      },
    })
    assert.same({ "finance.a.costs", "finance.a.rates", "published.a.dates" }, project:views())
  end)
end)
