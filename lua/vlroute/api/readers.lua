-- The part of the API that tells who is known to read each published view.
local KnownReaders = require("vlroute.model.known_readers")
local Projects = require("vlroute.api.projects")
local Store = require("vlroute.store")
local environments = require("vlroute.store.environments")
local problems = require("vlroute.base.problems")
local relations = require("vlroute.model.relations")
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")
local view_shapes = require("vlroute.model.view_shapes")

local api = {}

---@class vlroute.ViewReaders: vlroute.Audience
---@field relation vlroute.Relation # the view
---@field model vlroute.Relation
---@field key string
---@field is_old_name true?

---@param options vlroute.Options
---@param stored vlroute.Environment
---@return vlroute.ResolvedModel[]
local function load_unapplied(options, stored)
  local config = problems.try(Projects.read_config, options, problems.report()) -- the store is enough
  local applied = stored.header and stored.header.projects or {}
  local is_new = config
    and tables.filter(config.projects, function(project)
      return not applied[project.id]
    end)[1]
  if not is_new then
    return {}
  end
  local projects = Projects.open(options, config, problems.report())
  local loaded = projects:resolve()
  projects.report:raise()
  return tables.filter(loaded, function(model)
    return not applied[model.project_id] and not stored.snapshots[model.id]
  end)
end

---A project that has been applied counts as it is stored, since an edit to its files changes nothing until it is
---deployed. One that never has counts as its files are.
---@param stored vlroute.Environment
---@param options vlroute.Options
---@return vlroute.KnownReaders
---@return vlroute.Problem? # a warning, if there may be more
function api.known(stored, options)
  local own_options = tables.merge(options, { environment = stored.name })
  local unapplied, fault = problems.try(load_unapplied, own_options, stored)
  return KnownReaders.new(tables.join(tables.values(stored.snapshots), unapplied or {})),
    fault and {
      severity = "warning",
      message = "a project that has never been applied cannot be read, so its models are not among the known readers",
      notes = { problems.format(fault) },
    }
end

---@param options vlroute.Options
---@return {environment: string, views: vlroute.ViewReaders[]}
function api.readers(options)
  local store <close> = Store.open(options)
  environments.require(store, options.environment)
  local stored, views = environments.load(store, options.environment), tables.list()
  local known, doubt = api.known(stored, options)
  if doubt and options.on_warning then
    options.on_warning(doubt)
  end
  ---@param view vlroute.View
  ---@param snapshot vlroute.Snapshot
  ---@param is_old_name true?
  local function add(view, snapshot, is_old_name)
    local about = { relation = relations.of(view), model = relations.of(snapshot), key = view.key or view_shapes.MAIN }
    local audience = known:of({ view, not is_old_name and KnownReaders.own_name(snapshot) or nil }, snapshot)
    table.insert(views, tables.merge(about, audience, { is_old_name = is_old_name }))
  end
  for _, snapshot in tables.sorted(stored.snapshots) do
    for _, view in ipairs(snapshots.published(snapshot)) do
      add(view, snapshot)
    end
  end
  for _, view in tables.sorted(stored.former) do
    if view.keep_until then
      add(view, snapshots.served_by(view, stored.snapshots), true)
    end
  end
  return { environment = options.environment, views = views }
end

return api
