-- Gives a model tagged per_tenant one view for each of the variable `tenants`, with only that tenant's rows. In prod the
-- role TENANT_readers may read it. The variable `tenant_column` names the column, in the case in which it is stored.
local publishing = {}

---@type vlroute.Override
function publishing.views(model, ctx, inherited)
  if model.tags.per_tenant then
    local views, variables = {}, ctx.project.variables
    for _, tenant in ipairs(variables.tenants) do
      for _, view in ipairs(inherited(model, ctx)) do
        local is_theirs = ctx.quote(variables.tenant_column) .. " = " .. ctx.literal(tenant)
        view.key, view.schema = tenant, view.schema .. "_" .. tenant
        view.where = view.where and ("(%s) AND %s"):format(view.where, is_theirs) or is_theirs
        views[#views + 1] = view
      end
    end
    return views
  end
end

---@type vlroute.Override
function publishing.grants(route, ctx)
  if route.model.tags.per_tenant then
    return ctx.environment.is_prod and { select = { route.key .. "_readers" } } or {}
  end
end

return publishing
