-- Lists a catalog in bulk from its information schema.
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")

local listing = {}

---@param object_rows vlroute.Rows # schema, name, type, comment, definition
---@param column_rows vlroute.Rows # schema, table, position, name, type; in any order
---@return vlroute.Listed[]
function listing.objects(object_rows, column_rows)
  local columns = {}
  table.sort(column_rows, function(a, b)
    return (tonumber(a[3]) or 0) < (tonumber(b[3]) or 0)
  end)
  for _, row in ipairs(column_rows) do
    tables.add_to(columns, row[1] .. "\0" .. row[2], { name = row[4], type = row[5] or "" })
  end
  return tables.map(object_rows, function(row)
    return {
      schema = row[1],
      name = row[2],
      type = row[3] == "VIEW" and "view" or "table",
      comment = row[4] or nil,
      sql = row[5] ~= "" and row[5] or nil, -- only its owner may see it
      columns = columns[row[1] .. "\0" .. row[2]],
    }
  end)
end

---How an engine whose catalogs each have an information schema differs from another.
---@class vlroute.InformationSchema
---@field type_column string # of its `columns`
---@field missing_codes table<string, true> # of the errors which say that the catalog is not there
---@field is_too_much fun(problem: vlroute.Problem): any # the answer would be too large

local OBJECTS = "SELECT t.table_schema, t.table_name, t.table_type, t.comment, v.view_definition "
  .. "FROM %s.tables t LEFT JOIN %s.views v ON v.table_schema = t.table_schema AND v.table_name = t.table_name "
  .. "AND v.table_schema IN (%s) WHERE t.table_schema IN (%s)"
local COLUMNS = "SELECT table_schema, table_name, ordinal_position, column_name, %s "
  .. "FROM %s.columns WHERE table_schema IN (%s)"

---Asks for all these schemas at once, and by halves if that is too much.
---@param engine vlroute.CloudEngine
---@param traits vlroute.InformationSchema
---@param information string
---@param schemas string[] # as literals
---@return vlroute.Listed[]
local function objects_in(engine, traits, information, schemas)
  local names = table.concat(schemas, ", ")
  local results, fault = problems.try(engine.queries, engine, {
    OBJECTS:format(information, information, names, names),
    COLUMNS:format(traits.type_column, information, names),
  })
  if not fault then
    return listing.objects(results[1], results[2])
  elseif #schemas == 1 or not traits.is_too_much(fault) then
    problems.raise(fault)
  end
  local half = #schemas // 2
  return tables.extend(
    objects_in(engine, traits, information, tables.slice(schemas, 1, half)),
    objects_in(engine, traits, information, tables.slice(schemas, half + 1, #schemas))
  )
end

---@param engine vlroute.CloudEngine
---@param traits vlroute.InformationSchema
---@param catalog string
---@param wanted string[]?
---@return vlroute.Listing?
function listing.of_catalog(engine, traits, catalog, wanted)
  local information = engine:quote(catalog) .. ".information_schema"
  local rows, fault = problems.try(engine.query, engine, ("SELECT schema_name FROM %s.schemata"):format(information))
  if fault then
    return not traits.missing_codes[fault.code] and problems.raise(fault) or nil
  end
  local is_wanted, schemas, literals = {}, {}, {}
  for _, schema in ipairs(wanted or {}) do
    is_wanted[resolver.fold(schema, engine.facts.compare)] = true
  end
  for i, row in ipairs(rows) do
    schemas[i] = row[1]
    if is_wanted[row[1]] or not wanted and row[1]:lower() ~= "information_schema" then
      literals[#literals + 1] = engine:literal(row[1])
    end
  end
  return { schemas = schemas, objects = literals[1] and objects_in(engine, traits, information, literals) or {} }
end

return listing
