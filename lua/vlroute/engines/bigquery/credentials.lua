-- Signs in to Google as a connection's `method` says. It reads files, and asks no metadata server.
local credentials = require("vlroute.engines.http.credentials")
local fs = require("vlroute.base.fs")
local json = require("vlroute.native.json")
local secrets = require("vlroute.base.secrets")
local tables = require("vlroute.base.tables")

local TOKEN_URI = "https://oauth2.googleapis.com/token"
local SCOPE = "https://www.googleapis.com/auth/bigquery"
local JWT_GRANT = "urn:ietf:params:oauth:grant-type:jwt-bearer"
local USER_FIELDS = { "refresh_token", "client_id", "client_secret" }

---What a key file holds, or the connection itself.
---@class vlroute.GoogleAccount
---@field setting string # the one to blame for what is wrong with it
---@field fields table<string, any>

---@param engine vlroute.CloudEngine
---@param account vlroute.GoogleAccount
---@param name string
---@return string
local function field(engine, account, name)
  local value = account.fields[name]
  if type(value) ~= "string" or value == "" then
    engine:misconfigured(account.setting, ("the credentials in %s lack %s"):format(account.setting, name))
  end
  return value
end

---@param engine vlroute.CloudEngine
---@param account vlroute.GoogleAccount
---@param token_uri string
---@return fun(): table<string, string>
local function assertion_form(engine, account, token_uri)
  local key, reason = credentials.read_key(field(engine, account, "private_key"))
  if not key then
    return engine:misconfigured(account.setting, ("the key in %s cannot be used: %s"):format(account.setting, reason))
  end
  local scopes = tables.is_list(engine.settings.scopes) and engine.settings.scopes or { engine:setting("scopes") }
  local claims = {
    iss = field(engine, account, "client_email"),
    aud = token_uri,
    scope = scopes[1] and table.concat(tables.map(scopes, tostring), " ") or SCOPE,
  }
  return function()
    return { grant_type = JWT_GRANT, assertion = credentials.jwt(key, claims, account.fields.private_key_id) }
  end
end

---@param engine vlroute.CloudEngine
---@param account vlroute.GoogleAccount
---@return fun(): table<string, string>
local function refresh_form(engine, account)
  local form = { grant_type = "refresh_token" }
  for _, name in ipairs(USER_FIELDS) do
    form[name] = field(engine, account, name)
  end
  secrets.add({ form.refresh_token, form.client_secret })
  return function()
    return form
  end
end

local FORMS = { service_account = assertion_form, authorized_user = refresh_form }

---@param engine vlroute.CloudEngine
---@param account vlroute.GoogleAccount
---@return vlroute.Credentials
local function exchange(engine, account)
  local type = account.fields.type or "service_account"
  if not FORMS[type] then
    local help = "give a service account's key, or pass a token from `gcloud auth print-access-token` as token"
    engine:misconfigured(account.setting, ("vlroute cannot use credentials of type %q"):format(tostring(type)), help)
  end
  local token_uri = account.fields.token_uri and field(engine, account, "token_uri") or TOKEN_URI
  local form_of = FORMS[type](engine, account, token_uri)
  local server = engine:new_client({
    url = token_uri,
    title = "Google's token service",
    credentials = function() -- the form holds them, and they too must not travel unencrypted
      return {}
    end,
  })
  return credentials.oauth(server, "", form_of)
end

---@param engine vlroute.CloudEngine
---@param setting string
---@param contents any
---@return vlroute.Credentials
local function from_json(engine, setting, contents)
  local fields = type(contents) == "string" and json.decode(contents) or contents
  if type(fields) ~= "table" then
    engine:misconfigured(setting, setting .. " does not hold a key file's JSON")
  end
  return exchange(engine, { setting = setting, fields = fields })
end

---@type table<string, fun(engine: vlroute.CloudEngine): vlroute.Credentials>
local METHODS = {}

METHODS["service-account"] = function(engine)
  return from_json(engine, "keyfile", engine:read_file(engine:required("keyfile")))
end

METHODS["service-account-json"] = function(engine)
  local given = engine.settings.keyfile_json
  return from_json(engine, "keyfile_json", type(given) == "table" and given or engine:required("keyfile_json"))
end

METHODS["oauth-secrets"] = function(engine)
  if not engine:setting("refresh_token") then
    return credentials.token(engine:required("token"))
  end
  local fields = { type = "authorized_user", token_uri = engine:setting("token_uri") }
  for _, key in ipairs(USER_FIELDS) do
    fields[key] = engine:required(key)
  end
  return exchange(engine, { setting = "the connection", fields = fields })
end

METHODS["oauth"] = function(engine)
  local folder = engine:variable("CLOUDSDK_CONFIG") or fs.join(engine:variable("HOME") or "~", ".config/gcloud")
  local path = engine:variable("GOOGLE_APPLICATION_CREDENTIALS")
  if not path then
    path = fs.join(folder, "application_default_credentials.json")
    if not fs.is_file(path) then
      engine:misconfigured(
        "method",
        "there are no application default credentials",
        "run `gcloud auth application-default login`, set GOOGLE_APPLICATION_CREDENTIALS, or give keyfile or token"
      )
    end
  end
  return from_json(engine, path, engine:read_file(path))
end

---@param connection vlroute.Node # one that names no method
---@return string
local function implied_method(connection)
  if connection:get("keyfile") then
    return "service-account"
  elseif connection:get("keyfile_json") then
    return "service-account-json"
  elseif connection:get("token") or connection:get("refresh_token") then
    return "oauth-secrets"
  end
  return "oauth"
end

---@param engine vlroute.CloudEngine
---@return vlroute.Credentials
return function(engine)
  -- Going on as another account than the one asked for would give the views the wrong owner.
  for _, key in ipairs({ "impersonated_service_account", "impersonate_service_account" }) do
    if engine:setting(key) then
      local help = "give a token from `gcloud auth print-access-token --impersonate-service-account=...` instead"
      engine:misconfigured(key, "vlroute cannot impersonate a service account", help)
    end
  end
  local method = engine:setting("method") or implied_method(assert(engine.gateway.connection))
  if not METHODS[method] then
    local help = "the methods are " .. table.concat(tables.keys(METHODS), ", ")
    engine:misconfigured("method", ("%q is no method that vlroute knows"):format(method), help)
  end
  return METHODS[method](engine)
end
