-- Links models to those they read, and from that gives each its data hash and its versioned table.
local graph = require("vlroute.model.graph")
local models = require("vlroute.model.models")
local relations = require("vlroute.model.relations")
local resolver = require("vlroute.native.resolver")
local table_names = require("vlroute.model.table_names")
local tables = require("vlroute.base.tables")
local view_shapes = require("vlroute.model.view_shapes")

local linking = {}

---@param all vlroute.ResolvedModel[]
---@return table<string, string> # ids, by the keys of their published names and, above those, their declared ones
local function other_names(all)
  local ids, rows = {}, models.rows(all)
  for _, model in ipairs(rows) do
    for _, chosen in ipairs(model.chosen_views or model.route and models.USUAL_VIEWS or models.NONE) do
      ids[relations.key(models.base_name(model, chosen))] = model.id
    end
  end
  for _, model in ipairs(rows) do
    if model.declared then
      ids[model.declared] = model.id
    end
  end
  return ids
end

---A build reads its parents' tables in place of their views, and would so get all that such a view hides.
---@param parent vlroute.ResolvedModel
---@param key string # the name that a query has for it
---@return boolean
local function is_hiding_view(parent, key)
  if not parent.chosen_views or key == parent.declared then
    return false
  end
  local hides = false
  for _, chosen in ipairs(parent.chosen_views) do
    if relations.key(models.base_name(parent, chosen)) == key then
      return view_shapes.hides(chosen.shape)
    end
    hides = hides or view_shapes.hides(chosen.shape) -- it may be the old name of any
  end
  return hides
end

---A model is known by its name and, so that a reader of its view depends on it, by its published name.
---@param all vlroute.ResolvedModel[]
---@param by_id table<string, vlroute.ResolvedModel>
---@param earlier table<string, vlroute.Snapshot>
local function find_parents(all, by_id, earlier)
  local others -- made only if a reference needs them
  ---@param key string
  ---@return string?
  local function find(key)
    if by_id[key] and not models.is_external(by_id[key]) then
      return key
    end
    others = others or other_names(all)
    return others[key]
  end
  for _, model in ipairs(all) do
    local references, before, parents = model.references or models.NONE, earlier[model.id], nil
    -- A query that names a view which has since moved still means the same model.
    local known = before and before.digest == model.digest and before.parents or models.NONE
    for i, reference in ipairs(references) do
      parents = parents or {}
      local key = graph.qualify(model, reference)
      parents[i] = find(key) or find(reference) or by_id[known[i]] and find(known[i]) or false
      if parents[i] == model.id and model.digest then
        model.obstacle = model.obstacle or "it reads its own table"
      elseif
        parents[i]
        and parents[i] ~= key
        and parents[i] ~= reference
        and is_hiding_view(by_id[parents[i]], key)
      then
        local name = relations.show(relations.from_key(key))
        model.obstacle = model.obstacle
          or model.digest and ("it reads the shaped view %s, and not that model by its own name"):format(name)
      end
    end
    model.parents = parents
  end
end

---Sets the data hashes, and the tables that vlroute builds. A model without a digest keeps those that it has.
---@param order vlroute.ResolvedModel[] # parents first
---@param by_id table<string, vlroute.ResolvedModel>
function linking.version(order, by_id)
  resolver.hash_models(order, by_id)
  for _, model in ipairs(order) do
    if model.digest and models.is_own(model) and models.is_routed(model) then
      model.table = table_names.of(model)
    end
  end
end

---Begins a model's resolved record. It repeats the fields that are read most, since an inherited one is slower to read.
---@param model vlroute.RoutedModel
---@return vlroute.ResolvedModel
function linking.begin(model)
  return models.extend(model, {
    id = model.id,
    catalog = model.catalog,
    schema = model.schema,
    name = model.name,
    kind = model.kind,
    gateway = model.gateway,
    project_id = model.project_id,
    built_by = model.built_by,
    naming = model.naming or false,
    aliases = model.aliases or false,
    stored = false,
    views = models.NONE,
  })
end

---@param all vlroute.ResolvedModel[] # with distinct ids; they get `parents`, `data_hash` and `table`
---@param earlier table<string, vlroute.Snapshot>? # the same models as they were stored
---@return vlroute.Graph
function linking.link(all, earlier)
  local by_id = tables.by_id(all)
  for _, model in ipairs(all) do
    for _, alias in ipairs(model.aliases or models.NONE) do
      by_id[alias.row.id] = model
    end
  end
  find_parents(all, by_id, earlier or models.NONE)
  local order, cycle = resolver.sort(all, by_id)
  linking.version(order, by_id)
  return { by_id = by_id, order = order, cycle = cycle }
end

return linking
