-- The Lua that a policy sees: enough to compute a value, and nothing that differs from run to run.
local json = require("vlroute.native.json")
local native = require("vlroute.native.guard")
local order = require("vlroute.policy.order")
local problems = require("vlroute.base.problems")
local readonly = require("vlroute.policy.readonly")
local strings = require("vlroute.policy.strings")
local tables = require("vlroute.base.tables")

local sandbox = {}

local MOVES_A_STEP = 8

---Passes on what `pcall` gave, unless the guard is stopping the policy.
---@param ok boolean
---@return boolean
---@return any ...
local function unless_stopped(ok, ...)
  if ok then
    return true, ...
  end
  local fault = ...
  native.charge(0)
  if fault == "not enough memory" then
    error(fault, 0)
  end
  return false, problems.is_failure(fault) and fault.problems[1].message or fault
end

local base = {
  _VERSION = _VERSION,
  assert = assert,
  error = error,
  ipairs = ipairs,
  next = order.next,
  pairs = order.pairs,
  rawequal = rawequal,
  rawget = order.rawget,
  select = select,
  tonumber = tonumber,
  tostring = strings.tostring,
  type = type,
}

function base.pcall(code, ...)
  return unless_stopped(pcall(code, ...))
end

-- The handler runs afterwards, since within the error it would be beyond the guard's reach.
function base.xpcall(code, handler, ...)
  local results = table.pack(base.pcall(code, ...))
  if results[1] then
    return table.unpack(results, 1, results.n)
  end
  return false, handler(results[2])
end

function base.getmetatable(value)
  local metatable = type(value) == "table" and getmetatable(value)
  return metatable ~= json.array and metatable or nil
end

function base.setmetatable(subject, metatable)
  if type(metatable) == "table" and (rawget(metatable, "__gc") ~= nil or rawget(metatable, "__mode") ~= nil) then
    error("__gc and __mode act at times that differ from run to run", 0)
  end
  return setmetatable(subject, metatable)
end

function base.rawlen(subject)
  return rawlen(readonly.target(subject))
end

function base.rawset(subject, key, value)
  if rawequal(readonly.target(subject), subject) then
    return rawset(subject, key, value)
  end
  subject[key] = value -- which raises
end

-- Loops within the table library run no instructions, so they pay beforehand.
local lists = tables.merge(table, { sort = order.sort })

function lists.move(source, first, last, ...)
  native.charge(((tonumber(last) or 0) / MOVES_A_STEP) - ((tonumber(first) or 0) / MOVES_A_STEP))
  return table.move(source, first, last, ...)
end

for name, takes_position in pairs({ insert = 2, remove = 1 }) do
  lists[name] = function(list, ...)
    local position = select("#", ...) == takes_position and type(list) == "table" and tonumber((...))
    if position then
      native.charge((#list - position) / MOVES_A_STEP)
    end
    return table[name](list, ...)
  end
end

---Makes the globals of one policy file. It has its own copy of each library.
---@param require fun(name: string): any
---@return table
function sandbox.globals(require)
  local globals = tables.merge(base, {
    math = tables.merge(math),
    string = tables.merge(strings.library),
    table = tables.merge(lists),
    utf8 = tables.merge(utf8),
    require = require,
  })
  globals.math.random, globals.math.randomseed = nil, nil
  globals._G = globals
  return globals
end

---What `require "vlroute"` gives a policy: the parts of the API that have no effects.
---@return table
function sandbox.api()
  local api = {}
  for _, part in ipairs({ "csv", "json", "resolver" }) do
    api[part] = tables.merge(require("vlroute.policy.library." .. part))
  end
  return api
end

return sandbox
