-- What `check` and `plan` ask of routes beyond `routes`: the checks policy, and whether gateways can do their part.
local access = require("vlroute.routing.access")
local engines = require("vlroute.engines")
local gateways = require("vlroute.config.gateways")
local lineage = require("vlroute.model.lineage")
local models = require("vlroute.model.models")
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")
local view_shapes = require("vlroute.model.view_shapes")

local checks = {}

---What the hooks `check`, `grants` and `statements` are asked about.
---@class vlroute.Route
---@field model vlroute.ResolvedModel
---@field project string
---@field kind string
---@field gateway string
---@field table vlroute.Relation?
---@field view vlroute.Relation?
---@field key string? # which of its model's views that is
---@field shape vlroute.ViewShape? # what the hook `views` asked of it
---@field is_published boolean # by vlroute; not if the view is its owner's own, or there is none
---@field reads vlroute.Relation[] # the names in its query, with the default catalog filled in

local Route = {}

---Few hooks look at `reads`, so it is made on demand.
function Route:__index(key)
  if key == "reads" then
    self.reads = tables.map(lineage.reads(self.model), function(reference)
      local read = relations.from_key(reference)
      read.catalog = read.catalog or read.schema and self.model.default_catalog
      return read
    end)
    return self.reads
  end
end

---@param model vlroute.ResolvedModel
---@param view vlroute.ViewName?
---@param views vlroute.Views
---@return vlroute.Route
function checks.route(model, view, views)
  return setmetatable({
    model = model,
    project = model.project,
    kind = model.kind,
    gateway = model.gateway,
    table = model.table and models.spelled(model, model.table),
    view = view and models.spelled(model, view),
    key = view and (view.key or view_shapes.MAIN),
    shape = view and view.shape,
    is_published = view ~= nil and not views:is_owners(model, view),
  }, Route)
end

---@param value any
---@return boolean
local function is_origin(value)
  return type(value) == "table" and type(value.file) == "string" and math.type(value.line or 1) == "integer"
end

---@param value any
---@return boolean
local function is_problem(value)
  return type(value) == "string" or (type(value) == "table" and type(value.message) == "string")
end

---@param route vlroute.Route
---@param group vlroute.ViewGroup
---@param report vlroute.Report
local function run_policy(route, group, report)
  local all = group.checks or group.policies:each("checks", "check")
  group.checks = all
  -- No user's hook runs on a model of a project that is not loaded, but its engine's limits still hold.
  for _, check in ipairs(route.model.stored and { all[1] } or all) do
    local found = check(route, group.ctx) or models.NONE
    if not tables.is_list_of(found, is_problem) then
      group.policies:reject("check", route, "a list of problems: strings, or tables with a message")
    end
    for _, problem in ipairs(found) do
      problem = type(problem) == "string" and { message = problem } or problem
      report:add({
        origin = is_origin(problem.origin) and problem.origin or models.origin(route.model),
        message = problem.message,
        help = problem.help and tostring(problem.help),
        severity = problem.severity == "warning" and "warning" or "error",
      })
    end
  end
end

---Tells, once for each pair of gateways and catalog, if one gateway cannot see the other's tables.
---@param config vlroute.Config
---@param report vlroute.Report
---@return fun(reader: string, model: vlroute.RoutedModel, purpose: "publish"|"read"|"build")
function checks.access(config, report)
  local asked = {}
  return function(reader, model, purpose)
    local catalog = (model.source or model.table).catalog or model.default_catalog
    local question = reader .. "\0" .. model.gateway .. "\0" .. (catalog or "")
    if asked[question] then
      return
    end
    asked[question] = true
    local gateway, holder = config.gateways[reader], config.gateways[model.gateway]
    report:attempt(gateways.require_usable, gateway)
    local sees, cure = true, nil
    if gateway.facts then
      sees, cure = engines.of(gateway):sees(catalog, holder and holder.facts and engines.of(holder))
    end
    if not sees then
      local help = cure or "keep models that belong together in one warehouse"
      if purpose == "publish" and reader ~= model.gateway then
        help = help .. "; or set gateway_managed_virtual_layer: true, so that each model's own gateway publishes it"
      end
      report:add({
        origin = models.origin(model),
        message = ("gateway %q must %s %s, but cannot see its catalog %s"):format(
          reader,
          purpose,
          relations.show(model),
          catalog or ("on gateway %q"):format(model.gateway)
        ),
        help = help,
      })
    end
  end
end

---@param config vlroute.Config
---@param rows vlroute.ResolvedModel[] # with their views
---@param linked vlroute.Graph
---@param views vlroute.Views
---@param report vlroute.Report
function checks.run(config, rows, linked, views, report)
  local require_access = checks.access(config, report)
  if linked.cycle then
    local notes = tables.map(linked.cycle, models.note)
    report:add({ message = "these models read each other in a circle", notes = notes, help = "break the circle" })
  end
  for _, model in ipairs(rows) do
    local is_known = not model.stored or (config.gateways[model.gateway] and config.gateways[model.publisher])
    for i = 1, is_known and not models.is_external(model) and math.max(#model.views, 1) or 0 do
      local route = checks.route(model, model.views[i], views)
      report:attempt(run_policy, route, views:group(model), report)
      if models.has_own_table(model) then
        require_access(model.gateway, model, "build")
      end
      if route.is_published then
        require_access(model.publisher, model, "publish")
      end
    end
  end
end

---Asks for every view's grants, as a plan does when it makes its records.
---@param config vlroute.Config
---@param rows vlroute.ResolvedModel[] # of loaded projects, with their views
---@param views vlroute.Views
---@param report vlroute.Report
function checks.grants(config, rows, views, report)
  for _, model in ipairs(rows) do
    local gateway = config.gateways[model.publisher]
    for _, view in ipairs(gateway.facts and model.views or models.NONE) do
      local route = checks.route(model, view, views)
      if route.is_published then
        report:attempt(access.grants, route, views:group(model), engines.of(gateway), report)
      end
    end
  end
end

return checks
