-- Databricks: a stand-in, not the service.
local StandIn = require("spec.support.cloud")

local harness = StandIn.harness("databricks", { odd = "\"`\\;'-" })

function harness.connection(site, catalog)
  return {
    type = "databricks",
    catalog = catalog,
    server_hostname = site.server.address,
    http_path = "/sql/1.0/warehouses/abc123",
    access_token = StandIn.TOKEN,
  }
end

function harness.principals()
  return { "O'dd " .. harness.odd .. " group", "Reader@Example.test" }
end

return harness
