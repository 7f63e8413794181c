-- Asks the hook `views` which views a model gets, and holds its answer to what a view can be.
local dialects = require("vlroute.model.dialects")
local models = require("vlroute.model.models")
local problems = require("vlroute.base.problems")
local protect = require("vlroute.policy.protect")
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")
local view_shapes = require("vlroute.model.view_shapes")
local wording = require("vlroute.base.wording")

local choices = {}

---@param value any
---@return boolean
local function is_text(value)
  return type(value) == "string" and not value:find("\0", 1, true)
end

---@param value any
---@return boolean
local function is_sql(value)
  return is_text(value) and value:find("%S") ~= nil
end

---@param value any
---@return boolean
local function is_name(value)
  return is_sql(value) and not value:find("%c")
end

---@param value any
---@return boolean
local function is_names(value)
  return tables.is_list_of(value, is_sql)
end

---@param passes fun(item: any): boolean
---@return fun(value: any): boolean
local function by_column(passes)
  return function(value)
    for name, item in pairs(type(value) == "table" and value or { value }) do
      if not is_sql(name) or not passes(item) then
        return false
      end
    end
    return true
  end
end

---@param value any
---@return boolean
local function is_boolean(value)
  return type(value) == "boolean"
end

local NAME, NAMES = { is_name, "a name" }, { is_names, "a list of columns' names" }

---What each field of a view should be, and how to tell.
local FIELDS = {
  key = NAME,
  catalog = NAME,
  schema = NAME,
  name = NAME,
  columns = NAMES,
  hide = NAMES,
  replace = { by_column(is_sql), 'SQL by column, such as {email = "md5(email)"}' },
  where = { is_sql, "a condition in SQL" },
  description = { is_text, "text" },
  column_descriptions = { by_column(is_text), "text by column" },
  secure = { is_boolean, "true or false" },
}

---@param given table
---@param facts vlroute.EngineFacts?
---@return string? fault
---@return string? help
local function find_fault(given, facts)
  for field, value in pairs(given) do
    local rule = FIELDS[field]
    if not rule then
      local meant = wording.nearest(tostring(field), FIELDS)
      return ("the unknown field `%s`"):format(field),
        meant and ("did you mean `%s`?"):format(meant) or "the fields are " .. wording.series(tables.keys(FIELDS))
    elseif not rule[1](value) then
      return ("a `%s` that is not %s"):format(field, rule[2])
    end
  end
  if given.columns and given.hide and given.hide[1] then
    return "both `columns` and `hide`", "name the columns to show, or those to leave out"
  elseif given.columns and not given.columns[1] then
    return "no `columns`", "to publish nothing, return an empty list of views"
  elseif given.columns and #tables.distinct(given.columns) < #given.columns then
    return "a column twice in `columns`"
  elseif given.secure and facts and not facts.has_secure_views then
    return ("`secure`, though %s has no such thing"):format(facts.title),
      "set it only where ctx.gateway.engine.has_secure_views"
  end
end

---@param given table # a sound view
---@return vlroute.ViewShape?
local function shape_of(given)
  local shape = { columns = given.columns, where = given.where, description = given.description, secure = given.secure }
  shape.hide = given.hide and given.hide[1] and tables.distinct(given.hide)
  shape.replace = given.replace and next(given.replace) and given.replace
  shape.column_descriptions = given.column_descriptions
    and next(given.column_descriptions)
    and given.column_descriptions
  return next(shape) and shape or nil
end

---Leaves out what is as usual, so that the same view is stored the same way however a policy spells it.
---@param given table # a sound view
---@param model vlroute.RoutedModel
---@return vlroute.ChosenView
local function normal(given, model)
  local chosen = {}
  for part, usual in pairs({ catalog = model.route or false, schema = model.schema or false, name = model.name }) do
    local name = given[part] and given[part] ~= usual and dialects.fold(dialects.get(model.dialect), given[part])
    chosen[part] = name ~= usual and name or nil
  end
  chosen.key, chosen.shape = given.key ~= view_shapes.MAIN and given.key or nil, shape_of(given)
  return chosen
end

---@param answer table[]
---@param model vlroute.RoutedModel
---@param facts vlroute.EngineFacts?
---@return vlroute.ChosenView[]? # nil if there is a fault
---@return string? fault
---@return string? help
local function read(answer, model, facts)
  local views, keys, names = tables.list(), {}, {}
  for i, given in ipairs(answer) do
    local fault, help = find_fault(given, facts)
    if fault then
      return nil, "a view with " .. fault, help
    end
    views[i] = normal(given, model)
    local key, name = given.key or view_shapes.MAIN, models.base_name(model, views[i])
    local compared = relations.key(name, facts and facts.compare)
    if keys[key] then
      return nil, ("two views with the key %q"):format(key), "give each further view a `key` of its own"
    elseif names[compared] then
      return nil, "two views named " .. relations.show(name), "give each a `catalog`, `schema` or `name` of its own"
    end
    keys[key], names[compared] = true, true
  end
  return views
end

---@param value any
---@return boolean
local function is_table(value)
  return type(value) == "table"
end

---@param policies vlroute.Policies
---@return fun(model: vlroute.RoutedModel, ctx: vlroute.PublishingContext): vlroute.ChosenView[]? # nil for just the usual view
function choices.asker(policies)
  local hook, is_overridden = policies:hook("publishing", "views")
  return function(model, ctx)
    policies.blame, policies.answers = nil, policies.answers and {}
    local answer, reason, origin = hook(model, ctx)
    if policies.answers then
      model.decisions =
        tables.merge(model.decisions, { views = { reason = reason, origin = origin, answers = policies.answers } })
    end
    if not is_overridden then -- the bundled hook gives the usual view, or none
      return not answer[1] and tables.list() or nil
    elseif not tables.is_list_of(answer, is_table) then
      policies:reject("views", model, "a list of views, each a table, as in { { hide = { 'ssn' } } }")
    end
    local views, fault, help = read(answer, model, ctx.gateway.engine)
    if not views then
      local name = relations.show({ schema = model.schema, name = model.name })
      local message = ("the hook views gives %s %s; it returned %s"):format(name, fault, protect.show(answer))
      local problem = { origin = policies.blame, message = message, help = help }
      return problems.raise(problems.recurring(problem, assert(fault), name))
    end
    return (#views ~= 1 or next(views[1])) and views or nil
  end
end

---A second name for a model, such as dbt's latest-version pointer, must hide whatever the model's first view does.
---@param model vlroute.RoutedModel
---@return vlroute.ChosenView[]?
function choices.for_alias(model)
  local first = (model.chosen_views or models.NONE)[1]
  local chosen = first and { catalog = first.catalog, schema = first.schema, shape = first.shape }
  if not chosen then
    return model.chosen_views
  end
  return next(chosen) and { chosen } or nil
end

return choices
