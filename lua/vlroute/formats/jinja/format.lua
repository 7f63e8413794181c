-- Python's ways to put values into a text: the operator %, the method format, and JSON.
local budget = require("vlroute.formats.jinja.budget")
local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")
local values = require("vlroute.formats.jinja.values")

local format = {}

---@param value any
---@param spec string # flags, width, precision and letter, as C writes them
---@return string
local function convert(value, spec)
  local text
  if spec == "s" or spec == "r" then
    text = spec == "s" and values.text(value) or values.repr(value)
  elseif spec:find("^0?%d?%d?d$") and math.type(value) == "integer" or spec:find("^%.%d?%df$") and math.type(value) then
    text = ("%" .. spec):format(value)
  else
    values.bounded(value)
    values.fail("vlroute does not know the format %s for this value", spec)
  end
  budget.text(#text)
  return text
end

---@param text string
---@param given any # a tuple, a dict, or one value
---@return string
function format.percent(text, given)
  local items, used = values.is_tuple(given) and given or { values.defined(given) }, 0
  local pieces, at, first = {}, 1, text:find("%", 1, true)
  while first do
    local key, after = text:match("^%(([%w_]*)%)()", first + 1)
    local spec, rest = text:match("^([%d.]*.?)()", after or first + 1)
    pieces[#pieces + 1] = text:sub(at, first - 1)
    if spec == "%" then
      pieces[#pieces + 1] = "%"
    else
      used = used + (key and 0 or 1)
      local value = items[used]
      if key then
        value = values.is_dict(given) and values.get(given, key) or nil
      end
      pieces[#pieces + 1] = value == nil and values.fail("%% lacks a value") or convert(value, spec)
    end
    at, first = rest, text:find("%", rest, true)
  end
  if used < #items and not values.is_dict(given) then
    values.fail("%% is given too many values")
  end
  return table.concat(pieces) .. text:sub(at)
end

---@param arguments vlroute.Arguments # the first is the template
---@return string
function format.braces(arguments)
  local template, pieces, at, used = arguments[1], {}, 1, 0
  while true do
    local first = template:find("[{}]", at)
    pieces[#pieces + 1] = template:sub(at, first and first - 1 or -1)
    if not first then
      return table.concat(pieces)
    end
    local pair = template:sub(first, first + 1)
    if pair == "{{" or pair == "}}" then
      pieces[#pieces + 1], at = pair:sub(1, 1), first + 2
    else
      local field, spec, after = template:match("^{([%w_]*):?([%w.]*)}()", first)
      if not field or spec ~= "" and not template:find("^{[%w_]*:", first) then
        values.fail("vlroute does not know this use of format")
      end
      used = used + (field == "" and 1 or 0)
      local place, value = field == "" and used - 1 or tonumber(field), (arguments.named or {})[field]
      if place then
        value = arguments[place + 2]
      end
      pieces[#pieces + 1] = value == nil and values.fail("format lacks a value")
        or convert(value, spec == "" and "s" or spec)
      at = after
    end
  end
end

---@param character string
---@return string
local function escape(character)
  local code = utf8.len(character) and utf8.codepoint(character) or values.fail("the text is not UTF-8")
  if code < 0x10000 then
    return ("\\u%04x"):format(code)
  end
  return ("\\u%04x\\u%04x"):format(0xD7C0 + (code >> 10), 0xDC00 + (code & 0x3FF))
end

---As Python's json.dumps writes it.
---@param whole any
---@param sorts_keys boolean
---@return string
function format.json(whole, sorts_keys)
  local function write(value)
    if values.is_list(value) then
      return "[" .. table.concat(tables.map(value, write), ", ") .. "]"
    elseif values.is_dict(value) then
      local entries = tables.map(sorts_keys and tables.keys(value) or values.keys(value), function(key)
        return write(values.text(key)) .. ": " .. write(value[values.text(key)])
      end)
      return "{" .. table.concat(entries, ", ") .. "}"
    elseif type(value) == "number" or values.is_traced(value) then
      return values.text(value)
    end
    budget.items(type(value) == "string" and #value or 0)
    return (json.encode(values.defined(value)):gsub("[\194-\244][\128-\191]*", escape))
  end
  return write(values.bounded(whole))
end

return format
