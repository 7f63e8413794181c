---@meta vlroute.native.yaml_trees
-- YAML documents, parsed on several threads and held outside Lua's heap. vlroute.formats.lazy_yaml makes nodes of them.

---Its nodes are numbered from 0, the root. Those within a node follow it: for a map, keys and values in turn.
---@class vlroute.YamlTree
local Tree = {}

---@param index integer
---@return "map"|"list"|"text"|"bare" kind # "bare" is a scalar that may stand for a number, a boolean or null
---@return integer line
---@return integer after # the index that follows it and all within it
---@return string text # of a scalar
function Tree:node(index) end

---@param map integer
---@param key string
---@return integer? index # of the last value with that key
---@return integer line # of the key
function Tree:find(map, key) end

local trees = {}

---A file gets false unless it is one valid document within the limits, with no alias, no merge key and only scalars
---as keys.
---@param batch vlroute.FileBatch
---@param numbers integer[] # of the files in it to parse
---@param depth integer # the deepest that a node may lie
---@param nodes integer # the most that a document may have
---@param unwanted string? # a key whose map or list is left empty in the maps two levels below the root
---@return (vlroute.YamlTree|false)[]
function trees.read(batch, numbers, depth, nodes, unwanted) end

return trees
