-- Finds the way around a Python file without parsing it.
local expression = require("vlroute.formats.expression")
local lpeg = require("lpeg")

local python = {}

---@param text string
---@return string
local function spaces(text)
  return (" "):rep(#text)
end

local inert = lpeg.C(expression.STRING / 0 + expression.COMMENT + "\\\n" + "\t")
local blanked = lpeg.Cs((inert / spaces + (1 - lpeg.S("\"'#\\\t")) ^ 1 + 1) ^ 0)

---A file with spaces for its strings, comments, tabs and escaped line ends, so that a search finds only code, at its position in the file.
---@param text string
---@return string
function python.code(text)
  return blanked:match(text)
end

---Finds where the argument that starts at `at` ends.
---@param code string # from `python.code`
---@param at integer
---@return integer? position # of the comma or bracket after it
function python.argument_end(code, at)
  local depth = 0
  local marks = code:gmatch("()([][(){},])", at) --[[@as fun(): integer, string]]
  for position, mark in marks do
    if mark == "(" or mark == "[" or mark == "{" then
      depth = depth + 1
    elseif depth == 0 then
      return position
    elseif mark ~= "," then
      depth = depth - 1
    end
  end
end

return python
