-- Compares published names: which to publish, which to keep for readers, and which nobody claims now.
local Keeping = require("vlroute.planning.keeping")
local models = require("vlroute.model.models")
local notices = require("vlroute.model.notices")
local plans = require("vlroute.model.plans")
local relations = require("vlroute.model.relations")
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")
local view_shapes = require("vlroute.model.view_shapes")

---@class vlroute.NameComparison
---@field plan vlroute.Plan
---@field views table<string, vlroute.View> # the stored ones, by id
---@field holders table<string, vlroute.Snapshot> # their models, by the same ids
---@field unfinished table<string, vlroute.PendingView> # what an earlier apply left in the journal
---@field predecessors table<string, vlroute.Snapshot> # by the ids of renamed models: their stored records
---@field keeping vlroute.Keeping
---@field given vlroute.Circumstances
---@field revision integer # of this apply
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
  local view = holder and snapshots.former(holder, self.views[id]) or tables.merge(former)
  view.model = self.plan.renamed[view.model] or view.model
  if self.unfinished[id] then
    view.holds = tables.keys(tables.merge(tables.set(view.holds), tables.set(self.unfinished[id].holds)))
  end
  return view
end

---A view may move again before it has arrived, and its readers are then still where it first was.
---@param action vlroute.Action
---@param is_same_view boolean? # the name was its own already
---@return string[]?
function Comparison:names_left(action, is_same_view)
  local from = action.moves_from --[[@as vlroute.View?]]
  local unfinished = self.unfinished[from and from.id or is_same_view and action.object.id] or models.NONE
  if not from then
    return unfinished.leaves
  end
  return tables.filter(tables.distinct(tables.join({ from.id }, unfinished.leaves)), function(id)
    return id ~= action.object.id
  end)
end

---@param action vlroute.Action
function Comparison:publish(action)
  local view = action.object --[[@as vlroute.View]]
  local present, before = self:present(view.id), self.unfinished[view.id] or models.NONE
  local is_same_view = present and present.model == action.snapshot.id and present.key == view.key
  local pending = { holds = present and present.holds or tables.list(), leaves = self:names_left(action, is_same_view) }
  pending.displaces, pending.key, pending.is_taken_over = before.displaces, before.key, before.is_taken_over
  if present and not is_same_view then
    pending.displaces, pending.key = present.model, present.key
  end
  table.insert(self.plan.publishes, action)
  self.plan.pending[view.id] = pending
end

---A view says the same after its owner has changed the model under it, but may name columns that have gone.
---@param snapshot vlroute.Snapshot
---@param view vlroute.View
---@return boolean?
function Comparison:is_outdated(snapshot, view)
  local earlier, names_columns = self.plan.stored.snapshots[snapshot.id], self.given.names_columns
  return earlier
    and not models.is_own(snapshot)
    and (earlier.data_hash ~= snapshot.data_hash or models.has_new_fingerprint(earlier, snapshot))
    and (view_shapes.hides(view.shape) or names_columns and names_columns(view))
end

---@param snapshot vlroute.Snapshot
---@param view vlroute.View # whose content is as it was stored
---@return string? # why it is published all the same
function Comparison:why_again(snapshot, view)
  if self.unfinished[view.id] then
    return "unfinished"
  elseif self:is_outdated(snapshot, view) then
    return "changed in " .. snapshot.built_by
  elseif snapshots.has_new_details(self.plan.stored.snapshots[snapshot.id], snapshot) then
    return "metadata changed"
  end
  return self.given.republish and "asked for" or nil
end

---@param snapshot vlroute.Snapshot
---@param view vlroute.View # one of its own
function Comparison:claim(snapshot, view)
  local held, plan = self.views[view.id], self.plan
  if held and held.content == view.content and held.key == view.key and not self:why_again(snapshot, view) then
    return
  end
  local earlier = self.predecessors[snapshot.id] or plan.stored.snapshots[snapshot.id]
  local before = earlier and snapshots.view(earlier.views, view.key)
  local action = plans.publish(snapshot, view, "metadata changed")
  action.before = before
  if not before then
    action.reason = "new"
  elseif before.id ~= view.id then
    action.reason, action.moves_from = "moved", before
  elseif before.content == view.content then
    action.reason = self:why_again(snapshot, view) or action.reason
  elseif not tables.equal(before.shape, view.shape) then
    action.reason = "shape changed"
  elseif snapshots.source(earlier).id ~= snapshots.source(snapshot).id then
    action.reason = "new table"
  end
  action.is_optional = plans.follows(plan, snapshot)
    or (action.reason == "unfinished" or action.reason == "asked for") and not plan.loaded[snapshot.project_id]
  self:publish(action)
end

---A kept name follows its model to each new table, and has the shape and the grants of the name that took its place.
---@param view vlroute.FormerView
---@param snapshot vlroute.Snapshot
function Comparison:keep(view, snapshot)
  local earlier, successor = self.plan.stored.former[view.id], snapshots.successor(snapshot, view)
  if successor and not (successor.shape and successor.shape.is_lost) then
    view.shape, view.grants = successor.shape, successor.grants
  end
  local content = snapshots.content(snapshot, view)
  local notice = notices.of_kept_name(assert(view.keep_until), snapshots.view(snapshot.views, view.key))
  -- A name that an earlier release kept has no notice, and is not published just to get one.
  local is_news = notice ~= view.notice and (view.notice or not earlier or earlier.keep_until ~= view.keep_until)
  if
    content ~= view.content
    or is_news
    or not view.last and self:why_again(snapshot, view)
    or self.unfinished[view.id]
  then
    local action = plans.publish(snapshot, view, "old name kept")
    local is_promised_now = not earlier or view.last and not earlier.last
    action.is_optional = not is_promised_now or content == view.content or self.keeping.terms.allows_removals
    view.notice = notice
    self:publish(action)
  end
  if content ~= view.content then
    view.revision = self.revision
  end
  view.content, view.holds = content, { snapshot.table.id }
end

---@param view vlroute.FormerView # a name that no model claims
function Comparison:leave(view)
  local plan = self.plan
  local snapshot, earlier = plan.snapshots[view.model], plan.stored.former[view.id]
  self.keeping:decide(view)
  plan.former[view.id] = view
  if view.keep_until then
    self:keep(view, snapshots.served_by(view, plan.snapshots))
  else
    local action = plans.demote(view, snapshot)
    action.is_optional = earlier and not plan.loaded[view.project_id] or plans.follows(plan, snapshot)
    table.insert(plan.demotions, action)
  end
end

---A name that passes to another model cannot go on serving the one that has moved from it.
---@param snapshot vlroute.Snapshot
---@param view vlroute.View # one of its own
function Comparison:check_handover(snapshot, view)
  local holder = self.holders[view.id] or self.plan.stored.former[view.id]
  if not holder or holder.id == snapshot.id and not self.plan.renamed[holder.id] then
    return
  end
  local present = assert(self:present(view.id))
  local successor =
    snapshots.view((self.plan.snapshots[present.model] or models.NONE).views or models.NONE, present.key)
  if successor and present.model ~= snapshot.id then
    self.keeping:give_up(present, ("it passes to the model %s"):format(relations.show(snapshot)))
  end
end

---Fills in the plan's `publishes`, `pending`, `demotions`, `former` and `unkept`.
---@param plan vlroute.Plan
---@param revision integer # of this apply
---@param given vlroute.Circumstances
return function(plan, revision, given)
  local stored, views, holders = plan.stored, snapshots.index(plan.stored.snapshots)
  local self = setmetatable({
    plan = plan,
    views = views,
    holders = holders,
    unfinished = stored.journal and stored.journal.views or {},
    predecessors = {},
    given = given,
    revision = revision,
  }, Comparison)

  for old, new in tables.sorted(plan.renamed) do
    self.predecessors[new] = stored.snapshots[old]
  end

  local unclaimed, left = tables.merge(holders, stored.former), {}
  for _, snapshot in ipairs(plan.order) do
    for _, view in ipairs(snapshots.published(snapshot)) do
      unclaimed[view.id] = nil
    end
  end
  for id in pairs(unclaimed) do
    local view = assert(self:present(id))
    left[view.model .. "\1" .. id] = view
  end
  self.keeping = Keeping.new(plan, given.keeping, tables.values(left))
  for _, snapshot in ipairs(plan.order) do
    for _, view in ipairs(snapshots.published(snapshot)) do
      self:check_handover(snapshot, view)
      self:claim(snapshot, view)
    end
  end
  for _, view in tables.sorted(left) do
    self:leave(view)
  end
end
