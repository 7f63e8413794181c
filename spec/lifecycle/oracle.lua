-- A simple model of what must be published, which knows nothing of hashes, journals or DDL.
-- An environment is its models by name, each with its number, its route and whether it has a view.
local tables = require("vlroute.base.tables")

local Oracle = {}
Oracle.__index = Oracle

-- Parents come first. Both projects have a model s.m, so that routes can collide and be exchanged.
Oracle.MODELS = {
  { id = "a.m", project = "a", name = "m", kind = "FULL" },
  { id = "a.x", project = "a", name = "x", kind = "VIEW", parent = "a.m" },
  { id = "a.leaf", project = "a", name = "leaf", kind = "FULL", parent = "a.x", is_optional = true },
  { id = "b.m", project = "b", name = "m", kind = "VIEW" },
  { id = "b.y", project = "b", name = "y", kind = "FULL", parent = "a.x" },
  { id = "b.twig", project = "b", name = "twig", kind = "VIEW", parent = "b.y", is_optional = true },
}

function Oracle.new()
  local numbers = {}
  for _, model in ipairs(Oracle.MODELS) do
    numbers[model.id] = 1
  end
  return setmetatable({ numbers = numbers, routes = { a = "one", b = "two" }, environments = {}, history = {} }, Oracle)
end

local function name_of(environment, model, state)
  return ("%s.s%s.%s"):format(state.route, environment == "prod" and "" or "__" .. environment, model.name)
end

-- Each view's model by the view's name; nil if two models claim one.
local function names(environment, models)
  local claimed = {}
  for _, model in ipairs(Oracle.MODELS) do
    local name = models[model.id] and models[model.id].has_view and name_of(environment, model, models[model.id])
    if claimed[name] then
      return nil
    elseif name then
      claimed[name] = model.id
    end
  end
  return claimed
end

-- What an apply of some projects leads to; nil if it must be refused.
function Oracle:outcome(environment, loaded, include_unmodified)
  local prod = self.environments.prod.models
  local own, models, differs = (self.environments[environment] or {}).models, {}, {}
  for _, model in ipairs(Oracle.MODELS) do
    local id, earlier = model.id, (own or prod)[model.id]
    local state = earlier and tables.merge(earlier)
    if loaded[model.project] then
      state = self.numbers[id] and { number = self.numbers[id], route = self.routes[model.project] }
    end
    if state then
      state.value = state.number + (model.parent and 10 * models[model.parent].value or 0)
      if loaded[model.project] then
        differs[id] = not prod[id] or prod[id].value ~= state.value or prod[id].route ~= state.route
      else
        differs[id] = earlier.value ~= state.value
      end
      differs[id] = differs[id] or differs[model.parent]
      state.has_view = environment == "prod"
        or include_unmodified
        or differs[id]
        or (own and earlier and earlier.has_view)
        or false
      models[id] = state
    end
  end
  return names(environment, models) and models
end

-- The names that are to be kept, by this apply's wish or an earlier one's, each with its model.
local function wanted_names(environment, before, keep_old)
  return tables.merge(before.kept, keep_old and names(environment, before.models) or nil)
end

-- Would a name that is to be kept pass to another model, while its own goes on elsewhere?
function Oracle:hands_over(environment, models, keep_old)
  local now = names(environment, models)
  for name, id in pairs(wanted_names(environment, self.environments[environment] or { models = {} }, keep_old)) do
    if models[id] and now[name] and now[name] ~= id then
      return true
    end
  end
  return false
end

-- With `keep_old`, a name that a model leaves goes on serving it. If the model goes, that is its last value.
function Oracle:enter(environment, models, options)
  local before = self.environments[environment] or { models = {}, kept = {} }
  local now, kept, last = names(environment, models), {}, {}
  for name, id in pairs(wanted_names(environment, before, options.keep_old)) do
    if not now[name] and (models[id] or not before.models[id] or not options.allow_removals) then
      kept[name], last[name] = id, before.models[id] and before.models[id].value or before.last[name]
    end
  end
  self.environments[environment] = { models = models, kept = kept, last = last }
end

function Oracle:views(environment)
  local state, views = self.environments[environment], {}
  for name, id in pairs(state and tables.merge(state.kept, names(environment, state.models)) or {}) do
    views[name] = state.models[id] and state.models[id].value or state.last[name]
  end
  return views
end

-- How many distinct tables the environments need.
function Oracle:tables()
  local versions = {}
  for _, state in pairs(self.environments) do
    for id, model in pairs(state.models) do
      versions[id .. model.value] = true
    end
  end
  return #tables.keys(versions)
end

return Oracle
