-- A small project with two gateways, for the specs of this folder.
local project = {}

project.MARKUP = "</script><img src=x> `a` | *b* [c](d) @e &amp; {{data}} %1"

function project.model(name, more)
  return ("MODEL (name %s, kind FULL%s);\nSELECT 1 AS id\n"):format(name, more and ", " .. more or "")
end

function project.write(box)
  return box:write({
    ["config.yaml"] = [[
gateways:
  sales:
    connection: {type: duckdb, database: sales_physical.duckdb}
    virtual_layer_catalog: sales_published
  finance:
    connection: {type: duckdb, database: finance_physical.duckdb}
    virtual_layer_catalog: finance_published
gateway_managed_virtual_layer: true
model_defaults: {dialect: duckdb}
]],
    ["models/orders.sql"] = project.model("shop.orders"),
    ["models/refunds.sql"] = project.model("shop.refunds"),
    ["models/revenue.sql"] = project.model("books.revenue", "gateway finance"),
  })
end

return project
