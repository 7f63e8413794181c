-- The part of the API that describes models: the loaded ones, or the stored ones.
local Workspace = require("vlroute.api.workspace")
local graph = require("vlroute.model.graph")
local readonly = require("vlroute.policy.readonly")
local route_of = require("vlroute.api.routes").route_of
local routing = require("vlroute.routing")
local tables = require("vlroute.base.tables")

local api = {}

---@class vlroute.ModelResult: vlroute.RouteResult
---@field id string # tells it from every other model
---@field parents string[] # ids of the models that it reads
---@field route string? # the catalog of its view, before mapping and suffix
---@field built_by vlroute.Owner
---@field path string # its file, within its project
---@field dialect string
---@field owner string?
---@field description string?
---@field tags string[]
---@field meta table<string, any>
---@field data_hash string
---@field metadata_hash string
---@field revision integer? # if it is stored, the apply that last changed it

---@param model vlroute.Model|vlroute.Snapshot
---@return vlroute.ModelResult
local function describe(model)
  local parents = tables.set(model.parents or {})
  parents[false], parents[model.id] = nil, nil
  return tables.merge(route_of(model), {
    id = model.id,
    parents = tables.keys(parents),
    route = model.route,
    built_by = model.built_by,
    path = model.path,
    dialect = model.dialect,
    owner = model.owner,
    description = model.description or model.comment,
    tags = tables.keys(model.tags or {}),
    meta = readonly.copy(model.meta or {}),
    data_hash = model.data_hash,
    metadata_hash = model.metadata_hash or graph.metadata_hash(model),
    revision = model.revision,
  })
end

---@param all vlroute.Model[]
---@return vlroute.ModelResult[] # each after those that it reads
function api.in_order(all)
  local by_id = {}
  for _, model in ipairs(all) do
    by_id[model.id] = model
  end
  local by_name = tables.map(tables.keys(by_id), function(id)
    return by_id[id]
  end)
  return tables.map(graph.sort(by_name, by_id), describe)
end

---@param options vlroute.Options
---@return {environment: string, models: vlroute.ModelResult[]}
function api.load(options)
  local workspace = Workspace.open(options)
  local loaded = routing.resolve(workspace)
  workspace:settle()
  return { environment = options.environment, models = api.in_order(loaded) }
end

return api
