-- Finds what building a model takes: in its files if its project is loaded, else in the store.
local dialects = require("vlroute.model.dialects")
local models = require("vlroute.model.models")
local secrets = require("vlroute.base.secrets")
local tables = require("vlroute.base.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

---@class vlroute.Definitions
---@field private sources table<string, vlroute.Source>
---@field private store vlroute.Store
---@field private plan vlroute.Plan
---@field private known table<string, vlroute.Definition?> # by model id
---@field private seeds table<string, vlroute.Seed> # likewise
local Definitions = {}
Definitions.__index = Definitions

---@param sources table<string, vlroute.Source> # by project id
---@param store vlroute.Store
---@param plan vlroute.Plan
---@return vlroute.Definitions
function Definitions.new(sources, store, plan)
  return setmetatable({ sources = sources, store = store, plan = plan, known = {}, seeds = {} }, Definitions)
end

---@param snapshot vlroute.Snapshot
---@return vlroute.Definition?
function Definitions:of(snapshot)
  if not self.known[snapshot.id] then
    local model = self.plan.models[snapshot.id]
    self.known[snapshot.id] = model and self.sources[model.project_id]:definition(model)
      or snapshot.digest and self.store:get(format.DEFINITIONS .. snapshot.digest)
  end
  return self.known[snapshot.id]
end

---@param snapshot vlroute.Snapshot
---@return vlroute.Seed? # if it is one
function Definitions:seed(snapshot)
  local definition = self:of(snapshot)
  if definition and definition.seed and not self.seeds[snapshot.id] then
    self.seeds[snapshot.id] = require("vlroute.formats.seeds").read(definition, dialects.get(snapshot.dialect))
  end
  return self.seeds[snapshot.id]
end

---Visits the models whose tables a build reads, and the embedded ones through which it reads them.
---@param snapshot vlroute.Snapshot
---@param visit fun(parent: vlroute.Snapshot)
function Definitions:each_parent(snapshot, visit)
  local waiting, seen = { snapshot }, { [snapshot] = true }
  while waiting[1] do
    for _, id in ipairs(table.remove(waiting).parents or models.NONE) do
      local parent = self.plan.snapshots[id]
      if parent and not seen[parent] then
        seen[parent] = true
        visit(parent)
        if not parent.table then
          table.insert(waiting, parent)
        end
      end
    end
  end
end

---@param snapshot vlroute.Snapshot
---@return boolean # true if vlroute builds it from a query
local function has_query(snapshot)
  return models.is_own(snapshot) and snapshot.kind ~= "SEED" and snapshot.digest ~= nil and not snapshot.obstacle
end

---A secret in one query can reach the errors of all that read its table.
---@param snapshot vlroute.Snapshot
---@return boolean
function Definitions:reaches_secret(snapshot)
  local waiting, seen = { snapshot }, {}
  while waiting[1] do
    local current = table.remove(waiting)
    local definition = has_query(current) and (self:of(current) or { masked_query = "" }) -- only such are not stored
    if definition and definition.masked_query then
      return true
    end
    for _, id in ipairs(current.parents or models.NONE) do
      waiting[#waiting + 1], seen[id] = not seen[id] and self.plan.snapshots[id] or nil, true
    end
  end
  return false
end

---Takes out of the steps' errors whatever might show a secret of their queries.
---@param steps vlroute.ActionStep[]
function Definitions:withhold_secrets(steps)
  for _, step in ipairs(steps) do
    local snapshot = assert(step.action.snapshot)
    if step.error and self:reaches_secret(snapshot) then
      local definition = has_query(snapshot) and self:of(snapshot) or {}
      step.error = secrets.withhold(step.error, definition.masked_query or definition.query)
    end
  end
end

---The same definitions as a preview may show them.
---@return vlroute.Definitions
function Definitions:masked()
  local masked = setmetatable({}, { __index = self })
  function masked.of(_, snapshot)
    local definition = self:of(snapshot)
    local query = definition and definition.has_variables and (definition.masked_query or definition.query)
    return query and tables.merge(definition, { query = secrets.redact(query) }) or definition
  end
  return masked
end

---Adds the queries that the store lacks, so that a later plan can rebuild these models without their files.
---@param changes vlroute.Changes
function Definitions:keep(changes)
  for _, id in ipairs(self.plan.changed) do
    local snapshot, earlier = self.plan.snapshots[id], self.plan.stored.snapshots[id]
    local is_new = self.plan.models[id] and has_query(snapshot) and not (earlier and earlier.digest == snapshot.digest)
    if is_new and not self.store:get(format.DEFINITIONS .. snapshot.digest) then
      local definition = assert(self:of(snapshot))
      local holds_secret = definition.masked_query or definition.has_variables and secrets.within(definition.query)
      if not holds_secret then
        changes[format.DEFINITIONS .. snapshot.digest] = { query = definition.query, columns = definition.columns }
      end
    end
  end
end

return Definitions
