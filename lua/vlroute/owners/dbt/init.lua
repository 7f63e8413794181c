-- dbt builds the tables.
---@type vlroute.Owner
return {
  name = "dbt",
  configure = require("vlroute.owners.dbt.settings"),
  source = "vlroute.owners.dbt.source",
  deploying = "vlroute.owners.dbt.command",
}
