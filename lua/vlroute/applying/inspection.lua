-- Looks at the warehouse before an apply's first statement: adds repairs to the plan, finds what must be
-- made first, and refuses what would touch anything that is not vlroute's own.
local actions = require("vlroute.planning.actions")
local engines = require("vlroute.engines")
local environments = require("vlroute.store.environments")
local feasibility = require("vlroute.planning.feasibility")
local health = require("vlroute.applying.health")
local relations = require("vlroute.relations")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

---@class vlroute.Inspection
---@field run vlroute.Run
---@field plan vlroute.Plan
---@field warehouse vlroute.Warehouse
---@field planned table<string, vlroute.Action> # by object id
---@field obstructions table<string, string[]> # notes, by the kind of stranger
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

---@param kind string
---@param object vlroute.Object
---@param detail string?
function Inspection:obstruct(kind, object, detail)
  self.obstructions[kind] = self.obstructions[kind] or {}
  table.insert(self.obstructions[kind], relations.show(object) .. ": " .. detail)
end

---The views to look after, each as a publish would have it: the loaded projects', old names included.
---@return vlroute.Action[]
function Inspection:kept_views()
  local plan, kept = self.plan, {}
  for _, snapshot in ipairs(plan.order) do
    local view = plan.loaded[snapshot.project_id] and environments.published(snapshot)
    kept[#kept + 1] = view and not self.planned[view.id] and actions.publish(snapshot, view, "") or nil
  end
  for _, view in tables.sorted(plan.former) do
    if view.keep_until and not self.planned[view.id] and plan.loaded[plan.snapshots[view.model].project_id] then
      kept[#kept + 1] = actions.publish(plan.snapshots[view.model], view, "")
    end
  end
  return tables.filter(kept, function(action)
    return engines.reach(self.run.workspace.config, action.object)
  end)
end

---@param kept vlroute.Action[]
function Inspection:survey(kept)
  local plan, objects = self.plan, {}
  for _, snapshot in ipairs(plan.order) do
    local is_tended = snapshot.built_by == "vlroute" and plan.loaded[snapshot.project_id]
    objects[#objects + 1] = (is_tended or snapshot.table and self.planned[snapshot.table.id]) and snapshot.table or nil
  end
  for _, action in ipairs(tables.extend(tables.extend({}, plan.publishes), kept)) do
    objects[#objects + 1] = action.object
    objects[#objects + 1] = health.source(assert(action.snapshot), action.object)
  end
  self.warehouse:survey(objects)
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
    self:obstruct("unmarked", action.object, "vlroute would build a table here")
  elseif is_whole and not action.is_refresh then -- an apply that was cut short built it
    run.found[#run.found + 1] = action
    return false
  end
  return self:is_visible(action, action.object)
end

---Plans the builds again, parents first, with those of tables that have gone.
---@param may_repair boolean
function Inspection:review_builds(may_repair)
  local plan, builds, repairs = self.plan, {}, {}
  for _, snapshot in ipairs(plan.order) do
    local built = snapshot.built_by == "vlroute" and snapshot.table
    local action = built and self.planned[built.id]
    if built and not action and may_repair and plan.loaded[snapshot.project_id] then
      local is_gone = not self.warehouse:catalog(built).fault and not self.warehouse:find(built)
      action = is_gone and actions.build(snapshot, "repair: missing") or nil
      repairs[#repairs + 1] = action
    end
    if built then
      self.planned[built.id] = action and self:check_build(action) and action or nil
      builds[#builds + 1] = self.planned[built.id]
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
      run.workspace.report:warn({ message = ("%s is left alone: %s"):format(relations.show(view), detail) })
    elseif ailment or (is_rebuilt and self.warehouse:engine(view).names_columns) then
      action.reason = ailment and "repair: " .. ailment or "rebuild"
      plan.publishes[#plan.publishes + 1], plan.pending[view.id] = action, { holds = tables.list() }
    end
  end
end

---@param action vlroute.Action
---@param wanted table<string, vlroute.Snapshot> # by view id
---@return boolean may_publish
function Inspection:check_publish(action, wanted)
  local view, snapshot, source =
    action.object, assert(action.snapshot), health.source(assert(action.snapshot), action.object)
  if not self:is_visible(action, view) or not self:is_visible(action, source) then
    return false
  end
  local listed, subject, kind, detail = self.warehouse:find(view), view, nil, nil
  if listed then
    kind, detail = health.stranger(listed, self.run.store.id, self.plan.stored.name)
    local twin = not kind and listed.mark.view ~= view.id and wanted[listed.mark.view]
    if twin and twin ~= snapshot then
      kind, detail = "foreign", ("it is the same view as %s"):format(relations.show(twin.view))
    end
  end
  if not kind and not self.planned[snapshot.table.id] and not self.warehouse:find(source) then
    kind, detail, subject = "absent", ("%s is to be published on it"):format(relations.show(view)), source
  end
  if kind and action.is_optional then
    self.run.workspace.report:warn({ message = ("%s is left alone: %s"):format(relations.show(subject), detail) })
  elseif kind then
    self:obstruct(kind, subject, detail)
  end
  return not kind
end

---@param action vlroute.Action # its object's catalog does not exist
function Inspection:plan_catalog(action)
  local object, snapshot, environment = action.object, assert(action.snapshot), self.plan.stored.name
  local engine, name = self.warehouse:engine(object), assert(object.catalog)
  local catalog = engines.container(engine, object, false)
  local is_for_development = environment ~= "prod" and name ~= snapshot.route and name ~= snapshot.table.catalog
  local is_suffixed = is_for_development and resolver.fold(name, "lower"):sub(-#environment - 2) == "__" .. environment
  local reason = engine:cannot_create(catalog, is_suffixed)
  table.insert(self.run.catalogs, { catalog = catalog, is_for_development = is_for_development })
  if reason then
    self.run.workspace.report:add({
      message = ("gateway %q has no catalog %s: %s"):format(object.gateway, name, reason),
      help = "create the catalog and let this connection use it, or choose another",
    })
  end
end

---Finds the catalogs and schemas that the plan needs and the warehouse lacks.
function Inspection:find_containers()
  local warehouse, seen = self.warehouse, {}
  for _, action in ipairs(tables.extend(tables.extend({}, self.plan.builds), self.plan.publishes)) do
    local object, survey = action.object, warehouse:catalog(action.object)
    if not seen[survey] and not survey.exists then
      self:plan_catalog(action)
    end
    seen[survey] = seen[survey] or {}
    if not seen[survey][object.schema] and not warehouse:has_schema(object) then
      table.insert(self.run.schemas, {
        schema = engines.container(warehouse:engine(object), object, object.schema),
        beside = action.op == "publish" and (action.snapshot.source or action.snapshot.table) or nil,
      })
    end
    seen[survey][object.schema] = true
  end
end

---@param run vlroute.Run
return function(run)
  local plan = run.plan
  local self =
    setmetatable({ run = run, plan = plan, warehouse = run.warehouse, planned = {}, obstructions = {} }, Inspection)
  for _, action in ipairs(tables.extend(tables.extend({}, plan.builds), plan.publishes)) do
    self.planned[action.object.id] = action
  end
  local kept, may_repair = self:kept_views(), not run.workspace.options.saved_plan
  self:survey(kept)
  self:review_builds(may_repair)
  self:add_repairs(kept, may_repair)

  local wanted = {}
  for _, snapshot in ipairs(plan.publishes[1] and plan.order or {}) do
    wanted[snapshot.view and snapshot.view.id or ""] = snapshot
  end
  plan.publishes = tables.filter(plan.publishes, function(action)
    return self:check_publish(action, wanted)
  end)
  self:find_containers()
  for kind, notes in tables.sorted(self.obstructions) do
    run.workspace.report:add(tables.merge(OBSTRUCTIONS[kind], { notes = notes }))
  end
  run.workspace:settle()
end
