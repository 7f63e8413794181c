-- The part of the API that looks after a warehouse between applies.
local Projects = require("vlroute.api.projects")
local Store = require("vlroute.store")
local Warehouse = require("vlroute.engines.warehouse")
local changing = require("vlroute.api.plans")
local clock = require("vlroute.base.clock")
local environments = require("vlroute.store.environments")
local lock = require("vlroute.store.lock")
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")

local api = {}

---@param options vlroute.Options
---@return {environment: string, drift: vlroute.Drift[]}
function api.drift(options)
  local config, report = Projects.read_config(options)
  local store <close> = Store.open(options, config)
  local stored, prod = environments.load_with_prod(store, options.environment)
  local has_owner = tables.filter(config.projects, function(project)
    return not project.owner.is_vlroute
  end)[1]
  local expected = has_owner
    and require("vlroute.api.expectations")(Projects.open(options, config, report), stored, prod)
  local warehouse <close> = Warehouse.open(config, report)
  local drift =
    require("vlroute.applying.drift")(store, stored, expected or { held = {}, wanted = {} }, warehouse, report)
  report:raise()
  if not drift[1] then -- one that was never applied can only lack views
    environments.require(store, options.environment)
  end
  return { environment = options.environment, drift = drift }
end

---@param options vlroute.Options
---@return {actions: vlroute.Removal[], errors: vlroute.Problem[], dry_run: boolean}
function api.janitor(options)
  local now, is_dry, config, report = clock.now(options.env), options.dry_run or false, Projects.read_config(options)
  report:raise()
  local store <close> = Store.open(options, config, not is_dry and "janitor" or nil)
  local expiry, only = require("vlroute.applying.janitor.expiry"), options.only and resolver.environment(options.only)
  local terms = { now = now, only = only, ignore_ttl = options.ignore_ttl, forget = options.forget or {} }
  terms.expiries = expiry.find(store, config, options, terms, report)
  terms.spared = require("vlroute.applying.janitor.spared")(store, terms, function(stored)
    return require("vlroute.api.readers").known(stored, options)
  end, report)
  report:add_all({ only and expiry.why_not(only, terms.expiries[only]) })
  report:raise()
  if only and not terms.expiries[only] then
    return { actions = tables.list(), errors = tables.list(), dry_run = is_dry }
  end
  ---@param is_rehearsal boolean
  ---@param found vlroute.Report
  ---@return vlroute.Removal[]
  local function sweep(is_rehearsal, found)
    local warehouse <close> = is_rehearsal and Warehouse.open(config, found)
      or changing.open_to_write(config, options, store, found)
    return require("vlroute.applying.janitor")(store, warehouse, tables.merge(terms, { is_dry = is_rehearsal }), found)
  end
  local due = options.confirm and not is_dry and sweep(true, problems.report()) or {}
  if due[1] then
    changing.confirm(options, { actions = due, errors = {}, dry_run = true })
  end
  local actions, errors = sweep(is_dry, report), report.errors
  report.errors = {} -- what was removed is a result even if something else could not be
  report:raise()
  return { actions = actions, errors = tables.list(errors), dry_run = is_dry }
end

---@param options vlroute.Options
---@return {environment: string, actions: table[]}
function api.adopt(options)
  local now, config, report = clock.now(options.env), Projects.read_config(options)
  local store <close> = Store.open(options, config, "state adopt " .. options.environment)
  local loaded, views = Projects.open(options, config, report):resolve()
  report:raise()
  local recorder = require("vlroute.routing.recorder").new(config, views, report)
  local warehouse <close> = changing.open_to_write(config, options, store, report)
  local actions = require("vlroute.applying.adoption")(loaded, recorder, store, warehouse, {
    environment = options.environment,
    catalogs = options.catalogs or {},
    now = now,
    by = lock.identity(options.env),
    keep_until = options.keep_old and now + options.keep_old,
    confirm = function(due)
      changing.confirm(options, { environment = options.environment, actions = due })
    end,
  }, report)
  report:raise()
  return { environment = options.environment, actions = actions }
end

return api
