-- What a hook is told besides its subject. Nothing here is a secret.
local dialects = require("vlroute.model.dialects")
local engines = require("vlroute.engines")
local json = require("vlroute.native.json")
local problems = require("vlroute.base.problems")
local secrets = require("vlroute.base.secrets")
local tables = require("vlroute.base.tables")
local variables = require("vlroute.config.variables")

---@class vlroute.Contexts
---@field config vlroute.Config
---@field policies table<vlroute.Project|"stored", vlroute.Policies>
---@field private kept_routes vlroute.KeptRoutes
---@field private gateways table<vlroute.Dialect, table<string, vlroute.PublicGateway>> # contexts share these three
---@field private variables table<vlroute.Project, table<string, any>>
---@field private lent table<vlroute.Project, vlroute.DefaultGateway> # each project's default, as it is to the others
local Contexts = {}
Contexts.__index = Contexts

---@class vlroute.PublicGateway
---@field name string
---@field type string?
---@field engine vlroute.EngineFacts?
---@field catalog vlroute.Setting? # the default catalog of its connection, folded
---@field virtual_layer_catalog vlroute.Setting? # folded
---@field publish vlroute.Publish?

---What projects that are not loaded have said of gateways, by their names.
---@alias vlroute.KeptRoutes table<string, {route: vlroute.Setting?, publish: vlroute.Publish?}>

---@class vlroute.ProjectContext: vlroute.Context
---@field project {name: string, owner: vlroute.OwnerName, gateway: vlroute.Setting?, variables: table<string, any>}
---@field selected_gateway {value: string, origin: vlroute.Origin?, reason: string}
---@field default_gateways vlroute.DefaultGateway[] # of the loaded projects; its own project's come first
---@field gateways table<string, vlroute.PublicGateway>

---@class vlroute.RouteContext: vlroute.ProjectContext
---@field gateway vlroute.PublicGateway # the model's effective gateway

---@class vlroute.EnvironmentContext: vlroute.RouteContext
---@field environment {name: string, is_prod: boolean, catalog_mapping: vlroute.Setting?}
---@field publisher vlroute.PublicGateway # the gateway that runs the view's DDL

---@param config vlroute.Config
---@param policies table<vlroute.Project|"stored", vlroute.Policies>
---@param kept_routes vlroute.KeptRoutes
---@return vlroute.Contexts
function Contexts.new(config, policies, kept_routes)
  local lent = {}
  for _, project in ipairs(config.projects) do
    local default, reason = project.default_gateways[1], ("the default gateway of project %s"):format(project.id)
    lent[project] = not default.lender and tables.merge(default, { reason = reason, lender = project.id }) or nil
  end
  local self = { config = config, policies = policies, kept_routes = kept_routes, lent = lent }
  self.gateways, self.variables = {}, {}
  return setmetatable(self, Contexts)
end

---@param setting vlroute.Setting?
---@param dialect vlroute.Dialect
---@return vlroute.Setting?
function Contexts.folded(setting, dialect)
  return setting and { value = dialects.fold(dialect, setting.value), origin = setting.origin }
end

---A project's variables without its secrets. To ask for one that lacks its value is an error.
---@param project vlroute.Project
---@param gateway string
---@return table<string, any>
local function public_variables(project, gateway)
  local public, values, special = {}, variables.of_gateway(project.settings, gateway)
  for name, value in pairs(values) do
    if not special[name] and not secrets.within(json.encode(value)) then
      public[name] = value
    end
  end
  return setmetatable(public, {
    __index = function(_, name)
      local lacks = special[name] and special[name].lacks
      return lacks and problems.raise(tables.merge(lacks))
    end,
  })
end

---@private
---@param project vlroute.Project?
---@return vlroute.DefaultGateway[]
function Contexts:default_gateways(project)
  local all = tables.join(project and project.default_gateways or {})
  for _, other in ipairs(self.config.projects) do
    all[#all + 1] = other ~= project and self.lent[other] or nil
  end
  return all
end

---@private
---@param dialect vlroute.Dialect
---@return table<string, vlroute.PublicGateway>
function Contexts:public_gateways(dialect)
  local gateways = {}
  for name, gateway in pairs(self.config.gateways) do
    local kept = self.kept_routes[name] or {}
    gateways[name] = {
      name = name,
      type = gateway.type,
      engine = gateway.facts,
      catalog = Contexts.folded(gateway.catalog, dialect),
      virtual_layer_catalog = Contexts.folded(gateway.route or kept.route, dialect),
      publish = gateway.publish or kept.publish,
    }
  end
  return gateways
end

---@param project vlroute.Project? # nil for a model of a project that is not loaded
---@param dialect vlroute.Dialect # folds the catalogs
---@return vlroute.ProjectContext
function Contexts:project(project, dialect)
  local config = self.config
  self.gateways[dialect] = self.gateways[dialect] or self:public_gateways(dialect)
  if project and not self.variables[project] then
    self.variables[project] = public_variables(project, config.selected.value)
  end
  local own = project or { name = "", owner = {} }
  return tables.merge(self.policies[project or "stored"].context, {
    project = { name = own.name, owner = own.owner.name, gateway = own.gateway, variables = self.variables[own] or {} },
    selected_gateway = tables.merge(config.selected, { reason = config.selected_reason }),
    default_gateways = self:default_gateways(project),
    gateways = self.gateways[dialect],
  })
end

---@param project vlroute.Project?
---@param model vlroute.DeclaredModel
---@return vlroute.RouteContext # of all that share its dialect and gateway
function Contexts:route(project, model)
  local ctx = self:project(project, dialects.get(model.dialect)) --[[@as table]]
  ctx.gateway = ctx.gateways[model.gateway] or { name = model.gateway }
  return ctx
end

---The hooks of publishing.lua write SQL, so their context can quote for the engine that will run it.
---@param base vlroute.RouteContext
---@param model vlroute.RoutedModel
---@return vlroute.PublishingContext
function Contexts:publishing(base, model)
  local ctx, gateway = tables.merge(base), self.config.gateways[model.publisher]
  for name, takes in pairs({ quote = "string", literal = "string", name = "table" }) do
    ctx[name] = function(subject)
      if type(subject) ~= takes then
        error(("ctx.%s takes a %s, not %s"):format(name, takes, type(subject)), 0)
      end
      local engine = gateway and gateway.facts and engines.of(gateway) or engines.for_dialect(model.dialect)
      return engine[name](engine, subject)
    end
  end
  return ctx
end

return Contexts
