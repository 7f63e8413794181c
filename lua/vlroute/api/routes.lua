-- The part of the API that needs only the projects' files.
local Projects = require("vlroute.api.projects")
local cache = require("vlroute.api.cache")
local dialects = require("vlroute.model.dialects")
local models = require("vlroute.model.models")
local problems = require("vlroute.base.problems")
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")

local api = {}

---@class vlroute.RouteResult
---@field model vlroute.Relation
---@field project string
---@field kind string
---@field gateway string
---@field table vlroute.Relation?
---@field view vlroute.Relation? # the first of `views`
---@field views vlroute.Relation[]

---@param model vlroute.ResolvedModel|vlroute.Snapshot
---@return vlroute.RouteResult
function api.route_of(model)
  return {
    model = relations.of(model),
    project = model.project,
    kind = model.kind,
    gateway = model.gateway,
    table = relations.of(model.table),
    view = relations.of(model.views[1]),
    views = tables.map(model.views, relations.of),
  }
end

---@param options vlroute.Options
---@return {environment: string, routes: vlroute.RouteResult[]}
function api.routes(options)
  local config, report = Projects.read_config(options)
  local routes = Projects.cached(options, config, report, {
    name = "routes",
    depends_on = { options.environment },
    compute = function(projects)
      cache.lend_shelves(projects)
      return tables.map(projects:resolve_routes(), api.route_of)
    end,
  })
  return { environment = options.environment, routes = routes }
end

---@param source vlroute.Source
---@param model vlroute.RoutedModel
local function read_seed(source, model)
  require("vlroute.formats.seeds").read(source:definition(model), dialects.get(model.dialect))
end

---@param projects vlroute.Projects
---@return vlroute.Snapshot[] # prod's, of the projects that are not loaded
local function stored_elsewhere(projects)
  local options = tables.merge(projects.options, { on_warning = false })
  local store <close> = require("vlroute.store").open(options, projects.config)
  local snapshots = require("vlroute.store.environments").load(store, "prod").snapshots
  return tables.filter(tables.values(snapshots), function(snapshot)
    return not projects.sources[snapshot.project_id]
  end)
end

---A shared store takes a connection, and one that cannot be read is no fault of the files. Both are left out.
---@param projects vlroute.Projects
---@param loaded vlroute.ResolvedModel[]
local function check_reads(projects, loaded)
  local readers = tables.filter(projects.opened, function(source)
    return source.reads
  end)
  if readers[1] then
    local stored = not projects.config.state and problems.try(stored_elsewhere, projects) or {}
    require("vlroute.routing.published_reads")(loaded, stored, projects.sources, projects.report)
  end
end

---@param options vlroute.Options
---@param report vlroute.Report
---@return vlroute.ResolvedModel[]
local function check_all(options, report)
  local projects = Projects.read(options, report)
  local config, loaded, views, linked = projects.config, projects:resolve()
  require("vlroute.config").check_distinct(config, report)
  require("vlroute.routing.checks").run(config, loaded, linked, views, report)
  require("vlroute.routing.checks").grants(config, loaded, views, report)
  require("vlroute.routing.unused_routes").warn(config, loaded, report, true)
  check_reads(projects, loaded)
  for _, source in ipairs(not report.errors[1] and not options.from_files and projects.opened or {}) do
    if source.outcome then
      report:attempt(source.outcome, source, report)
    end
  end
  for _, model in ipairs(loaded) do
    if model.kind == "SEED" and models.is_own(model) then
      report:attempt(read_seed, projects.sources[model.project_id], model)
    end
  end
  return loaded
end

---@param options vlroute.Options
---@param report vlroute.Report # what is known to be wrong already
---@return {environment: string, models: integer, errors: vlroute.Problem[], warnings: vlroute.Problem[]}
function api.check(options, report)
  local loaded = report:attempt(check_all, options, report)
  return {
    environment = options.environment,
    models = loaded and #loaded or 0,
    errors = tables.list(report.errors),
    warnings = tables.list(report.warnings),
  }
end

return api
