-- A seed's file as a header and rows of text, which can say on what line a value stands.
local csv = require("vlroute.formats.csv")
local layout = require("vlroute.formats.seeds.layout")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

---@class vlroute.Sheet
---@field file string
---@field text string
---@field delimiter string
---@field is_delimiter_set boolean # in the model
---@field names string[] # as the header has them; "" for a column without one
---@field header_start integer
---@field rows any[][] # each has a value under every name
---@field starts integer[] # where in the text each row starts
local Sheet = {}
Sheet.__index = Sheet

local LONGEST_EXCERPT = 60

---@param text string
---@return string
local function excerpt(text)
  local cut = utf8.offset(text, LONGEST_EXCERPT + 1)
  if cut and cut <= #text then
    text = text:sub(1, cut - 1) .. "..."
  end
  return '"' .. text:gsub("%c", " ") .. '"'
end

---@param at integer # in the text
---@param message string
---@param help string
---@return any
function Sheet:fail(at, message, help)
  local origin = { file = self.file, line = problems.line_at(self.text, at) }
  return problems.raise({ origin = origin, message = message, help = help })
end

---@param row integer
---@param column integer
---@param fault string # the rest of a sentence about the value
---@param help string
---@return any
function Sheet:fail_value(row, column, fault, help)
  local value, name = excerpt(self.rows[row][column]), excerpt(self.names[column])
  return self:fail(self.starts[row], ("%s in column %s %s"):format(value, name, fault), help)
end

---Replaces each value of a column but its NULLs, and fails at the first for which `convert` gives nothing.
---@param column integer
---@param convert fun(value: string): string?
---@param fault string # as for `fail_value`
---@param help string
function Sheet:rewrite(column, convert, fault, help)
  for i, row in ipairs(self.rows) do
    row[column] = row[column] and (convert(row[column]) or self:fail_value(i, column, fault, help))
  end
end

---@param at integer
---@return string
function Sheet:rest_of_line(at)
  return excerpt(self.text:match("^[^\n]*", at))
end

---Takes the header's names, without the empty columns that a spreadsheet leaves on the right.
---@param header string[]
function Sheet:square(header)
  local width = csv.reach(header)
  if #header > width then
    for _, row in ipairs(self.rows) do
      width = math.max(width, math.min(#header, csv.reach(row)))
    end
  end
  self.names = tables.map(tables.slice(header, 1, width), layout.trim)
  for i, row in ipairs(self.rows) do
    if #row < width or (#row > width and csv.reach(row) > width) then
      local start = self.starts[i]
      self:fail(
        start,
        ("the row %s has %s, and the header %d"):format(self:rest_of_line(start), wording.count(#row, "value"), width),
        #row < width and "give it a delimiter for each missing value, or remove it if it is a note"
          or "put quotes around a value that holds the delimiter, or set the delimiter in its model's csv_settings"
      )
    end
    for surplus = #row, width + 1, -1 do
      row[surplus] = nil
    end
  end
end

---@param header string[]
---@return boolean # as in `id, name, price`
local function is_spaced(header)
  for i = 2, #header do
    if not header[i]:find("^ +%S") then
      return false
    end
  end
  return #header > 1
end

---@param text string
---@param file string
---@param settings vlroute.CsvSettings
---@param declared vlroute.Column[]
---@return vlroute.Sheet
function Sheet.read(text, file, settings, declared)
  local self = setmetatable({ file = file, text = text, is_delimiter_set = settings.delimiter ~= nil }, Sheet)
  local hinted, at = text:match('^"?[Ss][Ee][Pp]=([%p\t ])"?\n()') -- a first line that Excel understands
  settings = tables.merge({ delimiter = hinted }, settings)
  at = at or 1
  local found = layout.find(text, at, settings, declared)
  if found.doubt then
    self:fail(found.doubt.at, found.doubt.message, found.doubt.help)
  end
  local top = csv.split(text, at, settings, found.delimiter, found.header)
  if top.rows[found.header] then
    at = top.starts[found.header]
    settings.skipinitialspace = settings.skipinitialspace or is_spaced(top.rows[found.header])
  end

  local split = csv.split(text, at, settings, found.delimiter)
  if split.fault then
    self:fail(
      split.fault,
      ("the quotes of %s do not close at the end of a value"):format(self:rest_of_line(split.fault)),
      "put quotes around the whole value and double each one within it, or set escapechar in its model's csv_settings"
    )
  elseif not split.rows[1] then
    self:fail(1, "the seed is empty", "give it a header line")
  end
  self.delimiter, self.rows, self.starts = found.delimiter, split.rows, split.starts
  self.header_start = table.remove(self.starts, 1)
  self:square(table.remove(self.rows, 1))
  return self
end

return Sheet
