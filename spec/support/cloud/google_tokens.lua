-- Google's services that give tokens: OAuth, the Security Token Service, and IAM's credentials of service accounts.
local Service = require("spec.support.cloud.service")
local issuers = require("spec.support.cloud.issuers")
local tables = require("vlroute.base.tables")

local google = {}

google.POOL = "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/ci/providers/ci"

local INVALID = { error = "invalid_grant", error_description = "Invalid grant." }
local EVERYTHING = "https://www.googleapis.com/auth/cloud-platform"

function google.has_scope(service, request, name)
  local scopes = tables.words(service.scopes[Service.bearer(request)] or EVERYTHING)
  return scopes[EVERYTHING] or scopes["https://www.googleapis.com/auth/" .. name]
end

local function oauth(service, request, form)
  local claims = form.grant_type == "urn:ietf:params:oauth:grant-type:jwt-bearer" and service:claims(form.assertion)
  if
    claims
    and claims.iss == "deploy@example.test"
    and claims.aud == ("https://%s/token"):format(request.headers.host)
  then
    return service:issue_token(claims.iss, claims.scope)
  end
  local client = form.client_id and form.client_id .. ":" .. tostring(form.client_secret) or Service.basic(request)
  local is_user = form.grant_type == "refresh_token" and form.refresh_token == "the-refresh-token"
  if is_user and client == "the-client:the-client-secret" then
    return service:issue_token("the-user")
  end
  return 400, INVALID
end

local function exchange(service, form)
  local is_sound = form.grant_type == issuers.EXCHANGE
    and form.requested_token_type == "urn:ietf:params:oauth:token-type:access_token"
    and form.subject_token_type == issuers.JWT
    and form.audience == google.POOL
    and form.subject_token == issuers.token(google.POOL)
  if is_sound and form.scope then
    return service:issue_token("the-workload", form.scope)
  end
  return 400, INVALID
end

local function impersonate(service, request, account)
  local body = Service.body(request, "scope delegates lifetime")
  if not service:accepts(Service.bearer(request)) then
    return 401, { error = { message = "Request had invalid authentication credentials." } }
  elseif not body or not tables.is_list(body.scope) or not (body.lifetime or "1s"):find("^%d+s$") then
    return 400, { error = { message = "Request contains an invalid argument." } }
  elseif not google.has_scope(service, request, "iam") or not account:find("^%l+@allowed%.test$") then
    return 403, { error = { message = "Permission 'iam.serviceAccounts.getAccessToken' denied on resource." } }
  end
  local _, answer = service:issue_token(account, table.concat(body.scope, " "))
  return 200, { accessToken = answer.access_token, expireTime = os.date("!%FT%TZ", os.time() + answer.expires_in) }
end

-- Gives nothing for a request that is for none of them.
function google.answer(service, request)
  local route = request.method .. " " .. request.path
  local account = route:match("^POST /v1/projects/%-/serviceAccounts/([^/]+):generateAccessToken$")
  if route == "POST /token" then
    return oauth(service, request, request.form or {})
  elseif route == "POST /v1/token" then
    return exchange(service, request.form or {})
  elseif account then
    return impersonate(service, request, account)
  end
end

return google
