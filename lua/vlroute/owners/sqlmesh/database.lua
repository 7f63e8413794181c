-- SQLMesh's state, from its own tables. It only reads, and holds a connection no longer than one call.
local checksums = require("vlroute.native.codes")
local dialects = require("vlroute.model.dialects")
local problems = require("vlroute.base.problems")
local engines = require("vlroute.engines")
local fs = require("vlroute.base.fs")
local json = require("vlroute.native.json")
local records = require("vlroute.owners.sqlmesh.records")
local resolver = require("vlroute.native.resolver")
local shape = require("vlroute.base.shape")
local tables = require("vlroute.base.tables")

---@class vlroute.SqlmeshDatabase: vlroute.SqlmeshState
---@field private engine vlroute.Engine
---@field private catalog string?
---@field private schema string
---@field private snapshot_fields vlroute.DecodeOptions
---@field private fetched table<string, vlroute.SqlmeshRows|false> # by the environment's name
local Database = {}
Database.__index = Database

---All that the tables say of one environment.
---@class vlroute.SqlmeshRows
---@field record vlroute.SqlmeshEnvironment
---@field digest string # a hash of the rows that the other fields are from
---@field snapshots table<string, vlroute.SnapshotRow>? # by name, until they are decoded into the record

---@alias vlroute.SnapshotRow {text: string|false, unpaused_ts: string|false, has_intervals: boolean}

---The engines that vlroute connects to and SQLMesh can keep state on, each with the schema that an empty state_schema means.
Database.DEFAULT_SCHEMAS =
  { duckdb = "main", postgres = "public", databricks = "default", snowflake = "PUBLIC", bigquery = "sqlmesh" }

---Those that answer over HTTP, in results of a limited size.
Database.CLOUDS = tables.words("databricks snowflake bigquery")

local VALUES_PER_QUERY, VALUES_PER_CLOUD_QUERY = 2000, 200
local ENVIRONMENT_FIELDS = shape.only(records.ENVIRONMENT)

---Closing is what lets SQLMesh, or an apply, write DuckDB's files again.
function Database:__close()
  self.engine:close()
end

---SQLMesh quotes the names of its tables and columns, so they are in lower case on Snowflake too.
---@param template string # with `name` for a column and {name} for a table
---@return string
function Database:sql(template)
  local engine = self.engine
  return (
    template:gsub("([`{])([%l_]+)[`}]", function(mark, name)
      return mark == "`" and engine:quote(name)
        or engine:name({ catalog = self.catalog, schema = self.schema, name = name })
    end)
  )
end

---@return boolean
function Database:is_listed()
  local engine = self.engine
  local catalog = engines.object(engine, { catalog = self.catalog }, engine:site(self.catalog))
  local listing = engine:list(catalog, { self.schema }, true)
  return tables.filter(listing and listing.objects or {}, function(listed)
    return listed.name == "_versions"
  end)[1] ~= nil
end

---@return boolean
function Database:exists()
  local engine = self.engine
  if Database.CLOUDS[engine.gateway.type] then
    return self:is_listed()
  elseif engine.gateway.type == "duckdb" then -- a look at the disk saves loading the library
    local site = engine:site(self.catalog)
    if site:find("^:memory:") or not (site:find("^%w+:") or fs.is_file(site)) then
      return false
    end
  end
  local schema = engine:literal(self.schema)
  local catalog = self.catalog and engine:literal(self.catalog) or "current_database()"
  -- DuckDB lists all of a catalog's views to find one table, so the schema is asked for first.
  local schemas = "SELECT 1 FROM information_schema.schemata WHERE catalog_name = %s AND schema_name = %s"
  local versions = "SELECT 1 FROM information_schema.tables WHERE table_catalog = %s AND table_schema = %s"
    .. " AND table_name = '_versions'"
  return #engine:query(schemas:format(catalog, schema)) > 0 and #engine:query(versions:format(catalog, schema)) > 0
end

---@param gateway vlroute.Gateway
---@return string? # the one that holds the state; nil where a connection has only one
local function catalog_of(gateway)
  local facts = assert(gateway.facts)
  if gateway.type == "duckdb" then
    return (gateway.catalog.value:gsub('^"(.*)"$', "%1"))
  elseif facts.catalogs == "many" and not gateway.catalog then
    problems.raise({
      origin = gateway.origin,
      message = ("only the server knows in which catalog of gateway %q SQLMesh keeps its state"):format(gateway.name),
      help = ("write it down as `%s` in this connection, or in vlroute.yaml"):format(facts.catalog_key),
    })
  end
  return facts.catalogs == "many" and dialects.fold(dialects.get(facts.dialect), gateway.catalog.value) or nil
end

---@param gateway vlroute.Gateway # its engine is left read-only, until a warehouse is opened on it
---@param schema string
---@param title string
---@param env table<string, string>
---@param wanted string? # an environment to fetch while the connection is open
---@return vlroute.SqlmeshState? # nil if SQLMesh has no state there
function Database.open(gateway, schema, title, env, wanted)
  local engine = engines.of(gateway)
  engine.env, engine.is_read_only = env, true
  local self <close> = setmetatable({
    title = title,
    is_whole = true,
    engine = engine,
    catalog = catalog_of(gateway),
    schema = schema ~= "" and schema or Database.DEFAULT_SCHEMAS[gateway.type],
    snapshot_fields = { only = records.SNAPSHOT_FIELDS },
    fetched = {},
  }, Database)
  local versions = self:exists() and engine:query(self:sql("SELECT `schema_version` FROM {_versions}"))[1]
  if not versions then
    return nil
  end
  self.schema_version = math.tointeger(tonumber(versions[1] or "")) or records.fail(title, "it has no schema_version")
  if wanted and self.schema_version >= records.OLDEST_SCHEMA then
    self:fetch(wanted)
  end
  return self
end

---@return table<string, number>
function Database:expiries()
  local _ <close> = self
  local expiries = {}
  for _, row in ipairs(self.engine:query(self:sql("SELECT `name`, `expiration_ts` FROM {_environments}"))) do
    expiries[row[1]] = tonumber(row[2] or "") or math.huge
  end
  return expiries
end

---@param text string|false
---@param options vlroute.DecodeOptions
---@return any
function Database:decode(text, options)
  local value, reason = json.decode(text or "null", options)
  if reason then
    records.fail(self.title, "a record is not valid JSON: " .. reason)
  end
  return value ~= json.null and value or nil
end

---Runs a query that ends in IN for each batch of the values.
---@param query string
---@param values table<string, true>
---@param take fun(row: any[])
function Database:each_row(query, values, take)
  local literals = tables.map(tables.keys(values), function(value)
    return self.engine:literal(value)
  end)
  local batch = Database.CLOUDS[self.engine.gateway.type] and VALUES_PER_CLOUD_QUERY or VALUES_PER_QUERY
  for first = 1, #literals, batch do
    local list = table.concat(literals, ", ", first, math.min(#literals, first + batch - 1))
    for _, row in ipairs(self.engine:query(("%s (%s)"):format(self:sql(query), list))) do
      take(row)
    end
  end
end

---@param name string
---@return vlroute.SqlmeshEnvironment? # without its entries' snapshots
---@return (string|false)[] # the row that it is from
function Database:fetch_record(name)
  local query = "SELECT `snapshots`, `promoted_snapshot_ids`, `start_at`, `finalized_ts`, `expiration_ts`, `suffix_target`,"
    .. " `catalog_name_override`, CASE WHEN `normalize_name` THEN 1 ELSE 0 END FROM {_environments} WHERE `name` = "
  local row = self.engine:query(self:sql(query) .. self.engine:literal(name))[1]
  return row and records.checked("environment", {
    name = name,
    snapshots = self:decode(row[1], { only = ENVIRONMENT_FIELDS.snapshots }),
    promoted_snapshot_ids = self:decode(row[2], { only = ENVIRONMENT_FIELDS.promoted_snapshot_ids }),
    start_at = row[3] or nil,
    finalized_ts = tonumber(row[4] or ""),
    expiration_ts = tonumber(row[5] or ""),
    suffix_target = row[6] or nil,
    catalog_name_override = row[7] or nil,
    normalize_name = row[8] == "1",
  }, self.title),
    row
end

---Which versions have data in their main tables.
---@param environment vlroute.SqlmeshEnvironment
---@return table<string, true> # by name and version
function Database:filled(environment)
  local versions, filled = {}, {}
  if environment.name == "prod" then -- it has no use for them
    return filled
  end
  for _, entry in ipairs(environment.snapshots) do
    versions[entry.version] = true
  end
  local query = "SELECT DISTINCT `name`, `version` FROM {_intervals} WHERE NOT `is_dev` AND NOT `is_removed`"
    .. " AND NOT COALESCE(`is_pending_restatement`, FALSE) AND `version` IN"
  self:each_row(query, versions, function(row)
    filled[("%s %s"):format(row[1], row[2])] = true
  end)
  return filled
end

---Reads only the environment's own snapshots: the table also holds every other version of the last week.
---@param environment vlroute.SqlmeshEnvironment
---@return table<string, vlroute.SnapshotRow> # by name
function Database:fetch_snapshots(environment)
  local filled = self:filled(environment)
  local identifier_of, identifiers, found = {}, {}, {}
  for _, entry in ipairs(environment.snapshots) do
    identifier_of[entry.name] = tostring(checksums.crc32(records.version_text(entry.fingerprint)))
    identifiers[identifier_of[entry.name]] = true
  end
  local query =
    "SELECT `name`, `identifier`, `version`, `unpaused_ts`, `snapshot` FROM {_snapshots} WHERE `identifier` IN"
  self:each_row(query, identifiers, function(row)
    local name, identifier, version, unpaused_ts, text = table.unpack(row)
    if identifier_of[name] == identifier then
      local has_intervals = filled[("%s %s"):format(name, version)] or false
      found[name] = { text = text, unpaused_ts = unpaused_ts, has_intervals = has_intervals }
    end
  end)
  return found
end

---@param record vlroute.SqlmeshEnvironment
---@param row (string|false)[] # its own
---@param snapshots table<string, vlroute.SnapshotRow>
---@return string
local function digest_of(record, row, snapshots)
  local hashes = tables.map(row, function(cell)
    return resolver.hash(cell and "text" or "null", cell or "")
  end)
  for _, entry in ipairs(record.snapshots) do
    local found = snapshots[entry.name] or {}
    hashes[#hashes + 1] = resolver.hash(found.text or "", found.unpaused_ts or "", tostring(found.has_intervals))
  end
  return resolver.hash(hashes)
end

---Each environment is fetched once, so that all the projects of a run see the same.
---@param name string
---@return vlroute.SqlmeshRows?
function Database:fetch(name)
  if self.fetched[name] == nil then
    local _ <close> = self
    local record, row = self:fetch_record(name)
    local snapshots = record and self:fetch_snapshots(record) or {}
    self.fetched[name] = record
        and { record = record, snapshots = snapshots, digest = digest_of(record, row, snapshots) }
      or false
  end
  return self.fetched[name] or nil
end

---@param name string
---@return vlroute.SqlmeshEnvironment?
function Database:record(name)
  return (self:fetch(name) or {}).record
end

---@param name string
---@return string
function Database:digest(name)
  return (self:fetch(name) or {}).digest or ""
end

---@param row vlroute.SnapshotRow
---@return vlroute.SqlmeshSnapshot
function Database:snapshot(row)
  local snapshot = records.checked("snapshot", self:decode(row.text, self.snapshot_fields), self.title)
  snapshot.has_intervals, snapshot.unpaused_ts = row.has_intervals, tonumber(row.unpaused_ts or "")
  return snapshot
end

---@param name string
---@return vlroute.SqlmeshEnvironment?
function Database:environment(name)
  local rows = self:fetch(name)
  if rows and rows.snapshots then
    records.join(rows.record, function(entry)
      return rows.snapshots[entry.name] and self:snapshot(rows.snapshots[entry.name])
    end, self.title)
    rows.snapshots = nil
  end
  return rows and rows.record
end

return Database
