-- Makes an environment's records from what the marks on its views tell.
local engines = require("vlroute.engines")
local environments = require("vlroute.store.environments")
local marks = require("vlroute.model.marks")
local notices = require("vlroute.model.notices")
local planning = require("vlroute.planning")
local relations = require("vlroute.model.relations")
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")

local recovery = {}

---@class vlroute.Adoptee
---@field view vlroute.View
---@field mark vlroute.Mark
---@field description string?
---@field snapshot vlroute.Snapshot
---@field is_later boolean? # this store published it, after the copy at hand was made

---Gives a view the definition that its mark has a hash of: the loaded model's, or else the plainest.
---@param view vlroute.View
---@param snapshot vlroute.Snapshot
---@param mark vlroute.Mark
---@param loaded vlroute.Snapshot?
local function define(view, snapshot, mark, loaded)
  local same = loaded and snapshots.view(loaded.views, view.key)
  local content = loaded
    and same
    and snapshots.content(tables.merge(snapshot, { description = loaded.description }), same)
  if loaded and same and marks.has_content(mark, content) then
    view.content, view.shape, view.statements = content, same.shape, same.statements
    view.grants, snapshot.description = same.id == view.id and same.grants or nil, loaded.description
    return
  end
  content = snapshots.content(snapshot, view)
  view.content = marks.has_content(mark, content) and content or mark.content
  view.shape = view.content ~= content and mark.is_chosen and { is_lost = true } or nil
end

---All that can be told of a model. Without a digest it keeps its table until its project is applied.
---@param adoptee vlroute.Adoptee # its view is completed
---@param found vlroute.Findings
---@param engine vlroute.Engine # of the model's gateway if that is loaded, else of the view's
---@return vlroute.Snapshot
function recovery.snapshot(adoptee, found, engine)
  local mark, view = adoptee.mark, adoptee.view
  ---@param relation vlroute.Relation?
  local function locate(relation)
    return relation and engines.object(engine, relation, engine:site(relation.catalog, view))
  end
  local edition = mark.edition or mark.long and mark.long.edition
  local snapshot = tables.merge(found.model, {
    id = relations.key(found.model),
    kind = found.kind,
    project = found.project:find("^%./") and "" or found.project,
    project_id = found.project,
    path = "(recovered)",
    built_by = mark.built_by,
    gateway = found.gateway,
    publisher = view.gateway,
    dialect = engine.facts.dialect,
    description = notices.split(adoptee.description),
    tags = {},
    meta = {},
    route = found.route or found.model.catalog,
    chosen_views = mark.is_chosen and tables.list() or nil, -- it enters no other environment without its files
    edition = math.type(edition) == "integer" and edition or nil,
    data_hash = found.data_hash,
    metadata_hash = "",
    table = locate(found.table),
    source = locate(found.source),
    views = { view },
  })
  view.key, view.content = found.key, found.content
  if not mark.long then
    define(view, snapshot, mark, found.loaded)
  end
  return snapshot
end

---@param store vlroute.Store
---@param name string
---@param adoptees vlroute.Adoptee[] # of several that stand for one of a model's views, the first is that view, and the others former names
---@param keep_until integer? # for those
---@return vlroute.Plan
function recovery.plan(store, name, adoptees, keep_until)
  local stored, loaded = environments.load(store, name), {}
  local all, former = tables.merge(stored.snapshots), tables.merge(stored.former)
  local projects = tables.merge(stored.header and stored.header.projects)
  local adopted, by_view = {}, {} -- the ids of models with their views' keys; by view id, the ids of models
  ---@param snapshot vlroute.Snapshot
  ---@param view vlroute.View # becomes a former name
  local function leave(snapshot, view)
    former[view.id] = snapshots.former(snapshot, view)
    former[view.id].keep_until, former[view.id].revision = keep_until, nil -- the records count afresh
  end
  for _, adoptee in ipairs(adoptees) do
    local snapshot, view = adoptee.snapshot, adoptee.view
    local known, project, which = all[snapshot.id], snapshot.project_id, snapshot.id .. "\0" .. (view.key or "")
    local own = snapshots.successor(known, view)
    local is_elsewhere = own and own.id ~= view.id
    if is_elsewhere and (adopted[which] or not adoptee.is_later) then
      leave(snapshot, view)
      former[view.id].notice = select(2, notices.split(adoptee.description))
    elseif not own or is_elsewhere or own.content ~= view.content then
      if own and is_elsewhere and not by_view[own.id] then
        leave(known, own)
      end
      local others = tables.filter(snapshots.published(known), function(other)
        return other.key ~= view.key
      end)
      local views = view.key and tables.join(others, { view }) or tables.join({ view }, others)
      all[snapshot.id], former[view.id] = tables.merge(snapshot, { views = views }), nil
    end
    adopted[which], by_view[view.id], loaded[project] = true, snapshot.id, true
    projects[project] = projects[project] or { name = snapshot.project, folder = project:gsub("^%./", ""), routes = {} }
  end
  for id, snapshot in pairs(all) do -- an old record of a name that another model has by now
    for _, view in ipairs(snapshot.views) do
      all[id] = (by_view[view.id] or id) ~= id and snapshots.without(all[id], view) or all[id]
    end
  end
  if name ~= "prod" and not stored.header then
    -- A development environment has views for only some of its models; the others are prod's.
    local prod = environments.load(store, "prod")
    for id, snapshot in pairs(prod.snapshots) do
      all[id] = all[id] or snapshots.without(snapshot)
      projects[snapshot.project_id] = projects[snapshot.project_id] or prod.header.projects[snapshot.project_id]
    end
  end
  local wanted = { order = tables.values(all), projects = projects, loaded = loaded, dismissed = {}, models = {} }
  return tables.merge(planning.plan(wanted, stored, { command = "adopt" }), { former = former })
end

return recovery
