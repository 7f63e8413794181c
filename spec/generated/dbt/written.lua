-- Writes a value as YAML, Jinja or Python, in one of the ways that people do.
local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")

local written = {}

local Code = {}

-- Text that is written as it is.
function written.code(text)
  return setmetatable({ text = text }, Code)
end

local function is_nested(value)
  return type(value) == "table" and getmetatable(value) ~= Code
end

-- A literal of Jinja or Python, which is also one of YAML if `quote` is json.encode.
local function flow(value, quote)
  if type(value) == "string" then
    return quote(value)
  elseif value == json.null then
    return "null"
  elseif type(value) == "boolean" then
    return value and "True" or "False"
  elseif not is_nested(value) then
    return type(value) == "table" and value.text or tostring(value)
  end
  local items = {}
  for key, item in tables.sorted(value) do
    items[#items + 1] = (value[1] == nil and quote(key) .. ": " or "") .. flow(item, quote)
  end
  return (value[1] == nil and "{%s}" or "[%s]"):format(table.concat(items, ", "))
end

function written.literal(random, value)
  local mark = random:pick({ "'", '"' })
  return flow(value, function(text)
    return text:find("'") and json.encode(text) or mark .. text .. mark
  end)
end

-- The keyword arguments of a call.
function written.arguments(random, settings)
  local arguments = tables.map(random:shuffled(tables.keys(settings)), function(key)
    return key .. random:pick({ "=", " = " }) .. written.literal(random, settings[key])
  end)
  return table.concat(arguments, random:pick({ ", ", ",\n    " }))
end

local function scalar(random, value)
  if type(value) == "boolean" then
    return random:pick(value and { "true", "true", "True", "yes", "on" } or { "false", "false", "FALSE", "no", "Off" })
  elseif type(value) ~= "string" then
    return flow(value, json.encode)
  elseif value:find("^[%a_+][%w_.%-]*$") and random:chance(80) then
    return value
  end
  return random:chance(70) and json.encode(value) or "'" .. value:gsub("'", "''") .. "'"
end

local function block(random, value, indent)
  if type(value) == "string" and value:find("^{[{%%]") and random:chance(15) then
    return (" %s\n%s  %s\n"):format(random:pick({ "|-", ">-", "|", ">" }), indent, value)
  elseif not is_nested(value) or next(value) == nil or indent ~= "" and random:chance(12) then
    return " " .. scalar(random, value) .. random:pick({ "\n", "\n", "\n", " # a note\n" })
  end
  local lines = { "\n" }
  for _, key in ipairs(value[1] == nil and random:shuffled(tables.keys(value)) or tables.keys(value)) do
    local text = block(random, value[key], indent .. "  ")
    lines[#lines + 1] = indent
      .. (value[1] == nil and scalar(random, key) .. ":" .. text or "-" .. text:gsub("^\n +", " "))
  end
  return table.concat(lines)
end

function written.yaml(random, value)
  return block(random, value, ""):sub(2)
end

return written
