-- Holds the warehouse against a stored environment. It changes neither.
local Warehouse = require("vlroute.engines.warehouse")
local engines = require("vlroute.engines")
local environments = require("vlroute.store.environments")
local health = require("vlroute.applying.health")
local relations = require("vlroute.model.relations")
local secrets = require("vlroute.base.secrets")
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

---Finds models whose owner has moved on since the last apply.
---@param workspace vlroute.Workspace
---@return fun(snapshot: vlroute.Snapshot): string?
local function staleness(workspace)
  local owners, current = {}, {}
  for _, project in ipairs(workspace.config.projects) do
    if project.owner ~= "vlroute" then
      owners[project.id] = project.owner
    end
  end
  local loaded = next(owners) and workspace:load_models() or {}
  workspace:ask_owners("review", loaded)
  for _, model in ipairs(loaded) do
    if not model.is_unpromoted then
      current[model.id] = model
    end
  end
  return function(snapshot)
    local owner, model = owners[snapshot.project_id], current[snapshot.id]
    if owner and not (model and model.table) then
      return ("%s no longer has this model"):format(owner)
    elseif owner and relations.key(model.table) ~= relations.key(assert(snapshot.table)) then
      return ("%s has moved on to %s"):format(owner, relations.show(model.table))
    end
  end
end

---@param workspace vlroute.Workspace
---@param stored vlroute.Environment
---@return vlroute.RecordedView[]
local function reachable_views(workspace, stored)
  local all = {}
  for id, snapshot in tables.sorted(stored.snapshots) do
    if environments.published(snapshot) then
      table.insert(all, { view = snapshot.view, model = id, snapshot = snapshot })
    end
  end
  for _, view in tables.sorted(stored.former) do
    table.insert(all, { view = view, model = view.model, snapshot = view.keep_until and stored.snapshots[view.model] })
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
    local is_query = snapshot.built_by == "vlroute" and (snapshot.kind == "VIEW" or snapshot.kind == "EMBEDDED")
    if is_query and not store:get(format.DEFINITIONS .. (snapshot.digest or "")) then
      return true
    end
  end
  return false
end

---@param workspace vlroute.Workspace
---@param store vlroute.Store
---@return vlroute.Drift[]
return function(workspace, store)
  local name = workspace.options.environment
  environments.require(store, name)
  local stored = environments.load(store, name)
  local entries = reachable_views(workspace, stored)
  local why_stale = staleness(workspace)
  workspace:settle()

  local warehouse <close> = Warehouse.open(workspace, "read")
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
    local ailment, detail = health.of_view(warehouse, snapshot, view, store.id, name)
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
    local reason = why_stale(snapshot)
    return reason and "stale", reason
  end

  return tables.map(entries, function(entry)
    local view = entry.view
    local fault = warehouse:catalog(view).fault
    if fault then
      workspace.report:add(fault)
      return nil
    end
    local status, detail = judge(view, entry.snapshot)
    if status then
      local model = relations.from_key(entry.model)
      return { status = status, model = model, gateway = view.gateway, relation = relations.of(view), detail = detail }
    end
  end)
end
