-- Asks the warehouse who may use views, with one listing for each catalog.
local engines = require("vlroute.engines")
local grants = require("vlroute.model.grants")
local health = require("vlroute.applying.health")
local tables = require("vlroute.base.tables")

local grant_listing = {}

---What the holders of a view's grants need on schemas and catalogs.
---@param engine vlroute.Engine
---@param snapshot vlroute.Snapshot
---@param view vlroute.View
---@param wanted vlroute.Grant[]
---@return vlroute.Lack[]
function grant_listing.needs(engine, snapshot, view, wanted)
  local all = {}
  for _, grant in ipairs(wanted) do
    for _, need in ipairs(engine:needs(view, health.source(snapshot, view), grant)) do
      local object = engines.object(engine, { catalog = need.catalog, schema = need.schema }, view.site)
      local use = { privilege = need.privilege, principal = need.principal }
      table.insert(all, { id = object.id .. "\0" .. grants.show(use), object = object, grant = use })
    end
  end
  return all
end

---@param warehouse vlroute.Warehouse # has surveyed the views and their sources
---@param uses {snapshot: vlroute.Snapshot?, object: vlroute.Object}[] # views on engines that have grants
---@return table<string, vlroute.SeenGrants> # by view id; nothing for one whose catalog could not be surveyed
function grant_listing.list(warehouse, uses)
  local seen, objects, needs = {}, {}, {}
  uses = tables.filter(uses, function(use)
    return not warehouse:catalog(use.object).fault
  end)
  for _, use in ipairs(uses) do
    local view = use.object --[[@as vlroute.View]]
    needs[view] = use.snapshot and grant_listing.needs(warehouse:engine(view), use.snapshot, view, view.grants or {})
      or {}
    objects[view.id] = view
    for _, need in ipairs(needs[view]) do
      objects[need.object.id] = need.object
    end
  end
  local held, listed, owners = {}, warehouse:list_grants(tables.values(objects))
  for _, use in ipairs(uses) do
    local view = use.object --[[@as vlroute.View]]
    local of_owner = tables.filter(view.grants or {}, function(grant) -- which has them all without a grant
      return grant.principal == owners[view.id]
    end)
    local present = listed[view.id] and tables.join(listed[view.id], of_owner)
    local lacking = tables.filter(needs[view], function(need)
      local id = need.object.id
      held[id] = held[id] or tables.set(tables.map(listed[id] or {}, grants.show))
      return not held[id][grants.show(need.grant)]
    end)
    seen[view.id] = { present = present, lacking = lacking, are_kept = warehouse:engine(view).keeps_grants }
  end
  return seen
end

return grant_listing
