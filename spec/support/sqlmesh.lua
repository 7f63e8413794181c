-- A stand-in for SQLMesh: the state that its plans would leave, as an export or as tables, and the objects in DuckDB.
--
--   local mesh = Mesh.new():plan("prod", { { "db.s.m", version = "1" } })
--   mesh:export(box):build(box)
--
-- A model is its name, with any fields of an environment's entry, and `node`, `live`, `filled`, `reads`,
-- `hidden` (not promoted) and `preview` (its view is on the dev table). Its one row holds its table's name.
local checksums = require("vlroute.native.codes")
local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")

local Mesh = {}
Mesh.__index = Mesh

Mesh.NOW, Mesh.NOW_MS = "2030-01-01T00:00:00Z", 1893456000000
Mesh.DAY_MS = 86400000

function Mesh.new()
  return setmetatable({ schema_version = 100, environments = {}, models = {}, snapshots = {} }, Mesh)
end

local function quoted(name)
  return name:find('^"') and name or '"' .. name:gsub("%.", '"."') .. '"'
end

local function entry_of(model)
  local version = model.version or "1"
  local entry = tables.merge({
    version = version,
    dev_version = "9" .. version,
    physical_schema = "sqlmesh__" .. (model[1]:match("%.(%w+)%.") or "s"),
    kind_name = "FULL",
    node_type = "model",
    change_category = 1,
  }, model)
  entry.name = quoted(model[1])
  entry.fingerprint = {
    data_hash = version,
    metadata_hash = tostring(checksums.crc32(json.encode({ entry.dev_version, model.node }))),
    parent_data_hash = "0",
    parent_metadata_hash = "0",
  }
  entry.parents = tables.map(model.reads or {}, function(parent)
    return { name = quoted(parent) }
  end)
  for _, own in ipairs({ 1, "node", "live", "filled", "reads", "hidden", "preview" }) do
    entry[own] = nil
  end
  return entry
end

local function identifier(entry)
  local fingerprint = entry.fingerprint
  return tostring(checksums.crc32(("%s;%s;0;0"):format(fingerprint.data_hash, fingerprint.metadata_hash)))
end

-- Sets what an environment holds. `fields` are the environment's own; false leaves one out.
function Mesh:plan(name, models, fields)
  local is_prod = name == "prod"
  local environment = {
    name = name,
    start_at = "2024-01-01",
    finalized_ts = Mesh.NOW_MS,
    expiration_ts = not is_prod and Mesh.NOW_MS + 3 * Mesh.DAY_MS or nil,
    suffix_target = "schema",
    normalize_name = true,
    snapshots = tables.list(),
    promoted_snapshot_ids = not is_prod and tables.list() or nil,
  }
  for _, model in ipairs(models) do
    local entry = entry_of(model)
    local key = entry.name .. identifier(entry)
    table.insert(environment.snapshots, entry)
    if not is_prod and not model.hidden then
      table.insert(environment.promoted_snapshot_ids, { name = entry.name, identifier = identifier(entry) })
    end
    self.snapshots[key] = self.snapshots[key]
      or {
        name = entry.name,
        fingerprint = entry.fingerprint,
        version = entry.version,
        unpaused_ts = (is_prod or model.live) and Mesh.NOW_MS or nil,
        intervals = tables.list({ (is_prod or model.filled) and { 0, Mesh.NOW_MS } or nil }),
        node = tables.merge({ project = "a", start = "2024-01-01", query = "SELECT 'private'" }, model.node),
      }
  end
  for field, value in pairs(fields or {}) do
    environment[field] = value
    if value == false and field ~= "normalize_name" then
      environment[field] = nil
    end
  end
  self.environments[name], self.models[name] = environment, models
  return self
end

function Mesh:export(box, file)
  local export = {
    metadata = { file_version = 1, importable = true },
    versions = { schema_version = self.schema_version },
    snapshots = tables.list(),
    environments = {},
  }
  for _, snapshot in tables.sorted(self.snapshots) do
    table.insert(export.snapshots, snapshot)
  end
  for name, environment in pairs(self.environments) do
    export.environments[name] = { environment = environment }
  end
  box:write({ [file or "state.json"] = json.encode(export) })
  return self
end

local function insert(table_name, count, ...)
  local cells = { ... }
  for i = 1, count do
    local value = type(cells[i]) == "table" and json.encode(cells[i]) or cells[i]
    cells[i] = type(value) == "string" and "'" .. value:gsub("'", "''") .. "'"
      or value == nil and "NULL"
      or tostring(value)
  end
  return ("INSERT INTO {schema}.%s VALUES (%s)"):format(table_name, table.concat(cells, ", "))
end

local STATE_TABLES = [[
DROP SCHEMA IF EXISTS {schema} CASCADE; CREATE SCHEMA {schema};
CREATE TABLE {schema}._versions (schema_version INT);
CREATE TABLE {schema}._environments (name TEXT, snapshots TEXT, promoted_snapshot_ids TEXT, start_at TEXT,
  finalized_ts BIGINT, expiration_ts BIGINT, suffix_target TEXT, catalog_name_override TEXT, normalize_name BOOLEAN);
CREATE TABLE {schema}._snapshots (name TEXT, identifier TEXT, version TEXT, unpaused_ts BIGINT, snapshot TEXT);
CREATE TABLE {schema}._intervals (name TEXT, version TEXT, is_dev BOOLEAN, is_removed BOOLEAN, is_pending_restatement BOOLEAN)]]

-- The script that writes the state tables into a schema, on DuckDB or PostgreSQL.
function Mesh:state_sql(schema)
  local statements = { STATE_TABLES, insert("_versions", 1, self.schema_version) }
  for name, e in pairs(self.environments) do
    -- stylua: ignore
    table.insert(statements, insert("_environments", 9, name, e.snapshots, e.promoted_snapshot_ids, e.start_at,
      e.finalized_ts, e.expiration_ts, e.suffix_target, e.catalog_name_override, e.normalize_name))
  end
  for _, s in pairs(self.snapshots) do
    local stored = { name = s.name, fingerprint = s.fingerprint, node = s.node }
    table.insert(statements, insert("_snapshots", 5, s.name, identifier(s), s.version, s.unpaused_ts, stored))
    table.insert(statements, insert("_intervals", 5, s.name, s.version, not s.intervals[1], false, false))
  end
  return (table.concat(statements, ";\n"):gsub("{schema}", schema))
end

-- Writes the state tables into a DuckDB file: by default the warehouse's, db.duckdb.
function Mesh:store(box, schema)
  schema = schema or "db.sqlmesh"
  box:sql(self:state_sql(schema), schema:match("^%w+") .. ".duckdb")
  return self
end

local BUILD = [[
CREATE SCHEMA IF NOT EXISTS {catalog}.sqlmesh__{schema}; CREATE SCHEMA IF NOT EXISTS {catalog}.{view_schema};
CREATE TABLE IF NOT EXISTS {catalog}.sqlmesh__{schema}.{table} AS SELECT '{table}' AS origin;
CREATE OR REPLACE VIEW {catalog}.{view_schema}.{name} AS SELECT * FROM {catalog}.sqlmesh__{schema}.{table};]]

-- Makes the tables and views in db.duckdb, under SQLMesh's default names.
function Mesh:build(box)
  local statements = {}
  for environment, models in pairs(self.models) do
    for _, model in ipairs(models) do
      local entry, parts = entry_of(model), {}
      parts.catalog, parts.schema, parts.name = model[1]:match("^(%w+)%.(%w+)%.([%w_]+)$")
      parts.view_schema = environment == "prod" and parts.schema or parts.schema .. "__" .. environment
      local version = model.preview and entry.dev_version .. "__dev" or entry.version
      parts.table = ("%s__%s__%s"):format(parts.schema, parts.name, version)
      statements[#statements + 1] = not model.hidden and BUILD:gsub("{([%w_]+)}", parts) or nil
    end
  end
  box:sql(table.concat(statements, "\n"), "db.duckdb")
  return self
end

-- Writes a project on db.duckdb whose views go to `pub`. `settings` go inside `tables`.
function Mesh.project(box, settings, folder, name)
  local config = "project: %q\ngateways: {main: {connection: {type: duckdb, database: db.duckdb}}}\n"
  box.env.VLROUTE_NOW = Mesh.NOW
  return box:write({
    [(folder or ".") .. "/config.yaml"] = config:format(name or "a"),
    [(folder or ".") .. "/vlroute.yaml"] = ("gateways: {main: {virtual_layer_catalog: pub}}\ntables: {%s}\n"):format(
      settings or "owner: sqlmesh, export: state.json"
    ),
  })
end

return Mesh
