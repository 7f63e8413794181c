-- Makes an environment's records from what the marks on its views tell.
local difference = require("vlroute.planning.difference")
local engines = require("vlroute.engines")
local environments = require("vlroute.store.environments")
local marks = require("vlroute.engines.marks")
local relations = require("vlroute.model.relations")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")

local recovery = {}

---@class vlroute.Adoptee
---@field view vlroute.View
---@field mark vlroute.Mark
---@field description string?
---@field snapshot vlroute.Snapshot
---@field is_later boolean? # this store published it, after the copy at hand was made

local TEXT_FIELDS = { "environment", "project", "kind", "gateway", "data_hash", "content", "view" }

---@param parts any
---@return boolean
local function is_relation(parts)
  return type(parts) == "table"
    and type(parts[1]) == "string"
    and type(parts[2]) == "string"
    and type(parts[3]) == "string"
end

---A mark may have been edited, or cut short by its engine.
---@param mark table
---@return boolean
function recovery.is_sound(mark)
  for _, field in ipairs(TEXT_FIELDS) do
    if type(mark[field]) ~= "string" then
      return false
    end
  end
  return is_relation(mark.model)
    and is_relation(mark.table)
    and (mark.source == nil or is_relation(mark.source))
    and (mark.route == nil or type(mark.route) == "string")
    and (mark.built_by == nil or type(mark.built_by) == "string")
    and mark.environment ~= ""
    and mark.environment == resolver.environment(mark.environment)
end

---All that a mark tells of a model. Without a digest it keeps its table until its project is applied.
---@param mark vlroute.Mark
---@param view vlroute.View
---@param description string?
---@param engine vlroute.Engine # of the model's gateway if that is loaded, else of the view's
---@return vlroute.Snapshot
function recovery.snapshot(mark, view, description, engine)
  ---@param parts string[]?
  local function locate(parts)
    local relation = parts and marks.relation(parts)
    return relation and engines.object(engine, relation, engine:site(relation.catalog, view))
  end
  local model = marks.relation(mark.model)
  return tables.merge(model, {
    id = relations.key(model),
    kind = mark.kind,
    project = mark.project:find("^%./") and "" or mark.project,
    project_id = mark.project,
    path = "(recovered)",
    built_by = mark.built_by or "vlroute",
    gateway = mark.gateway,
    publisher = view.gateway,
    dialect = engine.facts.dialect,
    description = description,
    tags = {},
    meta = {},
    route = mark.route or model.catalog,
    edition = math.type(mark.edition) == "integer" and mark.edition or nil,
    data_hash = mark.data_hash,
    metadata_hash = "",
    table = locate(mark.table),
    source = locate(mark.source),
    view = view,
  })
end

---@param store vlroute.Store
---@param name string
---@param adoptees vlroute.Adoptee[] # of a model with several views the first is its own; the others become former names
---@param keep_until integer? # for those
---@return vlroute.Plan
function recovery.plan(store, name, adoptees, keep_until)
  local stored, loaded = environments.load(store, name), {}
  local all, former = tables.merge(stored.snapshots), tables.merge(stored.former)
  local projects = tables.merge(stored.header and stored.header.projects)
  local adopted, by_view = {}, {} -- ids of models
  ---@param snapshot vlroute.Snapshot # whose view becomes a former name
  local function leave(snapshot)
    local left = { model = snapshot.id, project_id = snapshot.project_id, holds = { snapshot.table.id } }
    former[snapshot.view.id] = tables.merge(snapshot.view, left, { keep_until = keep_until })
  end
  for _, adoptee in ipairs(adoptees) do
    local snapshot, view = adoptee.snapshot, adoptee.view
    local own, project = environments.published(all[snapshot.id]), snapshot.project_id
    local is_elsewhere = own and own.id ~= view.id
    if is_elsewhere and (adopted[snapshot.id] or not adoptee.is_later) then
      leave(snapshot)
    elseif not own or is_elsewhere or own.content ~= view.content then
      if own and is_elsewhere and not by_view[own.id] then
        leave(all[snapshot.id])
      end
      all[snapshot.id], former[view.id] = snapshot, nil
    end
    adopted[snapshot.id], by_view[view.id] = true, snapshot.id
    loaded[project] = true
    projects[project] = projects[project] or { name = snapshot.project, folder = project:gsub("^%./", ""), routes = {} }
  end
  for id, snapshot in pairs(all) do -- an old record of a name that another model has by now
    if snapshot.view and (by_view[snapshot.view.id] or id) ~= id then
      all[id] = tables.merge(snapshot)
      all[id].view = nil
    end
  end
  if name ~= "prod" and not stored.header then
    -- A development environment has views for only some of its models; the others are prod's.
    local prod = environments.load(store, "prod")
    for id, snapshot in pairs(prod.snapshots) do
      snapshot.view = nil
      all[id] = all[id] or snapshot
      projects[snapshot.project_id] = projects[snapshot.project_id] or prod.header.projects[snapshot.project_id]
    end
  end
  local order = tables.map(tables.keys(all), function(id)
    return tables.merge(all[id])
  end)
  local wanted = { order = order, projects = projects, loaded = loaded, dismissed = {}, models = {} }
  return tables.merge(difference.plan(wanted, stored, store, {}), { command = "adopt", former = former })
end

return recovery
