-- The catalogs and schemas that a plan needs and the warehouse lacks.
local engines = require("vlroute.engines")
local relations = require("vlroute.model.relations")
local resolver = require("vlroute.native.resolver")
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

---@class vlroute.NeededSchema
---@field schema vlroute.Container
---@field beside vlroute.Object?
---@field is_optional boolean? # as all the actions that need it are

---@class vlroute.Containers
---@field private warehouse vlroute.Warehouse
---@field private catalogs {catalog: vlroute.Container, is_for_development: boolean}[]
---@field private schemas vlroute.NeededSchema[]
local Containers = {}
Containers.__index = Containers

---@param action vlroute.Action # its object's catalog does not exist
---@param environment string
---@param report vlroute.Report
---@return boolean # false if it cannot be made
function Containers:add_catalog(action, environment, report)
  local object, snapshot = action.object, assert(action.snapshot)
  local engine, name = self.warehouse:engine(object), assert(object.catalog)
  local catalog = engines.container(engine, object, false)
  local is_for_development = environment ~= "prod" and name ~= snapshot.route and name ~= snapshot.table.catalog
  local is_suffixed = is_for_development and resolver.fold(name, "lower"):sub(-#environment - 2) == "__" .. environment
  local reason = engine:cannot_create(catalog, is_suffixed)
  if reason then
    report:add({
      severity = action.is_optional and "warning" or "error",
      message = ("gateway %q has no catalog %s: %s"):format(object.gateway, name, reason),
      help = "create the catalog and let this connection use it, or choose another",
    })
  else
    table.insert(self.catalogs, { catalog = catalog, is_for_development = is_for_development })
  end
  return not reason
end

---@param action vlroute.Action # its object's schema does not exist
function Containers:add_schema(action)
  local object, snapshot = action.object, assert(action.snapshot)
  table.insert(self.schemas, {
    schema = engines.container(self.warehouse:engine(object), object, object.schema),
    beside = action.op == "publish" and snapshots.source(snapshot) or nil,
    is_optional = action.is_optional,
  })
end

---@param plan vlroute.Plan
---@param warehouse vlroute.Warehouse # has surveyed the plan's objects
---@param report vlroute.Report # is told of a catalog that cannot be made
---@return vlroute.Containers
function Containers.missing(plan, warehouse, report)
  local self = setmetatable({ warehouse = warehouse, catalogs = {}, schemas = {} }, Containers)
  local seen = {} -- schemas, by their catalog's survey; false for a catalog that cannot be made
  local needing, optional = {}, {} -- one that must succeed has the first word
  for _, action in ipairs(tables.join(plan.builds, plan.publishes)) do
    table.insert(action.is_optional and optional or needing, action)
  end
  for _, action in ipairs(tables.extend(needing, optional)) do
    local object, survey = action.object, warehouse:catalog(action.object)
    if seen[survey] == nil then
      seen[survey] = (survey.exists or self:add_catalog(action, plan.stored.name, report)) and {}
    end
    if seen[survey] and not seen[survey][object.schema] then
      seen[survey][object.schema] = true
      if not warehouse:has_schema(object) then
        self:add_schema(action)
      end
    end
  end
  return self
end

---@return boolean
function Containers:is_empty()
  return #self.catalogs + #self.schemas == 0
end

---Adds records of those that the janitor may drop once they are empty.
---@param changes vlroute.Changes
function Containers:record(changes)
  for _, needed in ipairs(self.catalogs) do
    if needed.is_for_development then
      changes[format.CONTAINERS .. needed.catalog.id] = needed.catalog
    end
  end
  for _, needed in ipairs(self.schemas) do
    local schema = needed.schema
    if not self.warehouse:engine(schema).built_in_schemas[schema.schema:lower()] then
      changes[format.CONTAINERS .. schema.id] = schema
    end
  end
end

---@param is_optional boolean
function Containers:make_schemas(is_optional)
  local warehouse = self.warehouse
  local steps = tables.map(self.schemas, function(needed)
    local schema = (needed.is_optional or false) == is_optional and needed.schema
    return schema and { object = schema, statements = warehouse:engine(schema):create_schema(schema, needed.beside) }
      or nil
  end)
  warehouse:run(steps, nil, not is_optional)
  warehouse:report_failures(steps, function(step)
    return {
      severity = is_optional and "warning" or "error",
      message = ("the schema %s could not be made"):format(relations.show(step.object)),
      help = not is_optional and "nothing was published" or nil,
    }
  end)
end

function Containers:make()
  for _, needed in ipairs(self.catalogs) do
    self.warehouse:engine(needed.catalog):create_catalog(needed.catalog)
  end
  self:make_schemas(false)
  self:make_schemas(true)
end

return Containers
