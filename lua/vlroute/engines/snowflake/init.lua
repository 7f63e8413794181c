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
local views = require("vlroute.engines.cloud.views")

---@class vlroute.SnowflakeEngine: vlroute.BulkEngine
local Snowflake = tables.merge(Cloud, (require("vlroute.engines.snowflake.grants")))

Snowflake.add_protections = require("vlroute.engines.snowflake.protections")
Snowflake.needed_settings = tables.set({ "host", "port", "role", "warehouse" })

local STATEMENTS = "/api/v2/statements"
local NO_SUCH_OBJECT, TOO_MUCH_DATA = "002003", "090030"
local DATABASE_MARK = "vlroute: a development environment's database"
local CONTENTS = { "table", "function", "procedure", "sequence", "stage", "file_format", "pipe" }

local SCHEMAS = "SELECT schema_name FROM $information.schemata"
local OBJECTS_AND_COLUMNS = {
  "SELECT t.table_schema, t.table_name, t.table_type, t.comment, v.view_definition FROM $information.tables t "
    .. "LEFT JOIN $information.views v ON v.table_schema = t.table_schema AND v.table_name = t.table_name "
    .. "AND v.table_schema IN ($schemas) WHERE t.table_schema IN ($schemas)",
  "SELECT table_schema, table_name, ordinal_position, column_name, data_type, comment "
    .. "FROM $information.columns WHERE table_schema IN ($schemas)",
}

---@type vlroute.SnowflakeProtections
local UNPROTECTED = { clauses = "", columns = {}, column_clauses = {}, arguments = {} }

---@param problem vlroute.Problem
---@return boolean
function Snowflake:is_too_much(problem)
  return problem.code == TOO_MUCH_DATA
end

---@return string
function Snowflake:url()
  local host, port = self:setting("host"), self:setting("port")
  if not host then
    local account = self:required("account"):gsub("_", "-") -- as a host's name has it
    host = account .. ".snowflakecomputing." .. (account:lower():find("^[^.]+%.cn%-") and "cn" or "com")
  end
  return ("%s://%s%s"):format(self:setting("protocol") or "https", host, port and ":" .. port or "")
end

---@return string?
function Snowflake:proxy()
  if not self:setting("proxy_host", "proxy_port", "proxy_user", "proxy_password") then
    return nil
  end
  local address = self:required("proxy_host"):gsub("^https?://", "") .. ":" .. self:required("proxy_port")
  if not text.url("http://" .. address) then
    self:misconfigured("proxy_host", "proxy_host and proxy_port are not a host's name and a port")
  end
  local user, password = self:setting("proxy_user"), self:setting("proxy_password")
  local login = (user or password) and text.escape(user or "") .. ":" .. text.escape(password or "") .. "@"
  return "http://" .. (login or "") .. address
end

---@return vlroute.Client
function Snowflake:open()
  local server = { url = self:url(), proxy = self:proxy() }
  local credentials, token_type = sign_in(self, server)
  local headers = { Accept = "application/json", ["X-Snowflake-Authorization-Token-Type"] = token_type }
  return self:new_client(tables.merge(server, { headers = headers, credentials = credentials }))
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
---@param wanted string[]?
---@return vlroute.Listing?
function Snowflake:list(catalog, wanted)
  local results, fault = problems.try(listing.ask, self, { SCHEMAS }, catalog.catalog, {})
  if fault then
    return fault.code ~= NO_SUCH_OBJECT and problems.raise(fault) or nil
  end
  local schemas = tables.map(results[1], function(row)
    return row[1]
  end)
  return listing.of_catalog(self, OBJECTS_AND_COLUMNS, assert(catalog.catalog), schemas, wanted)
end

---@param comment string
---@return string
function Snowflake:comment_clause(comment)
  return "COMMENT = " .. self:literal(comment)
end

---@param publication vlroute.Publication
---@param kept vlroute.SnowflakeProtections
local function refuse_weakening(publication, kept)
  local is_shown = tables.set(views.names(publication.columns))
  for protected, arguments in tables.sorted(kept.arguments) do
    for _, name in ipairs((protected == "" or is_shown[protected]) and arguments or {}) do
      if not is_shown[name] then
        local reason = ("a policy on it reads the column %s, which it would no longer have"):format(name)
        views.refuse_to_weaken(publication, reason, "keep that column, or change the view's policy first")
      end
    end
  end
  views.refuse_renaming(publication, kept.columns, kept.column_clauses)
end

---One statement, so the view has its mark and its protections from its first moment.
---COPY GRANTS skips a schema's future grants, so a new view goes without it.
---@param publication vlroute.Publication
---@return string[]
function Snowflake:publish(publication)
  local kept, comments = publication.protections or UNPROTECTED, views.column_comments(publication)
  refuse_weakening(publication, kept)
  local columns = views.column_list(self, publication, function(name)
    return (kept.column_clauses[name] or "") .. (comments[name] and " COMMENT " .. self:literal(comments[name]) or "")
  end)
  return {
    ("CREATE OR REPLACE %s %s%s%s %s%s AS %s"):format(
      (publication.secure or kept.is_secure) and "SECURE VIEW" or "VIEW",
      self:name(publication.view),
      columns,
      publication.existing and " COPY GRANTS" or "",
      self:comment_clause(publication.comment),
      kept.clauses,
      self:view_query(publication)
    ),
  }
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
  if schema.schema and not schema.name and step.statements[1] == self:drop_schema(schema)[1] then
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
