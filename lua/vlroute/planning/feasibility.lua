-- Says, before any DDL, what stands in a plan's way.
local checks = require("vlroute.routing.checks")
local dialects = require("vlroute.model.dialects")
local engines = require("vlroute.engines")
local models = require("vlroute.model.models")
local relations = require("vlroute.model.relations")
local snapshots = require("vlroute.planning.snapshots")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

local feasibility = {}

---Takes out of the plan what only an unreachable gateway could do and nothing else waits for. Its records stay.
---@param plan vlroute.Plan
---@param workspace vlroute.Workspace
function feasibility.set_aside_unreachable(plan, workspace)
  local stuck = {}
  for _, list in ipairs({ "builds", "publishes", "demotions" }) do
    plan[list] = tables.filter(plan[list], function(action)
      local _, reason = engines.reach(workspace.config, action.object)
      if reason and (action.is_optional or action.op == "demote") then
        stuck[reason] = stuck[reason] or {}
        table.insert(stuck[reason], action.op .. " " .. relations.show(action.object))
      elseif reason then
        local work = action.op == "build" and "built" or "published"
        workspace.report:attempt(snapshots.require_project, action.snapshot, work, reason)
      end
      return not reason
    end)
  end
  for reason, notes in tables.sorted(stuck) do
    workspace.report:warn({
      message = ("%s, so this stays to be done:"):format(reason),
      notes = notes,
      help = "run `vlroute apply` or `vlroute janitor` with a config that has the gateway as it was",
    })
  end
end

---Lets a project's source object to having its tables built.
---@param plan vlroute.Plan
---@param workspace vlroute.Workspace
function feasibility.check_owners(plan, workspace)
  local building = {}
  for _, action in ipairs(plan.builds) do
    building[action.project_id] = true
  end
  local loaded = tables.map(plan.builds[1] and plan.order or {}, function(snapshot)
    return plan.models[snapshot.id]
  end)
  workspace:ask_owners("check_builds", loaded, building)
end

---@param snapshot vlroute.Snapshot
---@param engine vlroute.Engine
---@return string?
local function obstacle_of(snapshot, engine)
  local dialect = dialects.get(snapshot.dialect).base
  if snapshot.obstacle or snapshot.kind == "SEED" or dialect == engine.facts.dialect then
    return snapshot.obstacle
  end
  return ("its query is written for %s, and its engine speaks %s"):format(dialect, engine.facts.dialect)
end

---@param plan vlroute.Plan
---@param builds vlroute.Action[]
---@param workspace vlroute.Workspace
---@param definitions vlroute.Definitions
function feasibility.check_builds(plan, builds, workspace, definitions)
  local report, obstacles = workspace.report, {}
  local require_sight = checks.sight(workspace.config, report)
  for _, action in ipairs(builds) do
    local engine = engines.of(workspace.config.gateways[action.object.gateway])
    ---@param snapshot vlroute.Snapshot
    local function check(snapshot)
      local model, obstacle = plan.models[snapshot.id], obstacle_of(snapshot, engine)
      if obstacle then
        obstacles[models.note(model or snapshot, ("%s: %s"):format(relations.show(snapshot), obstacle))] = true
      elseif not model and not definitions:of(snapshot) then
        report:attempt(snapshots.require_project, snapshot, "built", "the store does not hold its definition")
      elseif snapshot.kind == "SEED" then
        report:attempt(definitions.seed, definitions, snapshot)
      end
    end
    check(action.snapshot)
    definitions:each_parent(action.snapshot, function(parent)
      if parent.table then
        require_sight(action.object.gateway, plan.models[parent.id] or parent, "read")
      else
        check(parent)
      end
    end)
  end
  if next(obstacles) then
    local notes = tables.keys(obstacles)
    report:add({
      message = ("vlroute cannot build %s"):format(wording.count(#notes, "model")),
      notes = notes,
      help = "let SQLMesh supply the tables: set tables.owner to sqlmesh in vlroute.yaml, and run `sqlmesh plan` first",
    })
  end
end

---@param plan vlroute.Plan
---@param store vlroute.Store
---@param report vlroute.Report
function feasibility.check_claims(plan, store, report)
  for _, action in ipairs(plan.publishes) do
    local holder = store:get(format.CLAIMS .. action.object.id)
    if holder and holder ~= plan.stored.name then
      report:add({
        origin = models.origin(plan.models[action.snapshot.id] or action.snapshot),
        message = ("the view %s belongs to environment %s"):format(relations.show(action.object), holder),
        help = ("publish it under another name, or have %s give it up first"):format(holder),
      })
    end
  end
end

---A model recovered from its mark has no query, so nothing tells that it reads one which has changed.
---@param plan vlroute.Plan
---@param report vlroute.Report
function feasibility.warn_of_recovered(plan, report)
  for _, snapshot in ipairs(plan.builds[1] and plan.order or {}) do
    if models.has_own_table(snapshot) and not snapshot.digest then
      report:warn({
        message = ("project %s was recovered from marks, so its models are not rebuilt"):format(snapshot.project_id),
        help = "apply it once, with -p",
      })
    end
  end
end

return feasibility
