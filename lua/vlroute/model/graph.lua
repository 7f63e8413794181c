-- Links models to those they read, and from that gives each its data hash and its versioned table.
local models = require("vlroute.model.models")
local relations = require("vlroute.model.relations")
local resolver = require("vlroute.native.resolver")
local table_names = require("vlroute.model.table_names")
local tables = require("vlroute.base.tables")

local graph = {}

local SEPARATOR = 31 -- a key that starts with it has no catalog

---@class vlroute.Graph
---@field by_id table<string, vlroute.Model>
---@field order vlroute.Model[] # parents first
---@field cycle vlroute.Model[]? # models that read each other, if some do

---The key of a reference, completed by the model's default catalog.
---@param model vlroute.Model
---@param reference string
---@return string
function graph.qualify(model, reference)
  return reference:byte(1) == SEPARATOR and (model.default_catalog or "") .. reference or reference
end

---@param all vlroute.Model[]
---@return table<string, vlroute.Model> # by the keys of their published names and, above those, their declared ones
local function aliases_of(all)
  local aliases = {}
  for _, model in ipairs(all) do
    if model.route then
      aliases[resolver.key(model.route, model.schema, model.name)] = model
    end
  end
  for _, model in ipairs(all) do
    if model.declared then
      aliases[model.declared] = model
    end
  end
  return aliases
end

---A model is known by its name and, so that a reader of its view depends on it, by its published name.
---@param all vlroute.Model[]
---@param by_id table<string, vlroute.Model>
---@return fun(key: string): vlroute.Model?
local function finder(all, by_id)
  local aliases
  return function(key)
    local model = by_id[key]
    if model and not models.is_external(model) then
      return model
    end
    aliases = aliases or aliases_of(all)
    return aliases[key]
  end
end

---@param model vlroute.Model
---@param find fun(key: string): vlroute.Model?
---@param by_id table<string, vlroute.Model>
---@param earlier vlroute.Model?
local function find_parents(model, find, by_id, earlier)
  local parents = {}
  -- A query that names a view which has since moved still means the same model.
  local known = earlier and earlier.digest == model.digest and earlier.parents
  for i, reference in ipairs(model.references) do
    local parent = find(graph.qualify(model, reference)) or find(reference) or known and by_id[known[i]]
    parents[i] = parent and not models.is_external(parent) and parent.id or false
  end
  model.parents = parents
end

---Sorts without recursion, since a chain of models may be deeper than any stack.
---@param all vlroute.Model[]
---@param by_id table<string, vlroute.Model>
---@return vlroute.Model[] order
---@return vlroute.Model[]? cycle
function graph.sort(all, by_id)
  local order, count, cycle = {}, 0, nil
  local stack, next_parent, depth_of = {}, {}, {} -- depth_of is 0 once a model is in order
  for _, root in ipairs(all) do
    local depth = depth_of[root] and 0 or 1
    stack[1], next_parent[1], depth_of[root] = root, 1, depth
    while depth > 0 do
      local model, at = stack[depth], next_parent[depth]
      local parent_id = model.parents and model.parents[at]
      local parent = by_id[parent_id]
      next_parent[depth] = at + 1
      if parent_id == nil then
        count, depth = count + 1, depth - 1
        order[count], depth_of[model] = model, 0
      elseif parent and not depth_of[parent] then
        depth = depth + 1
        stack[depth], next_parent[depth], depth_of[parent] = parent, 1, depth
      elseif parent and parent ~= model and depth_of[parent] > 0 and not cycle then
        cycle = table.move(stack, depth_of[parent], depth, 1, {})
      end
    end
  end
  return order, cycle
end

---Sets the data hash and the table of a model that vlroute builds. Its parents must have theirs.
---@param model vlroute.Model
---@param by_id table<string, vlroute.Model>
function graph.version(model, by_id)
  local upstream = {}
  for i, parent_id in ipairs(model.parents or models.NONE) do
    upstream[i] = parent_id and parent_id ~= model.id and by_id[parent_id].data_hash or ""
    if parent_id == model.id then
      model.obstacle = model.obstacle or "it reads its own table"
    end
  end
  model.data_hash = resolver.hash(model.id, model.digest, model.default_catalog, upstream)
  if model.edition then
    model.data_hash = resolver.hash(model.data_hash, tostring(model.edition))
  end
  if models.is_routed(model) then
    model.table = table_names.of(model)
  end
end

---Sets `parents`, `data_hash` and `table`. A model without a digest keeps the hash that it has.
---@param all vlroute.Model[] # with distinct ids
---@param earlier table<string, vlroute.Model>? # the same models as they were stored
---@return vlroute.Graph
function graph.link(all, earlier)
  local by_id = {}
  for _, model in ipairs(all) do
    by_id[model.id] = model
  end
  local find = finder(all, by_id)
  for _, model in ipairs(all) do
    if model.references and model.references[1] then
      find_parents(model, find, by_id, earlier and earlier[model.id])
    end
  end
  local order, cycle = graph.sort(all, by_id)
  for _, model in ipairs(order) do
    if model.built_by == "vlroute" and model.digest then
      graph.version(model, by_id)
    elseif not model.data_hash then
      local source = model.source or model.table or model
      model.data_hash = resolver.hash(relations.key(model.table or model), relations.key(source), model.digest)
    end
  end
  return { by_id = by_id, order = order, cycle = cycle }
end

---The models in `seeds` and all that read them, however indirectly.
---@param order vlroute.Model[] # parents first
---@param seeds table<string, true> # ids
---@return table<string, true>
function graph.descendants(order, seeds)
  local reached = tables.merge(seeds)
  for _, model in ipairs(order) do
    for _, parent_id in ipairs(model.parents or models.NONE) do
      reached[model.id] = reached[model.id] or reached[parent_id]
    end
  end
  return reached
end

---A hash of what can change without a new table. A model without a route has no trace of one in it.
---@param model vlroute.Model
---@return string
function graph.metadata_hash(model)
  local parts = { model.gateway, model.owner or "", model.description or "" }
  if model.route and model.route ~= model.catalog then
    parts[#parts + 1] = model.route
  end
  return resolver.hash(parts, next(model.tags) and tables.keys(model.tags) or models.NONE)
end

return graph
