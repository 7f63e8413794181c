-- A seed may declare its columns under any of SQL's usual names for a type. SQLMesh puts the engine's own in their place.
local tables = require("vlroute.base.tables")

local seed_types = {}

local TEXT = "TEXT STRING VARCHAR VARCHAR2 NVARCHAR BPCHAR CHARACTER_VARYING CHAR_VARYING"
local FIXED_TEXT = "CHAR CHARACTER NCHAR"
local BYTES = "BINARY VARBINARY BLOB BYTEA"
local ZONED = "TIMESTAMPTZ TIMESTAMPLTZ TIMESTAMP_WITH_TIME_ZONE"

---By dialect, the engine's name for each of these; an underscore stands for a space too.
---`sized` goes first for a type that has a length.
---@type table<string, {plain: table<string, string>, sized: table<string, string>?}>
local NAMES = {
  databricks = {
    plain = tables.by_word({
      STRING = TEXT .. " UUID " .. FIXED_TEXT,
      SMALLINT = "INT2",
      INT = "INT4",
      BIGINT = "INT8 INT64",
      FLOAT = "FLOAT4",
      DOUBLE = "FLOAT8 FLOAT64 DOUBLE_PRECISION",
      DECIMAL = "NUMBER",
      BOOLEAN = "BOOL",
      TIMESTAMP = "DATETIME TIMESTAMP_WITHOUT_TIME_ZONE " .. ZONED,
      TIMESTAMP_NTZ = "TIMESTAMPNTZ",
      BINARY = BYTES,
    }),
    sized = tables.by_word({ VARCHAR = TEXT, CHAR = FIXED_TEXT }),
  },
  bigquery = {
    plain = tables.by_word({
      STRING = TEXT .. " UUID " .. FIXED_TEXT,
      INT64 = "INT2 INT4 INT8 SHORT LONG",
      FLOAT64 = "FLOAT FLOAT4 FLOAT8 REAL DOUBLE DOUBLE_PRECISION",
      NUMERIC = "DEC NUMBER",
      TIMESTAMP = "TIMESTAMP_WITHOUT_TIME_ZONE " .. ZONED,
      DATETIME = "TIMESTAMPNTZ TIMESTAMP_NTZ",
      BYTES = BYTES,
    }),
  },
  snowflake = {
    plain = tables.by_word({
      SMALLINT = "INT2 SHORT",
      INT = "INT4",
      BIGINT = "INT8 INT64 LONG",
      BOOLEAN = "BOOL",
      VARBINARY = "BLOB BYTEA",
    }),
  },
}

---@param seed vlroute.Seed
---@param change fun(declared: string): string
---@return vlroute.Seed
local function with_types(seed, change)
  local columns = tables.map(seed.columns, function(column)
    return tables.merge(column, { type = column.type and change(column.type) })
  end)
  return { columns = columns, rows = seed.rows }
end

---@param seed vlroute.Seed
---@param dialect string
---@return vlroute.Seed
function seed_types.spelled(seed, dialect)
  local names = NAMES[dialect]
  return with_types(seed, function(declared)
    local words, size = declared:match("^([^(]-)%s*(%b())$")
    local key = (words or declared):upper():gsub("%s+", "_")
    local name = size and names.sized and names.sized[key] or names.plain[key]
    return name and name .. (size or "") or declared
  end)
end

---@param seed vlroute.Seed
---@return vlroute.Seed # without its types' lengths and precisions
function seed_types.unsized(seed)
  return with_types(seed, function(declared)
    return (declared:gsub("%s*%b()", ""))
  end)
end

return seed_types
