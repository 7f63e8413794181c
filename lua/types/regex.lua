---@meta vlroute.native.regex

local regex = {}

---As Python's `re.match`. It fails for a pattern that does not compile, or that backtracks a million times.
---@param pattern string
---@param text string
---@return boolean?
---@return string? reason
function regex.matches_start(pattern, text) end

---The matches in a text, as Python's `re.finditer` finds them. It fails as `matches_start` does.
---@param pattern string
---@param text string
---@param most integer # 0 for all
---@param anchors ("start"|"both")? # where in the text a match must begin, or begin and end
---@return (integer|false)[][]? # for each match and then its groups: its first byte and the one after it, or false twice
---@return any # the number of each named group, or the reason
function regex.find(pattern, text, most, anchors) end

return regex
