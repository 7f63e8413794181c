-- Where a project's SQLMesh state may be: in an export, or behind one of the gateways.
local Database = require("vlroute.owners.sqlmesh.database")
local Node = require("vlroute.formats.node")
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
---@field gateway vlroute.Gateway? # a gateway whose connection is the state's
---@field schema string?
---@field is_apart boolean? # from the warehouse

---@type table<vlroute.Config, table<string, vlroute.SqlmeshState|false>>
local opened = setmetatable({}, { __mode = "k" })

---@param project vlroute.Project
---@param name string # of a gateway
---@param config vlroute.Config
---@return vlroute.SqlmeshPlace?
local function behind(project, name, config)
  local settings = project.settings:get("gateways", name) or Node.new("map", project.settings)
  local apart = settings:get("state_connection")
  local own = settings:get("connection", "type") and settings:get("connection")
  local connection = apart or own or config.gateways[name] and config.gateways[name].connection
  if not connection then
    return nil
  end
  local gateway = gateways.detached(name, connection)
  local written = settings.children.state_schema -- a null means the connection's default schema
  local schema = written and (written:plain() or "") or "sqlmesh"
  local identity = Database.DEFAULT_SCHEMAS[gateway.type] and engines.of(gateway).connection or gateway.type
  return {
    id = identity .. "\0" .. schema,
    where = ("%s, schema %s"):format(identity, schema),
    gateway = gateway,
    schema = schema,
    is_apart = apart ~= nil,
  }
end

---The gateway that SQLMesh selects when it runs this project alone.
---@param project vlroute.Project
---@param config vlroute.Config
---@return string
local function own_gateway(project, config)
  local defined, selected = project.settings:get("gateways"), config.selected.value
  if not defined or not defined.keys[1] or (config.is_gateway_named and defined.children[selected]) then
    return selected
  end
  local default = project.settings:plain("default_gateway") or ""
  return default ~= "" and resolver.fold(default, "lower") or defined.keys[1]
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
  return behind(project, own_gateway(project, config), config)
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
  return place.export ~= nil or Database.DEFAULT_SCHEMAS[place.gateway.type] ~= nil
end

---@param place vlroute.SqlmeshPlace
---@param config vlroute.Config
---@return vlroute.SqlmeshState?
local function open(place, config)
  if place.export then
    return require("vlroute.owners.sqlmesh.export").open(place.export)
  end
  local gateway = assert(place.gateway)
  gateways.require_usable(gateway)
  if not places.is_readable(place) then
    problems.raise({
      origin = gateway.connection:origin(),
      message = ("vlroute reads SQLMesh's state tables on DuckDB and PostgreSQL, not on %s"):format(
        gateway.facts.title
      ),
      help = "run `sqlmesh state export -o state.json --no-confirm`, and set tables.export to that file",
    })
  end
  return Database.open(gateway, assert(place.schema), "SQLMesh's state at " .. place.where, config.env)
end

---Opens a state once in a run, however many projects share it.
---@param place vlroute.SqlmeshPlace
---@param config vlroute.Config
---@return vlroute.SqlmeshState? # nil if SQLMesh has no state there
function places.open(place, config)
  opened[config] = opened[config] or {}
  local states = opened[config]
  if states[place.id] == nil then
    states[place.id] = open(place, config) or false
  end
  return states[place.id] or nil
end

return places
