-- Holds the warehouse against a stored environment. It changes neither.
local engines = require("vlroute.engines")
local health = require("vlroute.applying.health")
local models = require("vlroute.model.models")
local relations = require("vlroute.model.relations")
local secrets = require("vlroute.base.secrets")
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

---@class vlroute.Drift
---@field status vlroute.Ailment|"stale"|"leftover"
---@field model vlroute.Relation
---@field gateway string
---@field relation vlroute.Relation
---@field detail string

---A view that the store has a record of.
---@class vlroute.RecordedView
---@field view vlroute.View
---@field model string # the model's id
---@field snapshot vlroute.Snapshot? # what it should serve; nil if it only waits to be demoted

---Says whether a model's owner has moved on since the last apply.
---@param snapshot vlroute.Snapshot
---@param project vlroute.Project? # its own, if that is loaded
---@param model vlroute.RoutedModel? # as its owner has it now
---@return string?
local function why_stale(snapshot, project, model)
  if not project or project.owner.is_vlroute then
    return nil
  elseif not model or not model.table or model.is_unpromoted then
    return ("%s no longer has this model"):format(project.owner.name)
  elseif relations.key(model.table) ~= relations.key(assert(snapshot.table)) then
    return ("%s has moved on to %s"):format(project.owner.name, relations.show(model.table))
  end
end

---@param stored vlroute.Environment
---@param config vlroute.Config
---@param report vlroute.Report
---@return vlroute.RecordedView[]
local function reachable_views(stored, config, report)
  local all = {}
  for id, snapshot in tables.sorted(stored.snapshots) do
    for _, view in ipairs(snapshots.published(snapshot)) do
      table.insert(all, { view = view, model = id, snapshot = snapshot })
    end
  end
  for _, view in tables.sorted(stored.former) do
    table.insert(all, { view = view, model = view.model, snapshot = view.keep_until and stored.snapshots[view.model] })
  end
  return tables.filter(all, function(entry)
    local _, reason = engines.reach(config, entry.view)
    if reason then
      report:warn({ message = reason .. ", so its views were not checked", help = "load its project too, with -p" })
    end
    return not reason
  end)
end

---@param entries vlroute.RecordedView[]
---@return vlroute.Object[] # the views, and what they should read
local function objects_of(entries)
  local objects = {}
  for _, entry in ipairs(entries) do
    table.insert(objects, entry.view)
    if entry.snapshot then
      table.insert(objects, health.source(entry.snapshot, entry.view))
    end
  end
  return objects
end

---@param store vlroute.Store
---@param stored vlroute.Environment
---@return boolean # whether the query of a view that vlroute built was kept out of the store
local function holds_secret(store, stored)
  for _, snapshot in pairs(stored.snapshots) do
    local is_query = models.is_own(snapshot) and (snapshot.kind == "VIEW" or snapshot.kind == "EMBEDDED")
    if is_query and not store:get(format.DEFINITIONS .. (snapshot.digest or "")) then
      return true
    end
  end
  return false
end

---@param store vlroute.Store
---@param stored vlroute.Environment
---@param loaded vlroute.RoutedModel[] # at least those whose tables vlroute does not build
---@param warehouse vlroute.Warehouse
---@param report vlroute.Report
---@return vlroute.Drift[]
return function(store, stored, loaded, warehouse, report)
  local entries = reachable_views(stored, warehouse.config, report)
  local projects, current = tables.by_id(warehouse.config.projects), tables.by_id(models.rows(loaded))
  report:raise()
  warehouse:survey(objects_of(entries))

  local has_secret -- looked up for the first broken view

  ---@param view vlroute.View
  ---@param snapshot vlroute.Snapshot?
  ---@return string? status
  ---@return string? detail
  local function judge(view, snapshot)
    if not snapshot then
      return warehouse:find(view) and "leftover", "its demotion is pending"
    end
    local ailment, detail = health.of_view(warehouse, snapshot, view, store.id, stored.name)
    if ailment then
      return ailment, detail
    end
    local engine = warehouse:engine(view)
    local failure = engine.probe and engine:probe(view, health.source(snapshot, view))
    if failure then
      if has_secret == nil then
        has_secret = holds_secret(store, stored)
      end
      return "broken", has_secret and secrets.withhold(failure) or failure
    end
    local reason = why_stale(snapshot, projects[snapshot.project_id], current[snapshot.id])
    return reason and "stale", reason
  end

  return tables.map(entries, function(entry)
    local view = entry.view
    local fault = warehouse:catalog(view).fault
    if fault then
      report:add(fault)
      return nil
    end
    local status, detail = judge(view, entry.snapshot)
    if status then
      local model = relations.from_key(entry.model)
      return { status = status, model = model, gateway = view.gateway, relation = relations.of(view), detail = detail }
    end
  end)
end
