-- Reads the places that a project's settings come from, each as a tree of nodes.
local Node = require("vlroute.formats.node")
local fs = require("vlroute.base.fs")
local json = require("vlroute.native.json")
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")
local yaml = require("vlroute.formats.yaml")

local sources = {}

local SQLMESH_FILES = { "config.yaml", "config.yml", "sqlmesh.yaml", "sqlmesh.yml" }
local SAMPLE_FILES = tables.keys(tables.words([[config.template.yaml config.example.yaml config.sample.yaml
  config.yaml.template config.yaml.example config.yaml.sample config.yaml.dist]]))
local OWN_FILES = { "vlroute.yaml", "vlroute.yml" }
local GATEWAY_FIELDS =
  tables.words("connection state_connection test_connection scheduler state_schema virtual_layer_catalog")

---The first of the named files that a folder has.
---@param folder string
---@param ... string
---@return string? path
---@return string? second # if it has another of them
function sources.find(folder, ...)
  local found = tables.map({ ... }, function(name)
    local file = fs.join(folder, name)
    return fs.is_file(file) and file or nil
  end)
  return found[1], found[2]
end

---@param folder string
---@param names string[]
---@return string?
local function only_one(folder, names)
  local first, second = sources.find(folder, table.unpack(names))
  if second then
    problems.raise({
      message = ("%s and %s both configure one project"):format(first, second),
      help = "keep one of them",
    })
  end
  return first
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

---The sample that a repository holds in place of a config.yaml with secrets, if nothing else configures SQLMesh.
---@param folder string
---@return string?
function sources.sample_file(folder)
  local is_configured = sources.sqlmesh_file(folder) or sources.find(folder, "config.py")
  return not is_configured and sources.find(folder, table.unpack(SAMPLE_FILES)) or nil
end

---Any file that makes a folder a project's.
---@param folder string
---@return string?
function sources.any_file(folder)
  return (sources.find(folder, table.unpack(tables.join(OWN_FILES, SQLMESH_FILES, { "dbt_project.yml", "config.py" }))))
end

---@param env table<string, string>
---@return string?
function sources.home_file(env)
  local home = env.SQLMESH_HOME or env.HOME and fs.join(env.HOME, ".sqlmesh")
  return home and sources.sqlmesh_file(home)
end

---@param written vlroute.Node # a map
---@return boolean # whether it holds the settings of one gateway, rather than gateways by name
local function is_one_gateway(written)
  local connection_type = written:get("connection", "type")
  if connection_type and connection_type.type == "scalar" then
    return true
  end
  for _, key in ipairs(written.keys) do
    if not GATEWAY_FIELDS[key] and not (key == "publish" and written.keys[2]) then -- alone, it is a gateway's name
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
  local text = fs.read(file)
  local is_template = text:find("{[{%%#]")
  return name_gateways(is_template and require("vlroute.config.template")(text, file, env) or yaml.parse(text, file))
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

---Reads one setting of a project. A file that does not speak of it is not parsed, so a fault there stops nothing.
---@param key string
---@param path string # the project's folder
---@param config_file string? # stands in for config.yaml
---@param env table<string, string>
---@return vlroute.Node # settings that hold it alone, unchecked
function sources.one_setting(key, path, config_file, env)
  local files = { config_file or problems.try(sources.sqlmesh_file, path) }
  files[#files + 1] = sources.own_file(path)
  files[#files + 1] = not sources.find(path, "dbt_project.yml") and sources.home_file(env) or nil
  local written, alone = Node.new("map", { file = path }), Node.new("map", { file = path })
  for _, file in ipairs(files) do
    local text = problems.try(fs.read, file)
    if text and text:find("%f[%w_]" .. key .. "[\"']?%s*:") then
      written = written:merge(sources.read(file, env))
    end
  end
  local found = written:merge(sources.overrides(env)):get(key)
  if found then
    alone:put(key, found)
  end
  return alone
end

---The nearest .env in a folder or above it, which is the one that dbt reads.
---@param path string
---@return string?
local function nearest_dotenv(path)
  local found, folder = sources.find(path, ".env"), fs.canonical(path)
  while not found and fs.is_absolute(folder) and folder ~= "/" do
    folder = fs.folder(folder)
    found = sources.find(folder, ".env")
  end
  return found
end

---The variables that config files see. As in those tools, SQLMesh's .env beats the shell, and the shell beats dbt's.
---@param options vlroute.Options
---@param report vlroute.Report
---@return table<string, string>
function sources.env(options, report)
  local env, named = tables.merge(options.env), (options.env.SQLMESH_DOTENV_PATH or ""):match(".+")
  ---@param file string?
  ---@param kept table<string, string>?
  local function load(file, kept)
    if file then
      require("vlroute.formats.dotenv").load(fs.read(file), file, env, report, kept)
    end
  end
  for _, path in ipairs(options.projects) do
    local is_dbt = sources.find(path, "dbt_project.yml") or options.dbt_manifest and not options.projects[2]
    if is_dbt and not sources.find(path, "sqlmesh.yaml", "sqlmesh.yml", "config.py") then
      load(nearest_dotenv(path), options.env)
    elseif not named then
      load((sources.find(path, ".env")))
    end
  end
  load(named)
  local home = sources.home_file(env)
  local given = home and sources.read(home, env):get("env_vars")
  if given then
    for name, node in given:entries() do
      env[name] = not node.unset and node.text or nil
    end
  end
  return env
end

return sources
