-- SQL that runs after a view is published, such as grants and tags. It should be safe to repeat.
local publishing = {}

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

return publishing
