-- Extends the dbt import. vlroute reads this file on each run: there is nothing to compile.
local dbt = {}

-- Staging models are not published, and the others lose their prefix. dbt's tables keep their names.
function dbt.import(node, ctx, inherited)
  if node.name:find("^stg_") then
    return false
  end
  local model = inherited(node, ctx)
  if model then
    model.name = model.name:gsub("^fct_", "")
  end
  return model
end

return dbt
