-- Line numbers for many positions in one text, without counting from its top for each.
local problems = require("vlroute.base.problems")

---@param text string
---@return fun(position: integer): integer line_at # quick while the positions do not go back
return function(text)
  local line, counted = 1, 1
  return function(position)
    if position < counted then
      line, counted = 1, 1
    end
    local passed = text:sub(counted, position - 1)
    line = line + problems.line_at(passed, #passed + 1) - 1
    counted = position
    return line
  end
end
