-- Says, before any DDL, what keeps vlroute from building a table.
local checks = require("vlroute.routing.checks")
local dialects = require("vlroute.model.dialects")
local engines = require("vlroute.engines")
local models = require("vlroute.model.models")
local relations = require("vlroute.model.relations")
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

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
---@param config vlroute.Config
---@param definitions vlroute.Definitions
---@param report vlroute.Report
return function(plan, builds, config, definitions, report)
  local obstacles, require_access = {}, checks.access(config, report)
  local gateway -- of the build at hand
  ---@param snapshot vlroute.Snapshot
  local function check(snapshot)
    local model, obstacle = plan.models[snapshot.id], obstacle_of(snapshot, engines.of(config.gateways[gateway]))
    if obstacle then
      obstacles[models.note(model or snapshot, ("%s: %s"):format(relations.show(snapshot), obstacle))] = true
    elseif not model and not definitions:of(snapshot) then
      report:add(snapshots.needs_project(snapshot, "built", "the store does not hold its definition"))
    elseif snapshot.kind == "SEED" then
      report:attempt(definitions.seed, definitions, snapshot)
    end
  end
  ---@param parent vlroute.Snapshot
  local function check_parent(parent)
    if parent.table then
      require_access(gateway, plan.models[parent.id] or parent, "read")
    else
      check(parent)
    end
  end
  for _, action in ipairs(builds) do
    gateway = action.object.gateway
    check(action.snapshot)
    definitions:each_parent(action.snapshot, check_parent)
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
