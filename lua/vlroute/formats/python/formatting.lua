-- Works out `%` and `.format()` on a string, where each value is a string or a whole number.
local budget = require("vlroute.formats.jinja.budget")
local format = require("vlroute.formats.jinja.format")
local tables = require("vlroute.base.tables")
local values = require("vlroute.formats.jinja.values")

local formatting = {}

---@alias vlroute.PythonEntry {name: string, value: vlroute.Expression}

---@param node vlroute.Expression
---@return string|integer
local function plain(node)
  local is_plain = node.type == "literal" and (type(node.value) == "string" or math.type(node.value) == "integer")
  return is_plain and node.value or values.fail("the value is computed")
end

---@param entries vlroute.PythonEntry[]
---@return table<string, string|integer>
local function by_name(entries)
  local named = values.dict()
  for _, entry in ipairs(entries) do
    values.put(named, entry.name, plain(entry.value))
  end
  return named
end

---@param work fun(): string
---@return string?
local function attempt(work)
  local _ <close> = budget.open()
  return (values.attempt(work))
end

---@param template string
---@param given vlroute.Expression
---@param entries vlroute.PythonEntry[]? # if that is a dict
---@return string?
function formatting.percent(template, given, entries)
  return attempt(function()
    local tuple = given.is_tuple and values.tuple(tables.map(given.items, plain))
    return format.percent(template, tuple or entries and by_name(entries) or plain(given))
  end)
end

---@param template string
---@param items vlroute.Expression[]
---@param entries vlroute.PythonEntry[] # the keyword arguments
---@return string?
function formatting.braces(template, items, entries)
  return attempt(function()
    local arguments = tables.join({ template }, tables.map(items, plain)) --[[@as table]]
    arguments.named = by_name(entries)
    return format.braces(arguments)
  end)
end

return formatting
