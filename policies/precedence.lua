-- Which gateway serves a model, where its table is, and where its view is published.
-- Each answer carries its reason, which `vlroute explain` shows.

---@class vlroute.Precedence
local precedence = {}

---SQLMesh's state does not say which gateway built a model that names none, so its table's catalog must tell.
---@param model vlroute.Model
---@param ctx vlroute.ProjectContext
---@return string gateway
---@return string reason
---@return vlroute.Origin? origin
local function gateway_by_catalog(model, ctx)
  local own = ctx.default_gateways[1]
  for i, default in ipairs(ctx.default_gateways) do
    local catalog = (ctx.gateways[default.value] or {}).catalog
    if catalog and catalog.value == model.catalog then
      return default.value, default.reason .. (i > 1 and ", whose catalog holds the table" or ""), default.origin
    end
  end
  return own.value, own.reason, own.origin
end

---Chooses a model's effective gateway.
---@param model vlroute.Model # `gateway` is the one that it names itself, if any
---@param ctx vlroute.ProjectContext
---@return string gateway
---@return string reason
---@return vlroute.Origin? origin
function precedence.gateway(model, ctx)
  if model.gateway then
    return model.gateway,
      "the model's own gateway",
      model.gateway_origin or { file = model.file, line = model.gateway_line }
  end
  local default = ctx.project.gateway
  if default then
    return default.value, "its project's model_defaults.gateway", default.origin
  elseif ctx.project.owner == "sqlmesh" then
    return gateway_by_catalog(model, ctx)
  end
  local selected = ctx.selected_gateway
  return selected.value, selected.reason, selected.origin
end

---Chooses the catalog of a table that vlroute builds. Any other is where its owner says.
---@param model vlroute.Model # `catalog` is the one in its name, if any
---@param ctx vlroute.RouteContext
---@return string? catalog
---@return string reason
---@return vlroute.Origin? origin
function precedence.physical_catalog(model, ctx)
  if model.catalog then
    return model.catalog, "the catalog in the model's name", { file = model.file, line = model.line }
  elseif not model.schema then
    return nil, "a name of one part has no catalog"
  end
  local default = ctx.gateway.catalog
  if default then
    return default.value, "the default catalog of the gateway's connection", default.origin
  end
  return nil, "the gateway's connection has no default catalog"
end

---Chooses a model's base route: the catalog of its view, before any environment has a say.
---@param model vlroute.Model
---@param ctx vlroute.RouteContext
---@return string? catalog
---@return string reason
---@return vlroute.Origin? origin
function precedence.published_catalog(model, ctx)
  local route = ctx.gateway.virtual_layer_catalog
  if route then
    return route.value, "the gateway's virtual_layer_catalog", route.origin
  end
  return model.catalog, "no route is set, so the view stays beside its table"
end

---Lets a matching environment_catalog_mapping overrule the base route.
---@param model vlroute.Model
---@param ctx vlroute.EnvironmentContext
---@return string? catalog
---@return string reason
---@return vlroute.Origin? origin
function precedence.environment_catalog(model, ctx)
  local mapping = ctx.environment.catalog_mapping
  if mapping then
    return mapping.value, "environment_catalog_mapping matches", mapping.origin
  end
  return model.route, "no mapping matches"
end

return precedence
