-- Looks at what the views that an apply replaces or moves have, and must not lose: their protections and their grants.
local engines = require("vlroute.engines")
local environments = require("vlroute.store.environments")
local grant_listing = require("vlroute.applying.grant_listing")
local models = require("vlroute.model.models")
local problems = require("vlroute.base.problems")
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

local belongings = {}

---A view, and the model that it serves.
---@alias vlroute.Use {snapshot: vlroute.Snapshot?, object: vlroute.Object}

---@param plan vlroute.Plan
---@param config vlroute.Config
---@return table<string, vlroute.View[]> # by the id of a view to publish: the names that it leaves, on the same engine
function belongings.old_names(plan, config)
  local undemoted, old_names, stored = {}, {}, nil
  for id, view in tables.sorted(plan.former) do
    if not view.keep_until then
      tables.add_to(undemoted, view.model .. "\0" .. (view.key or ""), id)
    end
  end
  for _, action in ipairs(plan.publishes) do
    local view = action.object --[[@as vlroute.View]]
    local own = next(undemoted) and not action.is_old_name and undemoted[action.snapshot.id .. "\0" .. (view.key or "")]
    local leaves = plan.pending[view.id].leaves
    for id in tables.sorted((own or leaves) and tables.set(tables.join(own or {}, leaves)) or models.NONE) do
      stored = stored or tables.merge(plan.stored.former, (snapshots.index(plan.stored.snapshots)))
      local engine = stored[id] and engines.reach(config, stored[id])
      if engine and engine.facts.has_grants and engine.facts == engines.reach(config, view).facts then
        tables.add_to(old_names, view.id, stored[id])
      end
    end
  end
  return old_names
end

---@param plan vlroute.Plan
---@param store vlroute.Store
---@return table<string, string> # by object id: the tool that any environment has a table or view from
local function owners_objects(plan, store)
  local all, owners = { plan.snapshots }, {}
  for _, header in ipairs((store:scan(format.ENVIRONMENTS))) do
    table.insert(all, environments.load(store, header.name).snapshots)
  end
  for _, by_id in ipairs(all) do
    for _, snapshot in pairs(by_id) do
      local objects = tables.join({ snapshot.table }, { snapshot.source }, snapshot.views)
      for _, object in ipairs(models.is_own(snapshot) and {} or objects) do
        ---@cast object vlroute.View
        owners[object.id] = not object.content and snapshot.built_by or owners[object.id]
      end
    end
  end
  return owners
end

---@param unmarked vlroute.Object[]
---@param plan vlroute.Plan
---@param warehouse vlroute.Warehouse
---@param store vlroute.Store
---@return table<string, vlroute.Occupant>
local function occupants(unmarked, plan, warehouse, store)
  local found, owners = {}, unmarked[1] and owners_objects(plan, store)
  warehouse:add_columns(unmarked, true)
  for _, view in ipairs(unmarked) do
    found[view.id] = { owner = owners[view.id], syntax = warehouse:engine(view).dialect.syntax }
  end
  return found
end

---Adds `grants` and `occupants` to what was seen, and protections to what was listed.
---@param seen vlroute.Seen
---@param plan vlroute.Plan
---@param replaced vlroute.Use[] # the views that may be published
---@param kept vlroute.Use[] # some of which are among those
---@param warehouse vlroute.Warehouse
---@param store vlroute.Store
function belongings.look(seen, plan, replaced, kept, warehouse, store)
  local protected, unmarked, granted, moving = {}, {}, {}, {}
  for i, use in ipairs(tables.join(replaced, kept)) do
    local view = use.object --[[@as vlroute.View]]
    local listed = seen.listed[view.id]
    local is_replaced = i <= #replaced and listed and listed.type == "view"
    if is_replaced then
      table.insert(protected, view)
      unmarked[#unmarked + 1] = not listed.mark and view or nil
    end
    for _, old in ipairs(seen.old_names[view.id] or models.NONE) do
      protected[#protected + 1], moving[#moving + 1] = old, { object = old }
    end
    if view.grants or plan.stored.grants[view.id] or is_replaced and not warehouse:engine(view).keeps_grants then
      granted[view.id] = warehouse:engine(view).facts.has_grants and use or nil
    end
  end
  warehouse:add(
    "add_protections",
    tables.filter(protected, function(view)
      return (seen.listed[view.id] or models.NONE).type == "view"
    end)
  )
  seen.occupants = occupants(unmarked, plan, warehouse, store)
  -- The grants on old names are only told of, so a connection that may not list them stops nothing.
  seen.grants = tables.merge(
    (problems.try(grant_listing.list, warehouse, moving)),
    grant_listing.list(warehouse, tables.values(granted))
  )
end

return belongings
