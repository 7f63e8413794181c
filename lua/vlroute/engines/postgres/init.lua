-- PostgreSQL. A connection has one catalog, DDL is transactional, and a view holds on to its table.
local Session = require("vlroute.engines.postgres.session")
local blocks = require("vlroute.engines.postgres.blocks")
local dialects = require("vlroute.model.dialects")
local run = require("vlroute.engines.postgres.runner")
local setting = require("vlroute.engines.setting")
local standard = require("vlroute.engines.standard")
local tables = require("vlroute.base.tables")
local views = require("vlroute.engines.postgres.views")

---@class vlroute.PostgresListed: vlroute.Listed
---@field oid string?
---@field options string? # a view's, such as security_barrier=true

---@class vlroute.PostgresEngine: vlroute.PostgresGrants
---@field session vlroute.PostgresSession?
local Postgres = tables.merge(require("vlroute.engines.postgres.grants"))

Postgres.comments_columns = true
Postgres.builds_atomically = true
Postgres.types = tables.merge(standard.types, { text = "TEXT", float = "DOUBLE PRECISION" })

Postgres.add_protections = views.add_protections
Postgres.publish = views.publish

local LOCK_TIMEOUT = "10s"
local DEFINITIONS_AT_ONCE = 500 -- reading one locks its table until the statement ends

local OBJECTS = [[SELECT c.oid, nspname, relname, relkind, description,
  (SELECT string_agg(format('%%I=%%L', option_name, option_value), ', ') FROM pg_options_to_table(reloptions))
  FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
  LEFT JOIN pg_description d ON (objoid, classoid, objsubid) = (c.oid, 'pg_class'::regclass, 0) WHERE %s]]

-- A collation counts as part of a column's type, since a view cannot change either.
local COLUMNS = [[SELECT attrelid, attname, format_type(atttypid, atttypmod)
    || CASE WHEN attcollation = typcollation THEN '' ELSE ' COLLATE ' || quote_ident(collname) END, description
  FROM pg_attribute JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = relnamespace
  JOIN pg_type t ON t.oid = atttypid LEFT JOIN pg_collation l ON l.oid = attcollation
  LEFT JOIN pg_description d ON (objoid, classoid, objsubid) = (attrelid, 'pg_class'::regclass, attnum)
  WHERE attnum > 0 AND NOT attisdropped AND %s ORDER BY attrelid, attnum]]

local USERS_SCHEMAS = "nspname !~ '^pg_' AND nspname <> 'information_schema'"

---@param key string
---@return string?
function Postgres:setting(key)
  return setting(assert(self.gateway.connection), key)
end

---@return string
function Postgres:database()
  return self:setting("database") or self:setting("dbname") or ""
end

---@return string
function Postgres:identity()
  local host, port = self:setting("host") or "", self:setting("port") or 5432
  return ("%s:%s/%s/%s"):format(self.gateway.type, host, port, self:database())
end

---Models know the database by its folded name.
---@param catalog string?
---@return boolean
function Postgres:is_own(catalog)
  return not catalog or catalog == self:database() or catalog == dialects.fold(self.dialect, self:database())
end

---@param relation {catalog: string?, schema: string?, name: string?}
---@return string
function Postgres:name(relation)
  if self:is_own(relation.catalog) then
    relation = { schema = relation.schema, name = relation.name }
  end
  return standard.name(self, relation)
end

---@return string
function Postgres:cannot_create()
  return ("a PostgreSQL connection reaches only its own database, %s"):format(self:database())
end

---@return vlroute.PostgresSession
function Postgres:connect()
  if self.session and self.session:is_alive() then
    return self.session
  end
  self:close()
  local session = Session.open(assert(self.gateway.connection))
  for name, value in pairs({ lock_timeout = self:lock_timeout(), search_path = self:setting("search_path") }) do
    session:query(("SELECT set_config('%s', %s, false)"):format(name, self:literal(value)))
  end
  -- So that the server stops the query of a runner that was killed. Not every server can.
  session:try("SET client_connection_check_interval = '2s'")
  if self.is_read_only then
    session:query("SET default_transaction_read_only = on")
  end
  self.session = session
  return session
end

---@return string
function Postgres:lock_timeout()
  return self:setting("lock_timeout") or LOCK_TIMEOUT
end

function Postgres:close()
  if self.session then
    self.session:close()
    self.session = nil
  end
end

---@param sql string
---@return vlroute.Rows
function Postgres:query(sql)
  return self:connect():query(sql, { is_cancellable = true })
end

---@param oids string[] # of views
---@param by_oid table<string, vlroute.Listed>
function Postgres:add_definitions(oids, by_oid)
  for first = 1, #oids, DEFINITIONS_AT_ONCE do
    local some = table.concat(oids, ",", first, math.min(first + DEFINITIONS_AT_ONCE - 1, #oids))
    for _, row in ipairs(self:query(("SELECT o, pg_get_viewdef(o) FROM unnest('{%s}'::oid[]) o"):format(some))) do
      by_oid[row[1]].sql = row[2] or nil
    end
  end
end

---@param schemas string[]? # all the users' if nil
---@return string # a condition on pg_class and pg_namespace
local function relations_in(schemas)
  local in_schemas = USERS_SCHEMAS
  if schemas then
    in_schemas = ("nspname = ANY (ARRAY[%s]::text[])"):format(table.concat(tables.map(schemas, Session.literal), ", "))
  end
  return "relkind IN ('r', 'p', 'f', 'm', 'S', 'v') AND " .. in_schemas
end

---@param catalog vlroute.Object
---@param schemas string[]?
---@return vlroute.Listing?
function Postgres:list(catalog, schemas)
  if not self:is_own(catalog.catalog) then
    return nil
  end
  local wanted = relations_in(schemas)
  local objects, by_oid, to_read = {}, {}, {}
  for i, row in ipairs(self:query(OBJECTS:format(wanted))) do
    local oid, schema, name, kind, comment, options = table.unpack(row)
    objects[i] = {
      oid = oid,
      schema = schema,
      name = name,
      type = kind == "v" and "view" or "table",
      comment = comment or nil,
      options = options or nil,
      columns = {},
    }
    by_oid[oid] = objects[i]
    if kind == "v" and (not schemas or comment and comment:find("vlroute:", 1, true)) then
      table.insert(to_read, oid)
    end
  end
  for _, row in ipairs(self:query(COLUMNS:format(wanted))) do
    local object = by_oid[row[1]]
    if object then -- or it was made between the two queries
      table.insert(object.columns, { name = row[2], type = row[3], comment = row[4] or nil })
    end
  end
  self:add_definitions(to_read, by_oid)
  return {
    schemas = tables.map(self:query("SELECT nspname FROM pg_namespace WHERE " .. USERS_SCHEMAS), function(row)
      return row[1]
    end),
    objects = objects,
  }
end

---@param build vlroute.Build
---@return string[]
function Postgres:build(build)
  local mark = self:comment(build.table, build.type, build.comment)
  if not build.existing then
    return tables.join(self:create_unmarked("CREATE", build, build.table), mark)
  end
  local staged = { schema = build.table.schema, name = "vlroute_next_" .. build.table.id }
  local take_over = blocks.take_over(self:name(build.table), build.table.name, self:name(staged))
  return tables.join(self:create_unmarked("CREATE", build, staged), { take_over }, mark)
end

---@param steps vlroute.Step[]
---@param proceed fun(step: vlroute.Step): boolean
function Postgres:run(steps, proceed)
  if steps[1] then
    run(self:connect(), self:lock_timeout(), steps, proceed)
  end
end

return Postgres
