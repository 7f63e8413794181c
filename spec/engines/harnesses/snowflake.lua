-- Snowflake: a stand-in, not the service.
local Site = require("spec.engines.site")
local StandIn = require("spec.support.cloud")

local harness = { title = "a stand-in for Snowflake", unavailable = StandIn.unavailable, odd = "\"`\\;' -" }

function harness.open(site)
  StandIn.open(site, "snowflake", Site.ROLES)
end

function harness.connection(site, catalog)
  return {
    type = "snowflake",
    account = "my_org-my_account",
    host = "127.0.0.1",
    port = site.server.port,
    user = "deploy",
    role = "deployer",
    warehouse = "compute",
    database = catalog,
    token = StandIn.TOKEN,
  }
end

return harness
