-- Tells why a model's table and view are where they are.
local Workspace = require("vlroute.workspace")
local graph = require("vlroute.routing.graph")
local lookup = require("vlroute.routing.lookup")
local models = require("vlroute.models")
local route_of = require("vlroute.api.routes").route_of
local routing = require("vlroute.routing")
local tables = require("vlroute.tables")

local api = {}

local HOOKS = { "gateway", "physical_catalog", "published_catalog", "environment_catalog" }

---@class vlroute.Explanation: vlroute.RouteResult
---@field environment string
---@field origin vlroute.Origin
---@field decisions (vlroute.Decision|{hook: string})[]
---@field publisher string?
---@field data_hash string
---@field metadata_hash string

---@param name string
---@param options vlroute.Options
---@return vlroute.Explanation
function api.explain(name, options)
  local workspace = Workspace.open(options)
  workspace.is_explaining = true
  local loaded = routing.resolve(workspace)
  workspace:settle()
  local model = lookup(loaded, name)
  return tables.merge(route_of(model), {
    environment = options.environment,
    origin = models.origin(model),
    decisions = tables.map(HOOKS, function(hook)
      return model.decisions[hook] and tables.merge(model.decisions[hook], { hook = hook })
    end),
    publisher = model.view and model.publisher,
    data_hash = model.data_hash,
    metadata_hash = graph.metadata_hash(model),
  })
end

return api
