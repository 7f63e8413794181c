-- The warehouses that the story runs on. Each takes a sandbox that holds a copy of examples/two_repositories.
local Node = require("vlroute.formats.node")
local Session = require("vlroute.engines.postgres.session")
local Site = require("spec.engines.site")
local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")
local trino_harness = require("spec.engines.harnesses.trino")

local PRIVATE = { "sales_private", "finance_private" }
local PUBLISHED = { "sales_published", "finance_published", "finance_mart" }

local duckdb = { title = "DuckDB" }

function duckdb.prepare() end

function duckdb.sql(box, statement)
  return box:sql(statement, "sales_private.duckdb", "finance_private.duckdb")
end

function duckdb.write_state(box, script)
  box:sql(script:gsub("{schema}", "sqlmesh_state.sqlmesh"), "sqlmesh_state.duckdb")
end

function duckdb.published(box)
  return tables.filter(box:views(), function(view)
    return tables.set(PUBLISHED)[view:match("^[^.]*")]
  end)
end

local trino = { title = "Trino, with state in PostgreSQL" }

function trino.sql(box, statement)
  local engine = setmetatable({ harness = trino_harness, box = box }, Site):engine()
  local rows = engine:query(statement)
  engine:close()
  return rows
end

local function select_from_each(box, catalogs, query)
  local queries = tables.map(catalogs, function(catalog)
    return query:format(catalog)
  end)
  return tables.map(trino.sql(box, table.concat(queries, " UNION ALL ") .. " ORDER BY 1"), function(row)
    return row[1]
  end)
end

-- `state` is the settings of an empty PostgreSQL database.
function trino.prepare(box, state)
  local schemas = "SELECT catalog_name || '.' || schema_name FROM %s.information_schema.schemata"
    .. " WHERE schema_name <> 'information_schema'"
  for _, schema in ipairs(select_from_each(box, tables.join(PRIVATE, PUBLISHED), schemas)) do
    trino.sql(box, ("DROP SCHEMA %s CASCADE"):format(schema))
  end
  box.env.VLROUTE_TRINO_PORT = os.getenv("VLROUTE_TRINO_PORT") -- for replay.lua
  box:write({ ["state_connection.json"] = json.encode(state) })
  for _, team in ipairs({ "sales", "finance" }) do
    for _, file in ipairs({ team .. "/config.yaml", team .. "/vlroute.yaml" }) do
      local text = box:read(file):gsub("dialect: duckdb", "dialect: trino")
      text = text:gsub(" connection:\n +type: duckdb\n +catalogs:\n +([%l_]+):[^\n]*\n[^\n]*", function(catalog)
        return " connection: " .. json.encode(trino_harness.connection(nil, catalog))
      end)
      text = text:gsub("state_connection:\n[^\n]*\n[^\n]*", function()
        return "state_connection: " .. json.encode(state)
      end)
      box:write({ [file] = text })
    end
  end
end

function trino.write_state(box, script)
  local session = Session.open(Node.of(json.decode(box:read("state_connection.json")), { file = "spec" }))
  session:query(script:gsub("{schema}", "sqlmesh"), { is_script = true })
  session:close()
end

function trino.published(box)
  local views = "SELECT table_catalog || '.' || table_schema || '.' || table_name FROM %s.information_schema.tables"
    .. " WHERE table_schema <> 'information_schema'"
  return select_from_each(box, PUBLISHED, views)
end

return { duckdb = duckdb, trino = trino }
