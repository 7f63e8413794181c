-- The policy files, and the hooks that each may have.
local words = require("vlroute.base.tables").words

---@type table<string, table<string, true>>
return {
  blueprints = words("expand"),
  checks = words("check"),
  dbt = words("packages has_table import import_other database_name schema_name alias_name"),
  precedence = words("gateway physical_catalog published_catalog environment_catalog"),
  publishing = words("views grants statements"),
}
