-- A plan: what an environment should hold, and the things that are done to a warehouse to get there.
local relations = require("vlroute.model.relations")
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")

local plans = {}

---What an environment should hold.
---@class vlroute.Target
---@field order vlroute.Snapshot[] # parents first
---@field projects table<string, vlroute.StoredProject>
---@field loaded table<string, true> # ids of the projects that are loaded
---@field models table<string, vlroute.ResolvedModel> # of those, by id
---@field followed table<string, vlroute.Standing>? # by id: other projects' models whose views are kept true too
---@field deployments table<string, vlroute.Deployment>? # by project id
---@field homes table<string, string>? # of those, by id
---@field dismissed table<string, true> # ids of projects whose views are meant to go
---@field unready table<string, vlroute.Withholding>? # by id: the models that failed or were not built
---@field stray_routes vlroute.Gateway[]? # that have only a route, which no model uses

---Plain data: what changes in the warehouse, and what the environment's records become.
---@class vlroute.Plan: vlroute.Target
---@field command "apply"|"rollback"|"adopt"|"mend"
---@field to integer?
---@field stored vlroute.Environment
---@field snapshots table<string, vlroute.Snapshot> # by model id
---@field changed string[] # ids of the models whose records change, come or go
---@field revisions table<string, integer> # by model id: the one that its record will have
---@field annotated string[] # ids of the models whose annotations alone change, which is no change to the environment
---@field renamed table<string, string> # the new ids of the stored models that go on under other names
---@field former table<string, vlroute.FormerView>
---@field unkept vlroute.Unkept[]
---@field affected vlroute.Affected[]? # nil if nobody has looked for readers
---@field pending table<string, vlroute.PendingView> # by view id, for the journal
---@field builds vlroute.Action[] # parents first
---@field publishes vlroute.Action[]
---@field grants vlroute.GrantAction[] # of the views whose grants change, whether or not they are published too
---@field demotions vlroute.Action[]
---@field known_columns table<string, string[]>? # by model id: what an apply has seen, for that field of its record
---@field rebuild vlroute.Rebuild? # the models to be made again, by this apply or a later one
---@field expires_at integer?
---@field expires_with_owner true?

---@class vlroute.Action
---@field op "build"|"publish"|"grant"|"demote"
---@field object vlroute.Object # the table that is built, or the view
---@field snapshot vlroute.Snapshot? # nil for the demotion of a model that is no more
---@field model vlroute.Relation
---@field project_id string
---@field reason string
---@field moves_from vlroute.Relation? # the name that a published view leaves
---@field moves_to vlroute.Relation? # the name that takes a demoted view's place
---@field is_old_name boolean? # the view is one that its model has left, and that is kept for readers
---@field is_refresh boolean? # the table is made again if it exists
---@field is_optional boolean? # another project's, or an old name: it must not stop this one
---@field before vlroute.View? # the same view of the model as it was stored, under whichever name
---@field replaces vlroute.Listed? # the view that it takes over

---@class vlroute.GrantAction: vlroute.Action
---@field gives vlroute.Grant[]
---@field revokes vlroute.Grant[]
---@field needs vlroute.Lack[] # on schemas and catalogs, to be given too

---@param op "build"|"publish"|"grant"
---@param object vlroute.Object
---@param snapshot vlroute.Snapshot
---@param reason string
---@return vlroute.Action
local function action(op, object, snapshot, reason)
  return {
    op = op,
    object = object,
    snapshot = snapshot,
    model = snapshot,
    project_id = snapshot.project_id,
    reason = reason,
  }
end

---@param snapshot vlroute.Snapshot
---@param reason string
---@return vlroute.Action
function plans.build(snapshot, reason)
  return action("build", assert(snapshot.table), snapshot, reason)
end

---@param snapshot vlroute.Snapshot
---@param view vlroute.View # one of its own, or an old name of it
---@param reason string
---@return vlroute.Action
function plans.publish(snapshot, view, reason)
  local publish = action("publish", view, snapshot, reason)
  if snapshots.is_old_name(snapshot, view) then
    publish.is_old_name, publish.is_optional = true, true
  end
  return publish
end

---@param snapshot vlroute.Snapshot
---@param view vlroute.View
---@param changes {gives: vlroute.Grant[], revokes: vlroute.Grant[], needs: table[], reason: string, is_optional: boolean?}
---@return vlroute.GrantAction
function plans.grant(snapshot, view, changes)
  return tables.merge(action("grant", view, snapshot, changes.reason), changes)
end

---@param view vlroute.FormerView
---@param snapshot vlroute.Snapshot?
---@return vlroute.Action
function plans.demote(view, snapshot)
  local successor = snapshot and snapshots.view(snapshot.views, view.key)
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

---@param plan vlroute.Plan
---@return vlroute.Action[] # in order. A view that is published is listed once, whatever becomes of its grants
function plans.actions(plan)
  local published = {}
  for _, publish in ipairs(plan.grants[1] and plan.publishes or {}) do
    published[publish.object.id] = true
  end
  local only_grants = tables.filter(plan.grants, function(grant)
    return not published[grant.object.id]
  end)
  return tables.join(plan.builds, plan.publishes, only_grants, plan.demotions)
end

---@param plan vlroute.Plan
---@return table<string, true> # ids of the tables that it builds
function plans.building(plan)
  return tables.set(tables.map(plan.builds, function(build)
    return build.object.id
  end))
end

---Is a build's table there already, whole? Another store may have built it, or an apply that was cut short.
---@param build vlroute.Action
---@param listed vlroute.Listed? # what has its name
---@return boolean?
function plans.is_built(build, listed)
  return listed and listed.mark and listed.mark.data_hash == build.snapshot.data_hash and not build.is_refresh
end

---Is it a model of a project that is not loaded, whose views this plan keeps true to their owner?
---@param plan vlroute.Target
---@param snapshot vlroute.Snapshot?
---@return boolean
function plans.follows(plan, snapshot)
  return snapshot ~= nil and plan.followed ~= nil and plan.followed[snapshot.id] ~= nil
end

---Does the plan look after the model's views, even if it leaves them as they are?
---@param plan vlroute.Target
---@param snapshot vlroute.Snapshot
---@return boolean
function plans.tends(plan, snapshot)
  return plan.loaded[snapshot.project_id] or plans.follows(plan, snapshot)
end

---Visits the views of loaded and followed models that the plan leaves as they are, old names included.
---@param plan vlroute.Plan
---@param visit fun(snapshot: vlroute.Snapshot, view: vlroute.View)
function plans.each_kept_view(plan, visit)
  for _, snapshot in ipairs(plan.order) do
    for _, view in ipairs(snapshots.published(plans.tends(plan, snapshot) and snapshot or nil)) do
      if not plan.pending[view.id] then
        visit(snapshot, view)
      end
    end
  end
  for id, view in tables.sorted(plan.former) do
    local snapshot = snapshots.served_by(view, plan.snapshots)
    if view.keep_until and plans.tends(plan, snapshot) and not plan.pending[id] then
      visit(snapshot, view)
    end
  end
end

return plans
