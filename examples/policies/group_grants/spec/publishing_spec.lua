local testing = require("vlroute").testing

describe("grants by dbt group", function()
  local project = testing.project({
    gateways = { prod = { virtual_layer_catalog = "published", publish = { grants = { select = { "analysts" } } } } },
    files = {
      ["dbt_project.yml"] = "{name: shop, profile: shop}",
      ["profiles.yml"] = "shop: {target: prod, outputs: {prod: {type: duckdb, path: physical.duckdb, schema: a}}}",
      ["models/costs.sql"] = "{{ config(group='finance') }} select 1 as id",
      ["models/leads.sql"] = "{{ config(group='sales') }} select 1 as id",
      ["models/dates.sql"] = "select 1 as id",
      ["models/groups.yml"] = "groups: [{name: finance, owner: {email: jo@example.com}}, {name: sales, owner: {name: Al}}]",
    },
  })

  it("add the group's owner", function()
    assert.same({ select = { "analysts", "jo@example.com" } }, project:grants("a.costs"))
  end)

  it("add nobody for a model without a group, or an owner without an address", function()
    assert.same({ select = { "analysts" } }, project:grants("a.dates"))
    assert.same({ select = { "analysts" } }, project:grants("a.leads"))
  end)
end)
