-- Grants on Trino, where a catalog stores them. Access rules that go by name, in a file or a service, are not its business.
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local standard = require("vlroute.engines.standard")
local tables = require("vlroute.base.tables")

---@class vlroute.TrinoGrants: vlroute.HttpEngine
local Trino = {}

Trino.keeps_grants = false
Trino.privileges = { "SELECT", "INSERT", "UPDATE", "DELETE" }

local SCHEMAS_PER_QUERY = 100 -- given more, Trino reads the whole catalog

local PRIVILEGES = "SELECT table_schema, table_name, privilege_type, is_grantable, grantee_type, grantee,"
  .. " grantor_type, grantor FROM %s.information_schema.table_privileges WHERE table_schema IN (%s)"
local ROLES = "SELECT role_name FROM %s.information_schema.enabled_roles"

---@param principal string
---@return "USER"|"ROLE" type
---@return string name
local function split(principal)
  local prefix, name = principal:match("^(%l+):(.*)$")
  if prefix == "role" or prefix == "user" then
    return prefix:upper(), name
  end
  return "USER", principal
end

---A user is written bare, unless that would be read as another principal.
---@param type string
---@param name string
---@return string
local function spell(type, name)
  return type == "USER" and select(2, split(name)) == name and name or type:lower() .. ":" .. name
end

---Trino puts the name in a GRANT into lower case, even within quotes.
---@param privilege string
---@param principal string
---@return vlroute.Grant?
---@return string? fault
function Trino:as_grant(privilege, principal)
  local type, name = split(resolver.fold(principal, "lower"))
  if name == "" then
    return nil, ("%q names no user or role"):format(principal)
  end
  return standard.as_grant(self, privilege, spell(type, name))
end

---@param principal string
---@return string
function Trino:principal(principal)
  local type, name = split(principal)
  return type .. " " .. self:quote(name)
end

---Where there are grants there are roles, and everyone has the role public.
---@param engine vlroute.HttpEngine
---@param catalog string # in SQL
---@return boolean
local function has_roles(engine, catalog)
  local rows, fault = problems.try(engine.query, engine, ROLES:format(catalog))
  if fault and fault.code ~= "NOT_SUPPORTED" then
    problems.raise(fault)
  end
  return rows ~= nil and rows[1] ~= nil
end

---@param engine vlroute.HttpEngine
---@param catalog string # in SQL
---@param schemas string[] # as literals
---@return vlroute.Rows? # nil if the catalog has no grants
local function privileges_in(engine, catalog, schemas)
  local queries, rows = {}, {}
  for first = 1, #schemas, SCHEMAS_PER_QUERY do
    local some = tables.slice(schemas, first, first + SCHEMAS_PER_QUERY - 1)
    table.insert(queries, PRIVILEGES:format(catalog, table.concat(some, ", ")))
  end
  local answers, fault = problems.try(engine.queries, engine, queries)
  for _, answer in ipairs(answers or {}) do
    tables.extend(rows, answer)
  end
  -- Of the connectors without grants, some refuse the question and some list nothing.
  if not rows[1] and (not fault or fault.code == "NOT_SUPPORTED") and not has_roles(engine, catalog) then
    return nil
  end
  return fault and problems.raise(fault) or rows
end

---Trino lists no grants on schemas, and does not name a view's owner: that is the user who has granted to itself.
---@param objects vlroute.Object[]
---@param catalog string
---@return table<string, vlroute.Grant[]>?
---@return table<string, string>? owners
function Trino:list_grants(objects, catalog)
  local ids, schemas, grants, owners, by_key = {}, {}, {}, {}, {}
  for _, object in ipairs(objects) do
    if object.name then
      local schema = resolver.fold(object.schema, "lower")
      ids[schema .. "\0" .. resolver.fold(object.name, "lower")], schemas[self:literal(schema)] = object.id, true
    end
  end
  local rows = privileges_in(self, self:quote(catalog), tables.keys(schemas))
  if not rows then
    return nil
  end
  for _, row in ipairs(rows) do
    local id, principal = ids[row[1] .. "\0" .. row[2]], spell(row[5], row[6])
    if id and row[5] == "USER" and row[7] == "USER" and row[6] == row[8] then
      owners[id] = principal
    elseif id then
      local key = table.concat({ id, row[3], principal }, "\0") -- a grant that several have made counts once
      if not by_key[key] then
        by_key[key] = { privilege = row[3], principal = principal }
        tables.add_to(grants, id, by_key[key])
      end
      by_key[key].is_grantable = by_key[key].is_grantable or row[4] == "YES" or nil
    end
  end
  return grants, owners
end

return Trino
