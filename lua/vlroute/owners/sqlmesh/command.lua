-- What `deploy` needs to know about SQLMesh's command.
local command_line = require("vlroute.owners.command_line")
local fs = require("vlroute.base.fs")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")
local watch_file = require("vlroute.base.watch")

local VALUE_OPTIONS = { ["-p"] = "--paths", ["-s"] = "--start", ["-e"] = "--end", ["-r"] = "--restate-model" }
for name in
  pairs(tables.words([[--paths --config --gateway --log-file-dir --dotenv --start --end --execution-time --create-from
    --restate-model --allow-destructive-model --allow-additive-model --effective-from --select-model --backfill-model
    --min-intervals --exit-on-env-update]]))
do
  VALUE_OPTIONS[name] = name
end

local TAKES_ENVIRONMENT = tables.words("plan run")

---@param command string[]
---@return vlroute.CommandChoices?
local function read(command)
  local line = command_line.read(command, "sqlmesh", VALUE_OPTIONS)
  if not line then
    return nil
  end
  local choices = {
    projects = line.values["--paths"],
    gateway = command_line.value(line, "--gateway"),
    env = { SQLMESH_DOTENV_PATH = command_line.value(line, "--dotenv") },
  }
  if TAKES_ENVIRONMENT[line.arguments[1]] then
    if line.arguments[3] then
      problems.raise({
        message = "SQLMesh's command has more than one word that could be the environment",
        help = "if one is an option's value, join them, as in --option=value; the command was not run",
      })
    end
    choices.environment = line.arguments[2] or false
  end
  return choices
end

---@param project vlroute.Project
---@param options vlroute.Options
---@return vlroute.AfterCommand?
local function watch(project, options)
  local written = project.settings:plain("tables", "export")
  local export = options.sqlmesh_export or written and fs.join(project.path, written)
  if not export then
    return nil
  end
  local is_written = watch_file(export)
  return function(_, report)
    if not is_written() then
      report:warn({
        origin = { file = export },
        message = "the command did not write this export, so vlroute does not see what SQLMesh has just changed",
        help = "deploy a script that runs `sqlmesh state export` after `sqlmesh plan`",
      })
    end
  end
end

---@type vlroute.OwnersCommand
return { read = read, watch = watch }
