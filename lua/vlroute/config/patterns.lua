-- Checks a pattern of `publish`. One that can never match would exclude nothing, and nobody would notice.
local tables = require("vlroute.base.tables")

local patterns = {}

local LEVELS = tables.words("private protected public")

---By prefix. Each gives what follows it in its normal form, or nil and what the pattern should have been.
---@type table<string, fun(text: string): string?, string>
local PREFIXES = {
  tag = function(text)
    return text ~= "" and text or nil, "tag:NAME, with a tag's name"
  end,
  access = function(text)
    return LEVELS[text:lower()] and text:lower() or nil, "access:private, access:protected or access:public"
  end,
  path = function(text)
    local is_within = text:find("^[^/\\][^\\]*$")
    return is_within and text or nil, "a path from the project's folder, such as path:models/marts"
  end,
}

---@param text string
---@return boolean
local function is_several(text)
  for word in text:gmatch("[,%s](%a+):") do
    if PREFIXES[word:lower()] then
      return true
    end
  end
  return text:find("^%[%s*[\"']") ~= nil or text:find("^[^:]*,%s") ~= nil
end

---@param glob string
---@return boolean
local function fits_a_name(glob)
  return glob:find(glob:find(".", 1, true) and "^[^.]+%.[^.]+$" or "[*?]") ~= nil
end

---@param text string # with no space around it
---@return string? # in its normal form
---@return string? expected # what it should have been
function patterns.read(text)
  local prefix, rest = text:match("^([^:]*):%s*(.*)")
  if is_several(text) then
    return nil, 'one pattern; write several as a list, such as ["marts.*", "tag:public"]'
  elseif not prefix then
    return fits_a_name(text) and text or nil, 'a pattern over schema.name, such as "marts.*" or "*.orders"'
  elseif not PREFIXES[prefix:lower()] then
    return nil, "a pattern over schema.name, or begin with tag:, access: or path:"
  end
  local value, expected = PREFIXES[prefix:lower()](rest)
  return value and prefix:lower() .. ":" .. value, expected
end

return patterns
