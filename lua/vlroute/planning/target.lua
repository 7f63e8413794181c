-- Works out what an environment should hold: the loaded models, and the stored ones of other projects.
local Config = require("vlroute.config")
local Views = require("vlroute.routing.views")
local checks = require("vlroute.routing.checks")
local collisions = require("vlroute.routing.collisions")
local graph = require("vlroute.routing.graph")
local models = require("vlroute.models")
local relations = require("vlroute.relations")
local remote = require("vlroute.planning.remote")
local snapshots = require("vlroute.planning.snapshots")
local tables = require("vlroute.tables")

local target = {}

---@class vlroute.Target
---@field order vlroute.Snapshot[] # parents first
---@field projects table<string, vlroute.StoredProject>
---@field loaded table<string, true> # ids of the projects that are loaded
---@field dismissed table<string, true> # ids of projects whose views are meant to go
---@field models table<string, vlroute.Model> # the loaded ones, by id

---Loads the models under the routes that absent projects supplied.
---@param workspace vlroute.Workspace
---@param base vlroute.Base
---@return vlroute.Model[] loaded
---@return fun(id: string): boolean is_absent
---@return table<string, true> removed
local function load(workspace, base)
  local projects = {}
  for _, project in ipairs(workspace.config.projects) do
    projects[project.id] = project
  end
  local removed, renamed = remote.removed(base, projects, workspace.options.remove_projects or {}), {}
  local function is_absent(id)
    return not projects[id] and not removed[id] and not renamed[id]
  end
  workspace.kept_routes = remote.kept_routes(base, is_absent)
  local loaded = workspace:load_models()
  renamed = remote.renamed(base, loaded, projects)
  local kept = remote.kept_routes(base, is_absent)
  if not tables.equal(kept, workspace.kept_routes) then -- a project's old self supplies no route
    workspace.kept_routes = kept
    loaded = workspace:load_models()
  end
  return loaded, is_absent, removed
end

---In a development environment: the models that differ from prod, their descendants, and those that had a view.
---@param linked vlroute.Graph
---@param stored vlroute.Environment
---@param prod vlroute.Environment
---@return table<string, true>
local function modified(linked, stored, prod)
  local differing = {}
  for id, model in pairs(linked.by_id) do
    local own, live = stored.snapshots[id], prod.snapshots[id]
    if not model.file then
      differing[id] = model.data_hash ~= (own or live).data_hash or nil
    elseif not models.is_external(model) and not model.is_unpromoted then
      local is_same = live and live.data_hash == model.data_hash and live.metadata_hash == graph.metadata_hash(model)
      differing[id] = not is_same or model.built_by ~= "vlroute" or nil
    end
  end
  local promoted = graph.descendants(linked, differing)
  for id, model in pairs(linked.by_id) do
    local had_view = stored.snapshots[id] and stored.snapshots[id].view
    promoted[id] = (had_view or promoted[id] and (model.file or model.built_by == "vlroute")) and true or nil
  end
  return promoted
end

---A model that reads one which this plan removes would be built on a view that is about to go.
---@param linked vlroute.Graph
---@param base vlroute.Base
---@param is_prod boolean
---@param report vlroute.Report
local function check_orphans(linked, base, is_prod, report)
  for _, model in ipairs(linked.order) do
    local earlier = base.snapshots[model.id]
    for i, parent in ipairs(model.built_by == "vlroute" and model.parents or models.NONE) do
      local key = not parent and graph.qualify(model, model.references[i])
      local was = earlier and earlier.digest == model.digest and earlier.parents and earlier.parents[i]
      local gone = key and not linked.by_id[key] and (base.snapshots[key] or base.snapshots[was])
      -- An owner's table stays, and in a development environment dbt's models all have other names than prod's.
      if gone and not models.is_external(gone) and (gone.built_by == "vlroute" or is_prod) then
        report:add({
          origin = models.origin(model),
          message = ("%s reads %s, which this plan removes"):format(relations.show(model), relations.show(gone)),
          help = model.file and "keep that model, or list what takes its place as an external model"
            or ("keep that model, or change project %s first and load it too"):format(model.project_id),
        })
      end
    end
  end
end

---@param workspace vlroute.Workspace
---@param stored vlroute.Environment
---@param prod vlroute.Environment # the same as `stored` for prod
---@return vlroute.Target
function target.resolve(workspace, stored, prod)
  local config, report, base = workspace.config, workspace.report, remote.base(stored, prod)
  Config.check_distinct(config, report)
  local loaded, is_absent, dismissed = load(workspace, base)
  workspace:settle()
  workspace:ask_owners("review", loaded)

  local all = remote.join(base, loaded, workspace, is_absent)
  all = #all > #loaded and collisions.distinct(all, config, report) or all
  local linked, views = graph.link(all, base.snapshots), Views.new(workspace)
  local promoted = stored ~= prod and not workspace.options.include_unmodified and modified(linked, stored, prod)
  local own, loaded_ids = {}, {}
  for _, model in ipairs(all) do
    local is_promoted = not model.is_unpromoted and (not promoted or promoted[model.id])
    if is_promoted and models.is_routed(model) and not model.view then
      model.view = report:attempt(views.name, views, model)
    end
    own[model.id] = model.file and model
  end
  collisions.check_views(all, views, report)
  checks.run(
    workspace,
    tables.filter(all, function(model)
      return model.file or (
          model.view and not (model.view --[[@as vlroute.View]]).id
        )
    end),
    linked,
    views
  )
  check_orphans(linked, base, stored == prod, report)
  workspace:settle()

  local maker = snapshots.maker(config, views)
  local order = tables.map(linked.order, function(model)
    return report:attempt(model.file and maker.of_loaded or maker.of_remote, maker, model, base.snapshots[model.id])
  end)
  for id, source in pairs(workspace.sources) do
    loaded_ids[id], dismissed[id] = true, source.is_retired or nil
  end
  local projects = remote.projects(base, workspace, is_absent)
  workspace:settle()
  return { order = order, projects = projects, loaded = loaded_ids, dismissed = dismissed, models = own }
end

return target
