-- Works out what an environment should hold: the loaded models, and the stored ones of other projects.
local Config = require("vlroute.config")
local Views = require("vlroute.routing.views")
local checks = require("vlroute.routing.checks")
local collisions = require("vlroute.routing.collisions")
local editions = require("vlroute.planning.editions")
local graph = require("vlroute.model.graph")
local models = require("vlroute.model.models")
local relations = require("vlroute.model.relations")
local remote = require("vlroute.planning.remote")
local snapshots = require("vlroute.planning.snapshots")
local tables = require("vlroute.base.tables")
local unused_routes = require("vlroute.routing.unused_routes")

local target = {}

---@class vlroute.Target
---@field order vlroute.Snapshot[] # parents first
---@field projects table<string, vlroute.StoredProject>
---@field loaded table<string, true> # ids of the projects that are loaded
---@field dismissed table<string, true> # ids of projects whose views are meant to go
---@field models table<string, vlroute.Model> # the loaded ones, by id
---@field homes table<string, string>? # of the loaded projects, by id
---@field stray_routes vlroute.Gateway[]? # that have only a route, which no model uses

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

---@param model vlroute.Model
---@param stored vlroute.Environment
---@param prod vlroute.Environment
---@return boolean
local function differs_from_prod(model, stored, prod)
  local live = prod.snapshots[model.id]
  if not model.file then
    return model.data_hash ~= (stored.snapshots[model.id] or live).data_hash
  elseif models.is_external(model) or model.is_unpromoted then
    return false
  elseif not live or model.built_by ~= "vlroute" then
    return true
  end
  return live.data_hash ~= model.data_hash or live.metadata_hash ~= graph.metadata_hash(model)
end

---In a development environment: the models that differ from prod, their descendants, and those that had a view.
---@param linked vlroute.Graph
---@param stored vlroute.Environment
---@param prod vlroute.Environment
---@return table<string, true>
local function modified(linked, stored, prod)
  local differing = {}
  for id, model in pairs(linked.by_id) do
    differing[id] = differs_from_prod(model, stored, prod) or nil
  end
  local reached, promoted = graph.descendants(linked.order, differing), {}
  for id, model in pairs(linked.by_id) do
    local had_view = stored.snapshots[id] and stored.snapshots[id].view
    local can_change = model.file or model.built_by == "vlroute"
    if had_view or (reached[id] and can_change) then
      promoted[id] = true
    end
  end
  return promoted
end

---The stored model that a reference meant, if it now leads to none.
---@param model vlroute.Model
---@param index integer # of the reference
---@param linked vlroute.Graph
---@param base vlroute.Base
---@return vlroute.Snapshot?
local function lost_parent(model, index, linked, base)
  local key = graph.qualify(model, model.references[index])
  if linked.by_id[key] then
    return nil
  end
  local earlier = base.snapshots[model.id]
  local earlier_id = earlier and earlier.digest == model.digest and earlier.parents and earlier.parents[index]
  return base.snapshots[key] or base.snapshots[earlier_id]
end

---A model that reads one which this plan removes would be built on a view that is about to go.
---@param linked vlroute.Graph
---@param base vlroute.Base
---@param is_prod boolean
---@param report vlroute.Report
local function check_orphans(linked, base, is_prod, report)
  for _, model in ipairs(linked.order) do
    for i, parent in ipairs(model.built_by == "vlroute" and model.parents or models.NONE) do
      local gone = not parent and lost_parent(model, i, linked, base)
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

---@param all vlroute.Model[]
---@param promoted table<string, true>? # ids of those that get views; all by default
---@param views vlroute.Views
---@param report vlroute.Report
---@return vlroute.Model[] # those to check: the loaded ones, and the stored ones that are new to this environment
local function name_views(all, promoted, views, report)
  local unchecked = {}
  for _, model in ipairs(all) do
    local is_promoted = not model.is_unpromoted and (not promoted or promoted[model.id])
    local is_unnamed = is_promoted and models.is_routed(model) and not model.view
    if is_unnamed then
      model.view = report:attempt(views.name, views, model)
    end
    if model.file or (is_unnamed and model.view) then
      unchecked[#unchecked + 1] = model
    end
  end
  return unchecked
end

---@param workspace vlroute.Workspace
---@param stored vlroute.Environment
---@param prod vlroute.Environment # the same as `stored` for prod
---@param renewal vlroute.Renewal?
---@return vlroute.Target
function target.resolve(workspace, stored, prod, renewal)
  local config, report, base = workspace.config, workspace.report, remote.base(stored, prod)
  Config.check_distinct(config, report)
  local loaded, is_absent, dismissed = load(workspace, base)
  workspace:settle()
  workspace:ask_owners("review", loaded)

  local all = remote.join(base, loaded, workspace, is_absent)
  if #all > #loaded then
    all = collisions.distinct(all, config, report)
  end
  local linked, views = graph.link(all, base.snapshots), Views.new(workspace)
  editions.assign(linked, stored, prod, renewal)
  local has_all_views = stored == prod or workspace.options.include_unmodified or config.include_unmodified
  local unchecked = name_views(all, not has_all_views and modified(linked, stored, prod) or nil, views, report)
  collisions.check_views(all, views, report)
  checks.run(workspace, unchecked, linked, views)
  local stray_routes = unused_routes.warn(config, all, report)
  check_orphans(linked, base, stored == prod, report)
  workspace:settle()

  local wanted = { loaded = {}, dismissed = dismissed, models = {}, homes = {}, stray_routes = stray_routes }
  for _, project in ipairs(config.projects) do
    wanted.homes[project.id] = project.home
  end
  local maker = snapshots.maker(config, views)
  wanted.order = tables.map(linked.order, function(model)
    if not model.file then
      return report:attempt(maker.of_remote, maker, model, base.snapshots[model.id])
    end
    wanted.models[model.id] = model
    return report:attempt(maker.of_loaded, maker, model)
  end)
  for id, source in pairs(workspace.sources) do
    wanted.loaded[id] = true
    wanted.dismissed[id] = source.is_retired or nil
  end
  wanted.projects = remote.projects(base, workspace, is_absent)
  workspace:settle()
  return wanted
end

return target
