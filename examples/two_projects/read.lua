-- Reads through the published views as any client would. With DuckDB's own shell that is:
--
--   ATTACH 'project_b_physical.duckdb'; ATTACH 'project_b_published.duckdb';
--   SELECT * FROM project_b_published.finance.revenue;
local vlroute = require("vlroute")

for _, view in ipairs({ "project_a_published.north.orders", "project_b_published.finance.revenue" }) do
  local options = { projects = { "project_a", "project_b" }, gateway = view:match("^project_.") }
  print("SELECT * FROM " .. view)
  for _, row in ipairs(vlroute.query("SELECT * FROM " .. view .. " ORDER BY 1", options)) do
    print("  " .. table.concat(row, "  "))
  end
end
