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
  nobody = "nobody",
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

function harness.reader(site, name)
  local user, engine = site.database.name .. " " .. name, site:engine()
  site.database:sql(("CREATE ROLE %s LOGIN PASSWORD %s"):format(engine:quote(user), engine:literal(Database.PASSWORD)))
  table.insert(site.database.roles, engine:quote(user))
  return engine:quote(user), site.database:settings({ user = user })
end

function harness.principals(site)
  return { harness.reader(site, "O'dd" .. harness.odd), site.database:role("reader") }
end

function harness.close(site)
  site.database:remove()
end

return harness
