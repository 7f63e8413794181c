-- Loads a SQLMesh project from its model files. Only its state knows the tables' names, so the models have none.
local FileSource = require("vlroute.owners.files.source")
local dialects = require("vlroute.model.dialects")
local gateways = require("vlroute.config.gateways")
local models = require("vlroute.model.models")
local names = require("vlroute.owners.sqlmesh.names")
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")
local unknown = require("vlroute.model.unknown")

local LET_SQLMESH = "set tables%.owner to sqlmesh in vlroute%.yaml"

---@class vlroute.SqlmeshFiles: vlroute.Source
---@field files vlroute.Source
---@field config vlroute.Config
---@field environment vlroute.SqlmeshEnvironment # as SQLMesh would make it
local Source = {}
Source.__index = Source

---@param project vlroute.Project
---@param config vlroute.Config
---@param options vlroute.Options
---@param inputs vlroute.Inputs
---@return vlroute.Source
function Source.open(project, config, options, inputs)
  local files, mapping = FileSource.open(project, config, options, inputs), config.catalog_mapping
  local environment = {
    name = options.environment,
    suffix_target = config.suffix_target,
    catalog_name_override = mapping and mapping.value,
  }
  local digest = resolver.hash(files.digest, options.environment)
  return setmetatable({ files = files, config = config, environment = environment, digest = digest }, Source)
end

---Gives a model the catalog and the view that SQLMesh would.
---@param model vlroute.DeclaredModel
---@param report vlroute.Report
---@return vlroute.DeclaredModel
function Source:place(model, report)
  local gateway, dialect = self.config.gateways[model.gateway], dialects.get(model.dialect)
  if not gateway then
    return model -- routing reports that
  end
  gateways.require_usable(gateway)
  local default = gateway.catalog and dialects.fold(dialect, gateway.catalog.value)
  local placed = tables.merge(model, { catalog = model.catalog or model.schema and default, default_catalog = default })
  unknown.guard(placed)
  if models.is_routed(placed) then
    if not gateway.doubt then
      gateways.require_catalog(gateway, placed)
    elseif not placed.catalog then
      report:warn(
        tables.merge(gateway.doubt, { message = gateway.doubt.message .. ", so names are shown without their catalog" })
      )
    end
    local engine, project = gateway.facts and gateway.facts.dialect, dialects.get(self.config.projects[1].dialect)
    placed.own_view = names.view(placed, self.environment, dialects.for_environment(engine or dialect.name, project))
    placed.source = placed.own_view
  end
  return placed
end

---@param hooks vlroute.ProjectHooks
---@param report vlroute.Report
---@return vlroute.DeclaredModel[]
function Source:load(hooks, report)
  local found = problems.report()
  local declared = self.files:load(hooks, found)
  for _, problem in ipairs(tables.join(found.errors, found.warnings)) do
    local help, needs_sqlmesh = (problem.help or ""):gsub(LET_SQLMESH, "leave out --from-files")
    if needs_sqlmesh == 0 then
      report:add(problem)
    else -- only SQLMesh can tell, which is no fault in the project
      local outcome = problem.severity == "warning" and "" or "; it is left out"
      report:warn(tables.merge(problem, { message = problem.message .. outcome, help = help }))
    end
  end
  return tables.map(declared, function(model)
    return report:attempt(self.place, self, model, report)
  end)
end

---@param model vlroute.RoutedModel
---@return string[]
function Source:reads(model)
  return model.references or models.NONE
end

return Source
