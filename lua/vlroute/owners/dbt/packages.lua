-- The packages of a dbt project that is read from its files: its own and the installed ones, each with its variables.
local Config = require("vlroute.owners.dbt.config")
local fs = require("vlroute.base.fs")
local layout = require("vlroute.owners.dbt.layout")
local problems = require("vlroute.base.problems")
local project_file = require("vlroute.owners.dbt.project_file")
local scopes = require("vlroute.owners.dbt.scope")
local tables = require("vlroute.base.tables")

local packages = {}

---@class vlroute.DbtPackage
---@field name string
---@field folder string
---@field file vlroute.Node # its dbt_project.yml
---@field file_scope vlroute.Scope # of that file
---@field scope vlroute.Scope # of its other files
---@field folders fun(section: string, fqn: string[]): vlroute.DbtSetting[]

---Unlike dbt_project.yml itself, the other files see its `vars`. Those for the package by name beat those for all.
---@param importer vlroute.DbtImporter
---@param name string # the package's
---@param ... vlroute.Node? # each a `vars`, from the weakest
---@return vlroute.Scope
local function scope_of(importer, name, ...)
  local dbt, variables = importer.dbt, {}
  for i = 1, select("#", ...) do
    local written = select(i, ...)
    variables =
      tables.merge(variables, project_file.values(written), project_file.values(written and written:get(name)))
  end
  local scope = scopes.new(importer.env, tables.merge(variables, dbt.variables), dbt.special, importer.ctx.target)
  function scope.var(variable, default) -- a property file gets a variable's Jinja unrendered
    return scopes.required(scope, variable, default)
  end
  -- As they are while dbt parses, which is when config() counts.
  scope.execute, scope.project_name = false, dbt.name
  function scope.is_incremental()
    return false
  end
  return scope
end

---@param importer vlroute.DbtImporter
---@return vlroute.Node?
local function root_variables(importer)
  local apart, within = importer.variables_file, importer.dbt.file:get("vars")
  if apart and within and next(project_file.values(within)) then
    problems.raise({
      message = "this project has variables in two files, which dbt does not allow",
      notes = { problems.place(within:origin()), problems.place(apart:origin()) },
      help = "move them all to one",
    })
  end
  return apart or within
end

---For a package that has no files here, which is dbt itself.
---@param importer vlroute.DbtImporter
---@param name string
---@return vlroute.Scope
function packages.scope_outside(importer, name)
  return scope_of(importer, name, root_variables(importer))
end

---@param importer vlroute.DbtImporter
---@return vlroute.DbtPackage
function packages.root(importer)
  local dbt = importer.dbt
  return {
    name = assert(dbt.name),
    folder = importer.project.path,
    file = dbt.file,
    file_scope = importer.scope,
    scope = scope_of(importer, dbt.name, root_variables(importer)),
    folders = Config.folders(dbt.file, importer.scope),
  }
end

---@param importer vlroute.DbtImporter
---@return vlroute.DbtPackage[]
function packages.installed(importer)
  local within = layout.folders(importer.dbt.file, "packages-install-path", "dbt_packages", importer.scope)[1]
  local root = fs.join(importer.project.path, within or "dbt_packages")
  local file_scope = scopes.new(importer.env, {}, {}, importer.ctx.target) -- dbt gives it no variables
  return tables.map(fs.list(root, 2), function(path)
    if not path:find("^[^/]+/dbt_project%.yml$") then
      return nil
    end
    local folder = fs.folder(fs.join(root, path))
    local file = project_file.read(folder)
    local name = assert(project_file.text(file:get("name"), file_scope))
    return name ~= importer.dbt.name
        and {
          name = name,
          folder = folder,
          file = file,
          file_scope = file_scope,
          scope = scope_of(importer, name, file:get("vars"), root_variables(importer)),
          folders = Config.folders(file, file_scope),
        }
      or nil
  end)
end

return packages
