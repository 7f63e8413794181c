-- Says what gave a dbt model's table its name, so that a plan can tell a wrong target or manifest from a renaming.
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")

local provenance = {}

---@class vlroute.Provenance
---@field node string # a hash of dbt's id for the model
---@field config string # a hash of what the model's own config says of its name
---@field target string? # the name of the dbt target, if it is known
---@field profile string? # a hash of where that target puts tables; nil if a manifest gave the name

---@param text string
---@return string
local function short_hash(text)
  return resolver.hash(text):sub(1, 12)
end

---@param id string # dbt's, of a node
---@return string # its provenance's `node`
function provenance.node(id)
  return short_hash(id)
end

---@param target vlroute.DbtTarget
---@return string
function provenance.profile(target)
  return short_hash(("%s\n%s\n%s"):format(target.name, target.visible.database, target.visible.schema))
end

---@param node vlroute.DbtNode
---@param pointer string? # the name of its latest-version pointer, if that is meant
---@param run {target: string?, profile: string?}
---@return vlroute.Provenance
function provenance.of(node, pointer, run)
  local config = node.config
  local database, schema = config.target_database or config.database, config.target_schema or config.schema
  return {
    node = provenance.node(pointer and node.unique_id .. "\n" .. pointer or node.unique_id),
    config = short_hash(("%s\n%s\n%s"):format(database, schema, config.alias)),
    target = run.target,
    profile = run.profile,
  }
end

---Does a node lie where dbt's own macros put it for this target?
---@param node vlroute.DbtNode
---@param target table<string, any>
---@return boolean
local function fits(node, target)
  local schema, custom = tostring(target.schema), node.config.schema
  return (node.config.database ~= nil or node.database == target.database)
    and node.schema == (type(custom) == "string" and schema .. "_" .. custom or schema)
end

---A manifest does not name its target. If some nodes fit one target and none fits another, it is that one's.
---@param nodes vlroute.DbtNode[]
---@param targets vlroute.DbtTarget[]
---@return string?
function provenance.guess_target(nodes, targets)
  local fitting = tables.filter(targets, function(target)
    for _, node in ipairs(nodes) do
      if fits(node, target.visible) then
        return true
      end
    end
  end)
  return #fitting == 1 and fitting[1].name or nil
end

return provenance
