-- What `deploy` needs to know about dbt's command: its target, and where it writes its manifest.
local command_line = require("vlroute.owners.command_line")
local fs = require("vlroute.base.fs")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")
local watch_file = require("vlroute.base.watch")

local VALUE_OPTIONS = { ["-t"] = "--target" }
for name in pairs(tables.words("--target --target-path --project-dir --profiles-dir --profile")) do
  VALUE_OPTIONS[name] = name
end

---@param command string[]
---@return vlroute.CommandChoices?
local function read(command)
  local line = command_line.read(command, "dbt", VALUE_OPTIONS)
  return line
    and {
      projects = line.values["--project-dir"],
      env = {
        DBT_PROFILES_DIR = command_line.value(line, "--profiles-dir"),
        DBT_PROFILE = command_line.value(line, "--profile"),
      },
    }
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
  local folder = line and command_line.value(line, "--target-path")
    or options.env.DBT_TARGET_PATH
    or project.dbt.file:plain("target-path")
    or "target"
  return { fs.join(fs.join(project.path, tostring(folder)), "manifest.json"), project.dbt.manifest }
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
    require_same_target(dbt, command_line.value(line, "--target") or options.env.DBT_TARGET, options.environment)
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
return { read = read, watch = watch }
