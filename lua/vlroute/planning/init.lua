-- Compares what an environment should hold with what is stored. It reads nothing, and changes none of its arguments.
local check_load_order = require("vlroute.planning.load_order")
local compare_names = require("vlroute.planning.names")
local compare_grants = require("vlroute.planning.grants").plan
local find_renames = require("vlroute.planning.renames")
local models = require("vlroute.model.models")
local plans = require("vlroute.model.plans")
local problems = require("vlroute.base.problems")
local relations = require("vlroute.model.relations")
local rollbacks = require("vlroute.planning.rollbacks")
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")

local planning = {}

---What a plan depends on beside the environment's own records.
---@class vlroute.Circumstances
---@field command ("apply"|"rollback"|"adopt"|"mend")? # apply, by default
---@field to integer? # the apply that a rollback goes back to
---@field rebuilding vlroute.Rebuilding?
---@field keeping vlroute.KeepingTerms? # for the names that models leave
---@field renamed string[]? # as the user tells of them: OLD=NEW
---@field republish boolean? # every view is published again
---@field expires_at integer?
---@field expires_with_owner true?
---@field names_columns (fun(view: vlroute.Object): boolean?)? # so that it must be published again when its table's change
---@field tables table<string, vlroute.TableRecord>? # by id: those that any environment has built
---@field claims table<string, string>? # by view id: the environment that has it
---@field why_unreachable (fun(object: vlroute.Object): string?)? # with today's config

local SET_BY_APPLYING = tables.words("revision known_columns")
local NO_CHANGE = tables.merge(SET_BY_APPLYING, tables.set(snapshots.ANNOTATIONS))

---@param earlier vlroute.Snapshot?
---@param snapshot vlroute.Snapshot # which differs from it
---@return boolean
local function is_only_annotated(earlier, snapshot)
  local is_renewed = models.has_new_fingerprint(earlier, snapshot) or snapshots.has_new_details(earlier, snapshot)
  return not is_renewed and tables.equal(snapshot, earlier, NO_CHANGE)
end

---@param plan vlroute.Plan
---@param revision integer # of this apply
local function compare_records(plan, revision)
  for _, snapshot in ipairs(plan.order) do
    local earlier = plan.stored.snapshots[snapshot.id]
    if tables.equal(snapshot, earlier, SET_BY_APPLYING) then
      plan.revisions[snapshot.id] = earlier.revision
    elseif is_only_annotated(earlier, snapshot) then
      plan.revisions[snapshot.id] = earlier.revision
      table.insert(plan.annotated, snapshot.id)
    else
      plan.revisions[snapshot.id] = revision
      table.insert(plan.changed, snapshot.id)
    end
  end
  for id in pairs(plan.stored.snapshots) do
    plan.changed[#plan.changed + 1] = not plan.snapshots[id] and id or nil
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
---@param built table<string, vlroute.TableRecord>
---@param rebuilding vlroute.Rebuilding
local function compare_tables(plan, built, rebuilding)
  for _, snapshot in ipairs(plan.order) do
    if models.has_own_table(snapshot) then
      local id, earlier = snapshot.table.id, plan.stored.snapshots[snapshot.id]
      local is_kept = earlier and earlier.table and earlier.table.id == id
      local is_missing = not is_kept and not (built[id] or models.NONE).is_ready
      local is_refresh = rebuilding.models[snapshot.id]
      if is_missing or is_refresh then
        local is_same_query = not is_missing or is_refresh and earlier and earlier.digest == snapshot.digest
        local action = plans.build(snapshot, is_same_query and "rebuild" or why_built(snapshot, earlier))
        action.is_refresh = is_refresh
        action.is_optional = is_kept and not rebuilding.asked[snapshot.id] and not plan.loaded[snapshot.project_id]
        table.insert(plan.builds, action)
      end
    end
  end
end

---Takes out of the plan what only an unreachable gateway could do and nothing else waits for. Its records stay.
---@param plan vlroute.Plan
---@param why_unreachable fun(object: vlroute.Object): string?
---@param report vlroute.Report
local function set_aside_unreachable(plan, why_unreachable, report)
  local stuck = {}
  for _, list in ipairs({ "builds", "publishes", "grants", "demotions" }) do
    plan[list] = tables.filter(plan[list], function(action)
      local reason = why_unreachable(action.object)
      if reason and (action.is_optional or action.op == "demote") then
        tables.add_to(stuck, reason, action.op .. " " .. relations.show(action.object))
      elseif reason then
        report:add(snapshots.needs_project(action.snapshot, action.op == "build" and "built" or "published", reason))
      end
      return not reason
    end)
  end
  for reason, notes in tables.sorted(stuck) do
    report:warn({
      message = ("%s, so this stays to be done:"):format(reason),
      notes = notes,
      help = "run `vlroute apply` or `vlroute janitor` with a config that has the gateway as it was",
    })
  end
end

---@param plan vlroute.Plan
---@param claims table<string, string>
---@param report vlroute.Report
local function check_claims(plan, claims, report)
  local by_holder = {}
  for _, action in ipairs(plan.publishes) do
    local holder = claims[action.object.id]
    if holder and holder ~= plan.stored.name then
      tables.add_to(by_holder, holder, action)
    end
  end
  for holder, actions in tables.sorted(by_holder) do
    local first = table.remove(actions, 1)
    report:add({
      origin = models.origin(plan.models[first.snapshot.id] or first.snapshot),
      message = ("the view %s belongs to environment %s"):format(relations.show(first.object), holder),
      notes = actions[1] and tables.map(actions, function(action)
        return "so does " .. relations.show(action.object)
      end),
      help = ("publish it under another name, or have %s give it up first"):format(holder),
    })
  end
end

---A model recovered from its mark has no query, so nothing tells that it reads one which has changed.
---@param plan vlroute.Plan
---@param report vlroute.Report
local function warn_of_recovered(plan, report)
  for _, snapshot in ipairs(plan.builds[1] and plan.order or {}) do
    if models.has_own_table(snapshot) and not snapshot.digest then
      report:warn({
        message = ("project %s was recovered from marks, so its models are not rebuilt"):format(snapshot.project_id),
        help = "apply it once, with -p",
      })
    end
  end
end

---@param wanted vlroute.Target
---@param stored vlroute.Environment
---@param given vlroute.Circumstances
---@return vlroute.Plan
---@return vlroute.Problem[] # errors, which stand in its way, and warnings
function planning.plan(wanted, stored, given)
  local plan = tables.merge(wanted, {
    command = given.command or "apply",
    to = given.to,
    stored = stored,
    snapshots = tables.by_id(wanted.order),
    changed = {},
    revisions = {},
    annotated = {},
    former = {},
    unkept = {},
    pending = {},
    builds = {},
    publishes = {},
    grants = {},
    demotions = {},
    rebuild = given.rebuilding and given.rebuilding.record,
    expires_at = given.expires_at,
    expires_with_owner = given.expires_with_owner,
  })
  local report, revision = problems.report(), (stored.header and stored.header.revision or 0) + 1
  compare_records(plan, revision)
  compare_tables(plan, given.tables or {}, given.rebuilding or { asked = {}, models = {} })
  plan.renamed = find_renames(plan, given.renamed or {}, report)
  compare_names(plan, revision, given)
  compare_grants(plan)
  check_load_order(plan, report)
  set_aside_unreachable(plan, given.why_unreachable or function() end, report)
  check_claims(plan, given.claims or {}, report)
  warn_of_recovered(plan, report)
  report:add_all({ plan.command == "rollback" and rollbacks.lost_grants(plan) or nil })
  return plan, tables.join(report.errors, report.warnings)
end

return planning
