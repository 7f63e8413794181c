-- Extends the dbt import. vlroute reads this file on each run: there is nothing to compile.
local dbt = {}

-- What macros/generate_schema_name.sql does: in prod, a custom schema stands alone.
function dbt.schema_name(node, ctx)
  if ctx.target.name == "prod" and node.config.schema then
    return node.config.schema
  end
  return ctx.target.schema
end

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
