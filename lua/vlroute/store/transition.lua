-- Writes the step from one state of an environment to the next.
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

---@param before vlroute.Snapshot?
---@param after vlroute.Snapshot?
---@return "added"|"removed"|"moved"|"changed"
local function kind_of_change(before, after)
  if not before or not after then
    return after and "added" or "removed"
  end
  local is_moved = tables.filter(before.views, function(view)
    return (snapshots.view(after.views, view.key) or view).id ~= view.id
  end)[1]
  return is_moved and before.data_hash == after.data_hash and "moved" or "changed"
end

---@param plan vlroute.Plan
---@param id string # a model's
---@return table
local function record_of(plan, id)
  local record = format.to_record(plan.snapshots[id], plan.revisions[id])
  record.known_columns = plan.known_columns and plan.known_columns[id] or record.known_columns
  return record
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
      table.insert(undo.snapshots, format.to_record(before, before.revision))
    else
      table.insert(undo.added, id)
    end
    changes[format.snapshot(stored.name, id)] = after and record_of(plan, id) or false
    for _, view in ipairs(snapshots.published(after)) do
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
return function(plan, now, by)
  local stored, changes = plan.stored, {}
  local header = tables.merge(stored.header or { name = stored.name, revision = 0, created_at = now })
  if not stored.header or #plan.changed > 0 or not tables.equal(plan.projects, header.projects) then
    header.revision = header.revision + 1
    add_snapshots(plan, {
      number = header.revision,
      at = now,
      by = by,
      command = plan.command --[[@as "apply"|"rollback"|"adopt"]], -- a mend changes no record
      to = plan.to,
      projects = tables.keys(plan.loaded),
      added = 0,
      changed = 0,
      moved = 0,
      removed = 0,
    }, changes)
    header.applied_at, header.homes = now, tables.merge(header.homes, plan.homes)
  end
  local annotated = tables.set(plan.annotated)
  for id, columns in pairs(plan.known_columns or {}) do
    annotated[id] = annotated[id]
      or stored.snapshots[id] and not tables.equal(columns, stored.snapshots[id].known_columns)
      or nil
  end
  for id in pairs(annotated) do
    changes[format.snapshot(stored.name, id)] = record_of(plan, id)
  end
  header.projects, header.expires_at, header.expires_with_owner =
    plan.projects, plan.expires_at, plan.expires_with_owner
  header.models, header.views = 0, 0
  for _, snapshot in pairs(plan.snapshots) do
    header.models = header.models + 1
    header.views = header.views + #snapshots.published(snapshot)
  end
  if not tables.equal(header, stored.header) then
    header.applied_at = now
    changes[format.ENVIRONMENTS .. stored.name] = header
  end
  local homes = tables.merge(plan.homes, header.homes)
  if not tables.equal(homes, header.homes or {}) then
    header.homes, changes[format.ENVIRONMENTS .. stored.name] = homes, header
  end
  local deployments = tables.merge(header.deployments, plan.deployments)
  if not tables.equal(deployments, header.deployments or {}) then
    header.deployments, changes[format.ENVIRONMENTS .. stored.name] = deployments, header
  end
  for id in pairs(tables.merge(stored.former, plan.former)) do
    if not tables.equal(stored.former[id], plan.former[id]) then
      changes[format.former(stored.name, id)] = plan.former[id] or false
    end
  end
  return changes
end
