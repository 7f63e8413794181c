-- Changes views' grants. What is withdrawn goes before its view is published and what is new comes after, so that
-- nobody reads a definition that was not meant for them.
local grants = require("vlroute.model.grants")
local problems = require("vlroute.base.problems")
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

local granting = {}

---@param engine vlroute.Engine
---@param verb "grant"|"revoke"
---@param object vlroute.Object
---@param list vlroute.Grant[]
---@return string[]
function granting.statements(engine, verb, object, list)
  local statements = {}
  for _, grant in ipairs(list) do
    tables.extend(statements, engine[verb](engine, object, grant))
  end
  return statements
end

---@param warehouse vlroute.Warehouse
---@param actions vlroute.GrantAction[]
---@param verb "grant"|"revoke"
---@param message string
---@param help string
---@return table<string, true> # ids of the views on which it was not done
local function run(warehouse, actions, verb, message, help)
  local steps = tables.map(actions, function(action)
    local view = action.object
    local statements =
      granting.statements(warehouse:engine(view), verb, view, verb == "grant" and action.gives or action.revokes)
    return statements[1] and { action = action, object = view, statements = statements }
  end)
  warehouse:run(steps, warehouse:phase(verb == "grant" and "granting" or "revoking", #steps))
  warehouse:report_failures(steps, function(step)
    local severity = step.action.is_optional and "warning" or "error"
    return { severity = severity, message = message:format(relations.show(step.object)), help = help }
  end)
  return tables.set(tables.map(steps, function(step)
    return not step.done and step.object.id or nil
  end))
end

---@param actions vlroute.GrantAction[]
---@param warehouse vlroute.Warehouse
---@return table<string, true> # ids of the views that may still have a reader too many, and so must not change
function granting.revoke(actions, warehouse)
  local help = "the view stays as it is until then; remove the cause and apply again"
  return run(warehouse, actions, "revoke", "a grant on %s could not be revoked", help)
end

---@param actions vlroute.GrantAction[]
---@param warehouse vlroute.Warehouse
---@return table<string, true> # ids of the views that did not get all their grants
function granting.give(actions, warehouse)
  local help = "remove the cause and apply again; old names stay until then"
  return run(warehouse, actions, "grant", "a grant on %s could not be given", help)
end

---A reader may have the use of a schema in ways that no listing shows. So a failure here is only a warning, unless a
---view is moving there: that would take from its readers the one name that they are known to have.
---@param plan vlroute.AmendedPlan
---@param warehouse vlroute.Warehouse
---@return table<string, true> # ids of the moving views that their readers cannot get at
function granting.give_needs(plan, warehouse)
  local by_id, unusable = {}, {}
  for _, action in ipairs(plan.grants) do
    for _, need in ipairs(action.needs) do
      local object = need.object
      by_id[object.id] = by_id[object.id] or { object = object, statements = {} }
      tables.extend(by_id[object.id].statements, warehouse:engine(object):grant(object, need.grant))
    end
  end
  local steps = tables.values(by_id)
  warehouse:run(steps)
  for id, work in pairs(plan.granting) do
    for _, object in ipairs(work.moves_into or {}) do
      if not by_id[object.id].done then
        unusable[id], by_id[object.id].stops_move = true, true
      end
    end
  end
  table.sort(steps, function(a, b) -- of failures with one cause, the first speaks for all
    return (a.stops_move and "0" or "1") .. a.object.id < (b.stops_move and "0" or "1") .. b.object.id
  end)
  warehouse:report_failures(steps, function(step)
    local stops_move = by_id[step.object.id].stops_move
    return {
      severity = stops_move and "error" or "warning",
      message = ("readers could not be given the use of %s"):format(relations.show(step.object)),
      help = "they cannot read its views without that; ask its owner to grant it"
        .. (stops_move and ", and apply again. Views that move there keep their old names until then" or ""),
    }
  end)
  return unusable
end

---Of the grants that a publish would lose, those that one which did not finish has lost. The others are forgotten, so
---that a later apply does not give back what somebody has revoked meanwhile.
---@param plan vlroute.AmendedPlan
---@param warehouse vlroute.Warehouse
---@param unpublished table<string, any> # by view id
---@return table<string, vlroute.Grant[]> # likewise
function granting.still_lost(plan, warehouse, unpublished)
  local lost, views = {}, {}
  for id in pairs(unpublished) do
    views[#views + 1] = plan.granting[id] and plan.granting[id].carried and plan.granting[id].view
  end
  local present = problems.try(warehouse.list_grants, warehouse, views) or {}
  for _, view in ipairs(views) do
    lost[view.id] = grants.without(plan.granting[view.id].carried, present[view.id])
  end
  return lost
end

---The records of the views' grants that differ from those stored.
---@param plan vlroute.AmendedPlan
---@param lost table<string, vlroute.Grant[]>? # by view id; nil before the first statement
---@param unfinished table<string, any>? # likewise: the views that are not published, or have grants still to change
---@return vlroute.Changes
function granting.records(plan, lost, unfinished)
  local changes = {}
  for id, work in pairs(plan.granting) do
    local record, stored = work.begun, plan.stored.grants[id] or false
    if lost then
      stored = record
      if not assert(unfinished)[id] then
        record = work.settled
      elseif record then
        record = tables.merge(record)
        record.carried = lost[id] and lost[id][1] and lost[id]
      end
    end
    if not tables.equal(record, stored) then
      changes[format.grants(plan.stored.name, id)] = record
    end
  end
  return changes
end

return granting
