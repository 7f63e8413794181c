-- A stand-in for a Databricks workspace: the Statement Execution API, OAuth and federation, Unity Catalog.
local Service = require("spec.support.cloud.service")
local Warehouse = require("spec.support.cloud.warehouse")
local issuers = require("spec.support.cloud.issuers")
local tables = require("vlroute.base.tables")
local views = require("spec.support.cloud.databricks_views")

local databricks = {}

local STRING = { type = "string", backslash = true }

databricks.dialect = {
  quotes = { ["`"] = { type = "name", doubled = true }, ["'"] = STRING, ['"'] = STRING },
  fold = string.lower,
  types = Warehouse.types("VARCHAR CHAR TEXT NVARCHAR UUID INT4 INT8 FLOAT8 PRECISION BOOL DATETIME TIMESTAMPTZ"),
  sized_types = Warehouse.types("STRING TEXT NVARCHAR"),
  first_schemas = { "default" },
  define = views.define,
  forms = tables.join(views.FORMS, {
    { "create_schema", "CREATE SCHEMA [IF NOT EXISTS] name" },
    { "create", "CREATE [OR REPLACE] TABLE name [COMMENT comment] [AS] rest" },
  }),
  -- A catalog's own information schema is as broken here as a renamed catalog's can be.
  described = function(_, parts)
    return #parts == 3 and parts[1] == "system" and parts[2] == "information_schema" and "all"
  end,
  information = tables.merge(views.INFORMATION, {
    catalogs = {
      columns = "catalog_owner",
      fill = function(add)
        add({ "deployer" })
      end,
    },
    schemata = Warehouse.SCHEMATA,
    columns = Warehouse.columns_view("ordinal_position full_data_type comment"),
    tables = Warehouse.objects_view("table_type comment last_altered", function(object)
      return { object.type == "view" and "VIEW" or "MANAGED", object.comment or false, { seconds = object.altered } }
    end),
    views = Warehouse.objects_view("view_definition", function(object)
      -- The property `owner` stands for having another owner, who alone may see the definition here.
      return object.type == "view" and { not object.properties.owner and object.query }
    end),
  }),
}

local MESSAGES = {
  no_catalog = "[NO_SUCH_CATALOG_EXCEPTION] Catalog '%s' was not found. SQLSTATE: 42704",
  no_schema = "[SCHEMA_NOT_FOUND] The schema %s cannot be found. SQLSTATE: 42704",
  no_object = "[TABLE_OR_VIEW_NOT_FOUND] The table or view %s cannot be found. SQLSTATE: 42P01",
  exists = "[TABLE_OR_VIEW_ALREADY_EXISTS] Cannot create table or view %s because it already exists.",
  syntax = "[PARSE_SYNTAX_ERROR] %s",
  failed = "%s",
}

local function refusal(status, code, message)
  return status, { error_code = code, message = message }
end

local function chunk(service, job, number)
  local rows, has_more = service:page(job.rows, number)
  local link = "/api/2.0/sql/statements/%s/result/chunks/%d?row_offset=%d"
  return {
    chunk_index = number,
    data_array = rows[1] and Service.with_nulls(rows),
    next_chunk_index = has_more and number + 1 or nil,
    next_chunk_internal_link = has_more and link:format(job.id, number + 1, (number + 1) * #rows) or nil,
  }
end

local function status_of(service, job)
  local answer = { statement_id = job.id, status = { state = "SUCCEEDED" } }
  if not service:advance(job).is_over then
    answer.status.state = job.polls % 2 == 0 and "RUNNING" or "PENDING"
  elseif job.error and job.error.kind == "cancelled" then
    answer.status.state = "CANCELED"
  elseif job.error then
    local message = MESSAGES[job.error.kind]:format(job.error.message)
    answer.status = { state = "FAILED", error = { error_code = "BAD_REQUEST", message = message } }
  elseif #job.rows > (service.options.most_rows or math.huge) then
    local message = "Inline byte limit exceeded. Statements executed with disposition=INLINE can have 26214400 bytes."
    answer.status = { state = "FAILED", error = { error_code = "BAD_REQUEST", message = message } }
  else
    answer.manifest, answer.result = { format = "JSON_ARRAY", truncated = false }, chunk(service, job, 0)
  end
  return 200, answer
end

local function submit(service, request)
  local body = Service.body(request, "statement warehouse_id catalog schema wait_timeout on_wait_timeout")
  local wait = body and tonumber((body.wait_timeout or "10s"):match("^(%d+)s$"))
  if not wait or not body.statement or not (wait == 0 or wait >= 5 and wait <= 50) then
    return refusal(400, "INVALID_PARAMETER_VALUE", "malformed request")
  elseif body.warehouse_id ~= "abc123" then
    return refusal(404, "NOT_FOUND", ("The warehouse %s was not found."):format(body.warehouse_id))
  end
  -- Variables are put in before the text is parsed, even within strings.
  local session = { catalog = body.catalog, as_sent = body.statement }
  return status_of(service, service:submit(body.statement:gsub("%${.-}", ""), session))
end

-- Its policies trust tokens for the account, and Azure DevOps' for the one client.
local function exchange(service, form)
  local is_trusted = form.subject_token == issuers.token("the-account")
    or form.client_id and form.subject_token == issuers.token("api://AzureADTokenExchange")
  if form.subject_token_type ~= issuers.JWT or not is_trusted or (form.client_id or "the-client") ~= "the-client" then
    return 400, { error = "invalid_grant", error_description = "No federation policy has this issuer and audience" }
  end
  return service:issue_token(form.client_id or "the-workload")
end

local function grant_token(service, request)
  local form = request.form or {}
  if form.scope == "all-apis" and form.grant_type == issuers.EXCHANGE then
    return exchange(service, form)
  elseif form.grant_type ~= "client_credentials" or form.scope ~= "all-apis" then
    return 400, { error = "invalid_request", error_description = "malformed request" }
  elseif Service.basic(request) ~= "the-client:the-client-secret" then
    return 401, { error = "invalid_client", error_description = "Client authentication failed" }
  end
  return service:issue_token("the-client")
end

function databricks.answer(service, request)
  local route, workspace = request.method .. " " .. request.path, service.options.workspace
  local own, oidc = "https://" .. request.headers.host, workspace and "/oidc/accounts/the-account" or "/oidc"
  if route == "GET /.well-known/databricks-config" then
    local host = { oidc_endpoint = own .. oidc:gsub("the%-account", "{account_id}"), account_id = "the-account" }
    host.workspace_id = not workspace and "1" or nil
    host.token_federation_default_oidc_audiences = not workspace and { "the-account" } or nil
    return 200, host
  elseif route == ("GET %s/.well-known/oauth-authorization-server"):format(oidc) then
    return 200, { token_endpoint = own .. oidc .. "/v1/token" }
  elseif route == ("POST %s/v1/token"):format(oidc) then
    return grant_token(service, request)
  elseif route == "GET /aad/auth" then
    return 302, "", { Location = own .. "/the-tenant/oauth2/authorize?client_id=1" }
  elseif workspace and request.headers["x-databricks-workspace-id"] ~= workspace then
    return refusal(400, "BAD_REQUEST", "The request names no workspace.")
  elseif not service:lets_in(request) then
    return refusal(403, 403, "Invalid access token.")
  elseif route == "POST /api/2.0/sql/statements" then
    return submit(service, request)
  end
  local method, id, rest = route:match("^(%u+) /api/2%.0/sql/statements/([^/]+)(.*)$")
  local job = service.jobs[id]
  local action = job and method .. rest
  if action == "GET" then
    return status_of(service, job)
  elseif action == "POST/cancel" then
    service:cancel(job)
    return 200, {}
  elseif action and action:find("^GET/result/chunks/%d+$") then
    return 200, chunk(service, job, tonumber(rest:match("%d+")))
  end
  return refusal(404, "ENDPOINT_NOT_FOUND", "No API found for " .. route)
end

return databricks
