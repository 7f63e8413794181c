-- A seed's rows as DuckDB takes them fastest. It binds each cell of a VALUES list as an expression,
-- so a column goes as one string, which it splits.
local standard = require("vlroute.engines.standard")

local SEPARATOR, NULL, ROWS_PER_INSERT = "\31", "\30", 50000
local COLUMN = "CAST(nullif(unnest(string_split(%s, chr(31))), chr(30)) AS %s)"

---@param rows (string|false)[][]
---@param first integer
---@param column integer
---@return string? # nil if a cell could be taken for a separator or for NULL
local function joined(rows, first, column)
  local cells = {}
  for i = first, math.min(#rows, first + ROWS_PER_INSERT - 1) do
    local value = rows[i][column]
    if value and (value == NULL or value:find(SEPARATOR, 1, true)) then
      return nil
    end
    cells[#cells + 1] = value or NULL
  end
  return table.concat(cells, SEPARATOR)
end

---@param engine vlroute.Engine
---@param seed vlroute.Seed
---@param target vlroute.Relation
---@return string[]
return function(engine, seed, target)
  local statements = {}
  for first = 1, #seed.rows, ROWS_PER_INSERT do
    local columns = {}
    for j, column in ipairs(seed.columns) do
      local cells = joined(seed.rows, first, j)
      if not cells then
        return standard.inserts(engine, seed, target)
      end
      columns[j] = COLUMN:format(engine:literal(cells), column.type or engine.types[column.inferred])
    end
    table.insert(statements, ("INSERT INTO %s SELECT %s"):format(engine:name(target), table.concat(columns, ", ")))
  end
  return statements
end
