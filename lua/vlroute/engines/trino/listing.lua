-- Lists a Trino catalog in two rounds of queries: its schemas, and then all that is in those wanted.
local problems = require("vlroute.problems")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.tables")

-- Given more schemas than 100, Trino reads the whole catalog; and each one is a stage of the query for comments.
local SCHEMAS_PER_QUERY = 25

local SCHEMAS = "SELECT schema_name FROM %s.information_schema.schemata"
local REPLACERS = "SELECT catalog_name FROM system.metadata.catalogs"
  .. " WHERE connector_name = 'iceberg' AND TRY_CAST(split_part(version(), '-', 1) AS integer) >= 431"
local COMMENTS = "SELECT schema_name, table_name, comment FROM system.metadata.table_comments"
  .. " WHERE catalog_name = %s AND schema_name = %s"

---What is read from information_schema after each row's schema and name, and how a row adds to its object.
---@type {from: string, columns: string, add: fun(object: vlroute.Listed, row: any[])}[]
local PARTS = {
  {
    from = "tables",
    columns = "table_type",
    add = function(object, row)
      object.type = row[3] == "VIEW" and "view" or "table"
    end,
  },
  {
    from = "views",
    columns = "view_definition",
    add = function(object, row)
      object.type, object.sql = "view", row[3] or nil
    end,
  },
  {
    from = "columns",
    columns = "ordinal_position, column_name, data_type",
    add = function(object, row)
      object.columns = object.columns or {}
      object.columns[tonumber(row[3])] = { name = row[4], type = row[5] }
    end,
  },
}

---@param object vlroute.Listed
---@param row any[]
local function add_comment(object, row)
  object.comment = row[3] or nil
end

---@param engine vlroute.TrinoEngine
---@param catalog string
---@param schemas string[]
---@return {sql: string, add: fun(object: vlroute.Listed, row: any[])}[]
local function queries_for(engine, catalog, schemas)
  local queries = {}
  for first = 1, #schemas, SCHEMAS_PER_QUERY do
    local names, comments = {}, {}
    for i = first, math.min(first + SCHEMAS_PER_QUERY - 1, #schemas) do
      names[#names + 1] = engine:literal(schemas[i])
      -- This table narrows its search for one schema, but not for a list of them.
      comments[#comments + 1] = COMMENTS:format(engine:literal(catalog), names[#names])
    end
    for _, part in ipairs(PARTS) do
      local sql = "SELECT table_schema, table_name, %s FROM %s.information_schema.%s WHERE table_schema IN (%s)"
      sql = sql:format(part.columns, engine:quote(catalog), part.from, table.concat(names, ", "))
      queries[#queries + 1] = { sql = sql, add = part.add }
    end
    queries[#queries + 1] = { sql = table.concat(comments, "\nUNION ALL "), add = add_comment }
  end
  return queries
end

---@param engine vlroute.TrinoEngine
---@param catalog string
---@param schemas string[]
---@return vlroute.Listed[]
local function objects_in(engine, catalog, schemas)
  local queries, by_key, objects = queries_for(engine, catalog, schemas), {}, {}
  local results = engine:queries(tables.map(queries, function(query)
    return query.sql
  end))
  for i, query in ipairs(queries) do
    for _, row in ipairs(results[i]) do
      local key = row[1] .. "\0" .. row[2]
      if not by_key[key] then
        by_key[key] = { schema = row[1], name = row[2], type = "table" }
        objects[#objects + 1] = by_key[key]
      end
      query.add(by_key[key], row)
    end
  end
  return objects
end

---@param rows vlroute.Rows
---@return string[]
local function names_in(rows)
  return tables.map(rows, function(row)
    return row[1]
  end)
end

---The first listing also teaches the engine which catalogs can replace a table.
---@param engine vlroute.TrinoEngine
---@param catalog string # in lower case
---@param wanted string[]?
---@return vlroute.Listing?
return function(engine, catalog, wanted)
  local report, queries = problems.report(), { SCHEMAS:format(engine:quote(catalog)) }
  if not engine.replaces_tables and not engine.is_read_only then
    queries[2] = REPLACERS
  end
  local results = report:attempt(engine.queries, engine, queries)
  if not results then
    return report.errors[1].code ~= "CATALOG_NOT_FOUND" and report:raise() or nil
  elseif results[2] then
    engine.replaces_tables = tables.set(names_in(results[2]))
  end
  local schemas = names_in(results[1])
  local is_wanted = tables.set(tables.map(wanted or schemas, function(schema)
    return resolver.fold(schema, "lower")
  end))
  local searched = tables.filter(schemas, function(schema)
    return is_wanted[schema] and schema ~= "information_schema"
  end)
  return { schemas = schemas, objects = objects_in(engine, catalog, searched) }
end
