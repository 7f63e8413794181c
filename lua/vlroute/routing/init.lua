-- Routes from files alone: what `routes`, `check` and `explain` share. target.lua does the same beside stored models.
local Views = require("vlroute.routing.views")
local collisions = require("vlroute.routing.collisions")
local linking = require("vlroute.routing.linking")
local models = require("vlroute.model.models")
local tables = require("vlroute.base.tables")

local routing = {}

---Gives every loaded model its table and its views.
---@param loaded vlroute.RoutedModel[]
---@param contexts vlroute.Contexts
---@param environment string
---@param report vlroute.Report
---@param skips_links boolean? # nothing will ask for a model's parents or hash, and no table is named by one
---@return vlroute.ResolvedModel[] rows
---@return vlroute.Views
---@return vlroute.Graph
function routing.resolve(loaded, contexts, environment, report, skips_links)
  local all, views = tables.map(loaded, linking.begin), Views.new(contexts, environment)
  local linked = linking.link(skips_links and {} or all)
  all = tables.filter(all, function(model)
    return not model.is_unpromoted
  end)
  views:name(all, report)
  collisions.check_views(all, views, report)
  return models.rows(all), views, linked
end

return routing
