-- Knows the secrets that this process has met, so that they can be kept out of what it writes.
--
-- A secret is followed from where it enters: config/template.lua marks the settings that it went into, and
-- loaders/special_variables.lua the queries. Searching a text for it, as `redact` does, is only the second defence.
local json = require("vlroute.native.json")

local secrets = {}

---"certain" where nothing else has such a name, as DB_PASSWORD; "possible" where a plain name might, as TENANT_KEY.
---@alias vlroute.Secrecy "certain"|"possible"

secrets.MASK = "***"

local SECRET_WORDS = { "password", "passwd", "passphrase", "secret", "token", "credential", "keyfile_json" }
local SECRET_ENDINGS = { "_key$", "_key_id$", "%f[%a]pass$", "%f[%a]pwd$" }
local HARMLESS = { "_ur[il]$", "_path$", "_type$", "_file$", "^pwd$", "oidc_token_env$", "_filepath$", "_audience$" }
local PASSWORD_NAMES = { "password$", "passwd$", "passphrase$", "%f[%a]pwd$", "^dbt_env_secret" }
local KEY_NAMES = {
  "secret$",
  "token$",
  "credentials?$",
  "%f[%a]pass$",
  "^sig$",
  "api_?key$",
  "access_?key$",
  "account_?key$",
  "private_?key$",
  "secret_?key$",
}
local SHORTEST = 4 -- anything shorter would be found everywhere
local SHORTEST_KEY = 8 -- `token: ETH` is no secret
local FRAGMENT = 3 -- so many characters in a row count as a part of a secret
local UNSET = "None" -- what env_var gives for a variable that is not set

---@type string[] # each secret as it is and as it is escaped
local spellings = {}
---@type table<string, true>
local known = {}
local is_sorted = true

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

---Does the name of this setting or variable say that it may hold a secret?
---@param name string
---@return boolean
function secrets.is_secret_name(name)
  name = name:lower()
  local last_part = name:match(".*__(.+)$") or name -- in A__CREDENTIALS__HOST only that says what the value is
  return not matches_any(name, HARMLESS) and (matches_any(last_part, SECRET_WORDS) or matches_any(name, SECRET_ENDINGS))
end

---@param name string
---@param text string
---@return boolean
local function is_certain(name, text)
  name = name:lower()
  return matches_any(name, PASSWORD_NAMES) or (#text >= SHORTEST_KEY and matches_any(name, KEY_NAMES))
end

---The passwords and tokens within a URL or a connection string.
---@param text string
---@return string[]
local function embedded_in(text)
  local found, password = {}, text:match("://[^/:@%s]*:([^\n]+)@")
  if password and not password:find("^%d+[/?]") then -- which is a port, with an @ somewhere after it
    found[1] = password
  end
  local assignments = text:gmatch("%f[%w_]([%w_]+)=()") --[[@as fun(): string, integer]]
  local unescaped = text:gsub("\\.", "__")
  for name, at in assignments do
    local quoted = unescaped:match("^'[^']+'()", at)
    local value = quoted and text:sub(at + 1, quoted - 2) or text:match("^[^%s&;]+", at)
    if value and (is_certain(name, value) or name:find("token$")) then
      found[#found + 1] = value
    end
  end
  return found
end

---@param secret string
---@return string[] # as it is, and within the quotes of SQL, YAML and JSON, and a URL
local function spellings_of(secret)
  return {
    secret,
    (secret:gsub("'", "''")),
    (secret:gsub("[\\']", "\\%0")),
    json.encode(secret):sub(2, -2),
    (secret:gsub("[^%w._~-]", function(byte)
      return ("%%%02X"):format(byte:byte())
    end)),
  }
end

---@param value any # a string, or a table of them at any depth
function secrets.add(value)
  if type(value) == "table" then
    for _, inner in pairs(value) do
      secrets.add(inner)
    end
  elseif (type(value) == "string" or type(value) == "number") and value ~= UNSET and not known[tostring(value)] then
    for _, spelling in ipairs(spellings_of(tostring(value))) do
      if not known[spelling] and #tostring(value) >= SHORTEST then
        spellings[#spellings + 1], is_sorted = spelling, false
      end
      known[spelling] = true
    end
  end
end

---Learns the secret in a variable of the config, if its name or its form shows one.
---@param name string
---@param text string
---@return "certain"?
function secrets.add_variable(name, text)
  local found = is_certain(name, text) and { text } or embedded_in(text)
  secrets.add(found)
  return found[1] and "certain" or nil
end

---The same for an environment variable, the usual home of secrets, where a likely name is enough.
---@param name string
---@param text string
---@return vlroute.Secrecy?
function secrets.add_environment_variable(name, text)
  local secrecy = secrets.add_variable(name, text)
  if secrets.is_secret_name(name) then
    secrets.add(text)
    return secrecy or "possible"
  end
  return secrecy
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
      secrets.add(embedded_in(value))
    end
  end
end

---@param text string
---@return boolean
function secrets.within(text)
  return secrets.redact(text) ~= text
end

---@param text string
---@return string
function secrets.redact(text)
  if not is_sorted then
    table.sort(spellings, function(a, b) -- the longest first, so that no part of it is left
      return #a > #b
    end)
    is_sorted = true
  end
  for _, secret in ipairs(spellings) do
    if text:find(secret, 1, true) then -- which is far quicker than a pattern
      text = text:gsub(secret:gsub("%p", "%%%0"), secrets.MASK)
    end
  end
  return text
end

---Data that another tool has rendered, such as a dbt model's meta, with a mask for what is certainly a secret.
---@generic T
---@param value T
---@param name string? # its key
---@return T
function secrets.without(value, name)
  if type(value) == "string" then
    return (is_certain(name or "", value) or embedded_in(value)[1]) and secrets.MASK or value
  elseif type(value) ~= "table" then
    return value
  end
  local copy = setmetatable({}, getmetatable(value))
  for key, inner in pairs(value) do
    copy[key] = secrets.without(inner, type(key) == "string" and key or name)
  end
  return copy
end

---@param word string
---@return string? # the mask, if the word shares a few characters in a row with a secret
local function mask_if_alike(word)
  word = word:lower()
  for secret in pairs(known) do
    secret = secret:lower()
    for at = 1, #word - FRAGMENT + 1 do
      if secret:find(word:sub(at, at + FRAGMENT - 1), 1, true) then
        return secrets.MASK
      end
    end
  end
end

---What may be shown of an engine's error about a statement that holds a secret. Engines repeat a statement and its
---values cut short, escaped or computed on. So only the first line stays, without what it quotes.
---@param message string
---@param harmless string? # the statement without its secrets; quoted names that stand in it are kept
---@return string
function secrets.withhold(message, harmless)
  local line = message:match("^[^\n]*")
  local before, rest = line:match("^([^'\"`]*)(.*)$")
  local quoted = rest:match("^..*['\"`]") or rest
  local after = rest:sub(#quoted + 1)
  local unknown = quoted:gsub("([\"`'])([%w_]+)%1", function(_, name)
    return (harmless or ""):lower():find("%f[%w_]" .. name:lower() .. "%f[^%w_]") and "" or nil
  end)
  if unknown:find("['\"`]") then
    quoted = "'" .. secrets.MASK .. "'"
  end
  return (before .. quoted .. after):gsub("%S+", mask_if_alike) .. " (the rest is withheld: it may show a secret)"
end

return secrets
