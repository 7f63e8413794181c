-- A script for `vlroute run`: prints all that is compared of each model, as `routes`.
local vlroute = require("vlroute")

local models, by_id, routes = vlroute.load({ environment = arg[1] }).models, {}, vlroute.json.list({})
for _, model in ipairs(models) do
  by_id[model.id] = model
end
for i, model in ipairs(models) do
  local parents = {}
  for _, id in ipairs(model.parents) do
    parents[#parents + 1] = by_id[id] and by_id[id].model
  end
  routes[i] = {
    model = model.model,
    kind = model.kind,
    tags = model.tags,
    meta = model.meta,
    views = model.views,
    parents = parents,
    may_read_more = model.may_read_more,
  }
end
print(vlroute.json.encode({ routes = routes }))
