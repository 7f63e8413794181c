-- Grants on PostgreSQL.
local dialects = require("vlroute.model.dialects")
local standard = require("vlroute.engines.standard")
local tables = require("vlroute.base.tables")

---@class vlroute.PostgresGrants: vlroute.Engine
local Postgres = {}

Postgres.privileges = { "SELECT", "INSERT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER", "MAINTAIN" }

-- A view's owner comes in a row without a privilege. A grant that several have made counts once.
local ON_VIEWS = [[WITH wanted AS (
    SELECT id, relowner, relacl FROM unnest(ARRAY[%s]::text[], ARRAY[%s]::name[], ARRAY[%s]::name[]) w (id, schema, name)
    JOIN pg_namespace n ON nspname = w.schema JOIN pg_class ON (relnamespace, relname) = (n.oid, w.name))
  SELECT id, pg_get_userbyid(relowner), NULL, NULL FROM wanted
  UNION ALL
  SELECT id, CASE grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(grantee) END, privilege_type, bool_or(is_grantable)
  FROM wanted, aclexplode(relacl) WHERE grantee <> relowner GROUP BY 1, 2, 3 ORDER BY 1, 2, 3]]

local ON_SCHEMAS = [[SELECT id, rolname, 'USAGE' FROM unnest(ARRAY[%s]::text[], ARRAY[%s]::name[]) w (id, schema)
  JOIN pg_namespace n ON nspname = w.schema, (SELECT rolname FROM pg_roles UNION ALL SELECT 'public') r
  WHERE has_schema_privilege(rolname, n.oid, 'USAGE')]]

---SQLMesh and dbt both write a role into SQL as it is given, so a plain word is folded and one in quotes is not.
---Any other text could only be meant exactly.
---@param privilege string
---@param principal string
---@return vlroute.Grant?
---@return string? fault
function Postgres:as_grant(privilege, principal)
  if principal:find("^[%a_\128-\255][%w_$\128-\255]*$") or principal:find('^".+"$') then
    principal = dialects.fold(self.dialect, principal)
  end
  if self.facts.longest and #principal > self.facts.longest then -- the server would cut it short, to another role's
    return nil, ("%q is longer than a role's name can be"):format(principal)
  end
  return standard.as_grant(self, privilege, principal)
end

---@param principal string
---@return string
function Postgres:principal(principal)
  return principal == "public" and "PUBLIC" or self:quote(principal)
end

---@param view vlroute.Object
---@param _source vlroute.Object
---@param grant vlroute.Grant
---@return vlroute.Need[]
function Postgres:needs(view, _source, grant)
  return { { catalog = view.catalog, schema = view.schema, privilege = "USAGE", principal = grant.principal } }
end

---@param engine vlroute.Engine
---@param sql string # with an array for each field
---@param objects vlroute.Object[]
---@param fields string[]
---@return vlroute.Rows
local function ask(engine, sql, objects, fields)
  local arrays = tables.map(fields, function(field)
    local literals = tables.map(objects, function(object)
      return engine:literal(object[field])
    end)
    return table.concat(literals, ",")
  end)
  return objects[1] and engine:query(sql:format(table.unpack(arrays))) or {}
end

---For a schema it gives all who may use it, by whatever right.
---@param objects vlroute.Object[]
---@return table<string, vlroute.Grant[]>
---@return table<string, string> owners
function Postgres:list_grants(objects)
  local views, schemas, grants, owners = {}, {}, {}, {}
  for _, object in ipairs(tables.values(tables.by_id(objects))) do
    if object.schema then
      table.insert(object.name and views or schemas, object)
    end
  end
  local rows = ask(self, ON_VIEWS, views, { "id", "schema", "name" })
  for _, row in ipairs(tables.extend(rows, ask(self, ON_SCHEMAS, schemas, { "id", "schema" }))) do
    if row[3] then
      tables.add_to(grants, row[1], { principal = row[2], privilege = row[3], is_grantable = row[4] == "t" or nil })
    else
      owners[row[1]] = row[2]
    end
  end
  return grants, owners
end

return Postgres
