-- Publishes only models with `access: public`, each through the gateway that is named as its group, if there is one.
local dbt = {}

---@type vlroute.Override
function dbt.import(node, ctx, inherited)
  local model = inherited(node, ctx)
  if not model or (node.access or node.config.access) ~= "public" then
    return false
  end
  local group = node.group or node.config.group
  if group and ctx.gateways[group:lower()] and not model.gateway then
    model.gateway = group
  end
  return model
end

return dbt
