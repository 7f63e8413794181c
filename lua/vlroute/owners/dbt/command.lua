-- What `deploy` needs to know about dbt's command: its target, and where it writes its manifest.
local command_line = require("vlroute.owners.command_line")
local environment_tables = require("vlroute.config.environment_tables")
local fs = require("vlroute.base.fs")
local problems = require("vlroute.base.problems")
local results = require("vlroute.owners.dbt.results")
local tables = require("vlroute.base.tables")
local targets = require("vlroute.owners.dbt.targets")
local watch_file = require("vlroute.base.watch")

local VALUE_OPTIONS = { ["-t"] = "--target" }
for name in pairs(tables.words("--target --target-path --project-dir --profiles-dir --profile --state")) do
  VALUE_OPTIONS[name] = name
end

---@param command string[]
---@return vlroute.CommandChoices?
local function read(command)
  local line = command_line.read(command, "dbt", VALUE_OPTIONS)
  return line
    and {
      projects = line.values["--project-dir"],
      env = { -- with the prefix that beats the other, as a flag beats both
        DBT_ENGINE_PROFILES_DIR = command_line.value(line, "--profiles-dir"),
        DBT_ENGINE_PROFILE = command_line.value(line, "--profile"),
      },
    }
end

---@param project vlroute.Project
---@param options vlroute.Options
---@param line vlroute.CommandLine?
---@return string # where the command writes its manifest and its results
local function output_folder(project, options, line)
  local given = line and command_line.value(line, "--target-path")
  return given and fs.join(project.path, given) or results.folder(project, options.env)
end

---@param project vlroute.Project
---@param options vlroute.Options
---@param line vlroute.CommandLine
---@return string? # nil if it names none
local function target_of(project, options, line)
  local state = command_line.value(line, "--state")
  local words = tables.set(line.arguments) --[[@as table]]
  local retried = words.retry
    and results.in_folder(state and fs.join(project.path, state) or output_folder(project, options, line))
  if retried then -- it keeps the target of the run that it repeats, whatever it is told
    return retried.target
  end
  return command_line.value(line, "--target") or options.env.DBT_ENGINE_TARGET or options.env.DBT_TARGET
end

---An environment without a target of its own, such as a pull request's, takes the command's, unless that is prod's.
---@param project vlroute.Project
---@param options vlroute.Options
---@param command string[]
---@return string?
local function gateway(project, options, command)
  local dbt, line = assert(project.dbt), command_line.read(command, "dbt", VALUE_OPTIONS)
  if not line or not dbt.targets or dbt.target or dbt.named_target or dbt.manifest or options.dbt_manifest then
    return nil
  end
  local profile = { targets = dbt.targets } --[[@as table]]
  local prod = targets.find(profile, environment_tables(project.settings, "prod"):plain("target") or "prod")
    or targets.find(profile, assert(dbt.default_target))
  local target = targets.find(profile, target_of(project, options, line) or "")
  return target and target ~= prod and target.name or nil
end

---A manifest does not name its target, so that of another target would publish the wrong tables.
---@param dbt vlroute.DbtProject
---@param target string? # the command's
---@param environment string
local function require_same_target(dbt, target, environment)
  local expected = dbt.target and dbt.target.name
  if not expected or target == expected or not target and not dbt.targets[2] then
    return
  end
  problems.raise({
    message = ("the environment %s is of dbt's target %s, but dbt's command names %s"):format(
      environment,
      expected,
      target or "no target"
    ),
    help = ("give dbt `--target %s`, or name another environment before `--`; the command was not run"):format(
      expected
    ),
  })
end

---@param project vlroute.Project
---@param options vlroute.Options
---@param line vlroute.CommandLine?
---@return string[] # where the command may write the project's manifest
local function manifest_places(project, options, line)
  if options.dbt_manifest then
    return { options.dbt_manifest }
  end
  return { fs.join(output_folder(project, options, line), "manifest.json"), project.dbt.manifest }
end

---@param project vlroute.Project
---@param options vlroute.Options
---@param command string[]
---@return vlroute.AfterCommand
local function watch(project, options, command)
  local dbt, line = assert(project.dbt), command_line.read(command, "dbt", VALUE_OPTIONS)
  if dbt.lacks and dbt.targets and not dbt.manifest and not options.dbt_manifest then
    problems.raise(dbt.lacks)
  elseif line then
    require_same_target(dbt, target_of(project, options, line), options.environment)
  end
  local places = manifest_places(project, options, line)
  local is_written = tables.map(places, watch_file)
  return function(read_again, report)
    -- One that the config names is this environment's for certain, so it wins.
    for i = #places, 1, -1 do
      if is_written[i]() then
        read_again.dbt.manifest = places[i]
        return
      end
    end
    local named = options.dbt_manifest or dbt.manifest
    report:warn({
      origin = { file = places[#places] },
      message = "the command did not write this manifest, so vlroute reads "
        .. (named and "it as it was" or "the project's files"),
      help = "if dbt writes it elsewhere, name that file with --dbt-manifest",
    })
  end
end

---@type vlroute.OwnersCommand
return { read = read, gateway = gateway, watch = watch }
