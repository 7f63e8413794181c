-- Snowflake: a stand-in, not the service.
local StandIn = require("spec.support.cloud")

local harness = StandIn.harness("snowflake", { odd = "\"`\\;' -" })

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

function harness.principals(site)
  return { site:engine():quote("O'dd:" .. harness.odd), "database_role:reader" }
end

return harness
