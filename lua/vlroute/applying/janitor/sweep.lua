-- One run of the janitor: what it has removed, or in a dry run would have.
local engines = require("vlroute.engines")
local relations = require("vlroute.model.relations")
local resolver = require("vlroute.native.resolver")
local retention = require("vlroute.applying.janitor.retention")
local tables = require("vlroute.base.tables")

---@class vlroute.Removal
---@field op "demote"|"remove_environment"|"drop_table"|"leave_table"|"drop_schema"|"drop_catalog"|"forget"
---@field environment string?
---@field model vlroute.Relation?
---@field gateway string?
---@field relation {catalog: string?, schema: string?, name: string?}?

---@class vlroute.SweepTerms
---@field now integer
---@field is_dry boolean
---@field ignore_ttl boolean?
---@field forget string[]
---@field expiries table<string, vlroute.Expiry> # by environment
---@field spared table<string, true> # ids of the kept names that are still read
---@field only string? # the one environment to remove; then nothing else is

---@class vlroute.Sweep
---@field report vlroute.Report
---@field now integer
---@field forget string[] # gateways, catalogs and stores that are gone for good
---@field expiries table<string, vlroute.Expiry> # by environment
---@field spared table<string, true>
---@field store vlroute.Store
---@field warehouse vlroute.Warehouse
---@field is_dry boolean
---@field cutoff integer # what was last needed by then has expired
---@field needs vlroute.Needs
---@field touched table<string, integer> # by table id: when a removed environment last needed it
---@field removals vlroute.Removal[]
---@field private removed table<string, true> # by `whereabouts`
local Sweep = {}
Sweep.__index = Sweep

---@param store vlroute.Store
---@param warehouse vlroute.Warehouse
---@param terms vlroute.SweepTerms
---@param report vlroute.Report
---@return vlroute.Sweep
function Sweep.new(store, warehouse, terms, report)
  return setmetatable({
    report = report,
    now = terms.now,
    forget = terms.forget,
    expiries = terms.expiries,
    spared = terms.spared,
    store = store,
    warehouse = warehouse,
    is_dry = terms.is_dry,
    cutoff = terms.ignore_ttl and math.maxinteger or terms.now - warehouse.config.snapshot_ttl,
    needs = retention.needs(),
    touched = {},
    removals = tables.list(),
    removed = {},
  }, Sweep)
end

---@param changes vlroute.Changes
function Sweep:commit(changes)
  if not self.is_dry and next(changes) then
    self.store:commit(changes)
  end
end

---@param catalog vlroute.Object # any object in it
---@param schema string?
---@param name string?
---@return string
local function whereabouts(catalog, schema, name)
  return catalog.site .. "\0" .. resolver.key(catalog.catalog, schema, name or "", "lower")
end

---@param op string
---@param object vlroute.Object
---@param environment string?
---@param model_id string?
function Sweep:note(op, object, environment, model_id)
  self.removed[whereabouts(object, object.schema, object.name)] = op ~= "leave_table" or nil
  table.insert(self.removals, {
    op = op,
    environment = environment,
    model = model_id and relations.from_key(model_id),
    gateway = object.gateway,
    relation = relations.of(object),
  })
end

---Runs steps, unless this is a dry run, and notes those that are done.
---@param op string
---@param steps vlroute.Step[]
---@param participle string # what is done to their objects
---@return vlroute.Object[] # of those that are done
function Sweep:run(op, steps, participle)
  local warehouse = self.warehouse
  warehouse:run(self.is_dry and {} or steps, warehouse:phase("dropping", #steps))
  warehouse:report_failures(steps, function(step)
    return {
      message = ("%s could not be %s"):format(relations.show(step.object), participle),
      help = "its record stays",
    }
  end)
  return tables.map(steps, function(step)
    if step.done or self.is_dry then
      self:note(op, step.object)
      return step.object
    end
  end)
end

---@param catalog vlroute.Object # any object in it
---@param schema string
---@param name string?
---@return boolean
function Sweep:has_removed(catalog, schema, name)
  return self.removed[whereabouts(catalog, schema, name)] or false
end

---Does --forget name the object's catalog, or its gateway where that no longer leads to it?
---@param object vlroute.Object
---@return boolean
function Sweep:forgets(object)
  for _, name in ipairs(self.forget) do
    if
      name == object.catalog or name:lower() == object.gateway and not engines.reach(self.warehouse.config, object)
    then
      return true
    end
  end
  return false
end

---Parts objects into those that can be reached and those to forget. The rest are reported, and stay.
---@generic T: vlroute.Object
---@param objects T[]
---@return T[] reachable
---@return T[] forgotten
function Sweep:triage(objects)
  local reachable, forgotten, stuck = {}, {}, {}
  for _, object in ipairs(objects) do
    local _, reason = engines.reach(self.warehouse.config, object)
    if self:forgets(object) then
      table.insert(forgotten, object)
    elseif reason then
      tables.add_to(stuck, reason, object)
    else
      table.insert(reachable, object)
    end
  end
  for reason, group in tables.sorted(stuck) do
    self.report:add({
      message = reason .. ", so these and their records stay:",
      notes = tables.map(group, relations.show),
      help = "use a config that has the gateway as it was; if it is gone for good, pass --forget " .. group[1].gateway,
    })
  end
  return reachable, forgotten
end

return Sweep
