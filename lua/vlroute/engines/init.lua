-- Gives each gateway its engine, and finds the way back to an object that was stored.
local bundle = require("vlroute.native.bundle")
local dialects = require("vlroute.dialects")
local resolver = require("vlroute.native.resolver")
local standard = require("vlroute.engines.standard")
local tables = require("vlroute.tables")

local engines = {}

---@type table<vlroute.Gateway, vlroute.Engine>
local made = setmetatable({}, { __mode = "k" })

---@param type string
---@return table? # nil for an engine on which vlroute only routes
local function driver_of(type)
  local module = "vlroute.engines." .. type
  return tables.set(bundle.modules(module))[module] and require(module) or nil
end

---@param gateway vlroute.Gateway # one with a connection of a known type
---@return vlroute.Engine
function engines.of(gateway)
  if not made[gateway] then
    local facts = assert(gateway.facts)
    made[gateway] = tables.merge(standard, driver_of(gateway.type), {
      gateway = gateway,
      facts = facts,
      dialect = dialects.get(facts.dialect),
      settings = gateway.connection:plain(),
    })
    made[gateway].connection = made[gateway]:identity()
  end
  return made[gateway]
end

---Gives a name its place in the warehouse that an engine reaches today.
---@param engine vlroute.Engine
---@param relation {catalog: string?, schema: string?, name: string?}
---@param site string
---@return vlroute.Object
function engines.object(engine, relation, site)
  local catalog, schema, name = relation.catalog, relation.schema, relation.name
  return {
    id = resolver.hash(site, resolver.key(catalog, schema, name or "", engine.facts.compare)):sub(1, 24),
    catalog = catalog,
    schema = schema,
    name = name,
    gateway = engine.gateway.name,
    connection = engine.connection,
    site = site,
  }
end

---The schema that holds an object, or with `schema` false its catalog.
---@param engine vlroute.Engine
---@param object vlroute.Object
---@param schema string|false
---@return vlroute.Container
function engines.container(engine, object, schema)
  local relation = { catalog = object.catalog, schema = schema or nil }
  return engines.object(engine, relation, object.site) --[[@as vlroute.Container]]
end

---Today's config supplies credentials only: it must lead to the warehouse where the object was put.
---@param config vlroute.Config
---@param object vlroute.Object
---@return vlroute.Engine?
---@return string? reason
function engines.reach(config, object)
  local gateway = config.gateways[object.gateway]
  if not gateway or not gateway.facts then
    return nil, ("gateway %q is missing from the config"):format(object.gateway)
  end
  local engine = engines.of(gateway)
  if engine.connection ~= object.connection then
    return nil, ("gateway %q now points to %s, not to %s"):format(gateway.name, engine.connection, object.connection)
  end
  return engine
end

return engines
