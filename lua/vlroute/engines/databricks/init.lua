-- Databricks with Unity Catalog, through a SQL warehouse's Statement Execution API.
local Cloud = require("vlroute.engines.cloud")
local list_catalog = require("vlroute.engines.databricks.listing")
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local sign_in = require("vlroute.engines.databricks.credentials")
local standard = require("vlroute.engines.standard")
local tables = require("vlroute.base.tables")
local text = require("vlroute.engines.http.text")

---@class vlroute.DatabricksEngine: vlroute.DatabricksViews
---@field built table<string, true>? # the keys of the tables that it has built
local Databricks =
  tables.merge(Cloud, require("vlroute.engines.databricks.views"), (require("vlroute.engines.databricks.grants")))

Databricks.needed_settings = tables.set({ "http_headers" })
Databricks.types = tables.merge(standard.types, { text = "STRING" })

local STATEMENTS = "/api/2.0/sql/statements"
local WORKSPACE_HEADERS = tables.words("x-databricks-workspace-id x-databricks-org-id")
local SHARED_IDENTITY = { "server_hostname", "http_path", "workspace_id" }
local UNFINISHED = tables.words("PENDING RUNNING")
local HARMLESS_TWICE = tables.words("SELECT SHOW DESCRIBE CREATE ALTER COMMENT DROP GRANT REVOKE")

---@param problem vlroute.Problem
---@return any
function Databricks:is_too_much(problem)
  return problem.code == "TRUNCATED" or problem.message:find("Inline byte limit exceeded", 1, true)
end

---@param given any # http_headers: SQLMesh has a list of pairs, and dbt a map
---@return table<string, string>
local function headers_of(given)
  local headers = {}
  for name, value in pairs(type(given) == "table" and given or {}) do
    if type(value) == "table" then
      name, value = value[1], value[2]
    end
    headers[tostring(name)] = tostring(value)
  end
  return headers
end

---@return string? # nil if there is none, or if the connection's own headers choose the workspace
function Databricks:workspace_id()
  for name in pairs(headers_of(self.settings.http_headers)) do
    if WORKSPACE_HEADERS[name:lower()] then
      return nil
    end
  end
  return (self:setting("http_path") or ""):match("[?&]o=([^&]+)") or self:setting("workspace_id")
end

---An account's own host, such as acme.databricks.com, serves all of its workspaces. Any other stands for just one.
---On Azure such a host looks like a region's, under which stores have their records without a workspace.
---@return string
function Databricks:identity()
  local host = (self:setting("server_hostname", "host") or ""):lower():gsub("^https://", ""):gsub("/+$", "")
  if not host:find("^[^.]+%.databricks%.com$") then
    return "databricks:" .. host
  end
  self.facts = tables.merge(self.facts, { identity = SHARED_IDENTITY }) -- so that an unset variable in them is reported
  local workspace = self:workspace_id()
  return "databricks:" .. host .. (workspace and "/" .. workspace or "")
end

---@return string
function Databricks:url()
  return text.with_scheme(self:required("server_hostname", "host"))
end

---@return string
function Databricks:warehouse_id()
  local path = self:required("http_path"):gsub("%?.*", "")
  return path:match("/warehouses/([^/]+)/?$")
    or path:match("/endpoints/([^/]+)/?$")
    or self:misconfigured(
      "http_path",
      "http_path is not that of a SQL warehouse, and vlroute cannot use a cluster",
      "take it from the warehouse's connection details; it looks like /sql/1.0/warehouses/ID"
    )
end

---Databricks says 403 where others say 401.
---@param response vlroute.Response
---@return boolean
local function is_bad_token(response)
  return response.status == 403 and response.body:lower():find("token", 1, true) ~= nil
end

---@return vlroute.Client
function Databricks:open()
  local headers = headers_of(self.settings.http_headers)
  return self:new_client({
    url = self:url(),
    headers = tables.merge({ ["X-Databricks-Workspace-Id"] = self:workspace_id() }, headers),
    credentials = sign_in(self),
    is_refused = is_bad_token,
    is_throttled = function(response)
      return response.status == 503
    end,
  })
end

---@param request vlroute.Request
---@return table
function Databricks:call(request)
  local client = self:client()
  local response = client:request(request)
  local detail = response.json and type(response.json.message) == "string" and response.json.message or nil
  if is_bad_token(response) then
    client:fail(
      ("%s answered with HTTP 403: %s"):format(client:describe(), detail or "the token is not valid"),
      "check the connection's credentials"
    )
  end
  return response.status == 200 and response.json or client:reject(response, detail)
end

---@param answer table
---@return string?
local function state_of(answer)
  return type(answer.status) == "table" and answer.status.state or nil
end

---@param answer table # of a statement that has ended
---@return vlroute.Problem?
local function failure_of(answer)
  if state_of(answer) ~= "SUCCEEDED" then
    local fault = state_of(answer) and answer.status.error or {}
    local message = fault.message or ("the statement ended as %s"):format(state_of(answer) or "nothing known")
    return { message = "Databricks: " .. message, code = message:match("%[([%u_]+)") or fault.error_code }
  elseif answer.manifest and answer.manifest.truncated then
    return { message = "Databricks cut the result short", code = "TRUNCATED" }
  end
end

---@param chunk table
---@return vlroute.Rows
function Databricks:rows(chunk)
  local rows = chunk.data_array or {}
  while chunk.next_chunk_internal_link do
    chunk = self:call({ path = chunk.next_chunk_internal_link })
    tables.extend(rows, chunk.data_array or {})
  end
  return self:as_text(rows)
end

---A CREATE VIEW that was sent twice finds its own view in the way. The mark tells that from someone else's.
---@param sql string
---@param view vlroute.Object
---@return boolean
function Databricks:has_created(sql, view)
  local lookup = "SELECT comment FROM system.information_schema.tables WHERE table_catalog = lower(%s) "
    .. "AND table_schema = lower(%s) AND table_name = lower(%s)"
  local catalog, schema, name = assert(view.catalog), assert(view.schema), assert(view.name)
  local row = self:query(lookup:format(self:literal(catalog), self:literal(schema), self:literal(name)))[1]
  return row and row[1] and sql:find(self:comment_clause(row[1]), 1, true) ~= nil
end

---@param sql string
---@param execution vlroute.Execution
---@return vlroute.Rows
function Databricks:execute(sql, execution)
  local step = execution.step
  local built = step and step.is_build and step.object or nil
  if built then
    self.built = self.built or {}
    self.built[resolver.key(built.catalog, built.schema, built.name or "", "lower")] = true
  end
  local answer = self:call({
    path = STATEMENTS,
    json = {
      statement = sql,
      warehouse_id = self:warehouse_id(),
      catalog = built and built.catalog,
      wait_timeout = built and "0s" or "5s", -- a statement can be cancelled only once its id is known
      on_wait_timeout = "CONTINUE",
    },
    -- The API has no request id. A build's late twin could empty a seed's table, or double its rows.
    is_repeatable = not built and HARMLESS_TWICE[sql:match("^%s*(%a*)"):upper()] ~= nil,
  })
  local polls = 0
  while UNFINISHED[state_of(answer)] do
    execution.handle = answer.statement_id or execution.handle
    if not execution.handle then
      self:client():fail(self:client():describe() .. " answered with neither a result nor a statement's id")
    end
    self:pause(polls)
    polls = polls + 1
    answer = self:call({ path = STATEMENTS .. "/" .. text.escape(execution.handle) })
  end
  execution.handle = nil
  local failure = failure_of(answer)
  if not failure then
    return self:rows(answer.result or {})
  end
  local is_in_the_way = failure.code == "TABLE_OR_VIEW_ALREADY_EXISTS" and sql:find("^CREATE VIEW ")
  if step and is_in_the_way and self:has_created(sql, step.object) then
    return {}
  end
  for _, other in ipairs(self.fallbacks and self.fallbacks[sql] or problems.raise(failure)) do
    self:execute(other, execution)
  end
  return {}
end

---@param id string
function Databricks:cancel(id)
  self:call({ path = ("%s/%s/cancel"):format(STATEMENTS, text.escape(id)), method = "POST", is_repeatable = true })
end

---@param catalog vlroute.Object
---@param schemas string[]?
---@return vlroute.Listing?
function Databricks:list(catalog, schemas)
  if assert(catalog.catalog):lower() == "hive_metastore" then
    self:misconfigured("catalog", "hive_metastore cannot be listed in bulk", "use a catalog of Unity Catalog")
  end
  return list_catalog(self, catalog.catalog, schemas)
end

---Spark puts in variables, written ${name}, even within a string.
---@param value string
---@return string
function Databricks:literal(value)
  return (standard.literal(self, value):gsub("%${", "$\\{"))
end

---It does so within a quoted name too, where nothing can escape them.
---@param name string
---@return string
function Databricks:quote(name)
  if name:find("%${.*}") then
    self:fail(("the name %q cannot be written, since its ${...} would be taken for a variable"):format(name))
  end
  return standard.quote(self, name)
end

return Databricks
