-- BigQuery: a stand-in, not the service. It takes table names that the service would not, so as to try their quoting.
local StandIn = require("spec.support.cloud")

local harness = StandIn.harness("bigquery", { odd = "\"`\\;' -", odd_in_schema = "_" })

function harness.connection(site, catalog)
  return {
    type = "bigquery",
    project = catalog,
    location = "EU",
    api_endpoint = "https://" .. site.server.address,
    token = StandIn.TOKEN,
  }
end

function harness.principals()
  return { "group:O'dd" .. harness.odd .. "@example.test", "allAuthenticatedUsers" }
end

harness.asked_of_each = { "protections", "grants" }

function harness.sender(site)
  return site:engine(), "call"
end

return harness
