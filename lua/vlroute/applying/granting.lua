-- Changes views' grants. What is withdrawn goes before its view is published and what is new comes after, so that
-- nobody reads a definition that was not meant for them.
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

---@param plan vlroute.AmendedPlan
---@param warehouse vlroute.Warehouse
---@return table<string, true> # ids of the views that may still have a reader too many, and so must not change
function granting.revoke(plan, warehouse)
  local help = "the view stays as it is until then; remove the cause and apply again"
  return run(warehouse, plan.grants, "revoke", "a grant on %s could not be revoked", help)
end

---A reader may have the use of a schema in ways that no listing shows, so a failure here is only a warning.
---@param actions vlroute.GrantAction[]
---@param warehouse vlroute.Warehouse
local function give_needs(actions, warehouse)
  local steps = {}
  for _, action in ipairs(actions) do
    for _, need in ipairs(action.needs) do
      local object = need.object
      steps[object.id] = steps[object.id] or { object = object, statements = {} }
      tables.extend(steps[object.id].statements, warehouse:engine(object):grant(object, need.grant))
    end
  end
  steps = tables.values(steps)
  warehouse:run(steps)
  warehouse:report_failures(steps, function(step)
    return {
      severity = "warning",
      message = ("readers could not be given the use of %s"):format(relations.show(step.object)),
      help = "they cannot read its views without that; ask its owner to grant it",
    }
  end)
end

---@param plan vlroute.AmendedPlan
---@param warehouse vlroute.Warehouse
---@param held_back table<string, any> # by id: the views that are not yet as their new readers should find them
---@return table<string, true> # ids of the others that did not get all their grants
function granting.give(plan, warehouse, held_back)
  give_needs(plan.grants, warehouse)
  local ready = tables.filter(plan.grants, function(action)
    return not held_back[action.object.id]
  end)
  local help = "remove the cause and apply again; old names stay until then"
  return run(warehouse, ready, "grant", "a grant on %s could not be given", help)
end

---The records of the views' grants that differ from those stored.
---@param plan vlroute.AmendedPlan
---@param unpublished table<string, any>? # by view id; nil before the first statement
---@param unfinished table<string, any>? # likewise, and those with grants still to change
---@return vlroute.Changes
function granting.records(plan, unpublished, unfinished)
  local changes = {}
  for id, work in pairs(plan.granting) do
    local record, stored = work.begun, plan.stored.grants[id] or false
    if unpublished then
      stored = record
      if not assert(unfinished)[id] then
        record = work.settled
      elseif record and work.carried and not unpublished[id] then
        record = tables.merge(record)
        record.carried = nil
      end
    end
    if not tables.equal(record, stored) then
      changes[format.grants(plan.stored.name, id)] = record
    end
  end
  return changes
end

return granting
