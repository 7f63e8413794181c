-- vlroute run interrupt.lua -- SIGNAL POINT COMMAND...
--
-- Runs a command, and sends itself the signal at one point. There is a point before and after each statement
-- that changes anything and each commit to the store. With POINT 0 it only prints how many there were.
local Store = require("vlroute.store")
local instance = require("vlroute.engines.duckdb.instance")
local system = require("vlroute.native.system")

local signal, chosen, reached = arg[1], tonumber(arg[2]), 0

local function point()
  reached = reached + 1
  if reached == chosen then
    -- Unlike os.execute, popen leaves SIGINT deliverable meanwhile.
    io.popen(("kill -%s %d"):format(signal, (system.process()))):close()
  end
end

local function between_points(call, ...)
  point()
  local results = table.pack(call(...))
  point()
  return table.unpack(results, 1, results.n)
end

local function changes_something(sql)
  local is_harmless = sql:find("^%s*SELECT") or sql:find("^USE") or sql:find("^SET") or sql:find("^BEGIN")
  return not is_harmless and not sql:find("^CREATE OR REPLACE TEMP")
end

local try, commit = instance.try, Store.commit
function instance.try(sql)
  if not changes_something(sql) then
    return try(sql)
  end
  return between_points(try, sql)
end
local try_each = instance.try_each
function instance.try_each(queries)
  for _, sql in ipairs(queries) do
    if sql and changes_something(sql) then
      return between_points(try_each, queries)
    end
  end
  return try_each(queries)
end
function Store.commit(...)
  return between_points(commit, ...)
end

local status = require("vlroute").main(table.move(arg, 3, #arg, 1, {}))
io.stderr:write("points: ", reached, "\n")
return status
