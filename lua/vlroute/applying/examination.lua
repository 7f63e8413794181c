-- Holds a plan against the warehouse, as an apply does before its first statement. It changes nothing.
local Guard = require("vlroute.applying.guard")
local amend = require("vlroute.planning.repairs")
local check_builds = require("vlroute.applying.obstacles")
local inspect = require("vlroute.applying.inspection")
local plans = require("vlroute.model.plans")
local reliance = require("vlroute.applying.reliance")
local shaping = require("vlroute.applying.shaping")

---@param given vlroute.Plan
---@param definitions vlroute.Definitions
---@param store vlroute.Store
---@param warehouse vlroute.Warehouse
---@param latitude vlroute.Latitude
---@param report vlroute.Report
---@return vlroute.AmendedPlan
---@return vlroute.Object[] # the tables that its publishes come to rely on
return function(given, definitions, store, warehouse, latitude, report)
  local relied_on = reliance.tables(given, warehouse.config)
  local seen = inspect(given, relied_on, warehouse, Guard.new(store, warehouse, report), store)
  local plan, found = amend(given, seen, latitude)
  if not next(plan.taken) then
    local building = plans.building(plan)
    shaping.check(plan, warehouse, function(snapshot)
      return not building[snapshot.table.id]
    end, report)
  end
  check_builds(plan, plan.repairs, warehouse.config, definitions, report)
  report:add_all(found)
  return plan, relied_on
end
