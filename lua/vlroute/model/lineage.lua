-- What a model reads, beyond what goes into its hashes: all of it for dbt, and the tables outside SQLMesh's state.
local graph = require("vlroute.model.graph")
local models = require("vlroute.model.models")
local problems = require("vlroute.base.problems")
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")
local unknown = require("vlroute.model.unknown")

local lineage = {}

---@class vlroute.Lineage
---@field parents string[] # ids of the nearest models and sources above it that the import has kept
---@field reads string[] # keys of the tables that its query names, itself or through ephemeral models
---@field is_partial true? # its files do not tell all of them

---A dashboard, application or the like that uses a model.
---@class vlroute.Exposure
---@field name string
---@field type string?
---@field owner {name: string?, email: (string|string[])?}?
---@field url string?
---@field maturity string?

---The keys of all the relations that a model's query names.
---@param model vlroute.DeclaredModel
---@return string[]
function lineage.reads(model)
  if model.lineage and model.lineage.is_partial then
    local doubt = model.lineage_doubt or { message = "it was stored from files that did not tell" }
    problems.raise({
      origin = doubt.origin or models.origin(model),
      message = ("cannot know what %s reads: %s"):format(relations.show(model), doubt.message),
      help = doubt.help,
    })
  end
  return model.lineage and model.lineage.reads or model.references or models.NONE
end

---The keys of the relations that a model is known to read. There may be more.
---@param model vlroute.DeclaredModel
---@return string[]
function lineage.known_reads(model)
  local reads = model.lineage and model.lineage.reads or model.references or models.NONE
  return model.also_reads and tables.join(reads, model.also_reads) or reads
end

---@param model vlroute.DeclaredModel
---@return vlroute.Exposure[]? # those that are known to use it
function lineage.exposures(model)
  return model.known_exposures or unknown.peek(model, "exposures")
end

---@param all (vlroute.ResolvedModel|vlroute.Snapshot)[]
---@param kept vlroute.FormerView[]
---@return fun(key: string): string? # the id of the model that has a table or a view of that name, in prod or here
local function finder(all, kept)
  local exact, any_case = {}, {}
  ---@param relation vlroute.Relation
  ---@param id string
  ---@param gives_way any
  local function add(relation, id, gives_way)
    local key = relations.key(relation)
    if not (exact[key] and gives_way) then
      exact[key], any_case[key:lower()] = id, id
    end
  end
  for _, model in ipairs(all) do
    for _, relation in ipairs(tables.join(model.views, { model.table })) do
      add(relation, model.id, model.own_view) -- a latest-version pointer shares its model's table
    end
  end
  for _, model in ipairs(all) do
    for _, chosen in ipairs(models.chosen_views(model)) do
      add(models.base_name(model, chosen), model.id, true)
    end
    if model.table then
      add(model, model.id, true)
    end
  end
  for _, view in ipairs(kept) do
    add(view, view.model, true)
  end
  return function(key)
    return exact[key] or any_case[key:lower()] -- dbt leaves it to the engine to fold a source's name
  end
end

---Finds each model's parents among the others. A name of another project's table or view leads there too.
---@param all (vlroute.ResolvedModel|vlroute.Snapshot)[]
---@param by_id table<string, vlroute.ResolvedModel|vlroute.Snapshot>
---@param kept vlroute.FormerView[]? # old names, which lead to their models
---@return table<string, string[]> # parents' ids, by the id of each model that reads anything
function lineage.link(all, by_id, kept)
  local linked, find = {}, nil
  ---@param id string|false
  local function is_here(id)
    return by_id[id]
  end
  for _, model in ipairs(all) do
    if model.lineage or model.also_reads or model.references then
      find = find or finder(all, kept or models.NONE)
      local named = model.lineage and model.lineage.parents or model.parents or models.NONE
      local found = tables.map(lineage.known_reads(model), function(key)
        return find(graph.qualify(model, key))
      end)
      linked[model.id] = tables.filter(tables.join(named, found), is_here)
    end
  end
  return linked
end

return lineage
