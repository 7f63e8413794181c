-- The targets of a dbt profile as gateways.
local Node = require("vlroute.formats.node")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")

local targets = {}

---@param name string
---@return string
function targets.gateway_name(name)
  return resolver.fold(name, "lower")
end

---@param profile vlroute.DbtProfile
---@param name string
---@param fold (fun(name: string): string)? # as for a gateway, by default
---@return vlroute.DbtTarget?
function targets.find(profile, name, fold)
  fold = fold or targets.gateway_name
  return tables.filter(profile.targets, function(target)
    return fold(target.name) == fold(name)
  end)[1]
end

---The user's gateway over the target's. A connection of another type has nothing to take from it.
---@param target vlroute.DbtTarget
---@param written vlroute.Node?
---@return vlroute.Node
function targets.gateway(target, written)
  local gateway = Node.new("map", target.connection)
  local type = written and written:plain("connection", "type")
  if not type or type:lower() == target.connection:plain("type") then
    gateway:put("connection", target.connection)
  end
  return written and gateway:merge(written) or gateway
end

return targets
