-- The statements for each of a plan's actions, and the order in which they may run.
local compile = require("vlroute.applying.query")
local granting = require("vlroute.applying.granting")
local marks = require("vlroute.model.marks")
local models = require("vlroute.model.models")
local publication = require("vlroute.applying.publication")
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")

local steps = {}

---@class vlroute.ActionStep: vlroute.Step
---@field action vlroute.Action

---What writing statements takes.
---@class vlroute.Script
---@field plan vlroute.Plan|vlroute.AmendedPlan
---@field definitions vlroute.Definitions
---@field store_id string
---@field warehouse vlroute.Warehouse # or what stands for its `engine` and `find`

---The tables that a build reads.
---@param snapshot vlroute.Snapshot
---@param definitions vlroute.Definitions
---@return vlroute.Object[]
function steps.reads(snapshot, definitions)
  local reads = {}
  definitions:each_parent(snapshot, function(parent)
    reads[#reads + 1] = parent.source or parent.table
  end)
  return reads
end

---@param script vlroute.Script
---@param action vlroute.Action
---@return vlroute.ActionStep
function steps.build(script, action)
  local snapshot, engine = assert(action.snapshot), script.warehouse:engine(action.object)
  local definition = assert(script.definitions:of(snapshot))
  local statements = engine:build({
    table = action.object,
    type = snapshot.kind == "VIEW" and "view" or "table",
    seed = script.definitions:seed(snapshot),
    query = definition.query and compile(snapshot, script.plan.snapshots, script.definitions, engine),
    comment = marks.for_table({ script.store_id }, snapshot.data_hash),
    existing = script.warehouse:find(action.object),
  })
  local reads = steps.reads(snapshot, script.definitions)
  return { action = action, object = action.object, statements = statements, reads = reads, is_build = true }
end

---@param script vlroute.Script
---@param action vlroute.Action
---@return vlroute.ActionStep
function steps.publish(script, action)
  local view = action.object --[[@as vlroute.View]]
  local wanted = publication.of(script, action)
  local engine, grants = script.warehouse:engine(view), (script.plan.granting or models.NONE)[view.id]
  local statements = engine:publish(wanted)
  if grants and grants.carried then -- the first statement has lost them, and readers wait
    local again = granting.statements(engine, "grant", view, grants.carried)
    statements = tables.join({ statements[1] }, again, tables.slice(statements, 2, #statements))
  end
  tables.extend(statements, view.statements or models.NONE)
  return {
    action = action,
    object = view,
    statements = statements,
    reads = { wanted.source },
    has_users_sql = (view.statements or view.shape and (view.shape.where or view.shape.replace)) ~= nil,
  }
end

---@param levels table<vlroute.Action, integer>
---@param actions vlroute.Action[]
---@return vlroute.Action[][]
local function by_level(levels, actions)
  local waves = {}
  for _, action in ipairs(actions) do
    tables.add_to(waves, levels[action], action)
  end
  return tables.values(waves)
end

---Groups builds so that each wave reads only what earlier waves built.
---@param plan vlroute.Plan
---@return vlroute.Action[][]
function steps.build_waves(plan)
  local action_of, depth, levels = {}, {}, {}
  for _, action in ipairs(plan.builds) do
    action_of[action.snapshot] = action
  end
  for _, snapshot in ipairs(plan.builds[1] and plan.order or {}) do
    local level = 0
    for _, parent in ipairs(snapshot.parents or models.NONE) do
      level = math.max(level, depth[parent] or 0)
    end
    local action = action_of[snapshot]
    depth[snapshot.id] = action and level + 1 or level
    if action then
      levels[action] = level
    end
  end
  return by_level(levels, plan.builds)
end

---The view that must be published and granted before this one takes its model's old name away.
---@param plan vlroute.Plan|vlroute.AmendedPlan
---@param view_id string
---@return string?
function steps.awaited(plan, view_id)
  local pending = plan.pending[view_id]
  local successor = pending and snapshots.successor(plan.snapshots[pending.displaces], pending)
  if not successor or successor.id == view_id then
    return nil
  end
  local arriving, grants = plan.pending[successor.id], (plan.granting or models.NONE)[successor.id]
  if not arriving then
    return grants and grants.is_lacking and successor.id or nil
  end
  -- One that moves from other names has its readers there, and this name is only one that it left earlier.
  return (not arriving.leaves or tables.set(arriving.leaves)[view_id]) and successor.id or nil
end

---Orders publishes so that a model has its new name before another takes its old one.
---Models that exchange names wait for each other in a circle, and go together. Old names go first,
---unless they too must wait.
---@param plan vlroute.Plan
---@return table<string, integer> # by view id: 0 for those old names, 1 for the others that wait for nothing, and so on
local function publish_levels(plan)
  local level_of, levels = {}, {}
  for _, action in ipairs(plan.publishes) do
    local view_id = action.object.id
    local chain, position, id = {}, {}, view_id ---@type string[], table<string, integer>, string?
    while id and not level_of[id] and not position[id] do
      chain[#chain + 1] = id
      position[id], id = #chain, steps.awaited(plan, id)
    end
    local circle_start, level = position[id] or #chain + 1, level_of[id] or 0
    for i = #chain, 1, -1 do
      level = i >= circle_start and 1 or level + 1
      level_of[chain[i]] = level
    end
    levels[view_id] = action.is_old_name and not steps.awaited(plan, view_id) and 0 or level_of[view_id]
  end
  return levels
end

---Grants are revoked, then views are published, then grants are given.
---@class vlroute.Wave
---@field publishes vlroute.Action[]
---@field grants vlroute.GrantAction[]

---A view's grants change in its own wave, so that a name keeps its readers until they can use their new one.
---@param plan vlroute.Plan
---@return vlroute.Wave[]
function steps.waves(plan)
  local levels, waves = publish_levels(plan), {}
  for _, list in ipairs({ "publishes", "grants" }) do
    for _, action in ipairs(plan[list]) do
      local level = levels[action.object.id] or 1
      waves[level] = waves[level] or { publishes = {}, grants = {} }
      table.insert(waves[level][list], action)
    end
  end
  return tables.values(waves)
end

return steps
