-- Looks at the warehouse before an apply's first statement: adds repairs to the plan,
-- and objects to whatever would touch anything that is not vlroute's own.
local Guard = require("vlroute.applying.guard")
local behind = require("vlroute.applying.behind")
local health = require("vlroute.applying.health")
local relations = require("vlroute.model.relations")
local reliance = require("vlroute.applying.reliance")
local tables = require("vlroute.base.tables")

---@class vlroute.Inspection
---@field run vlroute.Run
---@field plan vlroute.Plan
---@field warehouse vlroute.Warehouse
---@field planned table<string, vlroute.Action> # by object id
---@field guard vlroute.Guard
---@field is_later fun(mark: vlroute.Mark, view: vlroute.Object): boolean # than the store's record of it
---@field tended table<string, true> # ids of unloaded projects' models whose tables the plan needs
---@field obstructions table<string, string[]> # notes, by kind
local Inspection =
  tables.merge(require("vlroute.applying.inspection.tables"), (require("vlroute.applying.inspection.views")))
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

---@param kept vlroute.Action[]
---@param relied_on vlroute.Object[]
function Inspection:survey(kept, relied_on)
  local plan, objects, sources = self.plan, tables.join(relied_on), {}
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
  local relied_on = reliance.tables(plan, run.workspace.config)
  self:tend_sources()
  repeat
    self:survey(kept, relied_on)
  until not self:tend_sources(tables.merge(self.tended))
  self:review_builds(may_repair)
  if next(run.taken) then
    return
  end
  local already_built = tables.filter(relied_on, function(built)
    return not self.planned[built.id]
  end)
  run.claims = reliance.steps(run.warehouse, already_built, run.store_id)
  self:add_repairs(kept, may_repair)
  self:review_publishes()
  for kind, notes in tables.sorted(self.obstructions) do
    run.workspace.report:add(tables.merge(OBSTRUCTIONS[kind], { notes = notes }))
  end
end
