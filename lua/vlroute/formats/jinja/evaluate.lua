-- Gives an expression its value.
local budget = require("vlroute.formats.jinja.budget")
local filters = require("vlroute.formats.jinja.filters")
local functions = require("vlroute.formats.jinja.functions")
local methods = require("vlroute.formats.jinja.methods")
local operators = require("vlroute.formats.jinja.operators")
local outline = require("vlroute.formats.jinja.outline")
local tables = require("vlroute.base.tables")
local tests = require("vlroute.formats.jinja.tests")
local values = require("vlroute.formats.jinja.values")

local doubts, UNDEFINED = values.doubts, values.UNDEFINED

---@alias vlroute.Scope table<string, any>

---@type table<string, fun(node: vlroute.Expression, scope: vlroute.Scope, run: vlroute.TemplateRun): any>
local BY_TYPE = {}

---@param node vlroute.Expression?
---@param scope vlroute.Scope
---@param run vlroute.TemplateRun? # none is needed for literals, names and operators
---@return any
local function evaluate(node, scope, run)
  return node and (
      BY_TYPE[node.type](node, scope, run --[[@as vlroute.TemplateRun]])
    )
end

---An argument or an item. In a run that goes on after faults, one of these leaves the others known.
---@param node vlroute.Expression
---@param scope vlroute.Scope
---@param run vlroute.TemplateRun
---@return any
local function part(node, scope, run)
  if node.type == "literal" then
    return node.value
  elseif run and run.watcher then
    return run:guard(evaluate, node, scope)
  end
  return evaluate(node, scope, run)
end

---@param arguments vlroute.Arguments
---@param name string
---@param value any
local function add_keyword(arguments, name, value)
  arguments.names, arguments.named = arguments.names or {}, arguments.named or {}
  table.insert(arguments.names, name)
  arguments.named[name] = value
end

---@param arguments vlroute.Arguments # holds those that come first
---@param node vlroute.Expression
---@param scope vlroute.Scope
---@param run vlroute.TemplateRun
---@return vlroute.Arguments
local function gather(arguments, node, scope, run)
  for _, item in ipairs(node.items) do
    arguments.n = arguments.n + 1
    arguments[arguments.n] = part(item, scope, run)
  end
  for _, keyword in ipairs(node.keywords) do
    local value = part(keyword.value, scope, run)
    if keyword.name == "*" then
      local items = values.items(value)
      budget.spend(#items)
      table.move(items, 1, #items, arguments.n + 1, arguments)
      arguments.n = arguments.n + #items
    elseif keyword.name == "**" then
      if not values.is_dict(value) then
        values.bounded(value)
        values.fail("** takes a dict")
      end
      for _, key in ipairs(values.keys(value, true)) do
        add_keyword(arguments, values.text(key), values.get(value, key))
      end
    else
      add_keyword(arguments, keyword.name, value)
    end
  end
  return arguments
end

function BY_TYPE.literal(node)
  return node.value
end

function BY_TYPE.name(node, scope, run)
  local value = scope[node.name]
  local doubt = doubts[value]
  if value == UNDEFINED then
    return nil
  elseif doubt and doubt.name == node.name and outline(run.unit).assigned[node.name] then
    return nil -- a variable of the template's own, which it has not set yet
  end
  return value
end

---@param method function
---@param object any
---@return function
local function bind(method, object)
  return functions.raw(function(arguments, run)
    table.move(arguments, 1, arguments.n, 2)
    arguments[1], arguments.n = object, arguments.n + 1
    return functions.call(method, arguments, run)
  end)
end

---@param node vlroute.Expression
---@param scope vlroute.Scope
---@param run vlroute.TemplateRun
---@return any
---@return any subject # if it is a method
local function attribute(node, scope, run)
  local object = evaluate(node.object, scope, run)
  if doubts[object] then
    return object
  end
  local method = methods.find(object, node.name)
  if method then
    return method, object
  end
  return operators.index(object, node.name), nil
end

function BY_TYPE.attribute(node, scope, run)
  local found, subject = attribute(node, scope, run)
  if subject and methods.changes[found] then -- a later call would not show whose method it is
    values.spoil(subject, { template_fault = ("the method %s is taken without being called"):format(node.name) })
  end
  return subject and bind(found, subject) or found
end

function BY_TYPE.index(node, scope, run)
  local object, key = evaluate(node.object, scope, run), evaluate(node.left, scope, run)
  return doubts[object] and object or doubts[key] and key or operators.index(object, key)
end

function BY_TYPE.slice(node, scope, run)
  local object = evaluate(node.object, scope, run)
  local first, last = evaluate(node.left, scope, run), evaluate(node.right, scope, run)
  local step = evaluate(node.step, scope, run)
  return doubts[object] and object or operators.slice(object, first, last, step)
end

function BY_TYPE.call(node, scope, run)
  local callee, subject = (node.object.type == "attribute" and attribute or evaluate)(node.object, scope, run)
  local arguments = gather({ subject, n = subject and 1 or 0 }, node, scope, run)
  if rawget(scope, node) then -- the body of a {% call %}
    add_keyword(arguments, "caller", scope[node])
  end
  if run.jump then
    return values.unknown("the macro has returned")
  elseif doubts[callee] then
    return run:call_unknown(callee, node, arguments)
  elseif type(callee) ~= "function" then
    callee = values.object_name(callee) and rawget(callee, "__call")
      or values.fail("%s is no function that vlroute knows", node.object.name or "this")
  end
  return functions.call(callee, arguments, run)
end

function BY_TYPE.filter(node, scope, run)
  local arguments = gather({ evaluate(node.object, scope, run), n = 1 }, node, scope, run)
  if doubts[arguments[1]] then
    return arguments[1]
  end
  local known = node.type == "test" and tests[node.name]
    or node.type == "filter" and (run.filters[node.name] or filters[node.name])
  return functions.call(known or values.fail("vlroute has no %s %s", node.type, node.name), arguments, run)
end
BY_TYPE.test = BY_TYPE.filter

function BY_TYPE.unary(node, scope, run)
  local operand = evaluate(node.object, scope, run)
  if doubts[operand] then
    return operand
  elseif node.name == "not" then
    return not values.is_true(operand)
  end
  return operators.binary["*"](operators.binary["-"](operand, 0), node.name == "-" and -1 or 1)
end

function BY_TYPE.binary(node, scope, run)
  local left = evaluate(node.left, scope, run)
  if node.name ~= "and" and node.name ~= "or" then
    local right = evaluate(node.right, scope, run)
    return doubts[left] and left or doubts[right] and right or operators.binary[node.name](left, right)
  elseif doubts[left] then
    return run:skip(node.right, scope, doubts[left])
  elseif values.is_true(left) == (node.name == "or") then
    return left
  end
  return evaluate(node.right, scope, run)
end

BY_TYPE["if"] = function(node, scope, run)
  local condition = evaluate(node.object, scope, run)
  if doubts[condition] then
    node.rest = node.rest or { left = node.left, right = node.right }
    return run:skip(node.rest, scope, doubts[condition])
  elseif values.is_true(condition) then
    return evaluate(node.left, scope, run)
  end
  return evaluate(node.right, scope, run)
end

function BY_TYPE.list(node, scope, run)
  local list = tables.list()
  budget.items(#node.items)
  for i, item in ipairs(node.items) do
    list[i] = part(item, scope, run)
    if list[i] == nil then
      list[i] = values.unknown("a list or a dict holds something undefined")
    end
  end
  return node.is_tuple and values.tuple(list) or list
end

function BY_TYPE.dict(node, scope, run)
  return values.dict(BY_TYPE.list(node, scope, run))
end

return evaluate
