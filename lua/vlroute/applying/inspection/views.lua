-- The part of an inspection that looks at views: which need repair, and what stands in the way of a publish.
local actions = require("vlroute.planning.actions")
local behind = require("vlroute.applying.behind")
local engines = require("vlroute.engines")
local environments = require("vlroute.store.environments")
local health = require("vlroute.applying.health")
local marks = require("vlroute.engines.marks")
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")

---@class vlroute.Inspection
local Views = {}

---@param object vlroute.Object
---@param reason string?
function Views:leave_alone(object, reason)
  self.run.workspace.report:warn({ message = ("%s is left alone: %s"):format(relations.show(object), reason) })
end

---The views to look after, each as a publish would have it: the loaded projects', old names included.
---@return vlroute.Action[]
function Views:kept_views()
  local plan, kept = self.plan, {}
  for _, snapshot in ipairs(plan.order) do
    local view = environments.published(snapshot)
    if view and plan.loaded[snapshot.project_id] and not self.planned[view.id] then
      kept[#kept + 1] = actions.publish(snapshot, view, "")
    end
  end
  for _, view in tables.sorted(plan.former) do
    local snapshot = plan.snapshots[view.model]
    if view.keep_until and plan.loaded[snapshot.project_id] and not self.planned[view.id] then
      kept[#kept + 1] = actions.publish(snapshot, view, "")
    end
  end
  return tables.filter(kept, function(action)
    return engines.reach(self.run.workspace.config, action.object)
  end)
end

---@param view vlroute.Object
---@return vlroute.Mark? # if it is this environment's own view, but a later one than the store knows
function Views:finds_later(view)
  local listed = self.warehouse:find(view)
  local is_own = listed and not health.stranger(listed, self.run.store.id, self.plan.stored.name)
  local mark = is_own and assert(listed).mark
  return mark and self.is_later(mark, view) and mark or nil
end

---@param kept vlroute.Action[]
---@param may_repair boolean
function Views:add_repairs(kept, may_repair)
  local plan, run = self.plan, self.run
  for _, action in ipairs(kept) do
    local view = action.object --[[@as vlroute.View]]
    local is_rebuilt = self.planned[action.snapshot.table.id]
    local ailment, detail
    if self:is_visible(action, view) then
      ailment, detail = health.of_view(self.warehouse, action.snapshot, view, run.store.id, plan.stored.name)
    end
    if not ailment and self:finds_later(view) then
      ailment, detail = "repointed", "it was published later than the store knows"
    end
    if ailment == "foreign" or (ailment and not may_repair) then
      self:leave_alone(view, detail)
    elseif ailment or (is_rebuilt and self.warehouse:engine(view).names_columns) then
      action.reason = ailment and "repair: " .. ailment or "rebuild"
      table.insert(plan.publishes, action)
      plan.pending[view.id] = { holds = tables.list() }
    end
  end
end

---Do this run's files say what a view should be, whatever the store has missed?
---@param action vlroute.Action # a publish
---@param mark vlroute.Mark # of the view that it replaces
---@return boolean
function Views:has_files(action, mark)
  local plan = self.plan
  local is_same_model = type(mark.model) == "table" and relations.key(marks.relation(mark.model)) == action.snapshot.id
  return plan.models[action.snapshot.id] ~= nil and (is_same_model or plan.loaded[mark.project] == true)
end

---@param action vlroute.Action
---@param source vlroute.Object
---@param wanted table<string, vlroute.Snapshot> # by view id
---@return vlroute.Obstruction?
function Views:obstruction_of(action, source, wanted)
  local view, listed = action.object, self.warehouse:find(action.object)
  if listed then
    local kind, detail = health.stranger(listed, self.run.store.id, self.plan.stored.name)
    if kind then
      return { kind = kind, object = view, detail = detail }
    end
    local twin = listed.mark.view ~= view.id and wanted[listed.mark.view]
    if twin and twin ~= action.snapshot then
      return { kind = "foreign", object = view, detail = "it is the same view as " .. relations.show(twin.view) }
    end
  end
  local later = self:finds_later(view)
  if later and not self:has_files(action, later) then
    return { kind = "behind", object = view, detail = "it was published later than the store knows" }
  elseif later then
    self.run.workspace.report:warn({
      message = "the store is behind the warehouse; the loaded projects' views are published as their files have them",
      help = behind.HELP,
    })
  end
  if not self.planned[action.snapshot.table.id] and not self.warehouse:find(source) then
    return { kind = "absent", object = source, detail = relations.show(view) .. " is to be published on it" }
  end
end

---@param action vlroute.Action
---@param wanted table<string, vlroute.Snapshot> # by view id
---@return boolean may_publish
function Views:check_publish(action, wanted)
  local source = health.source(assert(action.snapshot), action.object)
  if not self:is_visible(action, action.object) or not self:is_visible(action, source) then
    return false
  end
  local obstruction = self:obstruction_of(action, source, wanted)
  if obstruction and action.is_optional then
    self:leave_alone(obstruction.object, obstruction.detail)
  elseif obstruction then
    self:obstruct(obstruction)
  end
  return not obstruction
end

function Views:review_publishes()
  local plan, wanted = self.plan, {}
  for _, snapshot in ipairs(plan.publishes[1] and plan.order or {}) do
    if snapshot.view then
      wanted[snapshot.view.id] = snapshot
    end
  end
  plan.publishes = tables.filter(plan.publishes, function(action)
    return self:check_publish(action, wanted)
  end)
end

return Views
