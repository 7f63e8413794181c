-- Rules of your own for `vlroute check` and `vlroute plan`. The checks of every other layer run as well.
local checks = {}

---@param route vlroute.Route # model, project, kind, gateway, table, view, is_published, reads
---@param ctx vlroute.EnvironmentContext # environment, gateway, gateways, env(name), read(path)
---@return table[]? problems # each has a message, and may have help and severity = "warning"
function checks.check(route, ctx)
  if ctx.environment.is_prod and route.model.tags.example and not route.model.owner then
    return { { message = route.model.name .. " has no owner", help = "give it one before it goes to prod" } }
  end
end

return checks
