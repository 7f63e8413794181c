-- Translates a target of profiles.yml into a connection with SQLMesh's keys. Keys with no counterpart pass through.
local Node = require("vlroute.formats.node")
local fs = require("vlroute.base.fs")
local tables = require("vlroute.base.tables")

local connections = {}

-- What dbt hands on to Databricks' connector, of all that says who signs in or where.
local CONNECTOR_KEYS = tables.keys(tables.words([[http_headers identity_federation_client_id azure_tenant_id
  azure_workspace_resource_id _port _use_cert_as_auth _tls_client_cert_file _tls_trusted_ca_file]]))

-- dbt's default. Without Drive's, no view can be made over a table that is a Google Sheet.
local BIGQUERY_SCOPES = tables.map({ "bigquery", "cloud-platform", "drive", "userinfo.email" }, function(name)
  return "https://www.googleapis.com/auth/" .. name
end)

---@class vlroute.DbtAdapter
---@field type string? # SQLMesh's name for it, if that differs
---@field keys table<string, string> # SQLMesh's key for each of dbt's that differs
---@field database string? # the key, once translated, that dbt calls target.database
---@field finish (fun(connection: vlroute.Node, folder: string))?

---@param connection vlroute.Node
---@param key string
---@param value any
local function put(connection, key, value)
  connection:put(key, Node.of(value, (connection.children[key] or connection):origin()))
end

---The catalog that DuckDB makes of a path.
---@param path string
---@return string
local function catalog_of(path)
  local name = fs.stem((path:gsub("^:memory:$", "memory"):gsub("^%a[%w+]*:", ""):gsub("%?.*", "")))
  return name == "" and "my_db" or name
end

---dbt takes a relative path from where it runs: most often the project's folder, if it is not this one.
---@param path string
---@param folder string
---@return string
local function locate(path, folder)
  local within = fs.join(folder, path)
  return not fs.is_file(path) and fs.is_file(within) and within or path
end

---@param connection vlroute.Node
---@param folder string
local function finish_duckdb(connection, folder)
  local path = connection:get("database")
  if not (path and path.unset) then
    put(connection, "database", path and locate(path.text or "", folder) or ":memory:")
  end
  if connection:plain("database"):find("^md:") then
    put(connection, "type", "motherduck")
  end
  local attach = connection:get("attach")
  local catalogs = Node.new("map", attach or connection)
  for _, entry in (attach or catalogs):entries() do
    local file = entry:get("path")
    if file and file.text then
      put(entry, "path", locate(file.text, folder))
      entry.children.path.unset = file.unset
      catalogs:put(tostring(entry:plain("alias") or catalog_of(file.text)), entry)
    end
  end
  if catalogs.keys[1] then
    connection:put("catalogs", catalogs)
  end
end

---@param connection vlroute.Node # finished
---@return vlroute.Node
local function duckdb_database(connection)
  local path = assert(connection:get("database"))
  return path.unset and path or Node.of(catalog_of(path.text or ""), path:origin())
end

---@param connection vlroute.Node
local function finish_trino(connection)
  if (connection:plain("method") or "none") == "none" then
    put(connection, "method", "no-auth")
    put(connection, "http_scheme", connection:plain("http_scheme") or "http")
  end
end

---@param connection vlroute.Node
local function finish_databricks(connection)
  if connection:plain("auth_type") == "oauth" then
    -- dbt prefers a token even then, and SQLMesh does not.
    local token = connection:get("access_token")
    put(connection, "auth_type", token and (token.text or ""):find("%S") and "pat" or "databricks-oauth")
  end
  for _, key in ipairs(CONNECTOR_KEYS) do
    local given = connection:get(key) or connection:get("connection_parameters", key)
    if given then
      connection:put(key, given)
    end
  end
  local catalog = connection:get("catalog") or connection:get("session_properties", "databricks.catalog")
  connection:put("catalog", catalog or Node.of("hive_metastore", connection:origin()))
end

---@param connection vlroute.Node
local function finish_bigquery(connection)
  if not connection:get("scopes") then
    put(connection, "scopes", BIGQUERY_SCOPES)
  end
end

local POSTGRES = { keys = { dbname = "database", pass = "password" }, database = "database" }
local SQL_SERVER = { server = "host", username = "user", UID = "user", pass = "password", PWD = "password" }

---@type table<string, vlroute.DbtAdapter>
local ADAPTERS = {
  athena = { keys = { database = "catalog_name", catalog = "catalog_name" }, database = "catalog_name" },
  bigquery = {
    keys = { database = "project", dataset = "schema", timeout_seconds = "job_execution_timeout_seconds" },
    database = "project",
    finish = finish_bigquery,
  },
  clickhouse = { keys = { user = "username" } },
  databricks = {
    keys = {
      host = "server_hostname",
      token = "access_token",
      database = "catalog",
      client_id = "oauth_client_id",
      client_secret = "oauth_client_secret",
    },
    database = "catalog",
    finish = finish_databricks,
  },
  duckdb = {
    -- dbt's `database` is no file, but the catalog that models go to.
    keys = { path = "database", database = "dbt_database", settings = "connector_config" },
    database = "dbt_database",
    finish = finish_duckdb,
  },
  fabric = { keys = SQL_SERVER, database = "database" },
  mysql = { keys = { server = "host", username = "user" } },
  postgres = POSTGRES,
  redshift = POSTGRES,
  spark = { keys = {} },
  sqlserver = { type = "mssql", keys = SQL_SERVER, database = "database" },
  trino = { keys = { database = "catalog" }, database = "catalog", finish = finish_trino },
}
local OTHER = { keys = {}, database = "database" }

---@param target vlroute.Node # rendered
---@param folder string # the project's
---@return vlroute.Node connection
---@return vlroute.Node? database # where models go that name none
---@return vlroute.Node? schema
function connections.translate(target, folder)
  local written = target:get("type")
  local type = (written and written.text or ""):lower()
  local adapter = ADAPTERS[type] or OTHER
  local connection = Node.new("map", target)
  for key, child in target:entries() do
    connection:put(adapter.keys[key] or key, child)
  end
  if written then
    put(connection, "type", adapter.type or type)
  end
  if adapter.finish then
    adapter.finish(connection, folder)
  end
  local database = adapter.database and connection:get(adapter.database)
  local schema = connection:get("schema")
  if type == "duckdb" then
    return connection, database or duckdb_database(connection), schema or Node.of("main", target:origin())
  end
  return connection, database, schema
end

return connections
