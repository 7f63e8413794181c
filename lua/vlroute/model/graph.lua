-- Which model reads which.
local models = require("vlroute.model.models")
local tables = require("vlroute.base.tables")

local graph = {}

local SEPARATOR = 31 -- a key that starts with it has no catalog

---@class vlroute.Graph
---@field by_id table<string, vlroute.ResolvedModel> # also by the ids of their aliases' rows
---@field order vlroute.ResolvedModel[] # parents first
---@field cycle vlroute.ResolvedModel[]? # models that read each other, if some do

---The key of a reference, completed by the model's default catalog.
---@param model vlroute.RoutedModel
---@param reference string
---@return string
function graph.qualify(model, reference)
  return reference:byte(1) == SEPARATOR and (model.default_catalog or "") .. reference or reference
end

---The models in `seeds` and all that read them, however indirectly.
---@param order (vlroute.ResolvedModel|vlroute.Snapshot)[] # parents first
---@param seeds table<string, true> # ids
---@return table<string, true>
function graph.descendants(order, seeds)
  local reached = tables.merge(seeds)
  for _, model in ipairs(order) do
    for _, parent_id in ipairs(model.parents or models.NONE) do
      reached[model.id] = reached[model.id] or reached[parent_id]
    end
  end
  return reached
end

return graph
