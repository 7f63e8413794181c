-- The part of the API that describes models: the loaded ones, or the stored ones.
local Projects = require("vlroute.api.projects")
local Store = require("vlroute.store")
local environments = require("vlroute.store.environments")
local lineage = require("vlroute.model.lineage")
local models = require("vlroute.model.models")
local published_of = require("vlroute.api.published")
local readonly = require("vlroute.policy.readonly")
local resolver = require("vlroute.native.resolver")
local route_of = require("vlroute.api.routes").route_of
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")
local view_shapes = require("vlroute.model.view_shapes")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

local api = {}

---@class vlroute.ModelResult: vlroute.RouteResult
---@field id string # tells it from every other model
---@field project_id string # what the store knows its project by
---@field parents string[] # ids of the models that it reads
---@field may_read_more true? # its files do not tell all that it reads, as a manifest would
---@field exposures vlroute.Exposure[] # dbt's
---@field published vlroute.PublishedView[]
---@field chosen {key: string, name: vlroute.Relation, shape: vlroute.ViewShape}[] # its views before an environment has a say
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
---@field has_failed true? # and that is because it, or a test of it, failed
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
    project_id = model.project_id,
    parents = tables.keys(parents),
    may_read_more = model.lineage and model.lineage.is_partial,
    exposures = readonly.copy(tables.list(tables.join(lineage.exposures(model) or {}))),
    published = published_of(model, views),
    chosen = tables.map(models.chosen_views(model), function(chosen)
      local shape = readonly.copy(chosen.shape or {})
      return { key = chosen.key or view_shapes.MAIN, name = models.base_name(model, chosen), shape = shape }
    end),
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
    has_failed = model.withheld and model.withheld.failed and true,
    data_hash = model.data_hash,
    metadata_hash = model.metadata_hash or models.metadata_hash(model),
    revision = model.revision,
  })
end

---@param loaded vlroute.ResolvedModel[]
---@param views vlroute.Views? # theirs
---@param stored vlroute.Snapshot[]
---@param former vlroute.FormerView[]
---@return vlroute.ModelResult[] # each after those that it reads
local function in_order(loaded, views, stored, former)
  local by_id, is_loaded = tables.by_id(stored), {}
  for _, model in ipairs(loaded) do
    if not (by_id[model.id] and models.is_external(model)) then -- that only describes the stored one
      by_id[model.id], is_loaded[model.id] = model, true
    end
  end
  for id, parents in pairs(lineage.link(tables.values(by_id), by_id, former)) do
    by_id[id] = models.extend(by_id[id], { parents = parents })
  end
  return tables.map(resolver.sort(tables.values(by_id), by_id), function(model)
    return describe(model, is_loaded[model.id] and views or nil)
  end)
end

---@param store vlroute.Store
---@param environment string
---@return vlroute.ModelResult[] # with their views' columns
function api.stored(store, environment)
  local stored = environments.load(store, environment)
  local all = in_order({}, nil, tables.values(stored.snapshots), tables.values(stored.former))
  for _, model in ipairs(all) do
    for i, view in ipairs(stored.snapshots[model.id].views) do
      model.published[i].columns = (store:get(format.columns(environment, view.id)) or models.NONE).columns
    end
  end
  return all
end

---@param projects vlroute.Projects
---@return vlroute.Snapshot[] # those of the projects that are not loaded
---@return vlroute.FormerView[] # the names that loaded models have or had there, which their files may no longer give
local function stored_elsewhere(projects)
  local store <close> = Store.open(projects.options, projects.config)
  local stored = environments.load(store, projects.options.environment)
  local others, names = {}, tables.values(stored.former)
  for _, snapshot in tables.sorted(stored.snapshots) do
    others[#others + 1] = not projects.sources[snapshot.project_id] and snapshot or nil
    for _, view in ipairs(projects.sources[snapshot.project_id] and snapshots.published(snapshot) or {}) do
      table.insert(names, snapshots.former(snapshot, view))
    end
  end
  return others, names
end

---@param options vlroute.Options
---@return {environment: string, models: vlroute.ModelResult[]}
function api.load(options)
  local projects = Projects.read(options)
  local loaded, views = projects:resolve()
  projects.report:raise()
  local stored, former = {}, {}
  if options.with_stored then
    stored, former = stored_elsewhere(projects)
  end
  return { environment = options.environment, models = in_order(loaded, views, stored, former) }
end

return api
