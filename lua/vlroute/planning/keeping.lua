-- Decides whether a name that its model has left goes on serving readers, and until when.
local models = require("vlroute.model.models")
local plans = require("vlroute.model.plans")
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")

---@class vlroute.KeepingTerms
---@field now integer
---@field asked integer? # seconds, for this run
---@field by_default (fun(project_id: string): integer?)? # seconds, as the config has them
---@field allows_removals boolean? # so a name goes with its model

---A name that was to be kept, and cannot be.
---@class vlroute.Unkept
---@field view vlroute.View
---@field reason string

---@class vlroute.Keeping
---@field plan vlroute.Plan
---@field terms vlroute.KeepingTerms
---@field changes_dates boolean # no name is left now, so the duration that is asked for is meant for earlier ones
local Keeping = {}
Keeping.__index = Keeping

---@param plan vlroute.Plan
---@param terms vlroute.KeepingTerms?
---@param left vlroute.FormerView[] # all the names that no model claims
---@return vlroute.Keeping
function Keeping.new(plan, terms, left)
  local is_leaving = tables.filter(left, function(view)
    return not plan.stored.former[view.id]
  end)[1]
  terms = terms or { now = 0 }
  return setmetatable({ plan = plan, terms = terms, changes_dates = terms.asked ~= nil and not is_leaving }, Keeping)
end

---@param view vlroute.FormerView
---@return integer? # seconds
function Keeping:duration(view)
  local terms, snapshot = self.terms, self.plan.snapshots[view.model] or view
  return terms.asked or terms.by_default and terms.by_default(snapshot.project_id)
end

---Is the name to be kept, by this run's wish or by an earlier promise?
---@param view vlroute.FormerView
---@return boolean
function Keeping:is_wanted(view)
  local plan = self.plan
  if plan.dismissed[view.project_id] or plans.follows(plan, plan.snapshots[view.model]) then
    return false
  end
  local is_asked = (self:duration(view) or 0) > 0
  if plan.stored.former[view.id] then
    return view.keep_until ~= nil and (is_asked or view.keep_until > self.terms.now)
  end
  return is_asked
end

---@param view vlroute.FormerView
---@param reason string
function Keeping:give_up(view, reason)
  if self:is_wanted(view) then
    table.insert(self.plan.unkept, { view = view, reason = reason })
  end
end

---A job that always passes the same duration must not keep a name for ever, so only a longer one counts.
---@param view vlroute.FormerView
function Keeping:set_date(view)
  local plan, now, seconds = self.plan, self.terms.now, self:duration(view)
  local is_ours = self.changes_dates
    and view.keep_until
    and plan.loaded[(plan.snapshots[view.model] or view).project_id]
  if is_ours and seconds == 0 then
    view.keep_until, view.kept_for = nil, nil
  elseif
    seconds and not plan.stored.former[view.id]
    or is_ours and seconds > (view.kept_for or 0) and now + seconds > view.keep_until
  then
    view.keep_until, view.kept_for = now + seconds, seconds
  end
end

---@param before vlroute.Snapshot
---@return vlroute.Snapshot # what a view needs to go on reading its last table
local function last_of(before)
  local last = tables.merge(before)
  last.views, last.lineage, last.also_reads, last.references, last.parents = nil, nil, nil, nil, nil
  if before.built_by == "sqlmesh" then
    last.source, last.own_view = nil, nil -- SQLMesh drops its own view with the model
  end
  return last
end

---Gives a name its `keep_until`, or takes that away. If its model is no more, it also gets `last`.
---@param view vlroute.FormerView
function Keeping:decide(view)
  local plan = self.plan
  local snapshot, before = plan.snapshots[view.model], plan.stored.snapshots[view.model]
  local successor, last = snapshot and snapshots.view(snapshot.views, view.key), nil
  if snapshot and not models.is_external(snapshot) then
    if not successor then
      self:give_up(view, "its model is no longer published there, and an old name must not show what a policy withdrew")
    end
  elseif plan.dismissed[view.project_id] then
    if (self.terms.asked or 0) > 0 then
      table.insert(plan.unkept, { view = view, reason = "its whole project goes, so nothing would look after it" })
    end
  elseif view.last then
    last = view.last
  elseif before and before.table and self:is_wanted(view) and not self.terms.allows_removals then
    last = last_of(before)
  end
  if last or successor and successor.id ~= view.id then -- not if its owner has taken it over
    self:set_date(view)
  else
    view.keep_until, view.kept_for = nil, nil
  end
  view.last = view.keep_until and last
end

return Keeping
