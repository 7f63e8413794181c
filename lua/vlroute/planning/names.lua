-- Compares published names: which to publish, which to keep for readers, and which nobody claims now.
local actions = require("vlroute.planning.actions")
local environments = require("vlroute.store.environments")
local snapshots = require("vlroute.planning.snapshots")
local tables = require("vlroute.base.tables")

---@class vlroute.NameComparison
---@field plan vlroute.Plan
---@field holders table<string, vlroute.Snapshot> # the stored models, by the ids of their views
---@field unfinished table<string, vlroute.PendingView> # what an earlier apply left in the journal
---@field keep_until integer?
---@field changed table<string, true> # ids of the models whose records change
---@field revision integer # that those get
local Comparison = {}
Comparison.__index = Comparison

---What has a name now, as the record that it would leave behind.
---@param id string
---@return vlroute.FormerView?
function Comparison:present(id)
  local holder, former = self.holders[id], self.plan.stored.former[id]
  if not holder and not former then
    return nil
  end
  local view = tables.merge(holder and holder.view or former)
  if holder then
    view.model, view.project_id, view.holds = holder.id, holder.project_id, { holder.table.id }
    view.revision = holder.revision
  end
  if self.unfinished[id] then
    view.holds = tables.keys(tables.merge(tables.set(view.holds), tables.set(self.unfinished[id].holds)))
  end
  return view
end

---@param action vlroute.Action
function Comparison:publish(action)
  local id = action.object.id
  local present, displaces = self:present(id), (self.unfinished[id] or {}).displaces
  if present and present.model ~= action.snapshot.id then
    displaces = present.model
  end
  table.insert(self.plan.publishes, action)
  self.plan.pending[id] = { holds = present and present.holds or tables.list(), displaces = displaces }
end

---@param snapshot vlroute.Snapshot
---@param earlier vlroute.Snapshot?
---@return string
local function why_published(snapshot, earlier)
  if not earlier or not earlier.view then
    return "new"
  elseif earlier.view.id ~= snapshot.view.id then
    return "moved"
  elseif earlier.view.content == snapshot.view.content then
    return "unfinished"
  elseif (earlier.source or earlier.table).id ~= (snapshot.source or snapshot.table).id then
    return "new table"
  end
  return "metadata changed"
end

---@param snapshot vlroute.Snapshot
---@param view vlroute.View # its own
function Comparison:claim(snapshot, view)
  local holder = self.holders[view.id]
  if holder and holder.view.content == view.content and not self.unfinished[view.id] then
    return
  end
  local earlier = self.plan.stored.snapshots[snapshot.id]
  local action = actions.publish(snapshot, view, why_published(snapshot, earlier))
  action.revision = self.changed[snapshot.id] and self.revision or nil
  action.moves_from = action.reason == "moved" and earlier.view or nil
  action.is_optional = action.reason == "unfinished" and not self.plan.loaded[snapshot.project_id]
  self:publish(action)
end

---A kept name follows its model to each new table.
---@param view vlroute.FormerView
---@param snapshot vlroute.Snapshot
function Comparison:keep(view, snapshot)
  local content = snapshots.content(snapshot, view.statements)
  if content ~= view.content or self.unfinished[view.id] then
    self:publish(actions.publish(snapshot, view, "old name kept"))
  end
  if content ~= view.content then
    view.revision = self.revision
  end
  view.content, view.holds = content, { snapshot.table.id }
end

---@param view vlroute.FormerView # a name that no model claims
function Comparison:leave(view)
  local plan = self.plan
  local snapshot, was_former = plan.snapshots[view.model], plan.stored.former[view.id] ~= nil
  local has_moved = snapshot and snapshot.view and snapshot.view.id ~= view.id -- not if its owner has taken it over
  if not has_moved then
    view.keep_until = nil
  elseif not was_former then
    view.keep_until = self.keep_until
  end
  plan.former[view.id] = view
  if view.keep_until then
    self:keep(view, snapshot)
  else
    local action = actions.demote(view, snapshot)
    action.is_optional = was_former and not plan.loaded[view.project_id]
    table.insert(plan.demotions, action)
  end
end

---Fills in the plan's `publishes`, `pending`, `demotions` and `former`.
---@param plan vlroute.Plan
---@param keep_until integer? # for the names that models leave now
return function(plan, keep_until)
  local stored, holders = plan.stored, environments.holders(plan.stored)
  local self = setmetatable({
    plan = plan,
    holders = holders,
    unfinished = stored.journal and stored.journal.views or {},
    keep_until = keep_until,
    changed = tables.set(plan.changed),
    revision = (stored.header and stored.header.revision or 0) + 1,
  }, Comparison)

  local unclaimed, left = tables.merge(holders, stored.former), {}
  for _, snapshot in ipairs(plan.order) do
    local view = environments.published(snapshot)
    if view then
      unclaimed[view.id] = nil
      self:claim(snapshot, view)
    end
  end
  for id in pairs(unclaimed) do
    local view = assert(self:present(id))
    left[view.model .. "\1" .. id] = view
  end
  for _, view in tables.sorted(left) do
    self:leave(view)
  end
end
