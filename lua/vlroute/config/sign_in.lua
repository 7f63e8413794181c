-- Chooses the way in which a connection to a cloud engine signs in, as SQLMesh or dbt would. A setting that says who
-- signs in, or where, and that this way does not use, gets a warning.
local tables = require("vlroute.base.tables")
local unset = require("vlroute.config.unset")

local sign_in = {}

---The text of the first of these settings that has a value.
---@alias vlroute.Given fun(...: string): string?

---In lists of keys, `a|b` means that only the first which has a value is used.
---@class vlroute.SignInRules
---@field choose fun(given: vlroute.Given): string?, string? # a way, and a key that asked for another
---@field ways table<string, string> # the keys that each way uses
---@field always string # those that every way uses
---@field never string # those that the makers' clients heed, and vlroute does not

local DATABRICKS_WAYS = tables.by_word({
  token = "pat",
  ["azure-client-secret"] = "azure-client-secret azure-sp-m2m",
})
local OIDC = "oauth_client_id|client_id "

---@type vlroute.SignInRules
local databricks = {
  ways = {
    token = "access_token|token identity_federation_client_id",
    ["oauth-m2m"] = "oauth_client_id|client_id oauth_client_secret|client_secret",
    ["azure-client-secret"] = "azure_client_id azure_client_secret azure_tenant_id",
    ["github-oidc"] = OIDC .. "token_audience",
    ["azure-devops-oidc"] = OIDC,
    ["env-oidc"] = OIDC .. "oidc_token_env",
    ["file-oidc"] = OIDC .. "oidc_token_filepath",
    ["github-oidc-azure"] = "azure_client_id azure_tenant_id",
  },
  always = "server_hostname|host",
  never = [[user username password profile config_file credentials_provider google_credentials google_service_account
    azure_use_msi azure_workspace_resource_id port _port _use_cert_as_auth _tls_client_cert_file _tls_trusted_ca_file]],
  choose = function(given)
    local type = (given("auth_type") or ""):lower()
    local token = given("access_token", "token") and "token"
    local secret = given("azure_client_secret") and "azure-client-secret"
      or given("oauth_client_secret", "client_secret") and "oauth-m2m"
    if DATABRICKS_WAYS[type] or type:find("oidc") then
      return DATABRICKS_WAYS[type] or type
    elseif type == "" then
      return token or secret
    end
    return secret or token, not (secret and type:find("oauth")) and "auth_type" or nil
  end,
}

local SNOWFLAKE_TOKENS = tables.words("oauth jwt programmatic_access_token")

---@type vlroute.SignInRules
local snowflake = {
  ways = {
    ["key pair"] = "private_key|private_key_path|private_key_file private_key_passphrase|private_key_file_pwd",
    ["refresh token"] = "token oauth_client_id oauth_client_secret",
    token = "token_file_path|token|password",
    ["workload identity"] = "token_file_path|token workload_identity_provider",
  },
  always = "",
  never = [[region connection_name passcode oauth_token_request_url workload_identity_entra_resource
    workload_identity_impersonation_path]],
  choose = function(given)
    local authenticator = (given("authenticator") or "snowflake"):lower()
    local wants_token = SNOWFLAKE_TOKENS[authenticator]
    if authenticator == "workload_identity" then
      return "workload identity"
    elseif authenticator == "oauth" and given("oauth_client_id") then
      return "refresh token"
    elseif given("private_key", "private_key_path", "private_key_file") and not wants_token then
      local is_asked = authenticator == "snowflake" or authenticator == "snowflake_jwt"
      return "key pair", not is_asked and "authenticator" or nil
    end
    -- A programmatic access token is a JWT, and may stand wherever a password does.
    local password = given("password")
    local is_token = password and (authenticator == "programmatic_access_token" or password:find("^eyJ%S+%.%S+%.%S+"))
    if given("token_file_path", "token") or is_token then
      return "token", not wants_token and authenticator ~= "snowflake" and "authenticator" or nil
    end
  end,
}

---@type vlroute.SignInRules
local bigquery = {
  ways = {
    oauth = "",
    ["oauth-secrets"] = "token refresh_token client_id client_secret token_uri",
    ["service-account"] = "keyfile",
    ["service-account-json"] = "keyfile_json",
    ["external-oauth-wif"] = "workload_pool_provider_path service_account_impersonation_url token_endpoint sts_endpoint",
  },
  always = "impersonated_service_account|impersonate_service_account",
  never = "",
  choose = function(given)
    return given("method")
      or given("keyfile") and "service-account"
      or given("keyfile_json") and "service-account-json"
      or given("token", "refresh_token") and "oauth-secrets"
      or given("workload_pool_provider_path") and "external-oauth-wif"
      or "oauth"
  end,
}

local RULES = { databricks = databricks, snowflake = snowflake, bigquery = bigquery }

---@param connection vlroute.Node
---@return vlroute.Given
local function given_in(connection)
  return function(...)
    for _, key in ipairs({ ... }) do
      local node = connection:get(key)
      local text = node and (node.text or node.type)
      if text and text:find("%S") then
        return text
      end
    end
  end
end

---@param type "databricks"|"snowflake"|"bigquery"
---@param connection vlroute.Node
---@return string? # nil if it has no credentials; it may be a way that is not known
function sign_in.way(type, connection)
  return (RULES[type].choose(given_in(connection)))
end

---@param keys string
---@param given vlroute.Given
---@return table<string, true>
local function used_of(keys, given)
  local used = {}
  for alternatives in keys:gmatch("%S+") do
    local first
    for key in alternatives:gmatch("[^|]+") do
      first = first or given(key) and key
    end
    used[first or ""] = true
  end
  return used
end

---@param connection vlroute.Node?
---@param report vlroute.Report
function sign_in.warn_of_unused(connection, report)
  local rules = connection and RULES[tostring(connection:plain("type")):lower()]
  -- With a variable missing it is not known how the connection would sign in, and it cannot.
  if not connection or not rules or unset.find(connection) then
    return
  end
  local given = given_in(connection)
  local way, overruled = rules.choose(given)
  if not rules.ways[way] then
    return
  end
  local used = used_of(rules.always .. " " .. rules.ways[way], given)
  local all = table.concat(tables.join(tables.values(rules.ways), { rules.always, rules.never, overruled }), " ")
  for key in tables.sorted(tables.words((all:gsub("|", " ")))) do
    if given(key) and not used[key] then
      report:warn({
        origin = assert(connection:get(key)):origin(),
        message = ("%s has no effect on vlroute, which signs in by %s here"):format(key, way),
        help = "remove it, unless SQLMesh or dbt needs it; docs/cloud-engines.md has the settings of each way to sign in",
      })
    end
  end
end

return sign_in
