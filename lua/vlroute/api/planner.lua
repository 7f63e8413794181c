-- Reads what a plan is made from, and has it made.
local Config = require("vlroute.config")
local Definitions = require("vlroute.applying.definitions")
local StoredModels = require("vlroute.routing.stored_models")
local affected = require("vlroute.planning.affected")
local check_builds = require("vlroute.applying.obstacles")
local engines = require("vlroute.engines")
local environments = require("vlroute.store.environments")
local follow = require("vlroute.routing.following")
local history = require("vlroute.store.history")
local models = require("vlroute.model.models")
local planning = require("vlroute.planning")
local readiness = require("vlroute.api.readiness")
local rebuilds = require("vlroute.planning.rebuilds")
local removals = require("vlroute.planning.removals")
local resolve_target = require("vlroute.routing.target")
local rollbacks = require("vlroute.planning.rollbacks")
local slips = require("vlroute.planning.slips")
local table_names = require("vlroute.model.table_names")
local tables = require("vlroute.base.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

local planner = {}

local NEVER = math.maxinteger

---An environment that holds only what its owners built lasts as long as they keep it.
---@param own integer? # when it would expire by the config
---@param sources table<string, vlroute.Source>
---@return integer?
---@return true? # if that is its owners' word
local function expiry(own, sources)
  local latest = 0
  for _, source in pairs(sources) do
    if not own or source.expires_at == nil then
      return own
    end
    latest = math.max(latest, source.expires_at or NEVER)
  end
  return latest ~= NEVER and latest or nil, latest ~= NEVER or nil
end

---@param config vlroute.Config
---@param options vlroute.Options
---@param store vlroute.Store
---@param now integer
---@return vlroute.Circumstances
local function circumstances(config, options, store, now)
  return {
    republish = options.republish,
    renamed = options.renamed,
    keeping = {
      now = now,
      asked = options.keep_old,
      allows_removals = options.allow_removals,
      by_default = options.environment == "prod" and function(project_id)
        return config.keep_old[project_id]
      end or nil,
    },
    expires_at = environments.expiry(config, options.environment, now),
    tables = store:under(format.TABLES),
    claims = store:under(format.CLAIMS),
    names_columns = function(view)
      local engine = engines.reach(config, view)
      return engine and engine.names_columns
    end,
    why_unreachable = function(object)
      return select(2, engines.reach(config, object))
    end,
  }
end

---Loads the models under the routes that absent projects supplied.
---@param projects vlroute.Projects
---@param stored vlroute.Environment
---@param prod vlroute.Environment
---@return fun(renewal: vlroute.Renewal?): vlroute.Target
local function load(projects, stored, prod)
  local config, options, report = projects.config, projects.options, projects.report
  Config.check_distinct(config, report)
  local base = StoredModels.new(stored, prod, config.projects, options.remove_projects or {})
  local routes = base:kept_routes()
  local loaded = projects:load(routes)
  base = base:after_renaming(loaded)
  if not tables.equal(base:kept_routes(), routes) then
    -- A project was renamed, so the routes stored under its old name no longer count. Load again without them.
    routes = base:kept_routes()
    loaded = projects:load(routes)
  end
  report:raise()
  loaded = projects:confirm_tables(loaded)
  base = follow(base, loaded, projects.sources, config, report)
  return function(renewal)
    local asked = { include_unmodified = options.include_unmodified, renewal = renewal, is_part = projects.ids ~= nil }
    local wanted = resolve_target(loaded, base, projects:contexts(routes), asked, report)
    for id, source in pairs(projects.sources) do
      wanted.dismissed = tables.merge(wanted.dismissed, { [id] = source.is_retired or nil })
    end
    return wanted
  end
end

---@param plan vlroute.Plan
---@param sources table<string, vlroute.Source>
---@param config vlroute.Config
---@param options vlroute.Options
---@param store vlroute.Store
---@param report vlroute.Report
---@param slip vlroute.Problem? # one that is known already
---@return vlroute.Plan
---@return vlroute.Definitions
---@return vlroute.Problem[]
local function checked(plan, sources, config, options, store, report, slip)
  local definitions = Definitions.new(sources, store, plan)
  check_builds(plan, plan.builds, config, definitions, report)
  plan.affected = affected.find(plan)
  report:add_all(affected.caveats(plan, plan.affected))
  report:raise()
  local objections = {}
  if not options.allow_removals then
    objections[#objections + 1] = slip or removals.objection(plan, sources)
    objections[#objections + 1] = affected.objection(plan.affected)
    objections[#objections + 1] = affected.unkept(plan)
  end
  return plan, definitions, objections
end

---@param projects vlroute.Projects
---@param store vlroute.Store
---@param now integer
---@param taken table<string, true>? # for an apply: versions of tables that others read, as the warehouse has told
---@return vlroute.Plan
---@return vlroute.Definitions
---@return vlroute.Problem[] objections # for which applying it takes --allow-removals, if that was not given
function planner.apply(projects, store, now, taken)
  local config, options, report = projects.config, projects.options, projects.report
  local stored, prod = environments.load_with_prod(store, options.environment, projects.ids)
  local resolve, given = load(projects, stored, prod), circumstances(config, options, store, now)
  local wanted = resolve()
  given.expires_at, given.expires_with_owner = expiry(given.expires_at, projects.sources)
  given.rebuilding = rebuilds.choose(wanted, stored, options.rebuild or {}, now, given.why_unreachable)
  if next(given.rebuilding.models) then
    local renewal =
      { models = given.rebuilding.models, taken = tables.merge(history.read_by_others(store, stored.name), taken) }
    local shared = tables.filter(wanted.order, function(snapshot)
      return renewal.models[snapshot.id] and snapshot.table and renewal.taken[table_names.version(snapshot.table)]
    end)
    wanted = shared[1] and resolve(renewal) or wanted
  end
  local may_look = options.inspect or options.take_over or taken and not options.saved_plan
  local ready = readiness.for_plan(projects, wanted, stored, may_look)
  local plan, found = planning.plan(ready, stored, given)
  report:add_all(found)
  local building = {}
  for _, action in ipairs(plan.builds) do
    building[action.project_id] = true
  end
  local loaded = tables.map(plan.builds[1] and plan.order or {}, function(snapshot)
    return plan.models[snapshot.id]
  end)
  projects:ask_owners("check_builds", loaded, building, taken ~= nil)
  local slip
  if ready ~= wanted and stored.header and not options.allow_removals then
    -- The wrong target's tables may not be there at all, and then only the plan that withholds nothing shows the slip.
    slip = select(2, slips.of_owners((planning.plan(wanted, stored, given)), projects.sources))
  end
  return checked(plan, projects.sources, config, options, store, report, slip)
end

---It reads no model, so a fault in one does not stop it.
---@param config vlroute.Config
---@param options vlroute.Options
---@param store vlroute.Store
---@param now integer
---@param report vlroute.Report
---@return vlroute.Plan
---@return vlroute.Definitions
---@return vlroute.Problem[] objections # for which applying it takes --allow-removals, if that was not given
function planner.rollback(config, options, store, now, report)
  report:raise()
  local stored = environments.load(store, options.environment)
  local earlier, to = history.target(store, stored, options.to)
  local wanted, unrestored = rollbacks.within_reach(earlier, stored)
  if stored.rebuild then
    report:warn({
      message = "this gives up the rebuild that is half done, which had yet to reach:",
      notes = rebuilds.names(stored.rebuild.models),
    })
  end
  local given = tables.merge(circumstances(config, options, store, now), { command = "rollback", to = to })
  if stored.header.expires_with_owner then
    given.expires_at, given.expires_with_owner = stored.header.expires_at, true
  end
  local plan, found = planning.plan(wanted, stored, given)
  report:add_all(found)
  report:add_all({ rollbacks.caveat(plan, unrestored) })
  return checked(plan, {}, config, options, store, report)
end

---A plan that changes no record, so that an apply of it only repairs the views on what SQLMesh or dbt built.
---It reads neither the models nor their owner's state, which a failed run may have left half way.
---@param config vlroute.Config
---@param options vlroute.Options
---@param store vlroute.Store
---@param now integer
---@return vlroute.Plan? # nil if the environment has never been applied
---@return vlroute.Definitions?
function planner.mend(config, options, store, now)
  local stored = environments.load(store, options.environment)
  local header = stored.header
  if not header then
    return nil
  end
  local wanted = { order = {}, projects = header.projects, loaded = {}, models = {}, followed = {}, dismissed = {} }
  for id, snapshot in tables.sorted(stored.snapshots) do
    table.insert(wanted.order, snapshot)
    wanted.followed[id] = not models.is_own(snapshot) and "promoted" or nil
  end
  local given = tables.merge(circumstances(config, options, store, now), { command = "mend" })
  given.expires_at, given.expires_with_owner = header.expires_at, header.expires_with_owner
  local plan = planning.plan(wanted, stored, given)
  plan.rebuild, plan.former, plan.builds, plan.demotions = stored.rebuild, stored.former, {}, {}
  -- An unfinished apply's views are the next one's to publish.
  plan.publishes, plan.grants, plan.pending = {}, {}, tables.merge(stored.journal and stored.journal.views)
  return plan, Definitions.new({}, store, plan)
end

return planner
