-- Turns a model's `blueprints` property into one set of variables for each model that it stands for.

---@class vlroute.Blueprints
local blueprints = {}

local MOST = 100000 -- that vlroute accepts of one file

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
    if value == nil and term.items[2] then
      return value_of(term.items[2], scope)
    end
    return value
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
---@param parameters table<string, true> # of the lambdas around it, which need no @
---@return table<string, any>?
local function variables_of(term, scope, parameters)
  if term.type == "variable" then
    local given = scope[term.name]
    local is_map = type(given) == "table" and not given.sql and not given[1]
    return is_map and given or nil
  end
  local variables = {}
  for _, pair in ipairs(term.type == "list" and term.items or { term }) do
    if pair.type ~= "pair" then
      return nil
    end
    local value = value_of(pair.value, scope)
    if pair.value.type == "sql" and parameters[pair.value.text:lower()] then
      value = scope[pair.value.text:lower()]
    end
    -- SQL's lists stay as written. So does a macro, which is an error only if a name needs it.
    if pair.value.text and (value == nil or pair.value.type == "list") then
      value = { sql = pair.value.text, scope = scope }
    end
    variables[pair.name] = value
  end
  return variables
end

---Gives the lambda of an @EACH a scope for each item of its list, within each of the outer scopes.
---@param list_term vlroute.Term
---@param names string[] # its parameters; several take an item apart
---@param outer table<string, any>[]
---@return table<string, any>[]? # cut short once there are too many
local function bind(list_term, names, outer)
  local scopes = {}
  for _, scope in ipairs(outer) do
    local list, within = value_of(list_term, scope), { __index = scope }
    if type(list) == "string" or type(list) == "number" then
      list = { list }
    elseif type(list) ~= "table" or list.sql then
      return nil
    end
    for _, item in ipairs(list) do
      local given, inner = names[2] and item or { item }, {}
      if type(given) ~= "table" or #given < #names then
        return nil
      end
      for i, name in ipairs(names) do
        inner[name] = given[i]
      end
      scopes[#scopes + 1] = setmetatable(inner, within)
    end
    if #scopes > MOST then
      break
    end
  end
  return scopes
end

---Reads `@EACH(list, x -> (a := @x))`. The list needs no brackets, and the lambda may be another @EACH.
---@param term vlroute.Term
---@param scopes table<string, any>[]
---@param parameters table<string, true>
---@return table<string, any>[]?
local function each(term, scopes, parameters)
  if #scopes > MOST then
    return scopes -- only their number matters now
  elseif term.type == "call" and term.name == "each" then
    local lambda, list = term.items[#term.items], { type = "list", items = {} }
    if #term.items < 2 or lambda.type ~= "lambda" then
      return nil
    end
    table.move(term.items, 1, #term.items - 1, 1, list.items)
    local names = lambda.names or { lambda.name }
    local inner = bind(list.items[2] and list or list.items[1], names, scopes)
    if not inner then
      return nil
    end
    for _, name in ipairs(names) do
      parameters[name] = true
    end
    return each(lambda.value, inner, parameters)
  end
  local sets = {}
  for i, scope in ipairs(scopes) do
    sets[i] = variables_of(term, scope, parameters)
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
    return each(term, { scope }, {})
  elseif term.type ~= "list" then
    local given = value_of(term, scope)
    return type(given) == "table" and type(given[1]) == "table" and given or nil
  end
  local sets = {}
  for i, item in ipairs(term.items) do
    sets[i] = variables_of(item, scope, {})
    if not sets[i] then
      return nil
    end
  end
  return (sets[1] or term.text) and sets or { {} } -- SQL's empty list makes no model, and Python's makes one
end

return blueprints
