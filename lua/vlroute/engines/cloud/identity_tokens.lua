-- The short-lived tokens by which a CI job or a pod proves who it is. Each is read afresh whenever it is needed.
local credentials = require("vlroute.engines.http.credentials")
local secrets = require("vlroute.base.secrets")
local tables = require("vlroute.base.tables")

local identity_tokens = {}

local GITHUB_HELP = "it is there in a job of GitHub Actions that has `permissions: {id-token: write}`"
local AZURE_DEVOPS_HELP = "it is there in a step of Azure Pipelines; pass SYSTEM_ACCESSTOKEN to the step in its `env`"

---@param engine vlroute.CloudEngine
---@param token any
---@param source string # where it came from
---@return string
function identity_tokens.checked(engine, token, source)
  token = type(token) == "string" and token:match("^%s*(%S.-)%s*$")
  secrets.add(token)
  return token or engine:misconfigured(source, source .. " holds no token")
end

---@param engine vlroute.CloudEngine
---@param path string
---@return string
function identity_tokens.from_file(engine, path)
  return identity_tokens.checked(engine, engine:read_file(path), path)
end

---@param engine vlroute.CloudEngine
---@param name string
---@param help string?
---@return string
local function required_variable(engine, name, help)
  local message = "signing in needs the environment variable %s, which is not set"
  return engine:variable(name) or engine:misconfigured("auth_type", message:format(name), help)
end

---@param engine vlroute.CloudEngine
---@param name string
---@return string
function identity_tokens.from_variable(engine, name)
  return identity_tokens.checked(engine, required_variable(engine, name), name)
end

---@param engine vlroute.CloudEngine
---@return boolean
function identity_tokens.is_on_github(engine)
  return engine:variable("ACTIONS_ID_TOKEN_REQUEST_URL") ~= nil
end

---@param engine vlroute.CloudEngine
---@param audience string # whom the token is for
---@return string
function identity_tokens.from_github(engine, audience)
  local url = required_variable(engine, "ACTIONS_ID_TOKEN_REQUEST_URL", GITHUB_HELP)
  local token = required_variable(engine, "ACTIONS_ID_TOKEN_REQUEST_TOKEN", GITHUB_HELP)
  local server = engine:token_service("GitHub's token service", url, credentials.token(token))
  return (credentials.ask(server, { path = "", query = { audience = audience } }, "value"))
end

---@param engine vlroute.CloudEngine
---@return string
function identity_tokens.from_azure_devops(engine)
  local names = { "ACCESSTOKEN", "TEAMFOUNDATIONCOLLECTIONURI", "TEAMPROJECTID", "HOSTTYPE", "PLANID", "JOBID" }
  local token, url, project, hub, plan, job = table.unpack(tables.map(names, function(name)
    return required_variable(engine, "SYSTEM_" .. name, AZURE_DEVOPS_HELP)
  end))
  local request = {
    path = ("/%s/_apis/distributedtask/hubs/%s/plans/%s/jobs/%s/oidctoken"):format(project, hub, plan, job),
    query = { ["api-version"] = "7.2-preview.1" },
    method = "POST",
    headers = { ["Content-Type"] = "application/json" },
  }
  local server = engine:token_service("Azure DevOps", url, credentials.token(token))
  return (credentials.ask(server, request, "oidcToken"))
end

return identity_tokens
