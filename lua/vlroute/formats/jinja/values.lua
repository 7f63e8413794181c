-- Python's view of Lua values, for Jinja. nil is undefined, and json.null is None.
--
-- An *unknown* stands for a value that only the real tool could give. It can be passed around, and what is computed
-- from it is unknown too. To look into it is a fault, so it never passes for anything else.
local budget = require("vlroute.formats.jinja.budget")
local json = require("vlroute.native.json")
local limits = require("vlroute.base.limits")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")

local values = {}

---@class vlroute.TemplateFault
---@field template_fault string
---@field origin vlroute.Origin?
---@field unset string? # the environment variable whose absence caused it
---@field is_limit boolean? # the template ran or grew too much
---@field name string? # that nothing which vlroute has read defines
---@field is_foreign boolean? # it may be a macro that vlroute has not read
---@field is_raised boolean? # the template itself gave up

---@return table
local function by_value()
  return setmetatable({}, { __mode = "k" })
end

---The keys of each dict whose order is known: as a list, and each by its text.
---@type table<table, table>
local orders = by_value()
---@type table<table, string> # what each `traced_none` prints
local traces = by_value()
---@type table<table, true>
local tuples, frozen = by_value(), by_value()
---@type table<table, "fresh"|"used">
local generators = by_value()

---Why each unknown is one. Any other value has no entry.
---@type table<any, vlroute.TemplateFault>
local doubts = by_value()
values.doubts = doubts

---What a scope holds for a variable that is undefined, so that it hides any outer one.
function values.UNDEFINED() end

---A None that prints as `text`, to learn where in the output it ends up.
---@param text string
---@return table
function values.traced_none(text)
  local none = {}
  traces[none] = text
  return none
end

---@param value any
---@return boolean
function values.is_traced(value)
  return traces[value] ~= nil
end

---Raises a fault of the template, which the renderer gives its file and line.
---@param message string
---@return any
function values.fail(message, ...)
  error({ template_fault = message:format(...) })
end

---@param raised any
---@return vlroute.TemplateFault # anything else is raised again
function values.as_fault(raised)
  if problems.is_failure(raised) then
    return { template_fault = raised.problems[1].message, origin = raised.problems[1].origin }
  elseif type(raised) == "table" and raised.template_fault then
    return raised
  elseif type(raised) == "string" and raised:find("^[^\n]*stack overflow") then
    return { template_fault = "calls are nested too deeply", is_limit = true }
  end
  error(raised, 0)
end

---Calls `work`, and catches a template's fault or bad syntax.
---@param work function
---@return any result
---@return vlroute.TemplateFault?
function values.attempt(work, ...)
  local ok, result = xpcall(work, problems.trace, ...)
  if ok then
    return result
  end
  return nil, values.as_fault(result)
end

---@param unknown table
local function refuse(unknown)
  error(doubts[unknown])
end
local Unknown = { __index = refuse, __newindex = refuse, __len = refuse, __pairs = refuse }

---@param why string|vlroute.TemplateFault
---@return table
function values.unknown(why)
  local unknown = setmetatable({}, Unknown)
  doubts[unknown] = type(why) == "string" and { template_fault = why } or why --[[@as vlroute.TemplateFault]]
  return unknown
end

---An object of the real tool's, of which only some fields are known. It cannot be printed or looped over.
---@param name string
---@param fields table<string, any> # `__call` is what a call of it runs, and `__is_mapping` answers `is mapping`
---@param look_up (fun(field: string): any, boolean?)? # for other fields; true as its second result means undefined
---@return table
function values.object(name, fields, look_up)
  local function index(_, field)
    if type(field) ~= "string" then
      return nil
    elseif look_up then
      local found, is_undefined = look_up(field)
      if found ~= nil or is_undefined then
        return found
      end
    end
    return values.unknown(("only dbt knows %s.%s"):format(name, field))
  end
  return setmetatable(fields, { __index = index, object = name })
end

---@param value any
---@return string? # its name
local function object_name(value)
  local metatable = type(value) == "table" and getmetatable(value)
  return metatable and metatable.object or nil
end
values.object_name = object_name

---Raises for a value that cannot be looked at as a whole.
---@param value any
local function require_whole(value)
  if doubts[value] then
    refuse(value)
  elseif object_name(value) then
    values.fail("only dbt knows all of %s", object_name(value))
  end
end

---@param value any
---@return boolean
function values.is_list(value)
  return type(value) == "table" and (rawget(value, 1) ~= nil or getmetatable(value) == json.array) and not doubts[value]
end
local is_list = values.is_list

---@param value any
---@return boolean
function values.is_dict(value)
  return type(value) == "table" and not (is_list(value) or doubts[value] or traces[value] or object_name(value))
end

---Marks lists and dicts that outlive the template. To try to change one makes it unknown to all templates.
---@generic T
---@param value T
---@return T
function values.freeze(value)
  if type(value) == "table" and not frozen[value] then
    frozen[value] = true
    for _, inner in next, value do
      values.freeze(inner)
    end
  end
  return value
end

local spoilings = 0

---How often a template has tried to change a frozen value, which is unknown to all others from then on.
---@return integer
function values.count_spoilings()
  return spoilings
end

---Call it before changing a list or a dict.
---@param container table
function values.require_own(container)
  require_whole(container)
  if frozen[container] then
    spoilings = spoilings + 1
    doubts[container] = { template_fault = "a list or a dict that other models see too is changed" }
    refuse(container)
  end
end

---Makes a list or a dict unknown wherever it is held, since something may have changed it.
---@param value any
---@param fault vlroute.TemplateFault
function values.spoil(value, fault)
  if type(value) == "table" and not (frozen[value] or doubts[value] or traces[value] or object_name(value)) then
    doubts[value] = fault
    for key, inner in next, value do
      value[key] = nil
      values.spoil(inner, fault)
    end
    setmetatable(value, Unknown)
  end
end

---Lists can hold each other, or themselves, or an unknown. Whatever walks a whole value asks this first.
---@generic T
---@param value T
---@return T
function values.bounded(value)
  if type(value) ~= "table" then
    return value
  end
  local count, bytes = 0, 0
  local function visit(container, depth)
    require_whole(container)
    for key, inner in next, container do
      count = count + 1
      bytes = bytes + (type(inner) == "string" and #inner or 0) + (type(key) == "string" and #key or 0)
      if count > limits.jinja_steps or depth > limits.nesting then
        budget.items(count)
        values.fail("a value grows too large")
      elseif type(inner) == "table" then
        visit(inner, depth + 1)
      elseif type(inner) == "function" then
        values.fail("a list or a dict holds a function")
      end
    end
  end
  visit(value, 1)
  budget.items(count)
  budget.text(bytes)
  return value
end

---@param value any
---@return any # 1 or 0 for a boolean, and anything else as it is
function values.as_number(value)
  if type(value) == "boolean" then
    return value and 1 or 0
  end
  return value
end

---@param value any
---@return any
function values.or_none(value)
  return value == nil and json.null or value
end

---What a list or a dict may be given to hold.
---@param value any
---@return any
function values.defined(value)
  return value == nil and values.fail("a list or a dict is given something undefined") or value
end

---@param left any
---@param right any
---@return boolean
function values.equal(left, right)
  left, right = traces[left] and json.null or left, traces[right] and json.null or right
  if doubts[left] or doubts[right] then
    refuse(doubts[left] and left or right)
  elseif type(left) ~= "table" or type(right) ~= "table" then
    budget.text(type(left) == "string" and #left or 0)
    return values.as_number(left) == values.as_number(right)
  end
  return tables.equal(values.bounded(left), values.bounded(right))
    and is_list(left) == is_list(right)
    and tuples[left] == tuples[right]
end

---@param value any
---@return boolean
function values.is_true(value)
  if type(value) == "table" then
    return doubts[value] and refuse(value) or next(value) ~= nil or (generators[value] or object_name(value)) ~= nil
  end
  return value ~= nil and value ~= false and value ~= json.null and value ~= 0 and value ~= ""
end

local ESCAPES = { ["\\"] = "\\\\", ["\n"] = "\\n", ["\r"] = "\\r", ["\t"] = "\\t" }

---@param value any
---@return string
function values.repr(value)
  if type(value) ~= "string" then
    return values.text(value)
  end
  local escaped = value:gsub("[%c\\]", function(character)
    return ESCAPES[character] or ("\\x%02x"):format(character:byte())
  end)
  return value:find("'") and not value:find('"') and '"' .. escaped .. '"' or "'" .. escaped:gsub("'", "\\'") .. "'"
end

---The fewest digits that give the same number back.
---@param number number
---@return string
local function float_text(number)
  if number ~= number or math.abs(number) == math.huge then
    return number ~= number and "nan" or tostring(number)
  end
  local digits = 0
  while tonumber(("%." .. digits .. "e"):format(number)) ~= number do
    digits = digits + 1
  end
  local scientific = ("%." .. digits .. "e"):format(number)
  local exponent = tonumber(scientific:match("e(.*)"))
  if exponent < -4 or exponent >= 16 then
    return scientific
  end
  return ("%." .. math.max(digits - exponent, 1) .. "f"):format(number)
end

---What `{{ value }}` prints.
---@param value any
---@return string
function values.text(value)
  if type(value) == "string" then
    return value
  elseif type(value) == "boolean" then
    return value and "True" or "False"
  elseif value == nil then
    return ""
  elseif value == json.null or traces[value] then
    return traces[value] or "None"
  elseif is_list(value) then
    local items = table.concat(tables.map(values.bounded(value), values.repr), ", ")
    return tuples[value] and "(" .. items .. (#value == 1 and ",)" or ")") or "[" .. items .. "]"
  elseif type(value) == "table" then
    local entries = tables.map(values.keys(values.bounded(value)), function(key)
      return values.repr(key) .. ": " .. values.repr(values.get(value, key))
    end)
    return "{" .. table.concat(entries, ", ") .. "}"
  elseif math.type(value) == "float" then
    return float_text(value)
  end
  return type(value) == "function" and values.fail("a function is printed, not called") or tostring(value)
end

---@param items any[]
---@return any[]
function values.tuple(items)
  tuples[items] = true
  return tables.list(items)
end

---@param value any
---@return boolean
function values.is_tuple(value)
  return tuples[value] == true
end

---Marks a list for which Python has a generator: it is true even if it is empty, and can be gone over once.
---@param items any[]
---@return any[]
function values.generator(items)
  generators[items] = "fresh"
  return items
end

---@param value any
---@return boolean
function values.is_generator(value)
  return generators[value] ~= nil
end

---A dict holds each value under its key's text, like one from YAML.
---@param dict table
---@param key any
---@return any
function values.get(dict, key)
  local text, order = values.text(key), orders[dict]
  if doubts[dict] then
    refuse(dict)
  elseif order and not values.equal(order[text], key) then
    return nil
  end
  return dict[text]
end

---@param dict table
---@param key any
---@param value any # nil takes the key out
function values.put(dict, key, value)
  local text, order = values.text(values.defined(key)), orders[dict]
  if order and order[text] == nil then
    order[#order + 1], order[text] = key, key
  elseif order and not values.equal(order[text], key) then
    values.fail("two keys of a dict look alike")
  end
  if order and value == nil then
    budget.items(#order)
    table.remove(order, values.position(order, key))
    order[text] = nil
  end
  dict[text] = value
end

---Makes a dict that keeps its order.
---@param items any[]? # keys and values in turn
---@return table<string, any>
function values.dict(items)
  local dict = {}
  orders[dict] = {}
  for i = 1, items and #items or 0, 2 do
    values.put(dict, items[i], items[i + 1]) ---@diagnostic disable-line: need-check-nil
  end
  return dict
end

---@param dict table
---@param is_any_order boolean? # the caller will sort or count them
---@return any[]
function values.keys(dict, is_any_order)
  require_whole(dict)
  local keys = tables.join(orders[dict] or tables.keys(dict))
  budget.items(#keys)
  if frozen[dict] and not orders[dict] and keys[2] and not is_any_order then
    values.fail("only dbt knows the order of this dict's keys")
  end
  return keys
end

---What a loop goes over: a list's items, a dict's keys or a string's characters.
---@param value any
---@param is_any_order boolean?
---@return any[]
function values.items(value, is_any_order)
  if type(value) == "string" then
    budget.items(#value)
    return tables.matches(value, utf8.charpattern)
  elseif generators[value] then
    generators[value] = generators[value] == "fresh" and "used" or values.fail("a filter's items are gone over twice")
    return value
  elseif type(value) == "table" then
    return is_list(value) and value or values.keys(value, is_any_order)
  end
  return value == nil and tables.list() or values.fail("%s has no items", values.repr(value))
end

---@param list any[]
---@param item any
---@return integer?
function values.position(list, item)
  budget.items(#list)
  local is_text = type(item) == "string" and #item < 256 -- `equal` pays for longer ones
  for i = 1, #list do
    local candidate = list[i]
    if
      candidate == item and is_text or not (is_text and type(candidate) == "string") and values.equal(candidate, item)
    then
      return i
    end
  end
end

---@param container any
---@param item any
---@return boolean
function values.contains(container, item)
  if type(container) == "string" then
    local wanted = values.text(item)
    budget.search(container, wanted)
    return container:find(wanted, 1, true) ~= nil
  elseif object_name(container) and rawget(container, values.text(item)) ~= nil then
    return true
  elseif values.is_dict(container) then
    return values.get(container, item) ~= nil
  end
  return values.position(values.items(container), item) ~= nil
end

return values
