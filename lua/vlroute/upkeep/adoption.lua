-- Recovers records from the marks on published views, and takes those views over from whichever store made them.
local Warehouse = require("vlroute.applying.warehouse")
local difference = require("vlroute.planning.difference")
local engines = require("vlroute.engines")
local environments = require("vlroute.store.environments")
local lock = require("vlroute.store.lock")
local marks = require("vlroute.applying.marks")
local relations = require("vlroute.relations")
local routing = require("vlroute.routing")
local snapshots = require("vlroute.planning.snapshots")
local tables = require("vlroute.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

---@class vlroute.Adoptee
---@field view vlroute.View
---@field mark vlroute.Mark
---@field description string?
---@field snapshot vlroute.Snapshot

---@class vlroute.Adoption
---@field workspace vlroute.Workspace
---@field store vlroute.Store
---@field warehouse vlroute.Warehouse
---@field current table<string, true> # ids of the views that the files ask for
local Adoption = {}
Adoption.__index = Adoption

---One object in each catalog where the loaded models' views are or could have been, and in those of --catalog.
---@return vlroute.Object[]
function Adoption:places()
  local workspace, places = self.workspace, {}
  local loaded, _, views = routing.resolve(workspace)
  workspace:settle()
  local maker = snapshots.maker(workspace.config, views)
  for _, model in ipairs(loaded) do
    local built = model.view and maker:locate(model, assert(model.table), model.gateway)
    if built then
      local view = maker:locate(model, model.view, model.publisher, built)
      self.current[view.id] = true
      for _, catalog in
        ipairs(tables.extend({ view.catalog, model.route, built.catalog }, workspace.options.catalogs or {}))
      do
        local place = maker:locate(model, { catalog = catalog, name = "" }, model.publisher, built)
        places[place.id] = places[place.id] or place
      end
    end
  end
  return tables.map(tables.keys(places), function(id)
    return places[id]
  end)
end

---@param mark any
---@return boolean
local function is_complete(mark)
  return type(mark.model) == "table"
    and type(mark.table) == "table"
    and type(mark.model[3]) == "string"
    and type(mark.table[3]) == "string"
    and #tables.filter({ "project", "kind", "gateway", "data_hash", "content", "view" }, function(field)
        return type(mark[field]) == "string"
      end)
      == 6
end

---All that a mark tells of a model. Without a digest it keeps its table until its project is applied.
---@param mark vlroute.Mark
---@param view vlroute.View
---@param description string?
---@return vlroute.Snapshot
function Adoption:recover(mark, view, description)
  local gateway = self.workspace.config.gateways[mark.gateway]
  local engine = gateway and gateway.facts and engines.of(gateway) or self.warehouse:engine(view)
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
    data_hash = mark.data_hash,
    metadata_hash = "",
    table = locate(mark.table),
    source = locate(mark.source),
    view = view,
  })
end

---@param stored vlroute.Environment
---@return vlroute.Adoptee[] # the environment's marked views that the store has no record of, or another store's
function Adoption:search(stored)
  local places, found = self:places(), {}
  self.warehouse:survey(places, true)
  for _, place in ipairs(places) do
    local survey, engine = self.warehouse:catalog(place), self.warehouse:engine(place)
    if survey.fault then
      self.workspace.report:add(survey.fault)
    end
    for _, listed in tables.sorted(survey.objects) do
      local mark, description = marks.read(listed.comment)
      if mark and listed.type == "view" and mark.environment == stored.name and is_complete(mark) then
        local view = engines.object(engine, tables.merge(listed, { catalog = place.catalog }), place.site) --[[@as vlroute.View]]
        view.content = mark.content
        if mark.store ~= self.store.id or not self.store:get(format.CLAIMS .. view.id) then
          found[#found + 1] =
            { view = view, mark = mark, description = description, snapshot = self:recover(mark, view, description) }
        end
      end
    end
  end
  self.workspace:settle()
  return found
end

---Gives each view this store's mark, and likewise the table under it.
---@param adoptees vlroute.Adoptee[]
---@param changes vlroute.Changes
function Adoption:mark(adoptees, changes)
  local warehouse, id, steps, built = self.warehouse, assert(self.store.id), {}, {}
  for _, adoptee in ipairs(adoptees) do
    local comment =
      marks.comment(adoptee.description, tables.merge(adoptee.mark, { store = id, view = adoptee.view.id }))
    steps[#steps + 1] =
      { object = adoptee.view, statements = warehouse:engine(adoptee.view):comment(adoptee.view, "view", comment) }
    built[#built + 1] = adoptee.snapshot.built_by == "vlroute" and adoptee.snapshot.table or nil
  end
  warehouse:survey(built)
  for _, object in ipairs(built) do
    local listed = not changes[format.TABLES .. object.id] and warehouse:find(object)
    if listed and listed.mark then
      local comment = marks.for_table(id, listed.mark.data_hash)
      steps[#steps + 1] =
        { object = object, statements = warehouse:engine(object):comment(object, listed.type, comment) }
      changes[format.TABLES .. object.id] = tables.merge(object, { is_ready = true, touched_at = self.workspace.now })
    end
  end
  self.store:commit({}) -- the store's id must last before any mark bears it
  warehouse:run(steps, warehouse:phase("marking", #steps))
  warehouse:report_failures(steps, function(step)
    return {
      message = ("%s could not be marked"):format(relations.show(step.object)),
      help = "remove the cause, and adopt again",
    }
  end)
end

---A model with several marked views keeps the one that its files ask for; the others become former names.
---@param stored vlroute.Environment
---@param adoptees vlroute.Adoptee[]
---@return vlroute.Plan
function Adoption:plan(stored, adoptees)
  local all, former, loaded = tables.merge(stored.snapshots), tables.merge(stored.former), {}
  local projects = tables.merge(stored.header and stored.header.projects)
  for _, adoptee in ipairs(adoptees) do
    local snapshot, view = adoptee.snapshot, adoptee.view
    local rival = environments.published(all[snapshot.id])
    local is_main = not rival
      or rival.id == view.id
      or (not stored.snapshots[snapshot.id] and not adoptee.mark.keep_until and not self.current[rival.id])
    local loser = is_main and all[snapshot.id] or snapshot
    if rival and rival.id ~= view.id then
      former[loser.view.id] =
        tables.merge(loser.view, { model = loser.id, project_id = loser.project_id, holds = { loser.table.id } })
    end
    former[view.id] = not is_main and tables.merge(former[view.id], { keep_until = adoptee.mark.keep_until }) or nil
    all[snapshot.id], loaded[snapshot.project_id] = is_main and snapshot or all[snapshot.id], true
    projects[snapshot.project_id] = projects[snapshot.project_id]
      or { name = snapshot.project, folder = snapshot.project_id:gsub("^%./", ""), routes = {} }
  end
  -- A development environment has views for only some of its models; the others are prod's.
  for id, snapshot in pairs(stored.name ~= "prod" and environments.load(self.store, "prod").snapshots or {}) do
    if not all[id] and loaded[snapshot.project_id] then
      all[id], snapshot.view = snapshot, nil
    end
  end
  local order = tables.map(tables.keys(all), function(id)
    return tables.merge(all[id])
  end)
  local wanted = { order = order, projects = projects, loaded = loaded, dismissed = {}, models = {} }
  return tables.merge(difference.plan(wanted, stored, self.store, {}), {
    command = "adopt",
    former = former,
    expires_at = environments.expiry(self.workspace),
  })
end

---@param workspace vlroute.Workspace
---@param store vlroute.Store
---@param confirm fun(adopted: table[]) # called before the first change; it raises to refuse
---@return table[] adopted
return function(workspace, store, confirm)
  local warehouse <close> = Warehouse.open(workspace, "write")
  local self = setmetatable({ workspace = workspace, store = store, warehouse = warehouse, current = {} }, Adoption)
  local stored = environments.load(store, workspace.options.environment)
  local adoptees, changes = self:search(stored), {}
  local adopted = tables.map(adoptees, function(adoptee)
    local view = adoptee.view
    return {
      op = "adopt",
      model = relations.of(adoptee.snapshot),
      gateway = view.gateway,
      relation = relations.of(view),
      store = adoptee.mark.store,
    }
  end)
  if adoptees[1] then
    confirm(adopted)
    self:mark(adoptees, changes)
    workspace:settle()
    for _, adoptee in ipairs(adoptees) do
      changes[format.CLAIMS .. adoptee.view.id] = stored.name
    end
    local plan = self:plan(stored, adoptees)
    store:commit(
      tables.merge(changes, environments.transition(plan, workspace.now, lock.identity(workspace.options.env)))
    )
  end
  return adopted
end
