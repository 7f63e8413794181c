-- A value from a YAML file, which knows where it was written.
local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")

---@class vlroute.Node
---@field type "map"|"list"|"scalar"
---@field file string
---@field line integer? # of a map's entry, the line of its key
---@field value any # of a scalar; nil for null
---@field text string? # of a scalar, as written
---@field keys string[] # of a map, in the order written
---@field children table<string|integer, vlroute.Node> # by key, or by position in a list
---@field unset string? # the environment variable whose absence put "None" in it, or in its key
---@field secrecy vlroute.Secrecy? # if a secret of the environment went into it, or into its key
local Node = {}
Node.__index = Node

---@class vlroute.Setting
---@field value any
---@field origin vlroute.Origin?

---@param type "map"|"list"
---@param origin {file: string, line: integer?}
---@return vlroute.Node
function Node.new(type, origin)
  return setmetatable({ type = type, file = origin.file, line = origin.line, keys = {}, children = {} }, Node)
end

---@param value any
---@param text string?
---@param origin {file: string, line: integer?}
---@return vlroute.Node
function Node.scalar(value, text, origin)
  return setmetatable({ type = "scalar", file = origin.file, line = origin.line, value = value, text = text }, Node)
end

---Makes nodes of plain Lua values. A map's keys come in sorted order.
---@param value any
---@param origin vlroute.Origin
---@return vlroute.Node
function Node.of(value, origin)
  if value == json.null or value == nil then
    return Node.scalar(nil, "", origin)
  elseif type(value) ~= "table" then
    return Node.scalar(value, tostring(value), origin)
  end
  local node = Node.new(tables.is_list(value) and "list" or "map", origin)
  for key, child in tables.sorted(value) do
    node:put(key, Node.of(child, origin))
  end
  return node
end

---@param key string|integer
---@param child vlroute.Node
function Node:put(key, child)
  if self.type == "map" and not self.children[key] then
    self.keys[#self.keys + 1] = key --[[@as string]]
  end
  self.children[key] = child
end

---@return boolean
function Node:is_null()
  return self.type == "scalar" and self.value == nil
end

---Follows keys down from here. A null is as good as missing.
---@param key string?
---@param ... string
---@return vlroute.Node?
function Node:get(key, ...)
  if key == nil then
    return not self:is_null() and self or nil
  end
  local child = self.type == "map" and self.children[key] or nil
  return child and child:get(...)
end

---A look at one entry of a map that makes no node, where nodes are made on demand.
---@param key string
---@return string? # as it is written; empty for a map or a list, and nil if there is no such key
function Node:text_at(key)
  local child = self.type == "map" and self.children[key]
  return child and (child.text or "") or nil
end

---A map's entries, or a list's items, in the order written.
---@return fun(): any, vlroute.Node
function Node:entries()
  local i = 0
  return function()
    i = i + 1
    if self.type == "map" then
      return self.keys[i], self.children[self.keys[i]]
    end
    local item = self.type == "list" and self.children[i]
    return item and i or nil, item --[[@as vlroute.Node]]
  end
end

---@return vlroute.Origin
function Node:origin()
  return { file = self.file, line = self.line }
end

---The value at these keys as plain Lua. A map leaves out its nulls; a list has `json.null`.
---@param ... string
---@return any
function Node:plain(...)
  local node = self:get(...)
  if not node or node.type == "scalar" then
    return node and node.value
  end
  local plain = node.type == "list" and tables.list() or {}
  for key, child in node:entries() do
    plain[key] = child:plain()
    if plain[key] == nil and node.type == "list" then
      plain[key] = json.null
    end
  end
  return plain
end

---The value at these keys with its origin.
---@param ... string
---@return vlroute.Setting?
function Node:setting(...)
  local node = self:get(...)
  return node and { value = node:plain(), origin = node:origin() }
end

---A new node with `over` on top: maps merge key by key, and anything else replaces. A null changes no map.
---@param over vlroute.Node
---@return vlroute.Node
function Node:merge(over)
  if self.type ~= "map" or over.type ~= "map" then
    return self.type == "map" and over:is_null() and self or over
  end
  local merged = Node.new("map", self)
  for key, child in self:entries() do
    merged:put(key, child)
  end
  for key, child in over:entries() do
    merged:put(key, merged.children[key] and merged.children[key]:merge(child) or child)
  end
  return merged
end

return Node
