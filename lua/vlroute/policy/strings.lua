-- The string library as policies have it: its work counts against their budget, and it shows no address.
local native = require("vlroute.native.guard")
local tables = require("vlroute.base.tables")

local strings = {}

local HAS_ADDRESS = tables.words("table function userdata thread")
local REPEATS_A_STEP = 16

---@param value any
---@return string
function strings.tostring(value)
  local metatable = debug.getmetatable(value)
  if HAS_ADDRESS[type(value)] and not (metatable and rawget(metatable, "__tostring")) then
    return type(value)
  end
  return tostring(value)
end

local library = tables.merge(string)
library.dump = nil

for _, name in ipairs({ "find", "match", "gmatch", "gsub" }) do
  library[name] = native.metered(name, string[name])
end

-- Repeating nothing takes no memory, so only this would stop it.
function library.rep(text, count, separator)
  native.charge(text == "" and (tonumber(count) or 0) / REPEATS_A_STEP or 0)
  return string.rep(text, count, separator)
end

function library.format(template, ...)
  if type(template) == "string" and string.find(template, "%%[-%d]*p") then
    for conversion in string.gmatch(template, "%%[-%d]*(.)") do
      assert(conversion ~= "p", "%p gives an address, which differs from run to run")
    end
  end
  local values = table.pack(...)
  for i = 1, values.n do
    if HAS_ADDRESS[type(values[i])] then
      values[i] = strings.tostring(values[i])
    end
  end
  return string.format(template, table.unpack(values, 1, values.n))
end

strings.library = library

return strings
