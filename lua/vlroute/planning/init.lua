-- Plans an apply or a rollback from the files and the store. Only a project's source may ask a warehouse anything.
local Definitions = require("vlroute.planning.definitions")
local difference = require("vlroute.planning.difference")
local environments = require("vlroute.store.environments")
local feasibility = require("vlroute.planning.feasibility")
local graph = require("vlroute.routing.graph")
local lookup = require("vlroute.routing.lookup")
local problems = require("vlroute.problems")
local relations = require("vlroute.relations")
local tables = require("vlroute.tables")
local target = require("vlroute.planning.target")

local planning = {}

local NEVER = math.maxinteger

---The models that --rebuild names, and their descendants.
---@param wanted vlroute.Target
---@param names string[]
---@return table<string, true>
local function to_refresh(wanted, names)
  local seeds = {}
  for _, name in ipairs(names) do
    local model = lookup(wanted.order, name)
    if model.built_by ~= "vlroute" or not model.table then
      problems.raise({
        message = ("vlroute cannot rebuild %s: %s"):format(
          relations.show(model),
          model.table and "its table belongs to " .. model.built_by or "it has no table"
        ),
        help = "--rebuild takes a model whose table vlroute builds",
      })
    end
    seeds[model.id] = true
  end
  return names[1] and graph.descendants(wanted.order, seeds) or seeds
end

---An environment that holds only what its owners built lasts as long as they keep it.
---@param workspace vlroute.Workspace
---@return integer?
local function expiry(workspace)
  local own, latest = environments.expiry(workspace, workspace.options.environment), 0
  if not own or not next(workspace.sources) then
    return own
  end
  for _, source in pairs(workspace.sources) do
    if source.expires_at == nil then
      return own
    end
    latest = math.max(latest, source.expires_at or NEVER)
  end
  return latest ~= NEVER and latest or nil
end

---@param workspace vlroute.Workspace
---@param store vlroute.Store
---@param wanted vlroute.Target
---@param stored vlroute.Environment
---@return vlroute.Plan
---@return vlroute.Definitions
local function compare(workspace, store, wanted, stored)
  local options = workspace.options
  local plan = difference.plan(wanted, stored, store, {
    refresh = to_refresh(wanted, options.rebuild or {}),
    keep_until = options.keep_old and workspace.now + options.keep_old,
  })
  plan.expires_at = expiry(workspace)
  local definitions = Definitions.new(workspace, store, plan)
  feasibility.set_aside_unreachable(plan, workspace)
  feasibility.check_owners(plan, workspace)
  feasibility.check_builds(plan, plan.builds, workspace, definitions)
  feasibility.check_claims(plan, store, workspace.report)
  feasibility.warn_of_recovered(plan, workspace.report)
  workspace:settle()
  return plan, definitions
end

---@param workspace vlroute.Workspace
---@param store vlroute.Store
---@return vlroute.Plan
---@return vlroute.Definitions
function planning.apply(workspace, store)
  local name = workspace.options.environment
  local stored = environments.load(store, name)
  local wanted = target.resolve(workspace, stored, name == "prod" and stored or environments.load(store, "prod"))
  return compare(workspace, store, wanted, stored)
end

---@param workspace vlroute.Workspace
---@param store vlroute.Store
---@return vlroute.Plan
---@return vlroute.Definitions
function planning.rollback(workspace, store)
  workspace:settle()
  local stored = environments.load(store, workspace.options.environment)
  local wanted, to = require("vlroute.planning.rollback").target(store, stored, workspace.options.to)
  local plan, definitions = compare(workspace, store, wanted, stored)
  plan.command, plan.to = "rollback", to
  return plan, definitions
end

---@param plan vlroute.Plan
---@return vlroute.Action[] # in the order in which they are carried out
function planning.actions(plan)
  return tables.join(plan.builds, plan.publishes, plan.demotions)
end

return planning
