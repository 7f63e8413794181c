-- Completes the options of `deploy` from the command that it runs, so that nothing has to be said twice.
local command_line = require("vlroute.owners.command_line")
local defaults = require("vlroute.api.defaults")
local fs = require("vlroute.base.fs")
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")

---@param what string
---@param own string
---@param theirs string
local function refuse(what, own, theirs)
  problems.raise({
    message = ("vlroute and the command differ in their %s"):format(what),
    notes = { "vlroute: " .. own, "the command: " .. theirs },
    help = "say it only in the command, and vlroute takes it from there; the command was not run",
  })
end

---@param projects string[]
---@return string # the same for the same folders
local function folders_of(projects)
  return table.concat(tables.distinct(tables.map(projects, fs.canonical)), "\0")
end

---@param given vlroute.GivenOptions
---@param choices vlroute.CommandChoices
local function require_same(given, choices)
  local projects = given.projects or {}
  if projects[1] and choices.projects and folders_of(projects) ~= folders_of(choices.projects) then
    refuse("projects", table.concat(projects, ", "), table.concat(choices.projects, ", "))
  elseif given.gateway and choices.gateway and given.gateway:lower() ~= choices.gateway:lower() then
    refuse("gateway", given.gateway, choices.gateway)
  end
end

---@param options vlroute.GivenOptions # with the projects and variables that the command has
---@param chosen (string|false)?
local function require_same_environment(options, chosen)
  local name = chosen or chosen == false and problems.try(require("vlroute.config.environment"), options)
  if name and resolver.environment(name) ~= resolver.environment(options.environment) then
    refuse("environment", options.environment, chosen or name .. ", as it names none")
  end
end

---@param command string[]
---@param given vlroute.GivenOptions?
---@param alone vlroute.Options # what they would be without the command
---@return vlroute.GivenOptions
return function(command, given, alone)
  local options, choices = tables.merge(defaults, given), command_line.choices(command)
  if choices.environment == "" or choices.gateway == "" then
    problems.raise({
      message = "the command's environment or gateway is empty; is a variable not set?",
      help = "give it a name, or leave it out; the command was not run",
    })
  end
  require_same(options, choices)
  options.projects = choices.projects or alone.projects
  options.gateway = options.gateway or choices.gateway
  options.env = tables.merge(alone.env, choices.env)
  if options.environment then
    require_same_environment(options, choices.environment)
  end
  options.environment = options.environment or choices.environment or nil
  return options
end
