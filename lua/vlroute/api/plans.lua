-- The part of the API that plans, applies and rolls back.
local Store = require("vlroute.store")
local Workspace = require("vlroute.api.workspace")
local cache = require("vlroute.base.cache")
local clock = require("vlroute.base.clock")
local environments = require("vlroute.store.environments")
local json = require("vlroute.native.json")
local planning = require("vlroute.planning")
local problems = require("vlroute.base.problems")
local relations = require("vlroute.model.relations")
local removals = require("vlroute.planning.removals")
local saved = require("vlroute.planning.saved")
local tables = require("vlroute.base.tables")

local api = {}

---@class vlroute.ActionResult
---@field op "build"|"publish"|"demote"
---@field model vlroute.Relation
---@field project string
---@field gateway string
---@field relation vlroute.Relation
---@field reason string
---@field from vlroute.Relation? # the name that a published view leaves
---@field to vlroute.Relation? # the name that takes a demoted view's place

---@class vlroute.PlanResult
---@field environment string
---@field actions vlroute.ActionResult[]
---@field changed_models integer # whose records change, with or without an action
---@field kept {relation: vlroute.Relation, until: string}[] # old names that go on serving
---@field to integer? # the apply that a rollback goes back to
---@field sql string?
---@field seal table?

---@param plan vlroute.Plan
---@return vlroute.PlanResult
local function result_of(plan)
  return {
    environment = plan.stored.name,
    to = plan.to,
    changed_models = #plan.changed,
    actions = tables.map(planning.actions(plan), function(action)
      return {
        op = action.op,
        model = relations.of(action.model),
        project = action.project_id:find("^%./") and "" or action.project_id,
        gateway = action.object.gateway,
        relation = relations.of(action.object),
        reason = action.reason,
        from = relations.of(action.moves_from),
        to = relations.of(action.moves_to),
      }
    end),
    kept = tables.map(tables.keys(plan.former), function(id)
      local view = plan.former[id]
      return view.keep_until and { relation = relations.of(view), ["until"] = clock.format(view.keep_until) }
    end),
  }
end

---@param workspace vlroute.Workspace
---@param store vlroute.Store
---@return vlroute.PlanResult
local function make_plan(workspace, store)
  local options = workspace.options
  local plan, definitions = planning.apply(workspace, store)
  local objection = not options.allow_removals and removals.objection(plan)
  if objection then
    workspace.report:warn(objection)
    workspace:settle()
  end
  local result = result_of(plan)
  result.sql = options.sql and require("vlroute.applying.preview")(workspace, store, plan, definitions) or nil
  result.seal = options.save and saved.seal(plan, options, store) or nil
  return result
end

---The commonest answer, that there is nothing to do, stands until the files change, or one of these does.
---@param options vlroute.Options
---@param store vlroute.Store
---@return string[]
local function premises(options, store)
  local asked = { options.include_unmodified or false, options.remove_projects or {}, options.rebuild or {} }
  return { options.environment, json.encode(asked), environments.digest(store, options.environment) }
end

---@param options vlroute.Options
---@return vlroute.PlanResult
function api.plan(options)
  local workspace = Workspace.open(options)
  local store <close> = Store.open(workspace)
  if options.save or options.sql then
    return make_plan(workspace, store)
  end
  local result = cache.fetch(workspace, "plan", premises(options, store), function()
    local made = make_plan(workspace, store)
    return made, made.actions[1] ~= nil or made.changed_models > 0
  end)
  workspace:settle()
  return result
end

---Raises unless the caller agrees to what is about to be done.
---@param options vlroute.Options
---@param result table
function api.confirm(options, result)
  if options.confirm and not options.confirm(result) then
    problems.raise({ message = "cancelled; nothing was changed" })
  end
end

---An apply that ends without so much as a warning leaves the same plan nothing to do.
---@param workspace vlroute.Workspace
---@param store vlroute.Store
---@param result vlroute.PlanResult
local function remember_settled(workspace, store, result)
  local options = workspace.options
  local is_repeatable = not next(options.remove_projects or {}) and not next(options.rebuild or {})
  if is_repeatable and #workspace.report.warnings == 0 then
    local settled = tables.merge(result, { actions = tables.list(), changed_models = 0 })
    cache.put(workspace, "plan", premises(options, store), settled)
  end
end

---@param workspace vlroute.Workspace
---@param store vlroute.Store
---@param plan vlroute.Plan
---@param definitions vlroute.Definitions
---@return vlroute.Plan
---@return table<string, true>? taken # as applying gives it
local function attempt(workspace, store, plan, definitions)
  local options = workspace.options
  if options.saved_plan then
    saved.require_same(plan, options, store)
  end
  local objection = not options.allow_removals and removals.objection(plan)
  if objection then
    problems.raise(objection)
  end
  local taken = require("vlroute.applying")(workspace, store, plan, definitions, function()
    api.confirm(options, options.confirm and result_of(plan) or {})
  end)
  return plan, taken
end

---@param options vlroute.Options
---@param command "apply"|"rollback"
---@return vlroute.PlanResult
local function change(options, command)
  local workspace = Workspace.open(options)
  local store <close> = Store.open(workspace, command .. " " .. options.environment)
  local plan, taken
  repeat -- a rebuild is planned again when the warehouse shows readers that the store did not know of
    local more
    plan, more = attempt(workspace, store, planning[command](workspace, store, taken))
    taken = tables.merge(taken, more)
  until not more
  local result = result_of(plan)
  if command == "apply" then
    remember_settled(workspace, store, result)
  end
  return result
end

---@param options vlroute.Options
---@return vlroute.PlanResult
function api.apply(options)
  return change(options, "apply")
end

---@param options vlroute.Options
---@return vlroute.PlanResult
function api.rollback(options)
  return change(options, "rollback")
end

return api
