-- Jinja's tests: what may follow `is`.
local functions = require("vlroute.formats.jinja.functions")
local json = require("vlroute.native.json")
local operators = require("vlroute.formats.jinja.operators")
local strings = require("vlroute.formats.jinja.strings")
local tables = require("vlroute.base.tables")
local values = require("vlroute.formats.jinja.values")

local binary = operators.binary

---@param subject any
---@return any
local function no_object(subject)
  return values.object_name(subject) and values.bounded(subject) or subject
end

---@type table<string, fun(subject: any, ...): boolean>
local tests = {
  defined = function(subject)
    return subject ~= nil
  end,
  undefined = function(subject)
    return subject == nil
  end,
  none = function(subject)
    return subject == json.null or values.is_traced(subject)
  end,
  string = function(subject)
    return type(subject) == "string"
  end,
  boolean = function(subject)
    return type(subject) == "boolean"
  end,
  number = function(subject)
    return type(values.as_number(subject)) == "number"
  end,
  mapping = function(subject)
    if values.object_name(subject) and rawget(subject, "__is_mapping") ~= nil then
      return subject.__is_mapping
    end
    return values.is_dict(no_object(subject))
  end,
  iterable = function(subject)
    return subject == nil or type(subject) == "string" or values.is_list(subject) or values.is_dict(no_object(subject))
  end,
  callable = function(subject)
    return no_object(subject) == nil or type(subject) == "function"
  end,
  divisibleby = function(subject, divisor)
    return binary["%"](subject + 0, divisor) == 0
  end,
  sameas = function(subject, other)
    if other ~= json.null and type(other) ~= "boolean" then
      values.fail("vlroute's sameas takes only none, true and false")
    end
    return subject == other
  end,
}
tests.sequence = tests.iterable

for _, name in ipairs({ "integer", "float" }) do
  tests[name] = function(subject)
    return math.type(subject) == name
  end
end
for name, rest in pairs({ even = 0, odd = 1 }) do
  tests[name] = function(subject)
    return subject % 2 == rest
  end
end
for _, boolean in ipairs({ true, false }) do
  tests[tostring(boolean)] = function(subject)
    return subject == boolean
  end
end
for _, case in ipairs({ "lower", "upper" }) do
  tests[case] = function(subject)
    return strings["is" .. case](values.text(subject))
  end
end

local COMPARISONS = tables.by_word({
  ["=="] = "== eq equalto",
  ["!="] = "!= ne",
  ["<"] = "< lt lessthan",
  ["<="] = "<= le",
  [">"] = "> gt greaterthan",
  [">="] = ">= ge",
  ["in"] = "in",
})
for name, operator in pairs(COMPARISONS) do
  tests[name] = functions.signed("value other", binary[operator])
end

return tests
