-- The columns of DuckDB's tables and views, which a listing leaves out since most views have no need of them.
local instance = require("vlroute.engines.duckdb.instance")
local tables = require("vlroute.base.tables")

local DESCRIBED_AT_ONCE = 50 -- half the cost of one by one; more are slower to plan

local OF_TABLES = [[SELECT schema_name, table_name, column_index, column_name, data_type FROM duckdb_columns()
  WHERE database_name = %s AND schema_name IN (%s)]]
local OF_VIEW = "SELECT %d, column_name, column_type FROM (DESCRIBE SELECT * FROM %s)"

---@param listed {schema: string, name: string}
---@return string
local function key_of(listed)
  return listed.schema .. "\0" .. listed.name
end

---@param engine vlroute.DuckDBEngine
---@param found vlroute.Found[]
local function read_tables(engine, found)
  local by_key, schemas = {}, {}
  for _, one in ipairs(found) do
    one.listed.columns = {}
    by_key[key_of(one.listed)] = one.listed.columns
    schemas[one.listed.schema] = engine:literal(one.listed.schema)
  end
  local catalog = engine:literal(instance.name_of(assert(found[1].object.catalog)))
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
local function describe_views(engine, found)
  local selects = {}
  for i, one in ipairs(found) do
    selects[i] = OF_VIEW:format(i, engine:name(one.object))
  end
  local rows = instance.try(table.concat(selects, " UNION ALL "))
  for _, one in ipairs(found) do
    one.listed.columns = rows and {}
    if not rows and found[2] then
      describe_views(engine, { one })
    end
  end
  for _, row in ipairs(rows or {}) do
    table.insert(found[tonumber(row[1])].listed.columns, { name = row[2], type = row[3] })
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
  local comments = instance.column_comments(assert(found[1].object.catalog))
  local wanted, seen = { table = {}, view = {} }, {}
  for _, one in ipairs((are_all_needed or next(comments)) and found or {}) do
    if not seen[one.listed] and (are_all_needed or comments[key_of(one.listed)]) then
      seen[one.listed] = true
      table.insert(wanted[one.listed.type], one)
    end
  end
  if wanted.table[1] then
    read_tables(engine, wanted.table)
  end
  if wanted.view[1] then
    engine:attach_all({ found[1].object })
    local _ <close> = instance.on_one_thread()
    for first = 1, #wanted.view, DESCRIBED_AT_ONCE do
      describe_views(engine, tables.slice(wanted.view, first, first + DESCRIBED_AT_ONCE - 1))
    end
  end
  for listed in pairs(seen) do
    local by_name = comments[key_of(listed)]
    for _, column in ipairs(by_name and listed.columns or {}) do
      column.comment = by_name[column.name]
    end
  end
end
