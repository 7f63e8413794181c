-- Asks the policies for the gateway and the catalogs of each of a project's models.
local decision = require("vlroute.routing.decisions")
local dialects = require("vlroute.model.dialects")
local gateways = require("vlroute.config.gateways")
local models = require("vlroute.model.models")
local resolver = require("vlroute.native.resolver")
local table_names = require("vlroute.model.table_names")
local tables = require("vlroute.base.tables")
local unknown = require("vlroute.model.unknown")

---@class vlroute.Router
---@field private config vlroute.Config
---@field private contexts vlroute.Contexts
---@field private project vlroute.Project
---@field private hooks table<string, function>
---@field private known table<string, table<string, vlroute.RouteContext>> # by dialect, then gateway
local Router = {}
Router.__index = Router

---@param contexts vlroute.Contexts
---@param project vlroute.Project
---@return vlroute.Router
function Router.new(contexts, project)
  local hooks = {}
  for _, name in ipairs({ "gateway", "physical_catalog", "published_catalog" }) do
    hooks[name] = decision(contexts.policies[project], name)
  end
  return setmetatable(
    { config = contexts.config, contexts = contexts, project = project, hooks = hooks, known = {} },
    Router
  )
end

---@param draft vlroute.DeclaredModel # names no gateway
---@param name string # the one that it got
---@param context vlroute.ProjectContext
---@return string? # the id of another project, if it got that gateway only because that project is loaded
function Router:lender(draft, name, context)
  local own = self.project.default_gateways
  for i, default in ipairs(context.default_gateways) do
    if default.value == name and (i <= #own or not default.lender) then
      return default.lender
    elseif default.value == name then
      local alone = tables.merge(context, { default_gateways = own, selected_gateway = own[1] })
      return resolver.fold(self.hooks.gateway(draft, alone, {}), "lower") ~= name and default.lender or nil
    end
  end
end

---A project that is deployed by itself keeps its own default gateway, and so its own credentials, among others.
---@param model vlroute.DeclaredModel
---@return string # the gateway that runs its views' DDL
function Router:publisher(model)
  local is_own_default = self.project.owner.runs_alone and model.gateway == self.project.default_gateways[1].value
  return (self.config.gateway_managed or is_own_default) and model.gateway or self.config.selected.value
end

---@return vlroute.ProjectHooks
function Router:for_owner()
  local context, notes = self.contexts:project(self.project, dialects.get(self.project.dialect)), {}
  return {
    policies = self.contexts.policies[self.project],
    context = context,
    choose_gateway = function(draft)
      local name, _, origin = self.hooks.gateway(draft, context, notes)
      name = self.config.gateways[name] and name or resolver.fold(name, "lower")
      -- An unknown name is an error only if the model turns out to be enabled.
      return name, notes.decisions or not self.config.gateways[name] and { gateway = { origin = origin } } or nil
    end,
    find_lender = function(draft, name)
      return self:lender(draft, name, context)
    end,
  }
end

---@param model vlroute.DeclaredModel
---@return vlroute.RouteContext
function Router:context_of(model)
  local by_gateway = self.known[model.dialect] or {}
  if not by_gateway[model.gateway] then
    gateways.require_usable(
      gateways.find(self.config, model.gateway, model.decisions and model.decisions.gateway.origin)
    )
    self.known[model.dialect], by_gateway[model.gateway] = by_gateway, self.contexts:route(self.project, model)
  end
  return by_gateway[model.gateway]
end

---Folds a catalog that a hook made up. One that it was given is folded already.
---@param catalog string?
---@param model vlroute.RoutedModel
---@param given vlroute.Setting?
---@return string?
local function folded(catalog, model, given)
  if not catalog or catalog == model.catalog or (given and catalog == given.value) then
    return catalog
  end
  return dialects.fold(dialects.get(model.dialect), catalog)
end

---@param model vlroute.RoutedModel
---@param ctx vlroute.RouteContext
function Router:place_table(model, ctx)
  local default = ctx.gateway.catalog
  model.default_catalog = default and default.value
  local declared = model.catalog or model.schema and model.default_catalog
  if models.is_external(model) then
    model.catalog = declared
    return
  end
  model.catalog = folded(self.hooks.physical_catalog(model, ctx), model, default)
  if model.catalog ~= declared then
    model.declared = resolver.key(declared, model.schema, model.name)
  else
    gateways.require_catalog(self.config.gateways[model.gateway], model)
  end
end

---@param declared vlroute.DeclaredModel
---@return vlroute.RoutedModel
function Router:route(declared)
  local ctx, project = self:context_of(declared), self.project
  local model = models.extend(declared, {
    project_id = project.id,
    built_by = project.owner.name,
    publisher = self:publisher(declared),
    id = nil, -- these make room for what follows
    route = nil,
  })
  if project.owner.is_vlroute then
    self:place_table(model, ctx)
    model.short_name = table_names.shorten(model, ctx.gateway.engine)
  end
  model.id = resolver.key(model.catalog, model.schema, model.name)
  if models.is_routed(model) then
    model.route = folded(self.hooks.published_catalog(model, ctx), model, ctx.gateway.virtual_layer_catalog)
  end
  model.aliases = declared.aliases
    and tables.map(declared.aliases, function(alias)
      return tables.merge(
        alias,
        { row = alias.row and self:route(unknown.guard(tables.merge(declared, alias.row, { aliases = models.NONE }))) }
      )
    end)
  return model
end

return Router
