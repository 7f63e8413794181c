-- Names each model's view in one environment.
local contexts = require("vlroute.routing.contexts")
local decision = require("vlroute.routing.decisions")
local dialects = require("vlroute.model.dialects")
local models = require("vlroute.model.models")
local relations = require("vlroute.model.relations")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")

---What models of one project, gateway and publisher have in common.
---@class vlroute.Situation
---@field ctx vlroute.EnvironmentContext
---@field policies vlroute.Policies
---@field decide function
---@field dialect vlroute.Dialect # of the engine that publishes
---@field compare vlroute.Case
---@field checks vlroute.Hook[]?
---@field statements (fun(route: vlroute.Route): any)|false|nil

---@class vlroute.Views
---@field environment string
---@field private workspace vlroute.Workspace
---@field private projects table<string, vlroute.Project> # by id
---@field private situations table<string, table<string, vlroute.Situation>>
---@field private naming vlroute.Naming
local Views = {}
Views.__index = Views

---@param workspace vlroute.Workspace
---@return vlroute.Views
function Views.new(workspace)
  local projects = {}
  for _, project in ipairs(workspace.config.projects) do
    projects[project.id] = projects[project.id] or project
  end
  return setmetatable({
    environment = workspace.options.environment,
    workspace = workspace,
    projects = projects,
    situations = {},
    naming = { suffix_target = workspace.config.suffix_target },
  }, Views)
end

---@param model vlroute.Model
---@return vlroute.Situation
function Views:make_situation(model)
  local workspace, config = self.workspace, self.workspace.config
  local project = model.file and self.projects[model.project_id] or nil
  local facts = (config.gateways[model.publisher] or {}).facts or (config.gateways[model.gateway] or {}).facts
  -- The engine's dialect folds what an environment adds, with the options that the config gives that dialect.
  local dialect = dialects.get(config.projects[1].dialect)
  dialect = facts and facts.dialect ~= dialect.base and dialects.get(facts.dialect) or dialect
  local ctx = contexts.route(contexts.project(workspace, project, dialects.get(model.dialect)), model.gateway) --[[@as table]]
  ctx.publisher = ctx.gateways[model.publisher] or { name = model.publisher }
  ctx.environment = {
    name = self.environment,
    is_prod = self.environment == "prod",
    catalog_mapping = contexts.folded(config.catalog_mapping, dialect),
  }
  local policies = workspace:policies(project)
  return {
    ctx = ctx,
    policies = policies,
    decide = decision(policies, "environment_catalog"),
    dialect = dialect,
    compare = facts and facts.compare or "keep",
  }
end

---@param model vlroute.Model
---@return vlroute.Situation
function Views:situation(model)
  local group = model.file and model.project_id or model.publisher .. "\0"
  local by_gateway = self.situations[group] or {}
  local situation = by_gateway[model.gateway]
  if not situation then
    situation = self:make_situation(model)
    self.situations[group], by_gateway[model.gateway] = by_gateway, situation
  end
  return situation
end

---@param model vlroute.Model
---@param situation vlroute.Situation
---@return string?
local function catalog_of(model, situation)
  local ctx, naming = situation.ctx, model.naming
  if naming and naming.suffix_target ~= "none" and naming.suffix_target ~= "route" then
    local mapping = naming.catalog and { value = naming.catalog }
    ctx = tables.merge(ctx, { environment = tables.merge(ctx.environment) })
    ctx.environment.catalog_mapping = mapping
  end
  local catalog, mapping = situation.decide(model, ctx), ctx.environment.catalog_mapping
  if catalog == model.route or catalog == model.catalog or (mapping and catalog == mapping.value) then
    return catalog
  end
  return dialects.fold(situation.dialect, catalog)
end

---@param model vlroute.Model # one that is routed
---@return vlroute.Relation
function Views:name(model)
  local situation, naming = self:situation(model), model.naming or self.naming
  local catalog, schema, name = catalog_of(model, situation), model.schema, model.name
  local case = naming.keep_case and "keep" or situation.dialect.bare_case
  local target = self.environment ~= "prod" and naming.suffix_target
  schema = schema or resolver.fold("default", case)
  if target == "table" then
    name = resolver.suffix(name, self.environment, case)
  elseif catalog and (target == "catalog" or (target == "route" and catalog ~= model.catalog)) then
    catalog = resolver.suffix(catalog, self.environment, "keep")
    catalog = naming.keep_case and catalog or dialects.fold(situation.dialect, catalog)
  elseif target == "schema" or target == "catalog" then -- without a catalog, it must not land on prod's name
    schema = resolver.suffix(schema, self.environment, case)
  end
  return { catalog = catalog, schema = schema, name = name }
end

---Is this name the owner's own view or table, so that there is nothing to publish?
---@param model vlroute.Model
---@param view vlroute.Relation
---@return boolean
function Views:is_owners(model, view)
  if model.built_by == "vlroute" then
    return false
  end
  local compare = self:situation(model).compare
  local key = relations.key(models.spelled(model, view), compare)
  for _, own in ipairs({ model.table, model.own_view }) do
    if key == relations.key(models.spelled(model, own), compare) then
      return true
    end
  end
  return false
end

return Views
