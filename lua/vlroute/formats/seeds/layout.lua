-- Finds a seed's delimiter and its header, from its first rows. Where they could be read in two ways, it says so.
local csv = require("vlroute.formats.csv")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")

local layout = {}

local DELIMITERS = { ",", ";", "\t", "|" }
local SAMPLE_ROWS, MOST_TITLE_ROWS = 200, 20

---@class vlroute.SeedLayout
---@field delimiter string
---@field header integer # its row
---@field doubt vlroute.SeedDoubt?

---@class vlroute.SeedDoubt
---@field at integer # in the text
---@field message string
---@field help string

---A column's name, in the form in which the header's are compared with those declared.
---@param name string
---@return string
function layout.name_key(name)
  return resolver.fold(layout.trim(name), "lower")
end

---@param text string
---@return string
function layout.trim(text)
  return text:match("^.*%S", text:find("%S")) or ""
end

---@param value string?
---@return boolean # whether it is a number, a date or the like, which a column is seldom named
local function is_figure(value)
  return value ~= nil and value:find("^[%s+-]*%d[%d%p%sT]*$") ~= nil
end

---@param row string[]
---@return boolean
local function could_be_header(row)
  local seen = {}
  for i = 1, csv.reach(row) do
    if seen[row[i]] or is_figure(row[i]) or (i > 1 and not row[i]:find("%S")) then
      return false
    end
    seen[row[i]] = true
  end
  return true
end

---Is there a column with figures all the way down from below this row?
---@param rows string[][]
---@param header integer
---@return boolean
local function heads_figures(rows, header)
  for column = 1, #rows[header] do
    local figures, others = 0, 0
    for i = header + 1, #rows do
      if is_figure(rows[i][column]) then
        figures = figures + 1
      elseif rows[i][column] ~= "" then
        others = others + 1
      end
    end
    if figures > 0 and others == 0 then
      return true
    end
  end
  return false
end

---@param rows string[][]
---@param declared vlroute.Column[]
---@return integer?
local function row_of_names(rows, declared)
  for i = 1, math.min(#rows, MOST_TITLE_ROWS) do
    local names = tables.set(tables.map(rows[i], layout.name_key))
    local found = tables.filter(declared, function(column)
      return names[layout.name_key(column.name)]
    end)
    if #found == #declared then
      return i
    end
  end
end

---@param rows string[][]
---@return integer
local function first_full_row(rows)
  local first = 1
  for i = 2, math.min(#rows, MOST_TITLE_ROWS) do
    if csv.reach(rows[i]) > csv.reach(rows[first]) then
      first = i
    end
  end
  return first
end

---@param rows string[][]
---@param header integer
---@return boolean # whether the rows below are as wide as it is
local function fits(rows, header)
  for i = header + 1, #rows do
    if #rows[i] < csv.reach(rows[header]) or csv.reach(rows[i]) > #rows[header] then
      return false
    end
  end
  return true
end

---@param sample vlroute.CsvRows
---@return integer header
---@return integer? rival # another row that may be the header
local function find_header(sample)
  local rows = sample.rows
  local full = first_full_row(rows)
  if full > 1 and full < #rows and could_be_header(rows[full]) and fits(rows, full) then
    local is_one_cell = csv.reach(rows[1]) == 1
    -- Padding shows nothing: above rows of text, `code,` may be a title, or a header whose last cell is blank.
    if heads_figures(rows, full) or (is_one_cell and sample.follows_blank[full]) then
      return full
    end
    return 1, is_one_cell and full or nil
  end
  -- A title with a comma in it can be as wide as the table.
  if sample.follows_blank[2] and #rows > 2 and could_be_header(rows[2]) and heads_figures(rows, 2) then
    return 1, 2
  end
  return 1
end

---@param row string[]
---@param delimiter string
---@return string
local function show(row, delimiter)
  return ("%q"):format(table.concat(row, delimiter))
end

---@class vlroute.SeedReading: vlroute.SeedLayout
---@field score integer # how good a table the delimiter makes of the file

local NO_TABLE, RAGGED, EVEN, AS_DECLARED = 0, 1, 2, 3

---@param sample vlroute.CsvRows
---@param delimiter string
---@param declared vlroute.Column[]
---@return vlroute.SeedReading
local function read_with(sample, delimiter, declared)
  local rows = sample.rows
  local named = declared[1] and row_of_names(rows, declared)
  if named then
    return { delimiter = delimiter, header = named, score = AS_DECLARED }
  elseif not rows[1] then
    return { delimiter = delimiter, header = 1, score = NO_TABLE }
  end
  local header, rival = find_header(sample)
  local reading = { delimiter = delimiter, header = header, score = NO_TABLE }
  if #rows[rival or header] > 1 then
    reading.score = not sample.fault and fits(rows, rival or header) and EVEN or RAGGED
  end
  if rival then
    local lower, upper = show(rows[rival], delimiter), show(rows[1], delimiter)
    reading.doubt = {
      at = sample.starts[rival],
      message = ("the header could be %s, or %s above it"):format(lower, upper),
      help = "remove any title, or declare the seed's columns in its model",
    }
  end
  return reading
end

---@param text string
---@param at integer # where its rows start
---@param settings vlroute.CsvSettings
---@param declared vlroute.Column[]
---@return vlroute.SeedLayout
function layout.find(text, at, settings, declared)
  local best, equal
  for _, delimiter in ipairs(settings.delimiter and { settings.delimiter } or DELIMITERS) do
    local reading = read_with(csv.split(text, at, settings, delimiter, SAMPLE_ROWS), delimiter, declared)
    if not best or reading.score > best.score then
      best, equal = reading, nil
    elseif reading.score == EVEN and best.score == EVEN then
      equal = delimiter
    end
  end
  if equal then
    local names = { (best.delimiter:gsub("\t", "\\t")), (equal:gsub("\t", "\\t")) }
    best.doubt = {
      at = at,
      message = ("both '%s' and '%s' could be what separates the values"):format(names[1], names[2]),
      help = ("say which in its model, as in csv_settings (delimiter = '%s')"):format(names[2]),
    }
  end
  return best
end

return layout
