-- Reads a published view as any client would: vlroute run read.lua published.sales.revenue
local duckdb = require("vlroute.engines.duckdb.instance")

local view = arg[1] or "published.sales.revenue"
duckdb.join(arg, require("vlroute.native.system").environment())
for _, catalog in ipairs({ "storage", view:match("^[^.]*") }) do
  duckdb.attach(catalog, catalog .. ".duckdb", true)
end
for _, row in ipairs(duckdb.query("SELECT * FROM " .. view .. " ORDER BY 1")) do
  print(table.concat(row, "  "))
end
duckdb.leave(arg)
