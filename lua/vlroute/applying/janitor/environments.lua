-- The janitor's work on environments: demoting the views that are due, and removing those that have expired.
local demotion = require("vlroute.applying.demotion")
local retention = require("vlroute.applying.janitor.retention")
local snapshots = require("vlroute.model.snapshots")
local stored_environments = require("vlroute.store.environments")
local system = require("vlroute.native.system")
local tables = require("vlroute.base.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

local environments = {}

---@type vlroute.Expiry
local NEVER = { is_expired = false, dropped = {}, kept = {} }

---@param stored vlroute.Environment
---@param expiry vlroute.Expiry
---@param sweep vlroute.Sweep
---@return vlroute.FormerView[] # an expired environment's own views come in that form too
local function due_views(stored, expiry, sweep)
  local is_serving = snapshots.still_serving(stored.journal and stored.journal.views or {})
  local due = {}
  for _, view in tables.sorted(stored.former) do
    local is_needed = (view.keep_until or 0) > sweep.now
      or sweep.spared[view.id]
      or is_serving(stored.snapshots[view.model], view)
    if expiry.is_expired or expiry.dropped[view.project_id] or not is_needed then
      table.insert(due, view)
    end
  end
  if not expiry.is_expired and not next(expiry.dropped) then
    return due
  end
  for _, snapshot in tables.sorted(stored.snapshots) do
    local is_due = expiry.is_expired or expiry.dropped[snapshot.project_id]
    for _, view in ipairs(is_due and snapshots.published(snapshot) or {}) do
      table.insert(due, snapshots.former(snapshot, view))
    end
  end
  return due
end

---Takes a view that has gone out of the environment's records.
---@param stored vlroute.Environment
---@param view vlroute.FormerView
---@param changes vlroute.Changes
local function strike(stored, view, changes)
  stored_environments.release(stored.name, view.id, changes)
  if stored.former[view.id] then
    stored.former[view.id] = nil
    changes[format.former(stored.name, view.id)] = false
    return
  end
  local snapshot = snapshots.without(stored.snapshots[view.model], view)
  stored.snapshots[view.model] = snapshot
  stored.header.views = stored.header.views - 1
  changes[format.snapshot(stored.name, view.model)] = format.to_record(snapshot, snapshot.revision)
  changes[format.ENVIRONMENTS .. stored.name] = stored.header
end

---Its tables were needed until its last apply, and their time to live counts from then.
---@param sweep vlroute.Sweep
---@param stored vlroute.Environment
---@param changes vlroute.Changes
local function release_tables(sweep, stored, changes)
  local applied_at = stored.header.applied_at
  local held = retention.needs()
  held:add_snapshots(stored.snapshots)
  for _, undo in ipairs((sweep.store:scan(format.undo(stored.name)))) do
    held:add_snapshots(undo.snapshots)
  end
  for id in pairs(held.tables) do
    local record = sweep.store:get(format.TABLES .. id)
    if record and math.max(record.touched_at, sweep.touched[id] or 0) < applied_at then
      record.touched_at, sweep.touched[id] = applied_at, applied_at
      changes[format.TABLES .. id] = record
    end
  end
end

---@param sweep vlroute.Sweep
---@param stored vlroute.Environment
---@param changes vlroute.Changes
local function remove(sweep, stored, changes)
  local name = stored.name
  release_tables(sweep, stored, changes)
  for _, prefix_of in ipairs({ format.snapshot, format.history, format.undo, format.grants, format.columns }) do
    for _, key in ipairs(select(2, sweep.store:scan(prefix_of(name)))) do
      changes[key] = false
    end
  end
  for _, prefix in ipairs({ format.ENVIRONMENTS, format.JOURNALS, format.REBUILDS }) do
    changes[prefix .. name] = false
  end
  table.insert(sweep.removals, { op = "remove_environment", environment = name })
end

---Counts what a surviving environment needs, and lets its old history go.
---@param sweep vlroute.Sweep
---@param stored vlroute.Environment
---@param changes vlroute.Changes
local function keep(sweep, stored, changes)
  local needs = sweep.needs
  needs:add_snapshots(stored.snapshots)
  for _, view in pairs(stored.former) do
    needs:add_tables(view.holds)
  end
  if stored.journal then
    needs:add_journal(stored.journal)
  end
  local undos, keys = sweep.store:scan(format.undo(stored.name))
  for i, undo in ipairs(undos) do
    if undo.at <= sweep.cutoff then
      changes[keys[i]] = false
    else
      needs:add_snapshots(undo.snapshots)
    end
  end
end

---@param sweep vlroute.Sweep
---@param name string
function environments.sweep_one(sweep, name)
  local stored = stored_environments.load(sweep.store, name)
  local expiry = sweep.expiries[name] or NEVER
  local reachable, forgotten = sweep:triage(due_views(stored, expiry, sweep))
  local gone = demotion.run({
    report = sweep.report,
    warehouse = sweep.warehouse,
    store_id = sweep.store.id,
    environment = name,
    dry_run = sweep.is_dry,
  }, reachable)
  local changes = {}
  for _, view in ipairs(gone) do
    sweep:note("demote", view, name, view.model)
    strike(stored, view, changes)
  end
  for _, view in ipairs(forgotten) do
    sweep:note("forget", view, name, view.model)
    strike(stored, view, changes)
  end
  if expiry.is_expired and stored.header.views == 0 and not next(stored.former) then
    remove(sweep, stored, changes)
  else
    keep(sweep, stored, changes)
  end
  sweep:commit(changes)
end

---Removes the old work of environments whose first apply never got as far as their records.
---@param sweep vlroute.Sweep
---@param prefix string # of journals or of rebuilds
---@return table[] # such work that is recent, and stays
local function sweep_abandoned(sweep, prefix)
  local records, keys = sweep.store:scan(prefix)
  local abandoned_before, recent = sweep.now - sweep.warehouse.config.snapshot_ttl, {}
  for i, record in ipairs(records) do
    local is_alone = not sweep.store:get(format.ENVIRONMENTS .. keys[i]:sub(#prefix + 1))
    if is_alone and record.started_at <= abandoned_before then
      sweep:commit({ [keys[i]] = false })
    elseif is_alone then
      table.insert(recent, record)
    end
  end
  return recent
end

---Unless it is interrupted, this leaves in `sweep.needs` all that any environment still needs.
---@param sweep vlroute.Sweep
function environments.sweep(sweep)
  for _, header in ipairs((sweep.store:scan(format.ENVIRONMENTS))) do
    if not system.interrupted() then
      environments.sweep_one(sweep, header.name)
    end
  end
  sweep_abandoned(sweep, format.REBUILDS)
  for _, journal in ipairs(sweep_abandoned(sweep, format.JOURNALS)) do
    sweep.needs:add_journal(journal)
  end
end

return environments
