-- A rollback restores routes and views' definitions. What SQLMesh or dbt has built since, it cannot take back.
local models = require("vlroute.model.models")
local relations = require("vlroute.model.relations")
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

local rollbacks = {}

local TITLES = { sqlmesh = "SQLMesh", dbt = "dbt" }
local REVERTS = { sqlmesh = "`vlroute deploy -- sqlmesh plan ENV`", dbt = "`vlroute deploy ENV -- dbt build`" }

-- The fields of a snapshot that describe its owner's data.
local DATA = { "table", "data_hash", "fingerprint", "kind", "references", "parents" }

---@param earlier vlroute.Snapshot
---@param present vlroute.Snapshot?
---@return boolean # whether its earlier views would read what the present ones do, which has changed since
local function is_beyond_reach(earlier, present)
  if not present or models.is_own(earlier) or not earlier.table or not present.table then
    return false
  end
  local has_changed = earlier.data_hash ~= present.data_hash or models.has_new_fingerprint(earlier, present)
  local read = snapshots.source(earlier).id
  return has_changed and (earlier.source ~= nil or read == present.table.id)
end

---Keeps in the records the data that readers will go on getting.
---@param earlier vlroute.Target
---@param stored vlroute.Environment
---@return vlroute.Target
---@return vlroute.Snapshot[] # the models whose data is not restored
function rollbacks.within_reach(earlier, stored)
  local unrestored = {}
  local order = tables.map(earlier.order, function(snapshot)
    local present = stored.snapshots[snapshot.id]
    if not is_beyond_reach(snapshot, present) then
      return snapshot
    end
    local kept = tables.merge(snapshot)
    for _, field in ipairs(DATA) do
      kept[field] = present[field]
    end
    table.insert(unrestored, kept)
    return kept
  end)
  return tables.merge(earlier, { order = order }), unrestored
end

---@param plan vlroute.Plan
---@param unrestored vlroute.Snapshot[]
---@return vlroute.Problem? # an error if data is all that differs; else a warning, if any view is on an owner's table
function rollbacks.caveat(plan, unrestored)
  local owners = {}
  for _, snapshot in ipairs(unrestored[1] and unrestored or plan.order) do
    owners[snapshot.built_by] = TITLES[snapshot.built_by] and snapshot.table and true or owners[snapshot.built_by]
  end
  if not next(owners) then
    return nil
  end
  local titles, reverts = {}, {}
  for owner in tables.sorted(owners) do
    titles[#titles + 1], reverts[#reverts + 1] = TITLES[owner], REVERTS[owner]:gsub("ENV", { ENV = plan.stored.name })
  end
  local who, is_futile =
    wording.series(titles), unrestored[1] and not (plan.publishes[1] or plan.grants[1] or plan.demotions[1])
  local message = "a rollback restores routes and views, and cannot restore the data that %s built"
  if is_futile then
    message = ("only data that %%s built has changed since apply %d, and a rollback cannot restore that"):format(
      plan.to
    )
  end
  return {
    severity = is_futile and "error" or "warning",
    message = message:format(who),
    notes = tables.map(unrestored, function(snapshot)
      return relations.show(snapshot.views[1] or snapshot) .. " keeps its present rows"
    end),
    help = ("to get the old rows back, revert the change in the project's files and run %s"):format(
      wording.series(reverts, "or")
    ),
  }
end

---A record that was recovered from a mark may not know who its view's readers were, and would send them all away.
---@param plan vlroute.Plan
---@return vlroute.Problem?
function rollbacks.lost_grants(plan)
  local notes = tables.map(plan.grants, function(action)
    local view = action.object --[[@as vlroute.View]]
    return not view.grants and snapshots.is_recovered(assert(action.snapshot)) and relations.show(view) or nil
  end)
  return notes[1]
    and {
      message = ("who could read these views at apply %d was lost with the store, so a rollback cannot restore that"):format(
        plan.to
      ),
      notes = notes,
      help = "go back to a later apply, or revert the change in the project's files and apply",
    }
end

return rollbacks
