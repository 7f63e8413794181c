-- Looks at the warehouse before an apply's first statement: adds repairs to the plan,
-- and objects to whatever would touch anything that is not vlroute's own.
local Guard = require("vlroute.applying.guard")
local actions = require("vlroute.planning.actions")
local behind = require("vlroute.applying.behind")
local engines = require("vlroute.engines")
local environments = require("vlroute.store.environments")
local feasibility = require("vlroute.planning.feasibility")
local health = require("vlroute.applying.health")
local marks = require("vlroute.applying.marks")
local models = require("vlroute.models")
local relations = require("vlroute.relations")
local reliance = require("vlroute.applying.reliance")
local table_names = require("vlroute.routing.table_names")
local tables = require("vlroute.tables")

---@class vlroute.Inspection
---@field run vlroute.Run
---@field plan vlroute.Plan
---@field warehouse vlroute.Warehouse
---@field planned table<string, vlroute.Action> # by object id
---@field guard vlroute.Guard
---@field is_later fun(mark: vlroute.Mark, view: vlroute.Object): boolean # than the store's record of it
---@field tended table<string, true> # ids of unloaded projects' models whose tables the plan needs
---@field obstructions table<string, string[]> # notes, by kind
local Inspection = {}
Inspection.__index = Inspection

local OBSTRUCTIONS = {
  foreign = {
    message = "views that another store or environment published are in the way",
    help = "use the store that published them (--state), or take them over with `vlroute state adopt`",
  },
  unmarked = {
    message = "objects that vlroute did not make are in the way",
    help = "vlroute replaces only what bears its mark: rename or drop them, or publish elsewhere",
  },
  in_use = {
    message = "tables that others rely on would be overwritten",
    help = "finish the apply that began on them; or apply with --rebuild and no saved plan, to get tables of your own",
  },
  behind = {
    message = "the store is behind the warehouse, and would put back old views of projects that are not loaded",
    help = behind.HELP,
  },
  absent = {
    message = "tables that their owner should have built are missing",
    help = "run SQLMesh or dbt first, for this environment",
  },
}

---@alias vlroute.Obstruction {kind: "foreign"|"unmarked"|"in_use"|"behind"|"absent", object: vlroute.Object, detail: string}

---@param obstruction vlroute.Obstruction
function Inspection:obstruct(obstruction)
  local notes = self.obstructions[obstruction.kind] or {}
  table.insert(notes, relations.show(obstruction.object) .. ": " .. obstruction.detail)
  self.obstructions[obstruction.kind] = notes
end

---@param object vlroute.Object
---@param reason string?
function Inspection:leave_alone(object, reason)
  self.run.workspace.report:warn({ message = ("%s is left alone: %s"):format(relations.show(object), reason) })
end

---The views to look after, each as a publish would have it: the loaded projects', old names included.
---@return vlroute.Action[]
function Inspection:kept_views()
  local plan, kept = self.plan, {}
  for _, snapshot in ipairs(plan.order) do
    local view = environments.published(snapshot)
    if view and plan.loaded[snapshot.project_id] and not self.planned[view.id] then
      kept[#kept + 1] = actions.publish(snapshot, view, "")
    end
  end
  for _, view in tables.sorted(plan.former) do
    local snapshot = plan.snapshots[view.model]
    if view.keep_until and plan.loaded[snapshot.project_id] and not self.planned[view.id] then
      kept[#kept + 1] = actions.publish(snapshot, view, "")
    end
  end
  return tables.filter(kept, function(action)
    return engines.reach(self.run.workspace.config, action.object)
  end)
end

---Does it have a table that this apply would build again, were it gone?
---@param snapshot vlroute.Snapshot
---@return boolean
function Inspection:is_tended(snapshot)
  local is_wanted = self.plan.loaded[snapshot.project_id] or self.tended[snapshot.id]
  return snapshot.built_by == "vlroute" and snapshot.table ~= nil and is_wanted
end

---Another store may have dropped a table that this one has a record of. So those of unloaded projects are tended
---too, where this apply reads them.
---@param surveyed table<string, true>? # what was tended at the last survey; nil before the first
---@return boolean has_grown
function Inspection:tend_sources(surveyed)
  local plan, read, has_grown = self.plan, {}, false
  for _, action in ipairs(plan.publishes) do
    read[action.snapshot.id] = true
  end
  for i = #plan.order, 1, -1 do
    local snapshot = plan.order[i]
    local built, is_read = snapshot.table, read[snapshot.id]
    if is_read and built and snapshot.built_by == "vlroute" and not self:is_tended(snapshot) then
      self.tended[snapshot.id] = engines.reach(self.run.workspace.config, built) and true or nil
      has_grown = has_grown or self.tended[snapshot.id] == true
    end
    local is_known = surveyed and (plan.loaded[snapshot.project_id] or surveyed[snapshot.id])
    local is_built = built and (self.planned[built.id] or is_known and self:has_lost_table(snapshot))
    local reads_parents = is_built or is_read and (not built or snapshot.kind == "VIEW")
    for _, id in ipairs(reads_parents and snapshot.parents or models.NONE) do
      read[id] = true
    end
  end
  return has_grown
end

---@param kept vlroute.Action[]
function Inspection:survey(kept)
  local plan, objects, sources = self.plan, reliance.tables(self.plan, self.run.workspace.config), {}
  for _, snapshot in ipairs(plan.order) do
    if self:is_tended(snapshot) then
      sources[#sources + 1] = snapshot.table
    end
  end
  for _, action in ipairs(tables.join(plan.builds, plan.publishes, kept)) do
    objects[#objects + 1] = action.object
    if action.op == "publish" then
      sources[#sources + 1] = health.source(assert(action.snapshot), action.object)
    end
  end
  self.warehouse:survey(objects, sources)
end

---Can work on this object go on? An optional action gives way with a warning.
---@param action vlroute.Action
---@param object vlroute.Object
---@return boolean
function Inspection:is_visible(action, object)
  local fault = self.warehouse:catalog(object).fault
  if fault then
    self.run.workspace.report:add(tables.merge(fault, { severity = action.is_optional and "warning" or "error" }))
  end
  return not fault
end

---@param action vlroute.Action # a build
---@param objection vlroute.Objection
function Inspection:give_way(action, objection)
  local run = self.run
  if objection.fault then
    run.workspace.report:add(objection.fault)
  elseif action.is_refresh and action.snapshot.digest and not run.workspace.options.saved_plan then
    run.taken[table_names.version(action.object)] = true
  elseif objection.kind == "unmarked" then
    self:obstruct({ kind = "unmarked", object = action.object, detail = "vlroute would build a table here" })
  else
    self:obstruct({ kind = "in_use", object = action.object, detail = objection.detail })
  end
end

---@param action vlroute.Action
---@return boolean is_needed
function Inspection:check_build(action)
  local listed, run = self.warehouse:find(action.object), self.run
  local is_whole = listed and listed.mark and listed.mark.data_hash == action.snapshot.data_hash
  if is_whole and not action.is_refresh then -- another store built it, or an apply that was cut short
    run.found[#run.found + 1] = action
    return false
  end
  local objection = listed and self.guard:against_overwrite(action.object, listed, self.plan.stored.name)
  if objection then
    self:give_way(action, objection)
  end
  return self:is_visible(action, action.object)
end

---@param snapshot vlroute.Snapshot
---@return boolean
function Inspection:has_lost_table(snapshot)
  local warehouse, built = self.warehouse, snapshot.table --[[@as vlroute.Object]]
  return self:is_tended(snapshot) and not warehouse:catalog(built).fault and not warehouse:find(built)
end

---Plans the builds again, parents first, with those of tables that have gone.
---@param may_repair boolean
function Inspection:review_builds(may_repair)
  local plan, builds, repairs = self.plan, {}, {}
  for _, snapshot in ipairs(plan.order) do
    local action = snapshot.table and self.planned[snapshot.table.id]
    if not action and may_repair and self:has_lost_table(snapshot) then
      action = actions.build(snapshot, "repair: missing")
      table.insert(repairs, action)
    end
    if action and action.op == "build" then
      self.planned[action.object.id] = self:check_build(action) and action or nil
      builds[#builds + 1] = self.planned[action.object.id]
    end
  end
  plan.builds = builds
  feasibility.check_builds(plan, repairs, self.run.workspace, self.run.definitions)
end

---@param view vlroute.Object
---@return vlroute.Mark? # if it is this environment's own view, but a later one than the store knows
function Inspection:finds_later(view)
  local listed = self.warehouse:find(view)
  local is_own = listed and not health.stranger(listed, self.run.store.id, self.plan.stored.name)
  local mark = is_own and assert(listed).mark
  return mark and self.is_later(mark, view) and mark or nil
end

---@param kept vlroute.Action[]
---@param may_repair boolean
function Inspection:add_repairs(kept, may_repair)
  local plan, run = self.plan, self.run
  for _, action in ipairs(kept) do
    local view = action.object --[[@as vlroute.View]]
    local is_rebuilt = self.planned[action.snapshot.table.id]
    local ailment, detail
    if self:is_visible(action, view) then
      ailment, detail = health.of_view(self.warehouse, action.snapshot, view, run.store.id, plan.stored.name)
    end
    if not ailment and self:finds_later(view) then
      ailment, detail = "repointed", "it was published later than the store knows"
    end
    if ailment == "foreign" or (ailment and not may_repair) then
      self:leave_alone(view, detail)
    elseif ailment or (is_rebuilt and self.warehouse:engine(view).names_columns) then
      action.reason = ailment and "repair: " .. ailment or "rebuild"
      table.insert(plan.publishes, action)
      plan.pending[view.id] = { holds = tables.list() }
    end
  end
end

---Do this run's files say what a view should be, whatever the store has missed?
---@param action vlroute.Action # a publish
---@param mark vlroute.Mark # of the view that it replaces
---@return boolean
function Inspection:has_files(action, mark)
  local plan = self.plan
  local is_same_model = type(mark.model) == "table" and relations.key(marks.relation(mark.model)) == action.snapshot.id
  return plan.models[action.snapshot.id] ~= nil and (is_same_model or plan.loaded[mark.project] == true)
end

---@param action vlroute.Action
---@param source vlroute.Object
---@param wanted table<string, vlroute.Snapshot> # by view id
---@return vlroute.Obstruction?
function Inspection:obstruction_of(action, source, wanted)
  local view, listed = action.object, self.warehouse:find(action.object)
  if listed then
    local kind, detail = health.stranger(listed, self.run.store.id, self.plan.stored.name)
    if kind then
      return { kind = kind, object = view, detail = detail }
    end
    local twin = listed.mark.view ~= view.id and wanted[listed.mark.view]
    if twin and twin ~= action.snapshot then
      return { kind = "foreign", object = view, detail = "it is the same view as " .. relations.show(twin.view) }
    end
  end
  local later = self:finds_later(view)
  if later and not self:has_files(action, later) then
    return { kind = "behind", object = view, detail = "it was published later than the store knows" }
  elseif later then
    self.run.workspace.report:warn({
      message = "the store is behind the warehouse; the loaded projects' views are published as their files have them",
      help = behind.HELP,
    })
  end
  if not self.planned[action.snapshot.table.id] and not self.warehouse:find(source) then
    return { kind = "absent", object = source, detail = relations.show(view) .. " is to be published on it" }
  end
end

---@param action vlroute.Action
---@param wanted table<string, vlroute.Snapshot> # by view id
---@return boolean may_publish
function Inspection:check_publish(action, wanted)
  local source = health.source(assert(action.snapshot), action.object)
  if not self:is_visible(action, action.object) or not self:is_visible(action, source) then
    return false
  end
  local obstruction = self:obstruction_of(action, source, wanted)
  if obstruction and action.is_optional then
    self:leave_alone(obstruction.object, obstruction.detail)
  elseif obstruction then
    self:obstruct(obstruction)
  end
  return not obstruction
end

function Inspection:review_publishes()
  local plan, wanted = self.plan, {}
  for _, snapshot in ipairs(plan.publishes[1] and plan.order or {}) do
    if snapshot.view then
      wanted[snapshot.view.id] = snapshot
    end
  end
  plan.publishes = tables.filter(plan.publishes, function(action)
    return self:check_publish(action, wanted)
  end)
end

---@param run vlroute.Run
return function(run)
  local plan = run.plan
  local self = setmetatable({
    run = run,
    plan = plan,
    warehouse = run.warehouse,
    guard = Guard.new(run.workspace, run.store, run.warehouse),
    is_later = behind.judge(plan.stored),
    planned = {},
    tended = {},
    obstructions = {},
  }, Inspection)
  for _, action in ipairs(tables.join(plan.builds, plan.publishes)) do
    self.planned[action.object.id] = action
  end
  local kept, may_repair = self:kept_views(), not run.workspace.options.saved_plan
  self:tend_sources()
  repeat
    self:survey(kept)
  until not self:tend_sources(tables.merge(self.tended))
  self:review_builds(may_repair)
  if next(run.taken) then
    return
  end
  local relied_on = tables.filter(reliance.tables(plan, run.workspace.config), function(built)
    return not self.planned[built.id]
  end)
  run.claims = reliance.steps(run.warehouse, relied_on, run.store_id)
  self:add_repairs(kept, may_repair)
  self:review_publishes()
  for kind, notes in tables.sorted(self.obstructions) do
    run.workspace.report:add(tables.merge(OBSTRUCTIONS[kind], { notes = notes }))
  end
end
