-- What a dbt model is built on. That only describes the model: it goes into no hash.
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

---@param model vlroute.DeclaredModel
---@return vlroute.Exposure[]? # those that are known to use it
function lineage.exposures(model)
  return model.known_exposures or unknown.peek(model, "exposures")
end

---@param all (vlroute.ResolvedModel|vlroute.Snapshot)[]
---@return fun(key: string): string? # the id of the model that has a table or a view of that name
local function finder(all)
  local exact, any_case = {}, {}
  for _, model in ipairs(all) do
    for _, relation in ipairs(tables.join(model.views, { model.table })) do
      local key = relations.key(relation)
      if not (exact[key] and model.own_view) then -- a latest-version pointer shares its model's table
        exact[key], any_case[key:lower()] = model.id, model.id
      end
    end
  end
  return function(key)
    return exact[key] or any_case[key:lower()] -- dbt leaves it to the engine to fold a source's name
  end
end

---Finds each model's parents among the others. A source that names another project's table or view leads there too.
---@param all (vlroute.ResolvedModel|vlroute.Snapshot)[]
---@param by_id table<string, vlroute.ResolvedModel|vlroute.Snapshot>
---@return table<string, string[]> # parents' ids, by the id of each model that has a lineage
function lineage.link(all, by_id)
  local linked, find = {}, nil
  for _, model in ipairs(all) do
    if model.lineage then
      local parents = tables.filter(model.lineage.parents, function(id)
        return by_id[id]
      end)
      find = find or finder(all)
      linked[model.id] = tables.extend(parents, tables.map(model.lineage.reads, find))
    end
  end
  return linked
end

return lineage
