-- Gathers the gateways of composed projects into one set.
local Node = require("vlroute.formats.node")
local dialects = require("vlroute.model.dialects")
local engine_facts = require("vlroute.model.engine_facts")
local fs = require("vlroute.base.fs")
local problems = require("vlroute.base.problems")
local publish = require("vlroute.config.publish")
local resolver = require("vlroute.native.resolver")
local secrets = require("vlroute.base.secrets")
local sign_in = require("vlroute.config.sign_in")
local tables = require("vlroute.base.tables")
local unset = require("vlroute.config.unset")
local wording = require("vlroute.base.wording")

local gateways = {}

---@class vlroute.Gateway
---@field name string # in lower case
---@field origin vlroute.Origin
---@field connection vlroute.Node? # may hold secrets
---@field has_own_connection boolean? # not the default one, or one that a dbt target lends
---@field type string?
---@field facts vlroute.EngineFacts? # nil without a connection of a known type
---@field own table? # what a project's engines/TYPE.lua gives
---@field catalog vlroute.Setting? # the connection's default catalog, not folded
---@field doubt vlroute.Problem? # why its default catalog is not known, in a run that can do without it
---@field route vlroute.Setting? # its virtual_layer_catalog, not folded
---@field publish vlroute.Publish?

---@param connection vlroute.Node
---@return vlroute.Setting
local function duckdb_catalog(connection)
  local database, catalogs = connection:get("database"), connection:get("catalogs")
  local first = catalogs and catalogs.type == "map" and catalogs.keys[1]
  if database and database.value ~= "" then
    local path = database.value:gsub(":memory:", "memory"):gsub("^md:", ""):gsub("%?.*", "")
    return { value = fs.stem(path), origin = database:origin() }
  elseif catalogs and first then
    return { value = first, origin = catalogs.children[first]:origin() }
  end
  return { value = "memory", origin = connection:origin() }
end

---@param connection vlroute.Node
---@param facts vlroute.EngineFacts
---@return vlroute.Setting?
local function default_catalog(connection, facts)
  local named = facts.catalog_key and connection:get(facts.catalog_key)
  if facts.dialect == "duckdb" and not facts.catalog_key and facts.catalogs ~= "none" then
    return duckdb_catalog(connection)
  elseif named and (named.text or "") ~= "" then
    return { value = named.text, origin = named:origin() }
  end
  return facts.default_catalog and { value = facts.default_catalog, origin = connection:origin() }
end

---Gives what a project's engines/TYPE.lua defines.
---@alias vlroute.LoadEngine fun(file: string, type: string): table

---@param projects vlroute.Project[] # the first that has a file for a type supplies the engine
---@param load_engine vlroute.LoadEngine
---@return fun(type: string): table?
local function own_engines(projects, load_engine)
  local found = {}
  return function(type)
    if found[type] == nil then
      found[type] = false
      for _, project in ipairs(type:find("^[%w_-]+$") and projects or {}) do
        local file = fs.join(project.path, "engines/" .. type .. ".lua")
        found[type] = found[type] or fs.is_file(file) and file
      end
    end
    return found[type] and load_engine(found[type], type) or nil
  end
end

---@param gateway vlroute.Gateway
---@param connection vlroute.Node
---@param own_engine (fun(type: string): table?)?
local function connect(gateway, connection, own_engine)
  gateway.connection = connection
  gateway.type = (connection:plain("type") or ""):lower()
  gateway.own = own_engine and own_engine(gateway.type)
  gateway.facts = gateway.own and gateway.own.facts or engine_facts[gateway.type]
  gateway.catalog = gateway.facts and default_catalog(connection, gateway.facts)
end

---A gateway apart from the config's, which has an engine of its own.
---@param name string
---@param connection vlroute.Node
---@return vlroute.Gateway
function gateways.detached(name, connection)
  local gateway = { name = name, origin = connection:origin() }
  connect(gateway, connection)
  return gateway
end

---@param name string
---@param projects vlroute.Project[]
---@param report vlroute.Report
local function check_agreement(name, projects, report)
  local distinct, sides = {}, {}
  for _, project in ipairs(projects) do
    local route = project.settings:setting("gateways", name, "virtual_layer_catalog")
    if route then
      local catalog = dialects.fold(dialects.get(project.dialect), route.value)
      distinct[catalog] = true
      sides[("%s: %s"):format(problems.place(route.origin), catalog)] = true
    end
  end
  local count = #tables.keys(distinct)
  if count > 1 then
    report:add({
      message = ("gateway %q has %s different values for virtual_layer_catalog"):format(
        name,
        count == 2 and "two" or count
      ),
      notes = tables.keys(sides),
      help = "use one value in both files, remove it from one, or give each project its own gateway",
    })
  end
end

---The first project that gives a gateway a connection, a route or `publish` supplies it.
---@param projects vlroute.Project[]
---@param load_engine vlroute.LoadEngine
---@return table<string, vlroute.Gateway>
---@return string[] names # in the order of their definitions
function gateways.gather(projects, load_engine)
  local by_name, names, fallbacks, own_engine = {}, {}, {}, own_engines(projects, load_engine)
  for _, project in ipairs(projects) do
    local settings = project.settings
    local defined = settings:get("gateways")
    if not defined or #defined.keys == 0 then
      local is_needed = #names == 0 and (project == projects[#projects] or settings:get("default_connection"))
      -- A default gateway that is only named has its connection elsewhere, such as in each user's own config.
      local name = not settings:get("default_connection") and settings:plain("default_gateway") or ""
      defined = Node.of(is_needed and { [resolver.fold(name, "lower")] = {} } or {}, settings:origin())
    end
    for name, node in defined:entries() do
      if not by_name[name] then
        by_name[name] = { name = name, origin = node:origin() }
        names[#names + 1] = name
      end
      local gateway, connection = by_name[name], node:get("connection")
      if connection and not gateway.type and connection:get("type") then
        connect(gateway, connection, own_engine)
        gateway.has_own_connection = not connection.lenders
      end
      gateway.route = gateway.route or node:setting("virtual_layer_catalog")
      gateway.publish = gateway.publish or publish.of(project, name)
      fallbacks[name] = fallbacks[name] or connection or settings:get("default_connection")
      for _, key in ipairs({ "connection", "state_connection", "test_connection" }) do
        secrets.add_settings(node:plain(key) or {})
      end
    end
    secrets.add_settings({ settings:plain("default_connection") or {}, settings:plain("state") })
  end
  for name, gateway in pairs(by_name) do
    if not gateway.type and fallbacks[name] then
      connect(gateway, fallbacks[name], own_engine)
    end
  end
  return by_name, names
end

---Reports settings on which projects differ, and those that a slip in a gateway's name leaves unused.
---@param config vlroute.Config
---@param report vlroute.Report
function gateways.check(config, report)
  local naming = {} -- by gateway: the projects whose settings have it
  for _, project in ipairs(config.projects) do
    for _, name in ipairs((project.settings:get("gateways") or {}).keys or {}) do
      tables.add_to(naming, name, project)
    end
  end
  for name, gateway in tables.sorted(config.gateways) do
    sign_in.warn_of_unused(gateway.connection, report)
    for _, project in ipairs(naming[name] or {}) do
      sign_in.warn_of_unused(project.settings:get("gateways", name, "state_connection"), report)
    end
    check_agreement(name, naming[name] or {}, report)
    publish.check_agreement(name, naming[name] or {}, report)
    if gateway.publish then
      publish.check_paths(name, config.projects, report)
    end
    local is_stray = not gateway.connection and not (gateway.doubt and name == config.selected.value)
    if is_stray and gateway.route then
      report:warn({
        origin = gateway.origin,
        message = ("gateway %q has a route but no connection, so the route may be meant for another"):format(name),
        help = "the gateways are " .. wording.series(tables.keys(config.gateways)),
      })
    elseif is_stray and gateway.publish and (gateway.publish.include or gateway.publish.exclude) then
      report:add({
        origin = gateway.origin,
        message = ("gateway %q has no connection and no route, so its publish would hold nothing back"):format(name),
        help = "is its name mistyped? The gateways are " .. wording.series(tables.keys(config.gateways)),
      })
    end
  end
end

---Finds a gateway by a name in any case, or raises an error that lists the known ones.
---@param config vlroute.Config
---@param name string
---@param origin vlroute.Origin?
---@return vlroute.Gateway
function gateways.find(config, name, origin)
  return config.gateways[name]
    or config.gateways[resolver.fold(name, "lower")]
    or problems.raise({
      origin = origin,
      message = ("there is no gateway %q"):format(name),
      help = "the gateways are " .. wording.series(tables.map(tables.keys(config.gateways), function(known)
        return ("%q"):format(known)
      end)),
    })
end

---Raises unless the gateway has what routing a model through it takes.
---@param gateway vlroute.Gateway
function gateways.require_usable(gateway)
  local connection = gateway.connection
  if gateway.doubt then
    return
  elseif not connection then
    problems.raise({
      origin = gateway.origin,
      message = gateway.name == "" and "no connection is configured"
        or ("gateway %q has no connection"):format(gateway.name),
      help = "give the gateway a connection, or set default_connection",
    })
    return
  elseif not gateway.facts then
    problems.raise({
      origin = (connection:get("type") or connection):origin(),
      message = gateway.type == "" and "this connection has no type"
        or ("%q is no type of connection"):format(gateway.type),
      help = "the types are "
        .. wording.series(tables.keys(engine_facts))
        .. "; a project adds one as engines/TYPE.lua",
    })
  end
  local named = connection:get(gateway.facts.catalog_key or "database")
  if named and named.unset then
    problems.raise(unset.problem("the default catalog", named))
  end
end

---Raises if a name that goes to this gateway's default catalog has none, though its engine has catalogs.
---@param gateway vlroute.Gateway # a usable one
---@param relation vlroute.Relation
function gateways.require_catalog(gateway, relation)
  if not relation.catalog and relation.schema and gateway.facts.catalogs ~= "none" then
    problems.raise({
      origin = gateway.connection:origin(),
      message = ("only the server knows the default catalog of gateway %q"):format(gateway.name),
      help = ("write it down as `%s` in this connection, or in vlroute.yaml"):format(gateway.facts.catalog_key),
    })
  end
end

---Do these settings spell out any connection?
---@param written vlroute.Node
---@return boolean
function gateways.has_connection(written)
  for _, gateway in pairs((written:get("gateways") or {}).children or {}) do
    if gateway:get("connection", "type") then
      return true
    end
  end
  return written:get("default_connection") ~= nil
end

---Lets a gateway route models although its default catalog is not known. A type that is misspelt stays an error.
---@param gateway vlroute.Gateway
function gateways.allow_unknown_catalog(gateway)
  local type = gateway.connection and gateway.connection:get("type")
  if type and not type.unset and not gateway.facts then
    return
  end
  local _, doubt = problems.try(function()
    gateways.require_usable(gateway)
    gateways.require_catalog(gateway, { catalog = gateway.catalog and gateway.catalog.value, schema = "", name = "" })
  end)
  if doubt then
    gateway.doubt, gateway.catalog = doubt, nil
  end
end

return gateways
