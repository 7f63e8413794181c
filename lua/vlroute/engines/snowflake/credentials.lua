-- Signs in to Snowflake as a connection's settings say: with a key pair, a refresh token or a ready token.
local codes = require("vlroute.native.codes")
local credentials = require("vlroute.engines.http.credentials")

local TOKEN_TYPES = { oauth = "OAUTH", programmatic_access_token = "PROGRAMMATIC_ACCESS_TOKEN" }

---An account's name in a JWT has no region, cloud or private link.
---@param account string
---@return string
local function bare_account(account)
  return account:match(account:find(".global", 1, true) and "^[^-]*" or "^[^.]*")
end

---@param engine vlroute.CloudEngine
---@param written string
---@param setting string # where it came from
---@return vlroute.Credentials
local function key_pair(engine, written, setting)
  local key, reason = credentials.read_key(written, engine:setting("private_key_passphrase", "private_key_file_pwd"))
  if not key then
    local help = "give an RSA key in PEM or DER, and private_key_passphrase if it is encrypted"
    return engine:misconfigured(setting, ("%s cannot be used: %s"):format(setting, reason), help)
  end
  local subject = (bare_account(engine:required("account")) .. "." .. engine:required("user")):upper()
  local claims = { sub = subject, iss = subject .. ".SHA256:" .. codes.base64(key:fingerprint()) }
  return function()
    return { Authorization = "Bearer " .. credentials.jwt(key, claims) }, credentials.JWT_LIFETIME
  end
end

---@param engine vlroute.CloudEngine
---@param url string
---@return vlroute.Credentials
local function refreshed(engine, url)
  local headers = credentials.basic(engine:required("oauth_client_id"), engine:required("oauth_client_secret"))
  local form = { grant_type = "refresh_token", refresh_token = engine:required("token") }
  return credentials.oauth(engine:new_client({ url = url, headers = headers }), "/oauth/token-request", function()
    return form
  end)
end

---@param engine vlroute.CloudEngine
---@param url string
---@return vlroute.Credentials
---@return string? type # of its tokens; Snowflake works it out where none is given
return function(engine, url)
  local type = TOKEN_TYPES[(engine:setting("authenticator") or ""):lower()]
  local key, path = engine:setting("private_key"), engine:setting("private_key_path", "private_key_file")
  if key and not type then
    return key_pair(engine, key, "private_key"), "KEYPAIR_JWT"
  elseif path and not type then
    return key_pair(engine, engine:read_file(path), "private_key_path"), "KEYPAIR_JWT"
  elseif type == TOKEN_TYPES.oauth and engine:setting("oauth_client_id") then
    return refreshed(engine, url), type
  end
  local token = engine:setting("token")
  if not token and type == TOKEN_TYPES.programmatic_access_token then
    token = engine:setting("password")
  end
  if not token then
    return engine:lacks(
      { "token", "private_key", "private_key_path" },
      "Snowflake's SQL API takes no password: give a token, or a key pair as private_key or private_key_path"
    )
  end
  return credentials.token(token), type
end
