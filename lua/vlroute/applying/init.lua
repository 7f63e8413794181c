-- Carries out a plan: build all, publish all, then demote the names that nobody claims.
--
-- The store always knows of an object before the statement that makes it, and after the one that
-- drops it. The environment's records change in one commit, between the builds and the publishes;
-- its journal then lists the views yet to be published, so any later apply finishes the work.
local Warehouse = require("vlroute.applying.warehouse")
local demotion = require("vlroute.applying.demotion")
local environments = require("vlroute.store.environments")
local health = require("vlroute.applying.health")
local inspect = require("vlroute.applying.inspection")
local lock = require("vlroute.store.lock")
local models = require("vlroute.models")
local problems = require("vlroute.problems")
local relations = require("vlroute.relations")
local steps = require("vlroute.applying.steps")
local system = require("vlroute.native.system")
local tables = require("vlroute.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

---@class vlroute.Run: vlroute.Script
---@field workspace vlroute.Workspace
---@field store vlroute.Store
---@field warehouse vlroute.Warehouse
---@field found vlroute.Action[] # builds whose tables turned out to be there
---@field catalogs {catalog: vlroute.Container, is_for_development: boolean}[] # to be made
---@field schemas {schema: vlroute.Container, beside: vlroute.Object?}[] # to be made
---@field journal_key string
local Run = {}
Run.__index = Run

---@param action vlroute.Action
---@param is_ready boolean
---@return vlroute.TableRecord
function Run:table_record(action, is_ready)
  local snapshot = assert(action.snapshot)
  local reads = snapshot.kind == "VIEW"
    and tables.map(steps.reads(snapshot, self.definitions), function(read)
      return read.id
    end)
  return tables.merge(action.object, { is_ready = is_ready, touched_at = self.workspace.now, reads = reads or nil })
end

---@param views table<string, vlroute.PendingView>
---@param builds vlroute.Action[]?
---@return vlroute.Journal
function Run:journal(views, builds)
  local journal = { started_at = self.workspace.now, views = views, tables = tables.list(), refresh = tables.list() }
  for _, action in ipairs(builds or {}) do
    table.insert(journal.tables, action.object.id)
    journal.refresh[#journal.refresh + 1] = action.is_refresh and action.object.id or nil
  end
  return journal
end

---Journals all that the first statements will make.
function Run:begin()
  local earlier = self.plan.stored.journal
  ---@type vlroute.Changes
  local changes = { [self.journal_key] = self:journal(earlier and earlier.views or {}, self.plan.builds) }
  for _, action in ipairs(self.plan.builds) do
    local known = self.store:get(format.TABLES .. action.object.id)
    changes[format.TABLES .. action.object.id] = self:table_record(action, known and known.is_ready or false)
  end
  for _, needed in ipairs(self.catalogs) do
    changes[format.CONTAINERS .. needed.catalog.id] = needed.is_for_development and needed.catalog or nil
  end
  for _, needed in ipairs(self.schemas) do
    local is_built_in = self.engine(needed.schema).built_in_schemas[needed.schema.schema:lower()]
    changes[format.CONTAINERS .. needed.schema.id] = not is_built_in and needed.schema or nil
  end
  self.store:commit(changes)
end

function Run:make_containers()
  for _, needed in ipairs(self.catalogs) do
    self.warehouse:engine(needed.catalog):create_catalog(needed.catalog)
  end
  local made = tables.map(self.schemas, function(needed)
    local statements = self.warehouse:engine(needed.schema):create_schema(needed.schema, needed.beside)
    return { object = needed.schema, statements = statements }
  end)
  self.warehouse:run(made, nil, true)
  self.warehouse:report_failures(made, function(step)
    return {
      message = ("the schema %s could not be made"):format(relations.show(step.object)),
      help = "nothing was published",
    }
  end)
end

---@param changes vlroute.Changes # gets the records of the tables that are ready
function Run:build(changes)
  local report, advance = self.workspace.report, self.warehouse:phase("building", #self.plan.builds)
  for _, wave in ipairs(steps.build_waves(self.plan)) do
    local builds = #report.errors == 0
      and tables.map(wave, function(action)
        return report:attempt(steps.build, self, action)
      end)
    if not builds or #report.errors > 0 or system.interrupted() then
      return
    end
    self.warehouse:run(builds, advance, true)
    self.warehouse:report_failures(builds, function(step)
      local snapshot = assert(step.action.snapshot)
      return {
        origin = models.origin(self.plan.models[snapshot.id] or snapshot),
        message = ("%s could not be built"):format(relations.show(snapshot)),
        help = "nothing was published; correct it and apply again",
      }
    end)
    for _, step in ipairs(builds) do
      changes[format.TABLES .. step.object.id] = step.done and self:table_record(step.action, true) or nil
    end
  end
end

---A view names its table's columns, which are known only once the table is built.
function Run:learn_columns()
  local built, sources, is_stale = {}, {}, false
  for _, action in ipairs(self.plan.builds) do
    built[action.object.id] = true
  end
  for _, action in ipairs(self.plan.publishes) do
    local snapshot = assert(action.snapshot)
    if self.warehouse:engine(action.object).names_columns then
      tables.extend(sources, { health.source(snapshot, action.object), action.object })
      is_stale = is_stale or built[snapshot.table.id]
    end
  end
  self.warehouse:survey(is_stale and sources or {})
  for _, source in ipairs(sources) do
    local fault = self.warehouse:catalog(source).fault
    if fault then
      problems.raise(fault)
    end
  end
end

---A table that stays in use follows its gateway to a new name, or the janitor could never reach it.
---@param changes vlroute.Changes
function Run:follow_gateways(changes)
  for _, id in ipairs(self.plan.changed) do
    local built, before = (self.plan.snapshots[id] or {}).table, (self.plan.stored.snapshots[id] or {}).table
    if built and before and built.id == before.id and not tables.equal(built, before) then
      local record = self.store:get(format.TABLES .. built.id)
      changes[format.TABLES .. built.id] = record and tables.merge(record, built)
    end
  end
end

---Makes schemas and tables. If that fails, the environment stays as it was.
---@return vlroute.Changes? # the records of the tables, if all went well
function Run:prepare()
  local report, changes, earlier = self.workspace.report, {}, self.plan.stored.journal
  self:follow_gateways(changes)
  for _, action in ipairs(self.found) do
    changes[format.TABLES .. action.object.id] = self:table_record(action, true)
  end
  if self.plan.builds[1] or self.catalogs[1] or self.schemas[1] then
    self:begin()
    report:attempt(self.make_containers, self)
    self:build(changes)
    if #report.errors == 0 and not system.interrupted() then
      report:attempt(self.learn_columns, self)
    end
  end
  if #report.errors == 0 and not system.interrupted() then
    return changes
  elseif not self.warehouse:is_interrupted(self.plan.command) then
    -- The tables have records of their own, so an apply that cannot finish leaves no work for the next.
    changes[self.journal_key] = earlier and next(earlier.views) and self:journal(earlier.views) or false
  end
  self.store:commit(changes)
end

---@return table<string, vlroute.PendingView> # the views that are still not published
function Run:publish()
  local plan, warehouse = self.plan, self.warehouse
  local pending, advance = tables.merge(plan.pending), warehouse:phase("publishing", #plan.publishes)
  for _, wave in ipairs(steps.publish_waves(plan)) do
    local together = {}
    for _, action in ipairs(wave) do
      together[action.object.id] = true
    end
    local publishes = tables.map(wave, function(action)
      local awaited = steps.awaited(plan, action.object.id)
      local may_go = not pending[awaited] or together[awaited] or action.object ~= action.snapshot.view
      return may_go and steps.publish(self, action) or nil
    end)
    warehouse:run(publishes, advance)
    warehouse:report_failures(publishes, function(step)
      return {
        severity = step.action.is_optional and "warning" or "error",
        message = ("%s could not be published"):format(relations.show(step.object)),
        help = "remove the cause and apply again; old names stay until their models have new ones",
      }
    end)
    for _, step in ipairs(publishes) do
      pending[step.object.id] = not step.done and pending[step.object.id] or nil
    end
  end
  return pending
end

---@param pending table<string, vlroute.PendingView>
---@param changes vlroute.Changes
function Run:demote(pending, changes)
  local name, optional = self.plan.stored.name, {}
  local views = tables.map(self.plan.demotions, function(action)
    local successor = environments.published(action.snapshot)
    optional[action.object] = action.is_optional
    return not (successor and pending[successor.id]) and action.object or nil
  end)
  local context =
    { workspace = self.workspace, warehouse = self.warehouse, store_id = self.store.id, environment = name }
  function context.is_optional(view)
    return optional[view]
  end
  for _, view in ipairs(demotion.run(context, views)) do
    changes[format.former(name, view.id)], changes[format.CLAIMS .. view.id] = false, false
  end
end

function Run:carry_out()
  local plan, store = self.plan, self.store
  local changes = self:prepare()
  if not changes then
    return
  end
  self.definitions:keep(changes)
  changes =
    tables.merge(changes, environments.transition(plan, self.workspace.now, lock.identity(self.workspace.options.env)))
  local has_work = next(plan.pending) or plan.demotions[1]
  if has_work or store:get(self.journal_key) then
    changes[self.journal_key] = has_work and self:journal(plan.pending) or false
  end
  store:commit(changes)
  if not has_work then
    return
  end

  local pending = self:publish()
  changes = { [self.journal_key] = next(pending) and self:journal(pending) or false }
  if plan.demotions[1] and not system.interrupted() then
    store:commit(plan.publishes[1] and { [self.journal_key] = self:journal(pending) } or {})
    self:demote(pending, changes)
  end
  if self.warehouse:is_interrupted(plan.command) then
    changes[self.journal_key] = self:journal(pending)
  end
  store:commit(changes)
end

---@param workspace vlroute.Workspace
---@param store vlroute.Store # locked
---@param plan vlroute.Plan # gains the repairs that the warehouse needs
---@param definitions vlroute.Definitions
---@param confirm fun() # called before the first change to the warehouse; it raises to refuse
return function(workspace, store, plan, definitions, confirm)
  local warehouse <close> = Warehouse.open(workspace, "write")
  local run = setmetatable({
    workspace = workspace,
    store = store,
    store_id = store.id,
    plan = plan,
    definitions = definitions,
    warehouse = warehouse,
    found = {},
    catalogs = {},
    schemas = {},
    journal_key = format.JOURNALS .. plan.stored.name,
    engine = function(object)
      return warehouse:engine(object)
    end,
    find = function(object)
      return warehouse:find(object)
    end,
  }, Run)
  inspect(run)
  if plan.builds[1] or plan.publishes[1] or plan.demotions[1] then
    confirm()
  end
  system.catch_interrupts(true)
  run:carry_out()
  workspace:settle()
end
