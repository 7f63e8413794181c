-- A shared store as PostgreSQL holds it: the records, a head that each commit moves, and the lock.
--
-- The lock belongs to the session, and commits go through that same session, which never reconnects.
-- So a runner that has lost the lock can write nothing.
local Session = require("vlroute.engines.postgres.session")
local json = require("vlroute.native.json")
local lock = require("vlroute.store.lock")
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local system = require("vlroute.native.system")
local tables = require("vlroute.base.tables")

---One state of a shared store.
---@class vlroute.Head
---@field serial integer # how many commits there have been
---@field stamp string # random, so that two histories of one length differ

---@class vlroute.StoreServer
---@field origin vlroute.Origin
---@field place string
---@field private session vlroute.PostgresSession
---@field private names table<string, string> # what $name stands for in this file's SQL
---@field private confirmed_at number? # when the server last said that the lock is held
local Server = {}
Server.__index = Server

local literal = Session.literal

local LOCK_CLASS = 0x766C7274 -- "vlrt": the first half of each advisory lock's key
local SILENCE_SECONDS = 60
local CONFIRM_SECONDS = 1
local BYTES_AT_ONCE = 1 << 20

-- Then a serial: the stamp of that commit. These rows tell a store that went on from one that was restored, and are
-- none of its records.
local STAMPS = "stamp/"

local CREATE = [[
CREATE TABLE $schema.head (
  is_only boolean PRIMARY KEY DEFAULT true CHECK (is_only),
  serial bigint NOT NULL, stamp text, holder text, holder_pid integer);
CREATE TABLE $schema.records (key text COLLATE "C" PRIMARY KEY, digest text NOT NULL, value text NOT NULL);
INSERT INTO $schema.head (serial) VALUES (0)]]

local LOCKERS = [[SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND granted
  AND (classid, objid, objsubid) = (%d, %d, 2)
  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())]]

---@param shared vlroute.SharedState
---@return vlroute.StoreServer
function Server.open(shared)
  local number = tonumber(resolver.hash(shared.schema):sub(1, 7), 16)
  local schema = Session.quote(shared.schema)
  return setmetatable({
    origin = shared.connection:origin(),
    place = shared.place,
    session = Session.open(shared.connection),
    names = {
      schema = schema,
      schema_text = literal(schema),
      head_text = literal(schema .. ".head"),
      stamps = literal(STAMPS .. "%"),
      lock = ("%d, %d"):format(LOCK_CLASS, number),
      lockers = LOCKERS:format(LOCK_CLASS, number),
    },
  }, Server)
end

function Server:close()
  self.session:close()
end

---@return any
function Server:fail_lost()
  self:close()
  problems.raise({
    origin = self.origin,
    message = "this run has lost the shared store's lock, so it has stopped",
    help = "nothing is lost: run it again, and it finishes the work",
  })
end

---@param template string # with $name for each of `names`, and $1, $2 for the further arguments
---@param ... string # SQL
---@return vlroute.Rows
function Server:run(template, ...)
  local arguments = { ... }
  local sql = template:gsub("%$([%w_]+)", function(name)
    return self.names[name] or arguments[tonumber(name)]
  end)
  local rows, fault = self.session:try(sql, { is_script = true, timeout = SILENCE_SECONDS })
  if rows then
    return rows
  elseif self.confirmed_at and not self.session:is_alive() then
    self:fail_lost()
  end
  self:close()
  return problems.raise({
    origin = self.origin,
    message = "the shared store cannot be used: " .. Session.explain(assert(fault)),
    help = ("nothing that was stored is lost; check the server, and this user's rights on %s"):format(self.place),
  })
end

---@return boolean
function Server:has_tables()
  return self:run("SELECT to_regclass($head_text)")[1][1] ~= false
end

---Takes the lock, and makes the tables if this is their first use.
---@param purpose string
---@param options vlroute.Options
function Server:lock(purpose, options)
  lock.await(self.origin, options, function()
    if self:run("SELECT pg_try_advisory_lock($lock)")[1][1] == "t" then
      return true
    end
    local row = self:has_tables() and self:run("SELECT holder FROM $schema.head WHERE holder_pid IN ($lockers)")[1]
    return false, row and row[1] or nil
  end)
  self.confirmed_at = system.seconds()
  if not self:has_tables() then
    -- Even with IF NOT EXISTS, making a schema takes a right that its owner may lack.
    local has_schema = self:run("SELECT to_regnamespace($schema_text)")[1][1]
    self:run(has_schema and CREATE or "CREATE SCHEMA $schema;" .. CREATE)
  end
  local holder = literal(lock.holder(purpose, options.env))
  self:run("UPDATE $schema.head SET holder = $1, holder_pid = pg_backend_pid()", holder)
end

---A server that has hung up is noticed at once. One that has gone silent takes a question, asked now and then.
---@return boolean
function Server:holds_lock()
  if not self.session:is_alive() then
    return false
  elseif system.seconds() < self.confirmed_at + CONFIRM_SECONDS then
    return true
  end
  local rows = problems.try(self.run, self, "SELECT WHERE pg_backend_pid() IN ($lockers)")
  self.confirmed_at = system.seconds()
  if not (rows and rows[1]) then
    self:close()
  end
  return self.session:is_alive()
end

---Until `end_reading`, all that is read is of one moment.
---@return vlroute.Head? # nil if nothing has been stored
function Server:begin_reading()
  local has_tables = self:has_tables()
  self:run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
  local row = has_tables and self:run("SELECT serial, stamp FROM $schema.head WHERE stamp IS NOT NULL")[1]
  return row and { serial = math.tointeger(tonumber(row[1])), stamp = row[2] } or nil
end

function Server:end_reading()
  self:run("COMMIT")
end

---@param key string
---@return string?
function Server:get(key)
  local row = self:run("SELECT value FROM $schema.records WHERE key = $1", literal(key))[1]
  return row and row[1]
end

---Did the store once have this state? An earlier release kept no stamps, and so is taken at its word.
---@param state vlroute.Head
---@param head vlroute.Head
---@return boolean
function Server:has_passed(state, head)
  if state.serial >= head.serial then
    return state.stamp == head.stamp
  end
  local stamp = self:get(STAMPS .. state.serial)
  return not stamp or json.decode(stamp) == state.stamp
end

---Runs a statement on as few pieces of a list as a moderate size allows.
---@param template string # with $1 for a piece
---@param items string[] # SQL
---@return vlroute.Rows
function Server:run_in_pieces(template, items)
  local rows, first, bytes = {}, 1, 0
  for i, item in ipairs(items) do
    bytes = bytes + #item
    if bytes > BYTES_AT_ONCE or i == #items then
      tables.extend(rows, self:run(template, table.concat(items, ",", first, i)))
      first, bytes = i + 1, 0
    end
  end
  return rows
end

---What would make a copy equal to the server's records. Only those that differ are fetched.
---@param copy table<string, string>
---@return vlroute.Texts
function Server:difference(copy)
  local changes, wanted = {}, {}
  for key in pairs(copy) do
    changes[key] = false
  end
  for _, row in ipairs(self:run("SELECT key, digest FROM $schema.records WHERE key NOT LIKE $stamps")) do
    local key, digest = row[1], row[2]
    changes[key] = nil
    if not copy[key] or resolver.hash(copy[key]) ~= digest then
      wanted[#wanted + 1] = literal(key)
    end
  end
  for _, row in ipairs(self:run_in_pieces("SELECT key, digest, value FROM $schema.records WHERE key IN ($1)", wanted)) do
    if resolver.hash(row[3]) ~= row[2] then
      problems.raise({
        origin = self.origin,
        message = ("the shared store is damaged: the record %s fails its check"):format(row[1]),
        help = "restore it from a backup, or name another state.schema and run `vlroute state import` or `state adopt`",
      })
    end
    changes[row[1]] = row[3]
  end
  return changes
end

---Writes all of the changes or none, and only over the head that they were made from.
---@param changes vlroute.Texts
---@param from vlroute.Head?
---@return vlroute.Head
function Server:commit(changes, from)
  local head = { serial = from and from.serial + 1 or 1, stamp = resolver.hash(system.random_bytes()) }
  local moved = self:run(
    [[BEGIN; UPDATE $schema.head SET serial = $1, stamp = $2
      WHERE stamp IS NOT DISTINCT FROM $3 AND pg_backend_pid() IN ($lockers) RETURNING 1]],
    tostring(head.serial),
    literal(head.stamp),
    from and literal(from.stamp) or "NULL"
  )
  if not moved[1] then
    self:fail_lost()
  end
  local deleted, written = {}, {}
  local stamps = { [STAMPS .. head.serial] = json.encode(head.stamp) }
  if from then
    stamps[STAMPS .. from.serial] = json.encode(from.stamp)
  end
  for key, text in pairs(tables.merge(changes, stamps)) do
    if text then
      written[#written + 1] = ("(%s,'%s',%s)"):format(literal(key), resolver.hash(text), literal(text))
    else
      deleted[#deleted + 1] = literal(key)
    end
  end
  self:run_in_pieces("DELETE FROM $schema.records WHERE key IN ($1)", deleted)
  self:run_in_pieces(
    "INSERT INTO $schema.records VALUES $1 ON CONFLICT (key) DO UPDATE SET digest = excluded.digest, value = excluded.value",
    written
  )
  self:run("COMMIT")
  return head
end

return Server
