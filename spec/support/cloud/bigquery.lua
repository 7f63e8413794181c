-- A stand-in for BigQuery's REST API.
local Service = require("spec.support.cloud.service")
local Warehouse = require("spec.support.cloud.warehouse")
local google = require("spec.support.cloud.google_tokens")
local json = require("vlroute.native.json")
local resources = require("spec.support.cloud.bigquery_resources")
local tables = require("vlroute.base.tables")

local bigquery = {}

local STRING = { type = "string", backslash = true, one_line = true }

-- An option's value is listed as a string literal.
local function as_literal(text)
  local escapes = { ["\\"] = "\\\\", ['"'] = '\\"', ["'"] = "\\'", ["\n"] = "\\n", ["\t"] = "\\x09", ["\r"] = "\\015" }
  return '"' .. text:gsub(".", escapes):gsub("é", "\\u00e9") .. '"'
end

bigquery.dialect = {
  quotes = { ["`"] = { type = "name", backslash = true, one_line = true }, ["'"] = STRING, ['"'] = STRING },
  fold = function(name)
    return name
  end,
  types = Warehouse.types("VARCHAR CHAR TEXT NVARCHAR UUID INT4 INT8 FLOAT FLOAT8 REAL DOUBLE TIMESTAMPTZ", {
    FLOAT64 = "DOUBLE",
  }),
  sized_types = Warehouse.types(
    "VARCHAR CHAR TEXT NVARCHAR",
    { STRING = "VARCHAR", NUMERIC = "DECIMAL", DECIMAL = "DECIMAL" }
  ),
  casts_to_no_size = true,
  first_schemas = {},
  default_location = "US",
  define = resources.define,
  forms = {
    { "create_schema", "CREATE SCHEMA [IF NOT EXISTS] name [OPTIONS ( LOCATION = location )]" },
    { "create", "CREATE [OR REPLACE] VIEW name [OPTIONS options] AS rest" },
    { "create", "CREATE [OR REPLACE] TABLE name [OPTIONS ( DESCRIPTION = comment )] [AS] rest" },
    { "comment", "ALTER VIEW name SET OPTIONS ( DESCRIPTION = comment )" },
    { "comment", "ALTER TABLE name SET OPTIONS ( DESCRIPTION = comment )" },
    { resources.grant, "GRANT privilege ON VIEW name TO member" },
    { resources.grant, "REVOKE privilege ON VIEW name FROM member" },
  },
  described = function(warehouse, parts)
    local is_information = #parts == 4 and parts[3] == "INFORMATION_SCHEMA" and parts[4] == parts[4]:upper()
    return is_information and { [parts[2]] = warehouse:schema(parts) }
  end,
  information = {
    columns = Warehouse.columns_view("ordinal_position data_type is_hidden", function(position, type)
      return { position, type, "NO" }
    end),
    column_field_paths = Warehouse.columns_view("field_path description", function(_, _, description, name)
      return { name, description }
    end),
    tables = Warehouse.objects_view("table_type", function(object)
      return { object.type == "view" and "VIEW" or "BASE TABLE" }
    end),
    views = Warehouse.objects_view("view_definition", function(object)
      return object.type == "view" and { object.query }
    end),
    table_options = Warehouse.objects_view("option_name option_value", function(object)
      return object.comment and { "description", as_literal(object.comment) }
    end),
  },
}

local ERRORS = {
  no_catalog = { 404, "notFound", "Not found: Project %s" },
  no_schema = { 404, "notFound", "Not found: Dataset %s was not found in this location" },
  no_object = { 404, "notFound", "Not found: Table %s" },
  exists = { 409, "duplicate", "Already Exists: %s" },
  syntax = { 400, "invalidQuery", "Syntax error: %s" },
  failed = { 400, "invalidQuery", "%s" },
  cancelled = { 499, "stopped", "Job execution was cancelled" },
  malformed = { 400, "invalid", "%s" },
  changed = { 412, "conditionNotMet", "Precondition check failed.%s" },
  out_of_scope = { 403, "insufficientPermissions", "Request had insufficient authentication scopes." },
  unauthorized = { 401, "authError", "Request had invalid authentication credentials." },
}

local function refusal(kind, detail)
  local status, reason, message = table.unpack(ERRORS[kind])
  message = message:format(detail)
  return status, { error = { code = status, message = message, errors = { { reason = reason, message = message } } } }
end

local function results(service, job, page)
  local answer = { jobReference = { projectId = job.project, jobId = job.id, location = job.location } }
  answer.jobComplete = service:advance(job).is_over or false
  if job.error then
    return refusal(job.error.kind, job.error.message)
  elseif job.is_over then
    local rows, has_more = service:page(job.rows, page)
    answer.totalRows, answer.pageToken = tostring(#job.rows), has_more and ("page=%d/+"):format(page + 1) or nil
    answer.schema = { fields = tables.list() }
    for i in ipairs(job.rows[1] or {}) do
      answer.schema.fields[i] = { name = ("f%d_"):format(i - 1), type = "STRING" }
    end
    answer.errors = { { reason = "warning", message = "only a warning" } }
    answer.rows = rows[1]
      and tables.map(rows, function(row)
        return {
          f = tables.map(row, function(cell)
            return { v = cell or json.null }
          end),
        }
      end)
  end
  return 200, answer
end

local function page_of(request)
  return tonumber((request.query.pageToken or "page=0/+"):match("^page=(%d+)/%+$"))
end

local function submit(service, request, project)
  local fields = "query useLegacySql location timeoutMs requestId defaultDataset maximumBytesBilled jobTimeoutMs "
    .. "reservation formatOptions"
  local body = Service.body(request, fields)
  if not body or body.useLegacySql ~= false or #(body.requestId or "") > 36 then
    return refusal("malformed", "this is no request in GoogleSQL")
  end
  local job = service.by_request_id[body.requestId]
    or service:submit(body.query, { catalog = project, location = body.location })
  job.project, job.location, service.by_request_id[body.requestId or {}] = project, body.location or "US", job
  return results(service, job, 0)
end

local function list_datasets(service, request, project)
  local catalog, datasets = service.warehouse.catalogs[project], {}
  if not catalog then
    return refusal("no_catalog", project)
  end
  for name, schema in tables.sorted(catalog.schemas) do
    local is_shown = request.query.all == "true" or not name:find("^_")
    datasets[#datasets + 1] = is_shown and { datasetReference = { datasetId = name }, location = schema.location }
      or nil
  end
  local page, has_more = service:page(datasets, page_of(request))
  return 200,
    { datasets = page[1] and page, nextPageToken = has_more and ("page=%d/+"):format(page_of(request) + 1) or nil }
end

local RESOURCES = {
  ["GET /datasets/*"] = resources.get_dataset,
  ["PATCH /datasets/*"] = resources.patch_dataset,
  ["GET /datasets/*/tables/*"] = resources.get_view,
  ["PATCH /datasets/*/tables/*"] = resources.patch_view,
  ["POST /datasets/*/tables/*:getIamPolicy"] = resources.get_policy,
}

local function serve_resource(service, request, handle)
  local parts = request.segments
  service.warehouse.session = {}
  local ok, result =
    pcall(handle, service, request, { parts[4], parts[6], parts[8] and (parts[8]:gsub(":getIamPolicy$", "")) })
  if ok then
    return 200, result
  end
  return refusal(assert(result.kind, result), result.message)
end

function bigquery.answer(service, request)
  local status, token = google.answer(service, request)
  if status then
    return status, token
  elseif not service:lets_in(request) then
    return refusal("unauthorized")
  elseif not google.has_scope(service, request, "bigquery") then
    return refusal("out_of_scope")
  end
  local project, rest = request.path:match("^/bigquery/v2/projects/([^/]+)(.*)$")
  local route, parts = request.method .. " " .. (rest or ""), request.segments
  local job, resource = service.jobs[parts[6]], RESOURCES[route:gsub("(/%l+/)[^/:]+", "%1*")]
  if route == "POST /queries" then
    return submit(service, request, parts[4])
  elseif route == "GET /datasets" then
    return list_datasets(service, request, parts[4])
  elseif resource then
    return serve_resource(service, request, resource)
  elseif not job or job.project ~= parts[4] or (request.query.location or "US") ~= job.location then
    return refusal("no_object", ("%s %s"):format(project, route))
  elseif route == "GET /queries/" .. job.id then
    return results(service, job, page_of(request))
  elseif route == ("POST /jobs/%s/cancel"):format(job.id) then
    service:cancel(job)
    return 200, {}
  end
  return refusal("malformed", route)
end

return bigquery
