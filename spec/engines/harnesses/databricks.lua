-- Databricks: a stand-in, not the service.
local Site = require("spec.engines.site")
local StandIn = require("spec.support.cloud")

local harness = { title = "a stand-in for Databricks", unavailable = StandIn.unavailable, odd = "\"`\\;'-" }

function harness.open(site)
  StandIn.open(site, "databricks", Site.ROLES)
end

function harness.connection(site, catalog)
  return {
    type = "databricks",
    catalog = catalog,
    server_hostname = site.server.address,
    http_path = "/sql/1.0/warehouses/abc123",
    access_token = StandIn.TOKEN,
  }
end

return harness
