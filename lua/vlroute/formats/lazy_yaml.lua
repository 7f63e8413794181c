-- Reads many of dbt's YAML files at once, and makes each node only when it is asked for.
-- Its nodes are those of yaml.lua, but for this: two looks at one place may give two tables, so none is to be changed.
local Node = require("vlroute.formats.node")
local limits = require("vlroute.base.limits")
local tables = require("vlroute.base.tables")
local trees = require("vlroute.native.yaml_trees")
local yaml = require("vlroute.formats.yaml")

---@class vlroute.LazyNode: vlroute.Node
---@field tree vlroute.YamlTree
---@field index integer
local LazyNode = {}

---@param tree vlroute.YamlTree
---@param index integer
---@param file string
---@param key_line integer? # if it is a map's value
---@return vlroute.Node
---@return integer after
local function node_at(tree, index, file, key_line)
  local kind, line, after, text = tree:node(index)
  line = key_line or line
  if not text then
    return setmetatable({ type = kind, file = file, line = line, tree = tree, index = index }, LazyNode), after
  end
  local value = text
  if kind == "bare" then
    value = yaml.value_as_dbt(text)
  end
  return setmetatable({ type = "scalar", file = file, line = line, value = value, text = text }, Node), after
end

---@param node vlroute.LazyNode
local function add_children(node)
  local tree, at = node.tree, node.index + 1
  local _, _, after = tree:node(node.index)
  node.keys, node.children = {}, {}
  while at < after do
    if node.type == "list" then
      node.children[#node.children + 1], at = node_at(tree, at, node.file)
    else
      local _, line, _, key = tree:node(at)
      local child
      child, at = node_at(tree, at + 1, node.file, line)
      node:put(key, child)
    end
  end
end

---@param node vlroute.LazyNode
---@param key string?
---@param ... string
---@return vlroute.Node?
local function get(node, key, ...)
  if key == nil then
    return node
  end
  local index, line = node.tree:find(node.index, key)
  return index and node_at(node.tree, index, node.file, line):get(...)
end

---@param node vlroute.LazyNode
---@param key string
---@return string?
local function text_at(node, key)
  local index = node.tree:find(node.index, key)
  return index and (select(4, node.tree:node(index)) or "")
end

local METHODS = tables.merge(Node, { get = get, text_at = text_at })

---@param node vlroute.LazyNode
---@param field string
---@return any
function LazyNode.__index(node, field)
  if field == "children" or field == "keys" then
    add_children(node)
    return node[field]
  end
  return METHODS[field]
end

---@param batch vlroute.FileBatch
---@param numbers integer[] # of the files in it to parse
---@param files string[] # the names of all in it
---@param unwanted string? # a key of entries, such as those under `models:`, whose map or list may be left empty
---@return (vlroute.Node|false)[] # false for one that takes `yaml.parse`: it has an alias, say, or a fault to tell
return function(batch, numbers, files, unwanted)
  local roots = {}
  for i, tree in ipairs(trees.read(batch, numbers, limits.nesting, limits.yaml_nodes, unwanted)) do
    roots[i] = tree and node_at(tree, 0, files[numbers[i]])
  end
  return roots
end
