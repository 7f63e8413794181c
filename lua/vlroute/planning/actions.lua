-- The three things that a plan does to a warehouse.
local relations = require("vlroute.model.relations")

local actions = {}

---@class vlroute.Action
---@field op "build"|"publish"|"demote"
---@field object vlroute.Object # the table that is built, or the view that is published or demoted
---@field snapshot vlroute.Snapshot? # nil for the demotion of a model that is no more
---@field model vlroute.Relation
---@field project_id string
---@field reason string
---@field moves_from vlroute.Relation? # the name that a published view leaves
---@field moves_to vlroute.Relation? # the name that takes a demoted view's place
---@field revision integer? # that the record of a published view gets, if it changes
---@field is_refresh boolean? # the table is made again if it exists
---@field is_optional boolean? # left over from another project's apply, or an old name: it must not stop this one

---@param snapshot vlroute.Snapshot
---@param reason string
---@return vlroute.Action
function actions.build(snapshot, reason)
  return {
    op = "build",
    object = assert(snapshot.table),
    snapshot = snapshot,
    model = snapshot,
    project_id = snapshot.project_id,
    reason = reason,
  }
end

---@param snapshot vlroute.Snapshot
---@param view vlroute.View # its own, or an old name of it
---@param reason string
---@return vlroute.Action
function actions.publish(snapshot, view, reason)
  return {
    op = "publish",
    object = view,
    snapshot = snapshot,
    model = snapshot,
    project_id = snapshot.project_id,
    reason = reason,
    is_optional = view ~= snapshot.view,
  }
end

---@param view vlroute.FormerView
---@param snapshot vlroute.Snapshot?
---@return vlroute.Action
function actions.demote(view, snapshot)
  local successor = snapshot and snapshot.view
  return {
    op = "demote",
    object = view,
    snapshot = snapshot,
    model = snapshot or relations.from_key(view.model),
    project_id = view.project_id,
    reason = successor and "moved" or "removed",
    moves_to = successor,
  }
end

return actions
