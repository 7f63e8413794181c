-- What a hook is told besides its subject. Nothing here is a secret.
local Project = require("vlroute.config.project")
local dialects = require("vlroute.dialects")
local json = require("vlroute.native.json")
local secrets = require("vlroute.secrets")
local tables = require("vlroute.tables")

local contexts = {}

---@class vlroute.PublicGateway
---@field name string
---@field type string?
---@field engine vlroute.EngineFacts?
---@field catalog vlroute.Setting? # the default catalog of its connection, folded
---@field virtual_layer_catalog vlroute.Setting? # folded

---@class vlroute.ProjectContext: vlroute.Context
---@field project {name: string, owner: vlroute.Owner, gateway: vlroute.Setting?, variables: table<string, any>}
---@field selected_gateway {value: string, origin: vlroute.Origin?, reason: string}
---@field gateways table<string, vlroute.PublicGateway>

---@class vlroute.RouteContext: vlroute.ProjectContext
---@field gateway vlroute.PublicGateway # the model's effective gateway

---@class vlroute.EnvironmentContext: vlroute.RouteContext
---@field environment {name: string, is_prod: boolean, catalog_mapping: vlroute.Setting?}
---@field publisher vlroute.PublicGateway # the gateway that runs the view's DDL

---@param setting vlroute.Setting?
---@param dialect vlroute.Dialect
---@return vlroute.Setting?
function contexts.folded(setting, dialect)
  return setting and { value = dialects.fold(dialect, setting.value), origin = setting.origin }
end

---@param workspace vlroute.Workspace
---@param project vlroute.Project? # nil for a model of a project that is not loaded
---@param dialect vlroute.Dialect # folds the catalogs
---@return vlroute.ProjectContext
function contexts.project(workspace, project, dialect)
  local config, gateways, variables = workspace.config, {}, {}
  for name, gateway in pairs(config.gateways) do
    gateways[name] = {
      name = name,
      type = gateway.type,
      engine = gateway.facts,
      catalog = contexts.folded(gateway.catalog, dialect),
      virtual_layer_catalog = contexts.folded(gateway.route or workspace.kept_routes[name], dialect),
    }
  end
  for name, value in pairs(project and Project.variables(project, config.selected.value) or {}) do
    if not secrets.within(json.encode(value)) then
      variables[name] = value
    end
  end
  local own = project or { name = "" }
  return tables.merge(workspace:policies(project).context, {
    project = { name = own.name, owner = own.owner, gateway = own.gateway, variables = variables },
    selected_gateway = tables.merge(config.selected, { reason = config.selected_reason }),
    gateways = gateways,
  })
end

---@param base vlroute.ProjectContext
---@param gateway string
---@return vlroute.RouteContext
function contexts.route(base, gateway)
  return tables.merge(base, { gateway = base.gateways[gateway] or { name = gateway } })
end

return contexts
