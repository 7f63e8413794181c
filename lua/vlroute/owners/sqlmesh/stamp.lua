-- Tells without opening it that SQLMesh's state is as it was, where it is in files.
local engines = require("vlroute.engines")
local files = require("vlroute.native.files")
local limits = require("vlroute.base.limits")
local places = require("vlroute.owners.sqlmesh.places")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")

local DUCKDB_HEADER_BYTES = 3 * 4096

---@param path string
---@return string?
local function hash_of_export(path)
  local batch <close> = files.read({ path }, limits.data_bytes)
  return (batch:hash(1))
end

---DuckDB writes a change to its log, and from there into the file, whose header counts each time that it has.
---@param path string
---@return string?
local function header_of_database(path)
  local file <close> = not files.status(path .. ".wal") and io.open(path, "rb") or nil
  return file and file:read(DUCKDB_HEADER_BYTES)
end

---@param place vlroute.SqlmeshPlace
---@return string?
local function stamp_of(place)
  local gateway = place.gateway
  local path = place.export or gateway and gateway.type == "duckdb" and engines.of(gateway):site()
  local real_path = path and files.real_path(path)
  local _, size, changed_at, is_regular = files.status(real_path or "")
  local contents = real_path and is_regular and (place.export and hash_of_export or header_of_database)(real_path)
  return contents and resolver.hash(place.id, place.where, ("%d %.9f"):format(size, changed_at), contents) or nil
end

---@type vlroute.Stamp
return function(project, config, options)
  local all = places.of(project, config, options)
  local stamps = tables.map(all, stamp_of)
  return #stamps == #all and resolver.hash(stamps) or nil
end
