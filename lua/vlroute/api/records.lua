-- The part of the API that reads or changes only the store.
local Store = require("vlroute.store")
local clock = require("vlroute.base.clock")
local environments = require("vlroute.store.environments")
local kept_names = require("vlroute.api.kept_names")
local problems = require("vlroute.base.problems")
local route_of = require("vlroute.api.routes").route_of
local tables = require("vlroute.base.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

local api = {}

---@param options vlroute.Options
---@return table
function api.environments(options)
  local store <close> = Store.open(options)
  return {
    environments = tables.map(store:scan(format.ENVIRONMENTS), function(header)
      return environments.summary(store, header, clock.now(options.env))
    end),
  }
end

---@param options vlroute.Options
---@return table
function api.show(options)
  local name = options.environment
  local store <close> = Store.open(options)
  local header
  if name == "prod" then -- it always exists, if only empty
    header = store:get(format.ENVIRONMENTS .. name)
  else
    header = environments.require(store, name)
  end
  local stored = environments.load(store, name)
  local result = header and environments.summary(store, header, clock.now(options.env)) or { status = "empty" }
  result.environment, result.name = name, nil
  result.routes = tables.map(tables.values(stored.snapshots), function(snapshot)
    local route = route_of(snapshot) --[[@as table]]
    route.data_hash, route.metadata_hash, route.revision = snapshot.data_hash, snapshot.metadata_hash, snapshot.revision
    return route
  end)
  result.kept = kept_names(stored.former, stored.snapshots)
  return result
end

---@param options vlroute.Options
---@return table
function api.history(options)
  local name = options.environment
  local store <close> = Store.open(options)
  environments.require(store, name)
  local entries = store:scan(format.history(name))
  local oldest = #entries
  while oldest > 1 and store:get(format.undo(name, oldest)) do
    oldest = oldest - 1
  end
  return {
    environment = name,
    history = tables.map(entries, function(entry)
      return tables.merge(entry, { at = clock.format(entry.at), can_roll_back_to = entry.number >= oldest })
    end),
  }
end

---@param options vlroute.Options
---@return table
function api.invalidate(options)
  local name = options.environment
  if name == "prod" then
    problems.raise({ message = "prod never expires", help = "name a development environment" })
  end
  local store <close> = Store.open(options, nil, "invalidate " .. name)
  local expires_at = clock.now(options.env)
  local journal, rebuild = format.JOURNALS .. name, format.REBUILDS .. name
  local is_stored = store:get(format.ENVIRONMENTS .. name) ~= nil
  if not is_stored and (store:get(journal) or store:get(rebuild)) then
    store:commit({ [journal] = false, [rebuild] = false }) -- its first apply was cut short
  elseif not is_stored and options.if_exists then
    return { environment = name }
  else
    local header = environments.require(store, name)
    expires_at = math.min(header.expires_at or expires_at, expires_at)
    header.expires_at, header.expires_with_owner = expires_at, nil
    store:commit({ [format.ENVIRONMENTS .. name] = header })
  end
  return { environment = name, expires_at = clock.format(expires_at) }
end

---@param options vlroute.Options
---@return vlroute.Export
function api.export(options)
  local store <close> = Store.open(options)
  return require("vlroute.store.transfer").export(store)
end

---@param export any
---@param options vlroute.Options
---@return table
function api.import(export, options)
  local store <close> = Store.open(options, nil, "state import")
  require("vlroute.store.transfer").import(store, export)
  return { id = export.id, environments = #store:scan(format.ENVIRONMENTS) }
end

return api
