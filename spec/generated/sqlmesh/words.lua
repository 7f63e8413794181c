-- What the generated SQLMesh projects are made of.
local tables = require("vlroute.base.tables")

local words = {}

-- The marks around a quoted name, and what starts a comment besides two hyphens.
-- SQLMesh can load no model in drill, prql or solr.
words.DIALECTS = {}
for syntax, names in pairs({
  [{ '"%s"' }] = "athena druid duckdb dune materialize oracle postgres presto redshift risingwave teradata trino",
  [{ '"%s"', comment = "//" }] = "snowflake dremio",
  [{ "`%s`" }] = "databricks hive spark spark2",
  [{ "`%s`", comment = "#" }] = "bigquery doris mysql singlestore starrocks",
  [{ "`%s`", '"%s"', comment = "#" }] = "clickhouse",
  [{ "[%s]", '"%s"' }] = "exasol fabric sqlite tsql",
  [{ "[%s]" }] = "tableau",
}) do
  for name in names:gmatch("%S+") do
    words.DIALECTS[name] = syntax
  end
end
words.DIALECT_NAMES = tables.keys(words.DIALECTS)

words.STRATEGIES = { "lowercase", "uppercase", "case_sensitive", "case_insensitive", "case_insensitive_uppercase" }

-- `key` holds the default catalog, and `needs` is what else SQLMesh asks of the connection.
words.ENGINES = {
  { type = "duckdb", dialect = "duckdb", has_catalogs = true },
  { type = "duckdb", dialect = "duckdb", has_catalogs = true },
  { type = "snowflake", dialect = "snowflake", key = "database", needs = "account user password", has_catalogs = true },
  { type = "bigquery", dialect = "bigquery", key = "project", needs = "", has_catalogs = true },
  { type = "trino", dialect = "trino", key = "catalog", needs = "host user", has_catalogs = true },
  { type = "mssql", dialect = "tsql", key = "database", needs = "host", has_catalogs = true },
  { type = "postgres", dialect = "postgres", key = "database", needs = "host user password port" },
  { type = "redshift", dialect = "redshift", key = "database", needs = "" },
}

words.CATALOGS = { "wh", "Lake", "RAW_1", "my-project", "Données" }
words.GATEWAYS = { "local", "second", "eu_west", "prod2" }
words.ENVIRONMENTS = { "prod", "prod", "dev", "Dev", "PR-12", "feature/x", "prod_copy", "7" }
words.PLAIN = { "sales", "Sales", "SALES", "Mart_2", "_raw", "caféÉ", "straße" }
words.ODD = { "Order Lines", "a-b", "1st", "Été", "a.b", "x$y", "select", "100%" }

words.KINDS = {
  "FULL",
  "full",
  "'Full'",
  "VIEW",
  "view (materialized true)",
  "VIEW ()",
  "EMBEDDED",
  "MANAGED",
  "INCREMENTAL_BY_TIME_RANGE (time_column (ds, '%Y-%m-%d'), lookback 2,)",
  "incremental_by_unique_key(unique_key (id, ds))",
  "INCREMENTAL_UNMANAGED",
  "SCD_TYPE_2 /* by time */ (unique_key id)",
  "SCD_TYPE_2_BY_COLUMN (unique_key id, columns [ds])",
  "SEED (path '$root/seeds/rows.csv')",
  "@kind_name",
  "@IF(@level > 1, FULL, VIEW)",
}

words.ENABLED = {
  "true",
  "FALSE",
  "1",
  "0",
  "'yes'",
  "on",
  "'no'",
  "NULL",
  "(true)",
  "((false))",
  "(1 = 1)",
  "(0 = 1)",
  "(@level >= 2 AND NOT @flag)",
  "(@gateway <> 'local' OR @level < 1.5)",
  "@flag",
  "@{flag}",
  "@VAR('absent', true)",
  "@VAR('flag')",
  "@BLUEPRINT_VAR('flag', true)",
  "@IF(@gateway IN ('local', 'second'), TRUE, FALSE)",
  "@IF(@VAR('absent') IS NULL, @flag, FALSE)",
  "@IF(@level * 2 > 3, TRUE, FALSE)",
  "@IF(@AND(@flag, @OR(@level > 1, NULL)), TRUE, FALSE)",
  "@EVAL(@gateway IN ('local', 'second'))",
  "(@level + 1 > 2 OR @VAR('absent') IS NOT NULL)",
  "(@flag OR @gateway IN ('local'))",
}
-- vlroute refuses these.
words.ENABLED_BY_SQLMESH = { "@EVAL(LENGTH('a') = 1)", "(@level BETWEEN 1 AND 2)" }

words.OTHER_PROPERTIES = {
  "owner team",
  "owner 'A, B'",
  "cron '@daily'",
  "start '2024-01-01'",
  "description 'kind VIEW, name x.y); -- not SQL'",
  "tags (a, 'b c')",
  "tags [a]",
  "grain (id, ds)",
  "audits (not_null(columns := (id, ds)))",
  "stamp 'v2'",
  "column_descriptions (id = 'The key, for now')",
}

words.PYTHON_KINDS = {
  '"full"',
  "ModelKindName.FULL",
  "ModelKindName.FULL.value",
  'ModelKindName("FULL")',
  "dict(name=ModelKindName.FULL)",
  '{"name": ModelKindName.INCREMENTAL_BY_UNIQUE_KEY, "unique_key": [c for c in ("id",)]}',
  'dict(time_column="ds", name=ModelKindName.INCREMENTAL_BY_TIME_RANGE)',
  'IncrementalByUniqueKeyKind(unique_key="id")',
  '"@kind_name"',
  "None",
}
words.PYTHON_ENABLED =
  { "True", "False", "not False", "0", '"yes"', "None", '"@flag"', '"@IF(@level > 1, true, NULL)"' }

return words
