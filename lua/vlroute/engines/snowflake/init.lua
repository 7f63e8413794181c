-- Snowflake, through its SQL API. A catalog is a database.
local Cloud = require("vlroute.engines.cloud")
local dialects = require("vlroute.model.dialects")
local listing = require("vlroute.engines.cloud.listing")
local problems = require("vlroute.base.problems")
local relations = require("vlroute.model.relations")
local sign_in = require("vlroute.engines.snowflake.credentials")
local standard = require("vlroute.engines.standard")
local tables = require("vlroute.base.tables")
local text = require("vlroute.engines.http.text")

---@class vlroute.SnowflakeEngine: vlroute.CloudEngine
local Snowflake = tables.merge(Cloud)

Snowflake.needed_settings = tables.set({ "host", "port", "role", "warehouse" })

local STATEMENTS = "/api/v2/statements"
local NO_SUCH_OBJECT, TOO_MUCH_DATA = "002003", "090030"
local DATABASE_MARK = "vlroute: a development environment's database"
local CONTENTS = { "table", "function", "procedure", "sequence", "stage", "file_format", "pipe" }

---@type vlroute.InformationSchema
local INFORMATION = {
  type_column = "data_type",
  missing_codes = tables.set({ NO_SUCH_OBJECT }),
  is_too_much = function(problem)
    return problem.code == TOO_MUCH_DATA
  end,
}

---@return vlroute.Client
function Snowflake:open()
  -- A host's name has hyphens where its account's has underscores.
  local host = self:setting("host") or self:required("account"):gsub("_", "-") .. ".snowflakecomputing.com"
  local port = self:setting("port")
  local url = ("%s://%s%s"):format(self:setting("protocol") or "https", host, port and ":" .. port or "")
  local credentials, token_type = sign_in(self, url)
  local headers = { Accept = "application/json", ["X-Snowflake-Authorization-Token-Type"] = token_type }
  return self:new_client({ url = url, headers = headers, credentials = credentials })
end

---The API takes a name exactly, where the config has it as in SQL.
---@param key string
---@return string?
function Snowflake:exact_name(key)
  local name = self:setting(key)
  return name and dialects.fold(self.dialect, name)
end

---@return table<string, string>? # those of the session's parameters that the API takes
function Snowflake:parameters()
  local parameters = { query_tag = self:setting("query_tag") }
  local given = self.settings.session_parameters
  for name, value in pairs(type(given) == "table" and given or {}) do
    name = tostring(name):lower()
    if name == "query_tag" or name == "timezone" then
      parameters[name] = tostring(value)
    end
  end
  return next(parameters) and parameters or nil
end

---@param response vlroute.Response
---@return table
function Snowflake:accept(response)
  local answer = response.json or {}
  local detail = type(answer.message) == "string" and answer.message or nil
  if detail and (response.status == 422 or response.status == 408) then
    problems.raise({ message = "Snowflake: " .. detail, code = answer.code })
  end
  return response.status // 100 == 2 and response.json or self:client():reject(response, detail)
end

---@param answer table
---@return vlroute.Rows
function Snowflake:rows(answer)
  local rows = answer.data or {}
  local partitions = (answer.resultSetMetaData or {}).partitionInfo or {}
  for number = 1, #partitions - 1 do
    local path = STATEMENTS .. "/" .. text.escape(answer.statementHandle)
    tables.extend(rows, self:accept(self:client():request({ path = path, query = { partition = number } })).data or {})
  end
  return self:as_text(rows)
end

---@param sql string
---@param execution vlroute.Execution
---@return vlroute.Rows
function Snowflake:execute(sql, execution)
  local built = execution.step and execution.step.is_build and execution.step.object or nil
  local query = { requestId = self:request_id() }
  if built then
    query.async = "true" -- a statement can be cancelled only once its handle is known
    query.retry = "true" -- from the start, since libcurl silently sends a request again when a kept connection breaks
  end
  local response = self:client():request({
    path = STATEMENTS,
    query = query,
    retry_query = { retry = "true" },
    is_repeatable = true,
    json = {
      statement = sql,
      database = built and built.catalog,
      warehouse = self:exact_name("warehouse"),
      role = self:exact_name("role"),
      parameters = self:parameters(),
    },
  })
  local polls = 0
  while response.status == 202 do
    execution.handle = execution.handle or self:accept(response).statementHandle or self:client():reject(response)
    self:pause(polls)
    polls = polls + 1
    response = self:client():request({ path = STATEMENTS .. "/" .. text.escape(execution.handle) })
  end
  if response.status == 200 or response.status == 422 then
    execution.handle = nil
  end
  local answer = self:accept(response)
  if not answer.statementHandle and not answer.data then
    self:client():reject(response)
  end
  return self:rows(answer)
end

---@param handle string
function Snowflake:cancel(handle)
  self:client():request({ path = ("%s/%s/cancel"):format(STATEMENTS, text.escape(handle)), json = {} })
end

---@param catalog vlroute.Object
---@param schemas string[]?
---@return vlroute.Listing?
function Snowflake:list(catalog, schemas)
  return listing.of_catalog(self, INFORMATION, assert(catalog.catalog), schemas)
end

---@param comment string
---@return string
function Snowflake:comment_clause(comment)
  return "COMMENT = " .. self:literal(comment)
end

---COPY GRANTS skips a schema's future grants, so a new view goes without it.
---@param publication vlroute.Publication
---@return string[]
function Snowflake:publish(publication)
  local grants = publication.existing and " COPY GRANTS " or " "
  return { standard.create_view(self, publication, grants .. self:comment_clause(publication.comment)) }
end

---Names something that a schema or a database holds. DROP takes all of that with it, even under RESTRICT.
---@param container vlroute.Object
---@return string?
function Snowflake:first_content(container)
  local database, schema = self:quote(assert(container.catalog)), container.schema
  local condition = schema and "= " .. self:literal(schema) or "<> 'INFORMATION_SCHEMA'"
  local selects = tables.map(CONTENTS, function(kind)
    local select = "SELECT KIND_schema, KIND_name FROM %s.information_schema.KINDs WHERE KIND_schema %s"
    return select:gsub("KIND", kind):format(database, condition)
  end)
  local scope = schema and "SCHEMA " .. self:name(container) or "DATABASE " .. database
  local statements = { table.concat(selects, " UNION ALL "), "SHOW STREAMS IN " .. scope, "SHOW TASKS IN " .. scope }
  for _, rows in ipairs(self:queries(statements)) do
    if rows[1] then
      return rows[1][2] -- SHOW has the name second too
    end
  end
end

---@param step vlroute.Step
function Snowflake:run_step(step)
  local schema = step.object --[[@as vlroute.Container]]
  if not schema.name and step.statements[1] == self:drop_schema(schema)[1] then
    local content, fault = problems.try(self.first_content, self, schema)
    if content then
      problems.raise({ message = ("%s still holds %s"):format(relations.show(schema), content) })
    elseif fault and fault.code == NO_SUCH_OBJECT then
      step.done = true
      return
    elseif fault then
      problems.raise(fault)
    end
  end
  Cloud.run_step(self, step)
end

---@param catalog vlroute.Container
---@param is_for_development boolean
---@return string?
function Snowflake:cannot_create(catalog, is_for_development)
  if not is_for_development then
    return standard.cannot_create(self, catalog, false) .. " but those of development environments"
  end
end

---@param catalog vlroute.Container
function Snowflake:create_catalog(catalog)
  local name = self:quote(assert(catalog.catalog))
  self:query(("CREATE DATABASE IF NOT EXISTS %s %s"):format(name, self:comment_clause(DATABASE_MARK)))
end

---@param catalog vlroute.Container
---@return boolean
function Snowflake:drop_catalog(catalog)
  local name = self:quote(assert(catalog.catalog))
  local lookup = "SELECT comment FROM %s.information_schema.databases WHERE database_name = %s"
  local row = self:query(lookup:format(name, self:literal(catalog.catalog)))[1]
  if not row or row[1] ~= DATABASE_MARK or self:first_content(catalog) then
    return false
  end
  self:query(("DROP DATABASE IF EXISTS %s RESTRICT"):format(name))
  return true
end

return Snowflake
