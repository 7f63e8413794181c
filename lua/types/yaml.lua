---@meta vlroute.native.yaml
-- libyaml's events. vlroute.formats.yaml builds values from them.

---@class vlroute.YamlParser
local Parser = {}

---@return "scalar"|"map"|"list"|"alias"|"close"|"end"|"error" event
---@return integer line
---@return string? anchor # or an error's reason
---@return string text # of a scalar
---@return boolean plain # whether that stands without quotes
---@return string? tag
function Parser:next() end

local yaml = {}

---@param text string
---@return vlroute.YamlParser
function yaml.parser(text) end

return yaml
