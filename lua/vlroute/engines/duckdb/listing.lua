-- DuckDB reads all that is attached whatever is asked, so catalogs that are listed together cost one listing.
local dialects = require("vlroute.model.dialects")
local fs = require("vlroute.base.fs")
local instance = require("vlroute.engines.duckdb.instance")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")

local listing = {}

local DIALECT = dialects.get("duckdb")
local SCHEMAS = "SELECT database_name, schema_name FROM duckdb_schemas() WHERE database_name IN (%s)"
local OBJECTS = [[
  SELECT database_name, schema_name, table_name, 'table', comment, NULL FROM duckdb_tables() WHERE database_name IN (%s)
  UNION ALL
  SELECT database_name, schema_name, view_name, 'view', comment, %s FROM duckdb_views() WHERE database_name IN (%s)
    AND NOT internal]]

---@param catalogs string[] # that are attached, in lower case
---@param is_brief boolean? # views' texts, which take a third of the time, are left out
---@return table<string, vlroute.Listing>
function listing.of_attached(catalogs, is_brief)
  local found, literals = {}, {}
  for i, catalog in ipairs(catalogs) do
    found[catalog] = { schemas = {}, objects = {} }
    literals[i] = dialects.literal(DIALECT, instance.name_of(catalog))
  end
  local names = table.concat(literals, ", ")
  for _, row in ipairs(instance.query(SCHEMAS:format(names))) do
    table.insert(found[row[1]:lower()].schemas, row[2])
  end
  for _, row in ipairs(instance.query(OBJECTS:format(names, is_brief and "NULL" or "sql", names))) do
    local listed = { schema = row[2], name = row[3], type = row[4], comment = row[5] or nil, sql = row[6] or nil }
    table.insert(found[row[1]:lower()].objects, listed)
  end
  return found
end

---A name means one file at a time, and a file has one name.
---@param requests vlroute.ListingRequest[]
---@return table<string, vlroute.ListingRequest>[] # those that can be attached together, by name in lower case
local function rounds_of(requests)
  local rounds, files = {}, {}
  for _, request in ipairs(requests) do
    local name, file = assert(request.catalog.catalog):lower(), fs.canonical(request.catalog.site)
    if not rounds[1] or rounds[#rounds][name] or files[file] then
      rounds[#rounds + 1], files = {}, {}
    end
    rounds[#rounds][name], files[file] = request, true
  end
  return rounds
end

---@param round table<string, vlroute.ListingRequest>
---@return string[] # the names of those that exist, and could be attached
local function attach(round)
  instance.attach_ahead(tables.map(tables.values(round), function(request)
    local engine = request.engine --[[@as vlroute.DuckDBEngine]]
    return (problems.try(engine.attachment, engine, request.catalog))
  end))
  return tables.filter(tables.keys(round), function(name)
    local request = round[name]
    local engine = request.engine --[[@as vlroute.DuckDBEngine]]
    local exists, fault = problems.try(engine.attach, engine, request.catalog)
    request.fault = fault
    return exists
  end)
end

---@param _engine vlroute.DuckDBEngine
---@param requests vlroute.ListingRequest[]
function listing.of_requests(_engine, requests)
  for _, round in ipairs(rounds_of(requests)) do
    local attached = attach(round)
    if attached[1] then
      local is_brief = not tables.filter(attached, function(name)
        return not round[name].is_brief
      end)[1]
      local listings, fault = problems.try(listing.of_attached, attached, is_brief)
      for _, name in ipairs(attached) do
        round[name].listing, round[name].fault = listings and listings[name], fault
      end
    end
  end
end

return listing
