-- Where a project's SQLMesh state may be: in an export, or behind one of the gateways.
local Database = require("vlroute.owners.sqlmesh.database")
local Node = require("vlroute.formats.node")
local engine_facts = require("vlroute.model.engine_facts")
local wording = require("vlroute.base.wording")
local engines = require("vlroute.engines")
local fs = require("vlroute.base.fs")
local gateways = require("vlroute.config.gateways")
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")

local places = {}

---@class vlroute.SqlmeshPlace
---@field id string # the same for all that lead to one state
---@field where string # for messages
---@field export string? # the file, or else
---@field scheduler vlroute.Node? # the setting of one that keeps the state to itself, or else
---@field gateway vlroute.Gateway? # a gateway whose connection is the state's
---@field schema string?
---@field is_apart boolean? # from the warehouse

---@class vlroute.SqlmeshState
---@field place vlroute.SqlmeshPlace

local EXPORT = "run `sqlmesh state export -o state.json --no-confirm`, and set tables.export to that file"

---@type table<vlroute.Config, table<string, vlroute.SqlmeshState|false>>
local opened = setmetatable({}, { __mode = "k" })

---@param gateway vlroute.Gateway
---@return string where
---@return string id # the same from any folder
local function identify(gateway)
  if not Database.DEFAULT_SCHEMAS[gateway.type] then
    return gateway.type, gateway.type
  end
  local where = engines.of(gateway).connection
  if Database.CLOUDS[gateway.type] and gateway.catalog then
    where = ("%s, catalog %s"):format(where, gateway.catalog.value)
  end
  return where, gateway.type == "duckdb" and fs.canonical(engines.of(gateway):site()) or where
end

---@param project vlroute.Project
---@param name string # of a gateway
---@param config vlroute.Config
---@return vlroute.SqlmeshPlace?
function places.behind(project, name, config)
  local settings = project.settings:get("gateways", name) or Node.new("map", project.settings)
  local scheduler = settings:get("scheduler") or project.settings:get("default_scheduler")
  if scheduler and scheduler.type == "map" and scheduler:plain("type") == "cloud" then
    return { id = "cloud", where = "its cloud scheduler", scheduler = scheduler, is_apart = true }
  end
  local apart = settings:get("state_connection")
  local own = settings:get("connection", "type") and settings:get("connection")
  local connection = apart or own or config.gateways[name] and config.gateways[name].connection
  if not connection then
    return nil
  end
  local gateway = config.gateways[name]
  -- In the cloud, the gateway's own engine saves a second sign-in.
  if
    not (gateway and Database.CLOUDS[gateway.type] and tables.equal(connection:plain(), gateway.connection:plain()))
  then
    gateway = gateways.detached(name, connection)
  end
  local written = settings.children.state_schema -- a null means the connection's default schema
  local schema = written and (written:plain() or "") or "sqlmesh"
  local where, id = identify(gateway)
  return {
    id = resolver.hash(id, schema):sub(1, 16),
    where = ("%s, schema %s"):format(where, schema),
    gateway = gateway,
    schema = schema,
    is_apart = apart ~= nil,
  }
end

---@param project vlroute.Project
---@param config vlroute.Config
---@param options vlroute.Options
---@return vlroute.SqlmeshPlace?
local function own_place(project, config, options)
  local written = project.settings:plain("tables", "export")
  local export = options.sqlmesh_export or written and fs.join(project.path, written)
  if export then
    return { id = fs.canonical(export), where = export, export = export }
  end
  return places.behind(project, project.default_gateways[1].value, config)
end

---SQLMesh keeps the state of composed projects where the first one says, but each may also be run alone.
---@param project vlroute.Project
---@param config vlroute.Config
---@param options vlroute.Options
---@return vlroute.SqlmeshPlace[] # the likeliest first
function places.of(project, config, options)
  local own = own_place(project, config, options)
  local first = tables.filter(config.projects, function(other)
    return other.owner.name == "sqlmesh"
  end)[1] or config.projects[1]
  local shared = first ~= project and first.owner.reads_sqlmesh_config and own_place(first, config, options)
  if not own then
    return { shared or nil }
  elseif not shared or shared.id == own.id or own.export then
    return { own }
  end
  -- In another's state, a project without a name cannot be told from that other.
  return project.name == "" and { own, shared } or { shared, own }
end

---@param place vlroute.SqlmeshPlace
---@return boolean
function places.is_readable(place)
  return place.export ~= nil or place.gateway ~= nil and Database.DEFAULT_SCHEMAS[place.gateway.type] ~= nil
end

---@param place vlroute.SqlmeshPlace
---@return boolean?
function places.is_in_cloud(place)
  return place.gateway and Database.CLOUDS[place.gateway.type]
end

---@param place vlroute.SqlmeshPlace
---@param config vlroute.Config
---@param wanted string?
---@return vlroute.SqlmeshState?
local function open(place, config, wanted)
  if place.export then
    return require("vlroute.owners.sqlmesh.export").open(place.export)
  elseif place.scheduler then
    problems.raise({
      origin = place.scheduler:origin(),
      message = "SQLMesh's state is with its cloud scheduler, where vlroute cannot read it",
      help = EXPORT,
    })
  end
  local gateway = assert(place.gateway)
  gateways.require_usable(gateway)
  if not places.is_readable(place) then
    local titles = tables.map(tables.keys(Database.DEFAULT_SCHEMAS), function(type)
      return engine_facts[type].title
    end)
    local message = "vlroute reads SQLMesh's state tables on %s, not on %s"
    problems.raise({
      origin = gateway.connection:origin(),
      message = message:format(wording.series(titles), gateway.facts.title),
      help = gateway.type == "trino" and "SQLMesh keeps no state there either: name its state_connection" or EXPORT,
    })
  end
  return Database.open(gateway, assert(place.schema), "SQLMesh's state at " .. place.where, config.env, wanted)
end

---Opens a state once in a run, however many projects share it.
---@param place vlroute.SqlmeshPlace
---@param config vlroute.Config
---@param wanted string? # an environment that will be asked for; to name it saves a connection
---@return vlroute.SqlmeshState? # nil if SQLMesh has no state there
function places.open(place, config, wanted)
  opened[config] = opened[config] or {}
  local states = opened[config]
  if states[place.id] == nil then
    states[place.id] = open(place, config, wanted) or false
  end
  local state = states[place.id] or nil
  if state then
    state.place = place
  end
  return state
end

return places
