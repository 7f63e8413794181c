-- Grants on Snowflake. A principal is a role's name as SQL has it, or `database_role:` and such a name.
local dialects = require("vlroute.model.dialects")
local listing = require("vlroute.engines.cloud.listing")
local tables = require("vlroute.base.tables")

---@class vlroute.SnowflakeGrants: vlroute.BulkEngine
local Snowflake = {}

local DATABASE_ROLE = "database_role:"
local PRIVILEGES = tables.words("SELECT REFERENCES")

local QUERIES = {
  "SELECT table_schema, table_name, privilege_type, grantee, granted_to, is_grantable "
    .. "FROM $information.table_privileges WHERE table_schema IN ($schemas) AND privilege_type <> 'OWNERSHIP'",
  "SELECT CASE WHEN object_type = 'SCHEMA' THEN object_name ELSE '' END, '', "
    .. "privilege_type, grantee, granted_to, is_grantable FROM $information.object_privileges "
    .. "WHERE privilege_type <> 'OWNERSHIP' AND (object_type = 'DATABASE' AND object_name = $catalog "
    .. "OR object_type = 'SCHEMA' AND object_catalog = $catalog AND object_name IN ($schemas))",
}

---@param engine vlroute.Engine
---@param name string # exact
---@return string # in quotes only if it needs them
local function spelled(engine, name)
  return name:find("^[%u_][%u%d_$]*$") and name or engine:quote(name)
end

---@param engine vlroute.Engine
---@param principal string
---@return string kind # "" for a role
---@return string name # exact
local function split(engine, principal)
  local kind, name = principal:match("^([%a_]+:)(.*)$")
  return (kind or ""):lower(), dialects.fold(engine.dialect, name or principal)
end

---@param privilege string
---@param principal string
---@return vlroute.Grant?
---@return string? fault
function Snowflake:as_grant(privilege, principal)
  local kind, name = split(self, principal)
  if not PRIVILEGES[privilege:upper()] then
    return nil, ("%q is no privilege on a view of Snowflake's, which has select and references"):format(privilege)
  elseif name == "" or kind ~= "" and kind ~= DATABASE_ROLE then
    local fault = "%q is neither a role nor database_role:NAME; to reach a share, give it a database role"
    return nil, fault:format(principal)
  end
  return { privilege = privilege:upper(), principal = kind .. spelled(self, name) }
end

---@param view vlroute.Object
---@param _source vlroute.Object
---@param grant vlroute.Grant
---@return vlroute.Need[]
function Snowflake:needs(view, _source, grant)
  local on_database = { privilege = "USAGE", principal = grant.principal, catalog = view.catalog }
  local on_schema = tables.merge(on_database, { schema = view.schema })
  -- A database role has the use of its database from the start.
  return split(self, grant.principal) == DATABASE_ROLE and { on_schema } or { on_database, on_schema }
end

---@param objects vlroute.Object[]
---@return table<string, vlroute.Grant[]>
function Snowflake:list_grants(objects)
  local grants = {}
  for id, rows in pairs(listing.about(self, QUERIES, objects)) do
    local qualifier = objects[1].catalog .. "."
    grants[id] = tables.map(rows, function(row)
      local kind, name = (row[5] or "ROLE"):lower():gsub(" ", "_") .. ":", row[4] or ""
      if kind == DATABASE_ROLE and name:sub(1, #qualifier) == qualifier then
        name = name:sub(#qualifier + 1)
      end
      local principal = (kind == "role:" and "" or kind) .. spelled(self, name)
      return { privilege = row[3], principal = principal, is_grantable = row[6] == "YES" or nil }
    end)
  end
  return grants
end

---@param engine vlroute.Engine
---@param template string
---@param object vlroute.Object
---@param grant vlroute.Grant
---@return string[]
local function statements(engine, template, object, grant)
  local database, kind, name = engine:quote(assert(object.catalog)), split(engine, grant.principal)
  local target = object.schema and (object.name and "VIEW " or "SCHEMA ") .. engine:name(object)
  local grantee = (kind == DATABASE_ROLE and "DATABASE ROLE " .. database .. "." or "ROLE ") .. engine:quote(name)
  return { template:format(grant.privilege, target or ("DATABASE " .. database), grantee) }
end

---@param object vlroute.Object
---@param grant vlroute.Grant
---@return string[]
function Snowflake:grant(object, grant)
  return statements(self, "GRANT %s ON %s TO %s" .. (grant.is_grantable and " WITH GRANT OPTION" or ""), object, grant)
end

---@param view vlroute.Object
---@param grant vlroute.Grant
---@return string[]
function Snowflake:revoke(view, grant)
  return statements(self, "REVOKE %s ON %s FROM %s", view, grant)
end

return Snowflake
