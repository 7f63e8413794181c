-- How models are published: their views, who may read them, and SQL that runs afterwards.
local publishing = {}

---Runs after a view is published, and should be safe to repeat.
---@param route vlroute.Route # model, project, kind, gateway, table, view
---@param ctx table # environment, gateway, and name(relation), quote(name) and literal(text), which write SQL
---@param inherited vlroute.Hook # the hook beneath this one
---@return string[]? statements # nothing leaves them to the hook beneath
function publishing.statements(route, ctx, inherited)
  if route.model.tags.example then
    local statements = inherited(route, ctx) or {}
    table.insert(statements, ("GRANT SELECT ON %s TO %s"):format(ctx.name(route.view), ctx.quote("analysts")))
    return statements
  end
end

-- Which views a model gets. An empty list publishes nothing.
-- function publishing.views(model, ctx, inherited)
--   local views = inherited(model, ctx)
--   for _, view in ipairs(views) do
--     view.hide = model.tags.pii and { "email" } or nil
--   end
--   return views
-- end

-- Who may read a view: principals by privilege. vlroute revokes what is no longer asked for.
-- function publishing.grants(route, ctx, inherited)
--   if ctx.environment.is_prod and route.model.tags.finance then
--     return { select = { "controllers" } }
--   end
-- end

return publishing
