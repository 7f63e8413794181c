local testing = require("vlroute").testing

describe("blueprints from a file of tenants", function()
  local function project_with(files)
    return testing.project({
      gateways = { eu = { virtual_layer_catalog = "eu_published" }, us = { virtual_layer_catalog = "us_published" } },
      models = {
        ["@{tenant}.orders"] = { path = "models/tenants/orders.sql", gateway = "@{region}" },
        ["a.dates"] = {},
      },
      files = files,
    })
  end
  local VIEWS = { "eu_published.a.dates", "eu_published.acme.orders", "us_published.globex.orders" }

  it("reads CSV", function()
    assert.same(VIEWS, project_with({ ["tenants.csv"] = 'tenant,region\nacme,eu\n"globex",us\n' }):views())
  end)

  it("reads JSON", function()
    local json = '[{"tenant": "acme", "region": "eu"}, {"tenant": "globex", "region": "us"}]'
    assert.same(VIEWS, project_with({ ["tenants.json"] = json }):views())
  end)

  it("says what is wrong with the file", function()
    assert.matches("neither tenants.csv nor tenants.json", project_with({}):problems()[1])
    assert.matches("at its line 2", project_with({ ["tenants.csv"] = "tenant,region\nacme\n" }):problems()[1])
  end)
end)
