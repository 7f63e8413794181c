-- Turns a model's `blueprints` property into one set of variables for each model that it stands for.

---@class vlroute.Blueprints
local blueprints = {}

---A term's value. It is nil if only Python could compute it.
---@param term vlroute.Term
---@param scope table<string, any>
---@return any
local function value_of(term, scope)
  if term.type == "literal" then
    return term.value
  elseif term.type == "variable" then
    return scope[term.name]
  elseif term.type == "call" and term.name == "var" and term.items[1] then
    local value = scope[tostring(term.items[1].value):lower()]
    return value == nil and term.items[2] and value_of(term.items[2], scope) or value
  elseif term.type == "sql" then
    return { sql = term.text, scope = scope }
  elseif term.type == "list" then
    local list = {}
    for i, item in ipairs(term.items) do
      list[i] = value_of(item, scope)
      if list[i] == nil then
        return nil
      end
    end
    return list
  end
end

---Reads `(a := 1, b := 2)`, or `a := 1` alone.
---@param term vlroute.Term
---@param scope table<string, any>
---@param parameter string? # of the lambda around it, which needs no @
---@return table<string, any>?
local function variables_of(term, scope, parameter)
  if term.type == "variable" then
    local given = scope[term.name]
    return type(given) == "table" and not given.sql and not given[1] and given or nil
  end
  local variables = {}
  for _, pair in ipairs(term.type == "list" and term.items or { term }) do
    if pair.type ~= "pair" then
      return nil
    end
    local value = value_of(pair.value, scope)
    if pair.value.type == "sql" and pair.value.text:lower() == parameter then
      value = scope[parameter]
    end
    -- SQL's lists stay as written. So does a macro, which is an error only if a name needs it.
    if pair.value.text and (value == nil or pair.value.type == "list") then
      value = { sql = pair.value.text, scope = scope }
    end
    variables[pair.name] = value
  end
  return variables
end

---Reads `@EACH(list, x -> (a := @x))`.
---@param call vlroute.Term
---@param scope table<string, any>
---@return table<string, any>[]?
local function each(call, scope)
  local list, lambda = call.items[1] and value_of(call.items[1], scope), call.items[2]
  if type(list) ~= "table" or list.sql or not lambda or lambda.type ~= "lambda" then
    return nil
  end
  local sets = {}
  for i, item in ipairs(list) do
    sets[i] = variables_of(lambda.value, setmetatable({ [lambda.name] = item }, { __index = scope }), lambda.name)
    if not sets[i] then
      return nil
    end
  end
  return sets
end

---@param template vlroute.Template
---@param ctx vlroute.ProjectContext
---@return table<string, any>[]? # nothing if there are no blueprints, or only Python could list them
function blueprints.expand(template, ctx)
  local term, scope = template.blueprints, ctx.project.variables
  if not term then
    return nil
  elseif term.type == "call" and term.name == "each" then
    return each(term, scope)
  elseif term.type ~= "list" then
    local given = value_of(term, scope)
    return type(given) == "table" and type(given[1]) == "table" and given or nil
  end
  local sets = {}
  for i, item in ipairs(term.items) do
    sets[i] = variables_of(item, scope)
    if not sets[i] then
      return nil
    end
  end
  return sets[1] and sets or { {} }
end

return blueprints
