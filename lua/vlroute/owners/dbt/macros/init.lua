-- Finds the macros of a dbt project and of its installed packages. Each is parsed when it is first needed.
local fs = require("vlroute.base.fs")
local layout = require("vlroute.owners.dbt.layout")
local line_counter = require("vlroute.formats.lines")
local lpeg = require("lpeg")
local packages = require("vlroute.owners.dbt.packages")
local parse = require("vlroute.formats.jinja.parse")
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")
local values = require("vlroute.formats.jinja.values")
local yaml = require("vlroute.formats.yaml")

---@class vlroute.DbtMacro
---@field name string
---@field public package string
---@field origin vlroute.Origin
---@field text string # of its whole file
---@field first integer # where its tag begins
---@field last integer # where its last tag begins
---@field statement vlroute.Statement? # once it is parsed
---@field fault vlroute.TemplateFault? # why it cannot be parsed
---@field outline vlroute.Outline? # of what it can do while dbt parses, once that was asked

---@class vlroute.DbtMacros
---@field importer vlroute.DbtImporter
---@field root string
---@field packages table<string, vlroute.DbtPackage> # the root project and the installed ones, by name
---@field by_package table<string, table<string, vlroute.DbtMacro>>
---@field by_name table<string, vlroute.DbtMacro[]> # of any package, with or without an adapter's prefix
---@field configuring table<string, true> # the names whose call may lead to one of config()
---@field search_orders table<string, vlroute.Node[]> # of `dispatch`, by namespace
---@field scanned string[] # the name and the hash of each file
---@field has_runaway boolean? # one reached a limit, and so is not run for later models
---@field declares_packages boolean
---@field harmless table<string, true> # packages whose macros vlroute has not read, but that give no config or parent
local Macros = {}
Macros.__index = Macros

---The parts of a table's name, each of which has a macro and a hook.
Macros.PARTS = { "database", "schema", "alias" }

-- Gives the place and the name of each `macro` tag, and the place of each `endmacro` with false for a name.
local TAGS
do
  local P, S, R, C, Cc, Cp = lpeg.P, lpeg.S, lpeg.R, lpeg.C, lpeg.Cc, lpeg.Cp
  local space, letter = S(" \t\n\f") ^ 0, R("az", "AZ", "09", "\128\255") + "_"
  local open = "{%" * S("-+") ^ -1 * space
  local function up_to(close, skipped)
    return ((skipped or P(false)) + (1 - P(close))) ^ 0 * (close + P(-1))
  end
  local function quoted(quote)
    return quote * up_to(quote, "\\" * P(1))
  end
  local text = quoted("'") + quoted('"')
  local comment = "{#" * up_to("#}")
  local raw = open * "raw" * space * S("-+") ^ -1 * "%}" * up_to(open * "endraw")
  local named = Cp() * open * ("macro" * -letter * space * C(letter ^ 1) + "endmacro" * Cc(false))
  local tag = (named + "{%") * up_to("%}", text) + "{{" * up_to("}}", text)
  TAGS = lpeg.Ct(((1 - P("{")) ^ 1 + comment + raw + tag + 1) ^ 0)
end

---@param package string
---@param file string
function Macros:scan(package, file)
  local text = fs.read(file)
  tables.extend(self.scanned, { file, resolver.hash(text) })
  local line_at, found = line_counter(text), TAGS:match(text) --[[@as any[] ]]
  for i = 1, #found, 2 do
    local first, name = found[i], found[i + 1]
    if name then
      local origin = { file = file, line = line_at(first) }
      local macro =
        { name = name, package = package, origin = origin, text = text, first = first, last = found[i + 2] or #text }
      self.by_package[package][name] = macro
      tables.add_to(self.by_name, name, macro)
      if name:find("^%w+__.") then
        tables.add_to(self.by_name, name:match("^%w+__(.+)"), macro)
      end
    end
  end
end

---@param macro vlroute.DbtMacro
---@return vlroute.Statement? # nil if it has a `fault`
function Macros.statement(macro)
  if not macro.statement and not macro.fault then
    local statements, fault = values.attempt(parse, macro.text, macro.origin.file, macro.first, macro.first)
    macro.statement, macro.fault = statements and statements[1], fault
  end
  return macro.statement
end

---@param text string
---@param name string
---@return integer? # where the text last names it
local function last_mention(text, name)
  local found, at = nil, text:find(name, 1, true)
  while at do
    local after = at + #name
    if name ~= "config" or text:find("^%s*%(", after) or text:find("^%s*%.%s*set", after) then
      found = not text:find("^[%w_]", after) and not text:sub(at - 1, at - 1):find("[%w_]") and at or found
    end
    at = text:find(name, after, true)
  end
  return found
end

---By the words in each macro, so that none has to be parsed.
function Macros:find_configuring()
  local bodies, callees = {}, { "config" }
  for name, macros in pairs(self.by_name) do
    for _, macro in ipairs(macros) do
      bodies[#bodies + 1] = { name = name, text = macro.text:sub(macro.first, macro.last) }
    end
  end
  for _, callee in ipairs(callees) do -- it grows as callers are found
    self.configuring[callee] = true
    for _, body in ipairs(bodies) do
      if not self.configuring[body.name] and last_mention(body.text, callee) then
        self.configuring[body.name], callees[#callees + 1] = true, body.name
      end
    end
  end
end

---Where the last call that could configure a model starts. The Jinja after it has no say in the model's name.
---@param text string
---@return integer # 0 if there is none
---@return boolean # but the text names a macro, which a variable may carry to a later call
function Macros:last_configuring(text)
  local last, names_macro = 0, false
  for name in pairs(self.configuring) do
    local at = last_mention(text, name)
    last, names_macro = math.max(last, at or 0), names_macro or at ~= nil and name ~= "config"
  end
  return last, names_macro
end

---What `var`, `env_var` and `target` give to a package's macros.
---@param package string
---@return vlroute.Scope
function Macros:settings(package)
  return self.packages[package] and self.packages[package].scope or packages.scope_outside(self.importer, package)
end

---@param folder string
---@return string? # the file that lists packages to install
local function package_list(folder)
  for _, name in ipairs({ "packages.yml", "dependencies.yml" }) do
    local file = fs.join(folder, name)
    local text = fs.is_file(file) and "\n" .. fs.read(file):gsub("#[^\n]*", "") or ""
    if text:find("[%s{]['\"]?packages['\"]?%s*:%s*%[?%s*[-{\"']") then
      return file
    end
  end
end

---Nearly every project uses dbt_utils, and none of its releases has a macro for models that calls config(), ref()
---or source(). So it need not be installed, unless `dispatch` lets other packages stand in for it.
---@param list string # the file that lists packages
---@return boolean # it lists no others
function Macros:find_harmless(list)
  local root = problems.try(yaml.read_as_dbt, list)
  local entries = root and root:get("packages")
  entries = entries and entries.children or {}
  for _, entry in ipairs(entries) do
    if entry:plain("package") == "dbt-labs/dbt_utils" and not self.search_orders.dbt_utils then
      self.harmless.dbt_utils = true
      return not entries[2]
    end
  end
  return false
end

---@param importer vlroute.DbtImporter
---@param files vlroute.DbtFile[] # the root project's
---@param report vlroute.Report
---@return vlroute.DbtMacros
function Macros.read(importer, files, report)
  local root, installed, list =
    packages.root(importer), packages.installed(importer), package_list(importer.project.path)
  local self = setmetatable({
    importer = importer,
    root = root.name,
    packages = {},
    by_package = {},
    by_name = {},
    configuring = {},
    scanned = {},
    search_orders = {},
    declares_packages = list ~= nil,
    harmless = { dbt = true },
  }, Macros)
  for _, package in ipairs(tables.join({ root }, installed)) do
    self.packages[package.name], self.by_package[package.name] = package, {}
    local own = package == root and files
      or layout.files(
        package.folder,
        package.file,
        package.file_scope,
        { macro = "macros" },
        importer.has_jinja_extensions
      )
    for _, file in ipairs(own) do
      if file.kind == "macro" and file.extension == "sql" then
        self:scan(package.name, file.file)
      end
    end
  end
  self:find_configuring()
  local dispatch = root.file:get("dispatch")
  for _, entry in ipairs(dispatch and dispatch.children or {}) do
    local namespace, order = tostring(entry:plain("macro_namespace")), entry:get("search_order")
    self.search_orders[namespace] = self.search_orders[namespace] or order and order.children
  end
  if list and not installed[1] and not self:find_harmless(list) then
    report:warn({
      origin = { file = list },
      message = "these packages are not installed, so vlroute cannot see whether their macros configure models",
      help = "run `dbt deps`",
    })
  end
  return self
end

return Macros
