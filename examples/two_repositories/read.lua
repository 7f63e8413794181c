-- Reads a published view as any client would. In a repository: vlroute run ../read.lua sales_published.sales.orders
local vlroute = require("vlroute")

local view = assert(arg[1], "name a view")
for _, row in ipairs(vlroute.query("SELECT * FROM " .. view .. " ORDER BY 1", { catalogs = { view:match("^[^.]*") } })) do
  print(table.concat(row, "  "))
end
