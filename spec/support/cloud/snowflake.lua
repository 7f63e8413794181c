-- A stand-in for a Snowflake account, MY_ORG-MY_ACCOUNT: the SQL API, with tokens, key pairs, OAuth and workloads.
local Service = require("spec.support.cloud.service")
local Warehouse = require("spec.support.cloud.warehouse")
local fs = require("vlroute.base.fs")
local issuers = require("spec.support.cloud.issuers")
local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")
local views = require("spec.support.cloud.snowflake_views")

local snowflake = {}

local function output_of(command)
  local pipe <close> = assert(io.popen(command))
  return pipe:read("a")
end

-- Besides tables and views a schema may hold these, each kind with its own way of being listed.
local function create_other(warehouse, found)
  local schema = warehouse:schema(found.name)
  schema.others = schema.others or {}
  schema.others[found.name[3]] = found.STAGE and "stage" or "task"
end

local function others_view(kind)
  return {
    columns = ("%s_schema %s_name"):format(kind, kind),
    fill = function(add, schemas)
      for schema_name, schema in pairs(schemas) do
        for name, other in pairs(schema.others or {}) do
          if other == kind then
            add({ schema_name, name })
          end
        end
      end
    end,
  }
end

local function show(warehouse, found)
  local schemas = found.SCHEMA and { warehouse:schema(found.name) } or warehouse:catalog(found.name).schemas
  local rows = {}
  others_view(found.TASKS and "task" or "stream").fill(function(row)
    rows[#rows + 1] = { "1700000000.000", row[2] }
  end, schemas)
  return rows
end

snowflake.dialect = {
  quotes = {
    ['"'] = { type = "name", doubled = true },
    ["'"] = { type = "string", doubled = true, backslash = true },
  },
  fold = function(name, is_quoted)
    return is_quoted and name or name:upper()
  end,
  types = Warehouse.types("INT4 INT8 INT64", { NUMBER = "DECIMAL" }),
  first_schemas = { "PUBLIC" },
  drops_full_schemas = true, -- RESTRICT looks only at foreign keys
  define = views.define,
  functions = { GET_DDL = views.get_ddl },
  forms = {
    { "create_catalog", "CREATE DATABASE [IF NOT EXISTS] name [COMMENT = comment]" },
    { "drop_catalog", "DROP DATABASE [IF EXISTS] name [RESTRICT]" },
    { "create_schema", "CREATE SCHEMA [IF NOT EXISTS] name" },
    { "create", "CREATE [OR REPLACE] [SECURE] VIEW name [columns] clauses AS rest" },
    { "create", "CREATE [OR REPLACE] TABLE name [COMMENT = comment] [AS] rest" },
    { "comment", "COMMENT ON VIEW name IS comment" },
    { "comment", "COMMENT ON TABLE name IS comment" },
    { create_other, "CREATE STAGE name" },
    { create_other, "CREATE TASK name AS rest" },
    { show, "SHOW TASKS IN [SCHEMA] [DATABASE] name" },
    { show, "SHOW STREAMS IN [SCHEMA] [DATABASE] name" },
  },
  described = function(warehouse, parts)
    return #parts == 3 and parts[2] == "INFORMATION_SCHEMA" and warehouse:catalog(parts).schemas
  end,
  information = {
    schemata = Warehouse.SCHEMATA,
    columns = Warehouse.columns_view("ordinal_position data_type comment"),
    table_privileges = views.TABLE_PRIVILEGES,
    object_privileges = views.OBJECT_PRIVILEGES,
    tables = Warehouse.objects_view("table_type comment", function(object)
      return { object.type == "view" and "VIEW" or "BASE TABLE", object.comment or false }
    end),
    views = Warehouse.objects_view("view_definition", function(object)
      return object.type == "view" and { object.statement }
    end),
    databases = {
      columns = "database_name comment",
      fill = function(add, _, warehouse)
        for name, catalog in pairs(warehouse.catalogs) do
          add({ name, catalog.comment })
        end
      end,
    },
  },
}
tables.extend(snowflake.dialect.forms, views.FORMS)
for kind in pairs(tables.words("function procedure sequence stage file_format pipe")) do
  snowflake.dialect.information[kind .. "s"] = others_view(kind)
end

local ERRORS = {
  no_catalog = { "002003", "02000", "SQL compilation error:\nDatabase '%s' does not exist or not authorized." },
  no_schema = { "002003", "02000", "SQL compilation error:\nSchema '%s' does not exist or not authorized." },
  no_object = { "002003", "42S02", "SQL compilation error:\nObject '%s' does not exist or not authorized." },
  exists = { "002002", "42710", "SQL compilation error:\nObject '%s' already exists." },
  syntax = { "001003", "42000", "SQL compilation error:\nsyntax error: %s" },
  failed = { "100038", "22018", "%s" },
  cancelled = { "000604", "57014", "SQL execution canceled" },
}
local TOO_MUCH = "Information schema query returned too much data. Please repeat query with more selective predicates."

local function status_of(service, job)
  local answer = { statementHandle = job.id, statementStatusUrl = "/api/v2/statements/" .. job.id }
  if not job.is_over then
    return 202, tables.merge(answer, { code = "333334", message = "Asynchronous execution in progress." })
  elseif job.error then
    local code, state, message = table.unpack(ERRORS[job.error.kind])
    return 422, tables.merge(answer, { code = code, sqlState = state, message = message:format(job.error.message) })
  elseif #job.rows > (service.options.most_rows or math.huge) then
    return 422, tables.merge(answer, { code = "090030", sqlState = "22000", message = TOO_MUCH })
  end
  local partitions = tables.list()
  repeat
    local rows, has_more = service:page(job.rows, #partitions)
    partitions[#partitions + 1] = { rowCount = #rows }
  until not has_more
  answer.code, answer.resultSetMetaData = "090001", { numRows = #job.rows, partitionInfo = partitions }
  answer.data = Service.with_nulls(service:page(job.rows, 0))
  return 200, answer
end

local function partition(service, job, number)
  local file = service.folder .. "/partition"
  fs.write(file, json.encode({ data = Service.with_nulls(service:page(job.rows, number)) }))
  return 200, output_of(("gzip -c '%s'"):format(file)), { ["Content-Encoding"] = "gzip" }
end

local function submit(service, request)
  local body = Service.body(request, "statement timeout database schema warehouse role parameters")
  local id = request.query.requestId
  if not body or not body.statement or id and id:gsub("%x", "0") ~= "00000000-0000-0000-0000-000000000000" then
    return 400, { code = "390142", message = "Incoming request does not contain a valid payload." }
  elseif (body.role or "DEPLOYER") ~= "DEPLOYER" or (body.warehouse or "COMPUTE") ~= "COMPUTE" then
    return 400, { code = "390186", message = "Role or warehouse does not exist or not authorized." }
  end
  local job = request.query.retry == "true" and service.by_request_id[id]
    or service:submit(body.statement, { catalog = body.database })
  service.by_request_id[id or ""] = job
  service:advance(job)
  return status_of(service, request.query.async == "true" and { id = job.id } or job)
end

local function is_authorized(service, request)
  local token, type = Service.bearer(request), request.headers["x-snowflake-authorization-token-type"]
  if type == "WORKLOAD_IDENTITY_FEDERATION" then
    local provider, attestation = (token or ""):match("^WIF%.(%u+)%.(.*)$")
    service.callers[provider or ""] = true
    return attestation == issuers.token("snowflakecomputing.com")
  elseif type ~= "KEYPAIR_JWT" then
    return (not type or type == "OAUTH" or type == "PROGRAMMATIC_ACCESS_TOKEN") and service:lets_in(request)
  end
  local digest = "openssl pkey -pubin -in '%s/public.pem' -outform DER | openssl dgst -sha256 -binary | openssl base64"
  service.fingerprint = service.fingerprint or output_of(digest:format(service.folder)):match("%S+")
  local claims, subject = service:claims(token), "MY_ORG-MY_ACCOUNT.DEPLOY"
  return claims and claims.sub == subject and claims.iss == subject .. ".SHA256:" .. service.fingerprint
end

local function grant_token(service, request)
  local form = request.form or {}
  local is_known = form.grant_type == "refresh_token" and form.refresh_token == "the-refresh-token"
  if not is_known or Service.basic(request) ~= "the-client:the-client-secret" then
    return 400, { error = "invalid_client", message = "This is an invalid client." }
  end
  return service:issue_token()
end

function snowflake.answer(service, request)
  local route = request.method .. " " .. request.path
  if route == "POST /oauth/token-request" then
    return grant_token(service, request)
  elseif not request.headers["user-agent"] then
    return 400, { code = "391903", message = "Invalid or empty User-Agent header set." }
  elseif not is_authorized(service, request) then
    return 401, { code = "390144", message = "The token is invalid." }
  elseif route == "POST /api/v2/statements" then
    return submit(service, request)
  end
  local method, id, rest = route:match("^(%u+) /api/v2/statements/([^/]+)(.*)$")
  local job = service.jobs[id]
  local action = job and method .. rest
  if action == "GET" and request.query.partition then
    return partition(service, job, tonumber(request.query.partition))
  elseif action == "GET" then
    return status_of(service, service:advance(job))
  elseif action == "POST/cancel" then
    service:cancel(job)
    return 200, { code = "000604", message = "successfully canceled" }
  end
  return 404, { code = "000709", message = "Statement not found" }
end

return snowflake
