-- The public API: all that the command line does, as functions from options to plain data.
-- Each raises a vlroute.Failure for a user's error. Its parts load on first use, so that a run pays only for its own.

---@class vlroute
local vlroute = {}

vlroute.version = require("vlroute.native.bundle").version

---@param given table?
---@return vlroute.Options
local function checked(given)
  return require("vlroute.options")(given)
end

---Where each loaded model is stored and published. It needs no store, connection or secret.
---@param options table?
---@return {environment: string, routes: vlroute.RouteResult[]}
function vlroute.routes(options)
  return require("vlroute.api.routes").routes(checked(options))
end

---Every config, model and route error. It returns them rather than raising.
---@param options table?
---@return {environment: string, models: integer, errors: vlroute.Problem[], warnings: vlroute.Problem[]}
function vlroute.check(options)
  return require("vlroute.api.routes").check(checked(options))
end

---Each rule that decided a model's route.
---@param model string # its name, the end of it, or its view's name
---@param options table?
---@return vlroute.Explanation
function vlroute.explain(model, options)
  return require("vlroute.api.explain").explain(model, checked(options))
end

---The difference between the files and the stored environment. It connects to no warehouse.
---@param options table?
---@return vlroute.PlanResult
function vlroute.plan(options)
  return require("vlroute.api.plans").plan(checked(options))
end

---Plans, adds the repairs that the warehouse needs, and carries it all out.
---@param options table?
---@return vlroute.PlanResult
function vlroute.apply(options)
  if type(options) == "table" and type(options.saved_plan) == "table" then
    options = require("vlroute.planning.saved").options(options)
  end
  return require("vlroute.api.plans").apply(checked(options))
end

---Goes back to an earlier apply.
---@param options table?
---@return vlroute.PlanResult
function vlroute.rollback(options)
  return require("vlroute.api.plans").rollback(checked(options))
end

---The stored environments.
---@param options table?
---@return table
function vlroute.environments(options)
  return require("vlroute.api.records").environments(checked(options))
end

---The stored routes of an environment.
---@param options table?
---@return table
function vlroute.show(options)
  return require("vlroute.api.records").show(checked(options))
end

---The applies that changed an environment, oldest first.
---@param options table?
---@return table
function vlroute.history(options)
  return require("vlroute.api.records").history(checked(options))
end

---Expires a development environment. The janitor then removes it.
---@param options table
---@return table
function vlroute.invalidate(options)
  return require("vlroute.api.records").invalidate(checked(options))
end

---Removes what has expired. What it could not remove is in the result's `errors`.
---@param options table?
---@return {actions: vlroute.Removal[], errors: vlroute.Problem[], dry_run: boolean}
function vlroute.janitor(options)
  return require("vlroute.api.upkeep").janitor(checked(options))
end

---How the warehouse differs from the stored environment.
---@param options table?
---@return {environment: string, drift: vlroute.Drift[]}
function vlroute.drift(options)
  return require("vlroute.api.upkeep").drift(checked(options))
end

---A copy of the whole store.
---@param options table?
---@return vlroute.Export
function vlroute.export(options)
  return require("vlroute.api.records").export(checked(options))
end

---Fills an empty store from a copy.
---@param export vlroute.Export
---@param options table?
---@return table
function vlroute.import(export, options)
  return require("vlroute.api.records").import(export, checked(options))
end

---Recovers an environment from the marks on its views, and takes them over.
---@param options table?
---@return {environment: string, actions: table[]}
function vlroute.adopt(options)
  return require("vlroute.api.upkeep").adopt(checked(options))
end

---Runs a command line. The host calls this.
---@param arguments string[]
---@return integer status
function vlroute.main(arguments)
  if arguments[1] == "--version" then
    io.stdout:write("vlroute ", vlroute.version, "\n")
    return 0
  end
  return require("vlroute.cli").main(arguments)
end

return vlroute
