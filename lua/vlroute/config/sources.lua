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
local GATEWAY_FIELDS = tables.words("connection state_connection test_connection scheduler state_schema")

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
  local unset, missing = {}, nil
  local globals = {}
  function globals.env_var(name, default)
    local value = env[name]
    if value and secrets.is_secret_name(name) then
      secrets.add(value)
    end
    missing = not value and default == nil and name or missing
    return value or (default == nil and json.null or default)
  end
  function globals.var(_, default)
    return default == nil and json.null or default
  end
  function globals.user()
    return env.LOGNAME or env.USER or env.LNAME or env.USERNAME or globals.env_var("USER")
  end
  local rendered, lines = require("vlroute.jinja").render(text, file, globals, function(output, line)
    unset[line] = output:find("None", 1, true) and missing or unset[line]
    missing = nil
  end)
  return rendered, { lines = lines, unset = unset }
end

---Spells gateways one way: under `gateways`, by name in lower case, with "" for one without a name.
---@param root vlroute.Node
---@return vlroute.Node
local function name_gateways(root)
  local written = root:get("gateways") or root:get("gateway")
  if not written or written.type ~= "map" then
    return root
  end
  local gateways = Node.new("map", written)
  local connection_type = written:get("connection", "type")
  local is_unnamed = connection_type and connection_type.type == "scalar"
    or #written.keys > 0
      and #written.keys == #tables.filter(written.keys, function(key)
        return GATEWAY_FIELDS[key] or key == "virtual_layer_catalog"
      end)
  for name, gateway in written:entries() do
    name = is_unnamed and "" or resolver.fold(name, "lower")
    if gateways.children[name] and not is_unnamed then
      problems.raise({
        origin = gateway:origin(),
        message = ("gateway %q is defined twice"):format(name),
        help = "letter case does not tell gateways apart: rename one",
      })
    end
    gateways:put(name, is_unnamed and written or gateway)
  end
  local named = Node.new("map", root)
  for key, child in root:entries() do
    named:put(key == "gateway" and "gateways" or key, (key == "gateway" or key == "gateways") and gateways or child)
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

---The settings given as SQLMESH__A__B=value.
---@param env table<string, string>
---@return vlroute.Node
function sources.overrides(env)
  local root = Node.new("map", { file = "the environment" })
  local names = {}
  for name in pairs(env) do
    names[#names + 1] = name:find("^[Ss][Qq][Ll][Mm][Ee][Ss][Hh]__.") and name or nil
  end
  table.sort(names)
  for _, name in ipairs(names) do
    local origin, text = { file = name }, env[name]
    local structured = text:find("^%s*[[{]") and json.decode(text)
    local node = Node.of(structured or text, origin)
    for key in (name:lower():sub(#"sqlmesh__" + 1):reverse() .. "__"):gmatch("(.-)__") do
      local parent = Node.new("map", origin)
      parent:put(key:reverse(), node)
      node = parent
    end
    root = root:merge(node)
  end
  return name_gateways(root)
end

return sources
