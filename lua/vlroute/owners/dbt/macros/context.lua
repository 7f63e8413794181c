-- What each name means to a model or a macro while dbt parses, and which macro `adapter.dispatch` chooses.
local Macros = require("vlroute.owners.dbt.macros")
local Run = require("vlroute.formats.jinja.run")
local budget = require("vlroute.formats.jinja.budget")
local builtin = require("vlroute.owners.dbt.macros.builtin")
local functions = require("vlroute.formats.jinja.functions")
local globals = require("vlroute.formats.jinja.globals")
local helpers = require("vlroute.owners.dbt.macros.helpers")
local jinja = require("vlroute.formats.jinja")
local json = require("vlroute.native.json")
local parse = require("vlroute.formats.jinja.parse")
local scopes = require("vlroute.owners.dbt.scope")
local secrets = require("vlroute.base.secrets")
local tables = require("vlroute.base.tables")
local values = require("vlroute.formats.jinja.values")

local raw, signed = functions.raw, functions.signed
local NONE = {}

---@class vlroute.DbtMacroContext
---@field macros vlroute.DbtMacros
---@field public package string # whose macros and variables come first; "dbt" within dbt's own naming macros
---@field scope vlroute.Scope
---@field members vlroute.Scope # dbt's functions and objects, which a macro of the same name hides
---@field builtin table<string, function>
---@field settings vlroute.Scope # the package's `var`, `env_var` and `target`
---@field macro_of table<function, vlroute.DbtMacro>
---@field runaways table<vlroute.DbtMacro, vlroute.TemplateFault> # those that reached a limit, and are not run again
---@field effects table<vlroute.Outline|string, vlroute.DbtEffects> # of what was skipped, or of a macro by its name
---@field private functions table<vlroute.DbtMacro, function>
---@field private templates table<string, vlroute.Statement> # of variables, by their text
local Context = {}
Context.__index = Context

-- The adapters that build on another, and so use its macros.
local PARENTS = { redshift = "postgres", databricks = "spark", synapse = "fabric", materialize = "postgres" }

---@param macro vlroute.DbtMacro
---@return function
function Context:function_of(macro)
  if self.functions[macro] then
    return self.functions[macro]
  end
  local callee = raw(function(arguments, run)
    local statement = Macros.statement(macro)
    if not statement or self.runaways[macro] then
      error(self.runaways[macro] or macro.fault)
    end
    run.outermost = run.depth == 0 and macro or run.outermost
    local text = run:call_macro(statement, macro.origin.file, self.scope, arguments)
    run.outermost = run.depth > 0 and run.outermost or nil
    if run.jump then
      text, run.jump = run.returned, nil
    end
    return text
  end)
  self.functions[macro], self.macro_of[callee] = callee, macro
  return callee
end

---@param package string? # without one: the context's own, then the root project, then dbt
---@param name string
---@return function?
function Context:find(package, name)
  local by_package = self.macros.by_package
  local macro = (by_package[package or self.package] or NONE)[name]
    or not package and by_package[self.macros.root][name]
  return macro and self:function_of(macro) or (package or "dbt") == "dbt" and self.builtin[name] or nil
end

---@param name string
---@param namespace string?
---@return any # a macro, or an unknown
function Context:dispatch(name, namespace)
  local macros, adapter = self.macros, tostring(self.settings.target.type)
  local written, order = macros.search_orders[namespace], { false }
  if written and written[1] then
    order = tables.map(written, function(node)
      return values.text(scopes.render(node:plain(), macros.importer.scope))
    end)
  elseif namespace == "dbt" or macros.packages[namespace] or namespace and macros.declares_packages then
    order = { macros.root, namespace }
  end
  for i, package in ipairs(order) do
    if package and package ~= "dbt" and not macros.packages[package] then
      if macros.declares_packages and package:find("^[%a_][%w_]*$") then
        return values.unknown({
          template_fault = ("%s, which is not installed, may override %s"):format(package, name),
          origin = written and written[i] and written[i]:origin(),
          is_foreign = true,
        })
      end
    end
    for _, prefix in ipairs({ adapter, PARENTS[adapter] or adapter, "default" }) do
      local found = self:find(package or nil, prefix .. "__" .. name)
      if found then
        return found
      end
    end
  end
  return values.unknown("only dbt knows " .. name)
end

---Renders a text within the run at hand, so that a ref() in it counts.
---@param text string
---@param run vlroute.TemplateRun
---@return any
function Context:render(text, run)
  if not text:find("{[{%%#]") then
    return text
  end
  budget.items(#text)
  self.templates[text] = self.templates[text]
    or { names = NONE, keywords = NONE, body = parse(text:gsub("\n$", ""), "", nil), is_inline = true }
  return run:call_macro(self.templates[text], run.file, self.scope, { n = 0 })
end

---@param hides_secrets boolean # or else a mask stands for one
function Context:add_settings(hides_secrets)
  local members, settings, rendering = self.members, self.settings, {}
  ---@param name string
  ---@param value any
  ---@param fault vlroute.TemplateFault?
  local function checked(name, value, fault)
    if hides_secrets and value == secrets.MASK then
      return values.unknown(("%s is a secret, which must not decide a name"):format(name))
    end
    return fault and values.unknown(fault) or value
  end
  members.env_var = signed("var default", function(name, default)
    if default == json.null then -- to dbt, that is no default
      default = nil
    end
    return checked(name, values.attempt(settings.env_var, values.text(name), default))
  end, true)
  local look_up = signed("var_name default", function(name, default)
    local value = scopes.variable(settings, values.text(name))
    if value == nil then
      return { default == nil and values.unknown(("the variable %s is not set"):format(name)) or default }
    end
    return { checked(name, value), name = type(value) == "string" and name }
  end, true)
  local var = raw(function(arguments, run)
    local found = functions.call(look_up, arguments, run)
    if not found.name or type(found[1]) ~= "string" then
      return found[1]
    elseif rendering[found.name] == run then
      values.fail("the variable %s is defined by itself", found.name)
    end
    rendering[found.name] = run
    local text = self:render(found[1], run)
    rendering[found.name] = nil
    return text
  end)
  local has_var = signed("var_name", function(name)
    return scopes.variable(settings, name) ~= nil
  end)
  members.var = values.object("var", { __call = var, has_var = has_var })
end

function Context:add_adapter()
  local choose = signed("macro_name macro_namespace", function(name, namespace)
    return { name .. "", type(namespace) == "string" and namespace or nil }
  end)
  local adapter = {
    type = signed("", function()
      return self.settings.target.type
    end),
    dispatch = raw(function(arguments, run)
      local name, namespace = table.unpack(functions.call(choose, arguments, run))
      local chosen = self:dispatch(name, namespace)
      if values.doubts[chosen] and run.watcher then
        run.watcher:may_call(name, values.doubts[chosen], run)
      end
      return chosen
    end),
  }
  self.members.adapter = values.object("adapter", adapter, function(name)
    return values.unknown(("adapter.%s needs dbt or the warehouse"):format(name))
  end)
end

---@param name string
---@return any
function Context:look_up(name)
  local macros = self.macros
  if macros.packages[name] or name == "dbt" then
    return self:find(nil, name) or values.object(name, {}, function(macro)
      return self:find(name, macro)
    end)
  end
  local found = self:find(nil, name) or self.members[name]
  if found == nil then
    found = helpers[name] or globals[name]
    return found or values.unknown({ template_fault = "only dbt knows " .. name, name = name })
  end
  return found
end

---@param macros vlroute.DbtMacros
---@param package string
---@param members vlroute.Scope # those that differ between a model and a naming macro
---@param hides_secrets boolean
---@return vlroute.DbtMacroContext
function Context.new(macros, package, members, hides_secrets)
  local self = setmetatable({
    macros = macros,
    package = package,
    members = members,
    macro_of = {},
    runaways = {},
    effects = setmetatable({}, { __mode = "k" }),
    functions = {},
    templates = {},
  }, Context)
  self.settings = macros:settings(package)
  local target = self.settings.target
  self.builtin = builtin(target, function(name, namespace)
    return self:dispatch(name, namespace)
  end)
  self.scope = setmetatable({}, {
    __index = function(scope, name)
      scope[name] = self:look_up(name)
      return scope[name]
    end,
  })
  members.target, members.env, members.project_name = target, target, macros.root
  members.execute = members.execute or false
  members.database, members.schema = members.database or target.database, members.schema or target.schema
  members.builtins = values.object("builtins", {}, function(name)
    return members[name] or helpers[name]
  end)
  members.context = values.object("context", {
    get = signed("key default", function(name)
      return self.scope[name .. ""]
    end),
  }, function(name)
    return self.scope[name]
  end)
  members.render = raw(function(arguments, run)
    return self:render(values.text(arguments[1]), run)
  end)
  self:add_settings(hides_secrets)
  self:add_adapter()
  return self
end

---@param file string
---@param statements vlroute.Statement[]
---@return vlroute.TemplateRun
function Context.run(file, statements)
  local run = Run.new(file, statements)
  run.filters, run.hides_macros = jinja.TEXT_FILTERS, true
  return run
end

return Context
