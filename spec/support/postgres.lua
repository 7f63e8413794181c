-- A fresh database on the server that .ci/servers/postgres starts.
--
--   local db = Database.each()      -- within a Database.describe
--   box:write({ ["config.yaml"] = "gateways: {main: {connection: " .. db:connection() .. "}}" })
--   db:column("SELECT 1")
local Node = require("vlroute.formats.node")
local Session = require("vlroute.engines.postgres.session")
local json = require("vlroute.native.json")
local resolver = require("vlroute.native.resolver")
local system = require("vlroute.native.system")
local tables = require("vlroute.base.tables")

local Database = {}
Database.__index = Database

Database.PORT = tonumber(os.getenv("VLROUTE_TEST_POSTGRES_PORT") or "")
Database.PASSWORD = os.getenv("VLROUTE_TEST_POSTGRES_PASSWORD")
Database.CERTIFICATES = os.getenv("VLROUTE_TEST_POSTGRES_CERTIFICATES") -- server.crt, client.crt and client.key
Database.ABSENT = not Database.PORT and "needs PostgreSQL: see .ci/servers/postgres" or nil

function Database:settings(changes)
  return tables.merge({
    type = "postgres",
    host = "127.0.0.1",
    port = Database.PORT,
    user = "vlroute",
    password = Database.PASSWORD,
    database = self.name,
    sslmode = "disable",
  }, changes)
end

-- The settings as one line of YAML.
function Database:connection(changes)
  return json.encode(self:settings(changes))
end

-- Another session, which ends with the database.
function Database:session(changes)
  local session = Session.open(Node.of(self:settings(changes), { file = "spec" }))
  table.insert(self.sessions, session)
  return session
end

function Database:reset()
  self.name, self.sessions, self.roles = "db" .. resolver.hash(system.random_bytes()):sub(1, 8), {}, {}
  self.admin = self:session({ database = "postgres" })
  self.admin:query("CREATE DATABASE " .. self.name)
  self.own = self:session()
  return self
end

function Database.new()
  return setmetatable({}, Database):reset()
end

function Database:remove()
  self.admin:query(("DROP DATABASE %s WITH (FORCE)"):format(self.name))
  for _, role in ipairs(self.roles) do
    self.admin:query("DROP ROLE " .. role)
  end
  for _, session in ipairs(self.sessions) do
    session:close()
  end
end
Database.__close = Database.remove

function Database.each()
  local busted, db = require("busted"), setmetatable({}, Database)
  busted.before_each(function()
    db:reset()
  end)
  busted.after_each(function()
    db:remove()
  end)
  return db
end

-- A `describe` that is skipped, by name, if there is no server. Its tag keeps other processes off the server.
function Database.describe(name, body)
  local busted = require("busted")
  if Database.ABSENT then
    busted.pending(name .. " " .. Database.ABSENT)
  else
    busted.describe(name .. " #postgres", body)
  end
end

-- Makes a role that can log in with the usual password, and gives its name.
function Database:role(suffix)
  local role = self.name .. "_" .. suffix
  self:sql(("CREATE ROLE %s LOGIN PASSWORD %s"):format(role, Session.literal(Database.PASSWORD)))
  table.insert(self.roles, role)
  return role
end

function Database:sql(script)
  return self.own:query(script, { is_script = true })
end

function Database:column(statement)
  return tables.map(self:sql(statement), function(row)
    return row[1]
  end)
end

-- The names of the views outside vlroute's own schemas.
function Database:views()
  return self:column([[SELECT schemaname || '.' || viewname FROM pg_views
    WHERE schemaname !~ '^(pg_|information_schema|vlroute__)' ORDER BY 1]])
end

-- The names of the tables and views in them.
function Database:tables()
  return self:column([[SELECT table_schema || '.' || table_name FROM information_schema.tables
    WHERE table_schema ~ '^vlroute__' ORDER BY 1]])
end

-- Waits until a query has a row, and gives that.
function Database:await(statement)
  for _ = 1, 3000 do
    local row = self:sql(statement)[1]
    if row then
      return row
    end
    system.sleep(0.02)
  end
  error("this never had a row: " .. statement, 2)
end

-- Waits until some session of this database is waiting for a lock, and gives its process id.
function Database:await_waiter()
  return self:await("SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'")[1]
end

return Database
