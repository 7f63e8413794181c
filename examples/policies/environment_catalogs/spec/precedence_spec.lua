local testing = require("vlroute").testing

describe("catalogs by gateway and environment", function()
  local project = testing.project({
    gateways = {
      sales = { virtual_layer_catalog = "sales_published" },
      finance = { virtual_layer_catalog = "finance_published" },
      ops = {},
    },
    models = {
      ["a.orders"] = { gateway = "sales" },
      ["a.costs"] = { gateway = "finance" },
      ["a.jobs"] = { gateway = "ops" },
    },
  })

  it("leaves prod on its routes", function()
    assert.same({ "finance_published.a.costs", "ops.a.jobs", "sales_published.a.orders" }, project:views())
  end)

  it("takes each gateway's first rule that matches", function()
    assert.same(
      { "finance_review.a__pr_7.costs", "ops.a__pr_7.jobs", "sales_dev.a__pr_7.orders" },
      project:views("pr_7")
    )
    assert.equal("sales_staging.a__staging.orders", project:view("a.orders", "staging"))
  end)
end)
