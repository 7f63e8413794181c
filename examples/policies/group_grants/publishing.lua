-- Lets the owner of a dbt group read the views of its models, beside those whom `publish` names.
local publishing = {}

---@type vlroute.Override
function publishing.grants(route, ctx, inherited)
  local group = route.model.group
  if group and group.owner.email then
    local grants = inherited(route, ctx)
    grants.select = grants.select or {}
    table.insert(grants.select, group.owner.email)
    return grants
  end
end

return publishing
