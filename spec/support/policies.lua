-- A small project for specs of policies, scripts and the API.
local policies = {}

policies.CONFIG = [[
project: shop
gateways:
  main:
    connection: {type: duckdb, database: physical.duckdb}
    virtual_layer_catalog: published
model_defaults: {dialect: duckdb}
]]

function policies.project(box)
  return box:write({
    ["config.yaml"] = policies.CONFIG,
    ["models/orders.sql"] = "MODEL (name sales.orders, tags (pii, daily), owner ann);\nSELECT 1 AS id",
  })
end

-- A policy file with one hook, whose body starts on line 2.
function policies.hook(name, body)
  return ("return { %s = function(model, ctx, inherited)\n%s\nend }\n"):format(name, body)
end

return policies
