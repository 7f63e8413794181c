-- Cuts CSV into rows for vlroute.csv. Seeds, with their settings and stricter quotes, have a reader of their own.
local line_counter = require("vlroute.formats.lines")

local csv = {}

---@param text string
---@param at integer # the opening quote
---@return string? value # nil if the quote is never closed
---@return integer after
local function quoted(text, at)
  local after = at
  repeat
    local closing = text:find('"', after + 1, true)
    if not closing then
      return nil, at
    end
    after = closing + 1
  until text:sub(after, after) ~= '"'
  return text:sub(at + 1, after - 2):gsub('""', '"'), after
end

---Blank lines are left out.
---@param text string # with "\n" line ends
---@param delimiter string
---@return table[]? rows # each with its `line`
---@return integer? line # of a quote that is never closed
function csv.split(text, delimiter)
  local unquoted = "^[^\n" .. delimiter:gsub("%W", "%%%0") .. "]*"
  local line_at = line_counter(text)
  local rows, row = {}, { line = 1 }
  local at = 1
  while at <= #text + 1 do
    local value = "" ---@type string?
    if text:sub(at, at) == '"' then
      value, at = quoted(text, at)
    end
    if not value then
      return nil, line_at(at)
    end
    local rest = text:match(unquoted, at)
    row[#row + 1] = value .. rest
    at = at + #rest
    if text:sub(at, at) ~= delimiter then
      if #row > 1 or row[1] ~= "" then
        rows[#rows + 1] = row
      end
      row = { line = line_at(at + 1) }
    end
    at = at + 1
  end
  return rows
end

return csv
