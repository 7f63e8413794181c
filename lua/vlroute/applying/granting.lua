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

---Where a publish loses a view's grants, a new comment does too. This adds to such steps what gives them again.
---@param warehouse vlroute.Warehouse # has surveyed the steps' objects
---@param steps vlroute.Step[]
---@param owed table<string, vlroute.Grant[]>? # by object id: those that an earlier run may have lost
---@return table<string, vlroute.Grant[]> # likewise: all that are given again
function granting.keep_through_comments(warehouse, steps, owed)
  local present = warehouse:list_grants(tables.map(steps, function(step)
    local is_view = (warehouse:find(step.object) or {}).type == "view"
    return is_view and not warehouse:engine(step.object).keeps_grants and step.object or nil
  end))
  for _, step in ipairs(steps) do
    local engine, object = warehouse:engine(step.object), step.object
    present[object.id] = present[object.id] and grants.union(owed and owed[object.id], present[object.id])
    tables.extend(step.statements, granting.statements(engine, "grant", object, present[object.id] or {}))
  end
  return present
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

---Runs the steps on each schema or catalog as one. If that fails they run one by one, so that a principal that does not
---exist shuts nobody else out.
---@param steps vlroute.Step[]
---@param warehouse vlroute.Warehouse
local function run_together(steps, warehouse)
  local groups = tables.group(steps, function(step)
    return step.object.id
  end)
  local batches, again = {}, {}
  for i, group in ipairs(groups) do
    batches[i] = { object = group[1].object, statements = {} }
    for _, step in ipairs(group) do
      tables.extend(batches[i].statements, step.statements)
    end
  end
  warehouse:run(batches)
  for i, group in ipairs(groups) do
    for _, step in ipairs(group) do
      if batches[i].error and group[2] then
        table.insert(again, step)
      else
        step.done, step.error = batches[i].done, batches[i].error
      end
    end
  end
  warehouse:run(again)
end

---A reader may have the use of a schema in ways that no listing shows. So a failure here is only a warning, unless a
---view is moving there: that would take from its readers the one name that they are known to have.
---A need may name its view, as on BigQuery, so none is given before the wave of the view that has it.
---@param plan vlroute.AmendedPlan
---@param wave vlroute.Wave
---@param warehouse vlroute.Warehouse
---@param tried table<string, vlroute.Step> # by id: the needs of earlier waves; it gains this one's
---@return table<string, true> # ids of the moving views that their readers cannot get at
function granting.give_needs(plan, wave, warehouse, tried)
  local by_id, unusable, stopping, move_needs = {}, {}, {}, {}
  for _, action in ipairs(tables.join(wave.publishes, wave.grants)) do
    local id = action.object.id
    move_needs[id] = (plan.granting[id] or {}).move_needs
    for _, need in
      ipairs(tables.join((action --[[@as table]]).needs or {}, move_needs[id]))
    do
      if not tried[need.id] then
        tried[need.id] =
          { object = need.object, statements = warehouse:engine(need.object):grant(need.object, need.grant) }
        by_id[need.id] = tried[need.id]
      end
    end
  end
  run_together(tables.values(by_id), warehouse)
  for view_id, needs in pairs(move_needs) do
    for _, need in ipairs(needs) do
      if not tried[need.id].done then
        unusable[view_id], stopping[need.id] = true, tried[need.id]
      end
    end
  end
  local others = tables.map(tables.keys(by_id), function(id)
    return not stopping[id] and by_id[id] or nil
  end)
  ---@param steps vlroute.Step[]
  ---@param severity "error"|"warning"
  ---@param help string
  local function report(steps, severity, help)
    warehouse:report_failures(steps, function(step)
      local message = ("readers could not be given the use of %s"):format(relations.show(step.object))
      return { severity = severity, message = message, help = help }
    end)
  end
  local help = "they cannot read its views without that; ask its owner to grant it"
  report(others, "warning", help)
  report(tables.values(stopping), "error", help .. ", and apply again. Views that move there keep their old names")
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
    ---@type vlroute.GrantRecord|false, vlroute.GrantRecord|false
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
