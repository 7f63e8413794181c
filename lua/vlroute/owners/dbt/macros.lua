-- Finds the macros that have a say in where tables go: those that name them, and those that call config().
-- vlroute runs no macro, so it must know when one would have mattered.
local fs = require("vlroute.base.fs")
local layout = require("vlroute.owners.dbt.layout")
local line_counter = require("vlroute.formats.lines")
local tables = require("vlroute.base.tables")
local yaml = require("vlroute.formats.yaml")

local macros = {}

---The parts of a table's name, each of which has a macro and a hook.
macros.PARTS = { "database", "schema", "alias" }

---@class vlroute.DbtMacro
---@field name string
---@field generic string # without what may be the prefix of an adapter, or default__
---@field package string
---@field origin vlroute.Origin
---@field body string

---@class vlroute.DbtMacros
---@field naming table<string, {origin: vlroute.Origin, cause: string}> # by the part that one names
---@field configuring table<string, true> # by name

---@param found vlroute.DbtMacro[]
---@param package string
---@param files vlroute.DbtFile[]
local function scan(found, package, files)
  for _, file in ipairs(files) do
    if file.kind == "macro" and file.extension == "sql" then
      local text = fs.read(file.file):gsub("{#.-#}", function(comment)
        return (comment:gsub("[^\n]", ""))
      end)
      local line_at = line_counter(text)
      local definitions = text:gmatch("(){%%[-+]?%s*macro%s+([%w_]+)()") --[[@as fun(): integer, string, integer]]
      for at, name, after in definitions do
        found[#found + 1] = {
          name = name,
          generic = name:match("^%w+__(.+)") or name,
          package = package,
          origin = { file = file.file, line = line_at(at) },
          body = text:sub(after, (text:find("endmacro", after, true))),
        }
      end
    end
  end
end

---@param found vlroute.DbtMacro[]
---@param importer vlroute.DbtImporter
---@return table<string, true> installed
local function scan_packages(found, importer)
  local installed, scope = {}, importer.scope
  local within = layout.folders(importer.dbt.file, "packages-install-path", "dbt_packages", scope)[1]
  local root = fs.join(importer.project.path, within or "dbt_packages")
  for _, path in ipairs(fs.list(root)) do
    if path:find("^[^/]+/dbt_project%.yml$") then
      local file = fs.join(root, path)
      local settings = yaml.read_as_dbt(file)
      local name = tostring(settings:plain("name"))
      installed[name] = true
      scan(found, name, layout.files(fs.folder(file), settings, scope))
    end
  end
  return installed
end

---@param folder string
---@param report vlroute.Report
local function warn_of_packages(folder, report)
  for _, name in ipairs({ "packages.yml", "dependencies.yml" }) do
    local file = fs.join(folder, name)
    if fs.is_file(file) and ("\n" .. fs.read(file)):find("\npackages:.-\n%s*%-") then
      report:warn({
        origin = { file = file },
        message = "these packages are not installed, so vlroute cannot see whether their macros configure models",
        help = "run `dbt deps`",
      })
    end
  end
end

---@param found vlroute.DbtMacro[]
---@return table<string, true>
local function configuring(found)
  local names, callees = {}, { "config" }
  for _, callee in ipairs(callees) do -- it grows as callers are found
    for _, macro in ipairs(found) do
      local body = macro.body
      if not names[macro.name] and body:find(callee, 1, true) and body:find("%f[%w_]" .. callee .. "%s*%(") then
        for _, name in ipairs({ macro.name, macro.generic }) do
          callees[#callees + 1] = not names[name] and name or nil
          names[name] = true
        end
      end
    end
  end
  return names
end

---The packages that `dispatch` lets stand in for dbt's own macros.
---@param file vlroute.Node
---@return table<string, vlroute.Origin>
local function dispatched(file)
  local packages, dispatch = {}, file:get("dispatch")
  for _, entry in ipairs(dispatch and dispatch.children or {}) do
    local order = entry:plain("macro_namespace") == "dbt" and entry:get("search_order")
    for _, package in ipairs(order and order.children or {}) do
      packages[package.text or "dbt"] = package:origin()
    end
  end
  packages.dbt = nil
  return packages
end

---@param importer vlroute.DbtImporter
---@param files vlroute.DbtFile[] # the project's
---@param report vlroute.Report
---@return vlroute.DbtMacros
function macros.read(importer, files, report)
  local root = importer.ctx.root_package
  local found, naming = {}, {}
  scan(found, root, files)
  local installed = scan_packages(found, importer)
  local trusted = dispatched(importer.dbt.file)
  if not next(installed) then
    warn_of_packages(importer.project.path, report)
  end
  for _, part in ipairs(macros.PARTS) do
    local name = ("generate_%s_name"):format(part)
    for package, origin in tables.sorted(trusted) do
      if package ~= root and not installed[package] then
        naming[part] =
          { origin = origin, cause = ("%s, which is not installed, may override %s"):format(package, name) }
      end
    end
    for _, macro in ipairs(found) do
      if macro.generic == name and (macro.package == root or trusted[macro.package]) then
        naming[part] = { origin = macro.origin, cause = ("the project has its own %s"):format(name) }
      end
    end
  end
  return { naming = naming, configuring = configuring(found) }
end

return macros
