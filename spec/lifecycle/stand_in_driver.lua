-- DuckDB's driver, with its SQL and its connection replaced, for a warehouse in a Lua table.
-- A statement is JSON: what to do, to which object, and with what. The warehouse's `execute` gets those of one step.
local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")

local stand_in = {}

function stand_in.statement(op, object, body)
  return { json.encode({ op, { catalog = object.catalog, schema = object.schema, name = object.name }, body }) }
end

-- The warehouse adds how to publish, list and make a catalog. `on_step` sees each step once it has run.
function stand_in.driver(duckdb, warehouse, on_step)
  local driver = tables.merge(duckdb, { close = function() end, will_list = function() end })
  driver.list_catalogs, driver.lists_for_all_gateways = nil, nil
  function driver.create_schema(_, schema)
    return stand_in.statement("create schema", schema)
  end
  function driver.drop_schema(_, schema)
    return stand_in.statement("drop schema", schema)
  end
  function driver.drop(_, object)
    return stand_in.statement("drop", object)
  end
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
