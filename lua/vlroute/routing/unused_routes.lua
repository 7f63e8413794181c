-- Finds routes that no model uses, which is what a slip in a gateway's name leaves.
local models = require("vlroute.model.models")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

local unused_routes = {}

---@param config vlroute.Config
---@param all vlroute.RoutedModel[]
---@param report vlroute.Report
---@param is_thorough boolean? # where no model has a route at all, also gateways with connections of their own
---@return vlroute.Gateway[] # that have such a route, and no connection of their own
function unused_routes.warn(config, all, report, is_thorough)
  local used, has_routes = {}, false
  for _, model in ipairs(all) do
    if models.is_routed(model) then
      used[model.gateway], has_routes = true, has_routes or model.route ~= model.catalog
    end
  end
  local spare = {}
  for _, project in ipairs(config.projects) do
    spare = tables.merge(spare, project.spare_gateways)
  end
  local stray = {}
  for name, gateway in tables.sorted(next(used) and config.gateways or {}) do
    local is_unused = gateway.route and not used[name] and not spare[name]
    stray[#stray + 1] = is_unused and not gateway.has_own_connection and gateway or nil
    -- Reading the config has warned of a gateway without any connection.
    if is_unused and gateway.connection and (not gateway.has_own_connection or is_thorough and not has_routes) then
      report:warn({
        origin = gateway.origin,
        message = ("no model uses gateway %q, so nothing is published in %s"):format(name, gateway.route.value),
        help = "is its name mistyped? The models use " .. wording.series(tables.keys(used)),
      })
    end
  end
  return stray
end

return unused_routes
