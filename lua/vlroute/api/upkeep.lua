-- The part of the API that looks after a warehouse between applies.
local Store = require("vlroute.store")
local Workspace = require("vlroute.api.workspace")
local confirm = require("vlroute.api.plans").confirm
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")

local api = {}

---@param options vlroute.Options
---@return {environment: string, drift: vlroute.Drift[]}
function api.drift(options)
  local workspace = Workspace.open(options)
  local store <close> = Store.open(workspace)
  local drift = require("vlroute.applying.upkeep.drift")(workspace, store)
  workspace:settle()
  return { environment = options.environment, drift = drift }
end

---@param options vlroute.Options
---@return {actions: vlroute.Removal[], errors: vlroute.Problem[], dry_run: boolean}
function api.janitor(options)
  local sweep = require("vlroute.applying.janitor")
  local is_dry = options.dry_run or false
  local workspace = Workspace.open(options)
  workspace:settle()
  local store <close> = Store.open(workspace, not is_dry and "janitor" or nil)
  if options.confirm and not is_dry then
    local rehearsal = setmetatable(tables.merge(workspace, { report = problems.report() }), Workspace)
    local due = sweep(rehearsal, store, true)
    if due[1] then
      confirm(options, { actions = due, errors = {}, dry_run = true })
    end
  end
  local actions = sweep(workspace, store, is_dry)
  -- What was removed is a result even if something else could not be.
  local errors = workspace.report.errors
  workspace.report.errors = {}
  workspace:settle()
  return { actions = actions, errors = tables.list(errors), dry_run = is_dry }
end

---@param options vlroute.Options
---@return {environment: string, actions: table[]}
function api.adopt(options)
  local workspace = Workspace.open(options)
  local store <close> = Store.open(workspace, "state adopt " .. options.environment)
  local actions = require("vlroute.applying.upkeep.adoption")(workspace, store, function(due)
    confirm(options, { environment = options.environment, actions = due })
  end)
  return { environment = options.environment, actions = actions }
end

return api
