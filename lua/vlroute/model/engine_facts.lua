-- What vlroute must know of each engine before it connects, by SQLMesh's connection type.

---@class vlroute.EngineFacts
---@field title string
---@field dialect string
---@field catalogs "none"|"one"|"many"
---@field catalog_key string? # the connection's setting that names its default catalog
---@field default_catalog string? # where that setting is optional and the default is known
---@field compare vlroute.Case # names are one if they are equal in this case, quoted or not
---@field quote string # around a name
---@field longest integer? # the most characters in a part of a name
---@field counts_bytes boolean? # `longest` is in bytes
---@field forbidden string? # a Lua pattern for what no part of a name may hold
---@field forbidden_in_schema string? # and for what only a schema may not
---@field identity string[] # the settings, none secret, that tell one warehouse from another
---@field has_grants boolean?
---@field has_secure_views boolean? # Snowflake's SECURE, or PostgreSQL's security_barrier

local like = require("vlroute.base.tables").merge

local SERVER = { "host", "port" }

---@type table<string, vlroute.EngineFacts>
local facts = {
  athena = {
    title = "Athena",
    dialect = "athena",
    catalogs = "many",
    catalog_key = "catalog_name",
    default_catalog = "awsdatacatalog",
    compare = "lower",
    quote = '"',
    longest = 255,
    counts_bytes = true,
    identity = { "region_name" },
  },
  bigquery = {
    title = "BigQuery",
    dialect = "bigquery",
    catalogs = "many",
    catalog_key = "project",
    compare = "keep",
    quote = "`",
    longest = 1024,
    counts_bytes = true,
    forbidden_in_schema = "[^%w_]",
    identity = {}, -- a project's name is unique in the world
    has_grants = true,
  },
  clickhouse = {
    title = "ClickHouse",
    dialect = "clickhouse",
    catalogs = "none",
    compare = "keep",
    quote = '"',
    identity = SERVER,
  },
  databricks = {
    title = "Databricks",
    dialect = "databricks",
    catalogs = "many",
    catalog_key = "catalog",
    compare = "lower",
    quote = "`",
    longest = 255,
    forbidden = "[./ %c]",
    identity = { "server_hostname" },
    has_grants = true,
  },
  duckdb = {
    title = "DuckDB",
    dialect = "duckdb",
    catalogs = "many",
    compare = "lower_ascii",
    quote = '"',
    identity = {}, -- its files: see engines/duckdb/catalogs.lua
  },
  mssql = {
    title = "SQL Server",
    dialect = "tsql",
    catalogs = "many",
    catalog_key = "database",
    compare = "lower",
    quote = '"',
    longest = 128,
    identity = SERVER,
  },
  mysql = {
    title = "MySQL",
    dialect = "mysql",
    catalogs = "none",
    compare = "keep",
    quote = "`",
    longest = 64,
    identity = SERVER,
  },
  postgres = {
    title = "PostgreSQL",
    dialect = "postgres",
    catalogs = "one",
    catalog_key = "database",
    compare = "keep",
    quote = '"',
    longest = 63,
    counts_bytes = true,
    identity = { "host", "port", "database" },
    has_grants = true,
    has_secure_views = true,
  },
  snowflake = {
    title = "Snowflake",
    dialect = "snowflake",
    catalogs = "many",
    catalog_key = "database",
    compare = "keep",
    quote = '"',
    longest = 255,
    identity = { "account" },
    has_grants = true,
    has_secure_views = true,
  },
  spark = {
    title = "Spark",
    dialect = "spark",
    catalogs = "many",
    catalog_key = "catalog",
    compare = "lower",
    quote = "`",
    identity = {},
  },
  trino = {
    title = "Trino",
    dialect = "trino",
    catalogs = "many",
    catalog_key = "catalog",
    compare = "lower",
    quote = '"',
    longest = 128,
    identity = SERVER,
    has_grants = true,
  },
}

facts.azuresql = like(facts.mssql, { title = "Azure SQL", catalogs = "one" })
facts.fabric = like(facts.mssql, { title = "Fabric", dialect = "fabric", compare = "keep" })
facts.gcp_postgres =
  like(facts.postgres, { title = "Cloud SQL", catalog_key = "db", identity = { "instance_connection_string", "db" } })
facts.motherduck = like(facts.duckdb, { title = "MotherDuck" })
facts.redshift = like(facts.postgres, { title = "Redshift", dialect = "redshift", compare = "lower", longest = 127 })
facts.risingwave = like(facts.postgres, { title = "RisingWave", dialect = "risingwave", longest = false })

return facts
