-- Lists Trino's catalogs in two rounds of queries, each for all catalogs at once: their schemas,
-- and then all that is in those wanted.
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")
local tasks = require("vlroute.engines.http.tasks")

-- Given more schemas than 100, Trino reads the whole catalog; and each one is a stage of the query for comments.
local SCHEMAS_PER_QUERY = 25
local MOST_LOOKUPS = 100 -- given names, Trino looks for each in each schema, and gives that up after finding so many

local SCHEMAS = "SELECT schema_name FROM %s.information_schema.schemata"
local INFORMATION = "SELECT %s FROM %s.information_schema.%s WHERE table_schema IN (%s)"
local COMMENTS = "SELECT schema_name, table_name, comment FROM system.metadata.table_comments"
  .. " WHERE catalog_name = %s AND schema_name = %s"

---One thing to learn of each object. Its query's rows start with a schema and a name.
---@class vlroute.TrinoPart
---@field sql fun(engine: vlroute.Engine, catalog: string, schemas: string[]): string # the schemas are literals
---@field add fun(object: vlroute.Listed, row: any[])

---@param from string
---@param columns string[] # beside the schema and the name
---@return fun(engine: vlroute.Engine, catalog: string, schemas: string[]): string
local function information(from, columns)
  local selected = table.concat(tables.join({ "table_schema", "table_name" }, columns), ", ")
  return function(engine, catalog, schemas)
    return INFORMATION:format(selected, engine:quote(catalog), from, table.concat(schemas, ", "))
  end
end

---@type vlroute.TrinoPart
local COLUMNS = {
  sql = information("columns", { "ordinal_position", "column_name", "data_type", "comment" }),
  add = function(object, row)
    object.columns = object.columns or {}
    object.columns[tonumber(row[3])] = { name = row[4], type = row[5], comment = row[6] or nil }
  end,
}

---Only this has the tables that Trino cannot open. Asking it for their types would have it read each view again.
---@type vlroute.TrinoPart
local NAMES = { sql = information("tables", {}), add = function() end }

---@type vlroute.TrinoPart[]
local OF_SOURCES = { COLUMNS, NAMES }

---@type vlroute.TrinoPart[]
local BRIEF = {
  COLUMNS,
  {
    sql = information("tables", { "table_type" }),
    add = function(object, row)
      object.type = row[3] == "VIEW" and "view" or "table"
    end,
  },
}

---@type vlroute.TrinoPart[]
local FULL = {
  COLUMNS,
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
  {
    sql = information("views", { "view_definition" }),
    add = function(object, row)
      object.type, object.sql = "view", row[3] or nil
    end,
  },
  NAMES,
}

---@class vlroute.TrinoQuery
---@field request vlroute.ListingRequest
---@field sql string
---@field narrowed string? # gives all of it that is wanted, for less
---@field part vlroute.TrinoPart?
---@field rows vlroute.Rows?

---A query that fails spoils only its own catalog's listing.
---@param engine vlroute.TrinoEngine
---@param queries vlroute.TrinoQuery[]
local function ask(engine, queries)
  tasks.each(queries, engine:width(), function(query)
    local request = query.request
    if query.narrowed and not request.fault then -- it fails on a table that Trino cannot open, which `sql` passes over
      query.rows = problems.try(engine.query, engine, query.narrowed)
    end
    if not query.rows and not request.fault then
      local rows, fault = problems.try(engine.query, engine, query.sql)
      query.rows, request.fault = rows, request.fault or fault
    end
  end)
end

---@param request vlroute.ListingRequest
---@return string
local function catalog_of(request)
  return resolver.fold(assert(request.catalog.catalog), "lower")
end

---Trino opens each table to learn its columns, and a schema may hold thousands beside the few that are wanted.
---@param request vlroute.ListingRequest
---@param schemas string[]
---@return string[]? # the names of those in these schemas, as literals; nil unless it is cheaper to name them
local function few_names(request, schemas)
  local is_searched, names = tables.set(schemas), {}
  for _, object in ipairs(request.objects or {}) do
    if is_searched[resolver.fold(object.schema, "lower")] then
      if object.name:find('["$]') then -- looked up alone, such a name can mean something other than in a listing
        return nil
      end
      names[request.engine:literal(resolver.fold(object.name, "lower"))] = true
    end
  end
  local literals = tables.keys(names)
  return request.objects and #literals * #schemas <= MOST_LOOKUPS and literals or nil
end

---@param request vlroute.ListingRequest
---@return vlroute.TrinoPart[]
local function parts_of(request)
  return request.is_brief and (request.objects and OF_SOURCES or BRIEF) or FULL
end

---@param request vlroute.ListingRequest
---@param schemas string[] # all that its catalog has
---@return vlroute.TrinoQuery[]
local function queries_for(request, schemas)
  local engine, queries = request.engine, {}
  local is_wanted = tables.set(tables.map(request.schemas or schemas, function(schema)
    return resolver.fold(schema, "lower")
  end))
  local searched = tables.filter(schemas, function(schema)
    return is_wanted[schema] and schema ~= "information_schema"
  end)
  for first = 1, #searched, SCHEMAS_PER_QUERY do
    local some = tables.slice(searched, first, first + SCHEMAS_PER_QUERY - 1)
    local literals = tables.map(some, function(schema)
      return engine:literal(schema)
    end)
    for _, part in ipairs(parts_of(request)) do
      local sql, names = part.sql(engine, catalog_of(request), literals), part == COLUMNS and few_names(request, some)
      if not names or names[1] then
        local narrowed = names and ("%s AND table_name IN (%s)"):format(sql, table.concat(names, ", ")) or nil
        table.insert(queries, { request = request, part = part, sql = sql, narrowed = narrowed })
      end
    end
  end
  return queries
end

---@param queries vlroute.TrinoQuery[] # about one catalog, and answered
---@return vlroute.Listed[]
local function objects_of(queries)
  local by_key, objects = {}, {}
  for _, query in ipairs(queries) do
    for _, row in ipairs(query.rows) do
      local key = row[1] .. "\0" .. row[2]
      if not by_key[key] then
        by_key[key] = { schema = row[1], name = row[2], type = "table" }
        objects[#objects + 1] = by_key[key]
      end
      query.part.add(by_key[key], row)
    end
  end
  return objects
end

---@param engine vlroute.TrinoEngine
---@param requests vlroute.ListingRequest[]
return function(engine, requests)
  local first_round = tables.map(requests, function(request)
    return { request = request, sql = SCHEMAS:format(engine:quote(catalog_of(request))) }
  end)
  ask(engine, first_round)
  local second_round, found = {}, {}
  for _, query in ipairs(first_round) do
    local request = query.request
    if query.rows then
      local schemas = tables.map(query.rows, function(row)
        return row[1]
      end)
      found[request] = { schemas = schemas, queries = queries_for(request, schemas) }
      tables.extend(second_round, found[request].queries)
    elseif request.fault.code == "CATALOG_NOT_FOUND" then
      request.fault = nil
    end
  end
  ask(engine, second_round)
  for request, of_catalog in pairs(found) do
    if not request.fault then
      request.listing = { schemas = of_catalog.schemas, objects = objects_of(of_catalog.queries) }
    end
  end
end
