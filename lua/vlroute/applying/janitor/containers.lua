-- The janitor's work on the schemas and catalogs that vlroute made.
local demotion = require("vlroute.applying.demotion")
local engines = require("vlroute.engines")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

local containers = {}

---The schemas of a surveyed catalog that still hold something, as its engine compares names.
---@param sweep vlroute.Sweep
---@param catalog vlroute.Object # any object in it
---@return table<string, true>
local function occupied_schemas(sweep, catalog)
  local survey, occupied = sweep.warehouse:catalog(catalog), {}
  for _, listed in pairs(survey.objects) do
    if not sweep:has_removed(catalog, listed.schema, listed.name) then
      occupied[resolver.fold(listed.schema, survey.compare)] = true
    end
  end
  return occupied
end

---@param sweep vlroute.Sweep
---@param schemas vlroute.Container[]
local function sweep_schemas(sweep, schemas)
  local warehouse, occupied = sweep.warehouse, {}
  warehouse:survey(schemas)
  local idle = tables.filter(schemas, function(schema)
    local survey = warehouse:catalog(schema)
    occupied[survey] = occupied[survey] or occupied_schemas(sweep, schema)
    return not demotion.why_unknown(warehouse, schema)
      and not occupied[survey][resolver.fold(schema.schema, survey.compare)]
  end)
  local changes = {}
  local steps = tables.map(idle, function(schema)
    if warehouse:has_schema(schema) then
      return { object = schema, statements = warehouse:engine(schema):drop_schema(schema) }
    end
    changes[format.CONTAINERS .. schema.id] = false
  end)
  for _, schema in ipairs(sweep:run("drop_schema", steps, "dropped")) do
    changes[format.CONTAINERS .. schema.id] = false
  end
  sweep:commit(changes)
end

---@param sweep vlroute.Sweep
---@param catalog vlroute.Container # surveyed whole
---@return boolean
local function is_bare(sweep, catalog)
  local built_in = sweep.warehouse:engine(catalog).built_in_schemas
  for schema in pairs(sweep.warehouse:catalog(catalog).schemas) do
    if not built_in[schema:lower()] and not sweep:has_removed(catalog, schema) then
      return false
    end
  end
  return not demotion.why_unknown(sweep.warehouse, catalog) and not next(occupied_schemas(sweep, catalog))
end

---@param sweep vlroute.Sweep
---@param catalog vlroute.Container
---@return boolean? # it has gone, or in a dry run would have
local function drop_catalog(sweep, catalog)
  if sweep.is_dry or not sweep.warehouse:catalog(catalog).exists then
    return true
  end
  local engine = sweep.warehouse:engine(catalog)
  return sweep.report:attempt(engine.drop_catalog, engine, catalog)
end

---@param sweep vlroute.Sweep
---@param catalogs vlroute.Container[]
local function sweep_catalogs(sweep, catalogs)
  sweep.warehouse:survey_catalogs(catalogs)
  for _, catalog in ipairs(catalogs) do
    if is_bare(sweep, catalog) and drop_catalog(sweep, catalog) then
      sweep:note("drop_catalog", catalog)
      sweep:commit({ [format.CONTAINERS .. catalog.id] = false })
    end
  end
end

---Most schemas are in use, so one that is out of reach is no news, and is passed over in silence.
---@param sweep vlroute.Sweep
function containers.sweep(sweep)
  local schemas, catalogs, forgotten = {}, {}, {}
  for _, container in ipairs((sweep.store:scan(format.CONTAINERS))) do
    if sweep:forgets(container) then
      forgotten[format.CONTAINERS .. container.id] = false
    elseif engines.reach(sweep.warehouse.config, container) then
      table.insert(container.schema and schemas or catalogs, container)
    end
  end
  sweep:commit(forgotten)
  sweep_schemas(sweep, schemas)
  sweep_catalogs(sweep, catalogs)
end

return containers
