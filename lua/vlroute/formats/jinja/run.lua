-- Runs a template's statements, and the macros that it calls.
--
-- Where an unknown value decides what runs, that part is *skipped*: all that it might have set, changed or printed
-- becomes unknown, and the run goes on.
local budget = require("vlroute.formats.jinja.budget")
local evaluate = require("vlroute.formats.jinja.evaluate")
local functions = require("vlroute.formats.jinja.functions")
local limits = require("vlroute.base.limits")
local methods = require("vlroute.formats.jinja.methods")
local outline = require("vlroute.formats.jinja.outline")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")
local values = require("vlroute.formats.jinja.values")

local doubts, UNDEFINED = values.doubts, values.UNDEFINED
local NONE = {}

---Is told of the calls that a run could not follow.
---@class vlroute.TemplateWatcher
---@field skipped fun(self: any, outline: vlroute.Outline, fault: vlroute.TemplateFault, run: table, scope: vlroute.Scope)
---@field may_call fun(self: any, name: string, fault: vlroute.TemplateFault, run: vlroute.TemplateRun)
---@field called fun(self: any, call: vlroute.Expression, fault: vlroute.TemplateFault, run: vlroute.TemplateRun)

---The pieces of text that were printed.
---@class vlroute.TemplateOutput
---@field [integer] string
---@field bytes integer
---@field doubt vlroute.TemplateFault? # why some of it is unknown
---@field note fun(text: string, line: integer, is_literal: boolean)? # is told of each piece

---@class vlroute.TemplateRun
---@field file string # this and the next two are of the statement at hand
---@field line integer
---@field unit table # the template or the macro, with its `body`. One that `is_inline` has no lines of its own.
---@field output vlroute.TemplateOutput? # nil if nobody reads it
---@field depth integer # of macros
---@field outermost any # for the caller to note the macro that the template itself is calling
---@field filters table<string, function> # that stand in for the usual ones
---@field watcher vlroute.TemplateWatcher? # with one, a fault only skips the statement or the argument that has it
---@field hides_macros boolean? # as dbt does with those that a template defines for itself
---@field print (fun(node: vlroute.Expression, scope: vlroute.Scope, run: vlroute.TemplateRun): any)?
---@field jump ("break"|"continue"|"return"|"maybe break"|"maybe return")? # while statements are being left
---@field returned any # for a jump that is not certain, an unknown
local Run = {}
Run.__index = Run

---@param file string
---@param statements vlroute.Statement[]
---@return vlroute.TemplateRun
function Run.new(file, statements)
  return setmetatable({ file = file, line = 1, unit = { body = statements }, depth = 0, filters = NONE }, Run)
end

---@param fault vlroute.TemplateFault
---@return vlroute.TemplateFault # with a place, which is here if it had none
function Run:placed(fault)
  return fault.origin and fault
    or tables.merge(fault, { origin = { file = self.file, line = self.line }, name = false })
end

---@param value any
---@param is_literal boolean # it is the template's own text
function Run:write(value, is_literal)
  local output = self.output
  if not output or self.jump then
    return
  elseif doubts[value] then
    output.doubt = output.doubt or self:placed(doubts[value])
    return
  end
  local text, fault = value, nil
  if type(value) ~= "string" then
    text, fault = values.attempt(values.text, value)
  end
  if fault then
    return self:write(values.unknown(fault), false)
  end
  output.bytes = output.bytes + #text
  budget.text(output.bytes > limits.jinja_bytes and output.bytes or #text)
  output[#output + 1] = text
  if output.note then
    output.note(text, self.line, is_literal)
  end
end

---@param statements vlroute.Statement[]
---@param scope vlroute.Scope
---@return any # their text, or an unknown
function Run:capture(statements, scope)
  local outer, output = self.output, { bytes = 0 }
  self.output = output
  self:statements(statements, scope)
  self.output = outer
  return output.doubt and values.unknown(output.doubt) or table.concat(output)
end

---@param scope vlroute.Scope
---@return vlroute.Scope
local function within(scope)
  return setmetatable({}, { __index = scope })
end

---@param scope vlroute.Scope
---@param name string
---@return vlroute.Scope? # the one that holds this variable, if the template has set it
local function holder_of(scope, name)
  while type(scope) == "table" and rawget(scope, name) == nil do
    scope = (getmetatable(scope) or NONE).__index
  end
  return type(scope) == "table" and scope or nil
end

---@param node table # a statement or an expression that may or may not have run
---@param scope vlroute.Scope
---@param fault vlroute.TemplateFault
---@return table unknown
function Run:skip(node, scope, fault)
  fault = self:placed(fault)
  local found, unknown = outline(node), values.unknown(fault)
  if self.watcher then
    self.watcher:skipped(found, fault, self, scope)
  end
  for name in pairs((found.calls[1] or found.sets_field) and found.read or NONE) do
    local holder = holder_of(scope, name)
    if holder and (values.is_list(holder[name]) or values.is_dict(holder[name])) then
      values.spoil(holder[name], fault) -- a method or a macro may have changed it
      holder[name] = unknown
    end
  end
  for name in pairs(node.type ~= "for" and found.assigned or NONE) do
    scope[name] = unknown
  end
  if node.line and node.type ~= "set" and node.type ~= "do" and self.output then
    self.output.doubt = self.output.doubt or fault
  end
  if self.jump ~= "return" and (found.returns or found.breaks and self.jump ~= "maybe return") then
    self.jump, self.returned = found.returns and "maybe return" or "maybe break", unknown
  end
  return unknown
end

---Calls `work`, and skips the node if that meets a fault.
---@param work fun(node: any, scope: vlroute.Scope, run: vlroute.TemplateRun): any
---@param node table
---@param scope vlroute.Scope
---@return any
function Run:guard(work, node, scope)
  local file, line, unit, output, depth = self.file, self.line, self.unit, self.output, self.depth
  local ok, result = xpcall(work, problems.trace, node, scope, self)
  if ok then
    return result
  end
  local fault = self:placed(values.as_fault(result))
  self.file, self.line, self.unit, self.output, self.depth = file, line, unit, output, depth
  return fault.is_limit and depth > 0 and error(fault) or self:skip(node, scope, fault)
end

---@param callee table # an unknown
---@param call vlroute.Expression
---@param arguments vlroute.Arguments
---@return table unknown
function Run:call_unknown(callee, call, arguments)
  local fault = doubts[callee]
  if self.watcher then
    self.watcher:called(call, fault, self)
  end
  local placed = self:placed(fault)
  for i = 1, arguments.n do
    values.spoil(arguments[i], placed)
  end
  for name, value in pairs(arguments.named or NONE) do
    values.spoil(value, placed)
    if name == "caller" then
      error(placed) -- the body of this {% call %} may or may not run
    end
  end
  return values.unknown(placed)
end

---@param value any
---@return any
local function stored(value)
  return value == nil and UNDEFINED or value
end

---@param scope vlroute.Scope
---@param names string[]
---@param value any
local function assign(scope, names, value)
  local items = names[2] and not doubts[value] and values.items(value)
  if items and #items ~= #names then
    values.fail("%d values are given for %d names", #items, #names)
  end
  for i, name in ipairs(names) do
    if items then
      value = items[i]
    end
    scope[name] = stored(value)
  end
end

---@param macro vlroute.Statement
---@param arguments vlroute.Arguments
---@param scope vlroute.Scope # the macro's own
function Run:bind(macro, arguments, scope)
  local names, read = macro.names, outline(macro).read
  for i = 1, math.min(#names, arguments.n) do
    scope[names[i]] = stored(arguments[i])
  end
  if read.varargs then
    scope.varargs = values.tuple({})
    for i = #names + 1, arguments.n do
      scope.varargs[i - #names] = values.defined(arguments[i])
    end
  elseif arguments.n > #names then
    values.fail("the macro %s is given too many arguments", macro.text or "caller")
  end
  scope.kwargs = rawget(scope, "kwargs") or read.kwargs and values.dict() or nil
  for _, name in ipairs(arguments.names or NONE) do
    if rawget(scope, name) == nil and (name == "caller" or values.position(names, name)) then
      scope[name] = stored(arguments.named[name])
    elseif read.kwargs and values.is_dict(scope.kwargs) then
      values.put(scope.kwargs, name, values.defined(arguments.named[name]))
    else
      values.fail("the macro %s takes no argument %s here", macro.text or "caller", name)
    end
  end
  for _, default in ipairs(macro.keywords) do
    if rawget(scope, default.name) == nil then
      scope[default.name] = stored(evaluate(default.value, scope, self))
    end
  end
  for _, name in ipairs(names) do
    scope[name] = stored(rawget(scope, name))
  end
  scope.caller = read.caller and stored(rawget(scope, "caller")) or nil
end

---@param macro vlroute.Statement
---@param file string
---@param outer vlroute.Scope # where it was defined
---@param arguments vlroute.Arguments
---@return any # its text. What it passed to `return` is left for the caller to take.
function Run:call_macro(macro, file, outer, arguments)
  if self.depth >= limits.nesting then
    error({ template_fault = ("macros call each other more than %d deep"):format(limits.nesting), is_limit = true })
  end
  local scope, from_file, from_line, from_unit = within(outer), self.file, self.line, self.unit
  self.depth = self.depth + 1
  self:bind(macro, arguments, scope)
  self.file, self.unit = file, macro
  local text = self:capture(macro.body, scope)
  self.file, self.line, self.unit, self.depth = from_file, from_line, from_unit, self.depth - 1
  return text
end

---@param macro vlroute.Statement
---@param scope vlroute.Scope
---@return function
function Run:closure(macro, scope)
  local file = self.file
  return functions.raw(function(arguments, run)
    return run:call_macro(macro, file, scope, arguments)
  end)
end

---@type table<string, fun(statement: vlroute.Statement, scope: vlroute.Scope, run: vlroute.TemplateRun)>
local BY_TYPE = {}

function BY_TYPE.output(statement, scope, run)
  run:write((run.print or evaluate)(statement.value, scope, run), false)
end

BY_TYPE["do"] = function(statement, scope, run)
  evaluate(statement.value, scope, run)
end

BY_TYPE["if"] = function(statement, scope, run)
  local condition = evaluate(statement.value, scope, run)
  if doubts[condition] then
    statement.rest = statement.rest or { line = statement.line, body = statement.body, otherwise = statement.otherwise }
    run:skip(statement.rest, scope, doubts[condition])
  else
    run:statements(values.is_true(condition) and statement.body or statement.otherwise or NONE, scope)
  end
end

---@param items any[]
---@param i integer
---@return table
local function loop_at(items, i)
  return {
    index = i,
    index0 = i - 1,
    revindex = #items - i + 1,
    revindex0 = #items - i,
    first = i == 1,
    last = i == #items,
    length = #items,
    previtem = items[i - 1],
    nextitem = items[i + 1],
    depth = 1,
    depth0 = 0,
    cycle = function(...)
      return (select((i - 1) % select("#", ...) + 1, ...))
    end,
  }
end

BY_TYPE["for"] = function(statement, outer, run)
  local given = evaluate(statement.value, outer, run)
  statement.rest = statement.rest or tables.merge(statement, { value = false, outline = false })
  if doubts[given] then
    run:skip(statement.rest, outer, doubts[given])
    return
  end
  local function enter(item)
    local scope = within(outer)
    budget.spend(1)
    assign(scope, statement.names, item)
    return scope
  end
  local items = values.items(given)
  items = statement.filter
      and tables.filter(items, function(item)
        return values.is_true(evaluate(statement.filter, enter(item), run))
      end)
    or items
  local uses_loop, has_finished_one = outline(statement).read.loop, false
  for i, item in ipairs(items) do -- as in Python, items that the body adds count too
    local scope = enter(item)
    scope.loop = uses_loop and loop_at(items, i) or nil
    run:statements(statement.body, scope)
    local jump = run.jump
    has_finished_one = has_finished_one or not jump
    run.jump = jump and jump:find("return") and jump or nil
    if jump and jump:find("maybe") then
      run:skip(statement.rest, outer, doubts[run.returned])
    end
    if jump == "break" then
      break
    elseif jump and jump ~= "continue" then
      return
    end
  end
  if not has_finished_one and statement.otherwise then
    run:statements(statement.otherwise, within(outer))
  end
end

---@param statement vlroute.Statement
---@param scope vlroute.Scope
---@param run vlroute.TemplateRun
---@return any
local function filtered_body(statement, scope, run)
  local text = run:capture(statement.body, within(scope))
  if not statement.filter then
    return text
  end
  return evaluate(statement.filter, setmetatable({ [""] = text }, { __index = scope }), run)
end

function BY_TYPE.set(statement, scope, run)
  local value
  if statement.body then
    value = filtered_body(statement, scope, run)
  else
    value = evaluate(statement.value, scope, run)
  end
  local namespace = statement.field and scope[statement.names[1]]
  if not statement.field then
    assign(scope, statement.names, value)
  elseif getmetatable(namespace) == methods.Namespace then
    values.put(namespace, statement.field, value)
  elseif not doubts[namespace] then
    values.fail("%s is no namespace", statement.names[1])
  end
end

function BY_TYPE.filter(statement, scope, run)
  run:write(filtered_body(statement, scope, run), false)
end

function BY_TYPE.with(statement, outer, run)
  local scope = within(outer)
  for i, name in ipairs(statement.names) do
    scope[name] = stored(evaluate(statement.items[i], outer, run))
  end
  run:statements(statement.body, scope)
end

function BY_TYPE.macro(statement, scope, run)
  if not run.hides_macros then
    scope[statement.text] = run:closure(statement, scope)
  end
end

function BY_TYPE.call(statement, outer, run)
  local scope = within(outer)
  scope[statement.value] = run:closure(statement, outer)
  run:write(evaluate(statement.value, scope, run), false)
end

BY_TYPE["break"] = function(statement, _, run)
  run.jump = statement.type --[[@as "break"|"continue"]]
end
BY_TYPE.continue = BY_TYPE["break"]

function BY_TYPE.block(statement)
  values.fail("vlroute does not render the tag %s", statement.text)
end

---@param statement vlroute.Statement
---@param scope vlroute.Scope
---@param run vlroute.TemplateRun
local function step(statement, scope, run)
  budget.spend(1)
  BY_TYPE[statement.type](statement, scope, run)
end

---@param statements vlroute.Statement[]
---@param scope vlroute.Scope
function Run:statements(statements, scope)
  for i = 1, #statements do
    local statement, jump = statements[i], self.jump
    self.line = self.unit.is_inline and self.line or statement.line
    if jump and not jump:find("maybe") then
      return
    elseif jump then
      self:skip(statement, scope, doubts[self.returned])
    elseif statement.type == "text" then
      self:write(statement.text, true)
    elseif self.watcher then
      self:guard(step, statement, scope)
    else
      step(statement, scope, self)
    end
  end
end

---Calls `work` within the limits, and catches its fault.
---@param work fun(run: vlroute.TemplateRun, ...): any
---@return any result
---@return vlroute.TemplateFault? # with its place; also if the result is not wholly known
function Run:attempt(work, ...)
  local _ <close> = budget.open()
  local result, fault = values.attempt(work, self, ...)
  if not fault then
    result, fault = values.attempt(values.bounded, result)
  end
  return result, fault and self:placed(fault)
end

return Run
