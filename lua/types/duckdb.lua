---@meta vlroute.native.duckdb

---Each value is text, or false for NULL.
---@alias vlroute.Rows any[][]

---@class vlroute.DuckDB
local Database = {}

---Runs one or more statements, and gives the rows of the last.
---@param sql string
---@return vlroute.Rows?
---@return string? reason
function Database:query(sql) end

function Database:close() end

local duckdb = {}

---Starts an instance in memory. Files are attached to it with SQL.
---@param libraries string[] # where to look for libduckdb; only the first call looks
---@return vlroute.DuckDB?
---@return string? reason
function duckdb.open(libraries) end

return duckdb
