-- Looks at the warehouse before an apply's first statement: adds repairs to the plan,
-- and objects to whatever would touch anything that is not vlroute's own.
local actions = require("vlroute.planning.actions")
local engines = require("vlroute.engines")
local environments = require("vlroute.store.environments")
local feasibility = require("vlroute.planning.feasibility")
local health = require("vlroute.applying.health")
local relations = require("vlroute.relations")
local tables = require("vlroute.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

---@class vlroute.Inspection
---@field run vlroute.Run
---@field plan vlroute.Plan
---@field warehouse vlroute.Warehouse
---@field planned table<string, vlroute.Action> # by object id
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
  absent = {
    message = "tables that their owner should have built are missing",
    help = "run SQLMesh or dbt first, for this environment",
  },
}

---@alias vlroute.Obstruction {kind: "foreign"|"unmarked"|"absent", object: vlroute.Object, detail: string}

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
  return snapshot.built_by == "vlroute" and snapshot.table ~= nil and self.plan.loaded[snapshot.project_id]
end

---@param kept vlroute.Action[]
function Inspection:survey(kept)
  local plan, objects, sources = self.plan, {}, {}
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

---@param action vlroute.Action
---@return boolean is_needed
function Inspection:check_build(action)
  local listed, run = self.warehouse:find(action.object), self.run
  local is_whole = listed and listed.mark and listed.mark.data_hash == action.snapshot.data_hash
  if listed and not is_whole and not run.store:get(format.TABLES .. action.object.id) then
    self:obstruct({ kind = "unmarked", object = action.object, detail = "vlroute would build a table here" })
  elseif is_whole and not action.is_refresh then -- an apply that was cut short built it
    run.found[#run.found + 1] = action
    return false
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
    if ailment == "foreign" or (ailment and not may_repair) then
      self:leave_alone(view, detail)
    elseif ailment or (is_rebuilt and self.warehouse:engine(view).names_columns) then
      action.reason = ailment and "repair: " .. ailment or "rebuild"
      table.insert(plan.publishes, action)
      plan.pending[view.id] = { holds = tables.list() }
    end
  end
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
  local self =
    setmetatable({ run = run, plan = plan, warehouse = run.warehouse, planned = {}, obstructions = {} }, Inspection)
  for _, action in ipairs(tables.join(plan.builds, plan.publishes)) do
    self.planned[action.object.id] = action
  end
  local kept, may_repair = self:kept_views(), not run.workspace.options.saved_plan
  self:survey(kept)
  self:review_builds(may_repair)
  self:add_repairs(kept, may_repair)
  self:review_publishes()
  for kind, notes in tables.sorted(self.obstructions) do
    run.workspace.report:add(tables.merge(OBSTRUCTIONS[kind], { notes = notes }))
  end
end
