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

---Runs each query on the connection of its number, on as many threads as there are cores. `query` uses the first.
---@param queries (string|false)[] # at most `duckdb.connections`
---@return (vlroute.Rows|string)[] # for each but those that are false, its rows or why it failed
function Database:query_each(queries) end

function Database:close() end

---@class vlroute.DuckDBLibrary
---@field connections integer # that a database can have
local duckdb = {}

---Starts an instance in memory. Files are attached to it with SQL.
---@param libraries string[] # where to look for libduckdb; only the first call looks
---@return vlroute.DuckDB?
---@return string? reason
function duckdb.open(libraries) end

return duckdb
