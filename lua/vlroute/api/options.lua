-- The options that every function of the API takes, and their defaults.
local defaults = require("vlroute.api.defaults")
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local system = require("vlroute.native.system")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

---Options as a caller gives them.
---@class vlroute.GivenOptions
---@field projects string[]? # folders; the current one by default
---@field environment string? # by default the config's default_target_environment, else prod
---@field gateway string?
---@field config string? # stands in for the first project's config.yaml
---@field state string? # the store's folder; by default the config's state.folder, else .vlroute/state
---@field cache (string|false)? # the cache's folder, or false for none
---@field policies (string|string[])? # a folder of policies on top of each project's own, or several, lowest first
---@field sqlmesh_export string?
---@field dbt_manifest string?
---@field dbt_results (string|string[])? # dbt's run_results.json, or those of several runs
---@field from_files boolean? # read the projects' files in place of their owners' state or manifest
---@field env table<string, string>? # the environment's variables
---@field include_unmodified boolean?
---@field remove_projects string[]?
---@field allow_removals boolean?
---@field keep_old integer? # seconds for which the names that models leave go on serving
---@field renamed string[]? # "OLD=NEW" for each renamed model that vlroute would take for a removed one and a new one
---@field rebuild string[]? # models whose tables are made again
---@field take_over boolean? # views that were made by hand, and are in the way, are replaced
---@field republish boolean? # every view is published again
---@field wait number? # seconds to wait for the lock
---@field sql boolean? # `plan` also gives its DDL
---@field save boolean? # `plan` also gives the seal that `saved_plan` needs
---@field inspect boolean? # `plan` also looks at the warehouse, and lists the repairs that an apply would add
---@field stored boolean? # `load` gives what is stored, and not what the files say
---@field with_stored boolean? # `load` also gives the stored models of the projects that are not loaded
---@field dry_run boolean?
---@field ignore_ttl boolean?
---@field only string? # the one environment that the janitor may remove
---@field if_exists boolean? # `invalidate` passes over an environment that is not stored
---@field write boolean? # `doctor` also tries, in scratch schemas, all that an apply would do
---@field forget string[]? # gateways or catalogs that are gone for good, for the janitor
---@field catalogs string[]? # further catalogs for `adopt` to search, or for `query` to read
---@field to integer? # the apply that `rollback` goes back to
---@field saved_plan table? # what `apply` must do, or refuse
---@field on_warning fun(problem: vlroute.Problem)?
---@field on_progress fun(phase: string, done: integer, total: integer)?
---@field confirm (fun(plan: table): boolean)? # asked before the first change; without it, the answer is yes

---Options that have been checked and completed.
---@class vlroute.Options: vlroute.GivenOptions
---@field projects string[]
---@field environment string
---@field state string
---@field cache string|false
---@field env table<string, string>

local LONGEST_ENVIRONMENT = 200 -- bytes: it is part of the store's keys

---@param value any
---@return boolean
local function is_text(value)
  return type(value) == "string" and not value:find("\0", 1, true)
end

---@param value any
---@return boolean
local function is_path(value)
  return is_text(value) and value ~= ""
end

---@param expected type
---@return fun(value: any): boolean
local function of_type(expected)
  return function(value)
    return type(value) == expected
  end
end

---@param key_type type
---@return fun(value: any): boolean
local function texts_by(key_type)
  return function(value)
    if type(value) ~= "table" then
      return false
    end
    local count = 0
    for key, item in pairs(value) do
      if type(key) ~= key_type or not is_text(item) then
        return false
      end
      count = count + 1
    end
    return key_type == "string" or count == #value
  end
end

-- What a value should be, how to tell, and the options that are such.
local KINDS = {
  { "a string", is_text, "environment gateway only" },
  { "a string that is not empty", is_path, "config state sqlmesh_export dbt_manifest" },
  {
    "a string, or a list of strings",
    function(value)
      return is_path(value) or texts_by("number")(value)
    end,
    "policies dbt_results",
  },
  { "a list of strings", texts_by("number"), "projects remove_projects rebuild forget catalogs" },
  {
    'a list of strings such as "sales.old=sales.new"',
    function(value)
      return texts_by("number")(value)
        and tables.is_list_of(value, function(text)
          return text:find("^[^=]+=.") ~= nil
        end)
    end,
    "renamed",
  },
  { "a table of strings by name", texts_by("string"), "env" },
  { "a table", of_type("table"), "saved_plan" },
  {
    "a boolean",
    of_type("boolean"),
    [[from_files include_unmodified allow_removals dry_run ignore_ttl if_exists sql save inspect stored with_stored
      take_over republish write]],
  },
  { "a function", of_type("function"), "on_warning on_progress confirm" },
  {
    "a folder, or false",
    function(value)
      return value == false or is_text(value)
    end,
    "cache",
  },
  {
    "an integer that is not negative",
    function(value)
      return math.type(value) == "integer" and value >= 0
    end,
    "keep_old to",
  },
  {
    "a number of seconds",
    function(value)
      return type(value) == "number" and value >= 0
    end,
    "wait",
  },
}

local kind_of = {}
for _, kind in ipairs(KINDS) do
  for option in kind[3]:gmatch("%S+") do
    kind_of[option] = kind
  end
end

---@param given any
---@return string?
local function fault_in(given)
  if type(given) ~= "table" then
    return "the options should be a table"
  end
  for name, value in pairs(given) do
    local kind = kind_of[name]
    if not kind then
      local meant = wording.nearest(tostring(name), kind_of)
      return ("there is no option %s%s"):format(name, meant and "; did you mean " .. meant .. "?" or "")
    elseif not kind[2](value) then
      return ("the option %s should be %s"):format(name, kind[1])
    end
  end
end

---@param given vlroute.GivenOptions?
---@param default_environment string? # by default, the config's
---@return vlroute.Options
return function(given, default_environment)
  local fault = given ~= nil and fault_in(given)
  if fault then
    error(fault, 3)
  end
  local options = tables.merge({ environment = default_environment }, defaults, given)
  options.env = options.env or system.environment()
  if options.cache == nil then
    local folder = options.env.VLROUTE_CACHE or ".vlroute/cache"
    options.cache = folder ~= "" and folder
  end
  options.projects = tables.join(options.projects or {})
  options.projects[1] = options.projects[1] or "."
  options.state = options.state or require("vlroute.config.state").folder(options) or ".vlroute/state"
  options.environment = resolver.environment(options.environment or require("vlroute.config.environment")(options))
  if options.environment == "" or #options.environment > LONGEST_ENVIRONMENT then
    problems.raise({
      message = ("an environment's name has 1 to %d bytes"):format(LONGEST_ENVIRONMENT),
      help = "leave the name out for prod",
    })
  end
  return options
end
