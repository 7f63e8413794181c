-- Compares what an environment should hold with what is stored. It asks no warehouse.
local actions = require("vlroute.planning.actions")
local compare_names = require("vlroute.planning.names")
local models = require("vlroute.model.models")
local tables = require("vlroute.base.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

local difference = {}

---Plain data: what changes in the warehouse, and what the environment's records become.
---@class vlroute.Plan: vlroute.Target
---@field command "apply"|"rollback"|"adopt"
---@field to integer?
---@field stored vlroute.Environment
---@field snapshots table<string, vlroute.Snapshot> # by model id
---@field changed string[] # ids of the models whose records change, come or go
---@field annotated string[] # of those whose provenance alone changes, which is no change to the environment
---@field former table<string, vlroute.FormerView>
---@field pending table<string, vlroute.PendingView> # by view id, for the journal
---@field builds vlroute.Action[] # parents first
---@field publishes vlroute.Action[]
---@field demotions vlroute.Action[]
---@field rebuild vlroute.Rebuild? # the models to be made again, by this apply or a later one
---@field expires_at integer?

---@param plan vlroute.Plan
local function compare_records(plan)
  local before = plan.stored.snapshots
  for _, snapshot in ipairs(plan.order) do
    local earlier = before[snapshot.id]
    local provenance, known = snapshot.provenance, earlier and earlier.provenance
    snapshot.revision, snapshot.provenance = earlier and earlier.revision, known
    plan.snapshots[snapshot.id] = snapshot
    if not tables.equal(snapshot, earlier) then
      table.insert(plan.changed, snapshot.id)
    elseif not tables.equal(provenance, known) then
      table.insert(plan.annotated, snapshot.id)
    end
    snapshot.provenance = provenance
  end
  for id in pairs(before) do
    if not plan.snapshots[id] then
      table.insert(plan.changed, id)
    end
  end
  table.sort(plan.changed)
end

---@param snapshot vlroute.Snapshot
---@param earlier vlroute.Snapshot?
---@return string
local function why_built(snapshot, earlier)
  if not earlier then
    return "new"
  end
  local is_upstream = earlier.digest == snapshot.digest and earlier.data_hash ~= snapshot.data_hash
  return is_upstream and "upstream changed" or "changed"
end

---@param plan vlroute.Plan
---@param store vlroute.Store
---@param rebuilding vlroute.Rebuilding
local function compare_tables(plan, store, rebuilding)
  for _, snapshot in ipairs(plan.order) do
    if models.has_own_table(snapshot) then
      local id, earlier = snapshot.table.id, plan.stored.snapshots[snapshot.id]
      local is_kept = earlier and earlier.table and earlier.table.id == id
      local is_missing = not is_kept and not (store:get(format.TABLES .. id) or {}).is_ready
      local is_refresh = rebuilding.models[snapshot.id]
      if is_missing or is_refresh then
        local is_same_query = not is_missing or is_refresh and earlier and earlier.digest == snapshot.digest
        local action = actions.build(snapshot, is_same_query and "rebuild" or why_built(snapshot, earlier))
        action.is_refresh = is_refresh
        action.is_optional = is_kept and not rebuilding.asked[snapshot.id] and not plan.loaded[snapshot.project_id]
        table.insert(plan.builds, action)
      end
    end
  end
end

---@param wanted vlroute.Target
---@param stored vlroute.Environment
---@param store vlroute.Store # for the tables that other environments have built
---@param options {rebuilding: vlroute.Rebuilding?, keep_until: integer?}
---@return vlroute.Plan
function difference.plan(wanted, stored, store, options)
  local plan = tables.merge(wanted, {
    command = "apply",
    stored = stored,
    snapshots = {},
    changed = {},
    annotated = {},
    former = {},
    pending = {},
    builds = {},
    publishes = {},
    demotions = {},
    rebuild = options.rebuilding and options.rebuilding.record,
  })
  compare_records(plan)
  compare_tables(plan, store, options.rebuilding or { asked = {}, models = {} })
  compare_names(plan, options.keep_until)
  return plan
end

return difference
