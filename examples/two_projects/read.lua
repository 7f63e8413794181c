-- Reads through the published views as any client would. With DuckDB's own shell that is:
--
--   ATTACH 'project_b_physical.duckdb'; ATTACH 'project_b_published.duckdb';
--   SELECT * FROM project_b_published.finance.revenue;
local duckdb = require("vlroute.engines.duckdb.instance")

duckdb.join(arg, require("vlroute.native.system").environment())
for _, catalog in ipairs({ "project_a_physical", "project_a_published", "project_b_physical", "project_b_published" }) do
  duckdb.attach(catalog, catalog .. ".duckdb", true)
end
for _, view in ipairs({ "project_a_published.north.orders", "project_b_published.finance.revenue" }) do
  print("SELECT * FROM " .. view)
  for _, row in ipairs(duckdb.query("SELECT * FROM " .. view .. " ORDER BY 1")) do
    print("  " .. table.concat(row, "  "))
  end
end
duckdb.leave(arg)
