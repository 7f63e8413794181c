-- Trino, through its client protocol. It has no transactions, so a view gets its mark in the statement that makes it.
local HttpEngine = require("vlroute.engines.http.engine")
local connect = require("vlroute.engines.trino.client")
local list_catalogs = require("vlroute.engines.trino.listing")
local problems = require("vlroute.base.problems")
local regex = require("vlroute.native.regex")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")
local views = require("vlroute.engines.trino.views")

---@class vlroute.TrinoEngine: vlroute.TrinoGrants
---@field client vlroute.Client?
---@field private replacers table<string, true>?
local Trino = tables.merge(HttpEngine, require("vlroute.engines.trino.grants"))

Trino.comments_columns = true

Trino.add_protections = views.add_protections
Trino.list_catalogs = list_catalogs
Trino.publish = views.publish

local REPLACERS = "SELECT catalog_name FROM system.metadata.catalogs"
  .. " WHERE connector_name = 'iceberg' AND TRY_CAST(split_part(version(), '-', 1) AS integer) >= 431"

---@return vlroute.Client
function Trino:connect()
  self.client = self.client or connect(self.gateway, self.settings, self.env)
  return self.client
end

---@param sql string
---@param execution vlroute.Execution
---@return vlroute.Rows
function Trino:execute(sql, execution)
  local client, rows = self:connect(), {}
  -- Both requests may be repeated: a statement starts only when its first page is asked for,
  -- and the last page can be asked for again.
  local request = { path = "/v1/statement", body = sql, is_repeatable = true }
  repeat
    local response = client:request(request)
    local page = response.status == 200 and response.json
    if not page or not page.id then
      return client:reject(response)
    end
    execution.handle = page.nextUri
    if page.error then
      problems.raise({
        message = ("%s (%s)"):format(page.error.message, page.error.errorName),
        code = page.error.errorName,
      })
    end
    tables.extend(rows, page.data or {})
    request = { path = page.nextUri }
  until not page.nextUri
  return self:as_text(rows)
end

---@param sql string
---@param step vlroute.Step?
---@return vlroute.Rows
function Trino:supervise(sql, step)
  if not views.is_optional(sql) then
    return HttpEngine.supervise(self, sql, step)
  end
  local rows, fault = problems.try(HttpEngine.supervise, self, sql, step)
  return fault and not views.REFUSALS[fault.code] and problems.raise(fault) or rows or {}
end

---@param next_uri string
function Trino:cancel(next_uri)
  self:connect():request({ method = "DELETE", path = next_uri })
end

---@param catalog vlroute.Object
---@param schemas string[]?
---@param is_brief boolean?
---@return vlroute.Listing?
function Trino:list(catalog, schemas, is_brief)
  local request = { engine = self, catalog = catalog, schemas = schemas, is_brief = is_brief } ---@type vlroute.ListingRequest
  list_catalogs(self, { request })
  return request.fault and problems.raise(request.fault) or request.listing
end

---Does a catalog have CREATE OR REPLACE TABLE? A plan's preview, which never connects, takes it that none has.
---@param catalog string?
---@return boolean
function Trino:replaces_tables(catalog)
  if self.client and not self.replacers then
    self.replacers = tables.set(tables.map(self:query(REPLACERS), function(row)
      return row[1]
    end))
  end
  return self.replacers ~= nil and self.replacers[catalog] == true
end

---Where the first pattern of SQLMesh's `schema_location_mapping` to match puts a schema.
---@param schema vlroute.Container
---@return string?
function Trino:location(schema)
  local mapping = assert(self.gateway.connection):get("schema_location_mapping")
  if not mapping or mapping.type ~= "map" then
    return nil
  end
  for pattern, location in mapping:entries() do
    local matches, reason = regex.matches_start(pattern, schema.catalog .. "." .. schema.schema)
    if reason or not (location.text or ""):find("@{schema_name}", 1, true) then
      problems.raise({
        origin = location:origin(),
        message = "schema_location_mapping: " .. (reason or "this location lacks @{schema_name}"),
        help = "map a regular expression to a location such as s3://bucket/@{catalog_name}/@{schema_name}",
      })
    elseif matches then
      return (location.text:gsub("@{([%l_]+)}", { schema_name = schema.schema, catalog_name = schema.catalog }))
    end
  end
end

---@param schema vlroute.Container
---@return string[]
function Trino:create_schema(schema)
  local location = self:location(schema)
  local properties = location and (" WITH (location = %s)"):format(self:literal(location)) or ""
  return { "CREATE SCHEMA IF NOT EXISTS " .. self:name(schema) .. properties }
end

---@param type "TABLE"|"VIEW"
---@param object vlroute.Relation
---@param comment string
---@param query string
---@param security string? # a view's clause, after a space
---@return string[]
function Trino:replace(type, object, comment, query, security)
  local head = ("CREATE OR REPLACE %s %s COMMENT %s"):format(type, self:name(object), self:literal(comment))
  return { ("%s%s AS\n%s"):format(head, security or "", query) }
end

---The names that a table has while it is built again: of its new rows, and of its old ones.
---@param object vlroute.Relation
---@return vlroute.Relation next
---@return vlroute.Relation previous
local function passing_names(object)
  local suffix = resolver.hash(object.name):sub(1, 16)
  return tables.merge(object, { name = "next__" .. suffix }), tables.merge(object, { name = "previous__" .. suffix })
end

---@param ... vlroute.Relation
---@return string[]
function Trino:drop_tables(...)
  return tables.map({ ... }, function(object)
    return "DROP TABLE IF EXISTS " .. self:name(object)
  end)
end

---A table takes with it whatever a rebuild that was cut short has left.
---@param object vlroute.Relation
---@param type "table"|"view"
---@return string[]
function Trino:drop(object, type)
  if type == "view" then
    return { "DROP VIEW IF EXISTS " .. self:name(object) }
  end
  local next_table, previous = passing_names(object)
  return self:drop_tables(next_table, previous, object)
end

---Some connectors show a table before it has all its rows, so the mark comes last.
---@param build vlroute.Build
---@param target vlroute.Relation
---@return string[]
function Trino:fill(build, target)
  return tables.extend(self:create_unmarked("CREATE", build, target), self:comment(target, "table", build.comment))
end

---The old table is renamed rather than dropped, so that a connector which cannot rename fails with it whole.
---@param build vlroute.Build
---@return string[]
function Trino:swap(build)
  local next_table, previous = passing_names(build.table)
  local statements = tables.extend(self:drop_tables(next_table, previous), self:fill(build, next_table))
  return tables.extend(statements, {
    ("ALTER TABLE IF EXISTS %s RENAME TO %s"):format(self:name(build.table), self:name(previous)),
    ("ALTER TABLE %s RENAME TO %s"):format(self:name(next_table), self:name(build.table)),
    self:drop_tables(previous)[1],
  })
end

---@param build vlroute.Build
---@return string[]
function Trino:build(build)
  local target = build.table
  if build.type == "view" then
    return self:replace("VIEW", target, build.comment, build.query)
  elseif build.query and self:replaces_tables(target.catalog) then
    return self:replace("TABLE", target, build.comment, build.query)
  elseif build.existing then
    return self:swap(build)
  end
  return tables.extend(self:drop_tables(target), self:fill(build, target))
end

return Trino
