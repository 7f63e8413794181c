-- Signs in to Snowflake as a connection's settings say: with a key pair, a token or a workload's identity.
local codes = require("vlroute.native.codes")
local credentials = require("vlroute.engines.http.credentials")
local identity_tokens = require("vlroute.engines.cloud.identity_tokens")
local tables = require("vlroute.base.tables")

local TOKEN_TYPES = { oauth = "OAUTH", jwt = "OAUTH", programmatic_access_token = "PROGRAMMATIC_ACCESS_TOKEN" }
local PROVIDERS = tables.words("OIDC AWS AZURE GCP")
local AUDIENCE = "snowflakecomputing.com"
local READ_AGAIN_AFTER = 120 -- seconds; a workload's token is sent with every request, and GitHub's lasts five minutes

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
---@param prefix string
---@param read fun(): string
---@return vlroute.Credentials
local function read_afresh(engine, prefix, read)
  local path = engine:setting("token_file_path")
  return function()
    return { Authorization = "Bearer " .. prefix .. (path and identity_tokens.from_file(engine, path) or read()) },
      READ_AGAIN_AFTER
  end
end

---Each gives credentials, and the type of their tokens. Snowflake works that out where none is given.
---@type table<string, fun(engine: vlroute.CloudEngine, server: table): vlroute.Credentials, string?>
local WAYS = {}

WAYS["key pair"] = function(engine)
  local key = engine:setting("private_key")
  local written = key or engine:read_file(engine:required("private_key_path", "private_key_file"))
  return key_pair(engine, written, key and "private_key" or "private_key_path"), "KEYPAIR_JWT"
end

WAYS["refresh token"] = function(engine, server)
  local headers = credentials.basic(engine:required("oauth_client_id"), engine:required("oauth_client_secret"))
  local form = { grant_type = "refresh_token", refresh_token = engine:required("token") }
  local client = engine:new_client(tables.merge(server, { headers = headers }))
  return credentials.oauth(client, "/oauth/token-request", function()
    return form
  end), "OAUTH"
end

WAYS["token"] = function(engine)
  local type = TOKEN_TYPES[(engine:setting("authenticator") or ""):lower()]
  return read_afresh(engine, "", function()
    return identity_tokens.checked(engine, engine:required("token", "password"), "token")
  end),
    type
end

WAYS["workload identity"] = function(engine)
  local provider, token = engine:required("workload_identity_provider"):upper(), engine:setting("token")
  local is_from_github = provider == "OIDC" and identity_tokens.is_on_github(engine)
  if not PROVIDERS[provider] then
    engine:misconfigured("workload_identity_provider", "workload_identity_provider must be OIDC, AWS, AZURE or GCP")
  elseif not (token or is_from_github or engine:setting("token_file_path")) then
    engine:lacks(
      { "token", "token_file_path" },
      provider == "OIDC" and "give token or token_file_path; or in GitHub Actions, `permissions: {id-token: write}`"
        or "vlroute asks no metadata server: pass the output of `snow connection generate-workload-identity-token`"
    )
  end
  return read_afresh(engine, ("WIF.%s."):format(provider), function()
    return token and identity_tokens.checked(engine, token, "token") or identity_tokens.from_github(engine, AUDIENCE)
  end),
    "WORKLOAD_IDENTITY_FEDERATION"
end

---@param engine vlroute.CloudEngine
---@param server {url: string, proxy: string?}
---@return vlroute.Credentials
---@return string? type
return function(engine, server)
  local way = engine:way_to_sign_in()
    or engine:lacks(
      { "token", "private_key", "private_key_path" },
      "Snowflake's SQL API takes no password: give a token, or a key pair as private_key or private_key_path"
    )
  return WAYS[way](engine, server)
end
