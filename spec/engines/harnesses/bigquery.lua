-- BigQuery: a stand-in, not the service. It takes table names that the service would not, so as to try their quoting.
local Site = require("spec.engines.site")
local StandIn = require("spec.support.cloud")

local harness = {
  title = "a stand-in for BigQuery",
  unavailable = StandIn.unavailable,
  odd = "\"`\\;' -",
  odd_in_schema = "_",
}

function harness.open(site)
  StandIn.open(site, "bigquery", Site.ROLES)
end

function harness.connection(site, catalog)
  return {
    type = "bigquery",
    project = catalog,
    location = "EU",
    api_endpoint = "https://" .. site.server.address,
    token = StandIn.TOKEN,
  }
end

return harness
