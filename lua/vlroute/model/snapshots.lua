-- A snapshot is a model as one environment has it in the store: its hashes, and exactly where its table and views are.
local json = require("vlroute.native.json")
local models = require("vlroute.model.models")
local relations = require("vlroute.model.relations")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")
local unknown = require("vlroute.model.unknown")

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
---@field column_comments table<string, string>? # by column
---@field details_hash string? # of those and `secure`; "" if there are none, and nil if the record does not know
---@field known_columns string[]? # its source's at its project's last apply, if a view of it hides anything
---@field withheld vlroute.Withholding? # if it lacks a view that it should have, or has an old one in its place

---Why a model gets no new view.
---@class vlroute.Withholding
---@field reason string # it follows the model's name
---@field failed string[]? # its owner's ids of the model or the tests that failed; nil if it only has no table

---What is stored of one environment.
---@class vlroute.Environment
---@field name string
---@field header vlroute.Header? # nil if it has never been applied
---@field snapshots table<string, vlroute.Snapshot> # by model id
---@field former table<string, vlroute.FormerView> # by view id
---@field grants table<string, vlroute.GrantRecord> # by view id
---@field journal vlroute.Journal?
---@field rebuild vlroute.Rebuild?

---Fields that only describe a snapshot. A difference in these alone is no change to its environment.
snapshots.ANNOTATIONS = {
  "provenance",
  "fingerprint",
  "lender",
  "column_comments",
  "secure",
  "details_hash",
  "lineage",
  "also_reads",
  "query_hash",
  "exposures",
  "deprecation_date",
  "withheld",
}

---@param record table
---@param field string
---@return any
local function field_of(record, field)
  return record[field]
end

---Gives a snapshot what its views take from their model. That is in no hash of theirs, since older records lack it.
---@param snapshot vlroute.Snapshot
---@param model vlroute.DeclaredModel
function snapshots.add_details(snapshot, model)
  local peek = model.unknown and unknown.peek or field_of -- which is quicker
  local comments, secure = nil, peek(model, "secure")
  for name, column in pairs(peek(model, "columns") or models.NONE) do
    comments = comments or {}
    comments[name] = unknown.peek(column, "description")
  end
  snapshot.deprecation_date = peek(model, "deprecation_date")
  snapshot.column_comments, snapshot.secure = comments and next(comments) and comments, secure
  local counted = not model.has_inline_comments and snapshot.column_comments or nil
  snapshot.details_hash = (counted or secure) and resolver.hash(json.encode({ comments = counted, secure = secure }))
    or ""
end

---@param before vlroute.Snapshot?
---@param after vlroute.Snapshot
---@return boolean
function snapshots.has_new_details(before, after)
  if not before then
    return false
  end
  local was, is = before.details_hash, after.details_hash
  return was ~= nil and is ~= nil and was ~= is or before.deprecation_date ~= after.deprecation_date
end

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
---@param key string? # nil for "main"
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

---Which old names must stay, since readers cannot yet use the new ones.
---@param pending table<string, vlroute.PendingView>
---@return fun(snapshot: vlroute.Snapshot?, left: vlroute.View): boolean
function snapshots.still_serving(pending)
  local left_by_pending = {}
  for _, view in pairs(pending) do
    for _, id in ipairs(view.leaves or models.NONE) do
      left_by_pending[id] = true
    end
  end
  return function(snapshot, left)
    local successor = snapshots.successor(snapshot, left)
    return left_by_pending[left.id] or successor ~= nil and pending[successor.id] ~= nil
  end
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

---The model that a kept name serves: as it is now, or as it last was.
---@param view vlroute.FormerView
---@param all table<string, vlroute.Snapshot>
---@return vlroute.Snapshot
function snapshots.served_by(view, all)
  return view.last and tables.merge(view.last, { views = models.NONE }) or all[view.model]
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

---Is it made from its views' marks, and not yet from its project's files?
---@param snapshot vlroute.Snapshot
---@return boolean
function snapshots.is_recovered(snapshot)
  return snapshot.metadata_hash == ""
end

---What its views read.
---@param snapshot vlroute.Snapshot
---@return vlroute.Object
function snapshots.source(snapshot)
  return assert(snapshot.source or snapshot.table)
end

---A hash of what a published view says. When it changes, the view is published again.
---@param snapshot vlroute.Snapshot
---@param view {statements: string[]?, shape: vlroute.ViewShape?, content: string?}
---@return string
function snapshots.content(snapshot, view)
  if view.shape and view.shape.is_lost then
    return assert(view.content)
  end
  local hash =
    resolver.hash(snapshot.id, snapshots.source(snapshot).id, snapshot.description, view.statements or models.NONE)
  return (view.shape and resolver.hash(hash, json.encode(view.shape)) or hash):sub(1, 16)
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
