-- Carries out a plan: build all, publish all with their grants, then demote the names that nobody claims.
--
-- The store always knows of an object before the statement that makes it, and after the one that
-- drops it. The environment's records change in one commit, between the builds and the publishes;
-- its journal then lists the views yet to be published, so any later apply finishes the work.
local Containers = require("vlroute.applying.containers")
local examine = require("vlroute.applying.examination")
local build = require("vlroute.applying.building")
local columns = require("vlroute.applying.columns")
local demotion = require("vlroute.applying.demotion")
local engines = require("vlroute.engines")
local environments = require("vlroute.store.environments")
local folder = require("vlroute.applying.folder")
local granting = require("vlroute.applying.granting")
local publish = require("vlroute.applying.publishing")
local reliance = require("vlroute.applying.reliance")
local secrets = require("vlroute.base.secrets")
local snapshots = require("vlroute.model.snapshots")
local system = require("vlroute.native.system")
local tables = require("vlroute.base.tables")
local transition = require("vlroute.store.transition")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

---@class vlroute.Run: vlroute.Script
---@field plan vlroute.AmendedPlan
---@field report vlroute.Report
---@field now integer
---@field store vlroute.Store
---@field claims vlroute.Step[] # that mark other stores' tables as shared with this one
---@field containers vlroute.Containers # to be made
local Run = {}
Run.__index = Run

---@return vlroute.Changes # the definitions of the views that are about to be taken over
function Run:replaced_views()
  local changes = {}
  for _, action in ipairs(self.plan.publishes) do
    local old, view = action.replaces, action.object
    if old then
      local record = { environment = self.plan.stored.name, at = self.now, sql = secrets.redact(assert(old.sql)) }
      record.comment = old.comment and secrets.redact(old.comment)
      changes[("%s%s/%d"):format(format.REPLACED, view.id, self.now)] =
        tables.merge(engines.object(self.warehouse:engine(view), view, view.site), record)
    end
  end
  return changes
end

---Drops the old names of the models that have their new ones.
---@param pending table<string, vlroute.PendingView>
---@return vlroute.Changes
function Run:demote(pending)
  local environment, views, optional, changes = self.plan.stored.name, {}, {}, {}
  local is_serving = snapshots.still_serving(pending)
  for _, action in ipairs(self.plan.demotions) do
    if
      not is_serving(action.snapshot, action.object --[[@as vlroute.View]])
    then
      table.insert(views, action.object)
      optional[action.object] = action.is_optional
    end
  end
  local gone = demotion.run({
    report = self.report,
    warehouse = self.warehouse,
    store_id = self.store.id,
    environment = environment,
    loaded = self.plan.command == "apply" and self.plan.loaded or nil,
    is_optional = function(view)
      return optional[view]
    end,
  }, views)
  for _, view in ipairs(gone) do
    changes[format.former(environment, view.id)] = false
    environments.release(environment, view.id, changes)
  end
  return changes
end

---Commits changes together with the journal.
---@param changes vlroute.Changes
---@param pending table<string, vlroute.PendingView>? # nil if no work is left
function Run:commit(changes, pending)
  local key = format.JOURNALS .. self.plan.stored.name
  if pending then
    changes[key] = environments.journal(self.now, pending)
  elseif self.store:get(key) then
    changes[key] = false
  end
  self.store:commit(changes)
end

---@param by string # who applies
function Run:carry_out(by)
  local plan = self.plan
  local built = build(self)
  if not built then
    return
  end
  self.definitions:keep(built)
  local changes = tables.merge(built, transition(plan, self.now, by), granting.records(plan), self:replaced_views())
  if not next(plan.pending) and not plan.grants[1] and not plan.demotions[1] then
    return self:commit(tables.merge(changes, granting.records(plan, {}, {}), columns.records(self, {})))
  end
  self:commit(tables.merge(changes, columns.forget(self)), plan.pending)

  local pending, done = publish(self)
  if not system.interrupted() then
    done = tables.merge(done, columns.records(self, pending))
  end
  if plan.demotions[1] and not system.interrupted() then
    if plan.publishes[1] then
      self:commit(done, pending)
    end
    done = tables.merge(done, self:demote(pending))
  end
  if plan.command == "mend" then
    pending = plan.pending -- their owner is half way, so the next plan must list them again
  end
  local is_unfinished = self.warehouse:is_interrupted(plan.command) or next(pending)
  self:commit(done, is_unfinished and pending or nil)
end

---@class vlroute.Terms: vlroute.Latitude
---@field now integer
---@field by string
---@field review fun(plan: vlroute.Plan) # is shown the amended plan, and raises to refuse it

---@param given vlroute.Plan
---@param definitions vlroute.Definitions
---@param store vlroute.Store # locked
---@param warehouse vlroute.Warehouse
---@param terms vlroute.Terms
---@param report vlroute.Report
---@return vlroute.AmendedPlan # what was done; nothing, if it has any `taken`
return function(given, definitions, store, warehouse, terms, report)
  folder.require_same(store, warehouse)
  local plan, relied_on = examine(given, definitions, store, warehouse, terms, report)
  if next(plan.taken) then
    return plan
  end
  local run = setmetatable({
    plan = plan,
    definitions = definitions,
    store = store,
    store_id = store.id,
    warehouse = warehouse,
    report = report,
    now = terms.now,
    claims = reliance.steps(warehouse, relied_on, plan.builds, store.id),
    containers = Containers.missing(plan, warehouse, report),
  }, Run)
  report:raise()
  terms.review(plan)
  system.catch_interrupts(true)
  run:carry_out(terms.by)
  report:raise()
  return plan
end
