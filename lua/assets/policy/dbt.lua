-- Decides what vlroute makes of dbt's nodes. Hooks that this file leaves out stay as they were:
--
--   import(node, ctx, inherited)         the model, or false to leave the node out
--   database_name(node, ctx, inherited)  these three stand for the project's generate_..._name macros,
--   schema_name(node, ctx, inherited)    when it is read from its files and not from a manifest
--   alias_name(node, ctx, inherited)
local dbt = {}

---@param node vlroute.DbtNode # as in manifest.json
---@param ctx vlroute.DbtContext # target, root_package, gateways, env(name), read(path)
---@param inherited vlroute.Hook # the hook beneath this one; its answer is yours to change
---@return vlroute.DbtModel|false
function dbt.import(node, ctx, inherited)
  local model = inherited(node, ctx)
  if model and model.tags.example then
    return false
  end
  return model
end

return dbt
