local testing = require("vlroute").testing

describe("a wider import", function()
  it("publishes one package's models, and nothing for an export", function()
    local project = testing.project({
      gateways = { prod = { virtual_layer_catalog = "published" } },
      files = {
        ["dbt_project.yml"] = "{name: shop, profile: shop}",
        ["profiles.yml"] = "shop: {target: prod, outputs: {prod: {type: duckdb, path: physical.duckdb, schema: a}}}",
        ["models/revenue.sql"] = "select * from {{ ref('invoices') }}",
        ["models/revenue_file.sql"] = "{{ config(materialized='export') }} select * from {{ ref('revenue') }}",
        ["dbt_packages/billing/dbt_project.yml"] = "name: billing",
        ["dbt_packages/billing/models/invoices.sql"] = "select 1 as id",
        ["dbt_packages/monitor/dbt_project.yml"] = "name: monitor",
        ["dbt_packages/monitor/models/runs.sql"] = "select 1 as id",
      },
    })
    assert.same({ "published.a.invoices", "published.a.revenue" }, project:views())
  end)
end)
