-- Looks at the warehouse before an apply's first statement, for planning/repairs.lua. It changes nothing.
local belongings = require("vlroute.applying.belongings")
local engines = require("vlroute.engines")
local health = require("vlroute.applying.health")
local models = require("vlroute.model.models")
local plans = require("vlroute.model.plans")
local publication = require("vlroute.applying.publication")
local shaping = require("vlroute.applying.shaping")
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")

---@class vlroute.Inspection
---@field plan vlroute.Plan
---@field warehouse vlroute.Warehouse
---@field planned table<string, true> # ids of the tables to build
---@field tended table<string, true> # ids of unloaded projects' models whose tables the plan needs
local Inspection = {}
Inspection.__index = Inspection

---Does it have a table that this apply would build again, were it gone?
---@param snapshot vlroute.Snapshot
---@return boolean
function Inspection:is_tended(snapshot)
  return models.has_own_table(snapshot) and (self.plan.loaded[snapshot.project_id] or self.tended[snapshot.id])
end

---@param snapshot vlroute.Snapshot
---@return boolean
function Inspection:has_lost_table(snapshot)
  local warehouse, built = self.warehouse, snapshot.table --[[@as vlroute.Object]]
  return self:is_tended(snapshot) and not warehouse:catalog(built).fault and not warehouse:find(built)
end

---Another store may have dropped a table that this one has a record of. So those of unloaded projects are tended
---too, where this apply reads them.
---@param surveyed table<string, true>? # what was tended at the last survey; nil before the first
---@return boolean has_grown
function Inspection:tend_sources(surveyed)
  local plan, read, has_grown = self.plan, {}, false
  for _, action in ipairs(plan.publishes) do
    read[action.snapshot.id] = true
  end
  for i = #plan.order, 1, -1 do
    local snapshot = plan.order[i]
    local built, is_read = snapshot.table, read[snapshot.id]
    if is_read and built and models.is_own(snapshot) and not self:is_tended(snapshot) then
      self.tended[snapshot.id] = engines.reach(self.warehouse.config, built) and true or nil
      has_grown = has_grown or self.tended[snapshot.id] == true
    end
    local is_known = surveyed and (plan.loaded[snapshot.project_id] or surveyed[snapshot.id])
    local is_built = built and (self.planned[built.id] or is_known and self:has_lost_table(snapshot))
    local reads_parents = is_built or is_read and (not built or snapshot.kind == "VIEW")
    for _, id in ipairs(reads_parents and snapshot.parents or models.NONE) do
      read[id or ""] = true
    end
  end
  return has_grown
end

---@param objects vlroute.Object[]
---@param sources vlroute.Object[] # of which only the names and columns matter
function Inspection:survey(objects, sources)
  self:tend_sources()
  repeat
    local tended = tables.map(self.plan.order, function(snapshot)
      return self:is_tended(snapshot) and snapshot.table or nil
    end)
    self.warehouse:survey(objects, tables.join(tended, sources))
  until not self:tend_sources(tables.merge(self.tended))
end

---@return {snapshot: vlroute.Snapshot, object: vlroute.View}[] # the views that the plan leaves as they are, or only grants
function Inspection:kept_views()
  local plan, kept = self.plan, {}
  ---@param snapshot vlroute.Snapshot?
  ---@param view vlroute.Object
  local function add(snapshot, view)
    kept[#kept + 1] = engines.reach(self.warehouse.config, view) and { snapshot = snapshot, object = view } or nil
  end
  plans.each_kept_view(plan, add)
  for _, action in ipairs(plan.grants) do
    if not plan.pending[action.object.id] and not plans.tends(plan, action.snapshot) then
      add(action.snapshot, action.object)
    end
  end
  return kept
end

---@param use {snapshot: vlroute.Snapshot, object: vlroute.View}
---@param seen vlroute.Seen
---@return vlroute.KeptView
function Inspection:judge(use, seen)
  local warehouse, view, environment = self.warehouse, use.object, self.plan.stored.name
  local found = { names_columns = publication.names_columns(warehouse:engine(view), view) }
  if seen.faults[view.id] then
    return found
  end
  found.ailment, found.detail = health.of_view(warehouse, use.snapshot, view, seen.store_id, environment)
  -- The journal, which would tell of a publish that was cut short, may have been lost with the store.
  local earlier = self.plan.models[use.snapshot.id] and self.plan.stored.snapshots[use.snapshot.id]
  local is_doubtful = not found.ailment and earlier and snapshots.is_recovered(earlier)
  if is_doubtful and health.lacks_comments(warehouse, use.snapshot, view) then
    found.ailment, found.detail = "broken", "its columns lack their comments"
  end
  return found
end

---@param plan vlroute.Plan
---@param relied_on vlroute.Object[] # further tables whose marks are needed
---@param warehouse vlroute.Warehouse
---@param guard vlroute.Guard
---@param store vlroute.Store
---@return vlroute.Seen
return function(plan, relied_on, warehouse, guard, store)
  local self = setmetatable({ plan = plan, warehouse = warehouse, planned = {}, tended = {} }, Inspection)
  local seen = { store_id = store.id, listed = {}, faults = {}, lost = {}, objections = {}, kept = {} }
  local objects, sources, kept = tables.join(relied_on), {}, self:kept_views()
  for _, action in ipairs(plan.builds) do
    objects[#objects + 1], self.planned[action.object.id] = action.object, true
  end
  for _, use in ipairs(tables.join(plan.publishes, kept)) do
    objects[#objects + 1], sources[#sources + 1] = use.object, health.source(assert(use.snapshot), use.object)
  end
  seen.old_names = belongings.old_names(plan, warehouse.config)
  for _, names in tables.sorted(seen.old_names) do
    tables.extend(objects, names)
  end
  self:survey(objects, sources)

  for _, object in ipairs(tables.join(objects, sources)) do
    seen.listed[object.id], seen.faults[object.id] = warehouse:find(object), warehouse:catalog(object).fault
  end
  for _, snapshot in ipairs(plan.order) do
    if self:has_lost_table(snapshot) then
      seen.lost[snapshot.table.id] = true
    end
  end
  for _, build in ipairs(plan.builds) do
    local listed = seen.listed[build.object.id]
    if listed and not plans.is_built(build, listed) then
      seen.objections[build.object.id] = guard:against_overwrite(build.object, listed, plan.stored.name)
    end
  end
  shaping.list_hidden(warehouse, kept)
  local building, replaced = tables.merge(self.planned, seen.lost), tables.join(plan.publishes)
  for _, use in ipairs(kept) do
    local found = self:judge(use, seen)
    seen.kept[use.object.id] = found
    replaced[#replaced + 1] = (found.ailment or found.names_columns and building[use.snapshot.table.id]) and use or nil
  end
  belongings.look(seen, plan, replaced, kept, warehouse, store)
  return seen
end
