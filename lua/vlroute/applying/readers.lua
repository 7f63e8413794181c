-- Asks the warehouse which views read a table that vlroute built, whoever made them.
-- It lists, whole and once each, the catalogs that the store or the config knows and that can see the table.
local dialects = require("vlroute.model.dialects")
local engines = require("vlroute.engines")
local marks = require("vlroute.model.marks")
local problems = require("vlroute.base.problems")
local relations = require("vlroute.model.relations")
local snapshots = require("vlroute.model.snapshots")
local table_names = require("vlroute.model.table_names")
local tables = require("vlroute.base.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

---@class vlroute.Reader: vlroute.Relation
---@field site string
---@field mark vlroute.Mark?

---A catalog in which to look.
---@class vlroute.Place
---@field object vlroute.Object # in it
---@field schemas table<string, true> # where the store has something; those cannot be passed over
---@field readers table<string, vlroute.Reader[]>? # once it is listed, by the versions of the tables that they read
---@field fault vlroute.Problem?

---@class vlroute.Readers
---@field private report vlroute.Report
---@field private store vlroute.Store
---@field private warehouse vlroute.Warehouse
---@field private places table<string, vlroute.Place> # by site and catalog
---@field private has_searched boolean? # for places
local Readers = {}
Readers.__index = Readers

---@param store vlroute.Store
---@param warehouse vlroute.Warehouse
---@param report vlroute.Report
---@return vlroute.Readers
function Readers.new(store, warehouse, report)
  return setmetatable({ report = report, store = store, warehouse = warehouse, places = {} }, Readers)
end

---@param object vlroute.Object?
function Readers:add_place(object)
  if object and engines.reach(self.warehouse.config, object) then
    local key = object.site .. "\0" .. (object.catalog or "")
    self.places[key] = self.places[key] or { object = object, schemas = {} }
    if object.schema then
      self.places[key].schemas[object.schema] = true
    end
  end
end

---@param gateway vlroute.Gateway
---@param headers vlroute.Header[]
function Readers:add_gateway(gateway, headers)
  local config, engine = self.warehouse.config, engines.of(gateway)
  local names = { gateway.catalog and gateway.catalog.value }
  if engine.facts.catalogs == "many" then
    names[#names + 1] = gateway.route and gateway.route.value
    tables.extend(names, engine:known_catalogs())
    for _, catalog in pairs(config.projects[1].settings:plain("environment_catalog_mapping") or {}) do
      names[#names + 1] = tostring(catalog)
    end
    for _, header in ipairs(headers) do
      for _, project in pairs(header.projects) do
        names[#names + 1] = project.routes[gateway.name]
      end
    end
  end
  for _, name in ipairs(names) do
    local catalog = dialects.fold(engine.dialect, name)
    self:add_place(engines.object(engine, { catalog = catalog }, engine:site(catalog)))
  end
end

function Readers:find_places()
  local store = self.store
  local headers = store:scan(format.ENVIRONMENTS)
  for _, header in ipairs(headers) do
    for _, record in ipairs((store:scan(format.snapshot(header.name)))) do
      for _, view in ipairs(snapshots.published(format.to_snapshot(record))) do
        self:add_place(view)
      end
    end
    for _, view in ipairs((store:scan(format.former(header.name)))) do
      self:add_place(view)
    end
  end
  for _, record in ipairs((store:scan(format.TABLES))) do
    self:add_place(record)
  end
  for _, gateway in tables.sorted(self.warehouse.config.gateways) do
    if gateway.facts then -- one that lacks a variable cannot be looked at
      problems.try(self.add_gateway, self, gateway, headers)
    end
  end
end

---@param listed vlroute.Listed # a view
---@param mark vlroute.Mark?
---@return table<string, true> # the versions of the tables that it reads; where its text is hidden, its mark's digest of one
local function versions_read(listed, mark)
  local versions = tables.set({ not listed.sql and mark and mark.version or nil })
  for version in table_names.versions_in(listed.sql or "") do
    versions[version] = true
  end
  versions[table_names.version(listed)] = nil -- an engine may give its text with its own name
  return versions
end

---@param place vlroute.Place # gets the readers
---@param schemas table<string, true>? # all of them by default
---@return vlroute.Survey?
---@return vlroute.Problem? fault
function Readers:search(place, schemas)
  local object = place.object
  local survey, fault = problems.try(self.warehouse.list, self.warehouse, { object = object, schemas = schemas })
  for _, listed in tables.sorted(survey and survey.objects or {}) do
    local mark = listed.type == "view" and marks.read(listed.comment) or nil
    for version in pairs(listed.type == "view" and versions_read(listed, mark) or {}) do
      local reader =
        { site = object.site, catalog = object.catalog, schema = listed.schema, name = listed.name, mark = mark }
      tables.add_to(place.readers, version, reader)
    end
  end
  return survey, fault
end

---@param where {catalog: string?, schema: string?, name: string?}
---@param fault vlroute.Problem
function Readers:warn(where, fault)
  self.report:warn({
    message = ("cannot look in %s for views that read vlroute's tables"):format(relations.show(where)),
    notes = { fault.message },
  })
end

---A user may be let into only some of a catalog's schemas. Then each is tried alone.
---@param place vlroute.Place
function Readers:list(place)
  place.readers = {}
  if self:search(place) then
    return
  end
  local catalog, survey, fault = place.object.catalog, self:search(place, place.schemas)
  if not survey and next(place.schemas) then
    place.fault = fault
  elseif not survey then
    self:warn({ catalog = catalog }, assert(fault))
  end
  for schema in tables.sorted(survey and survey.schemas or {}) do
    fault = select(2, self:search(place, { [schema] = true }))
    if fault then
      self:warn({ catalog = catalog, schema = schema }, fault)
    end
  end
end

---@param built vlroute.Object # a table that can be reached
---@param version string? # of a view on it whose readers are wanted instead
---@return vlroute.Reader[]
---@return vlroute.Problem? # why there may be more
function Readers:of(built, version)
  self:add_place(built)
  if not self.has_searched then
    self.has_searched = true
    self:find_places()
  end
  local holder, found = self.warehouse:engine(built), {}
  version = version or table_names.version(built)
  for _, place in tables.sorted(self.places) do
    local engine = assert(engines.reach(self.warehouse.config, place.object))
    if engine.connection == holder.connection or engine:sees(built.catalog, holder) then
      if not place.readers then
        self:list(place)
      end
      if place.fault then
        return found, place.fault
      end
      tables.extend(found, place.readers[version] or {})
      tables.extend(found, place.readers[marks.digest("version", version)] or {})
    end
  end
  return found
end

return Readers
