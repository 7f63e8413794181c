-- The `state` setting, which says where a store is kept and where it is shared.
local fs = require("vlroute.base.fs")
local problems = require("vlroute.base.problems")
local secrets = require("vlroute.base.secrets")
local sources = require("vlroute.config.sources")
local tables = require("vlroute.base.tables")
local unset = require("vlroute.config.unset")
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
---@param projects {settings: vlroute.Node}[] # checked
---@return vlroute.SharedState?
function state.choose(projects)
  local first, sides, differ = nil, {}, false
  for _, project in ipairs(projects) do
    local written = project.settings:get("state")
    if written and (written:get("connection") or written:get("schema")) then
      local shared = interpret(written)
      first = first or shared
      differ = differ or shared.place ~= first.place
      sides[("%s: %s"):format(problems.place(shared.connection:origin()), shared.place)] = true
    end
  end
  if differ then
    problems.raise({
      message = "these projects share their stores in different places",
      notes = tables.keys(sides),
      help = "use one `state` in all of them, or set it in only one",
    })
  end
  return first
end

---@param options vlroute.Options
---@param i integer # which of its projects
---@param env table<string, string>
---@return vlroute.Node # the project's settings, with no other than this
local function read_alone(options, i, env)
  return sources.one_setting("state", options.projects[i], i == 1 and options.config or nil, env)
end

---The store's folder, if a project names one. A file that cannot be read stops whatever needs it.
---@param options vlroute.Options
---@return string?
function state.folder(options)
  local env, first, sides = problems.try(sources.env, options, problems.report()) or options.env, nil, {}
  for i, path in ipairs(options.projects) do
    local alone = problems.try(read_alone, options, i, env)
    local node = alone and alone:get("state", "folder")
    if node and node.unset then
      problems.raise(unset.problem("state.folder", node))
    elseif node and (node.text or "") ~= "" then
      local folder = fs.join(path, node.text)
      first, sides[fs.canonical(folder)] = first or folder, ("%s: %s"):format(problems.place(node:origin()), folder)
    end
  end
  if #tables.keys(sides) > 1 then
    problems.raise({
      message = "these projects keep their stores in different folders",
      notes = tables.values(sides),
      help = "use one state.folder in all of them, or choose with --state",
    })
  end
  return first
end

---Reads only this setting, for commands that need no project. A fault elsewhere in a project does not stop it.
---@param options vlroute.Options
---@return vlroute.SharedState?
function state.read(options)
  local env = problems.try(sources.env, options, problems.report()) or options.env
  local projects, report = {}, problems.report()
  for i in ipairs(options.projects) do
    projects[i] = { settings = validate(read_alone(options, i, env), report) }
    report:raise()
  end
  return state.choose(projects)
end

return state
