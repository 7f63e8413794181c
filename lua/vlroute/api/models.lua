-- The part of the API that describes models: the loaded ones, or the stored ones.
local Projects = require("vlroute.api.projects")
local lineage = require("vlroute.model.lineage")
local models = require("vlroute.model.models")
local published_of = require("vlroute.api.published")
local readonly = require("vlroute.policy.readonly")
local resolver = require("vlroute.native.resolver")
local route_of = require("vlroute.api.routes").route_of
local tables = require("vlroute.base.tables")

local api = {}

---@class vlroute.ModelResult: vlroute.RouteResult
---@field id string # tells it from every other model
---@field parents string[] # ids of the models that it reads
---@field may_read_more true? # its files do not tell all that it reads, as a manifest would
---@field exposures vlroute.Exposure[] # dbt's
---@field published vlroute.PublishedView[]
---@field route string? # the catalog of its view, before mapping and suffix
---@field built_by vlroute.OwnerName
---@field path string # its file, within its project
---@field dialect string
---@field owner string?
---@field description string?
---@field tags string[]
---@field meta table<string, any>
---@field node string? # a dbt model's; unlike `id`, it is the same in every target
---@field fingerprint string? # KIND:TEXT; among those of one kind, it differs if the model's owner has changed it
---@field withheld string? # if it is stored, why it got no new view
---@field data_hash string
---@field metadata_hash string
---@field revision integer? # if it is stored, the apply that last changed it

---@param model vlroute.ResolvedModel|vlroute.Snapshot
---@param views vlroute.Views?
---@return vlroute.ModelResult
local function describe(model, views)
  local parents = tables.set(model.parents or {})
  parents[false], parents[model.id] = nil, nil
  return tables.merge(route_of(model), {
    id = model.id,
    parents = tables.keys(parents),
    may_read_more = model.lineage and model.lineage.is_partial,
    exposures = readonly.copy(tables.list(tables.join(lineage.exposures(model) or {}))),
    published = published_of(model, views),
    route = model.route,
    built_by = model.built_by,
    path = model.path,
    dialect = model.dialect,
    owner = model.owner,
    description = model.description or model.comment,
    tags = tables.keys(model.tags or {}),
    meta = readonly.copy(model.meta or {}),
    node = model.provenance and model.provenance.node,
    fingerprint = model.fingerprint,
    withheld = model.withheld and model.withheld.reason,
    data_hash = model.data_hash,
    metadata_hash = model.metadata_hash or models.metadata_hash(model),
    revision = model.revision,
  })
end

---@param all (vlroute.ResolvedModel|vlroute.Snapshot)[]
---@param views vlroute.Views? # if they are loaded, and not stored
---@return vlroute.ModelResult[] # each after those that it reads
function api.in_order(all, views)
  local by_id = tables.by_id(all)
  for id, parents in pairs(lineage.link(tables.values(by_id), by_id)) do
    by_id[id] = models.extend(by_id[id], { parents = parents })
  end
  return tables.map(resolver.sort(tables.values(by_id), by_id), function(model)
    return describe(model, views)
  end)
end

---@param options vlroute.Options
---@return {environment: string, models: vlroute.ModelResult[]}
function api.load(options)
  local projects = Projects.read(options)
  local loaded, views = projects:resolve()
  projects.report:raise()
  return { environment = options.environment, models = api.in_order(loaded, views) }
end

return api
