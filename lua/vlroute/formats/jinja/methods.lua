-- Python's methods of lists and dicts, and which kind of value has which.
local budget = require("vlroute.formats.jinja.budget")
local functions = require("vlroute.formats.jinja.functions")
local json = require("vlroute.native.json")
local operators = require("vlroute.formats.jinja.operators")
local strings = require("vlroute.formats.jinja.strings")
local tables = require("vlroute.base.tables")
local values = require("vlroute.formats.jinja.values")

local signed = functions.signed

local methods = {}

---@type table<string, function>, table<string, function>
local lists, dicts = {}, {}
methods.dicts = dicts

---@type table<function, true> # the methods that change their subject
methods.changes = {}

---The metatable of a namespace.
methods.Namespace = {}

---A method that changes its subject. It gives None unless it says otherwise.
---@param names string
---@param change fun(subject: table, ...): any
---@return function
local function changing(names, change)
  local method = signed(names, function(subject, ...)
    values.require_own(subject)
    return values.or_none(change(subject, ...))
  end, true)
  methods.changes[method] = true
  return method
end

---Sorts a list in place, and keeps equal items in their order.
---@param list any[]
---@param key_of fun(item: any): any
---@param is_reversed boolean
---@return any[]
function methods.sort(list, key_of, is_reversed)
  local entries = {}
  for i, item in ipairs(list) do
    entries[i] = { item = item, key = key_of(item), place = i }
  end
  table.sort(entries, function(a, b)
    budget.spend(1)
    if values.equal(a.key, b.key) then
      return a.place < b.place
    end
    return operators.less(a.key, b.key) ~= is_reversed
  end)
  for i, entry in ipairs(entries) do
    list[i] = entry.item
  end
  return list
end

lists.append = changing("self object", function(list, item)
  list[#list + 1] = values.defined(item)
end)

lists.extend = changing("self iterable", function(list, more)
  local items = values.items(more)
  budget.items(#list + #items)
  tables.extend(list, items)
end)

lists.insert = changing("self index object", function(list, at, item)
  budget.items(#list)
  table.insert(list, math.min(at < 0 and math.max(#list + at, 0) or at, #list) + 1, values.defined(item))
end)

lists.pop = changing("self index", function(list, at)
  at = at or -1
  at = at < 0 and #list + at + 1 or at + 1
  budget.items(#list - at)
  tables.list(list)
  return list[at] == nil and values.fail("pop finds no such item") or table.remove(list, at)
end)

lists.index = signed("self value", function(list, item)
  return (values.position(list, item) or values.fail("the list lacks %s", values.repr(item))) - 1
end)

lists.remove = changing("self value", function(list, item)
  lists.pop(list, lists.index(list, item))
end)

lists.reverse = changing("self", function(list)
  table.move(operators.slice(list, nil, nil, -1), 1, #list, 1, list)
end)

lists.sort = changing("self key reverse", function(list, key, is_reversed)
  if key ~= nil then
    values.fail("vlroute's sort takes no key")
  end
  methods.sort(list, values.defined, values.is_true(is_reversed))
end)

lists.count = signed("self value", function(list, item)
  budget.items(#list)
  return #tables.filter(list, function(candidate)
    return values.equal(candidate, item)
  end)
end)

lists.copy = signed("self", operators.slice)

dicts.get = signed("self key default", function(dict, key, ...)
  local found = values.get(dict, key)
  if found == nil then
    return select("#", ...) == 0 and json.null or ...
  end
  return found
end, true)

dicts.keys = signed("self", values.keys)

dicts.values = signed("self", function(dict)
  return tables.map(values.keys(dict), function(key)
    return values.get(dict, key)
  end)
end)

dicts.items = signed("self", function(dict, is_any_order)
  return tables.map(values.keys(dict, is_any_order), function(key)
    return values.tuple({ key, values.get(dict, key) })
  end)
end)

dicts.update = functions.raw(function(arguments)
  local dict, more = arguments[1], arguments[2]
  values.require_own(dict)
  for _, pair in ipairs(values.is_dict(more) and dicts.items(more) or values.items(more)) do
    if not values.is_list(pair) or #pair ~= 2 then
      values.fail("a dict is made of pairs")
    end
    budget.items(1)
    values.put(dict, pair[1], pair[2])
  end
  for _, name in ipairs(arguments.names or {}) do
    values.put(dict, name, values.defined(arguments.named[name]))
  end
  return json.null
end)
methods.changes[dicts.update] = true

dicts.setdefault = changing("self key default", function(dict, key, ...)
  values.put(dict, key, values.defined(dicts.get(dict, key, ...)))
  return values.get(dict, key)
end)

dicts.pop = changing("self key default", function(dict, key, default)
  local found = values.get(dict, key)
  if found == nil then
    return default == nil and values.fail("the dict lacks %s", values.repr(key)) or default
  end
  values.put(dict, key, nil)
  return found
end)

dicts.copy = signed("self", function(dict)
  local copy = values.dict()
  dicts.update({ copy, dict })
  return copy
end)

-- A string has these too, or does if it is one of dbt's enums, so they are not undefined.
local LACKING = tables.words([[center encode expandtabs format_map isascii isidentifier isprintable isspace istitle
  maketrans swapcase translate pluralize value]])

---@param object any
---@param name string
---@return function?
function methods.find(object, name)
  local known = type(object) == "string" and strings
    or values.is_list(object) and lists
    or values.is_dict(object) and getmetatable(object) ~= methods.Namespace and dicts
  if known and not known[name] and (LACKING[name] and known == strings or name:find("^__")) then
    values.fail("vlroute has no method %s", name)
  end
  return known and known[name] or nil
end

return methods
