-- Runs the command of SQLMesh or dbt and then applies, all under one hold of the store's lock.
local Inputs = require("vlroute.base.inputs")
local Policies = require("vlroute.policy")
local Projects = require("vlroute.api.projects")
local Store = require("vlroute.store")
local command_line = require("vlroute.owners.command_line")
local lock = require("vlroute.store.lock")
local plans = require("vlroute.api.plans")
local problems = require("vlroute.base.problems")
local secrets = require("vlroute.base.secrets")
local system = require("vlroute.native.system")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

local deploy = {}

local NO_SUCH_FILE = 2 -- an errno

---@param command table
---@return boolean
function deploy.is_command(command)
  return (command[1] or "") ~= ""
    and tables.is_list_of(command, function(word)
      return type(word) == "string" and not word:find("\0", 1, true)
    end)
end

---Raises for a fault in the config or the policies. It opens no DuckDB file, as the command needs those.
---@param options vlroute.Options
---@return vlroute.Config
---@return vlroute.Report
local function check_first(options)
  if options.from_files or options.saved_plan then
    problems.raise({
      message = "a deploy plans from what its command has built, not from the files alone or a saved plan",
      help = "leave out from_files and saved_plan",
    })
  end
  local config, report = Projects.read_config(options)
  report:attempt(Policies.load, config.projects, tables.one_or_many(options.policies), Inputs.new(config.env))
  report:raise()
  return config, report
end

---Without this, vlroute would go on to build a second set of tables itself.
---@param command string[]
---@param config vlroute.Config
local function require_owner(command, config)
  local _, name = command_line.choices(command)
  local owned = tables.filter(config.projects, function(project)
    return project.owner.name == name
  end)
  if name and not owned[1] then
    problems.raise({
      message = ("the command runs %s, which is the owner of no project that is loaded"):format(name),
      help = ("set tables.owner to %s in vlroute.yaml, or name the project with -p; the command was not run"):format(
        name
      ),
    })
  end
end

---@param command string[]
---@param config vlroute.Config
---@param options vlroute.Options
---@return table<string, vlroute.AfterCommand> # by project id
local function watch(command, config, options)
  local afterwards = {}
  for _, project in ipairs(config.projects) do
    local module = project.owner.deploying
    afterwards[project.id] = module and require(module).watch(project, options, command)
  end
  return afterwards
end

---A command line may hold a secret, so no message shows more of it than the program's name.
---@param program string
---@param reason string?
---@param errno integer?
---@return vlroute.Problem
local function not_started(program, reason, errno)
  local name = program:match("^[^%s=]*")
  local help = "check that it may be executed, and that a script starts with a #! line"
  if name ~= program then
    help = "no shell reads the command: give each word by itself, and set variables before `vlroute`"
  elseif errno == NO_SUCH_FILE then
    help = "install it, activate its virtual environment, or give its path, as in ./deploy.sh"
  end
  local cause = errno == NO_SUCH_FILE and "there is no such program" or reason
  return {
    message = secrets.redact(("cannot run %s%s: %s"):format(name, name ~= program and "..." or "", cause)),
    help = help .. "; nothing was changed",
  }
end

---@param command string[]
---@param options vlroute.Options
---@return string? # how it failed, if it did
local function run_command(command, options)
  local variables = {}
  for name, value in tables.sorted(lock.env_for_child(options.env)) do
    variables[#variables + 1] = name .. "=" .. value
  end
  local ending, reason, errno = system.run(command, variables)
  if not ending then
    return problems.raise(not_started(command[1], reason, errno))
  elseif ending.is_interrupted then
    return "was interrupted"
  elseif ending.signal then
    return ("was ended by signal %d"):format(ending.signal)
  end
  return ending.status ~= 0 and ("failed with status %d"):format(ending.status) or nil
end

---A command that stops half way may have broken views that were published before.
---@param failure string
---@param options vlroute.Options
---@param store vlroute.Store # locked
---@param report vlroute.Report
local function mend_and_raise(failure, options, store, report)
  local mended = report:attempt(function()
    return plans.mend_locked(Projects.read_config(options, report), options, store, report)
  end)
  local note = "no published view needed repair"
  if report.errors[1] then
    note = "the views that were published before could not all be repaired; `vlroute drift` shows what is broken"
  elseif mended and mended.actions[1] then
    note = ("repaired %s that had been published before"):format(wording.count(#mended.actions, "view"))
  end
  report:add({
    message = ("the command %s, so nothing new was published"):format(failure),
    notes = { note },
    help = "see its output above, and deploy again",
  })
  report:raise()
end

---@param afterwards table<string, vlroute.AfterCommand>
---@param options vlroute.Options
---@param store vlroute.Store # locked
---@param report vlroute.Report
---@return vlroute.PlanResult
local function apply(afterwards, options, store, report)
  local config = Projects.read_config(options, report) -- the command may have changed any file
  for _, project in ipairs(config.projects) do
    if afterwards[project.id] and project.owner.deploying then
      afterwards[project.id](project, report)
    end
  end
  return plans.apply_locked(config, options, store, report)
end

---@param command string[]
---@param options vlroute.Options
---@return vlroute.PlanResult
function deploy.run(command, options)
  local config, report = check_first(options)
  require_owner(command, config)
  local first = config.projects[1]
  local choose = not options.gateway and first.owner.deploying and require(first.owner.deploying).gateway
  local gateway = choose and choose(first, options, command)
  if gateway then
    options = tables.merge(options, { gateway = gateway })
    config = Projects.read_config(options, report)
    report:raise()
  end
  local store <close> = Store.open(options, config, "deploy " .. options.environment)
  local afterwards = watch(command, config, options)
  local failure = run_command(command, options)
  if failure then
    mend_and_raise(failure, options, store, report)
  end
  local result = report:attempt(apply, afterwards, options, store, report)
  if not result then
    report:add({
      message = "the command succeeded, but the apply after it did not, so the published views may be behind or broken",
      help = ("put right what is said above, then deploy again or run `vlroute apply %s`"):format(options.environment),
    })
  end
  report:raise()
  return assert(result)
end

return deploy
