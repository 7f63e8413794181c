-- The few operations on tables that Lua's library lacks.
local json = require("vlroute.native.json")

local tables = {}

---Marks a list so that it is `[]` in JSON when it is empty.
---@generic T: table
---@param list T?
---@return T
function tables.list(list)
  return setmetatable(list or {}, json.array)
end

---@param given (string|string[])?
---@return string[]
function tables.one_or_many(given)
  return type(given) == "table" and given or { given }
end

---@param value any
---@return boolean
function tables.is_list(value)
  return type(value) == "table" and (value[1] ~= nil or getmetatable(value) == json.array)
end

---Is it a list, perhaps empty, of which every item passes? For what users' code returns.
---@param value any
---@param passes fun(item: any): boolean
---@return boolean
function tables.is_list_of(value, passes)
  if type(value) ~= "table" then
    return false
  end
  local count = 0
  for _, item in pairs(value) do
    count = count + 1
    if value[count] == nil or not passes(item) then
      return false
    end
  end
  return true
end

---@generic K
---@param map table<K, any>
---@return K[] # sorted
function tables.keys(map)
  local keys = tables.list()
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  return keys
end

---@generic T
---@param list T[]
---@return T[] # its items, sorted and each once
function tables.distinct(list)
  return list[2] and tables.keys(tables.set(list)) or tables.list({ list[1] })
end

---Like `pairs`, in the order of the keys.
---@generic K, V
---@param map table<K, V>
---@return fun(): K, V
function tables.sorted(map)
  local keys, i = tables.keys(map), 0
  return function()
    i = i + 1
    local key = keys[i]
    return key, map[key]
  end
end

---@generic T
---@param list T[]
---@return table<T, true>
function tables.set(list)
  local set = {}
  for _, item in ipairs(list) do
    set[item] = true
  end
  return set
end

---@generic T: {id: string}
---@param list T[]
---@return table<string, T>
function tables.by_id(list)
  local map = {}
  for _, item in ipairs(list) do
    map[item.id] = item
  end
  return map
end

---@generic T
---@param map table<any, T>
---@return T[] # in the order of their keys
function tables.values(map)
  return tables.map(tables.keys(map), function(key)
    return map[key]
  end)
end

---Adds an item to one of several lists, which it begins if need be.
---@generic K, T
---@param lists table<K, T[]>
---@param key K
---@param item T
function tables.add_to(lists, key, item)
  local list = lists[key]
  if list then
    list[#list + 1] = item
  else
    lists[key] = { item }
  end
end

---@param text string
---@param pattern string
---@return string[] # each part of the text that fits the pattern
function tables.matches(text, pattern)
  local found = tables.list()
  for match in text:gmatch(pattern) do
    found[#found + 1] = match
  end
  return found
end

---@param text string
---@return table<string, true>
function tables.words(text)
  return tables.by_word({ [true] = text })
end

---Turns the words for each meaning into the meaning of each word.
---@param spellings table<any, string> # with spaces between the words
---@return table<string, any>
function tables.by_word(spellings)
  local meanings = {}
  for meaning, words in pairs(spellings) do
    for word in words:gmatch("%S+") do
      meanings[word] = meaning
    end
  end
  return meanings
end

---@generic T
---@param list T[]
---@param first integer
---@param last integer # may be past the end
---@return T[]
function tables.slice(list, first, last)
  return table.move(list, first, math.min(last, #list), 1, tables.list())
end

---Maps each item, and drops those that give nil.
---@generic T, U
---@param list T[]
---@param transform fun(item: T): U?
---@return U[]
function tables.map(list, transform)
  local mapped, count = setmetatable({}, json.array), 0
  for i = 1, #list do
    local item = transform(list[i])
    if item ~= nil then
      count = count + 1
      mapped[count] = item
    end
  end
  return mapped
end

---@generic T
---@param list T[]
---@param keep fun(item: T): any
---@return T[]
function tables.filter(list, keep)
  local kept = tables.list()
  for i = 1, #list do
    if keep(list[i]) then
      kept[#kept + 1] = list[i]
    end
  end
  return kept
end

---Groups items by a key. The groups come in the order of their first items.
---@generic T
---@param list T[]
---@param key_of fun(item: T): any
---@return T[][]
function tables.group(list, key_of)
  local groups, by_key = {}, {}
  for _, item in ipairs(list) do
    local key = key_of(item)
    if not by_key[key] then
      by_key[key] = {}
      groups[#groups + 1] = by_key[key]
    end
    table.insert(by_key[key], item)
  end
  return groups
end

---@generic T
---@param list T[]
---@param more T[]
---@return T[] list
function tables.extend(list, more)
  return table.move(more, 1, #more, #list + 1, list)
end

---A new list with the items of all the arguments.
---@generic T
---@param ... T[]
---@return T[]
function tables.join(...)
  local joined = tables.list()
  for _, list in ipairs({ ... }) do
    tables.extend(joined, list)
  end
  return joined
end

---A new table with the fields of all the arguments; later ones win.
---@param ... table?
---@return table
function tables.merge(...)
  local merged = {}
  for i = 1, select("#", ...) do
    for key, value in pairs(select(i, ...) or {}) do
      merged[key] = value
    end
  end
  return merged
end

tables.equal = json.equal

return tables
