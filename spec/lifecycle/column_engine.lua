-- A warehouse in a Lua table whose views name their columns, as Trino's do: a column that goes breaks them.
local json = require("vlroute.native.json")
local stand_in = require("spec.lifecycle.stand_in_driver")
local tables = require("vlroute.base.tables")

local Warehouse = {}
Warehouse.__index = Warehouse

function Warehouse.new()
  -- `touched` has the names of the objects that statements have made or dropped, and `failed` those whose last one failed.
  return setmetatable({ containers = {}, objects = {}, touched = {}, failed = {} }, Warehouse)
end

local function name_of(object)
  return ("%s.%s.%s"):format(object.catalog, object.schema, object.name)
end
Warehouse.name_of = name_of

-- Makes a table, or with `reads` a view.
function Warehouse:put(name, columns, reads, comment)
  local catalog, schema = name:match("^(.-)%.(.-)%.")
  self.containers[catalog] = tables.merge(self.containers[catalog] or {}, { [schema] = true })
  self.objects[name] = { columns = columns, reads = reads, comment = comment }
end

-- What a reader gets: the table that the rows come from, and the columns. Nothing if it is broken.
function Warehouse:select(name)
  local object = self.objects[name]
  if not object or not object.reads then
    return object and name, object and object.columns
  end
  local origin, columns = self:select(object.reads)
  local has = tables.set(columns or {})
  for _, column in ipairs(object.columns) do
    origin = has[column] and origin or nil
  end
  return origin, origin and object.columns
end

function Warehouse:execute(statement)
  local op, object, body = table.unpack((assert(json.decode(statement))))
  local schemas = assert(self.containers[object.catalog], "no such catalog")
  if op == "create schema" then
    schemas[object.schema] = true
  elseif op == "drop schema" then
    for name in pairs(self.objects) do
      assert(not name:find(("%s.%s."):format(object.catalog, object.schema), 1, true), "the schema is not empty")
    end
    schemas[object.schema] = nil
  elseif op == "drop" then
    self.touched[name_of(object)], self.objects[name_of(object)] = "demote", nil
  else
    assert(schemas[object.schema], "no such schema")
    assert(self:select(body.reads), "it reads what cannot be read")
    self.touched[name_of(object)] = "publish"
    self:put(name_of(object), body.columns, body.reads, body.comment)
  end
end

function Warehouse:driver(duckdb)
  local driver = stand_in.driver(duckdb, self, function(step)
    self.failed[name_of(step.object)] = not step.done or nil
  end)
  driver.names_columns = true
  function driver.publish(_, publication)
    local columns = tables.map(publication.columns, function(column)
      return column.name
    end)
    local body = { columns = columns, reads = name_of(publication.source), comment = publication.comment }
    return stand_in.statement("publish", publication.view, body)
  end
  function driver.create_catalog(_, catalog)
    self.containers[catalog.catalog] = {}
  end
  function driver.list(_, object)
    local schemas, objects = self.containers[object.catalog], {}
    for whole, found in tables.sorted(self.objects) do
      local catalog, schema, name = whole:match("^(.-)%.(.-)%.(.*)$")
      objects[#objects + 1] = catalog == object.catalog
          and {
            schema = schema,
            name = name,
            type = found.reads and "view" or "table",
            comment = found.comment,
            sql = found.reads and ("SELECT %s FROM %s"):format(table.concat(found.columns, ", "), found.reads),
            columns = tables.map(found.columns, function(column)
              return { name = column, type = "integer" }
            end),
          }
        or nil
    end
    return schemas and { schemas = tables.keys(schemas), objects = objects }
  end
  return driver
end

return Warehouse
