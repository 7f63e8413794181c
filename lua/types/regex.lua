---@meta vlroute.native.regex

local regex = {}

---As Python's `re.match`. It fails for a pattern that does not compile, or that backtracks a million times.
---@param pattern string
---@param text string
---@return boolean?
---@return string? reason
function regex.matches_start(pattern, text) end

return regex
