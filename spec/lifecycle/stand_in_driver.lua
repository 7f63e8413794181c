-- DuckDB's driver, with its SQL and its connection replaced, for a warehouse in a Lua table.
-- A statement is JSON: what to do, to which object, and with what. The warehouse's `execute` gets those of one step.
local json = require("vlroute.native.json")
local standard = require("vlroute.engines.standard")
local tables = require("vlroute.base.tables")

local stand_in = {}

function stand_in.statement(op, object, body)
  return { json.encode({ op, { catalog = object.catalog, schema = object.schema, name = object.name }, body }) }
end

-- The warehouse adds how to publish, list and make a catalog. `on_step` sees each step once it has run.
function stand_in.driver(duckdb, warehouse, on_step)
  local driver = tables.merge(duckdb, { close = function() end, will_list = function() end })
  -- It gives no columns that were not asked for, as Trino may not.
  function driver.list_catalogs(_, requests)
    for _, request in ipairs(requests) do
      standard.list_catalogs(request.engine, { request })
      local wanted = tables.set(tables.map(request.objects or {}, function(object)
        return object.schema .. "." .. object.name
      end))
      for _, listed in ipairs(request.objects and request.listing and request.listing.objects or {}) do
        listed.columns = wanted[listed.schema .. "." .. listed.name] and listed.columns or nil
      end
    end
  end
  function driver.create_schema(_, schema)
    return stand_in.statement("create schema", schema)
  end
  function driver.drop_schema(_, schema)
    return stand_in.statement("drop schema", schema)
  end
  function driver.drop(_, object)
    return stand_in.statement("drop", object)
  end
  function driver.add_columns() end
  function driver.run(_, steps, proceed)
    for _, step in ipairs(steps) do
      local ok, fault = pcall(warehouse.execute, warehouse, table.unpack(step.statements))
      step.done, step.error = ok or nil, fault
      if on_step then
        on_step(step)
      end
      if not proceed(step) then
        return
      end
    end
  end
  return driver
end

return stand_in
