-- Amends a plan by what was seen in the warehouse: adds repairs, leaves out what is done already, and objects to
-- whatever would touch anything that is not vlroute's own. It reads nothing, and changes none of its arguments.
local affected = require("vlroute.planning.affected")
local behind = require("vlroute.planning.behind")
local compare_grants = require("vlroute.planning.grants")
local marks = require("vlroute.model.marks")
local models = require("vlroute.model.models")
local plans = require("vlroute.model.plans")
local problems = require("vlroute.base.problems")
local protections = require("vlroute.planning.protections")
local relations = require("vlroute.model.relations")
local snapshots = require("vlroute.model.snapshots")
local table_names = require("vlroute.model.table_names")
local takeover = require("vlroute.planning.takeover")
local tables = require("vlroute.base.tables")

---What an inspection saw of a plan's objects, by their ids.
---@class vlroute.Seen
---@field store_id string # of the store that looked
---@field listed table<string, vlroute.Listed> # what has its name
---@field faults table<string, vlroute.Problem> # why its catalog could not be listed
---@field lost table<string, true> # tables that are needed, and have gone
---@field objections table<string, vlroute.Objection> # to overwriting a table
---@field kept table<string, vlroute.KeptView> # views that the plan leaves as they are, as far as they can be reached
---@field grants table<string, vlroute.SeenGrants> # of the views whose grants matter
---@field old_names table<string, vlroute.View[]> # by the id of a view to publish: the names that it leaves
---@field successors table<string, vlroute.View>? # by the id of a kept old name that has gone: the view that it stands for
---@field occupants table<string, vlroute.Occupant> # views without a mark, where one may be taken over

---@class vlroute.KeptView
---@field ailment vlroute.Ailment?
---@field detail string?
---@field names_columns boolean # so it must be published again when its table is made again

---@class vlroute.AmendedPlan: vlroute.Plan
---@field found vlroute.Action[] # builds whose tables turned out to be there
---@field repairs vlroute.Action[] # the builds that were added
---@field granting table<string, vlroute.Granting> # by view id
---@field protections table<string, table> # likewise, in their engines' own forms
---@field known_columns table<string, string[]>
---@field taken table<string, true> # versions of the tables that it would rebuild, but that others read

---What may be done to a plan.
---@class vlroute.Latitude
---@field takes_over boolean? # views without a mark may be replaced
---@field is_fixed boolean? # it has been reviewed, and may not be made again
---@field forbids_repairs boolean? # and nothing may be added

---@class vlroute.Amendment
---@field plan vlroute.AmendedPlan
---@field seen vlroute.Seen
---@field latitude vlroute.Latitude
---@field report vlroute.Report
---@field building table<string, vlroute.Action> # by table id
---@field is_later fun(mark: vlroute.Mark, view: vlroute.Object): boolean # than the store's record of it
---@field namesakes table<string, vlroute.View[]>? # the plan's views, by the last parts of their names
---@field obstructions table<string, string[]> # notes, by kind
---@field left table<string, string[]> # notes, by the ids of the followed projects that must apply
local Amendment = {}
Amendment.__index = Amendment

local LATER = "it was published later than the store knows"

local OBSTRUCTIONS = {
  foreign = {
    message = "views that another store or environment published are in the way",
    help = "use the store that published them (--state), or take them over with `vlroute state adopt`",
  },
  unmarked = {
    message = "objects that vlroute did not make are in the way",
    help = "vlroute replaces only its own views: rename or drop them, or publish elsewhere",
  },
  handmade = {
    message = "objects that vlroute did not make are in the way",
    help = "vlroute replaces only its own views: rename or drop them, or replace them with `apply --take-over`",
  },
  weakened = {
    message = "publishing these views would take protections from them",
    help = "nothing was changed; take each protection off by hand if it is no longer needed, or keep what it depends on",
  },
  in_use = {
    message = "tables that others rely on would be overwritten",
    help = "finish the apply that began on them; or apply with --rebuild and no saved plan, to get tables of your own",
  },
  behind = {
    message = "the store is behind the warehouse, and would put back old views of projects that are not loaded",
    help = behind.HELP,
  },
  unlisted = {
    message = "the saved plan is stale: it does not list these views, which readers cannot use",
    help = "nothing was changed; `vlroute plan --inspect` looks at the warehouse, and lists such repairs too",
  },
  unkept = affected.UNKEPT,
  absent = {
    message = "tables that their owner should have built are missing",
    help = "run SQLMesh or dbt first, for this environment",
  },
}

---Lets an optional action give way, with a warning.
---@param action vlroute.Action
---@param problem vlroute.Problem
function Amendment:give_way(action, problem)
  if plans.follows(self.plan, action.snapshot) then
    tables.add_to(self.left, action.project_id, problem.message)
  else
    self.report:warn(tables.merge(problem))
  end
end

---@param kind "foreign"|"unmarked"|"handmade"|"weakened"|"in_use"|"behind"|"unlisted"|"unkept"|"absent"
---@param object vlroute.Object
---@param detail string?
---@param action vlroute.Action? # if it is optional, it gives way
---@return false
function Amendment:obstruct(kind, object, detail, action)
  if action and action.is_optional then
    self:give_way(action, marks.left_alone(object, detail))
  else
    tables.add_to(self.obstructions, kind, relations.show(object) .. ": " .. detail)
  end
  return false
end

---Can work on this object go on?
---@param object vlroute.Object
---@param action vlroute.Action
---@return boolean
function Amendment:is_visible(object, action)
  local fault = self.seen.faults[object.id]
  if fault and action.is_optional then
    self:give_way(action, fault)
  elseif fault then
    self.report:add(tables.merge(fault, { severity = "error" }))
  end
  return not fault
end

---@param action vlroute.Action
---@return boolean is_needed
function Amendment:check_build(action)
  local built, objection = action.object, self.seen.objections[action.object.id]
  if plans.is_built(action, self.seen.listed[built.id]) then
    table.insert(self.plan.found, action)
    return false
  elseif objection and objection.fault then
    self.report:add(objection.fault)
  elseif objection and action.is_refresh and action.snapshot.digest and not self.latitude.is_fixed then
    self.plan.taken[table_names.version(built)] = true
  elseif objection and objection.kind == "unmarked" then
    self:obstruct("unmarked", built, "vlroute would build a table here")
  elseif objection then
    self:obstruct("in_use", built, objection.detail)
  end
  return self:is_visible(built, action)
end

---Plans the builds again, parents first, with those of tables that have gone.
---@param planned vlroute.Action[]
function Amendment:review_builds(planned)
  local plan, by_snapshot = self.plan, {}
  for _, action in ipairs(planned) do
    by_snapshot[action.snapshot] = action
  end
  for _, snapshot in ipairs(plan.order) do
    local action = by_snapshot[snapshot]
    if not action and not self.latitude.forbids_repairs and snapshot.table and self.seen.lost[snapshot.table.id] then
      action = plans.build(snapshot, "repair: missing")
      table.insert(plan.repairs, action)
    end
    if action and self:check_build(action) then
      plan.builds[#plan.builds + 1], self.building[action.object.id] = action, action
    end
  end
end

---@param view vlroute.Object
---@return vlroute.Mark? # if it is this environment's own view, but a later one than the store knows
function Amendment:finds_later(view)
  local listed = self.seen.listed[view.id]
  local mark = listed and not marks.whose_else(listed, self.seen.store_id, self.plan.stored.name) and listed.mark
  return mark and self.is_later(mark, view) and mark or nil
end

---@param snapshot vlroute.Snapshot
---@param view vlroute.View # that the plan leaves as it is
function Amendment:repair(snapshot, view)
  local kept = self.seen.kept[view.id]
  if not kept then
    return
  end
  local ailment, detail, action = kept.ailment, kept.detail, plans.publish(snapshot, view, "rebuild")
  action.is_optional = action.is_optional or plans.follows(self.plan, snapshot)
  if self:is_visible(view, action) and not ailment and self:finds_later(view) then
    ailment, detail = "repointed", LATER
  end
  local is_forbidden = ailment and self.latitude.forbids_repairs
  local is_owners_doing = not models.is_own(snapshot) and (ailment == "broken" or ailment == "missing")
  if is_forbidden and is_owners_doing and self.seen.listed[snapshots.source(snapshot).id] then
    self:obstruct("unlisted", view, detail)
  elseif is_forbidden or ailment == "foreign" then
    self:give_way(action, marks.left_alone(view, detail))
  elseif ailment or (kept.names_columns and self.building[snapshot.table.id]) then
    action.reason = ailment and "repair: " .. ailment or action.reason
    table.insert(self.plan.publishes, action)
    self.plan.pending[view.id] = { holds = tables.list() }
  end
end

---Do this run's files say what a view should be, whatever the store has missed?
---@param snapshot vlroute.Snapshot
---@param mark vlroute.Mark # of the view that it replaces
---@return boolean
function Amendment:has_files(snapshot, mark)
  local is_same_model = mark.model == marks.digest("model", snapshot.id)
  return self.plan.models[snapshot.id] ~= nil and (is_same_model or marks.project_among(mark, self.plan.loaded) ~= nil)
end

---Two catalogs over one metastore show one view under two names.
---@param action vlroute.Action
---@param mark vlroute.Mark # of the view that has its name
---@return vlroute.View? # another of the plan's views, which that one is
function Amendment:find_twin(action, mark)
  local view = action.object --[[@as vlroute.View]]
  if marks.is_on(mark, view) then
    return nil
  elseif not self.namesakes then
    self.namesakes = {}
    for _, other in pairs((snapshots.index(self.plan.order))) do
      tables.add_to(self.namesakes, other.name:lower(), other)
    end
  end
  return tables.filter(self.namesakes[view.name:lower()] or {}, function(other)
    return marks.is_on(mark, other) and not (action.is_old_name and other == snapshots.successor(action.snapshot, view))
  end)[1]
end

---@param action vlroute.Action
---@param listed vlroute.Listed # what has its view's name
---@return vlroute.Action|false # the same, or one that takes that over
function Amendment:check_name(action, listed)
  local view, plan = action.object, self.plan
  local kind, detail = marks.whose_else(listed, self.seen.store_id, plan.stored.name)
  local twin = not kind and self:find_twin(action, listed.mark)
  if twin then
    return self:obstruct("foreign", view, "it is the same view as " .. relations.show(twin), action)
  elseif not kind then
    return action
  elseif listed.type ~= "view" or listed.mark then
    return self:obstruct(kind, view, detail, action)
  elseif plan.pending[view.id].is_taken_over then -- an apply was cut short between its statements
    return action
  elseif not self.latitude.takes_over or action.is_optional then
    return self:obstruct("handmade", view, detail, action)
  end
  local objection = takeover.objection(listed, self.seen.occupants[view.id])
  if objection then
    return self:obstruct("unmarked", view, objection)
  end
  plan.pending[view.id] = tables.merge(plan.pending[view.id], { is_taken_over = true })
  return tables.merge(action, { reason = "taken over", replaces = listed })
end

---@param action vlroute.Action
---@return boolean may_publish
function Amendment:check_protections(action)
  local needed, objection = protections.of(action.object, self.seen)
  self.plan.protections[action.object.id] = needed
  return not objection or self:obstruct("weakened", action.object, objection, action)
end

---After an apply that was cut short, only a name's mark tells whose readers are using it.
---@param unfinished table<string, vlroute.PendingView> # what that apply left in the journal
function Amendment:find_displaced(unfinished)
  local plan, holders = self.plan, {} -- by the digests of model and key, as a mark has them
  for _, snapshot in ipairs(plan.order) do
    for _, view in ipairs(snapshots.published(snapshot)) do
      local digests = marks.digest("model", snapshot.id) .. (view.key and marks.digest("key", view.key) or "")
      holders[digests] = { model = snapshot.id, key = view.key }
    end
  end
  for _, action in ipairs(plan.publishes) do
    local view = action.object --[[@as vlroute.View]]
    if unfinished[view.id] then
      local mark = (self.seen.listed[view.id] or models.NONE).mark
      local holder = mark and mark.model and holders[mark.model .. (mark.key or "")] or models.NONE
      local is_other = holder.model ~= action.snapshot.id or holder.key ~= view.key
      local pending = tables.merge(plan.pending[view.id])
      pending.displaces, pending.key = is_other and holder.model or nil, is_other and holder.key or nil
      plan.pending[view.id] = pending
    end
  end
end

---@param given vlroute.Action
---@return vlroute.Action|false # what may be done
function Amendment:check_publish(given)
  local view, snapshot = given.object, assert(given.snapshot)
  local source, listed = snapshots.source(snapshot), self.seen.listed[view.id]
  if not self:is_visible(view, given) or not self:is_visible(source, given) then
    return false
  end
  local action = not listed and given or self:check_name(given, listed)
  if not action then
    return false
  end
  local later = self:finds_later(view)
  if later and not self:has_files(snapshot, later) then
    return self:obstruct("behind", view, LATER, action)
  elseif later then
    self.report:warn({
      message = "the store is behind the warehouse; the loaded projects' views are published as their files have them",
      help = behind.HELP,
    })
  end
  if not self.building[snapshot.table.id] and not self.seen.listed[source.id] then
    local unready = (self.plan.unready or models.NONE)[snapshot.id]
    if action.is_old_name and not action.is_optional and not snapshot.views[1] then
      return self:obstruct("unkept", view, "its model's last table is gone")
    elseif unready then
      return self:obstruct("absent", view, "its table is gone", tables.merge(action, { is_optional = true }))
    end
    return self:obstruct("absent", source, relations.show(view) .. " is to be published on it", action)
  end
  return self:check_protections(action) and action
end

---@param given vlroute.Plan
---@param seen vlroute.Seen
---@param latitude vlroute.Latitude
---@return vlroute.AmendedPlan # if it has any `taken`, the rebuild must be planned again
---@return vlroute.Problem[]
return function(given, seen, latitude)
  local plan = tables.merge(given, { builds = {}, found = {}, repairs = {}, taken = {} })
  plan.granting, plan.protections, plan.known_columns = {}, {}, {}
  plan.publishes, plan.pending = tables.join(given.publishes), tables.merge(given.pending)
  local self = setmetatable({
    plan = plan,
    seen = seen,
    latitude = latitude,
    report = problems.report(),
    building = {},
    is_later = behind.judge(plan.stored),
    obstructions = {},
    left = {},
  }, Amendment)
  self:review_builds(given.builds)
  if not next(plan.taken) then
    plans.each_kept_view(given, function(snapshot, view)
      self:repair(snapshot, view)
    end)
    if plan.stored.journal and next(plan.stored.journal.views) then
      self:find_displaced(plan.stored.journal.views)
    end
    plan.publishes = tables.map(plan.publishes, function(action)
      return self:check_publish(action) or nil
    end)
    compare_grants.review(plan, seen, latitude.forbids_repairs, self.report)
    for kind, notes in tables.sorted(self.obstructions) do
      self.report:add(tables.merge(OBSTRUCTIONS[kind], { notes = notes }))
    end
    for project, notes in tables.sorted(self.left) do
      self.report:add(snapshots.must_apply(project, plan.stored.name, tables.distinct(notes)))
    end
  end
  return plan, tables.join(self.report.errors, self.report.warnings)
end
