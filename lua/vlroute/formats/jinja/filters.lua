-- Jinja's filters.
local budget = require("vlroute.formats.jinja.budget")
local format = require("vlroute.formats.jinja.format")
local functions = require("vlroute.formats.jinja.functions")
local json = require("vlroute.native.json")
local methods = require("vlroute.formats.jinja.methods")
local operators = require("vlroute.formats.jinja.operators")
local strings = require("vlroute.formats.jinja.strings")
local tables = require("vlroute.base.tables")
local tests = require("vlroute.formats.jinja.tests")
local values = require("vlroute.formats.jinja.values")

local signed, text = functions.signed, values.text

---@type table<string, function>
local filters = {}

---@param subject any
---@param is_any_order boolean?
---@return any[] # a new list
local function list_of(subject, is_any_order)
  local items = values.items(subject, is_any_order)
  budget.items(#items)
  return tables.join(items)
end

---@param item any
---@param path any # names or numbers, with dots between them; nil for the item itself
---@return any
local function attribute_of(item, path)
  if path ~= nil and type(path) ~= "string" and (math.type(path) ~= "integer" or path < 0) then
    values.fail("an attribute is named by a text or a number")
  end
  for key in (path == nil and "" or text(path)):gmatch("[^.]+") do
    budget.spend(1)
    local found = operators.index(item, key:find("^%d+$") and tonumber(key) or key)
    item = found == nil and methods.find(item, key) and values.fail("%s is a method", key) or found
  end
  return item
end

---What a list is sorted or told apart by.
---@param is_case_sensitive any
---@param path any
---@return fun(item: any): any
local function key_by(is_case_sensitive, path)
  if text(path):find(",") then
    values.fail("vlroute sorts by one attribute only")
  end
  return function(item)
    local key = attribute_of(item, path)
    budget.pass(key)
    return type(key) == "string" and not values.is_true(is_case_sensitive) and strings.lower(key) or key
  end
end

filters.string = signed("value", text)

filters.list = signed("value", list_of)

filters.safe = filters.string

filters.tojson = signed("value", function(subject)
  return format.json(subject, true):gsub("[<>&']", function(character)
    return ("\\u%04x"):format(character:byte())
  end)
end)

filters.default = signed("value default_value boolean", function(subject, ...)
  local default, if_false = ...
  if not values.doubts[subject] and (subject == nil or values.is_true(if_false) and not values.is_true(subject)) then
    return (select("#", ...) == 0 or default == nil and if_false ~= nil) and "" or default
  end
  return subject
end, true)

---@param subject any
---@return number?
local function number_of(subject)
  subject = values.as_number(values.bounded(subject))
  if type(subject) ~= "string" then
    return math.type(subject) and subject
  elseif subject:find("%d_%d") or subject:find("[\128-\255]") or subject:lower():find("^%s*[-+]?[in][na][fn]") then
    values.fail("vlroute does not read %s as a number", values.repr(subject))
  end
  return not subject:find("[xX]") and tonumber(subject) or nil
end

filters.int = signed("value default", function(subject, default)
  local number = number_of(subject)
  if number then
    return math.tointeger(number - math.fmod(number, 1)) or values.fail("a number grows too large")
  end
  return default == nil and (values.is_traced(subject) and subject or 0) or default
end)

filters.float = signed("value default", function(subject, default)
  local number = number_of(subject)
  return number and number + 0.0 or default == nil and (values.is_traced(subject) and subject or 0.0) or default
end)

filters.abs = signed("value", function(number)
  return math.abs(math.type(number) and number)
end)

filters.join = signed("value d attribute", function(subject, separator, path)
  return strings.join(
    text(separator),
    tables.map(values.items(subject), function(item)
      return text(attribute_of(item, path))
    end)
  )
end)

filters.length = signed("value", function(subject)
  return #values.items(subject, true)
end)

filters.first = signed("value", function(subject)
  return values.items(subject)[1]
end)

filters.last = signed("value", function(subject)
  local items = values.items(subject)
  return items[#items]
end)

filters.reverse = signed("value", function(subject)
  local reversed = operators.slice(type(subject) == "string" and subject or list_of(subject), nil, nil, -1)
  return type(subject) == "string" and reversed or values.generator(reversed)
end)

filters.sort = signed("value reverse case_sensitive attribute", function(subject, is_reversed, ...)
  return methods.sort(list_of(subject, true), key_by(...), values.is_true(is_reversed))
end)

filters.dictsort = signed("value case_sensitive by reverse", function(dict, is_case_sensitive, by, is_reversed)
  local key_of = key_by(is_case_sensitive, by == "value" and 1 or 0)
  return methods.sort(methods.dicts.items(dict, by ~= "value"), key_of, values.is_true(is_reversed))
end)

for name, is_reversed in pairs({ min = false, max = true }) do
  filters[name] = signed("value case_sensitive attribute", function(subject, ...)
    return methods.sort(list_of(subject), key_by(...), is_reversed)[1]
  end)
end

filters.unique = signed("value case_sensitive attribute", function(subject, ...)
  local key_of, seen = key_by(...), {}
  return values.generator(tables.filter(list_of(subject), function(item)
    local key = values.repr(values.as_number(key_of(item))):gsub("%.0$", "")
    local is_new = not seen[key]
    seen[key] = true
    return is_new
  end))
end)

filters.sum = signed("value attribute start", function(subject, path, sum)
  sum = sum or 0
  for _, item in ipairs(list_of(subject)) do
    sum = operators.binary["+"](sum, values.bounded(attribute_of(item, path)))
  end
  return sum
end)

filters.items = signed("value", function(dict)
  return values.generator(methods.dicts.items(dict or {}))
end)

filters.attr = signed("value name", function(subject, name)
  return not values.object_name(subject) and values.fail("vlroute's attr takes only dbt's objects") or subject[name]
end)

filters.title = signed("value", function(subject)
  return (text(subject):gsub("[^-%s({[<]+", strings.capitalize))
end)

filters.indent = signed("value width first", function(subject, width, is_first_too)
  local margin = type(width) == "string" and width or operators.binary["*"](" ", width or 4)
  local lines = strings.splitlines(subject .. "\n")
  for i, line in ipairs(lines) do
    budget.text(#margin)
    lines[i] = (i > 1 and line ~= "" or i == 1 and values.is_true(is_first_too)) and margin .. line or line
  end
  return strings.join("\n", lines)
end)

filters.truncate = signed("s length killwords end leeway", function(subject, length, cuts_words, ending, leeway)
  length, ending, leeway = length or 255, ending or "...", leeway ~= json.null and leeway or 5
  local room = length - #values.items(ending .. "")
  if type(subject) ~= "string" or room < 0 or leeway < 0 then
    values.fail("truncate takes a text, and a length that has room for its ending")
  elseif #values.items(subject) <= length + leeway then
    return subject
  end
  local kept = operators.slice(subject, nil, room)
  return (not values.is_true(cuts_words) and kept:match("^(.*) ") or kept) .. ending
end)

filters.format = functions.raw(function(arguments)
  local given = arguments.named or values.tuple(table.move(arguments, 2, arguments.n, 1, {}))
  return format.percent(text(arguments[1]), given)
end)

filters.replace = signed("value old new count", function(subject, old, new, count)
  return strings.replace(text(subject), text(old), new, count ~= json.null and count or nil)
end)

for filter, method in pairs({ lower = "lower", upper = "upper", capitalize = "capitalize", trim = "strip" }) do
  filters[filter] = signed(filter == "trim" and "value chars" or "value", function(subject, ...)
    return strings[method](text(subject), ...)
  end)
end

---Calls the filter or test that an argument names, with the arguments after that one.
---@param known table<string, function>
---@param subject any
---@param arguments vlroute.Arguments
---@param place integer
---@param run vlroute.TemplateRun
---@return any
local function call_named(known, subject, arguments, place, run)
  local callee = known[arguments[place]] or values.fail("vlroute has no filter or test %s", text(arguments[place]))
  local passed = { subject, n = arguments.n - place + 1, names = arguments.names, named = arguments.named }
  return functions.call(callee, table.move(arguments, place + 1, arguments.n, 2, passed), run)
end

filters.map = functions.raw(function(arguments, run)
  local named = arguments.named or {}
  return values.generator(tables.map(list_of(arguments[1]), function(item)
    if arguments.n > 1 then
      return values.defined(call_named(filters, item, arguments, 2, run))
    end
    local found = attribute_of(item, values.defined(named.attribute))
    return values.defined(found == nil and named.default or found)
  end))
end)

for name, is_kept in pairs({ select = true, reject = false, selectattr = true, rejectattr = false }) do
  local place = name:find("attr") and 3 or 2
  filters[name] = functions.raw(function(arguments, run)
    return values.generator(tables.filter(list_of(arguments[1]), function(item)
      local subject = attribute_of(item, place == 3 and values.or_none(arguments[2]) or nil)
      if arguments.n >= place then
        subject = call_named(tests, subject, arguments, place, run)
      end
      return values.is_true(subject) == is_kept
    end))
  end)
end

filters.d, filters.count = filters.default, filters.length

-- dbt's own.
filters.is_list = signed("value", function(subject)
  return values.is_list(subject) and not values.is_tuple(subject)
end)

filters.as_text = filters.string

filters.as_number = signed("value", function(subject)
  return tonumber(text(subject)) or values.fail("as_number is given what is no number")
end)

local BOOLEANS = { ["true"] = true, ["false"] = false }
filters.as_bool = signed("value", function(subject)
  local boolean = BOOLEANS[text(subject):lower()]
  return boolean == nil and values.fail("as_bool is given what is neither true nor false") or boolean
end)

filters.as_native = signed("value", function(subject)
  if type(subject) ~= "string" then
    return subject
  elseif subject == "True" or subject == "False" then
    return subject == "True"
  elseif subject == "None" then
    return json.null
  elseif subject:find("^%s*[[({'\"]") then
    values.fail("vlroute's as_native reads only numbers, booleans and plain text")
  end
  return tonumber(subject) or subject
end)

return filters
