-- Lua's order of keys, and of equal items in a sort, changes from process to process. A policy's does not.
local readonly = require("vlroute.policy.readonly")

local order = {}

local RANKS = { number = 1, string = 2, boolean = 3 }

---@param a any
---@param b any
---@return boolean
local function is_before(a, b)
  if type(a) ~= type(b) then
    return RANKS[type(a)] < RANKS[type(b)]
  elseif type(a) == "boolean" then
    return b and not a
  end
  return a < b
end

---@param subject table
---@return any[]
local function keys_of(subject)
  if type(subject) ~= "table" then
    error(("a table is needed to loop over, not a %s value"):format(type(subject)), 0)
  end
  local keys, are_strings = {}, true
  for key in next, readonly.fields(subject) do
    if not RANKS[type(key)] then
      error(("a key that is a %s has no order that every run would share"):format(type(key)), 0)
    end
    keys[#keys + 1] = key
    are_strings = are_strings and type(key) == "string"
  end
  table.sort(keys, not are_strings and is_before or nil)
  return keys
end

---@param subject table
---@param key any
---@return any
function order.rawget(subject, key)
  local target = readonly.target(subject)
  if rawequal(target, subject) then
    return rawget(subject, key)
  end
  return readonly.view(target[key])
end

---A loop over a table's keys, from the one after `previous`.
---@param subject table
---@param previous any
---@return fun(): any, any
local function loop_over(subject, previous)
  local keys, i = keys_of(subject), 0
  while previous ~= nil and i < #keys and not is_before(previous, keys[i + 1]) do
    i = i + 1
  end
  return function()
    while i < #keys do
      i = i + 1
      local value = order.rawget(subject, keys[i])
      if value ~= nil then -- the loop may have removed it
        return keys[i], value
      end
    end
    return nil
  end
end

---@param subject table
---@return function, any?, any?
function order.pairs(subject)
  local metatable = debug.getmetatable(subject)
  if metatable and rawget(metatable, "__pairs") then
    return pairs(subject)
  end
  return loop_over(subject)
end

---@type table<table, {key: any, step: function}> # the last loop over each table, so that a step need not sort
local loops = setmetatable({}, { __mode = "k" })

---@param subject table
---@param previous any
---@return any key
---@return any value
function order.next(subject, previous)
  local loop = loops[subject]
  local goes_on = previous ~= nil and loop and loop.key == previous
  local step = goes_on and loop.step or loop_over(subject, previous)
  local key, value = step()
  loops[subject] = { key = key, step = step }
  return key, value
end

---Sorts as `table.sort` does, and keeps equal items in their order.
---@param list any[]
---@param is_less (fun(a: any, b: any): boolean)?
function order.sort(list, is_less)
  local items, places = {}, {}
  for i = 1, #list do
    items[i], places[i] = list[i], i
  end
  is_less = is_less or function(a, b)
    return a < b
  end
  table.sort(places, function(i, j)
    if i < j then
      return not is_less(items[j], items[i])
    end
    return i > j and is_less(items[i], items[j])
  end)
  for i, place in ipairs(places) do
    list[i] = items[place]
  end
end

return order
