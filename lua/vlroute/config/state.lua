-- The `state` setting, which says where a store is shared.
local problems = require("vlroute.base.problems")
local secrets = require("vlroute.base.secrets")
local sources = require("vlroute.config.sources")
local tables = require("vlroute.base.tables")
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

---Reads this one setting, for commands that need no project.
---@param options vlroute.Options
---@param env table<string, string>
---@return vlroute.SharedState?
function state.read(options, env)
  local settings = {}
  for i, path in ipairs(options.projects) do
    local report = problems.report()
    settings[i] = validate(sources.one_setting("state", path, i == 1 and options.config or nil, env), report)
    report:raise()
  end
  return state.choose(settings)
end

return state
