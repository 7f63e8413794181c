-- The public functions: all that the command line does, from options to plain data.
-- Each raises a vlroute.Failure for a user's error. Its parts load on first use, so that a run pays only for its own.
local expect = require("vlroute.base.expect")

---@class vlroute
local vlroute = {}

---@param given vlroute.GivenOptions?
---@param default_environment string? # for a call on which the config's default_target_environment has no bearing
---@return vlroute.Options
local function checked(given, default_environment)
  return require("vlroute.api.options")(given, default_environment)
end

---The options that a call would use: those given, then the flags of `vlroute run`, then the defaults.
---@param options vlroute.GivenOptions?
---@return vlroute.Options
function vlroute.options(options)
  local complete = checked(options)
  return complete
end

---The loaded models with their routes, each after those that it reads. It needs no store, connection or secret.
---With the option `stored`, it gives the store's models instead; with `with_stored`, those of other projects too.
---@param options vlroute.GivenOptions?
---@return {environment: string, models: vlroute.ModelResult[]}
function vlroute.load(options)
  local complete = checked(options)
  local store <close> = complete.stored and require("vlroute.api.store")(complete) or nil
  return store and { environment = complete.environment, models = store:models(complete.environment) }
    or require("vlroute.api.models").load(complete)
end

---The known readers of each published view and kept name of a stored environment.
---@param options vlroute.GivenOptions?
---@return {environment: string, views: vlroute.ViewReaders[]}
function vlroute.readers(options)
  return require("vlroute.api.readers").readers(checked(options))
end

---Where each loaded model is stored and published. It needs no store, connection or secret.
---@param options vlroute.GivenOptions?
---@return {environment: string, routes: vlroute.RouteResult[]}
function vlroute.routes(options)
  return require("vlroute.api.routes").routes(checked(options))
end

---Every config, model and route error. It returns them rather than raising.
---@param options vlroute.GivenOptions?
---@return {environment: string, models: integer, errors: vlroute.Problem[], warnings: vlroute.Problem[]}
function vlroute.check(options)
  local report, for_prod = require("vlroute.base.problems").report(), checked(options, "prod")
  return require("vlroute.api.routes").check(report:attempt(checked, options) or for_prod, report)
end

---Each rule that decided a model's route.
---@param model string # its name, the end of it, or its view's name
---@param options vlroute.GivenOptions?
---@return vlroute.Explanation
function vlroute.explain(model, options)
  expect("model", model, "string")
  return require("vlroute.api.explain").explain(model, checked(options))
end

---Which layers supply each hook, for each project.
---@param options vlroute.GivenOptions?
---@return {hooks: vlroute.HookResult[]}
function vlroute.policies(options)
  return require("vlroute.api.policies").list(checked(options, "prod"))
end

---The routes and the pending plan, as the HTML report shows them.
---@param options vlroute.GivenOptions?
---@return vlroute.Overview
function vlroute.report(options)
  return require("vlroute.api.overview")(checked(options))
end

---The difference between the files and the stored environment. It changes nothing, and without the option
---`inspect` connects only to read SQLMesh's state.
---@param options vlroute.GivenOptions?
---@return vlroute.PlanResult
function vlroute.plan(options)
  return require("vlroute.api.plans").plan(checked(options))
end

---Plans, adds the repairs that the warehouse needs, and carries it all out.
---@param options vlroute.GivenOptions?
---@return vlroute.PlanResult
function vlroute.apply(options)
  if type(options) == "table" and type(options.saved_plan) == "table" then
    options = require("vlroute.planning.saved").options(options)
  end
  return require("vlroute.api.plans").apply(checked(options))
end

---Takes the lock, runs the command of SQLMesh or dbt, and applies. If the command fails, it only repairs the views that
---are published already, and raises.
---@param command string[] # the program and its arguments; no shell reads them
---@param options vlroute.GivenOptions?
---@return vlroute.PlanResult
function vlroute.deploy(command, options)
  expect("command", command, "table")
  local deploy = require("vlroute.api.deploy")
  if not deploy.is_command(command) then
    error("command should be a list of strings: a program, then its arguments", 2)
  end
  return deploy.run(command, checked(require("vlroute.api.deploy_options")(command, options, checked(options, "prod"))))
end

---Goes back to an earlier apply.
---@param options vlroute.GivenOptions?
---@return vlroute.PlanResult
function vlroute.rollback(options)
  return require("vlroute.api.plans").rollback(checked(options))
end

---@class vlroute.EnvironmentSummary
---@field revision integer? # the number of its last apply
---@field status "active"|"expired"|"unfinished"|"empty"
---@field projects string[]?
---@field applied_projects string[]? # those that were applied or removed there; it has the others as prod had them
---@field models integer?
---@field views integer?
---@field applied_at string?
---@field expires_at string?

---Opens the store for reading. Close it before any other call that uses the store.
---@param options vlroute.GivenOptions?
---@return vlroute.StoreReader
function vlroute.store(options)
  return require("vlroute.api.store")(checked(options, "prod"))
end

---The stored environments.
---@param options vlroute.GivenOptions?
---@return {environments: (vlroute.EnvironmentSummary|{name: string})[]}
function vlroute.environments(options)
  return require("vlroute.api.records").environments(checked(options, "prod"))
end

---The stored routes of an environment.
---@param options vlroute.GivenOptions?
---@return vlroute.EnvironmentSummary|{environment: string, routes: vlroute.RouteResult[], kept: vlroute.KeptName[]}
function vlroute.show(options)
  return require("vlroute.api.records").show(checked(options))
end

---The applies that changed an environment, oldest first.
---@param options vlroute.GivenOptions?
---@return {environment: string, history: (vlroute.HistoryEntry|{at: string, can_roll_back_to: boolean})[]}
function vlroute.history(options)
  return require("vlroute.api.records").history(checked(options))
end

---Expires a development environment. The janitor then removes it.
---@param options vlroute.GivenOptions
---@return {environment: string, expires_at: string?} # no time if `if_exists` passed over it
function vlroute.invalidate(options)
  return require("vlroute.api.records").invalidate(checked(options, "prod"))
end

---Removes what has expired. What it could not remove is in the result's `errors`.
---@param options vlroute.GivenOptions?
---@return {actions: vlroute.Removal[], errors: vlroute.Problem[], dry_run: boolean}
function vlroute.janitor(options)
  return require("vlroute.api.upkeep").janitor(checked(options, "prod"))
end

---How the warehouse differs from the stored environment.
---@param options vlroute.GivenOptions?
---@return {environment: string, drift: vlroute.Drift[]}
function vlroute.drift(options)
  return require("vlroute.api.upkeep").drift(checked(options))
end

---Whether each gateway connects and sees its catalogs, and whether the store opens. It returns what is wrong.
---@param options vlroute.GivenOptions?
---@return {environment: string, checks: vlroute.Diagnosis[]}
function vlroute.doctor(options)
  return require("vlroute.api.doctor").doctor(checked(options))
end

---Runs one query on the selected gateway.
---@param sql string
---@param options vlroute.GivenOptions?
---@return (string|false)[][] rows # each value as text, with false for NULL
function vlroute.query(sql, options)
  expect("sql", sql, "string")
  return require("vlroute.api.query")(sql, checked(options))
end

---A copy of the whole store.
---@param options vlroute.GivenOptions?
---@return vlroute.Export
function vlroute.export(options)
  return require("vlroute.api.records").export(checked(options, "prod"))
end

---Fills an empty store from a copy.
---@param export vlroute.Export
---@param options vlroute.GivenOptions?
---@return {id: string, environments: integer}
function vlroute.import(export, options)
  return require("vlroute.api.records").import(export, checked(options, "prod"))
end

---Recovers an environment from the marks on its views, and takes them over.
---@param options vlroute.GivenOptions?
---@return {environment: string, actions: table[]}
function vlroute.adopt(options)
  return require("vlroute.api.upkeep").adopt(checked(options, "prod"))
end

return vlroute
