-- Lists a catalog through the system catalog's information schema: a renamed catalog's own one has been known to break.
local listing = require("vlroute.engines.cloud.listing")
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")
local tasks = require("vlroute.engines.http.tasks")

local SCHEMAS = "SELECT s.schema_name FROM system.information_schema.catalogs c "
  .. "LEFT JOIN system.information_schema.schemata s ON s.catalog_name = c.catalog_name WHERE c.catalog_name = $catalog"
local CONTENTS = {
  "SELECT t.table_schema, t.table_name, t.table_type, t.comment, v.view_definition, "
    .. "t.last_altered > now() - INTERVAL 10 MINUTES "
    .. "FROM system.information_schema.tables t LEFT JOIN system.information_schema.views v "
    .. "ON v.table_schema = t.table_schema AND v.table_name = t.table_name AND v.table_catalog = $catalog "
    .. "AND v.table_schema IN ($schemas) WHERE t.table_catalog = $catalog AND t.table_schema IN ($schemas)",
  "SELECT table_schema, table_name, ordinal_position, column_name, full_data_type, comment "
    .. "FROM system.information_schema.columns WHERE table_catalog = $catalog AND table_schema IN ($schemas)",
}

---@param rows vlroute.Rows # of DESCRIBE TABLE
---@param known vlroute.Column[] # from the information schema
---@return vlroute.Column[]
local function described_columns(rows, known)
  local columns = {}
  for i, row in ipairs(rows) do
    if (row[2] or "") == "" then -- a heading or a gap, after which come partitions and the like
      break
    end
    -- DESCRIBE shortens a wide struct's type, and a mark must hold what later listings give.
    local is_shortened = known[i] and known[i].name == row[1] and row[2]:find(" more fields?>")
    columns[i] = listing.column(row[1] or "", is_shortened and known[i].type or row[2], row[3])
  end
  return columns
end

---The information schema can lack the columns of a table that has just been built, or have its old ones. So such a table
---is asked for its own. It may be a stranger's, which this connection may not describe.
---@param engine vlroute.DatabricksEngine
---@param catalog string
---@param objects vlroute.Listed[]
local function refresh_columns(engine, catalog, objects)
  local holds_state = {}
  for _, listed in ipairs(objects) do
    holds_state[listed.schema] = holds_state[listed.schema] or listed.name == "_snapshots"
  end
  tasks.each(objects, engine:width(), function(listed)
    local is_built = engine.built and engine.built[resolver.key(catalog, listed.schema, listed.name, "lower")]
    -- An earlier apply's table keeps its columns, and so do SQLMesh's state tables, though their rows always change.
    local is_settled = listed.schema:find("^vlroute__") or holds_state[listed.schema] and listed.name:find("^_")
    local is_news = listed.is_recent and not is_settled
    if is_built or listed.type == "table" and (is_news or not listed.columns) then
      local name = { catalog = catalog, schema = listed.schema, name = listed.name }
      local rows, fault = problems.try(function()
        return engine:query("DESCRIBE TABLE " .. engine:name(name))
      end)
      if fault and (is_built or fault.is_outage or fault.is_interruption) then
        problems.raise(fault)
      end
      listed.columns = rows and described_columns(rows, listed.columns or {}) or listed.columns
    end
  end)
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
  refresh_columns(engine, catalog, wanted and found.objects or {}) -- who lists all of a catalog needs no columns
  return found
end
