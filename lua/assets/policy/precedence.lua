-- Decides where models are stored and published. Hooks that this file leaves out stay as they were:
--
--   gateway(model, ctx, inherited)              which gateway serves the model
--   physical_catalog(model, ctx, inherited)     where its table is, if vlroute builds it
--   published_catalog(model, ctx, inherited)    where its view is, whatever the environment
--   environment_catalog(model, ctx, inherited)  where its view is in ctx.environment; model.route is the answer above
--
-- `vlroute explain MODEL` shows what each layer answered.
local precedence = {}

---@param model vlroute.Model # catalog, schema, name, kind, project, path, gateway, owner, meta, tags
---@param ctx vlroute.RouteContext # gateway, gateways, project, env(name), read(path)
---@param inherited vlroute.Hook # the hook beneath this one
---@return string? catalog # nothing leaves the choice to the hook beneath
---@return string? reason # for `vlroute explain`
function precedence.published_catalog(model, ctx, inherited)
  if model.tags.example then
    return inherited(model, ctx) .. "_example", "tagged example"
  end
end

return precedence
