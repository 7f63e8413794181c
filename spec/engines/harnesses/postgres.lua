-- PostgreSQL: one fresh database is every catalog.
local Database = require("spec.support.postgres")
local Site = require("spec.engines.site")

local harness = {
  title = "PostgreSQL",
  server = "postgres",
  unavailable = Database.ABSENT,
  has_one_catalog = true,
  odd = "\"`\\;' -$%",
  catalogs = {},
}

function harness.open(site)
  site.database = Database.new()
  for _, role in ipairs(Site.ROLES) do
    harness.catalogs[role] = site.database.name
  end
end

function harness.connection(site, catalog)
  return site.database:settings({ database = catalog })
end

function harness.principals(site)
  local odd = site:engine():quote(site.database.name .. " O'dd" .. harness.odd)
  site.database:sql("CREATE ROLE " .. odd)
  table.insert(site.database.roles, odd)
  return { odd, site.database:role("reader") }
end

function harness.close(site)
  site.database:remove()
end

return harness
