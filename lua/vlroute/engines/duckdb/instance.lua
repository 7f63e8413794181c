-- The one DuckDB instance of this process. A file can be attached only once, so all gateways share it.
-- Its own catalog, in memory, stays current: with a file's current, a schema of the same name is ambiguous.
local fs = require("vlroute.fs")
local native = require("vlroute.native.duckdb")
local problems = require("vlroute.problems")
local secrets = require("vlroute.secrets")
local tables = require("vlroute.tables")

local instance = {}

---@type vlroute.DuckDB?
local database
---@type table<string, {file: string, name: string, is_read_only: boolean}> # by name in lower case
local attached = {}
---@type table<any, true>
local users = {}
---@type table<string, vlroute.Listing>? # by catalog in lower case; any statement may outdate them
local listings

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

---@param name string
---@return string
local function quote(name)
  return '"' .. name:gsub('"', '""') .. '"'
end

---@param sql string
---@return vlroute.Rows?
---@return string? reason
function instance.try(sql)
  listings = nil
  local rows, reason = assert(database):query(sql)
  return rows, reason and secrets.redact(reason)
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

---DDL is a quarter quicker if it is not handed to another thread and back. A locked configuration stays as it is.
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

---@param user any
---@param env table<string, string>
---@return boolean is_new # to this user
function instance.join(user, env)
  if not database then
    local reason
    database, reason = native.open(libraries(env))
    if not database then
      problems.raise({
        message = "DuckDB's library cannot be loaded: " .. tostring(reason),
        help = "run vlroute-install-duckdb (tools/setup in a checkout), or set VLROUTE_DUCKDB to the path of libduckdb.so",
      })
    end
    instance.query("SET autoinstall_known_extensions = false")
  end
  local is_new = not users[user]
  users[user] = true
  return is_new
end

---The last user to leave frees the files for other processes.
---@param user any
function instance.leave(user)
  users[user] = nil
  if database and not next(users) then
    database:close()
    database, attached, listings = nil, {}, nil
  end
end

---@param file string
function instance.detach(file)
  for key, known in pairs(attached) do
    if known.file == file then
      instance.query("DETACH " .. quote(known.name))
      attached[key] = nil
    end
  end
end

---Makes `name` mean this file, whatever either meant before.
---@param name string
---@param file string # canonical, if it is on disk
---@param is_read_only boolean
---@param options string[]?
function instance.attach(name, file, is_read_only, options)
  local known = attached[name:lower()]
  if known and known.file == file and (is_read_only or not known.is_read_only) then
    return
  end
  instance.detach(file)
  instance.detach(known and known.file or file)
  options = tables.extend({ is_read_only and "READ_ONLY" or nil }, options or {})
  instance.query(
    ("ATTACH '%s' AS %s%s"):format(
      file:gsub("'", "''"),
      quote(name),
      options[1] and " (" .. table.concat(options, ", ") .. ")" or ""
    )
  )
  attached[name:lower()] = { file = file, name = name, is_read_only = is_read_only }
end

---@param catalog string # one that is attached
---@return vlroute.Listing
function instance.listing(catalog)
  if not listings then
    local found = {}
    for _, row in ipairs(instance.query("SELECT database_name, schema_name FROM duckdb_schemas()")) do
      local key = row[1]:lower()
      found[key] = found[key] or { schemas = {}, objects = {} }
      table.insert(found[key].schemas, row[2])
    end
    local rows = instance.query([[
      SELECT database_name, schema_name, table_name, 'table', comment, NULL FROM duckdb_tables() UNION ALL
      SELECT database_name, schema_name, view_name, 'view', comment, sql FROM duckdb_views() WHERE NOT internal]])
    for _, row in ipairs(rows) do
      local listed = { schema = row[2], name = row[3], type = row[4], comment = row[5] or nil, sql = row[6] or nil }
      table.insert(found[row[1]:lower()].objects, listed)
    end
    listings = found
  end
  return listings[catalog:lower()]
end

return instance
