-- Removes what has expired, by stored names only: views, then tables, then the schemas and catalogs that vlroute made.
local Warehouse = require("vlroute.applying.warehouse")
local demotion = require("vlroute.applying.demotion")
local engines = require("vlroute.engines")
local environments = require("vlroute.store.environments")
local relations = require("vlroute.relations")
local resolver = require("vlroute.native.resolver")
local retention = require("vlroute.upkeep.retention")
local system = require("vlroute.native.system")
local tables = require("vlroute.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

---@class vlroute.Removal
---@field op "demote"|"remove_environment"|"drop_table"|"drop_schema"|"drop_catalog"|"forget"
---@field environment string?
---@field model vlroute.Relation?
---@field gateway string?
---@field relation {catalog: string?, schema: string?, name: string?}?

---@class vlroute.Janitor
---@field workspace vlroute.Workspace
---@field store vlroute.Store
---@field warehouse vlroute.Warehouse
---@field is_dry boolean
---@field cutoff integer # what was last needed by then has expired
---@field needs vlroute.Needs
---@field touched table<string, integer> # by table id: when a removed environment last needed it
---@field removed table<string, true> # site and key of all that has gone, or would have
---@field removals vlroute.Removal[]
local Janitor = {}
Janitor.__index = Janitor

---@param changes vlroute.Changes
function Janitor:commit(changes)
  if not self.is_dry and next(changes) then
    self.store:commit(changes)
  end
end

---@param object {site: string, catalog: string?, schema: string?, name: string?}
---@return string
local function whereabouts(object)
  return object.site .. "\0" .. resolver.key(object.catalog, object.schema, object.name or "", "lower")
end

---@param op string
---@param object vlroute.Object
---@param environment string?
---@param model_id string?
function Janitor:note(op, object, environment, model_id)
  self.removed[whereabouts(object)] = true
  table.insert(self.removals, {
    op = op,
    environment = environment,
    model = model_id and relations.from_key(model_id),
    gateway = object.gateway,
    relation = relations.of(object),
  })
end

---Parts objects into those that can be reached and those that --forget names. The rest are reported, and stay.
---@generic T: vlroute.Object
---@param objects T[]
---@return T[] reachable
---@return T[] forgotten
function Janitor:triage(objects)
  local forget, reachable, forgotten, stuck = tables.set(self.workspace.options.forget or {}), {}, {}, {}
  for _, object in ipairs(objects) do
    local _, reason = engines.reach(self.workspace.config, object)
    if forget[object.catalog] or (reason and forget[object.gateway]) then
      forgotten[#forgotten + 1] = object
    elseif reason then
      stuck[reason] = stuck[reason] or { gateway = object.gateway }
      table.insert(stuck[reason], relations.show(object))
    else
      reachable[#reachable + 1] = object
    end
  end
  for reason, notes in tables.sorted(stuck) do
    self.workspace.report:add({
      message = reason .. ", so these and their records stay:",
      notes = notes,
      help = ("use a config that has the gateway as it was; if it is gone for good, pass --forget %s"):format(
        notes.gateway
      ),
    })
  end
  return reachable, forgotten
end

---The views of an environment that are due to go, each with its model's id.
---@param stored vlroute.Environment
---@param is_expired boolean
---@return vlroute.FormerView[]
function Janitor:due_views(stored, is_expired)
  local due, pending = {}, stored.journal and stored.journal.views or {}
  for _, view in tables.sorted(stored.former) do
    local successor = environments.published(stored.snapshots[view.model])
    local is_awaited = successor and pending[successor.id] -- the model is not at its new name yet
    due[#due + 1] = (is_expired or not is_awaited and (view.keep_until or 0) <= self.workspace.now) and view or nil
  end
  for id, snapshot in tables.sorted(is_expired and stored.snapshots or {}) do
    due[#due + 1] = environments.published(snapshot) and tables.merge(snapshot.view, { model = id })
  end
  return due
end

---@param stored vlroute.Environment
---@param view vlroute.FormerView
---@param changes vlroute.Changes
local function strike(stored, view, changes)
  changes[format.CLAIMS .. view.id] = false
  if stored.former[view.id] then
    stored.former[view.id], changes[format.former(stored.name, view.id)] = nil, false
  else
    stored.snapshots[view.model].view, stored.header.views = nil, stored.header.views - 1
    changes[format.snapshot(stored.name, view.model)] = stored.snapshots[view.model]
    changes[format.ENVIRONMENTS .. stored.name] = stored.header
  end
end

---@param stored vlroute.Environment
---@param changes vlroute.Changes
function Janitor:remove_environment(stored, changes)
  local name, held = stored.name, retention.needs()
  held:add_snapshots(stored.snapshots)
  for _, undo in ipairs((self.store:scan(format.undo(name)))) do
    held:add_snapshots(undo.snapshots)
  end
  for id in pairs(held.tables) do
    local record = self.store:get(format.TABLES .. id)
    if record and math.max(record.touched_at, self.touched[id] or 0) < stored.header.applied_at then
      record.touched_at, self.touched[id] = stored.header.applied_at, stored.header.applied_at
      changes[format.TABLES .. id] = record
    end
  end
  for _, prefix in ipairs({ format.snapshot(name), format.history(name), format.undo(name) }) do
    for _, key in ipairs(select(2, self.store:scan(prefix))) do
      changes[key] = false
    end
  end
  changes[format.ENVIRONMENTS .. name], changes[format.JOURNALS .. name] = false, false
  table.insert(self.removals, { op = "remove_environment", environment = name })
end

---Counts what a surviving environment needs, and lets its old history go.
---@param stored vlroute.Environment
---@param changes vlroute.Changes
function Janitor:keep_environment(stored, changes)
  self.needs:add_snapshots(stored.snapshots)
  for _, view in pairs(stored.former) do
    self.needs:add_tables(view.holds)
  end
  if stored.journal then
    self.needs:add_journal(stored.journal)
  end
  local undos, keys = self.store:scan(format.undo(stored.name))
  for i, undo in ipairs(undos) do
    if undo.at <= self.cutoff then
      changes[keys[i]] = false
    else
      self.needs:add_snapshots(undo.snapshots)
    end
  end
end

---@param name string
function Janitor:sweep_environment(name)
  local stored, changes = environments.load(self.store, name), {}
  local is_expired = environments.is_expired(stored.header, self.workspace.now)
  local reachable, forgotten = self:triage(self:due_views(stored, is_expired))
  local gone = system.interrupted() and {}
    or demotion.run({
      workspace = self.workspace,
      warehouse = self.warehouse,
      store_id = self.store.id,
      environment = name,
      dry_run = self.is_dry,
    }, reachable)
  for op, views in tables.sorted({ demote = gone, forget = forgotten }) do
    for _, view in ipairs(views) do
      self:note(op, view, name, view.model)
      strike(stored, view --[[@as vlroute.FormerView]], changes)
    end
  end
  if is_expired and stored.header.views == 0 and not next(stored.former) then
    self:remove_environment(stored, changes)
  else
    self:keep_environment(stored, changes)
  end
  self:commit(changes)
end

---The journal of an environment whose first apply never got as far as its records.
function Janitor:sweep_journals()
  local journals, keys = self.store:scan(format.JOURNALS)
  for i, journal in ipairs(journals) do
    if not self.store:get(format.ENVIRONMENTS .. keys[i]:sub(#format.JOURNALS + 1)) then
      local is_abandoned = journal.started_at + self.workspace.config.snapshot_ttl <= self.workspace.now
      self:commit(is_abandoned and { [keys[i]] = false } or {})
      self.needs:add_tables(is_abandoned and {} or journal.tables)
    end
  end
end

---Drops objects and then their records.
---@param op string
---@param prefix string # of their records' keys
---@param objects vlroute.Object[]
---@param statements_for fun(object: vlroute.Object): string[]? # nil if only its record is left
function Janitor:drop(op, prefix, objects, statements_for)
  local reachable, forgotten = self:triage(objects)
  local changes, steps, report = {}, {}, self.workspace.report
  for _, object in ipairs(forgotten) do
    changes[prefix .. object.id] = false
    self:note("forget", object)
  end
  self.warehouse:survey(reachable)
  for _, object in ipairs(reachable) do
    local unknown = demotion.blindness(self.warehouse, object)
    local statements = not unknown and statements_for(object)
    if unknown then
      report:add(tables.merge(unknown))
    elseif statements then
      steps[#steps + 1] = { object = object, statements = statements, done = self.is_dry or nil }
    else
      changes[prefix .. object.id] = false
    end
  end
  self.warehouse:run(self.is_dry and {} or steps, self.warehouse:phase("dropping", #steps))
  self.warehouse:report_failures(steps, function(step)
    return { message = ("%s could not be dropped"):format(relations.show(step.object)), help = "its record stays" }
  end)
  for _, step in ipairs(steps) do
    if step.done then
      changes[prefix .. step.object.id] = false
      self:note(op, step.object)
    end
  end
  self:commit(changes)
end

function Janitor:sweep_tables()
  local records, spared = self.store:scan(format.TABLES), {}
  for _, record in ipairs(records) do
    record.touched_at = math.max(record.touched_at, self.touched[record.id] or 0)
  end
  for _, wave in ipairs(self.needs:unneeded(records, self.cutoff)) do
    local changes = {}
    local doomed = tables.filter(wave, function(record)
      return not spared[record.id]
    end)
    for _, record in ipairs(doomed) do -- from here on no plan may count on it
      local is_due = record.is_ready and engines.reach(self.workspace.config, record)
      changes[format.TABLES .. record.id] = is_due and tables.merge(record, { is_ready = false }) or nil
    end
    self:commit(changes)
    self:drop("drop_table", format.TABLES, doomed, function(record)
      local listed = self.warehouse:find(record)
      local is_own = not listed or not listed.mark or listed.mark.store == self.store.id
      return listed and is_own and self.warehouse:engine(record):drop(record, listed.type) or nil
    end)
    for _, record in ipairs(wave) do
      if not self.is_dry and self.store:get(format.TABLES .. record.id) then
        spared = tables.merge(spared, tables.set(record.reads or {}))
      end
    end
  end
end

---@param container vlroute.Container
---@return boolean
function Janitor:is_empty(container)
  local survey = self.warehouse:catalog(container)
  for _, listed in pairs(survey.objects) do
    local is_within = not container.schema
      or resolver.fold(listed.schema, survey.compare) == resolver.fold(container.schema, survey.compare)
    if is_within and not self.removed[whereabouts(tables.merge(container, listed))] then
      return false
    end
  end
  return true
end

---@param catalogs vlroute.Container[]
function Janitor:sweep_catalogs(catalogs)
  self.warehouse:survey(catalogs, true)
  for _, catalog in ipairs(catalogs) do
    local survey, engine = self.warehouse:catalog(catalog), self.warehouse:engine(catalog)
    local is_bare = not demotion.blindness(self.warehouse, catalog) and self:is_empty(catalog)
    for schema in pairs(survey.schemas) do
      local is_built_in = engine.built_in_schemas[schema:lower()]
      is_bare = is_bare
        and (is_built_in or self.removed[whereabouts(tables.merge(catalog, { schema = schema }))] or false)
    end
    if
      is_bare
      and (self.is_dry or not survey.exists or self.workspace.report:attempt(engine.drop_catalog, engine, catalog))
    then
      self:note("drop_catalog", catalog)
      self:commit({ [format.CONTAINERS .. catalog.id] = false })
    end
  end
end

function Janitor:sweep_containers()
  local schemas, catalogs, forget = {}, {}, tables.set(self.workspace.options.forget or {})
  for _, container in ipairs((self.store:scan(format.CONTAINERS))) do
    -- Most are in use, so one that is out of reach is no news.
    local is_reachable = engines.reach(self.workspace.config, container)
    if forget[container.catalog] or (not is_reachable and forget[container.gateway]) then
      self:commit({ [format.CONTAINERS .. container.id] = false })
    elseif is_reachable then
      table.insert(container.schema and schemas or catalogs, container)
    end
  end
  self.warehouse:survey(schemas)
  local idle = tables.filter(schemas, function(schema)
    local survey = self.warehouse:catalog(schema)
    if not survey.exists and not demotion.blindness(self.warehouse, schema) then
      self:commit({ [format.CONTAINERS .. schema.id] = false })
    end
    return survey.exists and self:is_empty(schema)
  end)
  self:drop("drop_schema", format.CONTAINERS, idle, function(schema)
    return self.warehouse:has_schema(schema) and self.warehouse:engine(schema):drop_schema(schema --[[@as any]]) or nil
  end)
  self:sweep_catalogs(catalogs)
end

function Janitor:sweep_definitions()
  local changes = {}
  for _, key in ipairs(select(2, self.store:scan(format.DEFINITIONS))) do
    if not self.needs.digests[key:sub(#format.DEFINITIONS + 1)] then
      changes[key] = false
    end
  end
  self:commit(changes)
end

---Errors wait in the workspace's report: what one stops does not stop the rest.
---@param workspace vlroute.Workspace
---@param store vlroute.Store
---@param is_dry boolean
---@return vlroute.Removal[]
return function(workspace, store, is_dry)
  local warehouse <close> = Warehouse.open(workspace, is_dry and "read" or "write")
  local self = setmetatable({
    workspace = workspace,
    store = store,
    warehouse = warehouse,
    is_dry = is_dry,
    cutoff = workspace.options.ignore_ttl and math.maxinteger or workspace.now - workspace.config.snapshot_ttl,
    needs = retention.needs(),
    touched = {},
    removed = {},
    removals = tables.list(),
  }, Janitor)
  system.catch_interrupts(not is_dry)
  for _, header in ipairs((store:scan(format.ENVIRONMENTS))) do
    self:sweep_environment(header.name)
  end
  for _, sweep in ipairs({ self.sweep_journals, self.sweep_tables, self.sweep_containers, self.sweep_definitions }) do
    if not warehouse:is_interrupted("janitor") then
      sweep(self)
    end
  end
  return self.removals
end
