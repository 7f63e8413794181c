-- Records for the planner's specs, which need no files and no engine.
local relations = require("vlroute.model.relations")
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")

local records = {}

function records.object(catalog, name)
  return { id = catalog .. "." .. name, catalog = catalog, schema = "s", name = name, gateway = "g" }
end

-- A model of project p that vlroute builds. Each view is "CATALOG.NAME", with "KEY=" before any but the first.
function records.snapshot(name, version, ...)
  local snapshot = {
    id = relations.key({ schema = "s", name = name }),
    schema = "s",
    name = name,
    kind = "FULL",
    project_id = "p",
    path = name .. ".sql",
    built_by = "vlroute",
    digest = "query " .. version,
    data_hash = "hash " .. version,
    table = records.object("store", name .. version),
  }
  snapshot.views = tables.map({ ... }, function(text)
    local view = records.object(text:match("(%w+)%.(%w+)"))
    return tables.merge(view, { key = text:match("(%w+)="), content = snapshots.content(snapshot, {}) })
  end)
  return snapshot
end

function records.target(...)
  return {
    order = { ... },
    projects = { p = {} },
    loaded = { p = true },
    dismissed = {},
    models = tables.by_id({ ... }),
  }
end

-- Prod after its third apply.
function records.prod(...)
  local stored = tables.map({ ... }, function(snapshot)
    return tables.merge(snapshot, { revision = 3 })
  end)
  return {
    name = "prod",
    header = { revision = 3, projects = { p = {} } },
    snapshots = tables.by_id(stored),
    former = {},
    grants = {},
  }
end

function records.actions(plan)
  return tables.map(tables.join(plan.builds, plan.publishes, plan.demotions), function(action)
    return ("%s %s: %s"):format(action.op, action.object.id, action.reason)
  end)
end

return records
