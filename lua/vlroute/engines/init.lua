-- Gives each gateway its engine, and finds the way back to an object that was stored.
local bundle = require("vlroute.native.bundle")
local dialects = require("vlroute.model.dialects")
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local standard = require("vlroute.engines.standard")
local tables = require("vlroute.base.tables")
local unset = require("vlroute.config.unset")

local engines = {}

local CONNECTING = { "query", "list", "run", "create_catalog", "drop_catalog" }

---@type table<vlroute.Gateway, vlroute.Engine>
local made = setmetatable({}, { __mode = "k" })

---@param type string
---@return table? # its methods; nil for an engine on which vlroute only routes
function engines.driver(type)
  local module = "vlroute.engines." .. type
  return tables.set(bundle.modules(module))[module] and require(module) or nil
end

---A variable that is not set stops only what needs it: connecting, and for some settings saying where objects are.
---@param engine vlroute.Engine
---@param connection vlroute.Node
local function guard_unset(engine, connection)
  local problem = unset.find(connection)
  for _, method in ipairs(problem and CONNECTING or {}) do
    engine[method] = function()
      problems.raise(tables.merge(problem))
    end
  end
  if problem then
    engine.list_catalogs, engine.lists_for_all_gateways = standard.list_catalogs, nil
  end
  engine.unidentified = unset.find(connection, tables.set(engine.facts.identity))
end

---@param gateway vlroute.Gateway # one with a connection of a known type
---@return vlroute.Engine
function engines.of(gateway)
  if not made[gateway] then
    local facts, connection = assert(gateway.facts), assert(gateway.connection)
    local engine = tables.merge(standard, gateway.own or engines.driver(gateway.type), {
      gateway = gateway,
      facts = facts,
      dialect = dialects.get(facts.dialect),
      settings = connection:plain(),
    })
    engine.connection = engine:identity()
    guard_unset(engine, connection)
    made[gateway] = engine
  end
  return made[gateway]
end

---Stands in for the engine of a gateway that has no connection. It can only quote.
---@param dialect string
---@return vlroute.Engine
function engines.for_dialect(dialect)
  return tables.merge(standard, { dialect = dialects.get(dialect), facts = {} })
end

---Gives a name its place in the warehouse that an engine reaches today.
---@param engine vlroute.Engine
---@param relation {catalog: string?, schema: string?, name: string?}
---@param site string
---@return vlroute.Object
function engines.object(engine, relation, site)
  if engine.unidentified then
    problems.raise(tables.merge(engine.unidentified))
  end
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

---@class vlroute.Node
---@field lenders string[]? # of a connection borrowed from dbt: the gateways that lend it in other environments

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
  if engine.connection == object.connection then
    return engine
  end
  -- A gateway that borrows a dbt target's connection has another in each environment.
  for _, name in ipairs(assert(gateway.connection).lenders or {}) do
    local lender = config.gateways[name]
    if lender.facts and engines.of(lender).connection == object.connection then
      return engines.of(lender)
    end
  end
  if engine.unidentified then
    return nil, ("in gateway %q %s"):format(gateway.name, engine.unidentified.message)
  end
  return nil, ("gateway %q now points to %s, not to %s"):format(gateway.name, engine.connection, object.connection)
end

return engines
