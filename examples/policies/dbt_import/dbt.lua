-- Publishes the models of the package `billing` too, and knows that the materialization `export` writes only files.
local dbt = {}

---@type vlroute.Override
function dbt.packages()
  return { "billing" }
end

---@type vlroute.Override
function dbt.has_table(node)
  if node.config.materialized == "export" then
    return false
  end
end

return dbt
