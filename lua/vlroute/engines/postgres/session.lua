-- One connection to a PostgreSQL server, for the engine and for a shared store. It never reconnects.
local dialects = require("vlroute.model.dialects")
local native = require("vlroute.native.postgres")
local problems = require("vlroute.base.problems")
local secrets = require("vlroute.base.secrets")
local setting = require("vlroute.engines.setting")
local system = require("vlroute.native.system")
local tables = require("vlroute.base.tables")
local unset = require("vlroute.config.unset")
local wording = require("vlroute.base.wording")

---@class vlroute.PostgresSession
---@field origin vlroute.Origin
---@field private connection vlroute.PostgresConnection? # nil once it is closed or lost
local Session = {}
Session.__index = Session

---@class vlroute.PostgresCall
---@field is_script boolean? # the text may hold several statements
---@field is_cancellable boolean? # Ctrl-C stops it
---@field timeout number? # seconds of silence after which the connection counts as lost
---@field on_rows fun(rows: vlroute.Rows)? # gets each statement's result

local DIALECT = dialects.get("postgres")
local POLL_SECONDS = 0.2

-- libpq's keywords, by SQLMesh's and dbt's names for them.
local RENAMED = { database = "dbname", pass = "password" }
local KEYS = tables.words([[host port user password pass database dbname connect_timeout application_name
  keepalives_idle sslmode sslcert sslkey sslrootcert sslpassword]])

-- With these, a server that has vanished is noticed within about a minute.
local DEFAULTS = {
  port = "5432",
  connect_timeout = "10",
  fallback_application_name = "vlroute",
  client_encoding = "UTF8",
  keepalives_idle = "30",
  keepalives_interval = "10",
  keepalives_count = "3",
}

-- And with these the server notices a runner that has, and frees its locks. Older servers lack some.
local SETUP = [[SELECT set_config(name, wanted, false) FROM pg_settings JOIN (VALUES
  ('standard_conforming_strings', 'on'), ('idle_session_timeout', '0'), ('tcp_keepalives_idle', '30'),
  ('tcp_keepalives_interval', '10'), ('tcp_keepalives_count', '3')) AS given (name, wanted) USING (name)]]

---@param name string
---@return string
function Session.quote(name)
  return dialects.quote(DIALECT, name)
end

---@param text string
---@return string
function Session.literal(text)
  return dialects.literal(DIALECT, text)
end

---Other tools' settings are passed over, but a misspelt one of TLS would leave the server unchecked.
---@param settings vlroute.Node
local function refuse_misspelt_tls(settings)
  for key, node in settings:entries() do
    local meant = key:lower():find("^ssl") and not KEYS[key] and wording.nearest(key, KEYS)
    if meant then
      problems.raise({
        origin = node:origin(),
        message = ("a PostgreSQL connection has no setting %s"):format(key),
        help = ("did you mean %s?"):format(meant),
      })
    end
  end
end

---@param settings vlroute.Node
---@return table<string, string>
local function keywords_of(settings)
  local keywords = tables.merge(DEFAULTS)
  for key in tables.sorted(KEYS) do
    local keyword = RENAMED[key] or key
    keywords[keyword] = setting(settings, key) or keywords[keyword]
  end
  if keywords.sslkey and not keywords.sslpassword then
    keywords.sslpassword = "none" -- or OpenSSL would ask for one, on the terminal or on standard input
  end
  secrets.add(keywords.password)
  -- Left to libpq's environment variables, one config could mean two warehouses.
  if not keywords.host or not keywords.dbname then
    problems.raise({
      origin = settings:origin(),
      message = ("this connection has no %s"):format(keywords.host and "database" or "host"),
      help = "a PostgreSQL connection takes host, port, user, password and database",
    })
  end
  return keywords
end

---@param text string
---@return string
local function tidy(text)
  return secrets.redact((text:gsub("%s+$", ""):gsub("\n\t", "\n")))
end

---@param fault vlroute.PostgresFault
---@return string
function Session.explain(fault)
  return tidy(fault.message .. (fault.detail and "\n" .. fault.detail or ""))
end

---@param reason string # libpq's
---@return string
local function cure_for(reason)
  if reason:find("could not load private key", 1, true) then
    return "check sslkey, and give sslpassword if the key is encrypted"
  elseif reason:find("certificate", 1, true) then
    return "check sslmode, sslrootcert and sslcert, and that host is a name in the server's certificate"
  end
  return "check this connection's settings, and that the server is running"
end

---@param settings vlroute.Node # a connection's
---@return vlroute.PostgresSession
function Session.open(settings)
  unset.refuse(settings)
  refuse_misspelt_tls(settings)
  local role = setting(settings, "role")
  local connection, reason, lacks_library = native.connect({ "libpq.so.5" }, keywords_of(settings))
  if not connection then
    problems.raise({
      origin = settings:origin(),
      message = lacks_library and "PostgreSQL's client library cannot be loaded" or "cannot connect to PostgreSQL",
      notes = { tidy(tostring(reason)) },
      help = lacks_library and "install libpq; Debian's package is libpq5" or cure_for(tostring(reason)),
    })
  end
  local self = setmetatable({ connection = connection, origin = settings:origin() }, Session)
  self:query(SETUP)
  if role then
    self:query("SET ROLE " .. Session.quote(dialects.fold(DIALECT, role)))
  end
  return self
end

function Session:close()
  if self.connection then
    self.connection:close()
    self.connection = nil
  end
end
Session.__close = Session.close

---It sends nothing, so it knows only of a server that has hung up.
---@return boolean
function Session:is_alive()
  return self.connection ~= nil and self.connection:is_alive()
end

---@param connection vlroute.PostgresConnection
---@param call vlroute.PostgresCall
---@return boolean is_ready
local function await(connection, call)
  local deadline, next_cancel = system.seconds() + (call.timeout or math.huge), 0
  while not connection:wait(POLL_SECONDS) do
    if system.seconds() > deadline then
      return false
    elseif call.is_cancellable and system.interrupted() and system.seconds() > next_cancel then
      -- A request that arrives between two statements is ignored, so it is repeated.
      connection:cancel()
      next_cancel = system.seconds() + 1
    end
  end
  return true
end

---@param connection vlroute.PostgresConnection
---@param call vlroute.PostgresCall
---@return vlroute.Rows? # of the last statement
---@return vlroute.PostgresFault? # the first
local function gather(connection, call)
  local last, first_fault
  while await(connection, call) do
    local rows, fault = connection:receive()
    first_fault = first_fault or fault
    if rows then
      last = rows
      if call.on_rows then
        call.on_rows(rows)
      end
    elseif not first_fault then
      return last
    elseif not (fault and fault.code) then -- after a fault that is not the server's, nothing more will come
      return nil, first_fault
    end
  end
  return nil, { message = ("the server has not answered for %d seconds"):format(call.timeout) }
end

---@param sql string
---@param call vlroute.PostgresCall?
---@return vlroute.Rows?
---@return vlroute.PostgresFault?
function Session:try(sql, call)
  local connection = self.connection
  call = call or {}
  if not connection then
    return nil, { message = "the connection to the server was lost" }
  elseif sql:find("\0", 1, true) then
    return nil, { message = "PostgreSQL's text cannot hold a zero byte", code = "22021" }
  end
  local is_sent, reason = connection:send(sql, call.is_script)
  local rows, fault = nil, { message = tostring(reason) } ---@type vlroute.Rows?, vlroute.PostgresFault?
  if is_sent then
    rows, fault = gather(connection, call)
  end
  if fault and not (fault.code and connection:is_alive()) then
    self:close()
  end
  return rows, fault
end

---Raises a problem if it fails.
---@param sql string
---@param call vlroute.PostgresCall?
---@return vlroute.Rows
function Session:query(sql, call)
  local rows, fault = self:try(sql, call)
  return rows or problems.raise({ origin = self.origin, message = "PostgreSQL: " .. Session.explain(assert(fault)) })
end

return Session
