-- Writes a policy's value on one line, as its author would in Lua, for an error or for ctx.log.
local secrets = require("vlroute.base.secrets")

local ESCAPES = { ["\n"] = "\\n", ['"'] = '\\"', ["\\"] = "\\\\" }

---@param value any # plain data, as readonly.copy gives it
---@return string
local function write(value)
  if type(value) == "string" then
    local escaped = secrets.redact(value):gsub('[%c"\\]', function(character)
      return ESCAPES[character] or ("\\%03d"):format(character:byte())
    end)
    return '"' .. escaped .. '"'
  elseif type(value) ~= "table" then
    return type(value) == "function" and "a function" or tostring(value)
  end
  local items, fields = {}, {}
  for i, item in ipairs(value) do
    items[i] = write(item)
  end
  for key, item in pairs(value) do
    local name = type(key) == "string" and key:match("^[%a_][%w_]*$") or "[" .. write(key) .. "]"
    fields[#fields + 1] = not items[key] and name .. " = " .. write(item) or nil
  end
  table.sort(fields)
  table.move(fields, 1, #fields, #items + 1, items)
  return items[1] and "{ " .. table.concat(items, ", ") .. " }" or "{}"
end

---@param value any
---@param longest integer # bytes
---@return string
return function(value, longest)
  local text = write(value)
  return #text <= longest and text or text:sub(1, longest):gsub("[\192-\255][\128-\191]*$", "") .. "..."
end
