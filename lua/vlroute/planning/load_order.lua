-- Stops a plan that would move a view only because of which projects are loaded, or in which order.
local relations = require("vlroute.model.relations")
local resolver = require("vlroute.native.resolver")
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")

local HELP = {
  gateway = "say which gateway is the project's own, as model_defaults.gateway in its vlroute.yaml",
  publisher = "set gateway_managed_virtual_layer: true, or let both gateways' connections reach the same catalogs",
}

---SQLMesh takes a model's catalog from the first project that it loads, so that may be all that differs.
---@param snapshot vlroute.Snapshot
---@return string
local function trace(snapshot)
  return resolver.key(snapshot.project_id, snapshot.schema, snapshot.name)
end

---@param plan vlroute.Plan
---@param before vlroute.Snapshot
---@param after vlroute.Snapshot # of a loaded project; its first view is another
---@return ("gateway"|"publisher")? # the one that loading has decided
local function cause_of(plan, before, after)
  if after.gateway == before.gateway then
    local is_namesake = after.views[1] and relations.key(after.views[1]) == relations.key(before.views[1])
    return is_namesake and after.publisher ~= before.publisher and #tables.keys(plan.projects) > 1 and "publisher"
      or nil
  end
  local is_lent = after.lender and after.lender ~= before.lender
  local was_lent = before.lender and not plan.loaded[before.lender] and after.id == before.id
  return plan.models[after.id].is_gateway_guessed and (is_lent or was_lent) and "gateway" or nil
end

---@param plan vlroute.Plan
---@param report vlroute.Report
return function(plan, report)
  local loaded, moves = {}, { gateway = {}, publisher = {} }
  for _, id in ipairs(plan.demotions[1] and plan.changed or {}) do
    if plan.models[id] and plan.snapshots[id].built_by == "sqlmesh" then
      loaded[id], loaded[trace(plan.snapshots[id])] = plan.snapshots[id], plan.snapshots[id]
    end
  end
  for _, id in ipairs(next(loaded) and plan.changed or {}) do
    local before = plan.stored.snapshots[id]
    local old = snapshots.published(before)[1]
    local after = old and (loaded[id] or loaded[trace(before)])
    local new = after and after.views[1]
    local cause = after and not (new and new.id == old.id) and cause_of(plan, before, after)
    if cause then
      local note = ("%s would %s, under gateway %q"):format(
        relations.show(old),
        new and "become " .. relations.show(new) or "go",
        after[cause]
      )
      tables.add_to(moves[cause], after.project_id, note)
    end
  end
  for cause, by_project in tables.sorted(moves) do
    for project, notes in tables.sorted(by_project) do
      report:add({
        message = ("views of project %s would move only because of which projects are loaded"):format(project),
        notes = notes,
        help = HELP[cause],
      })
    end
  end
end
