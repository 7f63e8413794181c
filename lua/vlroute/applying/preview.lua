-- The DDL of a plan, written without asking the warehouse.
local engines = require("vlroute.engines")
local grant_listing = require("vlroute.applying.grant_listing")
local granting = require("vlroute.applying.granting")
local grants = require("vlroute.model.grants")
local publication = require("vlroute.applying.publication")
local snapshots = require("vlroute.model.snapshots")
local steps = require("vlroute.applying.steps")
local tables = require("vlroute.base.tables")

---@param plan vlroute.Plan
---@param definitions vlroute.Definitions
---@param config vlroute.Config
---@param store_id string?
---@return string
return function(plan, definitions, config, store_id)
  local lines, seen, warehouse, gateway = {}, {}, {}, nil
  local script =
    { plan = plan, definitions = definitions:masked(), warehouse = warehouse, store_id = store_id or "(a new store)" }
  function warehouse.engine(_, object)
    return assert(engines.reach(config, object))
  end
  local sources = {} -- of shaped views, where an inspection has seen their columns
  for id, names in pairs(plan.known_columns or {}) do
    sources[snapshots.source(plan.snapshots[id]).id] = { columns = publication.as_columns(names) }
  end
  function warehouse.find(_, object)
    local earlier = plan.pending[object.id] and plan.pending[object.id].holds[1]
    return earlier and { schema = object.schema, name = object.name, type = "view" } or sources[object.id]
  end

  ---@param object vlroute.Object
  ---@param statements string[]
  local function add(object, statements)
    if object.gateway ~= gateway then
      gateway = object.gateway
      local note = warehouse:engine(object).names_columns and "; an apply names the columns where * stands" or ""
      lines[#lines + 1] = ("-- gateway %s%s"):format(gateway:gsub("%c", " "), note)
    end
    for _, statement in ipairs(statements) do
      lines[#lines + 1] = statement .. ";"
    end
  end

  for _, action in ipairs(tables.join(plan.builds, plan.publishes)) do
    local engine = warehouse:engine(action.object)
    local schema = engines.container(engine, action.object, action.object.schema)
    add(schema, not seen[schema.id] and engine:create_schema(schema) or {})
    seen[schema.id] = true
  end
  for _, wave in ipairs(steps.build_waves(plan)) do
    for _, action in ipairs(wave) do
      add(action.object, steps.build(script, action).statements)
    end
  end
  for _, action in ipairs(plan.grants) do
    add(action.object, granting.statements(warehouse:engine(action.object), "revoke", action.object, action.revokes))
  end
  for _, wave in ipairs(steps.publish_waves(plan)) do
    for _, action in ipairs(wave) do
      add(action.object, steps.publish(script, action).statements)
    end
  end
  for _, action in ipairs(plan.grants) do
    local view, engine =
      action.object, --[[@as vlroute.View]]
      warehouse:engine(action.object)
    local is_inspected = (plan --[[@as vlroute.AmendedPlan]]).granting
    for _, need in
      ipairs(is_inspected and action.needs or grant_listing.needs(engine, assert(action.snapshot), view, action.gives))
    do
      local key = need.object.id .. grants.show(need.grant)
      add(view, not seen[key] and engine:grant(need.object, need.grant) or {})
      seen[key] = true
    end
    add(view, granting.statements(engine, "grant", view, action.gives))
  end
  for _, action in ipairs(plan.demotions) do
    add(action.object, warehouse:engine(action.object):drop(action.object, "view"))
  end
  return table.concat(lines, "\n") .. (lines[1] and "\n" or "")
end
