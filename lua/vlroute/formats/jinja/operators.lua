-- Python's operators, subscripts and slices.
local budget = require("vlroute.formats.jinja.budget")
local format = require("vlroute.formats.jinja.format")
local tables = require("vlroute.base.tables")
local values = require("vlroute.formats.jinja.values")

local is_list = values.is_list

local operators = {}

---@param left string
---@param right string
---@return string
local function concatenate(left, right)
  budget.text(#left + #right)
  return left .. right
end

---@param name string
---@param calculate fun(a: number, b: number): number
---@return fun(a: any, b: any): number
local function arithmetic(name, calculate)
  return function(a, b)
    a, b = values.as_number(a), values.as_number(b)
    if not math.type(a) or not math.type(b) or b == 0 and name:find("[/%%]") then
      values.fail("%s cannot be used on these values", name)
    end
    local size = math.abs(calculate(a + 0.0, b))
    if size ~= size or size >= (math.type(a + b) == "integer" and 2 ^ 62 or math.huge) then -- Python's do not wrap
      values.fail("a number grows too large")
    end
    return calculate(a, b)
  end
end

local add = arithmetic("+", function(a, b)
  return a + b
end)
local multiply = arithmetic("*", function(a, b)
  return a * b
end)
local remainder = arithmetic("%", function(a, b)
  return a % b
end)

---@param sequence string|any[]
---@param times integer
---@return string|any[]
local function repeated(sequence, times)
  times = #sequence == 0 and 0 or math.max(times, 0)
  if type(sequence) == "string" then
    budget.text(#sequence * (times + 0.0))
    return sequence:rep(times)
  end
  budget.items(#sequence * (times + 0.0))
  local list = tables.list()
  for _ = 1, times do
    tables.extend(list, sequence)
  end
  return values.is_tuple(sequence) and values.tuple(list) or list
end

---@param a any
---@param b any
---@return boolean
function operators.less(a, b)
  a, b = values.as_number(values.bounded(a)), values.as_number(values.bounded(b))
  if is_list(a) and is_list(b) then
    for i = 1, math.min(#a, #b) do
      if not values.equal(a[i], b[i]) then
        return operators.less(a[i], b[i])
      end
    end
    return #a < #b
  elseif type(a) ~= type(b) or type(a) ~= "string" and type(a) ~= "number" then
    values.fail("< and > cannot be used on these values")
  end
  budget.pass(a)
  return a < b
end

---@type table<string, fun(left: any, right: any): any>
operators.binary = {
  ["=="] = values.equal,
  ["!="] = function(a, b)
    return not values.equal(a, b)
  end,
  ["<"] = operators.less,
  [">"] = function(a, b)
    return operators.less(b, a)
  end,
  ["<="] = function(a, b)
    return not operators.less(b, a)
  end,
  [">="] = function(a, b)
    return not operators.less(a, b)
  end,
  ["in"] = function(item, container)
    return values.contains(container, item)
  end,
  ["not in"] = function(item, container)
    return not values.contains(container, item)
  end,
  ["~"] = function(a, b)
    return concatenate(values.text(a), values.text(b))
  end,
  ["+"] = function(a, b)
    if type(a) == "string" and type(b) == "string" then
      return concatenate(a, b)
    elseif is_list(a) and is_list(b) then
      budget.items(#a + #b)
      return values.is_tuple(a) and values.tuple(tables.join(a, b)) or tables.join(a, b)
    end
    return add(a, b)
  end,
  ["*"] = function(a, b)
    if math.type(a) == "integer" then
      a, b = b, a
    end
    return (type(a) == "string" or is_list(a)) and math.type(b) == "integer" and repeated(a, b) or multiply(a, b)
  end,
  ["%"] = function(a, b)
    return type(a) == "string" and format.percent(a, b) or remainder(a, b)
  end,
  ["-"] = arithmetic("-", function(a, b)
    return a - b
  end),
  ["/"] = arithmetic("/", function(a, b)
    return a / b
  end),
  ["//"] = arithmetic("//", function(a, b)
    return a // b
  end),
  ["**"] = arithmetic("**", function(a, b)
    local power = a ^ b
    if math.type(a + b) ~= "integer" or b < 0 then
      return power
    end
    return math.abs(power) < 2 ^ 53 and math.tointeger(power) or values.fail("a number grows too large")
  end),
}

---@param object any
---@param key any
---@return any
function operators.index(object, key)
  if object == nil then
    values.fail("%s is asked of something undefined", values.text(key))
  elseif values.is_generator(object) then
    return nil
  elseif type(object) == "string" or is_list(object) then
    local at = values.as_number(key)
    local items = math.type(at) == "integer" and values.items(object)
    if items then
      return items[at < 0 and #items + at + 1 or at + 1]
    end
  elseif type(object) == "table" then
    return values.get(object, key)
  elseif type(object) == "function" then -- the real one may be an object with fields
    values.fail("vlroute does not know the %s of a function", values.text(key))
  end
end

---@param object any
---@param first any # each of these is a whole number, None or nil
---@param last any
---@param step any
---@return any
function operators.slice(object, first, last, step)
  if type(object) ~= "string" and not is_list(object) then
    values.fail("only a text or a list can be sliced")
  end
  local items = values.items(object)
  ---@param bound any
  ---@return integer?
  local function whole(bound)
    if not values.equal(values.or_none(bound), values.or_none(nil)) then
      return math.type(bound) == "integer" and bound or values.fail("a slice takes whole numbers")
    end
  end
  step = whole(step) or 1
  local low = step > 0 and 0 or step < 0 and -1 or values.fail("a slice's step is 0")
  local high = #items + low
  ---@param at integer?
  local function position(at)
    return at and math.min(math.max(at < 0 and #items + at or at, low), high)
  end
  first = position(whole(first)) or step > 0 and low or high
  last = position(whole(last)) or step > 0 and high or low
  budget.items(#items)
  local slice = tables.list()
  for at = first, step > 0 and last - 1 or last + 1, step do
    slice[#slice + 1] = items[at + 1]
  end
  return type(object) == "string" and table.concat(slice) or values.is_tuple(object) and values.tuple(slice) or slice
end

return operators
