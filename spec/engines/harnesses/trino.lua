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
  asked_of_each = { "protections" },
}

function harness.connection(_, catalog)
  return { type = "trino", host = "127.0.0.1", port = port, http_scheme = "http", user = "alice", catalog = catalog }
end

function harness.open(site)
  local engine = site:engine()
  local listings = tables.map(Site.ROLES, function(role)
    return ("SELECT catalog_name, schema_name FROM %s.information_schema.schemata"):format(site:catalog(role))
  end)
  engine:queries(tables.map(engine:query(table.concat(listings, " UNION ")), function(row)
    local name = engine:name({ catalog = row[1], schema = row[2] })
    return not engine.built_in_schemas[row[2]] and ("DROP SCHEMA %s CASCADE"):format(name) or nil
  end))
end

-- Hive under `hive.security=sql-standard`. Any other user than admin may sign in, and has only what is granted.
harness.with_grants = tables.merge(harness, {
  catalogs = {
    a_physical = "guarded_private",
    a_published = "guarded_published",
    b_physical = "guarded_private",
    b_published = "guarded_moved",
    spare = "guarded_moved",
  },
  connection = function(site, catalog)
    local roles = { guarded_private = "admin", guarded_published = "admin", guarded_moved = "admin" }
    return tables.merge(harness.connection(site, catalog), { user = "admin", roles = roles })
  end,
  principals = function()
    return { "o'dd" .. harness.odd .. "@example.com", "role:public" }
  end,
  reader = function(site, name)
    local user = name:lower() .. "@example.com"
    return user, tables.merge(harness.connection(site, site:catalog("a_published")), { user = user })
  end,
})

return harness
