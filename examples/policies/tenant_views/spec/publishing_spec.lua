local testing = require("vlroute").testing

describe("a view for each tenant", function()
  local project = testing.project({
    models = { ["sales.orders"] = { tags = { "per_tenant" } }, ["sales.dates"] = {} },
    gateways = { main = { virtual_layer_catalog = "published", publish = { grants = { select = { "staff" } } } } },
    config = { variables = { tenants = { "acme", "o'neil" }, tenant_column = "tenant" } },
  })

  it("has that tenant's rows, and no view has them all", function()
    assert.same({
      { key = "acme", view = "published.sales_acme.orders", where = [["tenant" = 'acme']] },
      { key = "o'neil", view = "published.sales_o'neil.orders", where = [["tenant" = 'o''neil']] },
    }, project:published("sales.orders"))
  end)

  it("is granted to that tenant alone, and only in prod", function()
    assert.same({ select = { "acme_readers" } }, project:grants("published.sales_acme.orders"))
    assert.same({}, project:grants("published.sales_acme__dev.orders", "dev"))
  end)

  it("leaves other models as they are", function()
    assert.same({ { key = "main", view = "published.sales.dates" } }, project:published("sales.dates"))
    assert.same({ select = { "staff" } }, project:grants("sales.dates"))
  end)
end)
