---@meta vlroute.native.bundle
-- Files that are built into the program, or those of VLROUTE_RUNTIME, by their paths in the source tree.

local bundle = {}

---@type string
bundle.version = nil

---The folder that VLROUTE_RUNTIME names, if it is set.
---@type string?
bundle.runtime = nil

---A hash of all the program's sources, and of that folder's.
---@type string
bundle.digest = nil

---@param path string
---@return string?
function bundle.read(path) end

---@param prefix string
---@return string[] paths
function bundle.list(prefix) end

---@param prefix string
---@return string[] names # as `require` takes them
function bundle.modules(prefix) end

return bundle
