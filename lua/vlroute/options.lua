-- The options that every function of the API takes, and their defaults.
local problems = require("vlroute.problems")
local resolver = require("vlroute.native.resolver")
local system = require("vlroute.native.system")
local tables = require("vlroute.tables")

---@class vlroute.Options
---@field projects string[] # folders; the current one by default
---@field environment string # prod by default
---@field gateway string?
---@field config string? # stands in for the first project's config.yaml
---@field state string # the store's folder
---@field cache string|false # the cache's folder, or false for none
---@field policies string? # a folder of policies, on top of each project's own
---@field sqlmesh_export string?
---@field dbt_manifest string?
---@field env table<string, string> # the environment's variables
---@field include_unmodified boolean?
---@field remove_projects string[]?
---@field allow_removals boolean?
---@field keep_old integer? # seconds for which a moved view's old name goes on serving
---@field rebuild string[]? # models whose tables are made again
---@field wait number? # seconds to wait for the lock
---@field sql boolean? # `plan` also gives its DDL
---@field save boolean? # `plan` also gives the seal that `saved_plan` needs
---@field dry_run boolean?
---@field ignore_ttl boolean?
---@field forget string[]? # gateways or catalogs that are gone for good, for the janitor
---@field catalogs string[]? # further catalogs for `adopt` to search
---@field to integer? # the apply that `rollback` goes back to
---@field saved_plan table? # what `apply` must do, or refuse
---@field on_warning fun(problem: vlroute.Problem)?
---@field on_progress fun(phase: string, done: integer, total: integer)?
---@field confirm (fun(plan: table): boolean)? # asked before the first change; without it, the answer is yes

local TYPES = {
  string = "environment gateway config state policies sqlmesh_export dbt_manifest",
  table = "projects env remove_projects rebuild forget catalogs saved_plan",
  boolean = "include_unmodified allow_removals dry_run ignore_ttl sql save",
  number = "keep_old wait to",
  ["function"] = "on_warning on_progress confirm",
}
local LONGEST_ENVIRONMENT = 200 -- bytes: it is part of the store's keys

local type_of = { cache = "string" }
for name, options in pairs(TYPES) do
  for option in options:gmatch("%S+") do
    type_of[option] = name
  end
end

---@param given table?
---@return vlroute.Options
return function(given)
  if given ~= nil and type(given) ~= "table" then
    error("the options should be a table", 3)
  end
  for name, value in pairs(given or {}) do
    if not type_of[name] then
      error(("there is no option %s"):format(name), 3)
    elseif type(value) ~= type_of[name] and not (name == "cache" and value == false) then
      error(("the option %s should be a %s, not a %s"):format(name, type_of[name], type(value)), 3)
    end
  end
  local options = tables.merge({ environment = "prod", state = ".vlroute/state" }, given)
  options.env = options.env or system.environment()
  if options.cache == nil then
    options.cache = options.env.VLROUTE_CACHE ~= "" and (options.env.VLROUTE_CACHE or ".vlroute/cache")
  end
  options.projects = options.projects and options.projects[1] and options.projects or { "." }
  options.environment = resolver.environment(options.environment)
  if options.environment == "" or #options.environment > LONGEST_ENVIRONMENT then
    problems.raise({
      message = ("an environment's name has 1 to %d bytes"):format(LONGEST_ENVIRONMENT),
      help = "leave the name out for prod",
    })
  end
  return options
end
