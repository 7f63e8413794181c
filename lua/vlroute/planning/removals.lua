-- The guard against an apply that unpublishes views through a slip, such as a wrong checkout.
local plans = require("vlroute.model.plans")
local relations = require("vlroute.model.relations")
local resolver = require("vlroute.native.resolver")
local slips = require("vlroute.planning.slips")
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")

local removals = {}

local MANY_VIEWS = 20

---A model that was renamed, or put in another catalog, leaves one of these to its successor.
---@param snapshot vlroute.Snapshot
---@return string[]
local function traces(snapshot)
  return {
    resolver.key(nil, snapshot.schema, snapshot.name),
    snapshot.project_id .. "\0" .. snapshot.path,
    snapshot.views[1].id,
  }
end

---Pairs each model that gains a view with at most one that loses its own.
---@param plan vlroute.Plan
---@return fun(snapshot: vlroute.Snapshot): boolean has_successor
local function succession(plan)
  local newcomers = {}
  for _, id in ipairs(plan.changed) do
    local after, before = plan.snapshots[id], plan.stored.snapshots[id]
    if snapshots.published(after)[1] and not snapshots.published(before)[1] then
      for _, trace in ipairs(traces(after)) do
        newcomers[trace] = (newcomers[trace] or 0) + 1
      end
    end
  end
  return function(snapshot)
    for _, trace in ipairs(traces(snapshot)) do
      if (newcomers[trace] or 0) > 0 then
        newcomers[trace] = newcomers[trace] - 1
        return true
      end
    end
    return false
  end
end

---@class vlroute.Tally
---@field total integer # stored views
---@field lost vlroute.View[] # those that go with nothing in their place
---@field has_survivors boolean? # some of its models stay, if only without views, as in a development environment

---@param plan vlroute.Plan
---@param retargeted table<string, true> # ids of the stored models that only a slip renames
---@return table<string, vlroute.Tally> # by project
---@return vlroute.Tally # of all together
local function count(plan, retargeted)
  local has_successor, by_project, all = succession(plan), {}, { total = 0, lost = {} }
  for id, before in tables.sorted(plan.stored.snapshots) do
    local project, after = before.project_id, plan.snapshots[id]
    local tally = by_project[project] or { total = 0, lost = {} }
    by_project[project] = tally
    tally.has_survivors = tally.has_survivors or (after and after.table and #after.views == #snapshots.published(after))
    local views = (plan.dismissed[project] or plans.follows(plan, after)) and {} or snapshots.published(before)
    local is_gone = views[1] and not retargeted[id] and not snapshots.published(after)[1]
    local is_succeeded = is_gone and (has_successor(before) or snapshots.published(plan.snapshots[plan.renamed[id]])[1])
    for _, view in ipairs(views) do
      tally.total, all.total = tally.total + 1, all.total + 1
      if retargeted[id] or not snapshots.successor(after, view) and not is_succeeded then
        table.insert(tally.lost, view)
        table.insert(all.lost, view)
      end
    end
  end
  return by_project, all
end

---@param tally vlroute.Tally
---@return string? # if most of many views are lost
local function most_of(tally)
  if tally.total >= MANY_VIEWS and #tally.lost * 2 > tally.total then
    return ("%d of the %d views"):format(#tally.lost, tally.total)
  end
end

---Keeping the names of models that go does not make it less likely that they go by a slip.
---@param plan vlroute.Plan
---@return boolean
local function loses_models(plan)
  local outlasting = tables.filter(tables.values(plan.former), function(view)
    return view.last
  end)
  return (plan.demotions[1] or outlasting[1] or next(plan.renamed)) ~= nil
end

---@param plan vlroute.Plan
---@param sources table<string, vlroute.Source> # by project id; each may know slips of its own kind
---@return vlroute.Problem? # if applying the plan takes --allow-removals
function removals.objection(plan, sources)
  if not plan.stored.header or not (plan.demotions[1] or plan.changed[1]) then
    return nil
  end
  local retargeted, slip = slips.of_owners(plan, sources)
  slip = slip or slips.of_gateway_name(plan)
  if slip or not loses_models(plan) then
    return slip
  end
  local by_project, all = count(plan, retargeted)
  slip = slips.of_project(plan, by_project)
  if slip then
    return slip
  end
  local extent = most_of(all)
  for project, tally in tables.sorted(by_project) do
    local is_emptied = tally.lost[1] and #tally.lost == tally.total and not tally.has_survivors
    local share = is_emptied and "all" or most_of(tally)
    if share then
      extent = ("%s of project %s"):format(share, project)
      break
    end
  end
  return extent
    and {
      message = ("this would unpublish %s, with nothing in their place"):format(extent),
      notes = tables.map(all.lost, relations.show),
      help = "if that is meant, apply with --allow-removals",
    }
end

return removals
