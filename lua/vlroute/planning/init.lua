-- Plans an apply or a rollback from the files and the store. Only a project's source may ask a warehouse anything.
local Definitions = require("vlroute.planning.definitions")
local difference = require("vlroute.planning.difference")
local editions = require("vlroute.planning.editions")
local environments = require("vlroute.store.environments")
local feasibility = require("vlroute.planning.feasibility")
local rebuilds = require("vlroute.planning.rebuilds")
local table_names = require("vlroute.model.table_names")
local tables = require("vlroute.base.tables")
local target = require("vlroute.planning.target")

local planning = {}

local NEVER = math.maxinteger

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
---@param rebuilding vlroute.Rebuilding?
---@return vlroute.Plan
---@return vlroute.Definitions
local function compare(workspace, store, wanted, stored, rebuilding)
  local options = workspace.options
  local plan = difference.plan(wanted, stored, store, {
    rebuilding = rebuilding,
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
---@param taken table<string, true>? # versions of tables that others read, as the warehouse has told
---@return vlroute.Plan
---@return vlroute.Definitions
function planning.apply(workspace, store, taken)
  local name = workspace.options.environment
  local stored = environments.load(store, name)
  local prod = name == "prod" and stored or environments.load(store, "prod")
  local wanted = target.resolve(workspace, stored, prod)
  local rebuilding = rebuilds.choose(wanted, stored, workspace)
  if next(rebuilding.models) then
    local renewal = { models = rebuilding.models, taken = tables.merge(editions.read_by_others(store, name), taken) }
    local shared = tables.filter(wanted.order, function(snapshot)
      return renewal.models[snapshot.id] and snapshot.table and renewal.taken[table_names.version(snapshot.table)]
    end)
    wanted = shared[1] and target.resolve(workspace, stored, prod, renewal) or wanted
  end
  return compare(workspace, store, wanted, stored, rebuilding)
end

---@param workspace vlroute.Workspace
---@param store vlroute.Store
---@return vlroute.Plan
---@return vlroute.Definitions
function planning.rollback(workspace, store)
  workspace:settle()
  local stored = environments.load(store, workspace.options.environment)
  local wanted, to = require("vlroute.planning.rollback").target(store, stored, workspace.options.to)
  if stored.rebuild then
    workspace.report:warn({
      message = "this gives up the rebuild that is half done, which had yet to reach:",
      notes = rebuilds.names(stored.rebuild.models),
    })
  end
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
