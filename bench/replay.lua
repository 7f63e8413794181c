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

duckdb.join(arg, require("vlroute.native.system").environment())
for _, catalog in ipairs({ "a_physical", "b_physical" }) do
  duckdb.attach(catalog, catalog .. ".duckdb", false)
end
for _, group in ipairs(by_catalog) do
  local catalog = group[1]:match('"(.-)"')
  duckdb.attach(catalog, catalog .. ".duckdb", false)
  duckdb.query("BEGIN; " .. table.concat(group, "; ") .. "; COMMIT")
end
duckdb.leave(arg)
