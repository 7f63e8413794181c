-- Finds the nodes that ref() and source() mean, in a dbt project that is read from its files.
local facts = require("vlroute.owners.dbt.facts")
local models = require("vlroute.model.models")
local tables = require("vlroute.base.tables")

---@class vlroute.DbtReferences
---@field private named table<string, vlroute.DbtNode[]> # by what a call names them
---@field private root string
---@field private prefers_own boolean # a package's ref() means its own model before the root project's
local References = {}
References.__index = References

---@param name any
---@param version any
---@return string
local function ref_key(name, version)
  return ("ref(%s%s)"):format(name, version and ", v=" .. tostring(version) or "")
end

---@param source any
---@param name any
---@return string
local function source_key(source, name)
  return ("source(%s, %s)"):format(source, name)
end

---@param nodes vlroute.DbtNode[] # the enabled ones
---@param ctx vlroute.DbtContext
---@return vlroute.DbtReferences
function References.new(nodes, ctx)
  local named = {}
  for _, node in ipairs(nodes) do
    if node.resource_type == "source" then
      tables.add_to(named, source_key(node.source_name, node.name), node)
    elseif node.resource_type ~= "exposure" then
      tables.add_to(named, ref_key(node.name, node.version), node)
      if node.version and tostring(node.version) == tostring(node.latest_version) then
        tables.add_to(named, ref_key(node.name), node)
      end
    end
  end
  local prefers_own = ctx.flags.require_ref_searches_node_package_before_root == true
  return setmetatable({ named = named, root = ctx.root_package, prefers_own = prefers_own }, References)
end

---@private
---@param key string
---@param from string # the package that makes the call
---@param package string? # the one that the call names
---@return vlroute.DbtNode?
function References:find(key, from, package)
  local found = self.named[key] or models.NONE
  if not package and not found[2] then
    return found[1]
  end
  for _, wanted in ipairs(package and { package } or self.prefers_own and { from, self.root } or { self.root, from }) do
    for _, node in ipairs(found) do
      if node.package_name == wanted then
        return node
      end
    end
  end
end

---@param node vlroute.DbtNode
---@param calls vlroute.DbtCalls[]
---@param file string
---@return string[] # unique ids, in dbt's order
---@return vlroute.Problem? # why there may be more
function References:resolve(node, calls, file)
  local ids, seen, doubt = tables.list(), {}, nil
  ---@param key string
  ---@param package string?
  local function add(key, package)
    local parent = self:find(key, node.package_name, package)
    if not parent then
      doubt = doubt or facts.doubt({ file = file }, ("%s names no single node in these files"):format(key))
    elseif not seen[parent] then
      ids[#ids + 1], seen[parent] = parent.unique_id, true
    end
  end
  for _, found in ipairs(calls) do
    doubt = doubt or found.incomplete and facts.doubt(found.incomplete.origin, found.incomplete.message)
    for _, call in ipairs(found.sources) do
      add(source_key(call.source, call.table))
    end
  end
  for _, found in ipairs(calls) do
    for _, call in ipairs(found.refs) do
      add(ref_key(call.name, call.version ~= 0 and call.version), call.package) -- to dbt, 0 asks for no version
    end
  end
  return ids, doubt
end

return References
