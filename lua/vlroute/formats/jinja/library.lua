-- The filters, tests and methods that templates can use.
local json = require("vlroute.native.json")
local limits = require("vlroute.base.limits")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")
local values = require("vlroute.formats.jinja.values")

local text = values.text

---@param subject string
---@param separator string
---@param most integer? # cuts; any number if it is negative
---@return string[]
local function split(subject, separator, most)
  local pieces, from = tables.list(), 1
  while separator ~= "" do
    local first, last
    if #pieces ~= most then
      first, last = subject:find(separator, from, true)
    end
    pieces[#pieces + 1] = subject:sub(from, first and first - 1 or -1)
    if not first then
      return pieces
    end
    from = last + 1
  end
  return values.fail("the separator is empty")
end

---@param pieces any
---@param separator string
---@return string
local function join(pieces, separator)
  local texts, length = tables.map(values.items(pieces), text), 0
  for _, piece in ipairs(texts) do
    length = length + #piece + #separator
  end
  return length > limits.jinja_bytes and values.fail("the text grows too long") or table.concat(texts, separator)
end

---@param is_suffix boolean
---@return fun(subject: string, affixes: any): boolean # given one affix, or a list
local function affix_test(is_suffix)
  return function(subject, affixes)
    for _, affix in ipairs(type(affixes) == "string" and { affixes } or affixes) do
      if affix == "" or affix == (is_suffix and subject:sub(-#affix) or subject:sub(1, #affix)) then
        return true
      end
    end
    return false
  end
end

---@type table<string, fun(subject: string, ...): any>
local string_methods = {
  lower = function(subject)
    return resolver.fold(subject, "lower")
  end,
  upper = function(subject)
    return resolver.fold(subject, "upper")
  end,
  strip = function(subject, characters)
    local kept = "[^" .. (characters and characters:gsub("%W", "%%%0") or "%s") .. "]"
    return subject:match("^.*" .. kept, subject:find(kept) or #subject + 1) or ""
  end,
  replace = function(subject, old, new, count)
    return join(split(subject, old, count), text(new))
  end,
  split = function(subject, separator, most)
    if separator then
      return split(subject, separator, most)
    elseif most then
      values.fail("vlroute's split takes maxsplit only with a separator")
    end
    return tables.filter(split(subject:gsub("%s", " "), " "), values.is_true)
  end,
  join = function(subject, pieces)
    return join(pieces, subject)
  end,
  startswith = affix_test(false),
  endswith = affix_test(true),
}

---@type table<string, fun(subject: table, ...): any>
local table_methods = {
  get = function(subject, key, default)
    local found = subject[text(key)]
    if found == nil then
      return values.or_none(default)
    end
    return found
  end,
  keys = values.keys,
  values = function(subject)
    return tables.map(values.keys(subject), function(key)
      return subject[key]
    end)
  end,
  items = function(subject)
    return tables.map(values.keys(subject), function(key)
      return { key, subject[key] }
    end)
  end,
  append = function(subject, item)
    subject[#subject + 1] = item
    return json.null
  end,
}

---@type table<string, fun(subject: any, ...): any>
local filters = {
  string = text,
  list = values.items,
  tojson = function(subject)
    return json.encode(values.bounded(subject))
  end,
  default = function(subject, default, if_false)
    if subject == nil or (if_false and not values.is_true(subject)) then
      return default == nil and "" or default
    end
    return subject
  end,
  int = function(subject, default)
    local number = tonumber(values.as_number(subject))
    return number and math.tointeger(number - math.fmod(number, 1))
      or default
      or values.is_traced(subject) and subject
      or 0
  end,
  float = function(subject, default)
    if values.is_traced(subject) and not default then
      return subject
    end
    return (tonumber(values.as_number(subject)) or default or 0) + 0.0
  end,
  join = function(subject, separator)
    return join(subject, separator or "")
  end,
  length = function(subject)
    return #values.items(subject)
  end,
  first = function(subject)
    return values.items(subject)[1]
  end,
  last = function(subject)
    local items = values.items(subject)
    return items[#items]
  end,
}
filters.d, filters.count = filters.default, filters.length

-- dbt's filters, which give a setting its type.
local BOOLEANS = { ["true"] = true, ["false"] = false }
filters.as_text = text
function filters.as_number(subject)
  return tonumber(text(subject)) or values.fail("as_number is given what is no number")
end
function filters.as_bool(subject)
  local boolean = BOOLEANS[text(subject):lower()]
  return boolean == nil and values.fail("as_bool is given what is neither true nor false") or boolean
end
function filters.as_native(subject)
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
end

for filter, method in pairs({ lower = "lower", upper = "upper", trim = "strip", replace = "replace" }) do
  filters[filter] = function(subject, ...)
    return string_methods[method](text(subject), ...)
  end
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
  mapping = function(subject)
    return type(subject) == "table" and not tables.is_list(subject)
  end,
  equalto = values.equal,
}
for _, name in ipairs({ "string", "number", "boolean" }) do
  tests[name] = function(subject)
    return type(subject) == name
  end
end

return { filters = filters, tests = tests, methods = { string = string_methods, table = table_methods } }
