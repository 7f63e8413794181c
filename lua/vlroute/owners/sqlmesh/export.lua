-- SQLMesh's state, from a file that `sqlmesh state export` wrote.
local fs = require("vlroute.base.fs")
local problems = require("vlroute.base.problems")
local read_json = require("vlroute.formats.json_file")
local records = require("vlroute.owners.sqlmesh.records")
local resolver = require("vlroute.native.resolver")
local shape = require("vlroute.base.shape")
local tables = require("vlroute.base.tables")

---@class vlroute.SqlmeshExport: vlroute.SqlmeshState
---@field private hash string # of the file
---@field private environments table<string, any>
---@field private snapshots table<string, vlroute.SqlmeshSnapshot> # by name and fingerprint
local Export = {}
Export.__index = Export

local FIELDS = {
  metadata = true,
  versions = true,
  environments = { ["*"] = { environment = shape.only(records.ENVIRONMENT) } },
}

---@param record {name: string, fingerprint: table<string, string>}
---@return string
local function key_of(record)
  return record.name .. records.version_text(record.fingerprint)
end

---@param path string
---@param message string
local function refuse(path, message)
  problems.raise({
    origin = { file = path },
    message = message,
    help = ("write it with `sqlmesh state export -o %s --no-confirm`"):format(path),
  })
end

---@param path string
---@return table
---@return string text
local function read(path)
  if not fs.is_file(path) then
    refuse(path, "there is no such export of SQLMesh's state")
  end
  local export, text = read_json(path, { only = tables.merge(FIELDS, { snapshots = records.SNAPSHOT_FIELDS }) })
  if type(export) ~= "table" or type(export.metadata) ~= "table" or not export.metadata.file_version then
    refuse(path, "this is no export of SQLMesh's state")
  elseif export.metadata.importable == false then
    refuse(path, "this export was made with --local, so it does not say what is deployed")
  elseif export.metadata.file_version ~= 1 then
    records.fail(path, "its file_version is not 1")
  elseif type(export.versions) ~= "table" or not math.tointeger(export.versions.schema_version) then
    records.fail(path, "it has no schema_version")
  elseif not tables.is_list(export.snapshots) or type(export.environments) ~= "table" then
    records.fail(path, "it lacks its snapshots or its environments")
  end
  return export, text
end

---@param path string
---@return vlroute.SqlmeshState
function Export.open(path)
  local snapshots, export, text = {}, read(path)
  for _, snapshot in ipairs(export.snapshots) do
    records.checked("snapshot", snapshot, path)
    snapshot.has_intervals = snapshot.intervals ~= nil and snapshot.intervals[1] ~= nil
    snapshots[key_of(snapshot)] = snapshot
  end
  return setmetatable({
    title = path,
    schema_version = math.tointeger(export.versions.schema_version),
    is_whole = false, -- one made with --environment does not say so
    hash = resolver.hash(text),
    environments = export.environments,
    snapshots = snapshots,
  }, Export)
end

---@param name string
---@return vlroute.SqlmeshEnvironment?
function Export:record(name)
  local holder = self.environments[name]
  if holder ~= nil then
    return records.checked("environment", type(holder) == "table" and holder.environment, self.title)
  end
end

---@return string
function Export:digest()
  return self.hash
end

---@return table<string, number>
function Export:expiries()
  local expiries = {}
  for name in pairs(self.environments) do
    expiries[name] = assert(self:record(name)).expiration_ts or math.huge
  end
  return expiries
end

---@param name string
---@return vlroute.SqlmeshEnvironment?
function Export:environment(name)
  local record = self:record(name)
  return record and records.join(record, function(entry)
    return self.snapshots[key_of(entry)]
  end, self.title)
end

return Export
