-- Lists BigQuery's datasets. Each has an information schema of its own, which needs no rights on the whole project.
local listing = require("vlroute.engines.cloud.listing")

local OBJECTS = "SELECT t.table_schema, t.table_name, t.table_type, o.option_value, v.view_definition "
  .. "FROM @.TABLES t LEFT JOIN @.VIEWS v ON v.table_name = t.table_name "
  .. "LEFT JOIN @.TABLE_OPTIONS o ON o.table_name = t.table_name AND o.option_name = 'description'"
local COLUMNS = "SELECT c.table_schema, c.table_name, c.ordinal_position, c.column_name, c.data_type, p.description "
  .. "FROM @.COLUMNS c LEFT JOIN @.COLUMN_FIELD_PATHS p ON p.table_name = c.table_name "
  .. "AND p.field_path = c.column_name WHERE c.is_hidden = 'NO'"

local LETTERS = { a = "\a", b = "\b", f = "\f", n = "\n", r = "\r", t = "\t", v = "\v" }
local HEX_DIGITS = { x = 2, X = 2, u = 4, U = 8 }

---@param letter string # just after a backslash
---@param digits string # the hexadecimal ones after that, which need not belong to the escape
---@return string
local function read_escape(letter, digits)
  local octal, length = (letter .. digits):match("^[0-3][0-7][0-7]"), HEX_DIGITS[letter]
  local code = length and #digits >= length and tonumber(digits:sub(1, length), 16)
  if octal then
    return utf8.char(tonumber(octal, 8)) .. digits:sub(3)
  elseif code and code <= 0x10FFFF then
    return utf8.char(code) .. digits:sub(length + 1)
  end
  return (LETTERS[letter] or letter) .. digits
end

---An option's value is listed as it would be written in SQL.
---@param literal string
---@return string
local function read_string(literal)
  local inner = literal:match('^"""(.*)"""$') or select(2, literal:match("^([\"'])(.*)%1$")) or literal
  return (inner:gsub("\\(.?)(%x*)", read_escape))
end

---@param engine vlroute.BigQueryEngine
---@param dataset {catalog: string?, schema: string?, name: string?}
---@return vlroute.Listed[]
return function(engine, dataset)
  local substitutions = { ["@"] = engine:name(dataset) .. ".INFORMATION_SCHEMA" }
  local function ask(template)
    -- As a step of the dataset's, the query runs where the dataset is.
    return engine:supervise(template:gsub("@", substitutions), { object = dataset, statements = {} } --[[@as any]])
  end
  local object_rows = ask(OBJECTS)
  for _, row in ipairs(object_rows) do
    row[4] = row[4] and read_string(row[4])
  end
  return listing.objects(object_rows, ask(COLUMNS))
end
