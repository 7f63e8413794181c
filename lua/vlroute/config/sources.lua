-- Reads the places that a project's settings come from, each as a tree of nodes.
local Node = require("vlroute.formats.node")
local fs = require("vlroute.fs")
local json = require("vlroute.native.json")
local problems = require("vlroute.problems")
local resolver = require("vlroute.native.resolver")
local secrets = require("vlroute.secrets")
local tables = require("vlroute.tables")
local yaml = require("vlroute.formats.yaml")

local sources = {}

local SQLMESH_FILES = { "config.yaml", "config.yml", "sqlmesh.yaml", "sqlmesh.yml" }
local OWN_FILES = { "vlroute.yaml", "vlroute.yml" }
local GATEWAY_FIELDS =
  tables.words("connection state_connection test_connection scheduler state_schema virtual_layer_catalog")

---@param folder string
---@param names string[]
---@return string?
local function only_one(folder, names)
  local found = tables.filter(names, function(name)
    return fs.is_file(fs.join(folder, name))
  end)
  if #found > 1 then
    problems.raise({
      message = ("%s and %s both configure one project"):format(fs.join(folder, found[1]), fs.join(folder, found[2])),
      help = "keep one of them",
    })
  end
  return found[1] and fs.join(folder, found[1])
end

---@param folder string
---@return string?
function sources.sqlmesh_file(folder)
  return only_one(folder, SQLMESH_FILES)
end

---@param folder string
---@return string?
function sources.own_file(folder)
  return only_one(folder, OWN_FILES)
end

---Any file that makes a folder a project's.
---@param folder string
---@return string?
function sources.any_file(folder)
  for _, name in ipairs(tables.join(OWN_FILES, SQLMESH_FILES, { "dbt_project.yml", "config.py" })) do
    if fs.is_file(fs.join(folder, name)) then
      return fs.join(folder, name)
    end
  end
end

---@param env table<string, string>
---@return string?
function sources.home_file(env)
  local home = env.SQLMESH_HOME or env.HOME and fs.join(env.HOME, ".sqlmesh")
  return home and sources.sqlmesh_file(home)
end

---@param text string
---@param file string
---@param env table<string, string>
---@return string
---@return vlroute.YamlOptions
local function render(text, file, env)
  local unset = {}
  local missing ---@type string? # the last variable that was not set, since the last {{ }}
  local globals = {}
  function globals.env_var(name, default)
    local value = env[name]
    if value and secrets.is_secret_name(name) then
      secrets.add(value)
    end
    if not value and default == nil then
      missing = name
      return json.null
    end
    return value or default
  end
  function globals.var(_, default)
    return default == nil and json.null or default
  end
  function globals.user()
    return env.LOGNAME or env.USER or env.LNAME or env.USERNAME or globals.env_var("USER")
  end
  local rendered, lines = require("vlroute.jinja").render(text, file, globals, function(output, line)
    if missing and output:find("None", 1, true) then
      unset[line] = missing
    end
    missing = nil
  end)
  return rendered, { lines = lines, unset = unset }
end

---@param written vlroute.Node # a map
---@return boolean # whether it holds the settings of one gateway, rather than gateways by name
local function is_one_gateway(written)
  local connection_type = written:get("connection", "type")
  if connection_type and connection_type.type == "scalar" then
    return true
  end
  for _, key in ipairs(written.keys) do
    if not GATEWAY_FIELDS[key] then
      return false
    end
  end
  return #written.keys > 0
end

---@param written vlroute.Node # a map
---@return vlroute.Node
local function by_name(written)
  local gateways = Node.new("map", written)
  if is_one_gateway(written) then
    gateways:put("", written)
    return gateways
  end
  for key, gateway in written:entries() do
    local name = resolver.fold(key, "lower")
    if gateways.children[name] then
      problems.raise({
        origin = gateway:origin(),
        message = ("gateway %q is defined twice"):format(name),
        help = "letter case does not tell gateways apart: rename one",
      })
    end
    gateways:put(name, gateway)
  end
  return gateways
end

---Spells gateways one way: under `gateways`, by name in lower case, with "" for one without a name.
---@param root vlroute.Node
---@return vlroute.Node
local function name_gateways(root)
  local written = root:get("gateways") or root:get("gateway")
  if not written or written.type ~= "map" then
    return root
  end
  local named = Node.new("map", root)
  for key, child in root:entries() do
    if key == "gateway" or key == "gateways" then
      named:put("gateways", by_name(written))
    else
      named:put(key, child)
    end
  end
  return named
end

---@param file string
---@param env table<string, string>
---@return vlroute.Node
function sources.read(file, env)
  local text, options = fs.read(file), nil
  if text:find("{[{%%#]") then
    text, options = render(text, file, env)
  end
  return name_gateways(yaml.parse(text, file, options))
end

---@param path string # keys with __ between them
---@param node vlroute.Node
---@return vlroute.Node # maps within maps, with `node` at that path
local function nest(path, node)
  local key, rest = path:match("^(.-)__(.*)")
  local map = Node.new("map", node)
  map:put(key or path, rest and nest(rest, node) or node)
  return map
end

---The settings given as SQLMESH__A__B=value.
---@param env table<string, string>
---@return vlroute.Node
function sources.overrides(env)
  local root = Node.new("map", { file = "the environment" })
  for name, text in tables.sorted(env) do
    local path = name:lower():match("^sqlmesh__(.+)")
    if path then
      local structured = text:find("^%s*[[{]") and json.decode(text)
      root = root:merge(nest(path, Node.of(structured or text, { file = name })))
    end
  end
  return name_gateways(root)
end

return sources
