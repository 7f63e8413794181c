-- Finds routes and `publish` settings that no model uses, which is what a slip in a gateway's name leaves.
local models = require("vlroute.model.models")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

local unused_routes = {}

---Under a mistyped name, `include` and `exclude` would leave every model published. So that is an error.
---@param gateway vlroute.Gateway # with `publish`
---@param used table<string, boolean> # by gateway: whether a model of it can have a view of vlroute's
---@param report vlroute.Report
local function check_publish(gateway, used, report)
  local publish = assert(gateway.publish)
  local chooses = publish.include or publish.exclude
  if used[gateway.name] == nil and not gateway.has_own_connection and not gateway.route then
    report:add({
      severity = chooses and "error" or "warning",
      origin = gateway.origin,
      message = ("no model uses gateway %q, so its `publish` has no effect"):format(gateway.name),
      help = "is its name mistyped? The models use " .. wording.series(tables.keys(used)),
    })
  elseif used[gateway.name] == false and (chooses or publish.grants) then
    report:warn({
      origin = gateway.origin,
      message = ("the views of gateway %q are their owner's own, so its `publish` has no effect"):format(gateway.name),
      help = "give it a virtual_layer_catalog",
    })
  end
end

---@param config vlroute.Config
---@param all vlroute.RoutedModel[]
---@param report vlroute.Report
---@param is_thorough boolean? # where no model has a route at all, also gateways with connections of their own
---@return vlroute.Gateway[] # that have such a route, and no connection of their own
function unused_routes.warn(config, all, report, is_thorough)
  local used, has_routes = {}, false
  for _, model in ipairs(all) do
    if models.is_routed(model) then
      local is_routed = model.route ~= model.catalog
      local has_own_view = is_routed or models.is_own(model) or model.chosen_views and model.chosen_views[1] ~= nil
      used[model.gateway], has_routes = used[model.gateway] or has_own_view or false, has_routes or is_routed
    end
  end
  local spare = {}
  for _, project in ipairs(config.projects) do
    spare = tables.merge(spare, project.spare_gateways)
  end
  local stray = {}
  for name, gateway in tables.sorted(next(used) and config.gateways or {}) do
    local is_unused = gateway.route and used[name] == nil and not spare[name]
    if gateway.publish and (used[name] ~= nil or not spare[name]) then
      check_publish(gateway, used, report)
    end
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
