-- An owner is the tool that builds a project's tables. Each has a folder here, whose init.lua is a vlroute.Owner.
local fs = require("vlroute.base.fs")

local owners = {}

---@alias vlroute.OwnerName "vlroute"|"sqlmesh"|"dbt"

---@class vlroute.Owner
---@field name vlroute.OwnerName
---@field is_vlroute boolean? # vlroute builds the tables, so it places them and chooses which views an environment gets
---@field reads_sqlmesh_config boolean? # a config file is needed, and SQLMesh's home folder and variables count
---@field configure fun(path: string, settings: vlroute.Node, options: vlroute.Options, env: table<string, string>, report: vlroute.Report): table? # gives fields of the project
---@field source string # the module whose `open(project, config, options, inputs)` gives a vlroute.Source

---A project as its owner has opened it. Only `load` is needed.
---@class vlroute.Source
---@field load fun(self, hooks: vlroute.ProjectHooks, report: vlroute.Report): vlroute.DeclaredModel[]
---@field digest string? # a hash of its files, if its models may be cached
---@field expires_at (integer|false)? # when its owner expires this environment; false for never
---@field is_retired boolean? # its owner has expired this environment, so its views go without the guard
---@field confirm_tables (fun(self, models: vlroute.RoutedModel[], report: vlroute.Report): table<string, vlroute.Relation>?)? # gives those that the warehouse shows, by model id
---@field find_slip (fun(self, plan: vlroute.Plan): table<string, true>, vlroute.Problem?)? # gives the ids of the stored models that only a slip renames
---@field check_builds (fun(self, models: vlroute.RoutedModel[], report: vlroute.Report))? # asked if a plan builds any of them
---@field definition (fun(self, model: vlroute.RoutedModel): vlroute.Definition)? # for a table that vlroute builds

---What an owner may ask while it loads a project.
---@class vlroute.ProjectHooks
---@field policies vlroute.Policies
---@field context vlroute.ProjectContext
---@field choose_gateway fun(draft: vlroute.DeclaredModel): string, table? # gives the model's `gateway` and `decisions`

local FOLDERS = { vlroute = "files", sqlmesh = "sqlmesh", dbt = "dbt" }

---@param path string
---@param written vlroute.Node
---@param options vlroute.Options
---@return string
local function name_of(path, written, options)
  local named = tostring(written:plain("tables", "owner")):lower()
  if FOLDERS[named] and not (named == "vlroute" and options.sqlmesh_export) then
    return named
  end
  local is_dbt = fs.is_file(fs.join(path, "dbt_project.yml"))
  if options.dbt_manifest and #options.projects == 1 and not options.sqlmesh_export then
    return "dbt"
  elseif options.sqlmesh_export and (not is_dbt or #options.projects == 1) then
    return "sqlmesh"
  end
  return is_dbt and "dbt" or "vlroute"
end

---@type vlroute.ChooseOwner
function owners.choose(path, written, options)
  return (require("vlroute.owners." .. FOLDERS[name_of(path, written, options)]))
end

return owners
