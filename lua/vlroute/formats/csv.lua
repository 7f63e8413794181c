-- Cuts CSV text into rows of values, for seeds and for vlroute.csv.
local lpeg = require("lpeg")

local csv = {}

local P, S, C, Cc, Cs, Ct, Cp = lpeg.P, lpeg.S, lpeg.C, lpeg.Cc, lpeg.Cs, lpeg.Ct, lpeg.Cp

---@class vlroute.CsvSyntax
---@field quotechar string
---@field doublequote boolean
---@field escapechar string?
---@field skipinitialspace boolean?
---@field lineterminator string
---@field keeps_all boolean? # text after a closing quote joins its value, and only an empty line is blank

---@class vlroute.CsvRows
---@field rows any[][] # without those that are blank
---@field starts integer[] # where in the text each row starts
---@field follows_blank table<integer, true> # by row
---@field fault integer? # where a value starts whose quotes do not close, or have text after them

---@param settings vlroute.CsvSyntax
---@param delimiter string
---@return any # a pattern that gives a row and what follows it, or nil and where a value cannot be read
local function row_pattern(settings, delimiter)
  local separator = delimiter == "\\s+" and S(" \t") ^ 1 or P(delimiter)
  local quote, line_end = P(settings.quotechar), P(settings.lineterminator)
  local escape = settings.escapechar ~= settings.quotechar and settings.escapechar
  local escaped = escape and P(escape) / "" * 1 or P(false)
  local special = escape and quote + escape or quote
  local doubled = settings.doublequote and quote / "" * quote or P(false)
  local padding = (P(" ") - separator) ^ 0
  local ordinary = 1 - separator - line_end

  local quoted = quote * Cs(((1 - special) ^ 1 + doubled + escaped) ^ 0) * quote
  quoted = settings.keeps_all and quoted * C(ordinary ^ 0) / "%1%2" or quoted * padding
  local bare = -quote * (escape and Cs((escaped + ordinary) ^ 0) or C(ordinary ^ 0))
  local value = (settings.skipinitialspace and P(" ") ^ 0 or P(true)) * (quoted * -ordinary + bare)
  local row = Ct(value * (separator * value) ^ 0) * (line_end + -P(1)) * Cp()
  return row + Cc(nil) * ((value * separator) ^ 0 / 0) * Cp()
end

---The position of a row's last value that is not blank.
---@param row string[]
---@return integer
function csv.reach(row)
  local last = #row
  while last > 0 and not row[last]:find("%S") do
    last = last - 1
  end
  return last
end

---@param text string
---@param at integer # where to start
---@param settings vlroute.CsvSyntax
---@param delimiter string
---@param most integer? # rows
---@return vlroute.CsvRows
function csv.split(text, at, settings, delimiter, most)
  local pattern, quotechar = row_pattern(settings, delimiter), settings.quotechar
  local rows, starts, follows_blank, count = {}, {}, {}, 0
  while at <= #text and count ~= most do
    local row, after = pattern:match(text, at)
    if not row then
      return { rows = rows, starts = starts, follows_blank = follows_blank, fault = after }
    end
    local is_kept
    if settings.keeps_all then
      is_kept = #row > 1 or row[1] ~= ""
    else -- in a file of one column, "" is how a missing value is told from a blank line
      is_kept = csv.reach(row) > 0 or #row == 1 and count > 0 and #rows[1] == 1 and text:sub(at, at) == quotechar
    end
    if is_kept then
      count = count + 1
      rows[count], starts[count] = row, at
    else
      follows_blank[count + 1] = true
    end
    at = after
  end
  return { rows = rows, starts = starts, follows_blank = follows_blank }
end

return csv
