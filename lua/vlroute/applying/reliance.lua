-- Stores on one warehouse share tables, and learn of each other only there. So a store whose views come to read a
-- table puts its id in that table's mark, and the others then leave the table alone.
local engines = require("vlroute.engines")
local granting = require("vlroute.applying.granting")
local marks = require("vlroute.model.marks")
local models = require("vlroute.model.models")
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")

local reliance = {}

---The models whose rows the plan's publishes show: their own, and those under models of kind VIEW.
---@param plan vlroute.Plan
---@return table<string, true> # ids
local function served_by(plan)
  local served = {}
  for _, action in ipairs(plan.publishes) do
    served[action.snapshot.id] = models.is_own(action.snapshot) or nil
  end
  for i = next(served) and #plan.order or 0, 1, -1 do
    local snapshot = plan.order[i]
    local is_see_through = served[snapshot.id] and (snapshot.kind == "VIEW" or not snapshot.table)
    for _, id in ipairs(is_see_through and snapshot.parents or models.NONE) do
      local parent = plan.snapshots[id]
      if parent and models.is_own(parent) then
        served[parent.id] = true
      end
    end
  end
  return served
end

---@param plan vlroute.Plan
---@param config vlroute.Config
---@return vlroute.Object[] # the tables that the plan's publishes come to rely on, as far as they can be reached
function reliance.tables(plan, config)
  local served = served_by(plan)
  return tables.map(next(served) and plan.order or {}, function(snapshot)
    local built = served[snapshot.id] and snapshot.table
    return built and engines.reach(config, built) and built or nil
  end)
end

---@param warehouse vlroute.Warehouse
---@param built vlroute.Object
---@param listed vlroute.Listed # with a table's mark
---@param stores string[]
---@return vlroute.Step
function reliance.step(warehouse, built, listed, stores)
  local comment = marks.for_table(stores, listed.mark.data_hash)
  return { object = built, statements = warehouse:engine(built):comment(built, listed.type, comment) }
end

---@param warehouse vlroute.Warehouse # has surveyed the tables
---@param relied_on vlroute.Object[]
---@param builds vlroute.Action[] # which write their own marks
---@param store_id string
---@return vlroute.Step[] # that add the store to the marks which lack it
function reliance.steps(warehouse, relied_on, builds, store_id)
  local building = {}
  for _, action in ipairs(builds) do
    building[action.object.id] = true
  end
  return tables.map(relied_on, function(built)
    local listed = not building[built.id] and warehouse:find(built)
    local stores = listed and listed.mark and marks.stores(listed.mark)
    if listed and stores and not tables.set(stores)[store_id] then
      return reliance.step(warehouse, built, listed, tables.join({ store_id }, stores))
    end
  end)
end

---@param warehouse vlroute.Warehouse
---@param steps vlroute.Step[]
function reliance.declare(warehouse, steps)
  granting.keep_through_comments(warehouse, steps)
  warehouse:run(steps)
  warehouse:report_failures(steps, function(step)
    return {
      severity = "warning",
      message = ("%s is another store's, and could not be marked as shared"):format(relations.show(step.object)),
      help = "that store's janitor spares it only if it can see the views that read it; let all runners share one store",
    }
  end)
end

return reliance
