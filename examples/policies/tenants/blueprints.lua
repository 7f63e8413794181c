-- Makes a model for each tenant of each file under models/tenants/. The project's tenants.csv or tenants.json lists
-- them; each column or field is a variable, as in `name @{tenant}.orders, gateway @gateway`.
local vlroute = require("vlroute")

local blueprints = {}

local tenants ---@type table[]? # read once, however many files there are

---@param ctx vlroute.Context
---@return table[]
local function read_tenants(ctx)
  local csv = ctx.read("tenants.csv")
  if csv then
    return (vlroute.csv.decode(csv))
  end
  local json = ctx.read("tenants.json") or error("the project has neither tenants.csv nor tenants.json")
  local list = vlroute.json.decode(json)
  return list
end

---@type vlroute.Override
function blueprints.expand(template, ctx)
  if template.path:find("^models/tenants/") then
    tenants = tenants or read_tenants(ctx)
    return tenants
  end
end

return blueprints
