-- Chooses a dialect by an input's length, so that seeds stay plain text. Together these have every rule of syntax.
local dialects = require("vlroute.model.dialects")

local NAMES = { "duckdb", "bigquery", "snowflake", "tsql", "databricks", "postgres", "clickhouse" }

return function(input)
  return dialects.get(NAMES[#input % #NAMES + 1])
end
