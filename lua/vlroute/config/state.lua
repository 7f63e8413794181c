-- The `state` setting, which says where a store is shared.
local Node = require("vlroute.formats.node")
local fs = require("vlroute.fs")
local problems = require("vlroute.problems")
local secrets = require("vlroute.secrets")
local sources = require("vlroute.config.sources")
local tables = require("vlroute.tables")
local validate = require("vlroute.config.validate")

local state = {}

---@class vlroute.SharedState
---@field connection vlroute.Node
---@field schema string
---@field place string # names it to people, without a secret

local DEFAULT_SCHEMA = "vlroute_state"
local LONGEST_SCHEMA = 63

---@param written vlroute.Node # a project's `state`, checked
---@return vlroute.SharedState
local function interpret(written)
  local connection = written:get("connection")
  local schema = written:plain("schema") or DEFAULT_SCHEMA
  if not connection or (connection:plain("type") or ""):lower() ~= "postgres" then
    problems.raise({
      origin = (connection or written):origin(),
      message = "state.connection should be a connection of type postgres",
      help = "leave `state` out to keep the store on this machine alone",
    })
  elseif #schema > LONGEST_SCHEMA then
    problems.raise({
      origin = assert(written:get("schema")):origin(),
      message = ("state.schema is longer than PostgreSQL's %d bytes"):format(LONGEST_SCHEMA),
      help = "shorten it",
    })
  end
  local settings = assert(connection):plain()
  secrets.add_settings(settings)
  local place = ("%s:%s/%s.%s"):format(
    settings.host,
    settings.port or 5432,
    settings.database or settings.dbname,
    schema
  )
  return { connection = connection, schema = schema, place = place }
end

---Composed projects have one store. A project that leaves the setting out takes another's.
---@param settings vlroute.Node[] # each project's, checked
---@return vlroute.SharedState?
function state.choose(settings)
  ---@type vlroute.SharedState[]
  local given = tables.map(settings, function(root)
    local written = root:get("state")
    return written and written.keys[1] and interpret(written) or nil
  end)
  local places = tables.group(given, function(shared)
    return shared.place
  end)
  if places[2] then
    local sides = tables.map(given, function(shared)
      return ("%s: %s"):format(problems.place(shared.connection:origin()), shared.place)
    end)
    problems.raise({
      message = "these projects share their stores in different places",
      notes = tables.keys(tables.set(sides)),
      help = "use one `state` in all of them, or set it in only one",
    })
  end
  return given[1]
end

---A file that does not speak of the setting is not parsed, so a fault in it stops nothing.
---@param file string?
---@param env table<string, string>
---@return vlroute.Node
local function read_if_relevant(file, env)
  local text = file and problems.report():attempt(fs.read, file)
  if file and text and text:find("%f[%w_]state[\"']?%s*:") then
    return sources.read(file, env)
  end
  return Node.new("map", { file = "" })
end

---@param path string
---@param config_file string?
---@param env table<string, string>
---@return vlroute.Node # settings that hold `state` alone
local function read_project(path, config_file, env)
  local sqlmesh_file = config_file or problems.report():attempt(sources.sqlmesh_file, path)
  local written = read_if_relevant(sqlmesh_file, env):merge(read_if_relevant(sources.own_file(path), env))
  if not fs.is_file(fs.join(path, "dbt_project.yml")) then
    written = written:merge(read_if_relevant(sources.home_file(env), env))
  end
  local found = written:merge(sources.overrides(env)):get("state")
  local alone, report = Node.new("map", { file = path }), problems.report()
  if found then
    alone:put("state", found)
  end
  local checked = validate(alone, report)
  report:raise()
  return checked
end

---Reads this one setting, for commands that need no project.
---@param options vlroute.Options
---@param env table<string, string>
---@return vlroute.SharedState?
function state.read(options, env)
  local settings = {}
  for i, path in ipairs(options.projects) do
    settings[i] = read_project(path, i == 1 and options.config or nil, env)
  end
  return state.choose(settings)
end

return state
