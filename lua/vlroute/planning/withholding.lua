-- Takes out of what an environment should hold the new views of models that their owner has not built, or that failed.
-- What readers have stays: a view that would move keeps its old name, and one that would read another table its old table.
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")

---What is known of the models' tables.
---@class vlroute.Readiness
---@field reasons table<string, vlroute.Withholding> # by the id of each model that may get no new view
---@field outdated table<string, true> # the ids of those of them whose tables may be of an earlier definition
---@field absent table<string, true> # ids of the tables that the warehouse lacks, whose views cannot stay

---@param snapshot vlroute.Snapshot
---@param nodes table<string, true>? # that are still there, so that no other model is one of them in a renamed file
---@return string[] # what it has in common with itself under another name, the surest first
local function traces(snapshot, nodes)
  local node = snapshot.provenance and snapshot.provenance.node
  local found = { node }
  for _, view in ipairs(snapshot.views) do
    found[#found + 1] = view.id
  end
  if not snapshot.own_view and not (nodes and nodes[node]) then -- an alias has its model's file
    tables.extend(found, { snapshot.path, snapshot.fingerprint })
  end
  return tables.map(found, function(trace)
    return snapshot.project_id .. "\0" .. trace
  end)
end

---@param wanted vlroute.Target
---@param stored vlroute.Environment
---@return fun(snapshot: vlroute.Snapshot): vlroute.Snapshot? # gives the record that has its views now, each only once
local function predecessors(wanted, stored)
  local staying, leaving = tables.by_id(wanted.order), {}
  local nodes = tables.set(tables.map(wanted.order, function(snapshot)
    return snapshot.provenance and snapshot.provenance.node
  end))
  for id, before in tables.sorted(stored.snapshots) do
    for _, trace in ipairs(not staying[id] and snapshots.published(before)[1] and traces(before, nodes) or {}) do
      leaving[trace] = leaving[trace] or before
    end
  end
  return function(snapshot)
    local same = stored.snapshots[snapshot.id]
    for _, trace in ipairs(next(leaving) and not snapshots.published(same)[1] and traces(snapshot) or {}) do
      local before = leaving[trace]
      if before and not staying[before.id] and (not same or before.withheld) then
        staying[before.id] = before
        return before
      end
    end
    return same
  end
end

---@param snapshot vlroute.Snapshot
---@param before vlroute.Snapshot?
---@return boolean # whether it would publish anything that readers do not have already
local function is_new(snapshot, before)
  for _, view in ipairs(snapshots.published(snapshot)) do
    local had = snapshots.successor(before, view)
    if not had or had.id ~= view.id or assert(before).table.id ~= snapshot.table.id then
      return true
    end
  end
  return false
end

---The views that a model has now. Who may read them, and what they hide of the same table, is as today's policies say.
---@param snapshot vlroute.Snapshot
---@param before vlroute.Snapshot
---@param holder vlroute.Snapshot # the record that will have them
---@param claimed table<string, any> # by id: the views that go to other models
---@return vlroute.View[]
local function present_views(snapshot, before, holder, claimed)
  return tables.map(snapshot.views, function(view)
    local had = snapshots.view(before.views, view.key)
    if not had or claimed[had.id] then
      return nil
    elseif not had.content or not view.content then
      return had
    end
    local is_same_table = before.table.id == snapshot.table.id
    local kept = tables.merge(is_same_table and had.id == view.id and view or had)
    kept.grants = view.grants
    if is_same_table then
      kept.shape = view.shape
    end
    kept.content = snapshots.content(holder, kept)
    return kept
  end)
end

---@param snapshot vlroute.Snapshot
---@param before vlroute.Snapshot?
---@param reason vlroute.Withholding
---@param claimed table<string, any>
---@return vlroute.Snapshot[] # the records that take its place
local function withheld(snapshot, before, reason, claimed)
  local viewless = tables.merge(snapshot, { views = {}, withheld = reason })
  if not before then
    return { viewless }
  end
  local is_same = before.id == snapshot.id and before.table.id == snapshot.table.id
  local holder = is_same and viewless or tables.merge(before, { withheld = reason })
  holder.views = present_views(snapshot, before, holder, claimed)
  if not holder.views[1] then
    return { viewless }
  end
  return holder.id == snapshot.id and { holder } or { viewless, holder }
end

---@param wanted vlroute.Target
---@param stored vlroute.Environment
---@param readiness vlroute.Readiness
---@return vlroute.Target
return function(wanted, stored, readiness)
  local reasons, find_before = readiness.reasons, predecessors(wanted, stored)
  local claimed = snapshots.index(tables.filter(wanted.order, function(snapshot)
    return not reasons[snapshot.id]
  end))
  local result = tables.merge(wanted, { order = {}, models = tables.merge(wanted.models), unready = {} })
  for _, snapshot in ipairs(wanted.order) do
    local reason, records = reasons[snapshot.id], { snapshot }
    if reason then
      local before = find_before(snapshot)
      before = before and before.table and not readiness.absent[before.table.id] and before or nil
      if before and readiness.outdated[snapshot.id] then -- so the plan after its next build sees that it has changed
        records[1] = tables.merge(snapshot, { fingerprint = before.fingerprint })
      end
      records = is_new(snapshot, before) and withheld(records[1], before, reason, claimed) or records
    end
    for _, record in ipairs(records) do
      table.insert(result.order, record)
      result.models[record.id], result.unready[record.id] = wanted.models[snapshot.id], reason
    end
  end
  return result
end
