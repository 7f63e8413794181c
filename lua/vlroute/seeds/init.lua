-- Reads a seed's CSV file into typed columns and rows.
local fs = require("vlroute.fs")
local limits = require("vlroute.limits")
local problems = require("vlroute.problems")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.tables")

local seeds = {}

---@param text string
---@param file string
---@param settings table<string, string>
---@return table[] rows # each with its `line`
local function split(text, file, settings)
  local delimiter, quote = (settings.delimiter or ","):gsub("\\t", "\t"), settings.quotechar or '"'
  local plain, rows, at, line = "^[^\n" .. delimiter:gsub("%W", "%%%0") .. "]*", {}, 1, 1
  local row = { line = line }
  while at <= #text + 1 do
    local value = text:match(plain, at)
    local after = at + #value
    if text:sub(at, at) == quote then
      after = at
      repeat
        after = (
          text:find(quote, after + 1, true)
          or problems.raise({
            origin = { file = file, line = line },
            message = "a quote is never closed",
            help = "double each quote within a quoted value",
          })
        ) + 1
      until text:sub(after, after) ~= quote
      value = text:sub(at + 1, after - 2):gsub(quote .. quote, quote)
      line = line + problems.line_at(value, #value + 1) - 1
    end
    row[#row + 1], at = value, after + 1
    if text:sub(after, after) ~= delimiter then
      rows[#rows + 1], line = (#row > 1 or row[1] ~= "") and row or nil, line + 1
      row = { line = line }
    end
  end
  return rows
end

---@param rows (string|false)[][]
---@param column integer
---@return "text"|"integer"|"float"|"boolean"
local function infer(rows, column)
  local found
  for _, row in ipairs(rows) do
    local value = row[column]
    if value then
      local kind = value:find("^%-?0%d") and "text"
        or value:find("^%-?%d+$") and (math.tointeger(tonumber(value)) and "integer" or "text")
        or value:find("^%-?%d*%.%d+$") and "float"
        or (value:lower() == "true" or value:lower() == "false") and "boolean"
        or "text"
      local is_number = (kind == "integer" or kind == "float") and (found == "integer" or found == "float")
      found = (not found or found == kind) and kind or is_number and "float" or "text"
    end
  end
  return found or "text"
end

---@param definition vlroute.Definition
---@param dialect vlroute.Dialect
---@return vlroute.Seed
function seeds.read(definition, dialect)
  local file = assert(definition.seed)
  local rows = split(fs.read(file, limits.data_bytes), file, definition.csv_settings or {})
  local names = table.remove(rows, 1)
    or problems.raise({ origin = { file = file }, message = "the seed is empty", help = "give it a header line" })
  for _, row in ipairs(rows) do
    if #row ~= #names then
      problems.raise({
        origin = { file = file, line = row.line },
        message = ("this row has %d values, and the header %d"):format(#row, #names),
        help = "put quotes around a value that holds the delimiter",
      })
    end
    for i, value in ipairs(row) do
      row[i] = value ~= "" and value
    end
  end
  local declared = {}
  for _, column in ipairs(definition.columns or {}) do
    declared[resolver.fold(column.name, "lower")] = column
  end
  local columns = tables.map(names, function(name)
    local column = declared[resolver.fold(name, "lower")] or { name = resolver.fold(name, dialect.bare_case) }
    return { name = column.name, type = column.type }
  end)
  for i, column in ipairs(columns) do
    column.inferred = infer(rows, i)
  end
  return { columns = columns, rows = rows }
end

return seeds
