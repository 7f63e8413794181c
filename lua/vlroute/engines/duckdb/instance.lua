-- The one DuckDB instance of this process. A file can be attached only once, so all gateways share it.
-- Its own catalog, in memory, stays current: with a file's current, a schema of the same name is ambiguous.
local dialects = require("vlroute.model.dialects")
local fs = require("vlroute.base.fs")
local native = require("vlroute.native.duckdb")
local problems = require("vlroute.base.problems")
local secrets = require("vlroute.base.secrets")
local tables = require("vlroute.base.tables")

local instance = {}

---@type vlroute.DuckDB?
local database
---@type table<string, vlroute.Attachment> # by name in lower case
local attached = {}
---@type table<any, true>
local users = {}
local keeps_to_one = false
local detachments = 0

local DIALECT = dialects.get("duckdb")

---Grows with each statement that may change what the catalogs hold.
instance.changes = 0

---@param env table<string, string>
---@return string[]
local function libraries(env)
  if env.VLROUTE_DUCKDB and env.VLROUTE_DUCKDB ~= "" then
    return { env.VLROUTE_DUCKDB }
  end
  return {
    fs.folder(fs.folder(fs.canonical("/proc/self/exe"))) .. "/lib/vlroute/libduckdb.so",
    "/usr/local/lib/vlroute/libduckdb.so",
    (env.HOME or "") .. "/.local/lib/vlroute/libduckdb.so",
    "libduckdb.so",
  }
end

---@param sql string
local function count_change(sql)
  if not sql:find("^%s*SELECT [^;]*$") and not sql:find("^SET threads = %d+$") then
    instance.changes = instance.changes + 1
  end
end

---@param sql string
---@return vlroute.Rows?
---@return string? reason
function instance.try(sql)
  count_change(sql)
  local rows, reason = assert(database):query(sql)
  return rows, reason and secrets.redact(reason)
end

---How many queries `try_each` takes.
---@return integer
function instance.connections()
  return keeps_to_one and 1 or native.connections
end

---Runs queries side by side, each on the connection of its number.
---@param queries (string|false)[]
---@return (vlroute.Rows|false)[] # false for one that failed, or was false
function instance.try_each(queries)
  local answers = assert(database):query_each(queries) --[[@as any[] ]]
  for i, sql in ipairs(queries) do
    if sql then
      count_change(sql)
    end
    answers[i] = type(answers[i]) == "table" and answers[i]
  end
  return answers
end

---The same, for any number of queries that share no transaction.
---@param queries string[]
---@return (vlroute.Rows|false)[]
function instance.try_all(queries)
  local _ <close> = instance.on_one_thread()
  local answers, width = {}, instance.connections()
  for first = 1, #queries, width do
    tables.extend(answers, instance.try_each(tables.slice(queries, first, first + width - 1)))
  end
  return answers
end

---@param sql string
---@return vlroute.Rows
function instance.query(sql)
  local rows, reason = instance.try(sql)
  return rows
    or problems.raise({
      message = "DuckDB: " .. reason,
      help = tostring(reason):find("Could not set lock") and "one process at a time can write a file: close the other"
        or nil,
    })
end

---Runs a statement made of a connection's settings, which may hold a password.
---@param sql string
local function run_with_secrets(sql)
  local _, fault = problems.try(instance.query, sql)
  if fault then
    fault.message = secrets.within(sql) and secrets.withhold(fault.message) or fault.message
    problems.raise(fault)
  end
end

---Settings, and the extensions that serve other kinds of catalog, may keep a state for each connection.
function instance.keep_to_one_connection()
  keeps_to_one = true
end

---@param sql string # sets something
function instance.configure(sql)
  instance.keep_to_one_connection()
  run_with_secrets(sql)
end

---DDL is quicker if it is not handed to another thread and back. A locked configuration stays as it is.
---@return table # closing it gives the threads back
function instance.on_one_thread()
  local threads = instance.query("SELECT current_setting('threads')")[1][1]
  instance.try("SET threads = 1")
  return setmetatable({}, {
    __close = function()
      instance.try("SET threads = " .. threads)
    end,
  })
end

---@param env table<string, string>
---@return vlroute.DuckDB
function instance.open(env)
  local opened, reason = native.open(libraries(env))
  return opened
    or problems.raise({
      message = "DuckDB's library cannot be loaded: " .. tostring(reason),
      help = "run vlroute-install-duckdb (tools/setup in a checkout), or set VLROUTE_DUCKDB to the path of libduckdb.so",
    })
end

---@param user any
---@param env table<string, string>
---@return boolean is_new # to this user
function instance.join(user, env)
  if not database then
    database = instance.open(env)
    instance.query("SET autoinstall_known_extensions = false")
  end
  local is_new = not users[user]
  users[user] = true
  return is_new
end

---@param known {name: string}
---@return string
local function detach_statement(known)
  return "DETACH " .. dialects.quote(DIALECT, known.name)
end

---The last user to leave frees the files for other processes.
---@param user any
function instance.leave(user)
  users[user] = nil
  if database and not next(users) then
    local all = tables.values(attached)
    if all[2] then -- closing would write them out one after another
      problems.try(instance.try_all, tables.map(all, detach_statement))
    end
    database:close()
    database, attached, keeps_to_one, instance.changes = nil, {}, false, instance.changes + 1
  end
end

---@param file string
function instance.detach(file)
  for key, known in pairs(attached) do
    if known.file == file then
      instance.query(detach_statement(known))
      attached[key], detachments = nil, detachments + 1
    end
  end
end

---@class vlroute.Attachment
---@field name string
---@field file string # canonical, if it is on disk
---@field is_read_only boolean
---@field options string[]?

---@param wanted vlroute.Attachment
---@return string
local function attach_statement(wanted)
  local options = tables.join(wanted.is_read_only and { "READ_ONLY" } or {}, wanted.options or {})
  local with = options[1] and " (" .. table.concat(options, ", ") .. ")" or ""
  return ("ATTACH %s AS %s%s"):format(
    dialects.literal(DIALECT, wanted.file),
    dialects.quote(DIALECT, wanted.name),
    with
  )
end

---Makes `name` mean this file, whatever either meant before.
---@param name string
---@param file string
---@param is_read_only boolean
---@param options string[]?
function instance.attach(name, file, is_read_only, options)
  local known = attached[name:lower()]
  if known and known.file == file and (is_read_only or not known.is_read_only) then
    return
  end
  instance.detach(file)
  instance.detach(known and known.file or file)
  local wanted = { name = name, file = file, is_read_only = is_read_only, options = options }
  run_with_secrets(attach_statement(wanted))
  attached[name:lower()] = wanted
end

---Opens files side by side, ahead of `attach`. That is left what would displace another, and what fails here.
---@param all vlroute.Attachment[] # with distinct names and files
function instance.attach_ahead(all)
  local files = tables.set(tables.map(tables.values(attached), function(known)
    return known.file
  end))
  local new = tables.filter(all, function(wanted)
    return not attached[wanted.name:lower()] and not files[wanted.file]
  end)
  for i, is_done in ipairs(new[2] and not keeps_to_one and instance.try_all(tables.map(new, attach_statement)) or {}) do
    attached[new[i].name:lower()] = is_done and new[i] or nil
  end
end

---@param attach fun() # attaches several catalogs
---@return boolean # are they all attached now? Not if one had to make way for another
function instance.holds_all(attach)
  local before = detachments
  attach()
  return detachments == before
end

---@param catalog string # one that is attached
---@return string # its name, in the case in which DuckDB lists it
function instance.name_of(catalog)
  return attached[catalog:lower()].name
end

return instance
