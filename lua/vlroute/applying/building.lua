-- The first half of an apply: makes its schemas and tables. If that fails, the environment's records stay as they were.
local account_for_rebuild = require("vlroute.applying.rebuilding")
local environments = require("vlroute.store.environments")
local health = require("vlroute.applying.health")
local models = require("vlroute.model.models")
local plans = require("vlroute.model.plans")
local problems = require("vlroute.base.problems")
local relations = require("vlroute.model.relations")
local shaping = require("vlroute.applying.shaping")
local steps = require("vlroute.applying.steps")
local system = require("vlroute.native.system")
local tables = require("vlroute.base.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

---@param run vlroute.Run
---@return boolean
local function is_going_well(run)
  return #run.report.errors == 0 and not system.interrupted()
end

---@param run vlroute.Run
---@param action vlroute.Action
---@param is_ready boolean
---@return vlroute.TableRecord
local function table_record(run, action, is_ready)
  local record = tables.merge(action.object, { is_ready = is_ready, touched_at = run.now })
  if action.snapshot.kind == "VIEW" then
    record.reads = tables.map(steps.reads(action.snapshot, run.definitions), function(read)
      return read.id
    end)
  end
  return record
end

---Journals all that the first statements will make.
---@param run vlroute.Run
local function begin(run)
  local plan, earlier = run.plan, run.plan.stored.journal
  local journal = environments.journal(run.now, earlier and earlier.views or {})
  local changes = { [format.JOURNALS .. plan.stored.name] = journal } ---@type vlroute.Changes
  for _, action in ipairs(plan.builds) do
    local id = action.object.id
    changes[format.TABLES .. id] = table_record(run, action, false)
    table.insert(journal.tables, id)
  end
  changes[format.REBUILDS .. plan.stored.name] = plan.rebuild
  run.containers:record(changes)
  run.store:commit(changes)
end

---@param run vlroute.Run
---@param wave vlroute.Action[]
---@param advance fun()
---@param changes vlroute.Changes # gets the records of the tables that are ready
local function build(run, wave, advance, changes)
  local builds = tables.map(wave, function(action)
    return run.report:attempt(steps.build, run, action)
  end)
  if not is_going_well(run) then
    return
  end
  run.warehouse:run(builds, advance, true)
  run.definitions:withhold_secrets(builds)
  run.warehouse:report_failures(builds, function(step)
    local snapshot = assert(step.action.snapshot)
    return {
      origin = models.origin(run.plan.models[snapshot.id] or snapshot),
      message = ("%s could not be built"):format(relations.show(snapshot)),
      help = (run.plan.rebuild and "" or "nothing was published; ") .. "correct it and apply again",
    }
  end)
  for _, step in ipairs(builds) do
    if step.done then
      changes[format.TABLES .. step.object.id] = table_record(run, step.action, true)
    end
  end
end

---A view names its table's columns, which are known only once the table is built. So its catalog is listed again.
---@param run vlroute.Run
local function learn_columns(run)
  local warehouse, built, sources, stale = run.warehouse, plans.building(run.plan), {}, {}
  for _, action in ipairs(run.plan.publishes) do
    local source = health.source(assert(action.snapshot), action.object)
    table.insert(sources, source)
    local is_described = (action.object --[[@as vlroute.View]]).shape
      or action.snapshot.column_comments
      or action.replaces
    if built[source.id] and (is_described or warehouse:engine(action.object).names_columns) then
      stale[warehouse:catalog(source)] = true
    end
  end
  ---@param object vlroute.Object
  ---@return vlroute.Object?
  local function if_stale(object)
    return stale[warehouse:catalog(object)] and object or nil
  end
  local views = tables.map(run.plan.publishes, function(action)
    return if_stale(action.object)
  end)
  sources = tables.map(sources, if_stale)
  warehouse:survey(views, sources)
  for _, source in ipairs(sources) do
    local fault = warehouse:catalog(source).fault
    if fault then
      problems.raise(fault)
    end
  end
  shaping.list_columns(warehouse, next(stale) and run.plan.publishes or {})
  shaping.check(run.plan, warehouse, function(snapshot)
    return built[snapshot.table.id] or false
  end, run.report)
end

---A table that stays in use follows its gateway to a new name, or the janitor could never reach it.
---@param run vlroute.Run
---@param changes vlroute.Changes
local function follow_gateways(run, changes)
  local plan = run.plan
  for _, id in ipairs(plan.changed) do
    local after, before = (plan.snapshots[id] or models.NONE).table, (plan.stored.snapshots[id] or models.NONE).table
    if after and before and after.id == before.id and not tables.equal(after, before) then
      local record = run.store:get(format.TABLES .. after.id)
      changes[format.TABLES .. after.id] = record and tables.merge(record, after)
    end
  end
end

---@param run vlroute.Run
---@param changes vlroute.Changes
local function make_all(run, changes)
  local report, advance = run.report, run.warehouse:phase("building", #run.plan.builds)
  begin(run)
  report:attempt(run.containers.make, run.containers)
  for _, wave in ipairs(steps.build_waves(run.plan)) do
    if is_going_well(run) then
      build(run, wave, advance, changes)
    end
  end
  if is_going_well(run) then
    report:attempt(learn_columns, run)
  end
end

---@param run vlroute.Run
---@return vlroute.Changes? # the records of the tables, yet to be stored; nil if the apply cannot go on
return function(run)
  local plan, changes = run.plan, {}
  follow_gateways(run, changes)
  for _, action in ipairs(plan.found) do
    changes[format.TABLES .. action.object.id] = table_record(run, action, true)
  end
  if plan.builds[1] or not run.containers:is_empty() then
    make_all(run, changes)
  end
  local has_failed = not is_going_well(run)
  if plan.rebuild or plan.stored.rebuild then
    account_for_rebuild(run, changes, has_failed)
  end
  if not has_failed then
    return changes
  end
  if not run.warehouse:is_interrupted(plan.command) then
    -- The tables have records of their own, so an apply that cannot finish leaves no work for the next.
    local unfinished = plan.stored.journal and plan.stored.journal.views or {}
    changes[format.JOURNALS .. plan.stored.name] = next(unfinished) ~= nil and environments.journal(run.now, unfinished)
  end
  run.store:commit(changes)
end
