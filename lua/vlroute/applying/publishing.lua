-- The second half of an apply: publishes its views wave by wave, each between its revokes and its grants.
-- A view is pending until it has its grants too, so that its readers keep its old name till then.
local granting = require("vlroute.applying.granting")
local plans = require("vlroute.model.plans")
local relations = require("vlroute.model.relations")
local reliance = require("vlroute.applying.reliance")
local steps = require("vlroute.applying.steps")
local tables = require("vlroute.base.tables")

---@param actions vlroute.Action[]
---@param ids table<string, any>
---@return vlroute.Action[]
local function except(actions, ids)
  return tables.filter(actions, function(action)
    return not ids[action.object.id]
  end)
end

---A view takes its name only once the model that leaves that name has its new one, or gets it in the same wave.
---@param plan vlroute.Plan
---@param wave vlroute.Action[]
---@param unready table<string, any> # by id: the views that are not published, or have grants still to change
---@return table<string, true> # ids of those that must wait
local function waiting_in(plan, wave, unready)
  local together, waiting = {}, {}
  for _, action in ipairs(wave) do
    together[action.object.id] = true
  end
  for id in pairs(together) do
    local awaited = steps.awaited(plan, id)
    waiting[id] = unready[awaited] and not together[awaited] or nil
  end
  return waiting
end

---@param run vlroute.Run
---@param actions vlroute.Action[]
---@param advance fun()
---@param unpublished table<string, any> # loses those that are done
local function publish(run, actions, advance, unpublished)
  local publishes = tables.map(actions, function(action)
    return steps.publish(run, action)
  end)
  run.warehouse:run(publishes, advance)
  run.definitions:withhold_secrets(publishes)
  run.warehouse:report_failures(publishes, function(step)
    return {
      severity = step.action.is_optional and "warning" or "error",
      message = ("%s could not be published"):format(relations.show(step.object)),
      help = plans.follows(run.plan, step.action.snapshot) and ("project %s must apply"):format(step.action.project_id)
        or "remove the cause and apply again; old names stay until their models have new ones",
    }
  end)
  for _, step in ipairs(publishes) do
    if step.done then
      unpublished[step.object.id] = nil
    end
  end
end

---@param plan vlroute.Plan
---@param unready table<string, any>
---@return table<string, vlroute.PendingView> # those that were to be published, and those that an old name stands in for
local function still_pending(plan, unready)
  local pending = {}
  for id in pairs(unready) do
    pending[id] = plan.pending[id]
  end
  for _, action in ipairs(plan.demotions) do
    local successor = action.moves_to --[[@as vlroute.View?]]
    if successor and unready[successor.id] then
      pending[successor.id] = pending[successor.id] or { holds = tables.list() }
    end
  end
  return pending
end

---@param run vlroute.Run
---@return table<string, vlroute.PendingView> # the views that are not yet as their readers should find them
---@return vlroute.Changes # the records of their grants
return function(run)
  local plan, warehouse = run.plan, run.warehouse
  local advance = warehouse:phase("publishing", #plan.publishes)
  local unready, unpublished, ungranted, needs = plan.pending, tables.merge(plan.pending), {}, {}
  reliance.declare(warehouse, run.claims)
  for _, wave in ipairs(steps.waves(plan)) do
    local held_back = waiting_in(plan, wave.publishes, unready)
    held_back = tables.merge(held_back, granting.revoke(except(wave.grants, held_back), warehouse))
    local ready = except(wave.publishes, held_back)
    publish(run, except(ready, waiting_in(plan, ready, unready)), advance, unpublished)
    local unusable = granting.give_needs(plan, wave, warehouse, needs)
    local refused = granting.give(except(except(wave.grants, held_back), unpublished), warehouse)
    ungranted = tables.merge(ungranted, unusable, held_back, refused)
    unready = tables.merge(unpublished, ungranted)
  end
  return still_pending(plan, unready),
    granting.records(plan, granting.still_lost(plan, warehouse, unpublished), unready)
end
