-- Python's view of Lua values, for Jinja. nil is undefined, and json.null is None.
local json = require("vlroute.native.json")
local limits = require("vlroute.base.limits")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")

local values = {}

---The keys of each dict that a template wrote, in its order.
---@type table<table, string[]>
local written_keys = setmetatable({}, { __mode = "k" })

---What each `traced_none` prints.
---@type table<table, string>
local traces = setmetatable({}, { __mode = "k" })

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

---@class vlroute.TemplateFault
---@field template_fault string
---@field unset string? # the environment variable whose absence caused it

---Calls `work`, and catches a template's fault or bad syntax.
---@param work function
---@return any result
---@return vlroute.TemplateFault?
function values.attempt(work, ...)
  local ok, result = xpcall(work, problems.trace, ...)
  if ok then
    return result
  elseif problems.is_failure(result) then
    return nil, { template_fault = result.problems[1].message }
  elseif type(result) == "table" and result.template_fault then
    return nil, result
  end
  error(result, 0)
end

---Lists can hold each other, or themselves. Whatever walks a whole value asks this first.
---@generic T
---@param value T
---@return T
function values.bounded(value)
  local count = 0
  local function visit(container, depth)
    for _, inner in next, container do
      count = count + 1
      if count > limits.jinja_steps or depth > limits.nesting then
        values.fail("a value grows too large")
      elseif type(inner) == "table" then
        visit(inner, depth + 1)
      end
    end
  end
  if type(value) == "table" then
    visit(value, 1)
  end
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

---@param left any
---@param right any
---@return boolean
function values.equal(left, right)
  left, right = traces[left] and json.null or left, traces[right] and json.null or right
  return tables.equal(values.bounded(values.as_number(left)), values.as_number(right))
end

---@param value any
---@return boolean
function values.is_true(value)
  if type(value) == "table" then
    return next(value) ~= nil
  end
  return value ~= nil and value ~= false and value ~= json.null and value ~= 0 and value ~= ""
end

---@param value any
---@return string
local function repr(value)
  return type(value) == "string" and "'" .. value:gsub("[\\']", "\\%0") .. "'" or values.text(value)
end

---What `{{ value }}` prints.
---@param value any
---@return string
function values.text(value)
  if type(value) == "boolean" then
    return value and "True" or "False"
  elseif value == nil then
    return ""
  elseif value == json.null or traces[value] then
    return traces[value] or "None"
  elseif tables.is_list(value) then
    return "[" .. table.concat(tables.map(values.bounded(value), repr), ", ") .. "]"
  elseif type(value) == "table" then
    local entries = tables.map(values.keys(values.bounded(value)), function(key)
      return repr(key) .. ": " .. repr(value[key])
    end)
    return "{" .. table.concat(entries, ", ") .. "}"
  end
  return type(value) == "function" and values.fail("a function is printed, not called") or tostring(value)
end

---Makes a dict that keeps its order. Its keys are text, like those of a dict from YAML.
---@param items any[] # keys and values in turn
---@return table<string, any>
function values.dict(items)
  local dict, keys = {}, tables.list()
  for i = 1, #items, 2 do
    local key = values.text(items[i])
    if dict[key] == nil then
      keys[#keys + 1] = key
    end
    dict[key] = items[i + 1]
  end
  written_keys[dict] = keys
  return dict
end

---@param dict table
---@return any[]
function values.keys(dict)
  return tables.join(written_keys[dict] or tables.keys(dict))
end

---What a loop goes over: a list's items, a dict's keys or a string's characters.
---@param value any
---@return any[]
function values.items(value)
  if type(value) == "string" then
    return tables.matches(value, utf8.charpattern)
  elseif type(value) == "table" then
    return tables.is_list(value) and value or values.keys(value)
  end
  return value == nil and tables.list() or values.fail("%s has no items", repr(value))
end

---@param container any
---@param item any
---@return boolean
function values.contains(container, item)
  if type(container) == "string" then
    return container:find(values.text(item), 1, true) ~= nil
  elseif type(container) == "table" and not tables.is_list(container) then
    return rawget(container, values.text(item)) ~= nil
  end
  for _, candidate in ipairs(values.items(container)) do
    if values.equal(candidate, item) then
      return true
    end
  end
  return false
end

return values
