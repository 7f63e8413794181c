-- The part of the API that plans, applies and rolls back.
local Projects = require("vlroute.api.projects")
local Store = require("vlroute.store")
local cache = require("vlroute.api.cache")
local clock = require("vlroute.base.clock")
local edits = require("vlroute.api.edits")
local environments = require("vlroute.store.environments")
local json = require("vlroute.native.json")
local kept_names = require("vlroute.api.kept_names")
local lock = require("vlroute.store.lock")
local planner = require("vlroute.api.planner")
local plans = require("vlroute.model.plans")
local problems = require("vlroute.base.problems")
local relations = require("vlroute.model.relations")
local saved = require("vlroute.planning.saved")
local secrets = require("vlroute.base.secrets")
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")

local api = {}

---@class vlroute.ActionResult
---@field op "build"|"publish"|"grant"|"demote" # "grant" is for a view of which only the grants change
---@field model vlroute.Relation
---@field project string
---@field gateway string
---@field relation vlroute.Relation
---@field reason string
---@field from vlroute.Relation? # the name that a published view leaves
---@field to vlroute.Relation? # the name that takes a demoted view's place
---@field key string? # which of its model's views it is, unless that is "main"
---@field shape {before: vlroute.ViewShape?, after: vlroute.ViewShape?}? # if it changes
---@field grants {give: vlroute.GrantResult[], revoke: vlroute.GrantResult[]}?
---@field replaces {sql: string, comment: string?}? # the view that it takes over

---@class vlroute.GrantResult: vlroute.Grant
---@field on {catalog: string?, schema: string?}? # if not on the view: the schema or catalog that its readers must use

---@class vlroute.PlanResult
---@field environment string
---@field actions vlroute.ActionResult[]
---@field changed_models integer # whose records change, with or without an action
---@field kept vlroute.KeptName[] # old names that go on serving
---@field affected vlroute.AffectedResult[] # the views that move, go or lose columns, if anyone is known to use them
---@field to integer? # the apply that a rollback goes back to
---@field sql string?
---@field seal table?

---@class vlroute.AffectedResult: vlroute.Audience
---@field relation vlroute.Relation
---@field change "moved"|"removed"|"narrowed"
---@field to vlroute.Relation?
---@field until string? # if its name is kept

---@param affected vlroute.Affected
---@return vlroute.AffectedResult
local function affected_result(affected)
  local result = tables.merge(affected, { ["until"] = affected.keep_until and clock.format(affected.keep_until) })
  result.keep_until = nil
  return result
end

---@param action vlroute.GrantAction
---@return table
local function grants_of(action)
  local needs = tables.map(action.needs, function(need)
    return tables.merge(need.grant, { on = relations.of(need.object) })
  end)
  return { give = tables.join(action.gives, needs), revoke = tables.join(action.revokes) }
end

---@param action vlroute.Action
---@param grants vlroute.GrantAction?
---@param held vlroute.View? # what has its name now, which is what its readers see
---@return vlroute.ActionResult
local function action_result(action, grants, held)
  local view = action.object --[[@as vlroute.View]]
  local old = action.replaces
  local shapes = { before = (held or action.before or {}).shape, after = view.shape }
  local is_reshaped = action.op == "publish"
    and (held or action.before or action.reason == "new" or old)
    and not tables.equal(shapes.before, shapes.after)
  return {
    op = action.op,
    model = relations.of(action.model),
    project = action.project_id:find("^%./") and "" or action.project_id,
    gateway = view.gateway,
    relation = relations.of(view),
    reason = action.reason,
    from = relations.of(action.moves_from),
    to = relations.of(action.moves_to),
    key = view.key,
    shape = is_reshaped and shapes or nil,
    grants = grants and grants_of(grants),
    replaces = old and { sql = secrets.redact(assert(old.sql)), comment = old.comment and secrets.redact(old.comment) },
  }
end

---@param plan vlroute.Plan
---@return vlroute.PlanResult
local function result_of(plan)
  local grants, views = {}, plan.publishes[1] and snapshots.index(plan.stored.snapshots) or {}
  for _, action in ipairs(plan.grants) do
    grants[action.object.id] = action
  end
  return {
    environment = plan.stored.name,
    to = plan.to,
    changed_models = #plan.changed,
    actions = tables.map(plans.actions(plan), function(action)
      local id = action.object.id
      return action_result(action, grants[id], views[id] or plan.stored.former[id])
    end),
    kept = kept_names(plan.former, plan.snapshots),
    affected = tables.map(plan.affected or {}, affected_result),
  }
end

---@param options vlroute.Options
local function refuse_from_files(options)
  if options.from_files then
    problems.raise({
      message = "the model files alone do not say which tables there are, so no plan is made from them",
      help = "leave out from_files",
    })
  end
end

---@param plan vlroute.Plan
---@param definitions vlroute.Definitions
---@param projects vlroute.Projects
---@param store vlroute.Store
---@return vlroute.AmendedPlan # with the repairs that the warehouse needs
local function inspect(plan, definitions, projects, store)
  local report = projects.report
  local warehouse <close> = require("vlroute.engines.warehouse").open(projects.config, report)
  local latitude = { is_fixed = true, takes_over = projects.options.take_over }
  local amended = require("vlroute.applying.examination")(plan, definitions, store, warehouse, latitude, report)
  report:raise()
  return amended
end

---@param projects vlroute.Projects
---@param store vlroute.Store
---@return vlroute.PlanResult
---@return vlroute.Plan
local function make_plan(projects, store)
  local options = projects.options
  local plan, definitions, objections = planner.apply(projects, store, clock.now(options.env))
  for _, objection in ipairs(objections) do
    projects.report:warn(objection)
  end
  local amended = (options.inspect or options.take_over) and inspect(plan, definitions, projects, store) or nil
  local result = result_of(amended or plan)
  result.sql = options.sql
      and require("vlroute.applying.preview")(amended or plan, definitions, projects.config, store.id)
    or nil
  result.seal = options.save and saved.seal(plan, options, store.id, amended) or nil
  return result, plan
end

---The commonest answer, that there is nothing to do, stands until the files change, or one of these does.
---@param options vlroute.Options
---@param store vlroute.Store
---@return string[]
local function cache_key_parts(options, store)
  local asked = { options.include_unmodified or false, options.remove_projects or {}, options.rebuild or {} }
  tables.extend(asked, { options.keep_old or false, options.renamed or {} })
  return { options.environment, json.encode(asked), environments.digest(store, options.environment) }
end

---@param result vlroute.PlanResult
---@param options vlroute.Options
---@return boolean
local function is_settled(result, options)
  local depends_on_clock = options.keep_old ~= nil -- a later run may keep the same names for longer
  return not result.actions[1] and result.changed_models == 0 and not depends_on_clock
end

---Plans what edits affect, if it can, and else all.
---@param projects vlroute.Projects
---@param store vlroute.Store
---@param key_parts string[]
---@return vlroute.PlanResult
local function plan_edits(projects, store, key_parts)
  local options, report = projects.options, projects.report
  local part = not report.errors[1] and edits.plan(projects, key_parts, store, clock.now(options.env))
  if part then
    return result_of(part)
  end
  local warnings = #report.warnings
  local result, plan = make_plan(projects, store)
  if is_settled(result, options) and #report.warnings == warnings then
    edits.keep_outline(projects, key_parts, plan)
  end
  return result
end

---@param options vlroute.Options
---@return vlroute.PlanResult
function api.plan(options)
  refuse_from_files(options)
  local config, report = Projects.read_config(options)
  local store <close> = Store.open(options, config)
  if options.save or options.sql or options.inspect or options.take_over or options.republish then
    local result = make_plan(Projects.open(options, config, report), store)
    report:raise()
    return result
  end
  local key_parts = cache_key_parts(options, store)
  return Projects.cached(options, config, report, {
    name = "plan",
    depends_on = key_parts,
    compute = function(projects)
      local result = plan_edits(projects, store, key_parts)
      return result, not is_settled(result, options)
    end,
  })
end

---Raises unless the caller agrees to what is about to be done.
---@param options vlroute.Options
---@param result table
function api.confirm(options, result)
  if options.confirm and not options.confirm(result) then
    problems.raise({ message = "cancelled; nothing was changed" })
  end
end

---@param config vlroute.Config
---@param options vlroute.Options
---@param store vlroute.Store # locked
---@param report vlroute.Report
---@return vlroute.Warehouse
function api.open_to_write(config, options, store, report)
  local writing = { on_progress = options.on_progress, sharing = store.sharing }
  return require("vlroute.engines.warehouse").open(config, report, writing)
end

---@param config vlroute.Config
---@param options vlroute.Options
---@param store vlroute.Store # locked
---@param report vlroute.Report
---@param make fun(now: integer): vlroute.Plan, vlroute.Definitions, vlroute.Problem[]
---@return vlroute.AmendedPlan
local function carry_out(config, options, store, report, make)
  local reviewed = options.saved_plan
  local terms = { now = clock.now(options.env), by = lock.identity(options.env), is_fixed = reviewed ~= nil }
  terms.forbids_repairs = reviewed and not reviewed.seal.amended
  terms.takes_over = options.take_over
  function terms.review(plan)
    if reviewed then
      saved.require_same_repairs(plan, options)
    end
    if plan.builds[1] or plan.publishes[1] or plan.grants[1] or plan.demotions[1] then
      api.confirm(options, options.confirm and result_of(plan) or {})
    end
  end
  local plan, definitions, objections = make(terms.now)
  if reviewed then
    saved.require_same(plan, options, store.id)
  end
  report:add_all(objections)
  report:raise()
  local warehouse <close> = api.open_to_write(config, options, store, report)
  return require("vlroute.applying")(plan, definitions, store, warehouse, terms, report)
end

---@param config vlroute.Config
---@param options vlroute.Options
---@param store vlroute.Store # locked
---@param report vlroute.Report
---@return vlroute.PlanResult
function api.apply_locked(config, options, store, report)
  local projects, taken = Projects.open(options, config, report), {}
  local done
  repeat -- a rebuild is planned again when the warehouse shows readers that the store did not know of
    done = carry_out(config, options, store, report, function(now)
      return planner.apply(projects, store, now, taken)
    end)
    taken = tables.merge(taken, done.taken)
  until not next(done.taken)
  -- An apply that ends without so much as a warning leaves the same plan nothing to do.
  -- That is not presumed of an owner's state, by which a plan also changes the models of other projects.
  local result = result_of(done)
  local named = tables.join(options.remove_projects or {}, options.rebuild or {}, options.renamed or {})
  local is_one_off = named[1] or options.keep_old
  if not is_one_off and not report.warnings[1] and not projects:reads_a_state() then
    local nothing = tables.merge(result, { actions = tables.list(), affected = tables.list(), changed_models = 0 })
    local key_parts = cache_key_parts(options, store)
    cache.put(projects, "plan", key_parts, nothing)
    edits.keep_outline(projects, key_parts, done)
  end
  return result
end

---@param options vlroute.Options
---@return vlroute.PlanResult
function api.apply(options)
  refuse_from_files(options)
  local config, report = Projects.read_config(options)
  local store <close> = Store.open(options, config, "apply " .. options.environment)
  return api.apply_locked(config, options, store, report)
end

---Repairs the stored views on what SQLMesh or dbt built, and does nothing else.
---@param config vlroute.Config
---@param options vlroute.Options
---@param store vlroute.Store # locked
---@param report vlroute.Report
---@return vlroute.PlanResult? # nil if the environment has never been applied
function api.mend_locked(config, options, store, report)
  local plan, definitions = planner.mend(config, options, store, clock.now(options.env))
  return plan
    and result_of(carry_out(config, options, store, report, function()
      return plan, assert(definitions), {}
    end))
end

---@param options vlroute.Options
---@return vlroute.PlanResult
function api.rollback(options)
  local config, report = Projects.read_config(options)
  local store <close> = Store.open(options, config, "rollback " .. options.environment)
  return result_of(carry_out(config, options, store, report, function(now)
    return planner.rollback(config, options, store, now, report)
  end))
end

return api
