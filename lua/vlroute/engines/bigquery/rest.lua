-- Datasets and tables as resources of BigQuery's API, for what its SQL cannot do.
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")
local tasks = require("vlroute.engines.http.tasks")
local text = require("vlroute.engines.http.text")

local rest = {}

local PASSING_FAILURES = tables.words("conditionNotMet rateLimitExceeded")
local MOST_TRIES, FIRST_DELAY = 6, 0.05

---@param ... string
---@return string
function rest.path(...)
  return "/bigquery/v2/projects/" .. table.concat(tables.map({ ... }, text.escape), "/")
end

---@param view {catalog: string?, schema: string?, name: string?}
---@return string
function rest.view_path(view)
  return rest.path(assert(view.catalog), "datasets", assert(view.schema), "tables", assert(view.name))
end

---Reads a resource and patches it, starting again if someone else has changed it in between.
---@param engine vlroute.CloudEngine|vlroute.BigQueryCalls
---@param request vlroute.Request # that reads it
---@param change fun(resource: table): table? # gives the patch, if one is needed
function rest.amend(engine, request, change)
  for try = 1, MOST_TRIES do
    local resource = engine:call(request)
    local patch, headers = change(resource), { ["If-Match"] = resource.etag }
    if not patch then
      return
    elseif not resource.etag then
      engine:fail(("%s came without an etag, so it cannot be changed safely"):format(request.path))
    end
    local patching = tables.merge(request, { method = "PATCH", headers = headers, json = patch, is_repeatable = true })
    local _, fault = problems.try(engine.call, engine, patching)
    if not fault then
      return
    elseif not PASSING_FAILURES[fault.code] or try == MOST_TRIES then
      problems.raise(fault)
    end
    tasks.sleep(FIRST_DELAY * 2 ^ try)
  end
end

return rest
