-- The ways of proving who is asking: a ready token, one from an OAuth server, or a JWT signed with an RSA key.
local codes = require("vlroute.native.codes")
local crypto = require("vlroute.native.crypto")
local json = require("vlroute.native.json")
local problems = require("vlroute.base.problems")
local secrets = require("vlroute.base.secrets")
local tables = require("vlroute.base.tables")

local credentials = {}

---Gives a request's secret headers, and the seconds for which they hold.
---@alias vlroute.Credentials fun(): table<string, string>, number?

local LIBRARIES = { "libcrypto.so.3", "libcrypto.so.1.1", "libcrypto.so", "libcrypto.3.dylib" }
local BASE64_URL = { ["+"] = "-", ["/"] = "_", ["="] = "" }
local DER_LABELS = { "PRIVATE KEY", "ENCRYPTED PRIVATE KEY", "RSA PRIVATE KEY" }
local CLOCK_SKEW = 60 -- a server refuses a JWT from its own future
local ASSUMED_LIFETIME = 600

---Seconds for which a JWT holds. The servers allow an hour.
credentials.JWT_LIFETIME = 3000

---@param token string
---@return vlroute.Credentials
function credentials.token(token)
  return function()
    return { Authorization = "Bearer " .. token:match("^%s*(.-)%s*$") }
  end
end

---@param id string
---@param secret string
---@return table<string, string> headers
function credentials.basic(id, secret)
  local encoded = codes.base64(id .. ":" .. secret)
  secrets.add({ secret, encoded })
  return { Authorization = "Basic " .. encoded }
end

---Asks an OAuth server for a token, whenever one is needed.
---@param server vlroute.Client
---@param path string
---@param form_of fun(): table<string, string>
---@return vlroute.Credentials
function credentials.oauth(server, path, form_of)
  return function()
    local response = server:request({ path = path, form = form_of(), is_repeatable = true })
    local answer = response.json or {}
    if response.status ~= 200 or type(answer.access_token) ~= "string" then
      -- Not the whole body: it could hold a token under another name.
      local reason = answer.error_description or answer.message or answer.error
      server:fail(
        ("%s gave no token (HTTP %d): %s"):format(
          server:describe(),
          response.status,
          type(reason) == "string" and reason or "it did not say why"
        ),
        "check the connection's credentials"
      )
    end
    return { Authorization = "Bearer " .. answer.access_token }, tonumber(answer.expires_in) or ASSUMED_LIFETIME
  end
end

---@param key string # PEM, perhaps with \n written out; or DER, perhaps in Base64
---@return string[] # the PEM texts that it might stand for
local function as_pem(key)
  if key:find("-----BEGIN", 1, true) then
    return { (key:gsub("\\n", "\n")) }
  end
  local digits = key:find("^[%w+/=%s]*$") and key:gsub("%s", "") or codes.base64(key)
  local lines = digits:gsub(("."):rep(64), "%0\n"):gsub("\n$", "")
  return tables.map(DER_LABELS, function(label)
    return ("-----BEGIN %s-----\n%s\n-----END %s-----\n"):format(label, lines, label)
  end)
end

---@param written string
---@param passphrase string?
---@return vlroute.Key?
---@return string? reason
function credentials.read_key(written, passphrase)
  local read, reason = crypto.load(LIBRARIES)
  if not read then
    return problems.raise({
      message = "libcrypto, which signs with private keys, cannot be loaded: " .. tostring(reason),
      help = "install OpenSSL's library; on Debian 12 the package is libssl3",
    })
  end
  secrets.add(written)
  local key
  for _, pem in ipairs(as_pem(written)) do
    key, reason = read(pem, passphrase)
    if key then
      break
    end
  end
  return key, reason
end

---@param bytes string
---@return string
local function base64_url(bytes)
  return (codes.base64(bytes):gsub("[+/=]", BASE64_URL))
end

---Signs claims with RS256. It goes by the real clock, as the server does.
---@param key vlroute.Key
---@param claims table
---@param key_id string?
---@return string
function credentials.jwt(key, claims, key_id)
  local now = os.time()
  local header = json.encode({ alg = "RS256", typ = "JWT", kid = key_id })
  local payload = json.encode(tables.merge(claims, { iat = now - CLOCK_SKEW, exp = now + credentials.JWT_LIFETIME }))
  local signed = base64_url(header) .. "." .. base64_url(payload)
  local signature, reason = key:sign(signed)
  if not signature then
    return problems.raise({ message = "the private key cannot be used: " .. tostring(reason), is_outage = true })
  end
  local jwt = signed .. "." .. base64_url(signature)
  secrets.add(jwt)
  return jwt
end

return credentials
