-- CSV for scripts and policies, as vlroute.csv.
local expect = require("vlroute.base.expect")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")

---@class vlroute.Csv
local csv = {}

local SYNTAX = { quotechar = '"', doublequote = true, lineterminator = "\n", keeps_all = true }
local INVALID = "not valid CSV, at its line %d: %s"

---Reads CSV with a header line. Raises for an open quote, or a row that does not fit the header.
---@param text string
---@param delimiter string? # a comma by default
---@return table<string, string>[] rows # each by the names in the header
---@return string[] columns
function csv.decode(text, delimiter)
  expect("text", text, "string")
  expect("delimiter", delimiter, "string", true)
  if delimiter and not delimiter:find('^[^"\r\n]$') then
    error("delimiter should be one character", 2)
  end
  text = text:gsub("^\239\187\191", ""):gsub("\r\n?", "\n")
  local split = require("vlroute.formats.csv").split(text, 1, SYNTAX, delimiter or ",")
  if split.fault then
    error(INVALID:format(problems.line_at(text, split.fault), "a quote is never closed"), 2)
  end
  local columns, rows = tables.join(split.rows[1] or {}), tables.list()
  for i = 2, #split.rows do
    local line, row = split.rows[i], {}
    if #line ~= #columns then
      local fault = ("%d values, where the header has %d"):format(#line, #columns)
      error(INVALID:format(problems.line_at(text, split.starts[i]), fault), 2)
    end
    for at, column in ipairs(columns) do
      row[column] = line[at]
    end
    rows[i - 1] = row
  end
  return rows, columns
end

---@param value any
---@return string
local function cell(value)
  local text = value == nil and "" or tostring(value)
  if type(value) == "string" and (text:find("^%s*[=+%-@]") or text:find("^[\t\r]")) then
    text = "'" .. text -- or a spreadsheet would run it as a formula
  end
  return text:find('[",;\t\r\n]') and '"' .. text:gsub('"', '""') .. '"' or text
end

---Writes CSV that is safe to open in a spreadsheet: text that starts like a formula gets an apostrophe first.
---@param rows table<string, string|number|boolean>[]
---@param columns string[]
---@return string
function csv.encode(rows, columns)
  expect("rows", rows, "table")
  expect("columns", columns, "table")
  local lines = { table.concat(tables.map(columns, cell), ",") }
  for _, row in ipairs(rows) do
    expect("a row", row, "table")
    local cells = {}
    for i, column in ipairs(columns) do
      if type(row[column]) == "table" or type(row[column]) == "function" then
        error(("the column %s holds a %s"):format(column, type(row[column])), 2)
      end
      cells[i] = cell(row[column])
    end
    lines[#lines + 1] = table.concat(cells, ",")
  end
  return table.concat(lines, "\n") .. "\n"
end

return csv
