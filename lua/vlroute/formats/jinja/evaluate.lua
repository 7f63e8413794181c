-- Gives an expression its value.
local library = require("vlroute.formats.jinja.library")
local limits = require("vlroute.base.limits")
local tables = require("vlroute.base.tables")
local values = require("vlroute.formats.jinja.values")

---@alias vlroute.Scope table<string, any>

---@type table<string, fun(node: vlroute.Expression, scope: vlroute.Scope): any>
local BY_TYPE = {}

---@param node vlroute.Expression?
---@param scope vlroute.Scope
---@return any
local function evaluate(node, scope)
  return node and BY_TYPE[node.type](node, scope)
end

---@param left string
---@param right string
---@return string
local function concatenate(left, right)
  return #left + #right > limits.jinja_bytes and values.fail("the text grows too long") or left .. right
end

---@type table<string, fun(left: any, right: any): any>
local OPERATORS = {
  ["=="] = values.equal,
  ["!="] = function(left, right)
    return not values.equal(left, right)
  end,
  ["in"] = function(left, right)
    return values.contains(right, left)
  end,
  ["not in"] = function(left, right)
    return not values.contains(right, left)
  end,
  ["~"] = function(left, right)
    return concatenate(values.text(left), values.text(right))
  end,
}

---@param name string
---@param a any
---@param b any
---@return any
local function calculate(name, a, b)
  if name == "+" and type(a) == "string" and type(b) == "string" then
    return concatenate(a, b)
  elseif name == "+" and tables.is_list(a) and tables.is_list(b) and #a + #b <= limits.jinja_steps then
    return tables.join(a, b)
  elseif name:find("[<>]") and type(a) == type(b) and (type(a) == "string" or type(a) == "number") then
    local answers = { ["<"] = a < b, ["<="] = a <= b, [">"] = a > b, [">="] = a >= b }
    return answers[name]
  elseif type(a) ~= "number" or type(b) ~= "number" or (b == 0 and name:find("[/%%]")) then
    return values.fail("%s cannot be used on these values", name)
  elseif name == "//" then
    return a // b
  elseif name == "%" then
    return a % b
  end
  local answers =
    { ["+"] = a + b, ["-"] = a - b, ["*"] = a * b, ["/"] = a / b, ["**"] = math.tointeger(a ^ b) or a ^ b }
  return answers[name]
end

-- The place of each keyword argument, counting a filter's or a method's subject. No name has two.
local PLACES =
  tables.by_word({ "name var var_name", "default default_value d sep", "boolean maxsplit v version", "count" })

---Calls a function with a node's arguments.
---@param callee function
---@param node vlroute.Expression
---@param scope vlroute.Scope
---@param ... any # arguments that come first
---@return any
local function call(callee, node, scope, ...)
  local arguments = table.pack(...)
  for _, item in ipairs(node.items) do
    arguments.n = arguments.n + 1
    arguments[arguments.n] = evaluate(item, scope)
  end
  for _, keyword in ipairs(node.keywords) do
    local place = PLACES[keyword.name] or values.fail("vlroute knows no argument %s", keyword.name)
    arguments.n = math.max(arguments.n, place)
    arguments[place] = evaluate(keyword.value, scope)
  end
  local ok, result = pcall(callee, table.unpack(arguments, 1, arguments.n))
  if ok then
    return result
  elseif type(result) == "table" then
    error(result)
  end
  return values.fail("a call here has the wrong arguments")
end

---@param object any
---@param key any
---@return any
local function index(object, key)
  if math.type(key) == "integer" and (type(object) == "string" or tables.is_list(object)) then
    local items = values.items(object)
    return items[key < 0 and #items + key + 1 or key + 1]
  elseif type(object) == "table" then
    return object[values.text(key)]
  elseif object == nil then
    values.fail("%s is asked of something undefined", values.text(key))
  end
end

function BY_TYPE.literal(node)
  return node.value
end

function BY_TYPE.name(node, scope)
  return scope[node.name]
end

function BY_TYPE.attribute(node, scope)
  return index(evaluate(node.object, scope), node.name)
end

function BY_TYPE.index(node, scope)
  return index(evaluate(node.object, scope), evaluate(node.left, scope))
end

function BY_TYPE.slice(node, scope)
  local object = evaluate(node.object, scope)
  local items = values.items(object)
  ---@param bound vlroute.Expression?
  ---@param default integer
  local function position(bound, default)
    local at = bound and math.tointeger(evaluate(bound, scope)) or default
    return at < 0 and math.max(#items + at, 0) or math.min(at, #items)
  end
  local slice = tables.slice(items, position(node.left, 0) + 1, position(node.right, #items))
  return type(object) == "string" and table.concat(slice) or slice
end

function BY_TYPE.call(node, scope)
  local target = node.object
  local callee
  if target.type == "attribute" then
    local object = evaluate(target.object, scope)
    local method = (library.methods[type(object)] or {})[target.name]
    callee = index(object, target.name)
    if method and type(callee) ~= "function" then
      return call(method, node, scope, object)
    end
  else
    callee = evaluate(target, scope)
  end
  if type(callee) ~= "function" then
    values.fail("%s is no function that vlroute knows", target.name or "this")
  end
  return call(callee, node, scope)
end

function BY_TYPE.filter(node, scope)
  local known = library[node.type .. "s"][node.name] or values.fail("vlroute has no %s %s", node.type, node.name)
  return call(known, node, scope, evaluate(node.object, scope))
end
BY_TYPE.test = BY_TYPE.filter

function BY_TYPE.unary(node, scope)
  local operand = evaluate(node.object, scope)
  if node.name == "not" then
    return not values.is_true(operand)
  end
  return calculate("-", 0, operand)
end

function BY_TYPE.binary(node, scope)
  local left = evaluate(node.left, scope)
  if node.name == "and" or node.name == "or" then
    if values.is_true(left) == (node.name == "or") then
      return left
    end
    return evaluate(node.right, scope)
  elseif OPERATORS[node.name] then
    return OPERATORS[node.name](left, evaluate(node.right, scope))
  end
  return calculate(node.name, left, evaluate(node.right, scope))
end

BY_TYPE["if"] = function(node, scope)
  if values.is_true(evaluate(node.object, scope)) then
    return evaluate(node.left, scope)
  end
  return evaluate(node.right, scope)
end

function BY_TYPE.list(node, scope)
  return tables.map(node.items, function(item)
    return values.or_none(evaluate(item, scope))
  end)
end

function BY_TYPE.dict(node, scope)
  return values.dict(BY_TYPE.list(node, scope))
end

return evaluate
