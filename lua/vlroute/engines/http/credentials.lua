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

---OAuth's names for trading one token for another, and for a token that is a JWT.
credentials.TOKEN_EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange"
credentials.JWT_TYPE = "urn:ietf:params:oauth:token-type:jwt"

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

---Asks a server for a token.
---@param server vlroute.Client
---@param request vlroute.Request
---@param field string # of the answer, that holds the token
---@param help string? # for a refusal
---@return string token
---@return table answer
function credentials.ask(server, request, field, help)
  local response = server:request(tables.merge(request, { is_repeatable = true }))
  local answer = response.json or {}
  if response.status ~= 200 or type(answer[field]) ~= "string" then
    -- Not the whole body: it could hold a token under another name.
    local fault = type(answer.error) == "table" and answer.error.message or answer.error
    local reason = answer.error_description or answer.message or fault
    server:fail(
      ("%s gave no token (HTTP %d): %s"):format(
        server:describe(),
        response.status,
        type(reason) == "string" and reason:gsub("%c+", " ") or "it did not say why"
      ),
      help or "check the connection's credentials"
    )
  end
  secrets.add(answer[field])
  return answer[field], answer
end

---Asks an OAuth server for a token, whenever one is needed.
---@param server vlroute.Client
---@param path string
---@param form_of fun(): table<string, string>
---@param help string? # for a refusal
---@return vlroute.Credentials
function credentials.oauth(server, path, form_of, help)
  return function()
    local token, answer = credentials.ask(server, { path = path, form = form_of() }, "access_token", help)
    return { Authorization = "Bearer " .. token }, tonumber(answer.expires_in) or ASSUMED_LIFETIME
  end
end

---What a JWT says of itself, unchecked.
---@param token string
---@return table # empty for any other token
function credentials.claims_of(token)
  local digits = (token:match("^%s*[%w_-]+%.([%w_-]+)%.") or ""):gsub("[_-]", { _ = "/", ["-"] = "+" })
  local claims = json.decode(codes.from_base64(digits .. ("="):rep(-#digits % 4)) or "")
  return type(claims) == "table" and claims or {}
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
