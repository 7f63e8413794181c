-- The part of the API that needs only the projects' files.
local Workspace = require("vlroute.api.workspace")
local cache = require("vlroute.base.cache")
local relations = require("vlroute.model.relations")
local routing = require("vlroute.routing")
local tables = require("vlroute.base.tables")

local api = {}

---@class vlroute.RouteResult
---@field model vlroute.Relation
---@field project string
---@field kind string
---@field gateway string
---@field table vlroute.Relation?
---@field view vlroute.Relation?

---@param model vlroute.Model
---@return vlroute.RouteResult
function api.route_of(model)
  return {
    model = relations.of(model),
    project = model.project,
    kind = model.kind,
    gateway = model.gateway,
    table = relations.of(model.table),
    view = relations.of(model.view),
  }
end

---@param options vlroute.Options
---@return {environment: string, routes: vlroute.RouteResult[]}
function api.routes(options)
  local workspace = Workspace.open(options)
  local routes = cache.fetch(workspace, "routes", { options.environment }, function()
    return tables.map(routing.resolve(workspace, workspace:route()), api.route_of)
  end)
  workspace:settle()
  return { environment = options.environment, routes = routes }
end

---@param options vlroute.Options
---@param report vlroute.Report # what is known to be wrong already
---@return {environment: string, models: integer, errors: vlroute.Problem[], warnings: vlroute.Problem[]}
function api.check(options, report)
  local loaded = report:attempt(function()
    return routing.check(Workspace.open(tables.merge(options, { on_warning = false }), report))
  end)
  return {
    environment = options.environment,
    models = loaded and #loaded or 0,
    errors = tables.list(report.errors),
    warnings = tables.list(report.warnings),
  }
end

return api
