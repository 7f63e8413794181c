-- DuckDB: each catalog is a file in the sandbox.
local Site = require("spec.engines.site")
local tables = require("vlroute.base.tables")

local harness = { title = "DuckDB", odd = "\"`\\;' -" }

function harness.open(site)
  site.box:sql(
    "SELECT 1",
    table.unpack(tables.map(Site.ROLES, function(role)
      return role .. ".duckdb"
    end))
  )
end

function harness.connection(site, catalog)
  local others = {}
  for _, role in ipairs(Site.ROLES) do
    others[role] = role ~= catalog and site.box:file(role .. ".duckdb") or nil
  end
  return { type = "duckdb", database = site.box:file(catalog .. ".duckdb"), catalogs = others }
end

function harness.sender()
  return require("vlroute.engines.duckdb.instance"), "try"
end

return harness
