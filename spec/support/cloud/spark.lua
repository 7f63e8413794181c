-- Passes the Databricks stand-in's statements on to Apache Spark, whose rows and refusals are then the answers.
-- The stand-in still runs each of them, since it alone has Unity Catalog's grants and tags.
local Sandbox = require("spec.support.sandbox")
local json = require("vlroute.native.json")
local socket = require("socket")
local tables = require("vlroute.base.tables")

local function start(python, folder)
  local command = ("%s spec/independent/spark.py %s </dev/null 2>>%s &"):format(
    Sandbox.quote(python),
    Sandbox.quote(folder .. "/warehouse"),
    Sandbox.quote(folder .. "/spark.log")
  )
  local pipe = assert(io.popen(command))
  local port = assert(pipe:read("n"), "Spark did not start; see spark.log in " .. folder)
  local connection = assert(socket.connect("127.0.0.1", port))
  return function(order)
    assert(pipe and connection:send(json.encode(order) .. "\n"))
    return json.decode((assert(connection:receive())))
  end
end

-- Spark has its own rows for schemas, tables, views and columns, unless a spec has asked for those to lag.
local function information_for(warehouse, sql)
  local views = {}
  for view in sql:gmatch("system%.information_schema%.([%w_]+)") do
    local names, rows = warehouse:information(view, "all")
    views[view] = { names = names, rows = rows, is_binding = warehouse.options.is_lagging or false }
  end
  return views
end

-- The words that say what kind of statement this is.
local function kind_of(sql)
  local words = sql:gsub("\\.", ""):gsub("%b``", ""):gsub("%b''", ""):gsub("[%s.]+", " ")
  return words:match("^SELECT") and (sql:find("information_schema") and "SELECT (information schema)" or "SELECT")
    or words:match("^([%u ]-) AS ")
    or words:match("^[%u ]*%f[%A]")
    or words
end

-- Each statement leaves a line in `folder`/statements: what became of it, and its kind.
return function(warehouse, python, folder)
  local ask, execute, reset = start(python, folder), warehouse.execute, warehouse.reset
  local log = assert(io.open(folder .. "/statements", "a"))

  function warehouse:reset(catalogs)
    reset(self, catalogs)
    ask({ catalogs = catalogs })
  end

  function warehouse:execute(sql, session)
    local rows, fault = execute(self, sql, session)
    local answer = ask({ sql = session.as_sent, catalog = session.catalog, information = information_for(self, sql) })
    local how = answer.how
    if answer.error then
      how = (fault and "refused by both: " or "refused by Spark alone: ") .. tostring(answer.error:match("%[([%u_]+)"))
    elseif fault and answer.rows then
      how = "refused by the stand-in alone"
    end
    log:write(how, "\t", kind_of(sql):match("^(.-) *$"), "\n"):flush()
    if answer.error then
      return nil, { kind = "failed", message = answer.error }
    end
    return not fault and tables.join(answer.rows or rows) or nil, fault
  end
end
