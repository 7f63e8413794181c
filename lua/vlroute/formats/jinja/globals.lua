-- The functions that every Jinja template has.
local budget = require("vlroute.formats.jinja.budget")
local functions = require("vlroute.formats.jinja.functions")
local methods = require("vlroute.formats.jinja.methods")
local tables = require("vlroute.base.tables")
local values = require("vlroute.formats.jinja.values")

---@type vlroute.Scope
local globals = {}

globals.range = functions.signed("start stop step", function(first, last, step)
  if last == nil then
    first, last = 0, first
  end
  step = step or 1
  if math.type(first + last + step) ~= "integer" or step == 0 then
    values.fail("range takes whole numbers")
  end
  budget.items(math.max((last + 0.0 - first) / step, 0))
  local numbers = tables.list()
  for number = first, step > 0 and last - 1 or last + 1, step do
    numbers[#numbers + 1] = number
  end
  return numbers
end)

globals.dict = functions.raw(function(arguments)
  local dict = values.dict()
  methods.dicts.update({ dict, arguments[1], names = arguments.names, named = arguments.named })
  return dict
end)

-- A namespace has no methods, so `ns.items` is whatever was put there.
globals.namespace = functions.raw(function(arguments)
  return setmetatable(globals.dict(arguments), methods.Namespace)
end)

return globals
