-- Signs in to Google as a connection's `method` says, and then as the service account that it may name.
local accounts = require("vlroute.engines.bigquery.accounts")
local codes = require("vlroute.native.codes")
local credentials = require("vlroute.engines.http.credentials")
local fs = require("vlroute.base.fs")
local json = require("vlroute.native.json")
local secrets = require("vlroute.base.secrets")
local tables = require("vlroute.base.tables")
local text = require("vlroute.engines.http.text")

local SCOPE = "https://www.googleapis.com/auth/bigquery"
local IAM, STS = "https://iamcredentials.googleapis.com", "https://sts.googleapis.com"

---@param engine vlroute.CloudEngine
---@param setting string
---@param contents any
---@return vlroute.GoogleAccount
local function from_json(engine, setting, contents)
  local fields = type(contents) == "string" and json.decode((contents:gsub("^\u{FEFF}", ""))) or contents
  if type(fields) ~= "table" then
    engine:misconfigured(setting, setting .. " does not hold a key file's JSON")
  end
  return { engine = engine, setting = setting, fields = fields }
end

---@param engine vlroute.CloudEngine
---@param key string
---@param default string
---@return string
local function endpoint(engine, key, default)
  return text.with_scheme(engine:setting(key) or default)
end

---@type table<string, fun(engine: vlroute.CloudEngine): vlroute.GoogleAccount?> # nothing for a ready token
local METHODS = {}

METHODS["service-account"] = function(engine)
  return from_json(engine, "keyfile", engine:read_file(engine:required("keyfile")))
end

METHODS["service-account-json"] = function(engine)
  local given = engine.settings.keyfile_json
  if type(given) == "table" then
    return from_json(engine, "keyfile_json", given)
  end
  given = engine:required("keyfile_json")
  return from_json(engine, "keyfile_json", codes.from_base64(given) or given) -- dbt takes Base64 too
end

METHODS["oauth-secrets"] = function(engine)
  if engine:setting("refresh_token") then
    return from_json(engine, "the connection", {
      type = "authorized_user",
      token_uri = engine:setting("token_uri"),
      refresh_token = engine:required("refresh_token"),
      client_id = engine:required("client_id"),
      client_secret = engine:required("client_secret"),
    })
  end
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

---dbt's own way: an external account whose token comes from Microsoft Entra.
METHODS["external-oauth-wif"] = function(engine)
  local given = engine.settings.token_endpoint
  local url, data = type(given) == "table" and given.request_url, type(given) == "table" and given.request_data
  if type(url) ~= "string" or type(data) ~= "string" or given.type ~= "entra" then
    return engine:misconfigured("token_endpoint", "token_endpoint needs `type: entra`, request_url and request_data")
  end
  secrets.add(data)
  local server = engine:token_service("Microsoft Entra", url)
  local request = { path = "", body = data, headers = { ["Content-Type"] = "application/x-www-form-urlencoded" } }
  local account = from_json(engine, "the connection", {
    type = "external_account",
    audience = engine:required("workload_pool_provider_path"),
    subject_token_type = credentials.JWT_TYPE,
    token_url = endpoint(engine, "sts_endpoint", STS) .. "/v1/token",
    service_account_impersonation_url = engine:setting("service_account_impersonation_url"),
  })
  function account.subject_token()
    return (credentials.ask(server, request, "access_token"))
  end
  return account
end

---@param engine vlroute.CloudEngine
---@return vlroute.Credentials
---@return string? quota_project # that the credentials name
return function(engine)
  local method = engine:way_to_sign_in()
  if not METHODS[method] then
    local help = "the methods are " .. table.concat(tables.keys(METHODS), ", ")
    engine:misconfigured("method", ("%q is no method that vlroute knows"):format(method), help)
  end
  local given = tables.is_list(engine.settings.scopes) and engine.settings.scopes or { engine:setting("scopes") }
  local scopes = given[1] and tables.map(given, tostring) or { SCOPE }
  local account = METHODS[method](engine)
  local target = engine:setting("impersonated_service_account", "impersonate_service_account")
  local own = account and accounts.sign_in(account, target and accounts.IMPERSONATING or scopes)
    or credentials.token(engine:required("token"))
  if not target then
    return own, account and account.fields.quota_project_id
  end
  local url = "%s/v1/projects/-/serviceAccounts/%s:generateAccessToken"
  url = url:format(endpoint(engine, "iam_endpoint", IAM), (text.escape(target):gsub("%%40", "@")))
  return accounts.impersonate(engine, own, url, { scope = scopes })
end
