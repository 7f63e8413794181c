-- Routes from files alone: what `routes`, `check` and `explain` share.
local Config = require("vlroute.config")
local Views = require("vlroute.routing.views")
local collisions = require("vlroute.routing.collisions")
local dialects = require("vlroute.model.dialects")
local graph = require("vlroute.model.graph")
local models = require("vlroute.model.models")
local tables = require("vlroute.base.tables")

local routing = {}

---Gives every loaded model its table and its view. Errors wait in the workspace's report.
---@param workspace vlroute.Workspace
---@param loaded vlroute.Model[]? # if they have been loaded already
---@return vlroute.Model[]
---@return vlroute.Graph
---@return vlroute.Views
function routing.resolve(workspace, loaded)
  loaded = loaded or workspace:load_models()
  local linked, views = graph.link(loaded), Views.new(workspace)
  loaded = tables.filter(loaded, function(model)
    return not model.is_unpromoted
  end)
  for _, model in ipairs(loaded) do
    if models.is_routed(model) then
      model.view = workspace.report:attempt(views.name, views, model)
    end
  end
  collisions.check_views(loaded, views, workspace.report)
  return loaded, linked, views
end

---@param source vlroute.Source
---@param model vlroute.Model
local function read_seed(source, model)
  require("vlroute.formats.seeds").read(source:definition(model), dialects.get(model.dialect))
end

---@param workspace vlroute.Workspace
---@return vlroute.Model[]
function routing.check(workspace)
  local loaded, linked, views = routing.resolve(workspace)
  Config.check_distinct(workspace.config, workspace.report)
  require("vlroute.routing.checks").run(workspace, loaded, linked, views)
  require("vlroute.routing.unused_routes").warn(workspace.config, loaded, workspace.report, true)
  for _, model in ipairs(loaded) do
    if model.kind == "SEED" and model.built_by == "vlroute" then
      workspace.report:attempt(read_seed, workspace.sources[model.project_id], model)
    end
  end
  return loaded
end

return routing
