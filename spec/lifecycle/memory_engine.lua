-- A warehouse in a Lua table, standing in for DuckDB so that thousands of histories run in minutes.
-- It understands only the queries of history_runner.lua: SELECT <number> [+ 10 * v] AS v [FROM <table>].
local json = require("vlroute.native.json")
local stand_in = require("spec.lifecycle.stand_in_driver")
local tables = require("vlroute.base.tables")

local Warehouse = {}
Warehouse.__index = Warehouse

function Warehouse.new()
  return setmetatable({ catalogs = {} }, Warehouse)
end

function Warehouse:value(catalog, schema, name)
  local object = ((self.catalogs[catalog] or {})[schema] or {})[name]
  if object and object.query then
    local parent = { object.query:match('FROM "(.-)"%."(.-)"%."(.-)"') }
    local inherited = parent[1] and self:value(table.unpack(parent))
    local own = tonumber(object.query:match("^SELECT (%d+)"))
    return not parent[1] and own or inherited and (own and own + 10 * inherited or inherited)
  end
  return object and object.value
end

function Warehouse:execute(statement)
  local op, object, body = table.unpack((json.decode(statement)))
  local schemas = assert(self.catalogs[object.catalog], "no such catalog")
  local objects = schemas[object.schema]
  if op == "create schema" then
    schemas[object.schema] = objects or {}
  elseif op == "drop schema" then
    assert(not next(objects or {}), "the schema is not empty")
    schemas[object.schema] = nil
  elseif op == "drop" then
    objects[object.name] = nil
  elseif op == "comment" then
    objects[object.name].comment = body
  else
    local existing = objects[object.name]
    objects[object.name] = body
    body.value = self:value(object.catalog, object.schema, object.name)
    objects[object.name] = body.value and body or existing
    assert(body.value, "it reads a missing table")
    body.query = body.type == "view" and body.query or nil
  end
end

function Warehouse:set_source(value)
  self.catalogs.a_store = self.catalogs.a_store or {}
  self.catalogs.a_store.raw = { source = { type = "table", value = value } }
end

-- The value behind each published view by its name, and the number of tables.
function Warehouse:contents()
  local views, count = {}, 0
  for catalog, schemas in pairs(self.catalogs) do
    for schema, objects in pairs(schemas) do
      for name in pairs(objects) do
        if schema:find("^vlroute__") then
          count = count + 1
        elseif schema ~= "raw" then
          views[catalog .. "." .. schema .. "." .. name] = self:value(catalog, schema, name) or "broken"
        end
      end
    end
  end
  return views, count
end

function Warehouse:driver(duckdb)
  local driver, statement = stand_in.driver(duckdb, self), stand_in.statement
  function driver.comment(_, object, _, comment)
    return statement("comment", object, comment)
  end
  function driver.build(_, build)
    return statement("create", build.table, { type = build.type, query = build.query, comment = build.comment })
  end
  function driver.publish(engine, publication)
    local query = engine:select(publication.source)
    return statement("create", publication.view, { type = "view", query = query, comment = publication.comment })
  end
  function driver.create_catalog(_, catalog)
    self.catalogs[catalog.catalog] = {}
  end
  function driver.list(_, object)
    local schemas, objects = self.catalogs[object.catalog], {}
    for schema, within in pairs(schemas or {}) do
      for name, found in pairs(within) do
        objects[#objects + 1] =
          { schema = schema, name = name, type = found.type, comment = found.comment, sql = found.query }
      end
    end
    return schemas and { schemas = tables.keys(schemas), objects = objects }
  end
  return driver
end

return Warehouse
