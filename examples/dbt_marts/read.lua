-- Reads a published view as any client would: vlroute run read.lua published.sales.revenue
local vlroute = require("vlroute")

local view = arg[1] or "published.sales.revenue"
for _, row in ipairs(vlroute.query("SELECT * FROM " .. view .. " ORDER BY 1", { catalogs = { view:match("^[^.]*") } })) do
  print(table.concat(row, "  "))
end
