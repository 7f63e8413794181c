-- Knows the secrets that this process has met, so that they can be kept out of what it writes.
local secrets = {}

local SECRET_WORDS = { "password", "passwd", "passphrase", "secret", "token", "credential", "keyfile_json" }
local SECRET_ENDINGS = { "_key$", "_key_id$", "%f[%a]pass$", "%f[%a]pwd$" }
local HARMLESS = { "_ur[il]$", "_path$", "_type$", "_file$", "^pwd$" }
local SHORTEST = 4 -- anything shorter would be found everywhere
local UNSET = "None" -- what env_var gives for a variable that is not set

---@type string[] # longest first, so that no part of a longer one is left
local known = {}
---@type table<string, true>
local is_known = {}

---@param name string
---@param patterns string[]
---@return boolean
local function matches_any(name, patterns)
  for _, pattern in ipairs(patterns) do
    if name:find(pattern) then
      return true
    end
  end
  return false
end

---Does the name of this setting or variable say that it holds a secret?
---@param name string
---@return boolean
function secrets.is_secret_name(name)
  name = name:lower()
  if matches_any(name, HARMLESS) then
    return false
  end
  local last_part = name:match(".*__(.+)$") or name -- in A__CREDENTIALS__HOST only that says what the value is
  for _, word in ipairs(SECRET_WORDS) do
    if last_part:find(word, 1, true) then
      return true
    end
  end
  return matches_any(name, SECRET_ENDINGS)
end

---@param value any # a string, or a table of them at any depth
function secrets.add(value)
  if type(value) == "table" then
    for _, inner in pairs(value) do
      secrets.add(inner)
    end
  elseif (type(value) == "string" or type(value) == "number") and #tostring(value) >= SHORTEST then
    value = tostring(value)
    if not is_known[value] and value ~= UNSET then
      is_known[value] = true
      known[#known + 1] = value
      table.sort(known, function(a, b)
        return #a > #b
      end)
    end
  end
end

---Adds the secrets of a connection: its secret settings, and passwords within its paths and URLs.
---@param settings table
function secrets.add_settings(settings)
  for name, value in pairs(settings) do
    if type(value) == "table" and (name ~= "http_headers" and name ~= "secrets") then
      secrets.add_settings(value)
    elseif type(value) == "table" or (type(name) == "string" and secrets.is_secret_name(name)) then
      secrets.add(value)
    elseif type(value) == "string" then
      secrets.add(value:match("://[^/:@]*:([^/@]+)@"))
      secrets.add(value:match("[Pp]assword=([^%s&;]+)"))
      secrets.add(value:match("token=([^%s&;]+)"))
    end
  end
end

---@param text string
---@return boolean
function secrets.within(text)
  for _, secret in ipairs(known) do
    if text:find(secret, 1, true) then
      return true
    end
  end
  return false
end

---@param text string
---@return string
function secrets.redact(text)
  for _, secret in ipairs(known) do
    local pieces, from = {}, 1
    local first, last = text:find(secret, 1, true)
    while first do
      pieces[#pieces + 1] = text:sub(from, first - 1) .. "***"
      from = last + 1
      first, last = text:find(secret, from, true)
    end
    text = table.concat(pieces) .. text:sub(from)
  end
  return text
end

return secrets
