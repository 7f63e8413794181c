-- Those who vouch for a workload, served beside each stand-in: GitHub Actions, Azure DevOps and Microsoft Entra.
local Service = require("spec.support.cloud.service")
local json = require("vlroute.native.json")
local mime = require("mime")

local issuers = {}

issuers.EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange"
issuers.JWT = "urn:ietf:params:oauth:token-type:jwt"

local FOR_ENTRA, DATABRICKS = "api://AzureADTokenExchange", "2ff814a6-3304-4ab8-85cb-cd0e6f879c1d"
local PIPELINE = "/org/project/_apis/distributedtask/hubs/build/plans/plan/jobs/job/oidctoken"

-- A workload's token for an audience. It has a JWT's form, and no signature to check.
function issuers.token(audience)
  local claims = mime.b64(json.encode({ iss = "https://issuer.example.test", aud = audience }))
  return "eyJhbGciOiJSUzI1NiJ9." .. claims:gsub("[+/=]", { ["+"] = "-", ["/"] = "_", ["="] = "" }) .. ".c2lnbmVk"
end

local function entra(service, form)
  local is_proven = form.client_secret == "the-entra-secret"
    or form.client_assertion_type == "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
      and form.client_assertion == issuers.token(FOR_ENTRA)
  if form.grant_type ~= "client_credentials" or form.client_id ~= "the-application" or not is_proven then
    return 401, { error = "invalid_client", error_description = "AADSTS7000215: Invalid client secret.\r\nTrace ID: 1" }
  elseif form.resource ~= DATABRICKS then
    return 200, { access_token = issuers.token(form.scope) }
  end
  local status, answer = service:issue_token("the-application")
  answer.expires_in = tostring(answer.expires_in) -- as this endpoint has it
  return status, answer
end

-- Gives nothing for a request that is for none of them.
function issuers.answer(service, request)
  local route, is_job = request.method .. " " .. request.path, Service.bearer(request) == "the-job-token"
  if route == "GET /github" then
    return is_job and request.query["api-version"] and 200 or 401, { value = issuers.token(request.query.audience) }
  elseif route == "POST " .. PIPELINE then
    return is_job and request.query["api-version"] and 200 or 401, { oidcToken = issuers.token(FOR_ENTRA) }
  elseif route == "POST /the-tenant/oauth2/token" then
    return entra(service, request.form or {})
  end
end

return issuers
