-- The `policies` setting: folders of policies that a project shares with others.
local fs = require("vlroute.base.fs")
local problems = require("vlroute.base.problems")
local sources = require("vlroute.config.sources")
local tables = require("vlroute.base.tables")
local validate = require("vlroute.config.validate")

local policy_folders = {}

---@param item vlroute.Node
---@param path string # the project's folder, from which a SQLMESH__ variable counts
---@return string
local function locate(item, path)
  local folder = fs.join(item.line and fs.folder(item.file) or path, item.value)
  local short = fs.normalize(folder)
  return fs.canonical(short) == fs.canonical(folder) and short or folder -- they differ beyond a link
end

---Raises for a folder that is not there, or is empty as a submodule is before it is fetched.
---@param settings vlroute.Node # checked
---@param path string # the project's folder
---@return string[] # lowest first
function policy_folders.of(settings, path)
  return tables.map((settings:get("policies") or {}).children or {}, function(item)
    local folder = locate(item, path)
    if not fs.is_folder(folder) or not (fs.list(folder, 1)[1] or fs.list(folder)[1]) then
      problems.raise({
        origin = item:origin(),
        message = ("policies lists %s, which is %s"):format(folder, fs.is_folder(folder) and "empty" or "no folder"),
        help = "give its path from this file's folder, and check that it has been fetched",
      })
    end
    return folder
  end)
end

---Reads only this setting, so a fault elsewhere in the project does not stop it.
---@param path string # the project's folder
---@param config_file string? # stands in for its config.yaml
---@param env table<string, string>
---@return string[]
function policy_folders.read(path, config_file, env)
  local report = problems.report()
  local settings = validate(sources.one_setting("policies", path, config_file, env), report)
  report:raise()
  return policy_folders.of(settings, path)
end

return policy_folders
