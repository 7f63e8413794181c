-- Small projects on DuckDB, as files for a sandbox.
local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")

local projects = {}

function projects.model(name, query, properties)
  return ("MODEL (\n  name %s,\n  %s\n);\n\n%s\n"):format(name, properties or "kind FULL", query or "SELECT 1 AS v")
end

-- One project here, with tables in store.duckdb and views in `route`. `more` is further YAML.
function projects.single(route, more)
  return {
    ["config.yaml"] = table.concat({
      "project: shop\n",
      "gateways:\n  main:\n    connection:\n      type: duckdb\n      database: store.duckdb\n",
      route and ("    virtual_layer_catalog: %s\n"):format(route) or "",
      "model_defaults:\n  dialect: duckdb\n",
      more or "",
    }),
    ["models/m.sql"] = projects.model("s.m"),
  }
end

-- Project a or b, whose config knows both gateways and routes only its own.
function projects.config(name, route, settings)
  local gateways = {}
  for own, other in pairs({ a = "b", b = "a" }) do
    gateways[#gateways + 1] = ("  %s:\n    connection:\n      type: duckdb\n      catalogs: {%s_store: %s_store.duckdb, %s_store: %s_store.duckdb}\n%s"):format(
      own,
      own,
      own,
      other,
      other,
      own == name and route and ("    virtual_layer_catalog: %s\n"):format(route) or ""
    )
  end
  table.sort(gateways)
  local lines = { "gateways:\n" .. table.concat(gateways) }
  local defaults =
    { project = name, gateway_managed_virtual_layer = true, model_defaults = { dialect = "duckdb", gateway = name } }
  for key, value in tables.sorted(tables.merge(defaults, settings)) do
    lines[#lines + 1] = value ~= json.null and ("%s: %s\n"):format(key, json.encode(value)) or nil
  end
  return table.concat(lines)
end

-- Two projects: b's s.total reads a's s.orders, which reads a's s.raw.
function projects.pair(settings)
  return {
    ["a/config.yaml"] = projects.config("a", "a_pub", settings),
    ["a/models/raw.sql"] = projects.model("s.raw", "SELECT 1 AS v"),
    ["a/models/orders.sql"] = projects.model("s.orders", "SELECT v + 10 AS v FROM s.raw"),
    ["b/config.yaml"] = projects.config("b", "b_pub", settings),
    ["b/models/total.sql"] = projects.model("s.total", "SELECT v + 100 AS v FROM a_store.s.orders"),
    ["b/models/other.sql"] = projects.model("s.other", "SELECT 7 AS v", "kind VIEW"),
  }
end

projects.BOTH = " -p a -p b"

return projects
