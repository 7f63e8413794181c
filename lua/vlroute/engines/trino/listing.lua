-- Lists a Trino catalog in two rounds of queries: its schemas, and then all that is in those wanted.
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")
local tasks = require("vlroute.engines.http.tasks")

local listing = {}

---@alias vlroute.TrinoSchemas {rows: vlroute.Rows, fault: vlroute.Problem?}

-- Given more schemas than 100, Trino reads the whole catalog; and each one is a stage of the query for comments.
local SCHEMAS_PER_QUERY = 25

local SCHEMAS = "SELECT schema_name FROM %s.information_schema.schemata"
local INFORMATION = "SELECT table_schema, table_name, %s FROM %s.information_schema.%s WHERE table_schema IN (%s)"
local COMMENTS = "SELECT schema_name, table_name, comment FROM system.metadata.table_comments"
  .. " WHERE catalog_name = %s AND schema_name = %s"

---One thing to learn of each object. Its query's rows start with a schema and a name.
---@class vlroute.TrinoPart
---@field sql fun(engine: vlroute.Engine, catalog: string, schemas: string[]): string # the schemas are literals
---@field add fun(object: vlroute.Listed, row: any[])

---@param from string
---@param columns string
---@return fun(engine: vlroute.Engine, catalog: string, schemas: string[]): string
local function information(from, columns)
  return function(engine, catalog, schemas)
    return INFORMATION:format(columns, engine:quote(catalog), from, table.concat(schemas, ", "))
  end
end

---@type vlroute.TrinoPart[]
local BRIEF = {
  {
    sql = information("tables", "table_type"),
    add = function(object, row)
      object.type = row[3] == "VIEW" and "view" or "table"
    end,
  },
  {
    sql = information("columns", "ordinal_position, column_name, data_type, comment"),
    add = function(object, row)
      object.columns = object.columns or {}
      object.columns[tonumber(row[3])] = { name = row[4], type = row[5], comment = row[6] or nil }
    end,
  },
}

---@type vlroute.TrinoPart[]
local FULL = tables.join(BRIEF, {
  {
    sql = information("views", "view_definition"),
    add = function(object, row)
      object.type, object.sql = "view", row[3] or nil
    end,
  },
  {
    -- This table narrows its search for one schema, but not for a list of them.
    sql = function(engine, catalog, schemas)
      local selects = tables.map(schemas, function(schema)
        return COMMENTS:format(engine:literal(catalog), schema)
      end)
      return table.concat(selects, "\nUNION ALL ")
    end,
    add = function(object, row)
      object.comment = row[3] or nil
    end,
  },
})

---@param engine vlroute.TrinoEngine
---@param catalog string
---@param schemas string[]
---@param parts vlroute.TrinoPart[]
---@return vlroute.Listed[]
local function objects_in(engine, catalog, schemas, parts)
  local queries, part_of, by_key, objects = {}, {}, {}, {}
  for first = 1, #schemas, SCHEMAS_PER_QUERY do
    local literals = {}
    for i = first, math.min(first + SCHEMAS_PER_QUERY - 1, #schemas) do
      table.insert(literals, engine:literal(schemas[i]))
    end
    for _, part in ipairs(parts) do
      table.insert(queries, part.sql(engine, catalog, literals))
      table.insert(part_of, part)
    end
  end
  for i, rows in ipairs(engine:queries(queries)) do
    for _, row in ipairs(rows) do
      local key = row[1] .. "\0" .. row[2]
      if not by_key[key] then
        by_key[key] = { schema = row[1], name = row[2], type = "table" }
        objects[#objects + 1] = by_key[key]
      end
      part_of[i].add(by_key[key], row)
    end
  end
  return objects
end

---Asks several catalogs for their schemas at once. Each answer holds its own fault, if it has one.
---@param engine vlroute.TrinoEngine
---@param catalogs string[]
---@return table<string, vlroute.TrinoSchemas> # by catalog
function listing.schemas(engine, catalogs)
  local answers = {}
  tasks.each(catalogs, engine:width(), function(catalog)
    local rows, fault = problems.try(engine.query, engine, SCHEMAS:format(engine:quote(catalog)))
    answers[catalog] = { rows = rows, fault = fault }
  end)
  return answers
end

---@param engine vlroute.TrinoEngine
---@param catalog string # in lower case
---@param answer vlroute.TrinoSchemas
---@param wanted string[]?
---@param is_brief boolean?
---@return vlroute.Listing?
function listing.complete(engine, catalog, answer, wanted, is_brief)
  if answer.fault then
    return answer.fault.code ~= "CATALOG_NOT_FOUND" and problems.raise(answer.fault) or nil
  end
  local schemas = tables.map(answer.rows, function(row)
    return row[1]
  end)
  local is_wanted = tables.set(tables.map(wanted or schemas, function(schema)
    return resolver.fold(schema, "lower")
  end))
  local searched = tables.filter(schemas, function(schema)
    return is_wanted[schema] and schema ~= "information_schema"
  end)
  return { schemas = schemas, objects = objects_in(engine, catalog, searched, is_brief and BRIEF or FULL) }
end

return listing
