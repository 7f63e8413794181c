-- Decides what vlroute makes of dbt's nodes. Hooks that this file leaves out stay as they were:
--
--   packages(project, ctx, inherited)    the names of the packages whose nodes are taken in too
--   has_table(node, ctx, inherited)      whether dbt builds something for the node that a plain SELECT can read
--   import(node, ctx, inherited)         for a model, seed or snapshot: the model, or false to leave the node out
--   import_other(node, ctx, inherited)   for a source, test or any other node: a table to list without a view, or false
--   database_name(node, ctx, inherited)  these three stand for the project's generate_..._name macros,
--   schema_name(node, ctx, inherited)    when it is read from its files and not from a manifest
--   alias_name(node, ctx, inherited)
local dbt = {}

---@param node vlroute.DbtNode # with every field that it has in manifest.json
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
