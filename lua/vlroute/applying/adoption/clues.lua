-- Works out what a marked view was published from. A long mark says it all. A short one has only digests, which are
-- held against the view's text, its name and the loaded models.
local health = require("vlroute.applying.health")
local marks = require("vlroute.model.marks")
local models = require("vlroute.model.models")
local relations = require("vlroute.model.relations")
local resolver = require("vlroute.native.resolver")
local shape = require("vlroute.base.shape")
local snapshots = require("vlroute.model.snapshots")
local sql = require("vlroute.native.sql")
local table_names = require("vlroute.model.table_names")
local tables = require("vlroute.base.tables")

---What a view was published from, as far as that can be told.
---@class vlroute.Findings
---@field model vlroute.Relation
---@field project string # its id
---@field kind string
---@field gateway string
---@field route string?
---@field table vlroute.Relation
---@field source vlroute.Relation?
---@field data_hash string? # nil if its table's mark has it
---@field key string?
---@field content string?
---@field loaded vlroute.Snapshot? # the model as its files have it now

---@class vlroute.Clues
---@field private by_digest table<string, vlroute.Snapshot[]> # the loaded models
---@field private projects table<string, any> # by id: those that are loaded or stored
---@field private environments string[]
local Clues = {}
Clues.__index = Clues

local RELATION = { "string", "string", "string" }
local LONG = {
  environment = "string",
  project = "string",
  kind = "string",
  gateway = "string",
  data_hash = "string",
  content = "string",
  view = "string",
  model = RELATION,
  table = RELATION,
  ["source?"] = RELATION,
  ["route?"] = "string",
}

---@param loaded vlroute.Snapshot[]
---@param projects table<string, any>
---@param environments string[] # names that a mark may have had to cut
---@return vlroute.Clues
function Clues.new(loaded, projects, environments)
  local by_digest = {}
  for _, snapshot in ipairs(loaded) do
    tables.add_to(by_digest, marks.digest("model", snapshot.id), snapshot)
  end
  return setmetatable({ by_digest = by_digest, projects = projects, environments = environments }, Clues)
end

---A development view has its environment's name at the end of one of its parts.
---@param mark vlroute.Mark
---@param view vlroute.Object
---@return string? # its whole name
function Clues:environment(mark, view)
  local names = tables.join({ mark.environment }, self.environments)
  for _, part in ipairs({ view.catalog or "", view.schema or "", view.name }) do
    for start in part:gmatch("_()%f[^_]") do
      table.insert(names, resolver.environment(part:sub(start --[[@as integer]])))
    end
  end
  return tables.filter(names, function(name)
    return name ~= "" and name == resolver.environment(name) and marks.is_for(mark, name)
  end)[1]
end

---A long mark may have been edited, or cut short by its engine.
---@param long table
---@return vlroute.Findings?
local function of_long(long)
  return not shape.misfit(LONG, long)
      and tables.merge(long, {
        model = marks.relation(long.model),
        table = marks.relation(long.table),
        source = long.source and marks.relation(long.source),
      })
    or nil
end

---@param mark vlroute.Mark
---@param view vlroute.Object
---@param references vlroute.Reference[] # in its text; a shaped view may have several
---@param loaded vlroute.Snapshot?
---@return vlroute.Relation?
local function source_among(mark, view, references, loaded)
  local expected, found = loaded and snapshots.source(loaded), nil
  for _, reference in ipairs(references) do
    local read = relations.from_key(reference.key)
    if expected and health.is_named(reference, expected) then
      return relations.of(expected)
    elseif not found or mark.version == marks.digest("version", table_names.version(read)) then
      found = { catalog = read.catalog or view.catalog, schema = read.schema or "public", name = read.name }
    end
  end
  return found or relations.of(expected)
end

---The names that the model under a view could have: its source's or the view's own, without what was added to them.
---@param view vlroute.Object
---@param source vlroute.Relation
---@param environment string
---@return vlroute.Relation[]
local function possible_models(view, source, environment)
  ---@param part string?
  local function bare(part)
    local suffix = "__" .. environment
    return part and (part:sub(-#suffix):lower() == suffix and part:sub(1, -#suffix - 1) or part)
  end
  local names = { source }
  for _, named in ipairs({ view, source }) do
    table.insert(names, { catalog = bare(source.catalog), schema = bare(named.schema), name = bare(named.name) })
  end
  local schema = (source.schema or ""):match("^%a+__(.+)")
  local name = schema and source.name:sub(#schema + 3):match("^(.+)__%d+")
  return tables.extend(names, { name and { catalog = source.catalog, schema = schema, name = name } })
end

---Digests are short, so one that matches counts only with the view's name or its text to bear it out.
---@param mark vlroute.Mark
---@param view vlroute.Object
---@param text string
---@return vlroute.Snapshot?
function Clues:loaded_model(mark, view, text)
  return tables.filter(self.by_digest[mark.model] or {}, function(snapshot)
    local stem = snapshot.short_name and snapshot.short_name.stem or snapshot.name
    return snapshots.index({ snapshot })[view.id] or text:lower():find(stem:lower(), 1, true)
  end)[1]
end

---@param mark vlroute.Mark
---@param loaded vlroute.Snapshot?
---@return string?
local function key_of(mark, loaded)
  for _, chosen in ipairs(loaded and loaded.chosen_views or models.NONE) do
    if chosen.key and marks.digest("key", chosen.key) == mark.key then
      return chosen.key
    end
  end
  return mark.key and "unknown-" .. mark.key
end

---@param mark vlroute.Mark
---@param view vlroute.Object
---@param listed vlroute.Listed
---@param syntax vlroute.Syntax
---@return vlroute.Findings? # nil if nothing tells what it reads
function Clues:read(mark, view, listed, syntax)
  if mark.long then
    return of_long(mark.long)
  end
  local loaded = self:loaded_model(mark, view, listed.sql or "")
  local source = source_among(mark, view, listed.sql and sql.references(listed.sql, syntax) or {}, loaded)
  if not source then
    return nil
  end
  local names = possible_models(view, source, assert(mark.environment))
  local model = relations.of(loaded)
    or tables.filter(names, function(name)
      return marks.digest("model", relations.key(name)) == mark.model
    end)[1]
    or names[2]
  local is_as_loaded = loaded and relations.key(snapshots.source(loaded)) == relations.key(source) and loaded
  return {
    model = model,
    project = marks.project_among(mark, self.projects) or marks.unknown_project(mark.project),
    kind = loaded and loaded.kind or "FULL",
    gateway = loaded and loaded.gateway or view.gateway,
    route = loaded and (mark.environment ~= "prod" or mark.is_chosen) and loaded.route or view.catalog,
    table = is_as_loaded and relations.of(is_as_loaded.table) or source,
    source = is_as_loaded and relations.of(is_as_loaded.source) or nil,
    data_hash = mark.built_by ~= "vlroute" and (is_as_loaded and is_as_loaded.data_hash or resolver.hash(
      relations.key(source)
    )) or nil,
    key = key_of(mark, loaded),
    loaded = loaded,
  }
end

return Clues
