-- A snapshot is a model as one environment has it in the store: its hashes, and exactly where its table and views are.
local models = require("vlroute.model.models")
local relations = require("vlroute.model.relations")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")

local snapshots = {}

---Its `file`, `line` and `variables` are not kept.
---@class vlroute.Snapshot: vlroute.RoutedModel
---@field parents (string|false)[]?
---@field edition integer?
---@field data_hash string
---@field metadata_hash string
---@field table vlroute.Object?
---@field source vlroute.Object?
---@field views vlroute.View[]
---@field revision integer? # of the apply that last changed it

---What is stored of one environment.
---@class vlroute.Environment
---@field name string
---@field header vlroute.Header? # nil if it has never been applied
---@field snapshots table<string, vlroute.Snapshot> # by model id
---@field former table<string, vlroute.FormerView> # by view id
---@field journal vlroute.Journal?
---@field rebuild vlroute.Rebuild?

---Fields that only describe a snapshot. A difference in these alone is no change to its environment.
snapshots.ANNOTATIONS = { "provenance", "fingerprint", "lender" }

---@param view vlroute.View
---@return string?
local function is_published(view)
  return view.content
end

---The views that vlroute publishes: all but its owner's own.
---@param snapshot vlroute.Snapshot?
---@return vlroute.View[]
function snapshots.published(snapshot)
  local views = snapshot and snapshot.views or models.NONE
  if views[2] then
    return tables.filter(views, is_published)
  end
  return views[1] and is_published(views[1]) and views or models.NONE
end

---@param views vlroute.View[]
---@param key string? # nil for the view of the model's own name
---@return vlroute.View?
function snapshots.view(views, key)
  for _, view in ipairs(views) do
    if view.key == key then
      return view
    end
  end
end

---@param snapshot vlroute.Snapshot
---@param view vlroute.View # one of its own, or a name that it has left
---@return boolean
function snapshots.is_old_name(snapshot, view)
  return view ~= snapshots.view(snapshot.views, view.key)
end

---The published view that stands in for a name which a model has left.
---@param snapshot vlroute.Snapshot?
---@param left {key: string?}
---@return vlroute.View?
function snapshots.successor(snapshot, left)
  return snapshots.view(snapshots.published(snapshot), left.key)
end

---@param all table<any, vlroute.Snapshot>
---@return table<string, vlroute.View> views # those that are published, by id
---@return table<string, vlroute.Snapshot> holders # by the same ids
function snapshots.index(all)
  local views, holders = {}, {}
  for _, snapshot in pairs(all) do
    for _, view in ipairs(snapshots.published(snapshot)) do
      views[view.id], holders[view.id] = view, snapshot
    end
  end
  return views, holders
end

---An alias that has a row of its own is stored as a snapshot of its own: one with an `own_view`, on the table of one without.
---@param all table<string, vlroute.Snapshot>
---@return table<string, true> # the ids of such snapshots
function snapshots.alias_rows(all)
  local of_models, rows = {}, {}
  for _, snapshot in pairs(all) do
    if snapshot.table and not snapshot.own_view then
      of_models[snapshot.table.id] = true
    end
  end
  for id, snapshot in pairs(all) do
    rows[id] = snapshot.own_view and of_models[snapshot.table.id]
  end
  return rows
end

---The record that a view leaves behind, when its model gives up the name.
---@param snapshot vlroute.Snapshot
---@param view vlroute.View
---@return vlroute.FormerView
function snapshots.former(snapshot, view)
  local left = { model = snapshot.id, project_id = snapshot.project_id, holds = { snapshot.table.id } }
  return tables.merge(view, left, { revision = snapshot.revision })
end

---@param snapshot vlroute.Snapshot
---@param view {id: string}?
---@return vlroute.Snapshot # a copy without that view, or without any
function snapshots.without(snapshot, view)
  local views = tables.filter(view and snapshot.views or {}, function(other)
    return other.id ~= assert(view).id
  end)
  return tables.merge(snapshot, { views = views })
end

---What its views read.
---@param snapshot vlroute.Snapshot
---@return vlroute.Object
function snapshots.source(snapshot)
  return assert(snapshot.source or snapshot.table)
end

---A hash of what a published view says. When it changes, the view is published again.
---@param snapshot vlroute.Snapshot
---@param statements string[]?
---@return string
function snapshots.content(snapshot, statements)
  local source = snapshots.source(snapshot)
  return resolver.hash(snapshot.id, source.id, snapshot.description, statements or models.NONE):sub(1, 16)
end

---The error for work on a stored model that takes its own project's files.
---@param model vlroute.RoutedModel
---@param work string
---@param reason string
---@return vlroute.Problem
function snapshots.needs_project(model, work, reason)
  return {
    message = ("%s of project %s must be %s, but %s"):format(relations.show(model), model.project_id, work, reason),
    help = ("load project %s too, with -p"):format(model.project_id),
  }
end

---The warning that views of a project which is not loaded are not as their owner has them.
---@param project string # its id
---@param environment string
---@param notes string[]
---@return vlroute.Problem
function snapshots.must_apply(project, environment, notes)
  return {
    severity = "warning",
    message = ("project %s must apply: this run cannot bring these views of it up to date"):format(project),
    notes = notes,
    help = ("run `vlroute apply %s` in project %s"):format(environment, project),
  }
end

return snapshots
