-- Forbids reading another project's physical catalog: its published views are its interface.
-- It takes each project to have a gateway of its own, and knows the gateways of the projects that are loaded.
local show = require("vlroute").resolver.show

local checks = {}

---The other gateway whose tables are in this catalog, if it publishes them elsewhere.
---@param catalog string?
---@param ctx vlroute.RouteContext
---@return vlroute.PublicGateway?
local function keeper_of(catalog, ctx)
  if ctx.gateway.catalog and ctx.gateway.catalog.value == catalog then
    return nil
  end
  for _, gateway in pairs(ctx.gateways) do
    local route = gateway.virtual_layer_catalog
    if gateway.catalog and gateway.catalog.value == catalog and route and route.value ~= catalog then
      return gateway
    end
  end
end

---@type vlroute.Override
function checks.check(route, ctx)
  local problems = {}
  for _, read in ipairs(route.reads) do
    local keeper = keeper_of(read.catalog, ctx)
    if keeper then
      local published = { catalog = keeper.virtual_layer_catalog.value, schema = read.schema, name = read.name }
      problems[#problems + 1] = {
        message = ("%s reads %s, which is private to %s"):format(route.model.name, show(read), keeper.name),
        help = "read " .. show(published),
      }
    end
  end
  return problems
end

return checks
