-- Reads an environment's records, and writes the step from one state of it to the next.
local clock = require("vlroute.base.clock")
local json = require("vlroute.native.json")
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

local environments = {}

---@class vlroute.Environment
---@field name string
---@field header vlroute.Header? # nil if it has never been applied
---@field snapshots table<string, vlroute.Snapshot> # by model id
---@field former table<string, vlroute.FormerView> # by view id
---@field journal vlroute.Journal?
---@field rebuild vlroute.Rebuild?

---@param records {id: string}[]
---@return table<string, any>
local function by_id(records)
  local map = {}
  for _, record in ipairs(records) do
    map[record.id] = record
  end
  return map
end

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
---@return vlroute.Environment
function environments.load(store, name)
  local header, snapshots = store:get(format.ENVIRONMENTS .. name), store:scan(format.snapshot(name))
  if #snapshots ~= (header and header.models or 0) then
    store.disk:fail(("environment %s lacks some of its records"):format(name), "damaged")
  end
  local stored = {
    name = name,
    header = header,
    snapshots = by_id(snapshots),
    former = by_id((store:scan(format.former(name)))),
    journal = store:get(format.JOURNALS .. name),
  }
  stored.rebuild = store:get(format.REBUILDS .. name) or rebuild_in_journal(stored)
  return stored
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

---The view of a snapshot, if it is one that vlroute publishes.
---@param snapshot vlroute.Snapshot?
---@return vlroute.View?
function environments.published(snapshot)
  local view = snapshot and snapshot.view
  return view and view.content and view or nil
end

---@param stored vlroute.Environment
---@return table<string, vlroute.Snapshot> # those that are published, by their view's id
function environments.holders(stored)
  local holders = {}
  for _, snapshot in pairs(stored.snapshots) do
    if environments.published(snapshot) then
      holders[snapshot.view.id] = snapshot
    end
  end
  return holders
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
---@param workspace vlroute.Workspace
---@param name string
---@return integer?
function environments.expiry(workspace, name)
  local config = workspace.config
  if name ~= "prod" and not config.pinned[name] and config.environment_ttl then
    return workspace.now + config.environment_ttl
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
    models = header.models,
    views = header.views,
    applied_at = clock.format(header.applied_at),
    expires_at = header.expires_at and clock.format(header.expires_at),
  }
end

---@param before vlroute.Snapshot?
---@param after vlroute.Snapshot?
---@return "added"|"removed"|"moved"|"changed"
local function kind_of_change(before, after)
  if not before or not after then
    return after and "added" or "removed"
  end
  local is_moved = before.view and after.view and before.view.id ~= after.view.id
  return is_moved and before.data_hash == after.data_hash and "moved" or "changed"
end

---@param plan vlroute.Plan
---@param entry vlroute.HistoryEntry # counts the changes
---@param changes vlroute.Changes
local function add_snapshots(plan, entry, changes)
  local stored = plan.stored
  local undo = { at = entry.at, snapshots = tables.list(), added = tables.list() }
  undo.projects = stored.header and stored.header.projects or {}
  for _, id in ipairs(plan.changed) do
    local before, after = stored.snapshots[id], plan.snapshots[id]
    local kind = kind_of_change(before, after)
    entry[kind] = entry[kind] + 1
    if before then
      table.insert(undo.snapshots, before)
    else
      table.insert(undo.added, id)
    end
    if after then
      after.revision = entry.number
    end
    changes[format.snapshot(stored.name, id)] = after or false
    local view = environments.published(after)
    if view then
      changes[format.CLAIMS .. view.id] = stored.name
    end
  end
  changes[format.history(stored.name, entry.number)] = entry
  changes[format.undo(stored.name, entry.number)] = undo
end

---The records that make a stored environment what a plan says. Views that it leaves become former ones.
---@param plan vlroute.Plan
---@param now integer
---@param by string
---@return vlroute.Changes
function environments.transition(plan, now, by)
  local stored, changes = plan.stored, {}
  local header = tables.merge(stored.header or { name = stored.name, revision = 0, created_at = now })
  if not stored.header or #plan.changed > 0 or not tables.equal(plan.projects, header.projects) then
    header.revision = header.revision + 1
    add_snapshots(plan, {
      number = header.revision,
      at = now,
      by = by,
      command = plan.command,
      to = plan.to,
      projects = tables.keys(plan.loaded),
      added = 0,
      changed = 0,
      moved = 0,
      removed = 0,
    }, changes)
    header.applied_at, header.homes = now, tables.merge(header.homes, plan.homes)
  end
  for _, id in ipairs(plan.annotated) do
    changes[format.snapshot(stored.name, id)] = plan.snapshots[id]
  end
  header.projects, header.expires_at = plan.projects, plan.expires_at
  header.models, header.views = 0, 0
  for _, snapshot in pairs(plan.snapshots) do
    header.models = header.models + 1
    header.views = header.views + (environments.published(snapshot) and 1 or 0)
  end
  if not tables.equal(header, stored.header) then
    header.applied_at = now
    changes[format.ENVIRONMENTS .. stored.name] = header
  end
  local homes = tables.merge(plan.homes, header.homes)
  if not tables.equal(homes, header.homes or {}) then
    header.homes, changes[format.ENVIRONMENTS .. stored.name] = homes, header
  end
  for id in pairs(tables.merge(stored.former, plan.former)) do
    if not tables.equal(stored.former[id], plan.former[id]) then
      changes[format.former(stored.name, id)] = plan.former[id] or false
    end
  end
  return changes
end

return environments
