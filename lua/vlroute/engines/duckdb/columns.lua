-- The columns of DuckDB's tables and views, which a listing leaves out since most views have no need of them.
local instance = require("vlroute.engines.duckdb.instance")
local tables = require("vlroute.base.tables")

local DESCRIBED_AT_ONCE = 50 -- half the cost of one by one; more are slower to plan

local COPY = [[CREATE OR REPLACE TEMP TABLE vlroute_columns AS
  SELECT database_name, schema_name, table_name, column_index, column_name, data_type, comment FROM duckdb_columns()]]
local OF_TABLES = [[SELECT schema_name, table_name, column_index, column_name, data_type FROM temp.main.vlroute_columns
  WHERE database_name = %s AND schema_name IN (%s)]]
local COMMENTS = [[SELECT schema_name, table_name, column_name, comment FROM temp.main.vlroute_columns
  WHERE database_name = %s AND comment <> '']]
local OF_VIEW = "SELECT %d, column_name, column_type FROM (DESCRIBE SELECT * FROM %s)"

---@type integer? # the instance's `changes`, as of which the copy is true
local copied_at

---@param listed {schema: string, name: string}
---@return string
local function key_of(listed)
  return listed.schema .. "\0" .. listed.name
end

---@param catalog string # as a literal
---@return table<string, table<string, string>> # by key, then by column
local function read_comments(catalog)
  local comments = {}
  for _, row in ipairs(instance.query(COMMENTS:format(catalog))) do
    local key = row[1] .. "\0" .. row[2]
    comments[key] = comments[key] or {}
    comments[key][row[3]] = row[4]
  end
  return comments
end

---@param engine vlroute.DuckDBEngine
---@param catalog string # as a literal
---@param found vlroute.Found[]
local function read_tables(engine, catalog, found)
  local by_key, schemas = {}, {}
  for _, one in ipairs(found) do
    local schema = one.listed.schema
    one.listed.columns = {}
    by_key[key_of(one.listed)], schemas[schema] = one.listed.columns, schemas[schema] or engine:literal(schema)
  end
  for _, row in ipairs(instance.query(OF_TABLES:format(catalog, table.concat(tables.values(schemas), ", ")))) do
    local columns = by_key[row[1] .. "\0" .. row[2]]
    if columns then
      columns[tonumber(row[3])] = { name = row[4], type = row[5] }
    end
  end
end

---DuckDB lists the columns that a view had when it was made, so only binding it tells those that it has now.
---A view that cannot be read is left without any, and spoils no other.
---@param engine vlroute.DuckDBEngine
---@param found vlroute.Found[]
---@param at_once integer
local function describe_views(engine, found, at_once)
  local groups, queries, failed = {}, {}, {}
  for first = 1, #found, at_once do
    local group, selects = tables.slice(found, first, first + at_once - 1), {}
    for i, one in ipairs(group) do
      selects[i] = OF_VIEW:format(i, engine:name(one.object))
    end
    groups[#groups + 1], queries[#queries + 1] = group, table.concat(selects, " UNION ALL ")
  end
  for i, rows in ipairs(instance.try_all(queries)) do
    for _, one in ipairs(groups[i]) do
      one.listed.columns = rows and {} or nil
    end
    for _, row in ipairs(rows or {}) do
      table.insert(groups[i][tonumber(row[1])].listed.columns, { name = row[2], type = row[3] })
    end
    tables.extend(failed, not rows and groups[i][2] and groups[i] or {})
  end
  if failed[1] then
    describe_views(engine, failed, 1)
  end
end

---An object gets all of its columns or none.
---@param engine vlroute.DuckDBEngine
---@param found vlroute.Found[]
---@param are_all_needed boolean
return function(engine, found, are_all_needed)
  if not found[1] or not engine:attach(found[1].object) then
    return
  end
  if copied_at ~= instance.changes then
    instance.query(COPY) -- DuckDB reads every catalog's columns whatever is asked, so one copy serves them all
    copied_at = instance.changes
  end
  local catalog = engine:literal(instance.name_of(assert(found[1].object.catalog)))
  local comments, wanted, seen = read_comments(catalog), { table = {}, view = {} }, {}
  for _, one in ipairs((are_all_needed or next(comments)) and found or {}) do
    if not seen[one.listed] and (are_all_needed or comments[key_of(one.listed)]) then
      seen[one.listed] = true
      table.insert(wanted[one.listed.type], one)
    end
  end
  if wanted.table[1] then
    read_tables(engine, catalog, wanted.table)
  end
  if wanted.view[1] then
    engine:attach_all({ found[1].object })
    describe_views(engine, wanted.view, DESCRIBED_AT_ONCE)
  end
  for listed in pairs(seen) do
    local by_name = comments[key_of(listed)]
    for _, column in ipairs(by_name and listed.columns or {}) do
      column.comment = by_name[column.name]
    end
  end
end
