-- Who reads a name: the models whose queries have it, in any project, and dbt's exposures at or below those.
local graph = require("vlroute.model.graph")
local lineage = require("vlroute.model.lineage")
local models = require("vlroute.model.models")
local relations = require("vlroute.model.relations")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")

---@class vlroute.KnownReader
---@field title string # for people, as in "wh.marts.report (dbt, project finance, owner ann)"
---@field model vlroute.Relation
---@field project string
---@field built_by vlroute.OwnerName
---@field owner string? # the person or team
---@field reads vlroute.Relation # the view's name, or the own name of its model
---@field is_unsure true? # `model` is a source of that name, since its project's records do not say which model uses it

---@class vlroute.KnownExposure: vlroute.Exposure
---@field title string # as in "the dashboard weekly (owner Ann, ann@example.com)"
---@field project string
---@field through vlroute.Relation # the model or source that it uses

---Who is known to depend on one view.
---@class vlroute.Audience
---@field readers vlroute.KnownReader[]
---@field exposures vlroute.KnownExposure[]

---@alias vlroute.ReadingModel vlroute.Snapshot|vlroute.ResolvedModel

---@class vlroute.KnownReaders
---@field private all vlroute.ReadingModel[]
---@field private by_name table<string, vlroute.ReadingModel[]> # by the key, in lower case, of a name that they read
---@field private sources table<string, vlroute.ReadingModel> # likewise, by their own names
---@field private unsure table<string, true> # ids of the dbt projects with a model that may read more than is known
---@field private exposed table<string, vlroute.ReadingModel[]>? # by model id: those at or below it that have exposures
local KnownReaders = {}
KnownReaders.__index = KnownReaders

---dbt leaves it to the engine to fold a source's name, so names are compared in any case.
---@param key string
---@return string
local function any_case(key)
  return resolver.fold(key, "lower")
end

---@param model vlroute.ReadingModel
---@return boolean
local function may_read_more(model)
  if model.lineage then
    return model.lineage.is_partial ~= nil
  end
  -- A record that knows its details knows its lineage too. Those of the first release, and recovered ones, know neither.
  return model.built_by == "dbt" and model.table ~= nil and model.metadata_hash ~= nil and not model.details_hash
end

---@param all vlroute.ReadingModel[]
---@return vlroute.KnownReaders
function KnownReaders.new(all)
  local self = setmetatable({ all = all, by_name = {}, sources = {}, unsure = {} }, KnownReaders)
  for _, model in ipairs(all) do
    for _, key in ipairs(lineage.known_reads(model)) do
      tables.add_to(self.by_name, any_case(graph.qualify(model, key)), model)
    end
    if models.is_external(model) then
      self.sources[any_case(model.id)] = model
    elseif may_read_more(model) then
      self.unsure[model.project_id] = true
    end
  end
  return self
end

---Follows each model that has exposures up to all that it is built on.
---@private
---@return table<string, vlroute.ReadingModel[]>
function KnownReaders:find_exposed()
  local exposed, by_id, parents = {}, nil, nil
  for _, model in ipairs(self.all) do
    if lineage.exposures(model) then
      by_id = by_id or tables.by_id(self.all)
      parents = parents or lineage.link(self.all, by_id)
      local waiting, seen = { model.id }, { [model.id] = true }
      for _, id in ipairs(waiting) do -- it grows as parents are found
        tables.add_to(exposed, id, model)
        for _, parent in ipairs(parents[id] or by_id[id].parents or models.NONE) do
          if by_id[parent] and not seen[parent] then
            seen[parent], waiting[#waiting + 1] = true, parent
          end
        end
      end
    end
  end
  return exposed
end

---@param exposure vlroute.Exposure
---@param user vlroute.ReadingModel
---@return vlroute.KnownExposure
local function exposure_of(exposure, user)
  local owner = exposure.owner or models.NONE
  local emails = table.concat(tables.map(tables.one_or_many(owner.email), tostring), ", ")
  local who =
    table.concat(tables.join({ owner.name and tostring(owner.name) }, { emails ~= "" and emails or nil }), ", ")
  local title = ("the %s %s%s"):format(
    exposure.type or "exposure",
    exposure.name,
    who ~= "" and " (owner " .. who .. ")" or ""
  )
  return tables.merge(exposure, { title = title, project = user.project, through = relations.of(user) })
end

---@private
---@param direct vlroute.ReadingModel[] # whose own exposures count
---@param reading vlroute.ReadingModel[] # and those with all that is built on them
---@return vlroute.KnownExposure[]
function KnownReaders:exposures(direct, reading)
  self.exposed = self.exposed or self:find_exposed()
  local users, found = tables.join(direct), {}
  for _, reader in ipairs(reading) do
    tables.extend(users, self.exposed[reader.id] or models.NONE)
  end
  for _, user in ipairs(users) do
    for _, exposure in ipairs(lineage.exposures(user) or models.NONE) do
      local key = user.project_id .. "\0" .. exposure.name
      found[key] = found[key] or exposure_of(exposure, user)
    end
  end
  return tables.values(found)
end

---@param model vlroute.ReadingModel
---@param name vlroute.Relation
---@return vlroute.KnownReader
local function reader_of(model, name)
  local facts = { models.OWNER_TITLES[model.built_by] }
  facts[#facts + 1] = model.project ~= "" and "project " .. model.project or nil
  facts[#facts + 1] = model.owner and "owner " .. model.owner
  local title = ("%s (%s)"):format(relations.show(model), table.concat(facts, ", "))
  return {
    title = models.is_external(model) and "whatever uses the source " .. title or title,
    model = relations.of(model),
    project = model.project,
    built_by = model.built_by,
    owner = model.owner,
    reads = relations.of(name),
    is_unsure = models.is_external(model) or nil,
  }
end

---@private
---@param key string # in lower case
---@return vlroute.ReadingModel[] # that read it; also a source of that name, if any model of its project might
function KnownReaders:naming(key)
  local found, source = self.by_name[key] or models.NONE, self.sources[key]
  local is_doubtful = source
    and self.unsure[source.project_id]
    and not tables.filter(found, function(model)
      return model.project_id == source.project_id
    end)[1]
  return is_doubtful and tables.join(found, { source }) or found
end

---Who reads any of these names of one model.
---@param names vlroute.Relation[]
---@param served vlroute.ReadingModel? # the model; it is no reader of its own names, but its exposures are
---@param counts (fun(reader: vlroute.ReadingModel): boolean)? # all do, by default
---@return vlroute.Audience
function KnownReaders:of(names, served, counts)
  local readers, reading, direct = {}, {}, { served }
  for _, name in ipairs(names) do
    local key = any_case(relations.key(name))
    direct[#direct + 1] = self.sources[key]
    for _, model in ipairs(self:naming(key)) do
      if not readers[model.id] and model.id ~= (served or models.NONE).id and (not counts or counts(model)) then
        readers[model.id], reading[#reading + 1] = reader_of(model, name), model
      end
    end
  end
  return { readers = tables.values(readers), exposures = self:exposures(direct, reading) }
end

---A model that vlroute builds reads its parents' tables, whichever of their names its query has.
---@param reader vlroute.ReadingModel
---@return boolean
function KnownReaders.uses_views(reader)
  return not models.is_own(reader)
end

---The name by which its own project's queries know a model.
---@param model vlroute.ReadingModel
---@return vlroute.Relation
function KnownReaders.own_name(model)
  return model.built_by == "dbt" and (model.own_view or model.table) or relations.from_key(model.declared or model.id)
end

return KnownReaders
