-- The environment of a run that names none: the first project's default_target_environment, as in SQLMesh.
local ignored = require("vlroute.config.ignored")
local problems = require("vlroute.base.problems")
local sources = require("vlroute.config.sources")
local unset = require("vlroute.config.unset")

local KEY = "default_target_environment"
local HELP = "name the environment, as in `vlroute plan prod`"

---@param options vlroute.Options
---@return vlroute.Node?
local function read(options)
  return sources.one_setting(KEY, options.projects[1], options.config, sources.env(options, problems.report())):get(KEY)
end

---@param options vlroute.Options
---@return string
return function(options)
  local node = problems.try(read, options) -- a file that cannot be read stops whatever needs it
  if node and node.unset then
    problems.raise(unset.problem(KEY, node))
  elseif node and not (node.text or ""):find("%S") then
    problems.raise({ origin = node:origin(), message = KEY .. " should be an environment's name", help = HELP })
  elseif node then
    return node.text
  end
  local origin = ignored.python_config(options.projects[1])(KEY)
  if origin then
    problems.raise({
      origin = origin,
      message = ("vlroute never runs Python, so it cannot tell which environment %s means"):format(KEY),
      help = HELP .. ", or write the setting in vlroute.yaml too",
    })
  end
  return "prod"
end
