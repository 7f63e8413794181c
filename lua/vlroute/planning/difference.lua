-- Compares what an environment should hold with what is stored. It asks no warehouse.
local environments = require("vlroute.store.environments")
local models = require("vlroute.models")
local relations = require("vlroute.relations")
local snapshots = require("vlroute.planning.snapshots")
local tables = require("vlroute.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

local difference = {}

---@class vlroute.Action
---@field op "build"|"publish"|"demote"
---@field object vlroute.Object # the table that is built, or the view that is published or demoted
---@field snapshot vlroute.Snapshot? # nil for the demotion of a model that is no more
---@field model vlroute.Relation
---@field project_id string
---@field reason string
---@field moves_from vlroute.Relation? # the name that a published view leaves
---@field moves_to vlroute.Relation? # the name that takes a demoted view's place
---@field is_refresh true? # the table exists, and is made again
---@field is_optional true? # left over from another project's apply, or an old name: it must not stop this one

---Plain data: what changes in the warehouse, and what the environment's records become.
---@class vlroute.Plan: vlroute.Target
---@field command "apply"|"rollback"|"adopt"
---@field to integer?
---@field stored vlroute.Environment
---@field snapshots table<string, vlroute.Snapshot> # by model id
---@field changed string[] # ids of the models whose records change, come or go
---@field former table<string, vlroute.FormerView>
---@field pending table<string, vlroute.PendingView> # by view id, for the journal
---@field builds vlroute.Action[] # parents first
---@field publishes vlroute.Action[]
---@field demotions vlroute.Action[]
---@field expires_at integer?

---@param op "build"|"publish"|"demote"
---@param snapshot vlroute.Snapshot
---@param object vlroute.Object
---@param reason string
---@return vlroute.Action
function difference.action(op, snapshot, object, reason)
  return {
    op = op,
    object = object,
    snapshot = snapshot,
    model = snapshot,
    project_id = snapshot.project_id,
    reason = reason,
  }
end

---@param plan vlroute.Plan
local function find_changed(plan)
  local before = plan.stored.snapshots
  for _, snapshot in ipairs(plan.order) do
    local earlier = before[snapshot.id]
    snapshot.revision = earlier and earlier.revision
    plan.snapshots[snapshot.id] = snapshot
    plan.changed[#plan.changed + 1] = not tables.equal(snapshot, earlier) and snapshot.id or nil
  end
  for id in pairs(before) do
    plan.changed[#plan.changed + 1] = not plan.snapshots[id] and id or nil
  end
  table.sort(plan.changed)
end

---@param plan vlroute.Plan
---@param store vlroute.Store
---@param refresh table<string, true> # model ids
local function find_builds(plan, store, refresh)
  local interrupted = tables.set(plan.stored.journal and plan.stored.journal.refresh or {})
  for _, snapshot in ipairs(plan.order) do
    local built, earlier = snapshot.built_by == "vlroute" and snapshot.table, plan.stored.snapshots[snapshot.id]
    local is_kept = built and earlier and earlier.table and earlier.table.id == built.id
    local is_ready = is_kept or built and (store:get(format.TABLES .. built.id) or models.NONE).is_ready
    if built and (not is_ready or refresh[snapshot.id] or interrupted[built.id]) then
      local reason = is_ready and "rebuild"
        or not earlier and "new"
        or earlier.digest == snapshot.digest and earlier.data_hash ~= snapshot.data_hash and "upstream changed"
        or "changed"
      local action = difference.action("build", snapshot, built, reason)
      action.is_refresh = (refresh[snapshot.id] or interrupted[built.id]) and true or nil
      action.is_optional = is_kept and not refresh[snapshot.id] and not plan.loaded[snapshot.project_id] or nil
      plan.builds[#plan.builds + 1] = action
    end
  end
end

---Every name that the environment has now, each as the record that it would leave behind.
---@param stored vlroute.Environment
---@return fun(id: string): vlroute.FormerView?
---@return table<string, vlroute.Snapshot> holders # by view id
local function current_views(stored)
  local holders, pending = {}, stored.journal and stored.journal.views or {}
  for _, snapshot in pairs(stored.snapshots) do
    local view = environments.published(snapshot)
    if view then
      holders[view.id] = snapshot
    end
  end
  return function(id)
    local holder = holders[id]
    local view = holder and tables.merge(holder.view, { model = holder.id, project_id = holder.project_id })
    view = view or stored.former[id] and tables.merge(stored.former[id])
    if view then
      local holds = tables.set(tables.extend({ holder and holder.table.id }, view.holds or {}))
      view.holds = tables.keys(tables.merge(holds, pending[id] and tables.set(pending[id].holds)))
    end
    return view
  end,
    holders
end

---@param snapshot vlroute.Snapshot
---@param earlier vlroute.Snapshot?
---@param is_pending boolean
---@return string
local function why_published(snapshot, earlier, is_pending)
  local before, view = earlier and earlier.view, assert(snapshot.view)
  if not earlier or not before then
    return "new"
  elseif before.id ~= view.id then
    return "moved"
  elseif before.content == view.content and is_pending then
    return "unfinished"
  end
  return (earlier.source or earlier.table).id == (snapshot.source or snapshot.table).id and "metadata changed"
    or "new table"
end

---@param plan vlroute.Plan
---@param action vlroute.Action
---@param present vlroute.FormerView? # what has the name now
local function add_publish(plan, action, present)
  local earlier = plan.stored.journal and plan.stored.journal.views[action.object.id]
  plan.publishes[#plan.publishes + 1] = action
  plan.pending[action.object.id] = {
    holds = present and present.holds or tables.list(),
    displaces = present and present.model ~= action.snapshot.id and present.model
      or earlier and earlier.displaces
      or nil,
  }
end

---@param plan vlroute.Plan
---@param view vlroute.FormerView
---@param keep_until integer?
local function leave(plan, view, keep_until)
  local snapshot, pending = plan.snapshots[view.model], plan.stored.journal and plan.stored.journal.views or {}
  local successor = snapshot and snapshot.view
  plan.former[view.id] = view
  -- A name that the owner has taken over cannot be kept, and one that is on its way out stays so.
  view.keep_until = successor
      and successor.id ~= view.id
      and (view.keep_until or not plan.stored.former[view.id] and keep_until)
    or nil
  if not view.keep_until then
    plan.demotions[#plan.demotions + 1] = {
      op = "demote",
      object = view,
      snapshot = snapshot,
      model = relations.from_key(view.model),
      project_id = view.project_id,
      reason = successor and "moved" or "removed",
      moves_to = successor,
      is_optional = plan.stored.former[view.id] and not plan.loaded[view.project_id] or nil,
    }
    return
  end
  local content = snapshots.content(snapshot, view.statements)
  if content ~= view.content or pending[view.id] then
    local action = difference.action("publish", snapshot, view, "old name kept")
    action.is_optional = true
    add_publish(plan, action, tables.merge(view))
  end
  view.content, view.holds = content, { snapshot.table.id }
end

---@param plan vlroute.Plan
---@param keep_until integer?
local function find_view_changes(plan, keep_until)
  local stored, claimed = plan.stored, {}
  local current, holders = current_views(stored)
  local pending = stored.journal and stored.journal.views or {}
  for _, snapshot in ipairs(plan.order) do
    local view = environments.published(snapshot)
    if view then
      local holder, earlier = holders[view.id], stored.snapshots[snapshot.id]
      claimed[view.id] = true
      if not holder or holder.view.content ~= view.content or pending[view.id] then
        local action =
          difference.action("publish", snapshot, view, why_published(snapshot, earlier, pending[view.id] ~= nil))
        action.moves_from = action.reason == "moved" and earlier.view or nil
        action.is_optional = action.reason == "unfinished" and not plan.loaded[snapshot.project_id] or nil
        add_publish(plan, action, current(view.id))
      end
    end
  end
  local left = {}
  for id in pairs(tables.merge(holders, stored.former)) do
    left[#left + 1] = not claimed[id] and current(id) or nil
  end
  table.sort(left, function(a, b)
    return a.model < b.model or (a.model == b.model and a.id < b.id)
  end)
  for _, view in ipairs(left) do
    leave(plan, view, keep_until)
  end
end

---@param wanted vlroute.Target
---@param stored vlroute.Environment
---@param store vlroute.Store # for the tables that other environments have built
---@param options {refresh: table<string, true>?, keep_until: integer?}
---@return vlroute.Plan
function difference.plan(wanted, stored, store, options)
  local plan = tables.merge(wanted, {
    command = "apply",
    stored = stored,
    snapshots = {},
    changed = {},
    former = {},
    pending = {},
    builds = {},
    publishes = {},
    demotions = {},
  })
  find_changed(plan)
  find_builds(plan, store, options.refresh or {})
  find_view_changes(plan, options.keep_until)
  return plan
end

return difference
