-- Finds marked views that the store has no record of, or an older one, and takes them over from whichever store made them.
-- Adopting prod adopts every environment that it finds; adopting another, just that one.
local Clues = require("vlroute.applying.adoption.clues")
local behind = require("vlroute.planning.behind")
local engines = require("vlroute.engines")
local environments = require("vlroute.store.environments")
local grant_record = require("vlroute.planning.grants").record
local granting = require("vlroute.applying.granting")
local grants = require("vlroute.model.grants")
local marks = require("vlroute.model.marks")
local models = require("vlroute.model.models")
local recovery = require("vlroute.applying.adoption.recovery")
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")
local transition = require("vlroute.store.transition")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

---@class vlroute.AdoptionTerms
---@field environment string
---@field catalogs string[] # to search beside those of the loaded models
---@field now integer
---@field by string
---@field keep_until integer? # for the names that models have left
---@field confirm fun(adopted: table[]) # called before the first change; it raises to refuse

---@class vlroute.Adoption
---@field terms vlroute.AdoptionTerms
---@field report vlroute.Report
---@field store vlroute.Store
---@field warehouse vlroute.Warehouse
---@field clues vlroute.Clues
---@field current table<string, true> # ids of the views that the files ask for
---@field judges table<string, fun(mark: vlroute.Mark, view: vlroute.Object): boolean> # by environment
local Adoption = {}
Adoption.__index = Adoption

---One object in each catalog where the loaded models' views are or could have been, and in those of --catalog.
---@param loaded vlroute.ResolvedModel[]
---@param recorder vlroute.Recorder
---@return table<string, vlroute.Object>
function Adoption:places(loaded, recorder)
  local places = {}
  for _, model in ipairs(loaded) do
    local usual = { catalog = model.route, schema = model.schema, name = model.name }
    for _, name in ipairs(models.is_unpublished(model) and { usual } or model.views) do
      local built = recorder:locate(model, assert(model.table), model.gateway)
      local view = recorder:locate(model, name, model.publisher, built)
      self.current[view.id] = name ~= usual or nil
      local catalogs = { view.catalog or false, model.route or false, built.catalog or false }
      for _, catalog in ipairs(tables.extend(catalogs, self.terms.catalogs)) do
        -- On an engine without catalogs, the one place has no name.
        local place = recorder:locate(model, { catalog = catalog or view.catalog, name = "" }, model.publisher, built)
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

---@param view vlroute.Object
---@param reason string
---@param help string
function Adoption:pass_over(view, reason, help)
  self.report:warn({ message = ("%s is not adopted: %s"):format(relations.show(view), reason), help = help })
end

---@param place vlroute.Object
---@param listed vlroute.Listed
---@return vlroute.Adoptee?
function Adoption:consider(place, listed)
  local mark, description = marks.read(listed.comment)
  local wanted = self.terms.environment
  if
    not mark
    or not mark.environment
    or listed.type ~= "view"
    or wanted ~= "prod" and not marks.is_for(mark, wanted)
  then
    return nil
  end
  local engine = self.warehouse:engine(place)
  local view = engines.object(engine, tables.merge(listed, { catalog = place.catalog }), place.site) --[[@as vlroute.View]]
  local environment = self.clues:environment(mark, view)
  if not environment then
    return self:pass_over(view, "its mark does not have its environment's whole name", "run `vlroute state adopt ENV`")
  end
  mark.environment = environment
  local is_own = mark.store == self.store.id
  local is_later = is_own and self:is_later(mark, view)
  if is_own and not is_later and self.store:get(format.CLAIMS .. view.id) then
    return nil
  end
  local found = self.clues:read(mark, view, listed, engine.dialect.syntax)
  if not found then
    return self:pass_over(view, "neither its mark nor its text tells what it reads", "load its project too, with -p")
  end
  local gateway = self.warehouse.config.gateways[found.gateway]
  local adoptee = { view = view, mark = mark, description = description, is_later = is_later }
  adoptee.snapshot = recovery.snapshot(adoptee, found, gateway and gateway.facts and engines.of(gateway) or engine)
  return adoptee --[[@as vlroute.Adoptee]]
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

---@param places table<string, vlroute.Object>
---@return vlroute.Adoptee[] # by rank
function Adoption:search(places)
  local found = {}
  for _, place in tables.sorted(places) do
    self.warehouse:survey_catalogs({ place })
    local survey = self.warehouse:catalog(place)
    if survey.fault then
      self.report:add(survey.fault)
    end
    for _, listed in pairs(survey.objects) do
      local adoptee = self:consider(place, listed)
      if adoptee then
        found[self:rank(adoptee)] = adoptee
      end
    end
  end
  self.report:raise()
  return tables.values(found)
end

---A new mark may lose a view's grants, so the store holds them until they have been given again.
---@param adoptees vlroute.Adoptee[]
---@param steps vlroute.Step[] # that mark them
---@param after vlroute.Changes # gains the records for when the steps are done
---@return vlroute.Changes # those for before
function Adoption:keep_grants(adoptees, steps, after)
  local before, records, owed = {}, {}, {}
  for _, adoptee in ipairs(adoptees) do
    local id = adoptee.view.id
    local key = format.grants(assert(adoptee.mark.environment), id)
    records[key] = self.store:get(key) or { id = id, given = {} }
    owed[id] = records[key].carried
  end
  local held = granting.keep_through_comments(self.warehouse, steps, owed)
  for key, record in pairs(records) do
    if held[record.id] and held[record.id][1] then
      before[key] = grant_record(record.id, record.asked, record.given, held[record.id])
      after[key] = grant_record(record.id, record.asked, record.given)
    end
  end
  return before
end

---Gives each view this store's mark, and likewise the table under it.
---@param adoptees vlroute.Adoptee[]
---@return vlroute.Changes # the records to commit afterwards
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
    if models.is_own(adoptee.snapshot) then
      table.insert(built, adoptee.snapshot.table)
    end
  end
  warehouse:survey(built)
  for _, adoptee in ipairs(adoptees) do
    local snapshot = adoptee.snapshot
    local listed = not snapshot.data_hash and warehouse:find(assert(snapshot.table))
    snapshot.data_hash = snapshot.data_hash or listed and listed.mark and listed.mark.data_hash or ""
    snapshot.kind = listed and listed.type == "view" and "VIEW" or snapshot.kind
  end
  for _, object in ipairs(built) do
    local key, listed = format.TABLES .. object.id, warehouse:find(object)
    if listed and listed.mark and not changes[key] then
      local stores = tables.join({ id }, marks.stores(listed.mark, replaced))
      add(object, listed.type, marks.for_table(stores, listed.mark.data_hash))
      changes[key] = tables.merge(object, self.store:get(key), { is_ready = true, touched_at = self.terms.now })
    end
  end
  self.store:commit(self:keep_grants(adoptees, steps, changes)) -- the store's id must last before any mark bears it
  warehouse:run(steps, warehouse:phase("marking", #steps))
  warehouse:report_failures(steps, function(step)
    return {
      message = ("%s could not be marked"):format(relations.show(step.object)),
      help = "remove the cause, and adopt again",
    }
  end)
  self.report:raise()
  return changes
end

---@param adoptees vlroute.Adoptee[] # of one environment
function Adoption:record(adoptees)
  local terms, name = self.terms, assert(adoptees[1].mark.environment)
  local plan = recovery.plan(self.store, name, adoptees, terms.keep_until)
  plan.expires_at = environments.expiry(self.warehouse.config, name, terms.now)
  local changes = transition(plan, terms.now, terms.by)
  for _, adoptee in ipairs(adoptees) do
    local view = adoptee.view
    changes[format.CLAIMS .. view.id] = name
    if view.grants then -- the warehouse does not say who gave them, and most likely vlroute did
      local given = grants.union((plan.stored.grants[view.id] or {}).given, view.grants)
      changes[format.grants(name, view.id)] = grant_record(view.id, view.grants, given)
    end
  end
  self.store:commit(changes)
end

---@param loaded vlroute.ResolvedModel[]
---@param recorder vlroute.Recorder
---@param store vlroute.Store
---@param warehouse vlroute.Warehouse
---@param terms vlroute.AdoptionTerms
---@param report vlroute.Report
---@return table[] adopted
return function(loaded, recorder, store, warehouse, terms, report)
  local self = setmetatable(
    { terms = terms, report = report, store = store, warehouse = warehouse, current = {}, judges = {} },
    Adoption
  )
  local projects, names = tables.by_id(warehouse.config.projects), { terms.environment }
  for _, header in ipairs((store:scan(format.ENVIRONMENTS))) do
    projects, names[#names + 1] = tables.merge(header.projects, projects), header.name
  end
  local wanted = tables.map(loaded, function(model)
    return model.table and recorder:of_loaded(model)
  end)
  self.clues = Clues.new(wanted, projects, names)
  local adoptees = self:search(self:places(loaded, recorder))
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
    terms.confirm(adopted)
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
