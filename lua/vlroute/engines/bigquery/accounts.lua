-- Gets tokens for each type of account that one of Google's credential files can hold. It asks no metadata server.
local clock = require("vlroute.base.clock")
local credentials = require("vlroute.engines.http.credentials")
local identity_tokens = require("vlroute.engines.cloud.identity_tokens")
local json = require("vlroute.native.json")
local secrets = require("vlroute.base.secrets")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

local accounts = {}

local TITLE, TOKEN_URI = "Google's token service", "https://oauth2.googleapis.com/token"
local JWT_GRANT = "urn:ietf:params:oauth:grant-type:jwt-bearer"
local ACCESS_TOKEN_TYPE = "urn:ietf:params:oauth:token-type:access_token"
local HOUR = 3600

---What a token needs if it is only to ask for another account's.
accounts.IMPERSONATING = { "https://www.googleapis.com/auth/iam" }

---What a credential file holds, or the connection itself.
---@class vlroute.GoogleAccount
---@field engine vlroute.CloudEngine
---@field setting string # the one to blame for what is wrong with it
---@field fields table<string, any>
---@field subject_token (fun(): string)? # of an external account, in place of its credential_source

---@param account vlroute.GoogleAccount
---@param complaint string
---@param help string?
---@return any
local function refuse(account, complaint, help)
  account.engine:misconfigured(account.setting, ("the credentials in %s %s"):format(account.setting, complaint), help)
end

---@param account vlroute.GoogleAccount
---@param name string
---@param kind "string"|"table"|nil # a string by default
---@return any
local function field(account, name, kind)
  local value = account.fields[name]
  return type(value) == (kind or "string") and value ~= "" and value or refuse(account, "lack " .. name)
end

---@param account vlroute.GoogleAccount
---@param name string
---@param kind "string"|"table"|nil
---@return any
local function optional(account, name, kind)
  return account.fields[name] ~= nil and account.fields[name] ~= "" and field(account, name, kind) or nil
end

---Gives the tokens of a service account, on the strength of another account's.
---@param engine vlroute.CloudEngine
---@param source vlroute.Credentials
---@param url string # that ends in :generateAccessToken
---@param request {scope: string[], delegates: string[]?, lifetime: string?}
---@return vlroute.Credentials
function accounts.impersonate(engine, source, url, request)
  local server = engine:token_service("Google's IAM", url, source)
  local help = "who signs in needs roles/iam.serviceAccountTokenCreator on that service account, "
    .. "or a workload roles/iam.workloadIdentityUser"
  return function()
    local token, answer = credentials.ask(server, { path = "", json = request }, "accessToken", help)
    local expiry = clock.parse(tostring(answer.expireTime))
    return { Authorization = "Bearer " .. token }, expiry and math.max(expiry - os.time(), 1) or HOUR
  end
end

---@param account vlroute.GoogleAccount
---@param source table # a credential_source that has a url
---@return string
local function fetch(account, source)
  secrets.add(source.headers)
  local server = account.engine:token_service("the workload's token service", tostring(source.url), function()
    return type(source.headers) == "table" and source.headers or {}
  end)
  local response = server:request({ path = "" })
  return response.status == 200 and response.body or server:reject(response)
end

---@param account vlroute.GoogleAccount
---@return fun(): string
local function subject_token_of(account)
  local source = field(account, "credential_source", "table")
  if source.environment_id or not (source.file or source.url) then
    local help = "vlroute runs no program and asks no metadata server: have the workload's token written to a file"
    refuse(account, "take their token from neither a file nor a URL", help)
  end
  local format = type(source.format) == "table" and source.format or {}
  return function()
    ---@type any
    local token = source.file and account.engine:read_file(tostring(source.file)) or fetch(account, source)
    if format.type == "json" then
      local answer = json.decode(token)
      token = type(answer) == "table" and answer[format.subject_token_field_name]
    end
    return identity_tokens.checked(account.engine, token, tostring(source.file or "credential_source.url"))
  end
end

---@param account vlroute.GoogleAccount
---@return vlroute.Client # for its token_url, with the OAuth client that it may name
local function exchange_service(account)
  local client = optional(account, "client_id")
  local headers = client and credentials.basic(client, optional(account, "client_secret") or "") or {}
  return account.engine:token_service(TITLE, field(account, "token_url"), function()
    return headers
  end)
end

---@param server vlroute.Client
---@param form table<string, string>
---@return vlroute.Credentials
local function refreshed(server, form)
  secrets.add({ form.refresh_token, form.client_secret })
  return credentials.oauth(server, "", function()
    return tables.merge(form, { grant_type = "refresh_token" })
  end)
end

---@type table<string, fun(account: vlroute.GoogleAccount, scopes: string[]): vlroute.Credentials>
local TYPES = {}

function TYPES.service_account(account, scopes)
  local key, reason = credentials.read_key(field(account, "private_key"))
  if not key then
    return refuse(account, "have a key that cannot be used: " .. tostring(reason))
  end
  local url = optional(account, "token_uri") or TOKEN_URI
  local claims = { iss = field(account, "client_email"), aud = url, scope = table.concat(scopes, " ") }
  return credentials.oauth(account.engine:token_service(TITLE, url), "", function()
    return { grant_type = JWT_GRANT, assertion = credentials.jwt(key, claims, account.fields.private_key_id) }
  end)
end

function TYPES.authorized_user(account)
  return refreshed(account.engine:token_service(TITLE, optional(account, "token_uri") or TOKEN_URI), {
    refresh_token = field(account, "refresh_token"),
    client_id = field(account, "client_id"),
    client_secret = field(account, "client_secret"),
  })
end

function TYPES.external_account_authorized_user(account)
  return refreshed(exchange_service(account), { refresh_token = field(account, "refresh_token") })
end

function TYPES.external_account(account, scopes)
  local impersonation, project =
    optional(account, "service_account_impersonation_url"), optional(account, "workforce_pool_user_project")
  local subject_token = account.subject_token or subject_token_of(account)
  local form = {
    grant_type = credentials.TOKEN_EXCHANGE,
    audience = field(account, "audience"),
    subject_token_type = field(account, "subject_token_type"),
    requested_token_type = ACCESS_TOKEN_TYPE,
    scope = table.concat(impersonation and accounts.IMPERSONATING or scopes, " "),
    options = project and not account.fields.client_id and json.encode({ userProject = project }) or nil,
  }
  local federated = credentials.oauth(exchange_service(account), "", function()
    return tables.merge(form, { subject_token = subject_token() })
  end)
  local seconds = (optional(account, "service_account_impersonation", "table") or {}).token_lifetime_seconds
  local request = { scope = scopes, lifetime = ("%.0fs"):format(tonumber(seconds) or HOUR) }
  return impersonation and accounts.impersonate(account.engine, federated, impersonation, request) or federated
end

function TYPES.impersonated_service_account(account, scopes)
  local inner = tables.merge(account, { fields = field(account, "source_credentials", "table") })
  local url, delegates = field(account, "service_account_impersonation_url"), optional(account, "delegates", "table")
  local request = { scope = scopes, delegates = delegates and delegates[1] and delegates or nil }
  return accounts.impersonate(account.engine, accounts.sign_in(inner, accounts.IMPERSONATING), url, request)
end

---@param account vlroute.GoogleAccount
---@param scopes string[]
---@return vlroute.Credentials
function accounts.sign_in(account, scopes)
  local type, universe = optional(account, "type") or "service_account", optional(account, "universe_domain")
  if not TYPES[type] then
    refuse(account, ("are of type %q"):format(type), "vlroute can use " .. wording.series(tables.keys(TYPES)))
  elseif universe and universe ~= "googleapis.com" and not account.engine:setting("api_endpoint") then
    refuse(account, "are for " .. universe, "give the address of its BigQuery as api_endpoint")
  end
  return TYPES[type](account, scopes)
end

return accounts
