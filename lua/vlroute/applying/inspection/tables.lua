-- The part of an inspection that looks at tables: which are there already, which are lost, and which may be overwritten.
local actions = require("vlroute.planning.actions")
local engines = require("vlroute.engines")
local feasibility = require("vlroute.planning.feasibility")
local models = require("vlroute.model.models")
local table_names = require("vlroute.model.table_names")

---@class vlroute.Inspection
local Tables = {}

---Does it have a table that this apply would build again, were it gone?
---@param snapshot vlroute.Snapshot
---@return boolean
function Tables:is_tended(snapshot)
  local is_wanted = self.plan.loaded[snapshot.project_id] or self.tended[snapshot.id]
  return models.has_own_table(snapshot) and is_wanted
end

---Another store may have dropped a table that this one has a record of. So those of unloaded projects are tended
---too, where this apply reads them.
---@param surveyed table<string, true>? # what was tended at the last survey; nil before the first
---@return boolean has_grown
function Tables:tend_sources(surveyed)
  local plan, read, has_grown = self.plan, {}, false
  for _, action in ipairs(plan.publishes) do
    read[action.snapshot.id] = true
  end
  for i = #plan.order, 1, -1 do
    local snapshot = plan.order[i]
    local built, is_read = snapshot.table, read[snapshot.id]
    if is_read and built and snapshot.built_by == "vlroute" and not self:is_tended(snapshot) then
      self.tended[snapshot.id] = engines.reach(self.run.workspace.config, built) and true or nil
      has_grown = has_grown or self.tended[snapshot.id] == true
    end
    local is_known = surveyed and (plan.loaded[snapshot.project_id] or surveyed[snapshot.id])
    local is_built = built and (self.planned[built.id] or is_known and self:has_lost_table(snapshot))
    local reads_parents = is_built or is_read and (not built or snapshot.kind == "VIEW")
    for _, id in ipairs(reads_parents and snapshot.parents or models.NONE) do
      read[id or ""] = true
    end
  end
  return has_grown
end

---@param action vlroute.Action # a build
---@param objection vlroute.Objection
function Tables:give_way(action, objection)
  local run = self.run
  if objection.fault then
    run.workspace.report:add(objection.fault)
  elseif action.is_refresh and action.snapshot.digest and not run.workspace.options.saved_plan then
    run.taken[table_names.version(action.object)] = true
  elseif objection.kind == "unmarked" then
    self:obstruct({ kind = "unmarked", object = action.object, detail = "vlroute would build a table here" })
  else
    self:obstruct({ kind = "in_use", object = action.object, detail = objection.detail })
  end
end

---@param action vlroute.Action
---@return boolean is_needed
function Tables:check_build(action)
  local listed, run = self.warehouse:find(action.object), self.run
  local is_whole = listed and listed.mark and listed.mark.data_hash == action.snapshot.data_hash
  if is_whole and not action.is_refresh then -- another store built it, or an apply that was cut short
    run.found[#run.found + 1] = action
    return false
  end
  local objection = listed and self.guard:against_overwrite(action.object, listed, self.plan.stored.name)
  if objection then
    self:give_way(action, objection)
  end
  return self:is_visible(action, action.object)
end

---@param snapshot vlroute.Snapshot
---@return boolean
function Tables:has_lost_table(snapshot)
  local warehouse, built = self.warehouse, snapshot.table --[[@as vlroute.Object]]
  return self:is_tended(snapshot) and not warehouse:catalog(built).fault and not warehouse:find(built)
end

---Plans the builds again, parents first, with those of tables that have gone.
---@param may_repair boolean
function Tables:review_builds(may_repair)
  local plan, builds, repairs = self.plan, {}, {}
  for _, snapshot in ipairs(plan.order) do
    local action = snapshot.table and self.planned[snapshot.table.id]
    if not action and may_repair and self:has_lost_table(snapshot) then
      action = actions.build(snapshot, "repair: missing")
      table.insert(repairs, action)
    end
    if action and action.op == "build" then
      self.planned[action.object.id] = self:check_build(action) and action or nil
      builds[#builds + 1] = self.planned[action.object.id]
    end
  end
  plan.builds = builds
  feasibility.check_builds(plan, repairs, self.run.workspace, self.run.definitions)
end

return Tables
