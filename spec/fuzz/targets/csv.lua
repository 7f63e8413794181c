-- Seeds, with and without settings and declared columns.
local dialects = require("vlroute.model.dialects")
local seeds = require("vlroute.formats.seeds")

local function columns(...)
  return { { name = "a", type = (...) }, { name = "b", type = select(2, ...) } }
end

local DEFINITIONS = {
  {},
  { columns = columns("DATE", "DECIMAL(9, 2)") },
  { columns = columns("TIMESTAMP", "INT") },
  { columns = columns("TIME", "BOOLEAN") },
  { csv_settings = { delimiter = ";", escapechar = "\\", encoding = "cp1252", keep_default_na = "false" } },
}

return function(input)
  local definition = DEFINITIONS[#input % #DEFINITIONS + 1]
  definition.seed = "seed.csv"
  local seed = seeds.parse(input, definition, dialects.get("duckdb"))
  for _, row in ipairs(seed.rows) do
    assert(#row == #seed.columns, "a row is not as wide as the header")
    for i, column in ipairs(seed.columns) do
      local is_number = column.inferred == "integer" or column.inferred == "float"
      assert(not (is_number and row[i]) or tonumber(row[i]) or row[i]:find("Infinity"), "this is no number")
    end
  end
end
