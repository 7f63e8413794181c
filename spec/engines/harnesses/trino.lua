-- The cluster that .ci/servers/trino starts. Its catalogs are Iceberg (a_*), memory (b_*) and Hive (spare).
local Site = require("spec.engines.site")
local tables = require("vlroute.base.tables")

local port = tonumber(os.getenv("VLROUTE_TRINO_PORT") or "")

local harness = {
  title = "Trino",
  server = "trino",
  is_slow = true,
  unavailable = not port and 'it needs a server: eval "$(.ci/servers/trino start DIR)"' or nil,
  odd = "\"`\\;' -",
}

function harness.connection(_, catalog)
  return { type = "trino", host = "127.0.0.1", port = port, http_scheme = "http", user = "alice", catalog = catalog }
end

function harness.open(site)
  local engine = site:engine()
  local listings = tables.map(Site.ROLES, function(role)
    return ("SELECT catalog_name, schema_name FROM %s.information_schema.schemata"):format(role)
  end)
  engine:queries(tables.map(engine:query(table.concat(listings, " UNION ALL ")), function(row)
    local name = engine:name({ catalog = row[1], schema = row[2] })
    return not engine.built_in_schemas[row[2]] and ("DROP SCHEMA %s CASCADE"):format(name) or nil
  end))
end

return harness
