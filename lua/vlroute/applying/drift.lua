-- Holds the warehouse against a stored environment. It changes neither.
local engines = require("vlroute.engines")
local grant_listing = require("vlroute.applying.grant_listing")
local grants = require("vlroute.model.grants")
local health = require("vlroute.applying.health")
local models = require("vlroute.model.models")
local relations = require("vlroute.model.relations")
local secrets = require("vlroute.base.secrets")
local shaping = require("vlroute.applying.shaping")
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

---@class vlroute.Drift
---@field status vlroute.Ailment|"stale"|"leftover"|"unpublished"|"ungranted"
---@field model vlroute.Relation
---@field gateway string
---@field relation vlroute.Relation
---@field detail string

---A view that the store has a record of, or should have.
---@class vlroute.ExaminedView
---@field view vlroute.View
---@field model string # the model's id
---@field snapshot vlroute.Snapshot? # what it should serve; nil if it only waits to be demoted
---@field is_lacking boolean? # the store has no record of it

---A stored model as its owner has it now.
---@class vlroute.Holding
---@field owner vlroute.OwnerName
---@field table vlroute.Relation? # nil if the owner no longer has the model in this environment

---What SQLMesh and dbt have now.
---@class vlroute.Expectations
---@field held table<string, vlroute.Holding> # by model id, where the owner has a word on it
---@field wanted vlroute.Snapshot[] # their models, as an apply would store them

---Says whether a model's owner has moved on since the last apply.
---@param snapshot vlroute.Snapshot
---@param held vlroute.Holding?
---@return string?
local function why_stale(snapshot, held)
  if not held then
    return nil
  elseif not held.table then
    return ("%s no longer has this model"):format(held.owner)
  elseif relations.key(held.table) ~= relations.key(assert(snapshot.table)) then
    return ("%s has moved on to %s"):format(held.owner, relations.show(held.table))
  end
end

---@param stored vlroute.Environment
---@param wanted vlroute.Snapshot[]
---@return vlroute.ExaminedView[] # those that an apply would add; a view that would only move is not among them
local function lacking_views(stored, wanted)
  local all = {}
  for _, snapshot in ipairs(wanted) do
    for _, view in ipairs(snapshots.published(snapshot)) do
      if not snapshots.successor(stored.snapshots[snapshot.id], view) then
        table.insert(all, { view = view, model = snapshot.id, snapshot = snapshot, is_lacking = true })
      end
    end
  end
  table.sort(all, function(a, b)
    return relations.key(a.view) < relations.key(b.view)
  end)
  return all
end

---@param stored vlroute.Environment
---@param wanted vlroute.Snapshot[]
---@param config vlroute.Config
---@param report vlroute.Report
---@return vlroute.ExaminedView[]
local function reachable_views(stored, wanted, config, report)
  local all = {}
  for id, snapshot in tables.sorted(stored.snapshots) do
    for _, view in ipairs(snapshots.published(snapshot)) do
      table.insert(all, { view = view, model = id, snapshot = snapshot })
    end
  end
  for _, view in tables.sorted(stored.former) do
    local snapshot = view.keep_until and snapshots.served_by(view, stored.snapshots)
    table.insert(all, { view = view, model = view.model, snapshot = snapshot })
  end
  return tables.filter(tables.extend(all, lacking_views(stored, wanted)), function(entry)
    local _, reason = engines.reach(config, entry.view)
    if reason then
      report:warn({ message = reason .. ", so its views were not checked", help = "load its project too, with -p" })
    end
    return not reason
  end)
end

---@param entries vlroute.ExaminedView[]
---@return vlroute.Object[] # the views, and what they should read
local function objects_of(entries)
  local objects = {}
  for _, entry in ipairs(entries) do
    table.insert(objects, entry.view)
    if entry.snapshot then
      table.insert(objects, health.source(entry.snapshot, entry.view))
    end
  end
  return objects
end

---@param store vlroute.Store
---@param stored vlroute.Environment
---@return boolean # whether the query of a view that vlroute built was kept out of the store
local function holds_secret(store, stored)
  for _, snapshot in pairs(stored.snapshots) do
    local is_query = models.is_own(snapshot) and (snapshot.kind == "VIEW" or snapshot.kind == "EMBEDDED")
    if is_query and not store:get(format.DEFINITIONS .. (snapshot.digest or "")) then
      return true
    end
  end
  return false
end

---@param warehouse vlroute.Warehouse
---@param snapshot vlroute.Snapshot
---@param view vlroute.View # of which the store has no record
---@param stored vlroute.Environment
---@return string? # nil if there is nothing to publish yet, or if this seems to be the wrong store
local function why_unpublished(warehouse, snapshot, view, stored)
  local source, is_taken = health.source(snapshot, view), warehouse:find(view) ~= nil
  if warehouse:find(source) and (stored.header or not is_taken) then
    local outcome = is_taken and "something else has its view's name" or "it has no view"
    return ("%s has %s, and %s"):format(snapshot.built_by, relations.show(source), outcome)
  end
end

---@param view vlroute.View
---@param seen vlroute.SeenGrants?
---@param record vlroute.GrantRecord?
---@return ("ungranted"|"leftover")?
---@return string? detail
local function judge_grants(view, seen, record)
  if not seen or not seen.present then
    return nil
  end
  local lacking = tables.map(grants.without(view.grants, seen.present), grants.show)
  for _, need in ipairs(seen.lacking) do
    table.insert(lacking, ("%s on %s"):format(grants.show(need.grant), relations.show(need.object)))
  end
  if lacking[1] then
    return "ungranted", "it lacks " .. table.concat(tables.distinct(lacking), ", ")
  end
  local withdrawn = grants.common(grants.without(record and record.given, view.grants), seen.present)
  return withdrawn[1] and "leftover", "it still has " .. table.concat(tables.map(withdrawn, grants.show), ", ")
end

---@param store vlroute.Store
---@param stored vlroute.Environment
---@param expected vlroute.Expectations
---@param warehouse vlroute.Warehouse
---@param report vlroute.Report
---@return vlroute.Drift[]
return function(store, stored, expected, warehouse, report)
  local entries = reachable_views(stored, expected.wanted, warehouse.config, report)
  report:raise()
  warehouse:survey(objects_of(entries))

  ---@type {snapshot: vlroute.Snapshot, object: vlroute.View}[]
  local uses = tables.map(entries, function(entry)
    return entry.snapshot and not entry.is_lacking and { snapshot = entry.snapshot, object = entry.view } or nil
  end)
  shaping.list_hidden(warehouse, uses)
  local granted = grant_listing.list(
    warehouse,
    tables.filter(uses, function(use)
      return use.object.grants or stored.grants[use.object.id]
    end)
  )

  local has_secret -- looked up for the first broken view

  ---@param view vlroute.View
  ---@param snapshot vlroute.Snapshot?
  ---@return string? status
  ---@return string? detail
  local function judge(view, snapshot)
    if not snapshot then
      return warehouse:find(view) and "leftover", "it is an old name that is still to be dropped"
    end
    local ailment, detail = health.of_view(warehouse, snapshot, view, store.id, stored.name)
    if ailment then
      return ailment, detail
    end
    local engine = warehouse:engine(view)
    local failure = engine.probe and engine:probe(view, health.source(snapshot, view))
    if failure then
      if has_secret == nil then
        has_secret = holds_secret(store, stored)
      end
      return "broken", has_secret and secrets.withhold(failure) or failure
    end
    local reason = why_stale(snapshot, expected.held[snapshot.id])
    if reason then
      return "stale", reason
    end
    return judge_grants(view, granted[view.id], stored.grants[view.id])
  end

  return tables.map(entries, function(entry)
    local view = entry.view
    local fault = warehouse:catalog(view).fault
    if fault then
      report:add(fault)
      return nil
    end
    local status, detail
    if entry.is_lacking then
      status, detail = "unpublished", why_unpublished(warehouse, assert(entry.snapshot), view, stored)
    else
      status, detail = judge(view, entry.snapshot)
    end
    if status and detail then
      local model = relations.from_key(entry.model)
      return { status = status, model = model, gateway = view.gateway, relation = relations.of(view), detail = detail }
    end
  end)
end
