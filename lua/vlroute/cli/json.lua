-- Writes a result as JSON, with a line for each route or action. What Lua leaves out, JSON has as null.
local json = require("vlroute.native.json")

local null = json.null

---@param relation table?
local function complete(relation)
  if relation then
    relation.catalog, relation.schema, relation.name =
      relation.catalog or null, relation.schema or null, relation.name or null
  end
end

---@param route table
local function complete_route(route)
  complete(route.model)
  complete(route.table)
  complete(route.view)
  for _, view in ipairs(route.views) do
    complete(view)
  end
  for _, published in ipairs(route.published or {}) do
    complete(published.view)
  end
  route.table, route.view = route.table or null, route.view or null
end

---@param result table # it is changed
---@return string
return function(result)
  if result.kind then -- an explanation is itself a route
    complete_route(result)
  end
  for _, route in ipairs(result.routes or {}) do
    complete_route(route)
  end
  for _, item in ipairs(result.actions or result.drift or {}) do
    complete(item.model)
    complete(item.relation)
    complete(item.from)
    complete(item.to)
  end
  return json.encode(result, 2) .. "\n"
end
