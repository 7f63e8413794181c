-- Which models an apply makes again: those that --rebuild names, those that an earlier one left, and their descendants.
local graph = require("vlroute.model.graph")
local lookup = require("vlroute.model.lookup")
local models = require("vlroute.model.models")
local problems = require("vlroute.base.problems")
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")

local rebuilds = {}

---@class vlroute.Rebuilding
---@field asked table<string, true> # ids of the models that this run is told to rebuild
---@field models table<string, true> # those, and the ones that it takes up from an earlier run
---@field record vlroute.Rebuild? # all that is to be rebuilt, by this run or a later one

---@param wanted vlroute.Target
---@param names string[]
---@return table<string, true>
local function named(wanted, names)
  local seeds = {}
  for _, name in ipairs(names) do
    local model = lookup(wanted.order, name)
    if not models.has_own_table(model) then
      problems.raise({
        message = ("vlroute cannot rebuild %s: %s"):format(
          relations.show(model),
          model.table and "its table belongs to " .. model.built_by or "it has no table"
        ),
        help = "--rebuild takes a model whose table vlroute builds",
      })
    end
    seeds[model.id] = true
  end
  return seeds
end

---A rebuild that fails must not stop the applies of a team that has no part in it, or no means to finish it.
---The models of a project that asked wait for its own files, which may have changed with the request.
---@param wanted vlroute.Target
---@param unfinished vlroute.Rebuild
---@param why_unreachable fun(object: vlroute.Object): string?
---@return boolean
local function takes_up(wanted, unfinished, why_unreachable)
  for _, id in ipairs(unfinished.projects) do
    if wanted.loaded[id] then
      return true
    end
  end
  local left, askers, has_part = tables.set(unfinished.models), tables.set(unfinished.projects), false
  for _, snapshot in ipairs(wanted.order) do
    if left[snapshot.id] and models.has_own_table(snapshot) then
      if askers[snapshot.project_id] or why_unreachable(snapshot.table) then
        return false
      end
      has_part = has_part or wanted.loaded[snapshot.project_id] == true
    end
  end
  return has_part
end

---@param wanted vlroute.Target
---@param stored vlroute.Environment
---@param names string[] # of the models that --rebuild names
---@param now integer
---@param why_unreachable fun(object: vlroute.Object): string?
---@return vlroute.Rebuilding
function rebuilds.choose(wanted, stored, names, now, why_unreachable)
  local seeds, unfinished = named(wanted, names), stored.rebuild
  if not next(seeds) and not unfinished then
    return { asked = seeds, models = seeds }
  end
  local asked = graph.descendants(wanted.order, seeds)
  local all = graph.descendants(wanted.order, tables.merge(seeds, unfinished and tables.set(unfinished.models)))
  local projects = tables.merge(next(seeds) and wanted.loaded or nil, unfinished and tables.set(unfinished.projects))
  local ids = tables.map(wanted.order, function(snapshot)
    return all[snapshot.id] and models.has_own_table(snapshot) and snapshot.id or nil
  end)
  return {
    asked = asked,
    models = unfinished and takes_up(wanted, unfinished, why_unreachable) and all or asked,
    record = { started_at = now, models = ids, projects = tables.keys(projects) },
  }
end

---@param record vlroute.Rebuild?
---@param done table<string, true> # ids of models
---@return vlroute.Rebuild|false # what is left of it
function rebuilds.without(record, done)
  local left = tables.filter(record and record.models or {}, function(id)
    return not done[id]
  end)
  return left[1] ~= nil and tables.merge(record, { models = left })
end

---@param ids string[] # of models
---@return string[]
function rebuilds.names(ids)
  return tables.map(ids, function(id)
    return relations.show(relations.from_key(id))
  end)
end

return rebuilds
