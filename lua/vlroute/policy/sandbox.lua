-- The Lua that a policy sees: enough to compute a value, and nothing that differs from run to run.
local readonly = require("vlroute.policy.readonly")
local tables = require("vlroute.tables")

local sandbox = {}

local GLOBALS = { "assert", "error", "ipairs", "select", "setmetatable", "tonumber", "tostring", "type" }

---Lua's own order of keys changes from process to process.
---@param subject table
---@return any[]
local function ordered_keys(subject)
  local keys = {}
  for key in next, readonly.target(subject) do
    keys[#keys + 1] = key
  end
  table.sort(keys, function(a, b)
    if type(a) ~= type(b) then
      return type(a) < type(b)
    end
    return (type(a) == "string" or type(a) == "number") and a < b or (a == false and b == true)
  end)
  return keys
end

---@param subject table
---@return fun(): any, any
local function ordered_pairs(subject)
  local keys, i = ordered_keys(subject), 0
  return function()
    i = i + 1
    return keys[i], subject[keys[i]]
  end
end

---@param subject table
---@param previous any
---@return any, any
local function ordered_next(subject, previous)
  local keys = ordered_keys(subject)
  for i = 0, #keys do
    if keys[i] == previous then
      return keys[i + 1], subject[keys[i + 1]]
    end
  end
end

---Makes the globals of one policy file.
---@param require fun(name: string): any
---@return table
function sandbox.globals(require)
  local globals = {
    math = tables.merge(math),
    string = tables.merge(string),
    table = tables.merge(table),
    utf8 = tables.merge(utf8),
    next = ordered_next,
    pairs = ordered_pairs,
    require = require,
  }
  globals.math.random, globals.math.randomseed, globals.string.dump = nil, nil, nil
  for _, name in ipairs(GLOBALS) do
    globals[name] = _G[name]
  end
  return globals
end

return sandbox
