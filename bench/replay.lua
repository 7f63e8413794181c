-- vlroute run replay.lua FILE: DuckDB alone on the statements of `plan --format sql`, one transaction for each catalog.
local duckdb = require("vlroute.engines.duckdb.instance")
local fs = require("vlroute.base.fs")
local tables = require("vlroute.base.tables")

local statements = {}
for statement in fs.read(arg[1]):gsub("%-%- gateway[^\n]*\n", ""):gmatch("(.-);\n") do
  statements[#statements + 1] = statement
end
local by_catalog = tables.group(statements, function(statement)
  return statement:match('"(.-)"')
end)

local database = duckdb.open(require("vlroute.native.system").environment())
local ATTACH = "ATTACH IF NOT EXISTS '%s.duckdb';"
assert(database:query(ATTACH:format("a_physical") .. ATTACH:format("b_physical")))
for _, group in ipairs(by_catalog) do
  assert(database:query(ATTACH:format(group[1]:match('"(.-)"'))))
  assert(database:query("BEGIN; " .. table.concat(group, "; ") .. "; COMMIT"))
end
database:close()
