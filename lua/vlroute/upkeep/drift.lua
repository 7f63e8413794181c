-- Holds the warehouse against a stored environment. It changes neither.
local Warehouse = require("vlroute.applying.warehouse")
local engines = require("vlroute.engines")
local environments = require("vlroute.store.environments")
local health = require("vlroute.applying.health")
local relations = require("vlroute.relations")
local tables = require("vlroute.tables")

---@class vlroute.Drift
---@field status vlroute.Ailment|"stale"|"leftover"
---@field model vlroute.Relation
---@field gateway string
---@field relation vlroute.Relation
---@field detail string

---Finds models whose owner has moved on since the last apply.
---@param workspace vlroute.Workspace
---@return fun(snapshot: vlroute.Snapshot): string?
local function staleness(workspace)
  local owned, current = {}, {}
  for _, project in ipairs(workspace.config.projects) do
    owned[project.id] = project.owner ~= "vlroute" and project.owner or nil
  end
  local loaded = next(owned) and workspace:load_models() or {}
  workspace:ask_owners("review", loaded)
  for _, model in ipairs(loaded) do
    current[model.id] = not model.is_unpromoted and model or nil
  end
  return function(snapshot)
    local owner, model = owned[snapshot.project_id], current[snapshot.id]
    if owner and not (model and model.table) then
      return ("%s no longer has this model"):format(owner)
    elseif owner and relations.key(model.table) ~= relations.key(assert(snapshot.table)) then
      return ("%s has moved on to %s"):format(owner, relations.show(model.table))
    end
  end
end

---@param workspace vlroute.Workspace
---@param stored vlroute.Environment
---@return {snapshot: vlroute.Snapshot?, view: vlroute.View, model: string, is_leftover: boolean?}[]
local function reachable_views(workspace, stored)
  local all = {}
  for id, snapshot in tables.sorted(stored.snapshots) do
    all[#all + 1] = environments.published(snapshot) and { snapshot = snapshot, view = snapshot.view, model = id }
  end
  for _, view in tables.sorted(stored.former) do
    all[#all + 1] =
      { snapshot = stored.snapshots[view.model], view = view, model = view.model, is_leftover = not view.keep_until }
  end
  return tables.filter(all, function(entry)
    local _, reason = engines.reach(workspace.config, entry.view)
    if reason then
      workspace.report:warn({
        message = reason .. ", so its views were not checked",
        help = "load its project too, with -p",
      })
    end
    return not reason
  end)
end

---@param workspace vlroute.Workspace
---@param store vlroute.Store
---@return vlroute.Drift[]
return function(workspace, store)
  local name = workspace.options.environment
  environments.require(store, name)
  local entries, objects = reachable_views(workspace, environments.load(store, name)), {}
  local why_stale = staleness(workspace)
  workspace:settle()

  local warehouse <close> = Warehouse.open(workspace, "read")
  for _, entry in ipairs(entries) do
    tables.extend(
      objects,
      { entry.view, not entry.is_leftover and health.source(assert(entry.snapshot), entry.view) or nil }
    )
  end
  warehouse:survey(objects)
  return tables.map(entries, function(entry)
    local view, snapshot, fault = entry.view, entry.snapshot, warehouse:catalog(entry.view).fault
    local engine, status, detail = warehouse:engine(view), nil, nil
    if fault then
      workspace.report:add(fault)
    elseif entry.is_leftover or not snapshot then
      status, detail = warehouse:find(view) and "leftover", "its demotion is pending"
    else
      status, detail = health.of_view(warehouse, snapshot, view, store.id, name)
      if not status then
        detail = engine.probe and engine:probe(view, health.source(snapshot, view))
        status, detail = detail and "broken" or why_stale(snapshot) and "stale", detail or why_stale(snapshot)
      end
    end
    local model = relations.from_key(entry.model)
    return status
        and { status = status, model = model, gateway = view.gateway, relation = relations.of(view), detail = detail }
      or nil
  end)
end
