-- SQLMesh knows its models by their own names alone. It takes a published name in a query for someone else's table.
local graph = require("vlroute.model.graph")
local models = require("vlroute.model.models")
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")

---@param all (vlroute.ResolvedModel|vlroute.Snapshot)[]
---@return table<string, vlroute.ResolvedModel|vlroute.Snapshot> # SQLMesh's, by the keys of their published names
local function by_published_name(all)
  local found = {}
  for _, model in ipairs(all) do
    if model.built_by == "sqlmesh" and (model.chosen_views or model.route and model.route ~= model.catalog) then
      for _, chosen in ipairs(model.chosen_views or models.USUAL_VIEWS) do
        found[relations.key(models.base_name(model, chosen))] = model
      end
      for _, view in ipairs(model.views) do
        found[relations.key(view)] = model
      end
    end
  end
  for _, model in ipairs(all) do
    if not models.is_external(model) then
      found[model.id] = nil
    end
  end
  return found
end

---Warns of each query that reads another model by its published name.
---@param loaded vlroute.ResolvedModel[]
---@param stored vlroute.Snapshot[]
---@param sources table<string, vlroute.Source> # by project id
---@param report vlroute.Report
return function(loaded, stored, sources, report)
  local published = by_published_name(tables.join(stored, loaded))
  for _, model in ipairs(next(published) and loaded or {}) do
    local source = sources[model.project_id]
    for _, reference in ipairs(source.reads and not models.is_external(model) and source:reads(model) or {}) do
      local key = graph.qualify(model, reference)
      local other = published[key]
      if other and other.id ~= model.id then
        report:warn({
          origin = models.origin(model),
          message = ("%s reads the published view %s, so SQLMesh does not rebuild it when that model changes"):format(
            relations.show(model),
            relations.show(relations.from_key(key))
          ),
          help = ("read the model by its own name, %s"):format(relations.show(other)),
        })
      end
    end
  end
end
