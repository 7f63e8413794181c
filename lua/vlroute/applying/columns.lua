-- Records the columns and types that a reader of each view gets, so that a later change can be held against them.
local engines = require("vlroute.engines")
local health = require("vlroute.applying.health")
local models = require("vlroute.model.models")
local plans = require("vlroute.model.plans")
local problems = require("vlroute.base.problems")
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")
local view_shapes = require("vlroute.model.view_shapes")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

local columns = {}

---@class vlroute.Sighting
---@field view vlroute.View
---@field shown vlroute.Object # what has its columns: itself, or the source that it shows all of, which is listed already

---@param run vlroute.Run
---@param unfinished table<string, any> # by view id
---@return vlroute.Sighting[] # of the views that this apply has published or checked
local function sightings(run, unfinished)
  local plan, found = run.plan, {}
  for _, snapshot in ipairs(plan.order) do
    for _, view in ipairs(snapshots.published(snapshot)) do
      local is_seen = not unfinished[view.id] and (plan.pending[view.id] or plans.tends(plan, snapshot))
      if is_seen and engines.reach(run.warehouse.config, view) then
        local shown = view_shapes.hides(view.shape) and view or health.source(snapshot, view)
        table.insert(found, { view = view, shown = shown })
      end
    end
  end
  return found
end

---Is a listing from before the apply's statements of no use for it?
---@param run vlroute.Run
---@return fun(sighting: vlroute.Sighting): boolean
local function staleness(run)
  local warehouse, building = run.warehouse, plans.building(run.plan)
  return function(sighting)
    local object = sighting.shown
    -- Where views name their columns, a table that was built has been listed again to publish them.
    local is_rebuilt = building[object.id] and not warehouse:engine(object).names_columns
    return run.plan.pending[object.id] ~= nil or is_rebuilt or not warehouse:find(object)
  end
end

---@param listed vlroute.Listed?
---@return {name: string, type: string}[]?
local function columns_of(listed)
  local all = tables.map(listed and listed.columns or models.NONE, function(column)
    return { name = column.name, type = column.type }
  end)
  return all[1] and all
end

---A view that is about to be published has no known columns until it has been looked at again.
---@param run vlroute.Run
---@return vlroute.Changes
function columns.forget(run)
  local changes = {}
  for id in pairs(run.plan.pending) do
    local key = format.columns(run.plan.stored.name, id)
    changes[key] = run.store:get(key) and false
  end
  return changes
end

---@param run vlroute.Run
---@param seen vlroute.Sighting[]
---@param are_stale boolean # so their schemas are listed again, and the rest of their catalogs forgotten
---@param changes vlroute.Changes
---@return vlroute.Problem?
local function record(run, seen, are_stale, changes)
  local warehouse = run.warehouse
  local shown = tables.map(seen, function(sighting)
    return sighting.shown
  end)
  local _, fault = problems.try(function()
    warehouse:survey({}, are_stale and shown or {})
    warehouse:add_columns(shown, true)
  end)
  for _, sighting in ipairs(seen) do
    local id, found = sighting.view.id, columns_of(warehouse:find(sighting.shown))
    local key, now = format.columns(run.plan.stored.name, id), found and { id = id, columns = found }
    if not tables.equal(now, run.store:get(key)) then
      changes[key] = now or false
    end
    fault = fault or run.plan.pending[id] and warehouse:catalog(sighting.shown).fault
  end
  return fault
end

---A warehouse that will not tell stops nothing, since the views are as they should be.
---@param run vlroute.Run
---@param unfinished table<string, any> # by id: the views that could not be published
---@return vlroute.Changes
function columns.records(run, unfinished)
  local is_stale, listed, stale, changes = staleness(run), {}, {}, {}
  for _, sighting in ipairs(sightings(run, unfinished)) do
    table.insert(is_stale(sighting) and stale or listed, sighting)
  end
  local fault = record(run, listed, false, changes)
  fault = record(run, stale, true, changes) or fault
  if fault then
    run.report:warn({
      message = "the columns of some views could not be listed, so `vlroute run breaking` cannot judge a change to them",
      notes = { fault.message },
      help = "the next apply tries again",
    })
  end
  return changes
end

return columns
