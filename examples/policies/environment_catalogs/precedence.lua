-- Gives each gateway its own catalog in each kind of environment. environment_catalog_mapping has one for all.
local precedence = {}

-- By gateway: a Lua pattern for the environment's name, and its catalog. The first that matches decides.
local CATALOGS = {
  sales = { { "^staging$", "sales_staging" }, { ".", "sales_dev" } },
  finance = { { "^pr_%d+$", "finance_review" }, { ".", "finance_dev" } },
}

---@type vlroute.Override
function precedence.environment_catalog(model, ctx)
  if ctx.environment.is_prod then
    return nil
  end
  for _, rule in ipairs(CATALOGS[model.gateway] or {}) do
    if ctx.environment.name:find(rule[1]) then
      return rule[2], ("gateway %s's catalog for environments that match %s"):format(model.gateway, rule[1])
    end
  end
end

return precedence
