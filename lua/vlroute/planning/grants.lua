-- Compares the grants that are asked for with those that vlroute has given: by the store, and then by the warehouse.
-- vlroute revokes only what it gave, so a grant that was there before it was asked for stays another's.
local grants = require("vlroute.model.grants")
local marks = require("vlroute.model.marks")
local plans = require("vlroute.model.plans")
local relations = require("vlroute.model.relations")
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")

local comparison = {}

local NO_RECORD = { asked = {}, given = {} }

---A grant on a schema or catalog, without which a view's reader cannot get at the view.
---@class vlroute.Lack
---@field id string # the same for all the views that share it
---@field object vlroute.Object
---@field grant vlroute.Grant

---What an inspection saw of one view's grants.
---@class vlroute.SeenGrants
---@field present vlroute.Grant[]? # nil if its catalog has no grants
---@field lacking vlroute.Lack[] # for those that are asked for
---@field are_kept boolean # by a publish

---What an apply does about one view's grants.
---@class vlroute.Granting
---@field view vlroute.View
---@field carried vlroute.Grant[]? # to be given again with its publish
---@field is_lacking boolean? # some reader cannot use it yet
---@field move_needs vlroute.Lack[]? # what its readers lack, and did not need under its old name
---@field begun vlroute.GrantRecord|false # its record from before the first statement
---@field settled vlroute.GrantRecord|false # and from after the last

---Fills in the plan's `grants`, without a look at the warehouse.
---@param plan vlroute.Plan
function comparison.plan(plan)
  ---@param snapshot vlroute.Snapshot
  ---@param view vlroute.View
  local function compare(snapshot, view)
    local record = plan.stored.grants[view.id] or NO_RECORD
    if not view.grants and record == NO_RECORD then
      return
    end
    local gives, revokes = grants.without(view.grants, record.asked), grants.without(record.given, view.grants)
    if gives[1] or revokes[1] then
      local is_optional = not plan.loaded[snapshot.project_id] or snapshots.is_old_name(snapshot, view)
      local changes =
        { gives = gives, revokes = revokes, needs = {}, reason = "grants changed", is_optional = is_optional }
      table.insert(plan.grants, plans.grant(snapshot, view, changes))
    end
  end
  for _, snapshot in ipairs(plan.order) do
    for _, view in ipairs(snapshots.published(snapshot)) do
      compare(snapshot, view)
    end
  end
  for _, view in tables.sorted(plan.former) do
    if view.keep_until then
      compare(snapshots.served_by(view, plan.snapshots), view)
    end
  end
end

---@param id string
---@param asked vlroute.Grant[]?
---@param given vlroute.Grant[]
---@param carried vlroute.Grant[]?
---@return vlroute.GrantRecord|false # false if there is nothing to record
function comparison.record(id, asked, given, carried)
  asked = tables.join(asked or {})
  return (asked[1] or given[1] or carried) ~= nil
    and { id = id, asked = asked, given = tables.join(given), carried = carried }
end

---@class vlroute.GrantReview
---@field plan vlroute.AmendedPlan
---@field seen vlroute.Seen
---@field report vlroute.Report
---@field restored string[] # notes on the grants that an earlier apply may have lost
---@field planned table<string, vlroute.GrantAction> # by view id
---@field needed table<string, true> # the needs that some action has, since many views share each
local Review = {}
Review.__index = Review

---@param lacking vlroute.Lack[]
---@return vlroute.Lack[] # those that no other view has asked for
function Review:new_needs(lacking)
  return tables.filter(lacking, function(need)
    local is_new = not self.needed[need.id]
    self.needed[need.id] = true
    return is_new
  end)
end

---@param view vlroute.View
---@param lacking vlroute.Lack[]
---@return vlroute.Lack[] # those without which readers can use a name that it leaves
function Review:move_needs(view, lacking)
  return tables.filter(lacking, function(need)
    local place = need.object
    for _, old in ipairs(self.seen.old_names[view.id] or {}) do
      if self.seen.listed[old.id] and (place.catalog ~= old.catalog or place.schema and place.schema ~= old.schema) then
        return true
      end
    end
    return false
  end)
end

---@param snapshot vlroute.Snapshot
---@param view vlroute.View
---@param seen vlroute.SeenGrants
---@param is_published boolean # by this apply
function Review:add(snapshot, view, seen, is_published)
  local plan, wanted = self.plan, view.grants
  local record, earlier = plan.stored.grants[view.id] or NO_RECORD, plan.stored.snapshots[snapshot.id]
  if not seen.present then
    if wanted then
      self.report:warn({
        message = ("catalog %s has no grants, so those that are asked for are left out"):format(view.catalog),
      })
    end
    local settled = comparison.record(view.id, wanted, {})
    plan.granting[view.id] = { view = view, begun = settled, settled = settled }
    return
  end
  local held = grants.union(is_published and record.carried or nil, seen.present)
  local withdrawn, gives = grants.without(record.given, wanted), grants.without(wanted, seen.present)
  local revokes, needs = grants.common(withdrawn, seen.present), self:new_needs(seen.lacking)
  -- Nothing tells who gave the grants on a view that was recovered from its mark. Those that are asked for are vlroute's.
  local is_recovered = earlier and snapshots.is_recovered(earlier) and not self.seen.occupants[view.id]
  local given = grants.union(record.given, is_recovered and wanted or grants.without(wanted, held))
  local carried = is_published and not seen.are_kept and grants.without(held, withdrawn) or {}
  for _, grant in ipairs(grants.without(carried, grants.union(seen.present, wanted))) do
    table.insert(self.restored, ("%s: %s"):format(relations.show(view), grants.show(grant)))
  end
  plan.granting[view.id] = {
    view = view,
    is_lacking = gives[1] ~= nil or seen.lacking[1] ~= nil,
    move_needs = self:move_needs(view, seen.lacking),
    carried = carried[1] and carried,
    begun = comparison.record(view.id, record.asked, given, carried[1] and carried),
    settled = comparison.record(view.id, wanted, grants.without(given, withdrawn)),
  }
  if gives[1] or revokes[1] or needs[1] then
    local changes = { gives = gives, revokes = revokes, needs = needs }
    changes.reason = self.planned[view.id] and "grants changed" or "repair: missing grant"
    changes.is_optional = not plan.loaded[snapshot.project_id] or snapshots.is_old_name(snapshot, view)
    table.insert(plan.grants, plans.grant(snapshot, view, changes))
  end
end

---@param view vlroute.View # that is published under a new name
---@param old vlroute.View
---@return string[] # a note for each grant on its old name that vlroute did not give
function Review:left_behind(view, old)
  local on_old, on_new = self.seen.grants[old.id], self.seen.grants[view.id] or {}
  if not on_old then
    return {}
  end
  local given = (self.plan.stored.grants[old.id] or NO_RECORD).given
  local left = grants.without(on_old.present, grants.union(given, grants.union(view.grants, on_new.present)))
  local statements = table.concat(view.statements or {}, " "):lower() -- which may well give them again
  return tables.map(left, function(grant)
    local is_repeated = statements:find(grant.principal:lower(), 1, true)
    return not is_repeated and ("%s: %s"):format(relations.show(old), grants.show(grant)) or nil
  end)
end

---Makes the amended plan's `grants` anew, and its `granting`, by what the warehouse has.
---@param plan vlroute.AmendedPlan
---@param seen vlroute.Seen
---@param forbids_repairs boolean?
---@param report vlroute.Report
function comparison.review(plan, seen, forbids_repairs, report)
  local self = { plan = plan, seen = seen, report = report, planned = {}, needed = {}, restored = {} }
  setmetatable(self, Review)
  local planned, done, left = plan.grants, {}, {}
  for _, action in ipairs(planned) do
    self.planned[action.object.id] = action
  end
  plan.grants = {}
  ---@param view vlroute.View
  local function is_sound(view)
    return seen.kept[view.id] and not seen.kept[view.id].ailment
  end
  ---@param snapshot vlroute.Snapshot
  ---@param view vlroute.View
  ---@param is_published boolean
  local function add(snapshot, view, is_published)
    if seen.grants[view.id] and not done[view.id] and (is_published or is_sound(view)) then
      done[view.id] = true
      self:add(snapshot, view, seen.grants[view.id], is_published)
    end
  end
  for _, action in ipairs(plan.publishes) do
    local view = action.object --[[@as vlroute.View]]
    add(assert(action.snapshot), view, true)
    for _, old in ipairs(seen.old_names[view.id] or {}) do
      tables.extend(left, self:left_behind(view, old))
    end
  end
  for _, action in ipairs(planned) do
    add(assert(action.snapshot), action.object --[[@as vlroute.View]], false)
  end
  plans.each_kept_view(plan, function(snapshot, view)
    local listed = seen.grants[view.id]
    local is_lacking = listed
      and listed.present
      and (listed.lacking[1] or grants.without(view.grants, listed.present)[1])
    if not forbids_repairs then
      add(snapshot, view, false)
    elseif is_lacking and not done[view.id] then
      report:add(marks.left_alone(view, "it lacks a grant, which the saved plan does not list"))
    end
  end)
  if self.restored[1] then
    report:warn({
      message = "these grants were made by hand and have been gone since an apply was cut short, so they are given again",
      notes = self.restored,
      help = "if one was revoked on purpose meanwhile, revoke it again",
    })
  end
  if left[1] then
    report:warn({
      message = "these grants were made by hand, and do not follow their views to the new names",
      notes = left,
      help = "give them again, or ask for them under `publish` in vlroute.yaml",
    })
  end
end

return comparison
