-- Signs in to Azure Databricks as a service principal of Microsoft Entra.
local credentials = require("vlroute.engines.http.credentials")
local identity_tokens = require("vlroute.engines.cloud.identity_tokens")
local tables = require("vlroute.base.tables")
local text = require("vlroute.engines.http.text")

local entra = {}

local DATABRICKS_APPLICATION = "2ff814a6-3304-4ab8-85cb-cd0e6f879c1d" -- the same in every tenant
local AUTHORITIES = {
  ["%.azuredatabricks%.net$"] = "https://login.microsoftonline.com",
  ["%.databricks%.azure%.us$"] = "https://login.microsoftonline.us",
  ["%.databricks%.azure%.cn$"] = "https://login.chinacloudapi.cn",
}

---The workspace is not asked for this: a mistyped host could then have the secret sent anywhere.
---@param engine vlroute.DatabricksEngine
---@return string
local function authority_of(engine)
  local authority, url = engine:variable("AZURE_AUTHORITY_HOST"), text.url(engine:url())
  for pattern, known in pairs(AUTHORITIES) do
    authority = authority or url and url.host:find(pattern) and known
  end
  return authority and text.with_scheme(authority)
    or engine:misconfigured(
      "azure_client_id",
      "azure_client_id is for Azure Databricks, and the host's name is not one of that",
      "if it is a private name for one, set AZURE_AUTHORITY_HOST to https://login.microsoftonline.com"
    )
end

---A workspace sends a browser on to its tenant's page for signing in.
---@param engine vlroute.DatabricksEngine
---@return string
local function tenant_of(engine)
  local tenant = engine:setting("azure_tenant_id") or engine:variable("ARM_TENANT_ID")
  if not tenant then
    local response = engine:new_client({ url = engine:url() }):request({ path = "/aad/auth", may_redirect = true })
    tenant = (text.headers(response.head).location or ""):match("^https://[^/]+/([%w.-]+)/")
  end
  return tenant or engine:lacks({ "azure_tenant_id" }, "the workspace does not say which tenant it belongs to")
end

---@param engine vlroute.DatabricksEngine
---@param proof fun(): table<string, string>
---@return vlroute.Credentials
local function sign_in(engine, proof)
  local client = engine:setting("azure_client_id") or engine:variable("ARM_CLIENT_ID")
  local form = {
    grant_type = "client_credentials",
    client_id = client or engine:lacks({ "azure_client_id" }),
    resource = DATABRICKS_APPLICATION,
  }
  local server = engine:token_service("Microsoft Entra", authority_of(engine))
  return credentials.oauth(server, ("/%s/oauth2/token"):format(text.escape(tenant_of(engine))), function()
    return tables.merge(form, proof())
  end)
end

---@param engine vlroute.DatabricksEngine
---@return vlroute.Credentials
function entra.with_secret(engine)
  local proof = { client_secret = engine:required("azure_client_secret") }
  return sign_in(engine, function()
    return proof
  end)
end

---@param engine vlroute.DatabricksEngine
---@return vlroute.Credentials
function entra.from_github(engine)
  return sign_in(engine, function()
    return {
      client_assertion_type = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
      client_assertion = identity_tokens.from_github(engine, "api://AzureADTokenExchange"),
    }
  end)
end

return entra
