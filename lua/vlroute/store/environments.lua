-- Reads an environment's records.
local clock = require("vlroute.base.clock")
local json = require("vlroute.native.json")
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

local environments = {}

---@param stored vlroute.Environment
---@return vlroute.Rebuild? # the one that only its journal tells of
local function rebuild_in_journal(stored)
  local journal, ids = stored.journal, {}
  if not journal or not journal.refresh[1] or not stored.header then
    return nil
  end
  local refreshed = tables.set(journal.refresh)
  for id, snapshot in tables.sorted(stored.snapshots) do
    ids[#ids + 1] = snapshot.table and refreshed[snapshot.table.id] and id or nil
  end
  return { started_at = journal.started_at, models = ids, projects = tables.keys(stored.header.projects) }
end

---@param store vlroute.Store
---@param name string
---@param ids string[]? # of the only models to read
---@return vlroute.Environment
function environments.load(store, name, ids)
  local header = store:get(format.ENVIRONMENTS .. name)
  local records = not ids and store:scan(format.snapshot(name))
    or tables.map(ids or {}, function(id)
      return store:get(format.snapshot(name, id))
    end)
  if not ids and #records ~= (header and header.models or 0) then
    store.disk:fail(("environment %s lacks some of its records"):format(name), "damaged")
  end
  local stored = {
    name = name,
    header = header,
    snapshots = tables.by_id(tables.map(records, format.to_snapshot)),
    former = tables.by_id((store:scan(format.former(name)))),
    grants = tables.by_id((store:scan(format.grants(name)))),
    journal = store:get(format.JOURNALS .. name),
  }
  stored.rebuild = store:get(format.REBUILDS .. name) or rebuild_in_journal(stored)
  return stored
end

---@param store vlroute.Store
---@param name string
---@param ids string[]? # of the only models to read
---@return vlroute.Environment stored
---@return vlroute.Environment prod # the same, for prod
function environments.load_with_prod(store, name, ids)
  local stored = environments.load(store, name, ids)
  return stored, name == "prod" and stored or environments.load(store, "prod", ids)
end

---A hash of all the records that a plan of an environment reads if it has nothing to do: its own, and prod's.
---@param store vlroute.Store
---@param name string
---@return string
function environments.digest(store, name)
  local parts = {}
  for _, one in ipairs(name == "prod" and { name } or { "prod", name }) do
    local singles = { header = store:get(format.ENVIRONMENTS .. one), journal = store:get(format.JOURNALS .. one) }
    singles.rebuild = store:get(format.REBUILDS .. one)
    tables.extend(parts, { json.encode(singles), store:digest(format.snapshot(one)), store:digest(format.former(one)) })
    table.insert(parts, store:digest(format.grants(one)))
  end
  return resolver.hash(parts)
end

---Raises unless the environment has been applied.
---@param store vlroute.Store
---@param name string
---@return vlroute.Header
function environments.require(store, name)
  local header = store:get(format.ENVIRONMENTS .. name)
  if not header then
    local names = tables.map(store:scan(format.ENVIRONMENTS), function(other)
      return other.name
    end)
    problems.raise({
      origin = { file = store.folder },
      message = ("there is no environment %s"):format(name),
      help = names[1] and "the environments are " .. wording.series(names)
        or "nothing has been applied with this store; run `vlroute apply`, or name another with --state",
    })
  end
  return header
end

---Deletes what the store keeps of a name whose view has gone.
---@param environment string
---@param view_id string
---@param changes vlroute.Changes
function environments.release(environment, view_id, changes)
  changes[format.CLAIMS .. view_id] = false
  changes[format.grants(environment, view_id)], changes[format.columns(environment, view_id)] = false, false
end

---@param now integer
---@param views table<string, vlroute.PendingView>
---@return vlroute.Journal # with no tables yet
function environments.journal(now, views)
  return { started_at = now, views = views, tables = tables.list(), refresh = tables.list() }
end

---@param header vlroute.Header
---@param now integer
---@return boolean
function environments.is_expired(header, now)
  return header.expires_at ~= nil and header.expires_at <= now
end

---When an environment expires, if it is applied now.
---@param config vlroute.Config
---@param name string
---@param now integer
---@return integer?
function environments.expiry(config, name, now)
  if name ~= "prod" and not config.pinned[name] and config.environment_ttl then
    return now + config.environment_ttl
  end
end

---What `environments` and `show` tell of one.
---@param store vlroute.Store
---@param header vlroute.Header
---@param now integer
---@return table
function environments.summary(store, header, now)
  local has_work = store:get(format.JOURNALS .. header.name) or store:get(format.REBUILDS .. header.name)
  return {
    name = header.name,
    revision = header.revision,
    status = environments.is_expired(header, now) and "expired" or has_work and "unfinished" or "active",
    projects = tables.filter(tables.keys(header.projects), function(id)
      return not header.projects[id].is_removed
    end),
    applied_projects = tables.filter(tables.keys(header.projects), function(id)
      return not header.homes or header.homes[id] or header.projects[id].is_removed
    end),
    models = header.models,
    views = header.views,
    applied_at = clock.format(header.applied_at),
    expires_at = header.expires_at and clock.format(header.expires_at),
  }
end

return environments
