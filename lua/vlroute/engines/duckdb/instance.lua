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
---@type table<string, {file: string, name: string, is_read_only: boolean}> # by name in lower case
local attached = {}
---@type table<any, true>
local users = {}
---@type table<string, table<string, table<string, string>>>? # of columns, by catalog in lower case; any statement may outdate them
local comments

local DIALECT = dialects.get("duckdb")
local SCHEMAS = "SELECT database_name, schema_name FROM duckdb_schemas() WHERE database_name IN (%s)"
local OBJECTS = [[
  SELECT database_name, schema_name, table_name, 'table', comment, NULL FROM duckdb_tables() WHERE database_name IN (%s)
  UNION ALL
  SELECT database_name, schema_name, view_name, 'view', comment, sql FROM duckdb_views() WHERE database_name IN (%s)
    AND NOT internal]]
local COMMENTS = [[SELECT database_name, schema_name, table_name, column_name, comment FROM duckdb_columns()
  WHERE comment <> '']]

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
---@return vlroute.Rows?
---@return string? reason
function instance.try(sql)
  comments = nil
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

---Runs a statement made of a connection's settings, which may hold a password.
---@param sql string
function instance.configure(sql)
  local _, fault = problems.try(instance.query, sql)
  if fault then
    fault.message = secrets.within(sql) and secrets.withhold(fault.message) or fault.message
    problems.raise(fault)
  end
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
    database, attached, comments = nil, {}, nil
  end
end

---@param file string
function instance.detach(file)
  for key, known in pairs(attached) do
    if known.file == file then
      instance.query("DETACH " .. dialects.quote(DIALECT, known.name))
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
  options = tables.join(is_read_only and { "READ_ONLY" } or {}, options or {})
  local with = options[1] and " (" .. table.concat(options, ", ") .. ")" or ""
  instance.configure(("ATTACH %s AS %s%s"):format(dialects.literal(DIALECT, file), dialects.quote(DIALECT, name), with))
  attached[name:lower()] = { file = file, name = name, is_read_only = is_read_only }
end

---@param catalogs string[] # that are attached, in lower case
---@return table<string, vlroute.Listing>
function instance.list(catalogs)
  local found, literals = {}, {}
  for i, catalog in ipairs(catalogs) do
    found[catalog] = { schemas = {}, objects = {} }
    literals[i] = dialects.literal(DIALECT, attached[catalog].name)
  end
  local names = table.concat(literals, ", ")
  for _, row in ipairs(instance.query(SCHEMAS:format(names))) do
    table.insert(found[row[1]:lower()].schemas, row[2])
  end
  for _, row in ipairs(instance.query(OBJECTS:format(names, names))) do
    local listed = { schema = row[2], name = row[3], type = row[4], comment = row[5] or nil, sql = row[6] or nil }
    table.insert(found[row[1]:lower()].objects, listed)
  end
  return found
end

---@param catalog string # one that is attached
---@return string # its name, in the case in which DuckDB lists it
function instance.name_of(catalog)
  return attached[catalog:lower()].name
end

---One query serves all catalogs, since DuckDB reads them all for it.
---@param catalog string # one that is attached
---@return table<string, table<string, string>> # by schema and name with a zero byte between, then by column
function instance.column_comments(catalog)
  if not comments then
    local found = {}
    for _, row in ipairs(instance.query(COMMENTS)) do
      local objects, key = found[row[1]:lower()] or {}, row[2] .. "\0" .. row[3]
      found[row[1]:lower()], objects[key] = objects, objects[key] or {}
      objects[key][row[4]] = row[5]
    end
    comments = found
  end
  return comments[catalog:lower()] or {}
end

return instance
