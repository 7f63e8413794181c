-- Finds marked views that the store has no record of, or an older one, and takes them over from whichever store made them.
-- Adopting prod adopts every environment that it finds; adopting another, just that one.
local Warehouse = require("vlroute.engines.warehouse")
local behind = require("vlroute.applying.behind")
local engines = require("vlroute.engines")
local environments = require("vlroute.store.environments")
local lock = require("vlroute.store.lock")
local marks = require("vlroute.engines.marks")
local recovery = require("vlroute.applying.upkeep.recovery")
local relations = require("vlroute.model.relations")
local routing = require("vlroute.routing")
local snapshots = require("vlroute.planning.snapshots")
local tables = require("vlroute.base.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

---@class vlroute.Adoption
---@field workspace vlroute.Workspace
---@field store vlroute.Store
---@field warehouse vlroute.Warehouse
---@field current table<string, true> # ids of the views that the files ask for
---@field judges table<string, fun(mark: vlroute.Mark, view: vlroute.Object): boolean> # by environment
local Adoption = {}
Adoption.__index = Adoption

---One object in each catalog where the loaded models' views are or could have been, and in those of --catalog.
---@return table<string, vlroute.Object>
function Adoption:places()
  local workspace, places = self.workspace, {}
  local loaded, _, views = routing.resolve(workspace)
  workspace:settle()
  local maker = snapshots.maker(workspace.config, views)
  for _, model in ipairs(loaded) do
    if model.view then
      local built = maker:locate(model, assert(model.table), model.gateway)
      local view = maker:locate(model, model.view, model.publisher, built)
      self.current[view.id] = true
      local catalogs = { view.catalog or false, model.route or false, built.catalog or false }
      for _, catalog in ipairs(tables.extend(catalogs, workspace.options.catalogs or {})) do
        -- On an engine without catalogs, the one place has no name.
        local place = maker:locate(model, { catalog = catalog or view.catalog, name = "" }, model.publisher, built)
        places[place.id] = places[place.id] or place
      end
    end
  end
  return places
end

---@param mark vlroute.Mark # this store's
---@param view vlroute.Object
---@return boolean
function Adoption:is_later(mark, view)
  local name = assert(mark.environment)
  self.judges[name] = self.judges[name] or behind.judge(environments.load(self.store, name))
  return self.judges[name](mark, view)
end

---@param place vlroute.Object
---@param listed vlroute.Listed
---@return vlroute.Adoptee?
function Adoption:consider(place, listed)
  local mark, description = marks.read(listed.comment)
  if not mark or listed.type ~= "view" or not recovery.is_sound(mark) then
    return nil
  end
  local wanted = self.workspace.options.environment
  if wanted ~= "prod" and mark.environment ~= wanted then
    return nil
  end
  local engine = self.warehouse:engine(place)
  local view = engines.object(engine, tables.merge(listed, { catalog = place.catalog }), place.site) --[[@as vlroute.View]]
  local is_own = mark.store == self.store.id
  local is_later = is_own and self:is_later(mark, view)
  if is_own and not is_later and self.store:get(format.CLAIMS .. view.id) then
    return nil
  end
  view.content = mark.content
  local gateway = self.workspace.config.gateways[mark.gateway]
  local builder = gateway and gateway.facts and engines.of(gateway) or engine
  local snapshot = recovery.snapshot(mark, view, description, builder)
  return { view = view, mark = mark, description = description, snapshot = snapshot, is_later = is_later }
end

---Sorts prod's views first; and of one model's, first the view that its files ask for.
---@param adoptee vlroute.Adoptee
---@return string
function Adoption:rank(adoptee)
  local environment = adoptee.mark.environment
  return ("%s\1%d%s"):format(
    environment == "prod" and "" or environment,
    self.current[adoptee.view.id] and 1 or 2,
    relations.key(adoptee.view)
  )
end

---@return vlroute.Adoptee[] # by rank
function Adoption:search()
  local places, found = self:places(), {}
  for _, place in tables.sorted(places) do
    self.warehouse:survey_catalogs({ place })
    local survey = self.warehouse:catalog(place)
    if survey.fault then
      self.workspace.report:add(survey.fault)
    end
    for _, listed in pairs(survey.objects) do
      local adoptee = self:consider(place, listed)
      if adoptee then
        found[self:rank(adoptee)] = adoptee
      end
    end
  end
  self.workspace:settle()
  return tables.map(tables.keys(found), function(key)
    return found[key]
  end)
end

---Gives each view this store's mark, and likewise the table under it.
---@param adoptees vlroute.Adoptee[]
---@return vlroute.Changes # the tables' records
function Adoption:mark(adoptees)
  local warehouse, id = self.warehouse, assert(self.store.id)
  local steps, built, changes, replaced = {}, {}, {}, { [id] = true }
  ---@param object vlroute.Object
  ---@param type "table"|"view"
  ---@param comment string
  local function add(object, type, comment)
    steps[#steps + 1] = { object = object, statements = warehouse:engine(object):comment(object, type, comment) }
  end
  for _, adoptee in ipairs(adoptees) do
    local mark = tables.merge(adoptee.mark, { store = id, view = adoptee.view.id })
    mark.revision, replaced[adoptee.mark.store] = nil, true -- the records count afresh
    add(adoptee.view, "view", marks.comment(adoptee.description, mark))
    if adoptee.snapshot.built_by == "vlroute" then
      table.insert(built, adoptee.snapshot.table)
    end
  end
  warehouse:survey(built)
  for _, object in ipairs(built) do
    local key, listed = format.TABLES .. object.id, warehouse:find(object)
    if listed and listed.mark and not changes[key] then
      local holders = tables.join({ id }, marks.holders(listed.mark, replaced))
      add(object, listed.type, marks.for_table(holders, listed.mark.data_hash))
      changes[key] = tables.merge(object, self.store:get(key), { is_ready = true, touched_at = self.workspace.now })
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
  self.workspace:settle()
  return changes
end

---@param adoptees vlroute.Adoptee[] # of one environment
function Adoption:record(adoptees)
  local workspace, name = self.workspace, assert(adoptees[1].mark.environment)
  local keep_old = workspace.options.keep_old
  local plan = recovery.plan(self.store, name, adoptees, keep_old and workspace.now + keep_old)
  plan.expires_at = environments.expiry(workspace, name)
  local changes = environments.transition(plan, workspace.now, lock.identity(workspace.options.env))
  for _, adoptee in ipairs(adoptees) do
    changes[format.CLAIMS .. adoptee.view.id] = name
  end
  self.store:commit(changes)
end

---@param workspace vlroute.Workspace
---@param store vlroute.Store
---@param confirm fun(adopted: table[]) # called before the first change; it raises to refuse
---@return table[] adopted
return function(workspace, store, confirm)
  local warehouse <close> = Warehouse.open(workspace, "write")
  local self =
    setmetatable({ workspace = workspace, store = store, warehouse = warehouse, current = {}, judges = {} }, Adoption)
  local adoptees = self:search()
  local adopted = tables.map(adoptees, function(adoptee)
    local view, mark = adoptee.view, adoptee.mark
    return {
      op = "adopt",
      environment = mark.environment,
      model = relations.of(adoptee.snapshot),
      gateway = view.gateway,
      relation = relations.of(view),
      store = mark.store,
    }
  end)
  if adoptees[1] then
    confirm(adopted)
    store:commit(self:mark(adoptees))
    local by_environment = tables.group(adoptees, function(adoptee)
      return adoptee.mark.environment
    end)
    for _, group in ipairs(by_environment) do
      self:record(group)
    end
  end
  return adopted
end
