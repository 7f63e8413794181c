-- Finds what a model's file passes to config(), without running its SQL's Jinja.
-- Whatever cannot be evaluated leaves in doubt only the keys and the variables that it might have set.
local evaluate = require("vlroute.formats.jinja.evaluate")
local expression = require("vlroute.formats.expression")
local line_counter = require("vlroute.formats.lines")
local python = require("vlroute.formats.python")
local scopes = require("vlroute.owners.dbt.scope")
local tables = require("vlroute.base.tables")
local values = require("vlroute.formats.jinja.values")

local calls = {}

---What a node's file tells dbt's parser: a list of settings, and what the node depends on.
---@class vlroute.DbtCalls
---@field [integer] vlroute.DbtSetting
---@field refs {name: string, package: string?, version: (string|number)?}[] # in the order of the calls; may repeat
---@field sources {source: string, table: string}[]
---@field incomplete vlroute.Problem? # why `refs` and `sources` may lack something: its `origin` and `message`

---@class vlroute.DbtWalker
---@field file string
---@field macros table<string, true> # those that call config()
---@field scope vlroute.Scope # the template's own variables, over dbt's
---@field doubted table<string, string> # why each of these variables is unknown
---@field settings vlroute.DbtCalls
local Walker = {}
Walker.__index = Walker

local BRANCHES = { "value", "filter", "object", "left", "right" }
local LISTS = { "body", "otherwise", "items", "keywords" }

---Visits a statement or an expression, and all that it holds.
---@param node table
---@param visit fun(node: table)
local function descend(node, visit)
  visit(node)
  for _, field in ipairs(node.type ~= "literal" and BRANCHES or {}) do
    if node[field] then
      descend(node[field], visit)
    end
  end
  for _, field in ipairs(LISTS) do
    for _, child in ipairs(node[field] or {}) do
      descend(child, visit)
    end
  end
end

---@param node table?
---@return boolean
local function is_config(node)
  return node ~= nil and node.type == "call" and node.object.type == "name" and node.object.name == "config"
end

---@param key string
---@param line integer
---@param value any
---@param fault vlroute.TemplateFault?
function Walker:set(key, line, value, fault)
  if type(value) == "function" then
    fault = { template_fault = "it is a function" }
  elseif not fault then
    value, fault = values.attempt(values.bounded, value)
  end
  local origin = { file = self.file, line = line }
  table.insert(self.settings, { key = key, value = value, origin = origin, doubt = fault and fault.template_fault })
end

---@param argument vlroute.Expression # a dict of settings
---@param line integer
function Walker:spread(argument, line)
  local given, fault = values.attempt(evaluate, argument, self.scope)
  if type(given) ~= "table" or tables.is_list(given) then
    return self:set("*", line, nil, fault or { template_fault = "config() takes keywords or a dict" })
  end
  for key, value in tables.sorted(given) do
    self:set(key, line, value)
  end
end

---@param call vlroute.Expression
---@param line integer
function Walker:configure(call, line)
  for _, item in ipairs(call.items) do
    self:spread(item, line)
  end
  for _, keyword in ipairs(call.keywords) do
    if keyword.name:find("^%*") then
      self:spread(keyword.value, line)
    else
      self:set(keyword.name, line, values.attempt(evaluate, keyword.value, self.scope))
    end
  end
end

---Doubts all that a statement might have set.
---@param statement vlroute.Statement
---@param fault vlroute.TemplateFault
function Walker:give_up(statement, fault)
  local line = statement.line
  self.settings.incomplete = self.settings.incomplete
    or { origin = { file = self.file, line = line }, message = fault.template_fault }
  ---@param name string
  local function doubt(name)
    self.scope[name] = nil
    self.doubted[name] = fault.template_fault
  end
  descend(statement, function(node)
    line = node.line or line
    if node.type == "set" then
      for _, name in ipairs(node.names) do
        doubt(name)
      end
    elseif node.type == "name" and type(rawget(self.scope, node.name)) == "table" then
      doubt(node.name) -- a method or a macro may have changed it
    elseif node.type == "call" and self.macros[node.object.name] then
      self:set("*", line, nil, { template_fault = ("the macro %s calls config()"):format(node.object.name) })
    elseif is_config(node) then
      for _, keyword in ipairs(node.keywords) do
        self:set(keyword.name:gsub("^%*+", "*"), line, nil, fault)
      end
      if node.items[1] then
        self:set("*", line, nil, fault)
      end
    end
  end)
end

---@param statement vlroute.Statement
function Walker:step(statement)
  if statement.type == "if" then
    local is_true = values.is_true(evaluate(statement.value, self.scope))
    self:run(is_true and statement.body or statement.otherwise or {})
  elseif statement.body or (statement.type == "set" and statement.names[2]) then
    values.fail("vlroute does not follow {%% %s %%} here", statement.text or statement.type)
  elseif is_config(statement.value) and not self.macros.config then
    self:configure(statement.value, statement.line)
  elseif statement.type == "set" then
    self.scope[statement.names[1]] = evaluate(statement.value, self.scope)
  else
    evaluate(statement.value, self.scope)
  end
end

---@param statements vlroute.Statement[]
function Walker:run(statements)
  for _, statement in ipairs(statements) do
    if statement.type ~= "text" then
      local _, fault = values.attempt(self.step, self, statement)
      if fault then
        self:give_up(statement, fault)
      end
    end
  end
end

---@param file string
---@param scope vlroute.Scope
---@param macros table<string, true>
---@return vlroute.DbtWalker
local function new_walker(file, scope, macros)
  local doubted = {}
  local function look_up(_, name)
    return doubted[name] and values.fail("%s", doubted[name]) or scope[name]
  end
  local own = setmetatable({}, { __index = look_up })
  local found = { refs = {}, sources = {} }
  function own.ref(first, second, version)
    table.insert(found.refs, { name = second or first, package = second and first, version = version })
  end
  function own.source(source, name)
    table.insert(found.sources, { source = source, table = name })
  end
  return setmetatable({ file = file, macros = macros, scope = own, doubted = doubted, settings = found }, Walker)
end

---Where the last call that could configure the model starts. The Jinja after it need not even be read.
---@param text string
---@param macros table<string, true>
---@return integer?
function calls.last(text, macros)
  local last
  for name in pairs(tables.merge(macros, { config = true })) do
    local at = text:find(name, 1, true)
    while at do
      if text:find("^%s*%(", at + #name) then
        last = math.max(last or 0, at)
      end
      at = text:find(name, at + 1, true)
    end
  end
  return last
end

---@param statements vlroute.Statement[]
---@param file string
---@param scope vlroute.Scope
---@param macros table<string, true>
---@return vlroute.DbtCalls
function calls.of_template(statements, file, scope, macros)
  local walker = new_walker(file, scope, macros)
  walker:run(statements)
  return walker.settings
end

---A Python model's dbt.config(), whose arguments dbt itself takes only as literals.
---@param text string
---@param file string
---@return vlroute.DbtCalls
function calls.of_python(text, file)
  local walker = new_walker(file, scopes.NOTHING, {})
  local line_at = line_counter(text)
  local positions = python.code(text):gmatch("%f[%w_]dbt%.config%s*()%(") --[[@as fun(): integer]]
  for at in positions do
    local line = line_at(at)
    local call, fault = values.attempt(function()
      local parser = expression.parser(text, at, function(_, message)
        values.fail("%s", message)
      end)
      return parser:arguments({})
    end)
    if fault then
      walker:set("*", line, nil, fault)
    else
      walker:configure(call, line)
    end
  end
  local reads = python.code(text):gmatch("%f[%w_]()dbt%.(%a+)%s*%(") --[[@as fun(): integer, string]]
  for at, name in reads do
    if name == "ref" or name == "source" then
      local call = expression.parser(text, at + #"dbt.", values.fail):postfix()
      while call.object.type ~= "name" do
        call = call.object
      end
      walker:run({ { type = "do", value = call, line = line_at(at) } })
    end
  end
  return walker.settings
end

return calls
