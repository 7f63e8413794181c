-- A temporary folder in which a spec writes files, runs the real program and looks into DuckDB's files.
--
--   local box = Sandbox.each()      -- within a describe: a fresh folder for each test
--   box:write({ ["config.yaml"] = ... })
--   box:json("apply --yes").actions
local duckdb = require("vlroute.engines.duckdb.instance")
local fs = require("vlroute.base.fs")
local json = require("vlroute.native.json")
local system = require("vlroute.native.system")
local tables = require("vlroute.base.tables")

local Sandbox = {}
Sandbox.__index = Sandbox

Sandbox.PROGRAM = fs.canonical("/proc/self/exe")
Sandbox.ROOT = fs.canonical(".")

local PASSED_ON =
  { "PATH", "VLROUTE_RUNTIME", "LD_LIBRARY_PATH", "VLROUTE_DUCKDB", "ASAN_OPTIONS", "LSAN_OPTIONS", "UBSAN_OPTIONS" }

function Sandbox.quote(word)
  return "'" .. word:gsub("'", "'\\''") .. "'"
end

function Sandbox:reset()
  local maker = assert(io.popen("mktemp -d"))
  self.path = fs.canonical(maker:read("l"))
  maker:close()
  self.env = { HOME = self.path .. "/.home", USER = "tester" }
  for _, name in ipairs(PASSED_ON) do
    self.env[name] = os.getenv(name)
  end
  local own = (os.getenv("HOME") or "") .. "/.local/lib/vlroute/libduckdb.so"
  self.env.VLROUTE_DUCKDB = self.env.VLROUTE_DUCKDB or fs.is_file(own) and own or nil
  return self
end

function Sandbox.new()
  return setmetatable({}, Sandbox):reset()
end

function Sandbox:remove()
  local path = Sandbox.quote(self.path)
  os.execute(("chmod -R u+rwx %s; rm -rf %s"):format(path, path))
end
Sandbox.__close = Sandbox.remove

function Sandbox.each()
  local busted, box = require("busted"), setmetatable({}, Sandbox)
  busted.before_each(function()
    box:reset()
  end)
  busted.after_each(function()
    box:remove()
  end)
  return box
end

function Sandbox:file(name)
  return fs.join(self.path, name)
end

-- Writes files by their paths; false removes one.
function Sandbox:write(files)
  for name, text in pairs(files) do
    if text then
      assert(fs.make_folder(fs.folder(self:file(name))))
      fs.write(self:file(name), text)
    else
      assert(os.remove(self:file(name)))
    end
  end
  return self
end

function Sandbox:read(name)
  return fs.read_bytes(self:file(name))
end

function Sandbox:exists(name)
  return fs.is_file(self:file(name)) or fs.is_folder(self:file(name))
end

-- Replaces the first occurrence of some plain text, which must be there.
function Sandbox:edit(name, old, new)
  local text = self:read(name)
  local first, last = text:find(old, 1, true)
  assert(first, ("%s does not hold %s"):format(name, old))
  return self:write({ [name] = text:sub(1, first - 1) .. new .. text:sub(last + 1) })
end

-- Copies in the contents of a folder, but not what running an example leaves there.
function Sandbox:copy(folder)
  for _, name in ipairs(fs.list(folder)) do
    if not name:find("%.duckdb") and not name:find("%.vlroute/") then
      self:write({ [name] = fs.read_bytes(fs.join(folder, name)) })
    end
  end
  return self
end

-- Runs a shell command here, in which $VLROUTE is the program. Gives its status, `out` and `err`.
function Sandbox:shell(command, env)
  local assignments, errors = { "env -i" }, os.tmpname()
  for name, value in pairs(tables.merge(self.env, { VLROUTE = Sandbox.PROGRAM }, env)) do
    assignments[#assignments + 1] = value and Sandbox.quote(name .. "=" .. value) or nil
  end
  local line = "cd %s && exec %s bash -c %s </dev/null 2>%s"
  local pipe = assert(
    io.popen(line:format(Sandbox.quote(self.path), table.concat(assignments, " "), Sandbox.quote(command), errors))
  )
  local out = pipe:read("a")
  local _, how, code = pipe:close()
  local err = fs.read_bytes(errors)
  os.remove(errors)
  return { status = how == "signal" and 128 + code or code, out = out, err = err }
end

function Sandbox:run(arguments, env)
  return self:shell('exec "$VLROUTE" ' .. arguments, env)
end

local function expect_status(status, arguments, result)
  if
    result.status ~= status
    or result.err:find("stack traceback", 1, true)
    or result.err:find("Sanitizer", 1, true)
  then
    error(
      ("vlroute %s: exit status %d, not %d\n%s%s"):format(arguments, result.status, status, result.out, result.err),
      3
    )
  end
end

-- Runs a command that must succeed.
function Sandbox:ok(arguments, env)
  local result = self:run(arguments, env)
  expect_status(0, arguments, result)
  return result
end

function Sandbox:json(arguments, env)
  return assert(json.decode(self:ok(arguments .. " --format json", env).out))
end

-- Runs a command that must fail with a user's error that holds each of the fragments. Gives standard error.
function Sandbox:fails(arguments, ...)
  local result = self:run(arguments)
  expect_status(1, arguments, result)
  for _, fragment in ipairs({ ... }) do
    if not result.err:find(fragment, 1, true) then
      error(("vlroute %s: the error lacks %q\n%s"):format(arguments, fragment, result.err), 2)
    end
  end
  return result.err
end

-- Runs SQL with every .duckdb file here attached under its stem, and any further files created.
function Sandbox:sql(statement, ...)
  duckdb.join(self, system.environment())
  local ok, rows = pcall(function(...)
    for _, name in ipairs(tables.extend(fs.list(self.path), { ... })) do
      if name:find("%.duckdb$") then
        duckdb.attach(fs.stem(name), self:file(name), false)
      end
    end
    return duckdb.query(statement)
  end, ...)
  duckdb.leave(self)
  return ok and rows or error(tostring(rows), 2)
end

-- The first column of a query's rows.
function Sandbox:column(statement)
  return tables.map(self:sql(statement), function(row)
    return row[1]
  end)
end

-- The names of the published views, or of any others outside vlroute's own schemas.
function Sandbox:views()
  return self:column([[SELECT database_name || '.' || schema_name || '.' || view_name FROM duckdb_views()
    WHERE NOT internal AND schema_name NOT LIKE 'vlroute__%' ORDER BY 1]])
end

-- The names of the tables and views that vlroute has built.
function Sandbox:tables()
  return self:column([[SELECT table_catalog || '.' || table_schema || '.' || table_name FROM information_schema.tables
    WHERE table_schema LIKE 'vlroute__%' ORDER BY 1]])
end

function Sandbox.name(relation)
  return relation and table.concat({ relation.catalog or "", relation.schema or "", relation.name or "" }, ".")
end

-- A result's actions as sorted lines: "build MODEL", "publish VIEW", "demote VIEW".
function Sandbox.actions(result)
  local lines = tables.map(result.actions, function(action)
    return action.op
      .. " "
      .. (Sandbox.name(action.op == "build" and action.model or action.relation) or action.environment)
  end)
  table.sort(lines)
  return lines
end

-- A result's views by their models' names; false for a model without one.
function Sandbox.routes(result)
  local views = {}
  for _, route in ipairs(result.routes) do
    views[Sandbox.name(route.model)] = Sandbox.name(route.view) or false
  end
  return views
end

return Sandbox
