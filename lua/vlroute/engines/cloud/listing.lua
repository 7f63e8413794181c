-- What the cloud engines share in reading their information schemas.
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")

local listing = {}

---@class vlroute.Listed
---@field is_recent true? # it was changed in the last minutes

---@param text (string|false)?
---@return string?
local function unless_empty(text)
  return text ~= "" and text or nil
end

---@param name string
---@param type string|false
---@param comment string|false
---@return vlroute.Column
function listing.column(name, type, comment)
  return { name = name, type = type or "", comment = unless_empty(comment) }
end

---@param object_rows vlroute.Rows # schema, name, type, comment, definition, and perhaps `is_recent`
---@param column_rows vlroute.Rows # schema, table, position, name, type, comment; in any order
---@return vlroute.Listed[]
function listing.objects(object_rows, column_rows)
  local columns = {}
  table.sort(column_rows, function(a, b)
    return (tonumber(a[3]) or 0) < (tonumber(b[3]) or 0)
  end)
  for _, row in ipairs(column_rows) do
    tables.add_to(columns, row[1] .. "\0" .. row[2], listing.column(row[4] or "", row[5], row[6]))
  end
  return tables.map(object_rows, function(row)
    return {
      schema = row[1],
      name = row[2],
      type = row[3] == "VIEW" and "view" or "table",
      comment = row[4] or nil,
      sql = unless_empty(row[5]), -- only its owner may see it
      is_recent = row[6] == "true" or nil,
      columns = columns[row[1] .. "\0" .. row[2]],
    }
  end)
end

---An engine that lists all of a catalog's schemas in one query.
---@class vlroute.BulkEngine: vlroute.CloudEngine
---@field is_too_much fun(self, problem: vlroute.Problem): any # the answer would be too large

---Runs queries for all these schemas at once, and by halves if that is too much.
---@param engine vlroute.BulkEngine
---@param templates string[] # in which $information, $catalog and $schemas stand for those
---@param catalog string
---@param schemas string[]
---@return vlroute.Rows[]
function listing.ask(engine, templates, catalog, schemas)
  local function literal(name)
    return engine:literal(resolver.fold(name, engine.facts.compare))
  end
  local values = {
    information = engine:quote(catalog) .. ".information_schema",
    catalog = literal(catalog),
    schemas = schemas[1] and table.concat(tables.map(schemas, literal), ", ") or "NULL",
  }
  local statements = tables.map(templates, function(template)
    return (template:gsub("%$(%l+)", values))
  end)
  local results, fault = problems.try(engine.queries, engine, statements)
  if not fault then
    return results
  elseif #schemas < 2 or not engine:is_too_much(fault) then
    problems.raise(fault)
  end
  local half = #schemas // 2
  results = listing.ask(engine, templates, catalog, tables.slice(schemas, 1, half))
  for i, rows in ipairs(listing.ask(engine, templates, catalog, tables.slice(schemas, half + 1, #schemas))) do
    tables.extend(results[i], rows)
  end
  return results
end

---@param engine vlroute.BulkEngine
---@param templates string[] # the two queries whose rows `listing.objects` takes
---@param catalog string
---@param schemas string[] # all that it has
---@param wanted string[]?
---@return vlroute.Listing
function listing.of_catalog(engine, templates, catalog, schemas, wanted)
  local is_wanted = {}
  for _, schema in ipairs(wanted or {}) do
    is_wanted[resolver.fold(schema, engine.facts.compare)] = true
  end
  local chosen = tables.filter(schemas, function(schema)
    return is_wanted[schema] or not wanted and schema:lower() ~= "information_schema"
  end)
  local results = chosen[1] and listing.ask(engine, templates, catalog, chosen) or { {}, {} }
  return { schemas = schemas, objects = listing.objects(results[1], results[2]) }
end

---Runs queries about objects of one catalog, and sorts their rows by object.
---@param engine vlroute.BulkEngine
---@param templates string[] # each row begins with a schema and a name: '' for a part that its object lacks
---@param objects vlroute.Object[] # views, schemas or the catalog itself
---@return table<string, vlroute.Rows> # by object id
function listing.about(engine, templates, objects)
  local function key_of(schema, name)
    return resolver.fold((schema or "") .. "\n" .. (name or ""), engine.facts.compare)
  end
  local ids, schemas, found, seen = {}, {}, {}, {}
  for _, object in ipairs(objects) do
    ids[key_of(object.schema, object.name)] = object.id
    if object.schema then
      schemas[object.schema] = true
    end
  end
  local results = objects[1] and listing.ask(engine, templates, assert(objects[1].catalog), tables.keys(schemas))
  for _, rows in ipairs(results or {}) do
    for _, row in ipairs(rows) do
      local id = ids[key_of(row[1], row[2])]
      local whole = id and table.concat(tables.map(row, tostring), "\0")
      if id and not seen[whole] then -- each half of the schemas repeats the catalog's own rows
        seen[whole] = true
        tables.add_to(found, id, row)
      end
    end
  end
  return found
end

return listing
