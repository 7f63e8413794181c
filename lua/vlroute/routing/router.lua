-- Takes a project's models from its loader, and asks the policies for each one's gateway and catalogs.
local contexts = require("vlroute.routing.contexts")
local decision = require("vlroute.routing.decisions")
local dialects = require("vlroute.model.dialects")
local gateways = require("vlroute.config.gateways")
local models = require("vlroute.model.models")
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local table_names = require("vlroute.model.table_names")
local tables = require("vlroute.base.tables")

---@class vlroute.Router
---@field selected string # the selected gateway
---@field expands_all boolean # a user's policy may give any model blueprints
---@field context vlroute.ProjectContext
---@field policies vlroute.Policies
---@field private workspace vlroute.Workspace
---@field private project vlroute.Project
---@field private routed vlroute.Model[]
---@field private gateway_origin vlroute.Origin? # of the last choice, to blame if no such gateway exists
---@field private hooks table<string, function>
---@field private contexts table<string, table<string, vlroute.RouteContext>> # by dialect, then gateway
local Router = {}
Router.__index = Router

---@param workspace vlroute.Workspace
---@param project vlroute.Project
---@param routed vlroute.Model[] # where models are added
---@return vlroute.Router
function Router.new(workspace, project, routed)
  local policies = workspace:policies(project)
  local expand, expands_all = policies:hook("blueprints", "expand")
  local hooks = { expand = expand }
  for _, name in ipairs({ "gateway", "physical_catalog", "published_catalog" }) do
    hooks[name] = decision(policies, name)
  end
  return setmetatable({
    selected = workspace.config.selected.value,
    expands_all = expands_all,
    context = contexts.project(workspace, project, dialects.get(project.dialect)),
    policies = policies,
    workspace = workspace,
    project = project,
    routed = routed,
    hooks = hooks,
    contexts = {},
  }, Router)
end

---@param set any
---@return boolean
local function is_variable_set(set)
  if type(set) ~= "table" then
    return false
  end
  for name, value in pairs(set) do
    if type(name) ~= "string" or type(value) == "function" then
      return false
    end
  end
  return true
end

---@param template vlroute.Template
---@return table<string, any>[]?
function Router:expand(template)
  local sets = self.hooks.expand(template, self.context)
  if sets ~= nil and not tables.is_list_of(sets, is_variable_set) then
    self.policies:reject("expand", template, "a list of tables of variables by name")
  end
  return sets
end

---Sets a model's effective gateway. A loader calls this before `add`.
---@param model vlroute.Model
---@return string gateway
function Router:choose_gateway(model)
  model.project = self.project.name
  local name, _, origin = self.hooks.gateway(model, self.context)
  local config = self.workspace.config
  model.gateway = config.gateways[name] and name or resolver.fold(name, "lower")
  self.gateway_origin = origin
  return model.gateway
end

---@param model vlroute.Model
---@return vlroute.RouteContext
function Router:context_of(model)
  local by_gateway = self.contexts[model.dialect]
  local ctx = by_gateway and by_gateway[model.gateway]
  if not ctx then
    gateways.require_usable(gateways.find(self.workspace.config, model.gateway, self.gateway_origin))
    local base = contexts.project(self.workspace, self.project, dialects.get(model.dialect))
    ctx = contexts.route(base, model.gateway)
    self.contexts[model.dialect] = tables.merge(by_gateway, { [model.gateway] = ctx })
  end
  return ctx
end

---Folds a catalog that a hook made up. One that it was given is folded already.
---@param catalog string?
---@param model vlroute.Model
---@param given vlroute.Setting?
---@return string?
local function folded(catalog, model, given)
  if not catalog or catalog == model.catalog or (given and catalog == given.value) then
    return catalog
  end
  return dialects.fold(dialects.get(model.dialect), catalog)
end

---@param model vlroute.Model
---@param ctx vlroute.RouteContext
function Router:place_table(model, ctx)
  local default, engine = ctx.gateway.catalog, ctx.gateway.engine
  model.default_catalog = default and default.value
  local declared = model.catalog or model.schema and model.default_catalog
  if models.is_external(model) then
    model.catalog = declared
    return
  end
  model.catalog = folded(self.hooks.physical_catalog(model, ctx), model, default)
  if model.catalog ~= declared then
    model.declared = resolver.key(declared, model.schema, model.name)
  elseif not model.catalog and model.schema and engine and engine.catalogs ~= "none" then
    problems.raise({
      origin = self.workspace.config.gateways[model.gateway].connection:origin(),
      message = ("only the server knows the default catalog of gateway %q"):format(model.gateway),
      help = ("write it down as `%s` in this connection, or in vlroute.yaml"):format(engine.catalog_key),
    })
  end
end

---Routes a model whose gateway has been chosen.
---@param model vlroute.Model
function Router:add(model)
  local ctx, project = self:context_of(model), self.project
  model.project_id, model.built_by = project.id, project.owner
  model.publisher = self.workspace.config.gateway_managed and model.gateway or self.selected
  if project.owner == "vlroute" then
    self:place_table(model, ctx)
    model.short_name = table_names.shorten(model, self.workspace.config.gateways[model.gateway].facts)
  end
  model.id = resolver.key(model.catalog, model.schema, model.name)
  if models.is_routed(model) then
    model.route = folded(self.hooks.published_catalog(model, ctx), model, ctx.gateway.virtual_layer_catalog)
  end
  self.routed[#self.routed + 1] = model
end

return Router
