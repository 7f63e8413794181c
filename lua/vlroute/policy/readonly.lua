-- What passes between vlroute and a user's policy: views that change nothing, and copies that share nothing.
local json = require("vlroute.native.json")
local limits = require("vlroute.base.limits")
local tables = require("vlroute.base.tables")
local unknown = require("vlroute.model.unknown")

local readonly = {}

local HASHED = unknown.HASHED
local TARGET = {} -- a view's only key; a policy's `next` and `rawget` never show it
local View = { __metatable = "read-only" }

---@type table<table, table> # by target, so that a table has one view
local views = setmetatable({}, { __mode = "kv" })

---@generic T
---@param value T
---@return T
local function view_of(value)
  if type(value) ~= "table" then
    return value
  end
  local view = views[value]
  if not view then
    view = setmetatable({ [TARGET] = value }, View)
    views[value] = view
  end
  return view
end
readonly.view = view_of

---The table behind a view. Anything else is given back.
---@generic T
---@param value T
---@return T
function readonly.target(value)
  return type(value) == "table" and rawget(value, TARGET) or value
end

---@param subject table
---@return table # whose keys are those that a loop sees: for a view, also those that its table inherits
function readonly.fields(subject)
  local target = rawget(subject, TARGET)
  local earlier = target and (getmetatable(target) or {}).__index
  return type(earlier) == "table" and tables.merge(readonly.fields(view_of(earlier)), target) or target or subject
end

---@param source table
---@param copy table
---@param depth integer
local function fill(source, copy, depth)
  if depth > limits.nesting then
    error("a table holds itself, or is nested too deeply", 0)
  end
  local target, metatable = rawget(source, TARGET), debug.getmetatable(source)
  local base = target or metatable and rawget(metatable, "__index")
  if type(base) == "table" then
    fill(base, copy, depth + 1)
  elseif metatable == json.array then
    setmetatable(copy, json.array)
  end
  for key, value in next, source do
    if type(value) ~= "table" then
      copy[key] = value
    elseif key ~= TARGET then
      copy[key] = {}
      fill(value, copy[key], depth + 1)
    end
  end
end

---A deep copy with no views and no metamethods. Fields that a table inherits become its own.
---@generic T
---@param value T
---@return T
function readonly.copy(value)
  if type(value) ~= "table" then
    return value
  end
  local copy = {}
  fill(value, copy, 1)
  return copy
end

---What vlroute may use of a policy's argument: a view's table, or else a copy.
---@param value table
---@return table
function readonly.unwrap(value)
  return rawget(value, TARGET) or unknown.guard(readonly.copy(value))
end

function View:__index(key)
  local value = self[TARGET][key]
  if HASHED[key] then
    value = unknown.for_hook(self[TARGET], key)
  end
  return type(value) == "table" and view_of(value) or value
end

function View.__newindex(_, key)
  error(("cannot set %s: a hook's inputs are read-only"):format(key), 2)
end

function View:__len()
  return #self[TARGET]
end

return readonly
