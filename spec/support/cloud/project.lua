-- A project of two models for the specs of the cloud engines, in the folder "a" of a site.
local tables = require("vlroute.base.tables")

local project = {}

project.APPLY = "apply --yes -p a"

function project.write(site, connection)
  site:configure("a", "a_published", connection)
  site.box:write({
    ["a/seeds/raw.csv"] = "id,amount\n1,10\n2,20\n3,30\n",
    ["a/models/raw.sql"] = "MODEL (name sales.raw, kind SEED (path '../seeds/raw.csv'));\n",
    ["a/models/total.sql"] = "MODEL (name sales.total, kind FULL);\nSELECT SUM(amount) AS total FROM sales.raw",
  })
end

function project.assert_published(site)
  require("luassert").same({ "60" }, site:rows("a_published.sales.total"))
end

-- Applies with these changes to the connection, in which "" stands for no value.
function project.apply(site, connection)
  project.write(site, connection)
  local result = site.box:ok(project.APPLY)
  project.assert_published(site)
  return result
end

function project.fails(site, connection, ...)
  project.write(site, connection)
  return site.box:fails(project.APPLY, ...)
end

-- What the stand-in holds under a role and further names, all as the engine keeps them.
function project.held(site, role, schema, name)
  local found = site.server:order("catalogs")[site:fold(role)]
  if schema then
    found = found.schemas[site:fold(schema)]
  end
  if name then
    found = found.objects[site:fold(name)]
  end
  return found
end

-- For specs of the engine alone: makes a table, and the schemas `shown` and `moved` for its views.
function project.prepare(site)
  local engine, source = site:engine(), site:find("a_physical.stored.t")
  for _, path in ipairs({ "a_physical.stored.t", "a_published.shown.v", "a_published.moved.v" }) do
    local schema = site:object(path:match("^[^.]+"), site:find(path).schema)
    site:run(schema, engine:create_schema(schema, source))
  end
  site:build(source, "SELECT 1 AS id, 'a@b' AS email, 'eu' AS region")
  return engine, source, site:find("a_published.shown.v"), site:find("a_published.moved.v")
end

-- The statements that the stand-in runs during a call, but for queries.
function project.changes(site, call, ...)
  local before = #site.server:order("report").executed
  call(...)
  local executed = site.server:order("report").executed
  return tables.filter(tables.slice(executed, before + 1, #executed), function(sql)
    return not sql:find("^SELECT") and not sql:find("^DESCRIBE")
  end)
end

-- The message of the error that a call must raise.
function project.refusal(call, ...)
  local ok, failure = pcall(call, ...)
  require("luassert").is_false(ok)
  return tostring(failure)
end

return project
