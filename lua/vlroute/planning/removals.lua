-- The guard against an apply that unpublishes much and puts nothing in its place, as a wrong checkout would.
local environments = require("vlroute.store.environments")
local relations = require("vlroute.relations")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.tables")

local removals = {}

local MANY_VIEWS = 20

---A model that was renamed, or put in another catalog, leaves one of these to its successor.
---@param snapshot vlroute.Snapshot
---@return string[]
local function traces(snapshot)
  return {
    resolver.key(nil, snapshot.schema, snapshot.name),
    snapshot.project_id .. "\0" .. snapshot.path,
    snapshot.view and snapshot.view.id,
  }
end

---The stored views that go with nothing in their place, by project; and how many views each project has.
---@param plan vlroute.Plan
---@return table<string, vlroute.View[]>
---@return table<string, integer>
local function lost_views(plan)
  local successors, lost, counts = {}, {}, {}
  for _, id in ipairs(plan.changed) do
    local after, before = plan.snapshots[id], plan.stored.snapshots[id]
    for _, trace in ipairs(after and after.view and not (before and before.view) and traces(after) or {}) do
      successors[trace] = (successors[trace] or 0) + 1
    end
  end
  for id, before in tables.sorted(plan.stored.snapshots) do
    local project, is_replaced = before.project_id, (plan.snapshots[id] or {}).view ~= nil
    if environments.published(before) and not plan.dismissed[project] then
      counts[project], lost[project] = (counts[project] or 0) + 1, lost[project] or {}
      for _, trace in ipairs(is_replaced and {} or traces(before)) do
        if not is_replaced and (successors[trace] or 0) > 0 then
          is_replaced, successors[trace] = true, successors[trace] - 1
        end
      end
      lost[project][#lost[project] + 1] = not is_replaced and before.view or nil
    end
  end
  return lost, counts
end

---@param plan vlroute.Plan
---@return vlroute.Problem? # if applying the plan takes --allow-removals
function removals.objection(plan)
  if not plan.demotions[1] then
    return nil
  end
  local lost, counts = lost_views(plan)
  local all_lost, total, subject = {}, 0, nil
  for project, views in tables.sorted(lost) do
    local count = counts[project]
    tables.extend(all_lost, views)
    total = total + count
    if #views == count or (count >= MANY_VIEWS and #views * 2 > count) then
      subject = subject
        or ("%s of project %s"):format(
          #views == count and "all" or ("%d of the %d views"):format(#views, count),
          project
        )
    end
  end
  subject = subject or total >= MANY_VIEWS and #all_lost * 2 > total and ("%d of %d views"):format(#all_lost, total)
  return subject
      and {
        message = ("this would unpublish %s, with nothing in their place"):format(subject),
        notes = tables.map(all_lost, relations.show),
        help = "if that is meant, apply with --allow-removals",
      }
    or nil
end

return removals
