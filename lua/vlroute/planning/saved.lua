-- A plan in a file, for review. Applying one plans again, and goes on only if the result is the same.
local json = require("vlroute.native.json")
local plans = require("vlroute.model.plans")
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

local saved = {}

local FORMAT = 1
local KEPT_OPTIONS = tables.words([[projects environment gateway config policies sqlmesh_export dbt_manifest
  dbt_results include_unmodified remove_projects keep_old renamed rebuild inspect take_over republish]])

---@param plan vlroute.Plan
---@return string state # a hash of what the plan started from
---@return string outcome # a hash of what it leads to
local function fingerprints(plan)
  local stored, parts = plan.stored, {}
  for id, project in tables.sorted(plan.projects) do
    tables.extend(parts, { id, json.encode(project.routes) })
  end
  for _, id in ipairs(plan.changed) do
    local record = plan.snapshots[id] and format.to_record(plan.snapshots[id], (stored.snapshots[id] or {}).revision)
    for _, field in ipairs(record and snapshots.ANNOTATIONS or {}) do
      record[field] = nil -- it is no part of the outcome
    end
    parts[#parts + 1] = json.encode(record or id)
  end
  for _, action in ipairs(plans.actions(plan)) do
    parts[#parts + 1] = action.op .. action.object.id
  end
  local header = stored.header or {}
  local state =
    { revision = header.revision, created_at = header.created_at, former = stored.former, journal = stored.journal }
  state.rebuild, state.grants = stored.rebuild, next(stored.grants) and stored.grants
  return resolver.hash(json.encode(state)), resolver.hash(parts)
end

---@param plan vlroute.Plan
---@return string
local function hash_actions(plan)
  return resolver.hash(tables.map(plans.actions(plan), function(action)
    return action.op .. action.object.id .. (action.replaces and action.replaces.sql or "")
  end))
end

---@param change string
local function refuse(change)
  problems.raise({
    message = "the saved plan is stale: " .. change,
    help = "nothing was changed; plan and review again",
  })
end

---What `apply` needs, beside the plan's result, to recognise it.
---@param plan vlroute.Plan
---@param options vlroute.Options
---@param store_id string?
---@param amended vlroute.Plan? # by what was seen in the warehouse
---@return table
function saved.seal(plan, options, store_id, amended)
  local kept = {}
  for name in pairs(KEPT_OPTIONS) do
    kept[name] = options[name]
  end
  local state, outcome = fingerprints(plan)
  return {
    format = FORMAT,
    options = kept,
    store = plan.stored.header and store_id,
    state = state,
    outcome = outcome,
    amended = amended and hash_actions(amended),
  }
end

---The options of a run that applies a saved plan: the plan's own, under any that are given again.
---@param given table
---@return table
function saved.options(given)
  local seal = given.saved_plan.seal
  if type(seal) ~= "table" or seal.format ~= FORMAT or type(seal.options) ~= "table" then
    problems.raise({
      message = "this is not a plan that this vlroute saved",
      help = "make one with `vlroute plan --out FILE`",
    })
  end
  local options = tables.merge(given)
  for name in pairs(KEPT_OPTIONS) do
    if options[name] == nil or (type(options[name]) == "table" and not next(options[name])) then
      options[name] = seal.options[name]
    end
  end
  return options
end

---@param plan vlroute.Plan
---@param options vlroute.Options
---@param store_id string?
function saved.require_same(plan, options, store_id)
  local was, is = options.saved_plan.seal, saved.seal(plan, options, store_id)
  local change = was.options.environment ~= options.environment
      and "it was made for environment " .. tostring(was.options.environment)
    or (was.store ~= is.store or was.state ~= is.state) and "the stored state has changed since it was made"
    or (was.outcome ~= is.outcome or not was.amended and #(options.saved_plan.actions or {}) ~= #plans.actions(plan))
      and "the projects' files, or the tables at hand, have changed since it was made"
  if change then
    refuse(change)
  end
end

---@param amended vlroute.Plan
---@param options vlroute.Options
function saved.require_same_repairs(amended, options)
  local seal = options.saved_plan.seal
  if
    seal.amended and (seal.amended ~= hash_actions(amended) or #options.saved_plan.actions ~= #plans.actions(amended))
  then
    refuse("the warehouse has changed since it was made")
  end
end

return saved
