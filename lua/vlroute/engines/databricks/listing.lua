-- Lists a catalog through the system catalog's information schema: a renamed catalog's own one has been known to break.
local listing = require("vlroute.engines.cloud.listing")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")

local SCHEMAS = "SELECT s.schema_name FROM system.information_schema.catalogs c "
  .. "LEFT JOIN system.information_schema.schemata s ON s.catalog_name = c.catalog_name WHERE c.catalog_name = $catalog"
local CONTENTS = {
  "SELECT t.table_schema, t.table_name, t.table_type, t.comment, v.view_definition "
    .. "FROM system.information_schema.tables t LEFT JOIN system.information_schema.views v "
    .. "ON v.table_schema = t.table_schema AND v.table_name = t.table_name AND v.table_catalog = $catalog "
    .. "AND v.table_schema IN ($schemas) WHERE t.table_catalog = $catalog AND t.table_schema IN ($schemas)",
  "SELECT table_schema, table_name, ordinal_position, column_name, full_data_type, comment "
    .. "FROM system.information_schema.columns WHERE table_catalog = $catalog AND table_schema IN ($schemas)",
}

---The information schema's columns can lag behind a build, so a table that was just built is asked for its own.
---@param engine vlroute.DatabricksEngine
---@param catalog string
---@param objects vlroute.Listed[]
local function refresh_columns(engine, catalog, objects)
  local fresh = tables.filter(engine.built and objects or {}, function(listed)
    return engine.built[resolver.key(catalog, listed.schema, listed.name, "lower")]
  end)
  local results = engine:queries(tables.map(fresh, function(listed)
    return "DESCRIBE TABLE " .. engine:name({ catalog = catalog, schema = listed.schema, name = listed.name })
  end))
  for i, listed in ipairs(fresh) do
    local columns = {}
    for j, row in ipairs(results[i]) do
      if (row[2] or "") == "" then -- a heading or a gap, after which come partitions and the like
        break
      end
      -- DESCRIBE shortens a wide struct's type, and a mark must hold what later listings give.
      local known = (listed.columns or {})[j] or {}
      local type = known.name == row[1] and row[2]:find(" more fields?>") and known.type or row[2]
      columns[j] = listing.column(row[1] or "", type, row[3])
    end
    listed.columns = columns
  end
end

---@param engine vlroute.DatabricksEngine
---@param catalog string
---@param wanted string[]?
---@return vlroute.Listing?
return function(engine, catalog, wanted)
  local rows = listing.ask(engine, { SCHEMAS }, catalog, {})[1]
  if not rows[1] then
    return nil
  end
  local schemas = tables.map(rows, function(row)
    return row[1] or nil
  end)
  local found = listing.of_catalog(engine, CONTENTS, catalog, schemas, wanted)
  refresh_columns(engine, catalog, found.objects)
  return found
end
