-- Signs in to Databricks: with a token, a service principal's secret, or a workload's identity.
local credentials = require("vlroute.engines.http.credentials")
local entra = require("vlroute.engines.databricks.entra")
local identity_tokens = require("vlroute.engines.cloud.identity_tokens")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")
local text = require("vlroute.engines.http.text")

---@class vlroute.DatabricksIssuer
---@field url string # of its token endpoint
---@field audience string # that it expects in a workload's token

---@param engine vlroute.DatabricksEngine
---@param url string
---@return table # empty if there is none
local function document_at(engine, url)
  local response = engine:token_service("Databricks", url):request({ path = "", may_redirect = true })
  return response.status == 200 and response.json or {}
end

---A host that serves many workspaces has its account's token endpoint, and says where.
---@param engine vlroute.DatabricksEngine
---@return vlroute.DatabricksIssuer
local function issuer_of(engine)
  local host, url = document_at(engine, engine:url() .. "/.well-known/databricks-config"), nil
  if type(host.oidc_endpoint) == "string" then
    local root = host.oidc_endpoint:gsub("{account_id}", { ["{account_id}"] = host.account_id }):gsub("/+$", "")
    url = document_at(engine, root .. "/.well-known/oauth-authorization-server").token_endpoint
  end
  url = type(url) == "string" and url or engine:url() .. "/oidc/v1/token"
  local audience = (host.token_federation_default_oidc_audiences or {})[1] or not host.workspace_id and host.account_id
  return { url = url, audience = audience or url }
end

---@param engine vlroute.DatabricksEngine
---@return string?
local function client_of(engine)
  return engine:setting("oauth_client_id", "client_id") or engine:variable("DATABRICKS_CLIENT_ID")
end

---Trades a token of another issuer's for one of Databricks'.
---@param engine vlroute.DatabricksEngine
---@param fields table<string, string?> # without a client_id, the token's subject is who signs in
---@param token_for fun(audience: string): string
---@return vlroute.Credentials
local function exchange(engine, fields, token_for)
  local issuer = issuer_of(engine)
  local audience = engine:setting("token_audience") or engine:variable("DATABRICKS_TOKEN_AUDIENCE") or issuer.audience
  return credentials.oauth(engine:token_service("Databricks", issuer.url), "", function()
    return tables.merge(fields, {
      grant_type = credentials.TOKEN_EXCHANGE,
      subject_token_type = credentials.JWT_TYPE,
      subject_token = token_for(audience),
      scope = "all-apis",
    })
  end)
end

---@type table<string, fun(engine: vlroute.DatabricksEngine): vlroute.Credentials>
local WAYS = { ["azure-client-secret"] = entra.with_secret, ["github-oidc-azure"] = entra.from_github }

---As in the SQL connector that SQLMesh and dbt use, a token of another issuer's is traded, or failing that sent as it is.
WAYS["token"] = function(engine)
  local token, client = engine:required("access_token", "token"), engine:setting("identity_federation_client_id")
  local issuer, own = text.url(tostring(credentials.claims_of(token).iss)), text.url(engine:url())
  local as_it_is = credentials.token(token)
  if not client and not (issuer and own and issuer.origin ~= own.origin) then
    return as_it_is
  end
  local function trade()
    local fields = { client_id = client, return_original_token_if_authenticated = "true" }
    return table.pack(exchange(engine, fields, function()
      return identity_tokens.checked(engine, token, "access_token")
    end)())
  end
  return function()
    -- As it is, the token would not stand for the client that was asked for.
    local grant = client and trade() or problems.try(trade) or { as_it_is() }
    return grant[1], grant[2]
  end
end

WAYS["oauth-m2m"] = function(engine)
  local secret = engine:required("oauth_client_secret", "client_secret")
  local headers = credentials.basic(engine:required("oauth_client_id", "client_id"), secret)
  local server = engine:token_service("Databricks", issuer_of(engine).url, function()
    return headers
  end)
  -- Databricks' own secrets begin so, and dbt takes any other for one of Entra's.
  local help = not secret:find("^dose")
    and "check the connection's credentials; those of Microsoft Entra go in azure_client_id and azure_client_secret"
  return credentials.oauth(server, "", function()
    return { grant_type = "client_credentials", scope = "all-apis" }
  end, help or nil)
end

WAYS["github-oidc"] = function(engine)
  return exchange(engine, { client_id = client_of(engine) }, function(audience)
    return identity_tokens.from_github(engine, audience)
  end)
end

WAYS["azure-devops-oidc"] = function(engine)
  return exchange(engine, { client_id = client_of(engine) }, function()
    return identity_tokens.from_azure_devops(engine)
  end)
end

WAYS["env-oidc"] = function(engine)
  local name = engine:setting("oidc_token_env") or engine:variable("DATABRICKS_OIDC_TOKEN_ENV")
  return exchange(engine, { client_id = client_of(engine) }, function()
    return identity_tokens.from_variable(engine, name or "DATABRICKS_OIDC_TOKEN")
  end)
end

WAYS["file-oidc"] = function(engine)
  local path = engine:setting("oidc_token_filepath")
    or engine:variable("DATABRICKS_OIDC_TOKEN_FILEPATH")
    or engine:lacks({ "oidc_token_filepath" })
  return exchange(engine, { client_id = client_of(engine) }, function()
    return identity_tokens.from_file(engine, path)
  end)
end

---@param engine vlroute.DatabricksEngine
---@return vlroute.Credentials
return function(engine)
  local way = engine:way_to_sign_in()
  if not way then
    engine:lacks(
      { "access_token", "token", "oauth_client_secret", "client_secret" },
      "give a token, a service principal's secret, or an auth_type such as github-oidc; vlroute opens no browser"
    )
  elseif not WAYS[way] then
    local help = "those for a workload are github-oidc, github-oidc-azure, azure-devops-oidc, env-oidc and file-oidc"
    engine:misconfigured("auth_type", ("%q is no auth_type that vlroute knows"):format(way), help)
  end
  -- Finding the token endpoint takes requests, which wait until the client has checked the address and needs a token.
  local ask
  return function()
    ask = ask or WAYS[way](engine)
    return ask()
  end
end
