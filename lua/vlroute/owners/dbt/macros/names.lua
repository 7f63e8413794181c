-- Runs the macros that name a node's table, where the project or a package has put its own in the place of dbt's.
local Context = require("vlroute.owners.dbt.macros.context")
local functions = require("vlroute.formats.jinja.functions")
local json = require("vlroute.native.json")
local node_for = require("vlroute.owners.dbt.macros.node")
local strings = require("vlroute.formats.jinja.strings")
local tables = require("vlroute.base.tables")
local values = require("vlroute.formats.jinja.values")

---The macro that names one part for one package's nodes.
---@class vlroute.DbtNamingMacro
---@field name string
---@field origin vlroute.Origin
---@field private callee any # an unknown if a package that is not installed may hold it
---@field private answers table<any, any> # by the config's own name, where the macro did not look at the node
---@field private runaway vlroute.TemplateFault? # once it has reached a limit, so that not each model waits for that
local NamingMacro = {}
NamingMacro.__index = NamingMacro

local NAMES = {
  database = "generate_database_name",
  schema = "generate_schema_name",
  alias = "generate_alias_name",
  pointer = "generate_latest_version_pointer_alias",
}

---@param macros vlroute.DbtMacros
---@param part string
---@param package string # the node's
---@return vlroute.DbtMacro?
local function own_macro(macros, part, package)
  local name, by_package = NAMES[part], macros.by_package
  local macro = part ~= "pointer" and (by_package[package] or {})[name] or by_package[macros.root][name]
  for _, others in tables.sorted(part == "pointer" and by_package or {}) do -- there any package's beats dbt's
    macro = macro or others[name]
  end
  return macro
end

---@param macros vlroute.DbtMacros
---@param part string
---@param package string # the node's
---@return vlroute.DbtNamingMacro? # nil if it is dbt's own
function NamingMacro.find(macros, part, package)
  local macro, members = own_macro(macros, part, package), {}
  for name in
    pairs(
      tables.words(part == "pointer" and "config model this ref source schema database" or "config model ref source")
    )
  do
    members[name] = values.unknown(("only dbt knows %s here"):format(name))
  end
  members.execute = part == "pointer" -- dbt names a pointer while it builds
  local context = Context.new(macros, part == "pointer" and package or macro and macro.package or "dbt", members, true)
  local callee = macro and context:function_of(macro) or context:dispatch(NAMES[part], "dbt")
  local origin = (context.macro_of[callee] or values.doubts[callee] or {}).origin
  return origin and setmetatable({ name = NAMES[part], origin = origin, callee = callee, answers = {} }, NamingMacro)
end

---@param run vlroute.TemplateRun
---@param callee function
---@param arguments vlroute.Arguments
---@return any
local function call(run, callee, arguments)
  local answer = values.doubts[callee] and callee or functions.call(callee, arguments, run)
  return type(answer) == "string" and strings.strip(answer) or answer
end

---@param custom string? # what the node's config says
---@param naming vlroute.DbtNaming
---@return any name
---@return vlroute.TemplateFault?
function NamingMacro:run(custom, naming)
  local key = custom or json.null
  if self.answers[key] or self.runaway then
    return self.answers[key], not self.answers[key] and self.runaway or nil
  end
  local run = Context.run(self.origin.file, {})
  run.line, naming.was_read = self.origin.line or 1, false
  local answer, fault = run:attempt(call, self.callee, { key, node_for(naming), n = 2 })
  self.runaway = fault and fault.is_limit and fault or nil
  self.answers[key] = not fault and not naming.was_read and answer or nil
  return answer, fault
end

return NamingMacro
