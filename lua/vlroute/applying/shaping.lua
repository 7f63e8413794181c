-- Holds each shaped view against its source's columns before any view changes, so that none slips past a policy.
local health = require("vlroute.applying.health")
local models = require("vlroute.model.models")
local plans = require("vlroute.model.plans")
local problems = require("vlroute.base.problems")
local publication = require("vlroute.applying.publication")
local relations = require("vlroute.model.relations")
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")
local view_shapes = require("vlroute.model.view_shapes")

local shaping = {}

---Lists what the engines leave out of a listing: all the columns under these views if they are shaped or described,
---and else the comments that an owner gave its own.
---@param warehouse vlroute.Warehouse # has surveyed their sources
---@param uses vlroute.Action[] # publishes
function shaping.list_columns(warehouse, uses)
  local whole, commented = {}, {}
  for _, use in ipairs(uses) do
    local snapshot, view = assert(use.snapshot), use.object --[[@as vlroute.View]]
    local list = (view.shape or snapshot.column_comments or use.replaces) and whole
      or not models.is_own(snapshot) and commented
    if list and not warehouse:engine(view).names_columns then
      table.insert(list, health.source(snapshot, view))
    end
  end
  warehouse:add_columns(whole, true)
  warehouse:add_columns(commented, false)
end

---Lists the columns by which to judge those of these views that hide anything: their own, and their sources'.
---@param warehouse vlroute.Warehouse
---@param uses {snapshot: vlroute.Snapshot?, object: vlroute.View}[]
function shaping.list_hidden(warehouse, uses)
  local objects = {}
  for _, use in ipairs(uses) do
    if use.snapshot and view_shapes.hides(use.object.shape) then
      tables.extend(objects, { use.object, health.source(use.snapshot, use.object) })
    end
  end
  warehouse:add_columns(objects, true)
end

---@param plan vlroute.Plan
---@param warehouse vlroute.Warehouse
---@param snapshot vlroute.Snapshot
---@param view vlroute.View # with a shape
---@return string?
local function find_fault(plan, warehouse, snapshot, view)
  local shape = assert(view.shape)
  if shape.is_lost then
    return "what it hides was lost with the store"
  elseif view_shapes.hides(shape) and not plan.models[snapshot.id] and not snapshot.known_columns then
    return "only its own project knows which columns it may show"
  end
  local columns = publication.available(warehouse, snapshot, view)
    or (warehouse:find(snapshots.source(snapshot)) or models.NONE).columns
  if not columns then
    return "its table's columns cannot be listed"
  end
  local shown, fault = view_shapes.columns(shape, columns)
  return not shown and fault --[[@as string]] or nil
end

---@param plan vlroute.Plan
---@param action vlroute.Action
---@param fault string
---@return vlroute.Problem
local function refusal(plan, action, fault)
  local model = plan.models[action.snapshot.id]
  return {
    severity = action.is_optional and "warning" or "error",
    origin = model and models.origin(model),
    message = ("%s cannot be published: %s"):format(relations.show(action.object), fault),
    help = model and "no view was changed; correct the policy or the model, and apply again"
      or ("run `vlroute apply %s` in project %s"):format(plan.stored.name, action.project_id),
  }
end

---Whether a protection fits the view's new columns shows only when its engine writes the statement.
---@param plan vlroute.AmendedPlan
---@param warehouse vlroute.Warehouse
---@param action vlroute.Action
---@return vlroute.Problem?
local function weakening(plan, warehouse, action)
  if not plan.protections[action.object.id] then
    return nil
  end
  local engine, script = warehouse:engine(action.object), { plan = plan, warehouse = warehouse, store_id = "" }
  local _, problem = problems.try(engine.publish, engine, publication.of(script --[[@as vlroute.Script]], action))
  return problem and tables.merge(problem, { severity = action.is_optional and "warning" or "error" })
end

---A view that someone made by hand may hide what the new one would show its readers.
---@param warehouse vlroute.Warehouse
---@param action vlroute.Action # that takes a view over
---@return vlroute.Problem?
local function exposure(warehouse, action)
  local old, source = action.replaces.columns, warehouse:find(snapshots.source(assert(action.snapshot)))
  local shape = (action.object --[[@as vlroute.View]]).shape or {}
  if not old or not source or not source.columns then
    return nil
  end
  local find = view_shapes.finder(old)
  local gained = tables.map(view_shapes.columns(shape, source.columns) or {}, function(column)
    return not find(column.name)[1] and column.name or nil
  end)
  return gained[1]
    and {
      severity = "warning",
      message = ("%s keeps its readers, and will show them columns that it does not now"):format(
        relations.show(action.object)
      ),
      notes = gained,
      help = "to keep those out, `hide` them in the hook views",
    }
end

---Takes out of the plan the publishes that cannot be as asked, and notes the columns that loaded models' tables have.
---@param plan vlroute.AmendedPlan
---@param warehouse vlroute.Warehouse
---@param is_due fun(snapshot: vlroute.Snapshot): boolean # its source is listed as the view will find it
---@param report vlroute.Report
function shaping.check(plan, warehouse, is_due, report)
  ---@param snapshot vlroute.Snapshot
  ---@param view vlroute.View
  local function note(snapshot, view)
    local is_wanted = view_shapes.hides(view.shape) and plan.models[snapshot.id] and is_due(snapshot)
    local source = is_wanted and not plan.known_columns[snapshot.id] and warehouse:find(snapshots.source(snapshot))
    if source and source.columns then
      plan.known_columns[snapshot.id] = tables.map(source.columns, function(column)
        return column.name
      end)
    end
  end
  plans.each_kept_view(plan, note)
  shaping.list_columns(
    warehouse,
    tables.filter(plan.publishes, function(action)
      return is_due(assert(action.snapshot))
    end)
  )
  plan.publishes = tables.filter(plan.publishes, function(action)
    local snapshot, view = assert(action.snapshot), action.object --[[@as vlroute.View]]
    if not (view.shape or action.replaces or plan.protections[view.id]) or not is_due(snapshot) then
      return true
    end
    local fault = view.shape and find_fault(plan, warehouse, snapshot, view)
    local objection = fault and refusal(plan, action, fault) or weakening(plan, warehouse, action)
    note(snapshot, view)
    report:add_all({ objection or action.replaces and exposure(warehouse, action) or nil })
    return not objection
  end)
end

return shaping
