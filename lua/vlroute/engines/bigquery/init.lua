-- BigQuery, through its REST API. A catalog is a project, and a schema is a dataset.
local Cloud = require("vlroute.engines.cloud")
local json = require("vlroute.native.json")
local list_dataset = require("vlroute.engines.bigquery.listing")
local problems = require("vlroute.base.problems")
local rest = require("vlroute.engines.bigquery.rest")
local seed_types = require("vlroute.engines.cloud.seed_types")
local sign_in = require("vlroute.engines.bigquery.credentials")
local standard = require("vlroute.engines.standard")
local tables = require("vlroute.base.tables")
local tasks = require("vlroute.engines.http.tasks")

---What the other files of this engine use of this one.
---@class vlroute.BigQueryCalls: vlroute.CloudEngine
---@field accept fun(self, response: vlroute.Response): table
---@field call fun(self, request: vlroute.Request): table
---@field standing_for fun(self, statement: string, send: fun(): any): string
---@field queues table<string, vlroute.AuthorizationQueue>? # by dataset

---@class vlroute.BigQueryEngine: vlroute.BigQueryViews
---@field senders table<string, fun(): any>? # by the statement that stands for each
local BigQuery =
  tables.merge(Cloud, require("vlroute.engines.bigquery.views"), (require("vlroute.engines.bigquery.grants")))

---@alias vlroute.BigQueryJob {projectId: string, jobId: string, location: string?}

BigQuery.needed_settings = tables.words([[api_endpoint execution_project impersonate_service_account
  impersonated_service_account keyfile_json location maximum_bytes_billed method token_uri]])
BigQuery.built_in_schemas = {}
BigQuery.types =
  tables.merge(standard.types, { text = "STRING", integer = "INT64", float = "FLOAT64", boolean = "BOOL" })

local ENDPOINT = "https://bigquery.googleapis.com"
local WAIT_MS = 1500 -- a job can be cancelled only once its id is known
local PASSING_JOB_FAILURES = tables.words("jobRateLimitExceeded jobBackendError jobInternalError")
local MOST_RERUNS, FIRST_RERUN_DELAY = 5, 0.5 -- together longer than the ten seconds over which rates are counted

---Where each dataset is or is about to be, by project. Projects' names are unique in the world, and one
---gateway's views may stand on another's tables, so all gateways share this.
---@type table<string, table<string, string>>
local locations = {}

---@param object {catalog: string?, schema: string?}?
---@return string?
local function location_of(object)
  return object and (locations[object.catalog] or {})[object.schema]
end

---@param response vlroute.Response
---@return string? reason
---@return string? message
local function error_of(response)
  local fault = response.json and response.json.error
  if type(fault) ~= "table" then
    return nil
  end
  return fault.errors and fault.errors[1] and fault.errors[1].reason, fault.message
end

---@return vlroute.Client
function BigQuery:open()
  local credentials, quota_project = sign_in(self)
  quota_project = self:setting("quota_project") or self:variable("GOOGLE_CLOUD_QUOTA_PROJECT") or quota_project
  return self:new_client({
    url = self:setting("api_endpoint") or ENDPOINT,
    headers = { ["X-Goog-User-Project"] = quota_project },
    credentials = credentials,
    is_throttled = function(response)
      return error_of(response) == "rateLimitExceeded"
    end,
  })
end

---@param response vlroute.Response
---@return table
function BigQuery:accept(response)
  local reason, message = error_of(response)
  local is_refusal = response.status // 100 == 4 and response.status ~= 401 and response.status ~= 429
  if message and (is_refusal or PASSING_JOB_FAILURES[reason]) then
    local is_outage = reason == "rateLimitExceeded" -- still, after every retry
    problems.raise({ message = "BigQuery: " .. message, code = reason, is_outage = is_outage })
  end
  return response.status == 200 and response.json or self:client():reject(response, message)
end

---@param request vlroute.Request
---@return table
function BigQuery:call(request)
  return self:accept(self:client():request(request))
end

---@param key string
---@param factor integer
---@return string? # the API takes large numbers as text
function BigQuery:limit(key, factor)
  if not self:setting(key) then
    return nil
  end
  local number = math.tointeger(tonumber(self.settings[key]))
  if not number then
    self:misconfigured(key, key .. " must be a whole number")
  end
  return tostring(number * factor)
end

---@param job vlroute.BigQueryJob
---@param page_token string?
---@return table
function BigQuery:results(job, page_token)
  if not job.jobId then
    self:client():fail(self:client():describe() .. " answered with neither a result nor a job")
  end
  local query = { location = job.location, pageToken = page_token, timeoutMs = WAIT_MS }
  return self:call({ path = rest.path(job.projectId, "queries", job.jobId), query = query })
end

---@param answer table # of a job that is complete
---@return any[][]
local function rows_of(answer)
  return tables.map(answer.rows or {}, function(row)
    return tables.map(row.f, function(cell)
      return cell.v or json.null
    end)
  end)
end

---@param sql string
---@param execution vlroute.Execution
---@return vlroute.Rows
function BigQuery:run_job(sql, execution)
  local project = self:setting("execution_project") or self:required("project", "database")
  local answer = self:call({
    path = rest.path(project, "queries"),
    is_repeatable = true,
    json = {
      query = sql,
      useLegacySql = false,
      requestId = self:request_id(),
      location = location_of(execution.step and execution.step.object) or self:setting("location"),
      reservation = self:setting("reservation"),
      timeoutMs = WAIT_MS,
      jobTimeoutMs = self:limit("job_execution_timeout_seconds", 1000),
      maximumBytesBilled = self:limit("maximum_bytes_billed", 1),
    },
  })
  local job = tables.merge({ projectId = project }, answer.jobReference)
  local polls = 0
  while not answer.jobComplete do
    execution.handle = job.jobId and job
    self:pause(polls)
    polls = polls + 1
    answer = self:results(job)
  end
  execution.handle = nil
  local rows = rows_of(answer)
  while answer.pageToken do
    answer = self:results(job, answer.pageToken)
    tables.extend(rows, rows_of(answer))
  end
  return self:as_text(rows)
end

---Makes a statement stand for requests to the API.
---@param statement string
---@param send fun(): any # gives a false value if the statement is to run as SQL after all
---@return string statement
function BigQuery:standing_for(statement, send)
  self.senders = self.senders or {}
  self.senders[statement] = send
  return statement
end

---@param sql string
---@param execution vlroute.Execution
---@return vlroute.Rows
function BigQuery:execute(sql, execution)
  local send = self.senders and self.senders[sql]
  if send and send() then
    return {}
  end
  -- A job that failed changed nothing, so one that met a rate limit can be run again.
  for reruns = 0, MOST_RERUNS - 1 do
    local rows, fault = problems.try(self.run_job, self, sql, execution)
    if not fault then
      return rows
    elseif not PASSING_JOB_FAILURES[fault.code] then
      problems.raise(fault)
    end
    tasks.sleep(FIRST_RERUN_DELAY * 2 ^ reruns)
  end
  return self:run_job(sql, execution)
end

---@param job vlroute.BigQueryJob
function BigQuery:cancel(job)
  local path = rest.path(job.projectId, "jobs", job.jobId, "cancel")
  self:client():request({ path = path, method = "POST", query = { location = job.location } })
end

---@param project string
---@return table<string, string>? # each dataset's location; nil if there is no such project
function BigQuery:datasets(project)
  local datasets, query = {}, { all = "true", maxResults = 1000 }
  repeat
    local response = self:client():request({ path = rest.path(project, "datasets"), query = query })
    -- A project's id cannot hold the underscores of a catalog suffix.
    if response.status == 404 and error_of(response) or response.status == 400 and error_of(response) == "invalid" then
      return nil
    end
    local answer = self:accept(response)
    for _, dataset in ipairs(answer.datasets or {}) do
      datasets[dataset.datasetReference.datasetId] = dataset.location or false
    end
    query.pageToken = answer.nextPageToken
  until not query.pageToken
  return datasets
end

---@param catalog vlroute.Object
---@param wanted string[]?
---@return vlroute.Listing?
function BigQuery:list(catalog, wanted)
  local project = assert(catalog.catalog)
  local datasets = self:datasets(project)
  locations[project] = datasets
  if not datasets then
    return nil
  end
  local schemas, objects = tables.keys(datasets), {}
  tasks.each(wanted or schemas, self:width(), function(schema)
    if datasets[schema] ~= nil then
      tables.extend(objects, list_dataset(self, { catalog = project, schema = schema }))
    end
  end)
  return { schemas = schemas, objects = objects }
end

---A view's dataset must be where its table's is.
---@param schema vlroute.Container
---@param beside vlroute.Object?
---@return string[]
function BigQuery:create_schema(schema, beside)
  local project, location = assert(schema.catalog), location_of(beside) or self:setting("location")
  locations[project] = locations[project] or {}
  locations[project][assert(schema.schema)] = location_of(schema) or location
  local options = location and (" OPTIONS (location = %s)"):format(self:literal(location)) or ""
  return { "CREATE SCHEMA IF NOT EXISTS " .. self:name(schema) .. options }
end

---A column may be a STRING(10) or a NUMERIC(6, 2), but a CAST may not.
---@param seed vlroute.Seed
---@param target vlroute.Relation
---@return string[]
function BigQuery:inserts(seed, target)
  return standard.inserts(self, seed_types.unsized(seed), target)
end

---@param object vlroute.Relation
---@param type "table"|"view"
---@param comment string
---@return string[]
function BigQuery:comment(object, type, comment)
  return { ("ALTER %s %s SET %s"):format(type:upper(), self:name(object), self:comment_clause(comment)) }
end

return BigQuery
