-- How a template calls a Lua function: where its keyword arguments go, and what becomes of unknown ones.
local budget = require("vlroute.formats.jinja.budget")
local tables = require("vlroute.base.tables")
local values = require("vlroute.formats.jinja.values")

local doubts = values.doubts

local functions = {}

---A call's arguments: the positional ones as a list, of which some may be undefined.
---@class vlroute.Arguments
---@field n integer
---@field [integer] any
---@field names string[]? # of the keyword arguments, in order
---@field named table<string, any>?

---@class vlroute.Signature
---@field places table<string, integer>
---@field most number
---@field takes_unknown boolean?
---@field is_raw boolean?

---@type table<function, vlroute.Signature>
local signatures = setmetatable({}, { __mode = "k" })

local UNSIGNED = { places = tables.by_word({ "name var var_name", "default" }), most = math.huge }
local RAW = { places = {}, most = math.huge, is_raw = true }

---Names a function's parameters.
---@generic F: function
---@param names string # with spaces between them
---@param body F
---@param takes_unknown boolean? # else an unknown argument makes the result unknown, without a call
---@return F
function functions.signed(names, body, takes_unknown)
  local places, most = {}, 0
  for name in names:gmatch("%S+") do
    most = most + 1
    places[name] = most
  end
  signatures[body] = { places = places, most = most, takes_unknown = takes_unknown }
  return body
end

---Marks a function that takes a call's arguments as they are, unknown ones too.
---@param body fun(arguments: vlroute.Arguments, run: vlroute.TemplateRun): any
---@return function
function functions.raw(body)
  signatures[body] = RAW
  return body
end

---@param arguments vlroute.Arguments
---@param signature vlroute.Signature
local function place_keywords(arguments, signature)
  local given = arguments.n
  for _, name in ipairs(arguments.names) do
    local place = signature.places[name] or values.fail("vlroute knows no argument %s", name)
    if place <= given then
      values.fail("the argument %s is given twice", name)
    end
    arguments[place], arguments.n = arguments.named[name], math.max(arguments.n, place)
  end
end

---@param callee function
---@param arguments vlroute.Arguments # it may be changed
---@param run vlroute.TemplateRun
---@return any
function functions.call(callee, arguments, run)
  local signature = signatures[callee] or UNSIGNED
  budget.spend(1)
  if signature.is_raw then
    return callee(arguments, run)
  elseif arguments.n > signature.most then
    values.fail("a call here has more arguments than vlroute knows")
  end
  for i = 2, (signature == UNSIGNED or signature.takes_unknown) and 0 or arguments.n do
    if arguments[i] == nil then -- it would pass for one that is left out
      values.fail("an argument here is undefined")
    end
  end
  if arguments.names then
    place_keywords(arguments, signature)
  end
  for i = 1, signature.takes_unknown and 0 or arguments.n do
    if doubts[arguments[i]] then
      return arguments[i]
    elseif type(arguments[i]) == "string" then
      budget.text(#arguments[i])
    end
  end
  local ok, result = pcall(callee, table.unpack(arguments, 1, arguments.n))
  if ok then
    return result
  end
  return type(result) == "table" and error(result) or values.fail("a call here has the wrong arguments")
end

return functions
