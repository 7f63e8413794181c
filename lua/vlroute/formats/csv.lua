-- Cuts CSV into rows of values.
local problems = require("vlroute.problems")

local csv = {}

---Blank lines are left out.
---@param text string # with "\n" line ends
---@param delimiter string
---@param quote string
---@return table[]? rows # each with its `line`
---@return integer? line # of a quote that is never closed
function csv.split(text, delimiter, quote)
  local plain, rows, at, line = "^[^\n" .. delimiter:gsub("%W", "%%%0") .. "]*", {}, 1, 1
  local row = { line = line }
  while at <= #text + 1 do
    local value, after = "", at
    if text:sub(at, at) == quote then
      repeat
        local closing = text:find(quote, after + 1, true)
        if not closing then
          return nil, line
        end
        after = closing + 1
      until text:sub(after, after) ~= quote
      value = text:sub(at + 1, after - 2):gsub(quote:gsub("%W", "%%%0"):rep(2), { [quote .. quote] = quote })
      line = line + problems.line_at(value, #value + 1) - 1
    end
    local rest = text:match(plain, after)
    row[#row + 1], after = value .. rest, after + #rest
    if text:sub(after, after) ~= delimiter then
      rows[#rows + 1], line = (#row > 1 or row[1] ~= "") and row or nil, line + 1
      row = { line = line }
    end
    at = after + 1
  end
  return rows
end

return csv
