-- What `tables.environments` says of one environment.
local Node = require("vlroute.formats.node")
local resolver = require("vlroute.native.resolver")

---@param settings vlroute.Node # a project's
---@param environment string
---@return vlroute.Node # an empty map if it says nothing
return function(settings, environment)
  local none = Node.new("map", settings)
  for name, entry in (settings:get("tables", "environments") or none):entries() do
    if resolver.environment(name) == environment then
      return entry
    end
  end
  return none
end
