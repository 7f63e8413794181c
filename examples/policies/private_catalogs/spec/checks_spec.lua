local testing = require("vlroute").testing

describe("private physical catalogs", function()
  local function problems_of(query)
    local project = testing.project({
      gateways = {
        sales = { catalog = "sales_physical", virtual_layer_catalog = "sales_published" },
        finance = { catalog = "finance_physical", virtual_layer_catalog = "finance_published" },
      },
      models = { ["a.revenue"] = { gateway = "finance", query = query } },
    })
    return (project:problems())
  end

  it("refuses another's physical catalog", function()
    assert.same(
      { "revenue reads sales_physical.a.orders, which is private to sales" },
      problems_of("SELECT * FROM Sales_Physical.a.orders")
    )
  end)

  it("allows another's published catalog, and one's own physical one", function()
    assert.same({}, problems_of("SELECT * FROM sales_published.a.orders, finance_physical.a.rates, a.dates"))
  end)
end)
