-- A relative path to a database file leads elsewhere from another folder, to a warehouse that only seems to have
-- lost all that was in it. So the store's folder remembers from where it was last applied.
local engines = require("vlroute.engines")
local environments = require("vlroute.store.environments")
local fs = require("vlroute.base.fs")
local models = require("vlroute.model.models")
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

local folder = {}

local FILE = "applied-from"

---@return string
local function here()
  return resolver.hash(fs.canonical("."))
end

---@param store vlroute.Store
---@return string? # a hash of the folder
local function remembered(store)
  local file = fs.join(store.folder, FILE)
  return fs.is_file(file) and fs.read_bytes(file) or nil
end

---@param config vlroute.Config
---@param store vlroute.Store
---@return vlroute.Object[] # the tables and views that were made at relative paths
local function made_nearby(config, store)
  local objects = {}
  ---@param object vlroute.Object?
  local function add(object)
    local engine = object and engines.reach(config, object)
    objects[#objects + 1] = object and engine and engine:is_relative(object) and object or nil
  end
  for _, header in ipairs((store:scan(format.ENVIRONMENTS))) do
    local stored = environments.load(store, header.name)
    for _, snapshot in tables.sorted(stored.snapshots) do
      add(models.is_own(snapshot) and snapshot.table or nil)
      for _, view in ipairs(snapshots.published(snapshot)) do
        add(view)
      end
    end
  end
  return objects
end

---@param store vlroute.Store
---@param warehouse vlroute.Warehouse
---@return vlroute.Object[] # what should be at relative paths, if none of it is
local function missing(store, warehouse)
  local last = remembered(store)
  local is_own_store = not store.sharing and fs.canonical(store.folder) == fs.canonical(".vlroute/state")
  if last == here() or not last and is_own_store then
    return {}
  end
  local objects = made_nearby(warehouse.config, store)
  warehouse:survey(objects)
  for _, object in ipairs(objects) do
    if warehouse:catalog(object).fault or (warehouse:find(object) or {}).mark then
      return {}
    end
  end
  return objects
end

---@param object vlroute.Object
local function refuse(object)
  problems.raise({
    message = ("gateway %q cannot find the catalog %s as it was left"):format(object.gateway, object.catalog),
    notes = { ("the path %s is relative, and the store was last applied from another folder"):format(object.site) },
    help = "run vlroute in the folder that has the file; if the warehouse is gone for good, begin a new store",
  })
end

---Raises if this run is in the wrong folder, and else remembers it.
---@param store vlroute.Store # locked
---@param warehouse vlroute.Warehouse
function folder.require_same(store, warehouse)
  local lost = missing(store, warehouse)[1]
  if lost then
    refuse(lost)
  elseif remembered(store) ~= here() then
    fs.write(fs.join(store.folder, FILE), here())
  end
end

---Raises if this folder has other files by the same names. Files that are missing the janitor reports by itself.
---@param store vlroute.Store
---@param warehouse vlroute.Warehouse
function folder.refuse_namesakes(store, warehouse)
  for _, object in ipairs(missing(store, warehouse)) do
    if warehouse:catalog(object).exists then
      refuse(object)
    end
  end
end

return folder
