-- Works out what an environment should hold: the loaded models, and the stored ones of other projects.
local Recorder = require("vlroute.routing.recorder")
local Views = require("vlroute.routing.views")
local checks = require("vlroute.routing.checks")
local collisions = require("vlroute.routing.collisions")
local editions = require("vlroute.routing.editions")
local graph = require("vlroute.model.graph")
local linking = require("vlroute.routing.linking")
local models = require("vlroute.model.models")
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")
local unused_routes = require("vlroute.routing.unused_routes")

---@param model vlroute.ResolvedModel
---@param base vlroute.StoredModels
---@return boolean
local function differs_from_prod(model, base)
  local live = base.prod.snapshots[model.id]
  if base.followed[model.id] then
    return base.followed[model.id] == "promoted"
  elseif model.stored then
    return model.data_hash ~= (base.stored.snapshots[model.id] or live).data_hash
  elseif models.is_external(model) or model.is_unpromoted then
    return false
  elseif not live or not models.is_own(model) then
    return true
  end
  return live.data_hash ~= model.data_hash or live.metadata_hash ~= models.metadata_hash(model)
end

---In a development environment: the models that differ from prod, their descendants, and those that had a view.
---@param linked vlroute.Graph
---@param base vlroute.StoredModels
---@return table<string, true>
local function modified(linked, base)
  local differing, stored = {}, base.stored
  for id, model in pairs(linked.by_id) do
    differing[id] = differs_from_prod(model, base) or nil
  end
  local reached, promoted = graph.descendants(linked.order, differing), {}
  for id, model in pairs(linked.by_id) do
    local had_view = stored.snapshots[id] and stored.snapshots[id].views[1]
    local can_change = not model.stored or models.is_own(model) or base.followed[id] == "promoted"
    if had_view or (reached[id] and can_change) then
      promoted[id] = true
    end
  end
  return promoted
end

---The stored model that a reference meant, if it now leads to none.
---@param model vlroute.ResolvedModel
---@param index integer # of the reference
---@param linked vlroute.Graph
---@param base vlroute.StoredModels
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
---@param base vlroute.StoredModels
---@param is_prod boolean
---@param report vlroute.Report
local function check_orphans(linked, base, is_prod, report)
  for _, model in ipairs(linked.order) do
    for i, parent in ipairs(models.is_own(model) and model.parents or models.NONE) do
      local gone = not parent and lost_parent(model, i, linked, base)
      -- An owner's table stays, and in a development environment dbt's models all have other names than prod's.
      if gone and not models.is_external(gone) and (models.is_own(gone) or is_prod) then
        report:add({
          origin = models.origin(model),
          message = ("%s reads %s, which this plan removes"):format(relations.show(model), relations.show(gone)),
          help = not model.stored and "keep that model, or list what takes its place as an external model"
            or ("keep that model, or change project %s first and load it too"):format(model.project_id),
        })
      end
    end
  end
end

---@param loaded vlroute.RoutedModel[]
---@param base vlroute.StoredModels
---@param contexts vlroute.Contexts
---@param asked {include_unmodified: boolean?, renewal: vlroute.Renewal?, is_part: boolean?}
---@param report vlroute.Report
---@return vlroute.Target
return function(loaded, base, contexts, asked, report)
  local config, stored, prod = contexts.config, base.stored, base.prod
  local all = base:join(tables.map(loaded, linking.begin), report)
  if #all > #loaded then
    all = collisions.distinct(all, config, report)
  end
  local linked, views = linking.link(all, base.snapshots), Views.new(contexts, stored.name)
  editions.assign(linked, stored, prod, asked.renewal)
  local has_all_views = stored == prod or asked.include_unmodified or config.include_unmodified
  local promoted = not has_all_views and modified(linked, base)
  local unnamed = tables.filter(all, function(model)
    return not model.is_unpromoted and (not promoted or promoted[model.id]) and not model.views[1]
  end)
  views:name(unnamed, report)
  collisions.check_views(all, views, report)
  local rows = models.rows(all)
  local unchecked = tables.filter(rows, function(model) -- of the stored ones, those that are new to this environment
    return not model.stored or model.views[1] ~= model.stored.views[1]
  end)
  checks.run(config, unchecked, linked, views, report)
  local stray_routes = asked.is_part and {} or unused_routes.warn(config, rows, report)
  check_orphans(linked, base, stored == prod, report)
  report:raise()

  local wanted = { loaded = {}, dismissed = base.removed, models = {}, homes = {}, stray_routes = stray_routes }
  wanted.followed, wanted.deployments = base.followed, base.deployments
  for _, project in ipairs(config.projects) do
    wanted.loaded[project.id], wanted.homes[project.id] = true, project.home
  end
  local recorder = Recorder.new(config, views, report)
  wanted.order = tables.map(models.rows(linked.order), function(model)
    wanted.models[model.id] = not model.stored and model or nil
    return report:attempt(model.stored and recorder.of_stored or recorder.of_loaded, recorder, model)
  end)
  wanted.projects = base:next_projects(config, report)
  report:raise()
  return wanted
end
