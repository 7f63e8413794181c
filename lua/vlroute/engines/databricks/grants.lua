-- Grants in Unity Catalog. A principal is a group's name, a user's address or a service principal's id.
local listing = require("vlroute.engines.cloud.listing")
local tables = require("vlroute.base.tables")

---@class vlroute.DatabricksGrants: vlroute.BulkEngine
local Databricks = {}

local PRIVILEGES = tables.set({ "SELECT", "APPLY TAG", "MANAGE", "ALL PRIVILEGES" })

local OWN = "SELECT %s, privilege_type, grantee FROM system.information_schema.%s_privileges "
  .. "WHERE %s AND coalesce(inherited_from, 'NONE') = 'NONE'"
local QUERIES = {
  OWN:format("table_schema, table_name", "table", "table_catalog = $catalog AND table_schema IN ($schemas)"),
  OWN:format("schema_name, ''", "schema", "catalog_name = $catalog AND schema_name IN ($schemas)"),
  OWN:format("'', ''", "catalog", "catalog_name = $catalog"),
}

---SQL has USE SCHEMA where the listing has USE_SCHEMA, and an address has no case.
---@param privilege string
---@param principal string
---@return vlroute.Grant
local function spelled(privilege, principal)
  return {
    privilege = privilege:upper():gsub("_", " "),
    principal = principal:find("^%S+@%S+$") and principal:lower() or principal,
  }
end

---@param privilege string
---@param principal string # dbt's users write the backticks themselves
---@return vlroute.Grant?
---@return string? fault
function Databricks:as_grant(privilege, principal)
  local quoted = principal:match("^`(.+)`$")
  local grant = spelled(privilege, quoted and quoted:gsub("``", "`") or principal)
  if not PRIVILEGES[grant.privilege] then
    local fault = "%q is no privilege on a view of Databricks', which has select, apply tag, manage and all privileges"
    return nil, fault:format(privilege)
  elseif principal == "" or principal:find("${", 1, true) then
    return nil, ("%q cannot be written as a principal in Databricks' SQL"):format(principal)
  end
  return grant
end

---@param view vlroute.Object
---@param _source vlroute.Object
---@param grant vlroute.Grant
---@return vlroute.Need[]
function Databricks:needs(view, _source, grant)
  return {
    { privilege = "USE CATALOG", principal = grant.principal, catalog = view.catalog },
    { privilege = "USE SCHEMA", principal = grant.principal, catalog = view.catalog, schema = view.schema },
  }
end

---@param objects vlroute.Object[]
---@return table<string, vlroute.Grant[]>
function Databricks:list_grants(objects)
  local grants = {}
  for id, rows in pairs(listing.about(self, QUERIES, objects)) do
    grants[id] = tables.map(rows, function(row)
      return spelled(row[3], row[4])
    end)
  end
  return grants
end

---@param object vlroute.Object
---@param grant vlroute.Grant
---@return string
function Databricks:privilege_on(object, grant)
  local target = object.schema and (object.name and "VIEW " or "SCHEMA ") .. self:name(object)
  return ("%s ON %s"):format(grant.privilege, target or ("CATALOG " .. self:quote(assert(object.catalog))))
end

return Databricks
