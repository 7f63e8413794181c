-- Tells what Jinja that could not be run might have told dbt's parser: which settings, and which parents.
local Macros = require("vlroute.owners.dbt.macros")
local outline = require("vlroute.formats.jinja.outline")
local scopes = require("vlroute.owners.dbt.scope")
local tables = require("vlroute.base.tables")
local values = require("vlroute.formats.jinja.values")

local doubts = {}

---@class vlroute.DbtEffects
---@field keys table<string, integer|true> # of the config, with a line if one is known; "*" is any key
---@field parents table<string, true> # each as `doubts.parent` writes it; "*" is any parent
---@field macros table<string, true> # the names of the macros that it may call

---@param kind string # ref or source
---@param arguments any[]
---@return string
function doubts.parent(kind, arguments)
  return kind .. "\0" .. table.concat(tables.map(arguments, values.text), "\0")
end

---@param call vlroute.Expression
---@return any[]? # nil unless they are all written out
local function literal_arguments(call)
  local given = tables.map(call.items, function(item)
    return item.type == "literal" and item.value or nil
  end)
  return #given == #call.items and not call.keywords[1] and given or nil
end

---@param effects vlroute.DbtEffects
---@param call vlroute.Expression
---@param line integer|true
local function add_config(effects, call, line)
  for _, keyword in ipairs(call.keywords) do
    effects.keys[keyword.name:find("^%*") and "*" or keyword.name] = line
  end
  local first = call.items[1]
  if first then
    effects.keys[call.object.name == "set" and type(first.value) == "string" and first.value or "*"] = line
  end
end

---@param context vlroute.DbtMacroContext
---@param effects vlroute.DbtEffects
---@param call vlroute.Expression
---@param line integer|true
---@param bound table<string, true> # the template's own variables
local function add_call(context, effects, call, line, bound)
  local callee, first = call.object, call.items[1]
  local owner = callee.type == "attribute" and callee.object.type == "name" and callee.object.name
  local name = (callee.type == "name" or owner == "builtins") and callee.name
  local text = first and first.type == "literal" and tostring(first.value)
  if name == "config" or owner == "config" and callee.name == "set" then
    add_config(effects, call, line)
  elseif name == "ref" or name == "source" then
    local given = literal_arguments(call)
    effects.parents[given and doubts.parent(name, given) or "*"] = true
  elseif name == "var" then
    local value = text and values.attempt(scopes.variable, context.settings, text)
    if not text or type(value) == "string" and value:find("{[{%%]") then
      effects.parents["*"] = true
    end
  elseif owner == "adapter" and callee.name == "dispatch" and text then
    effects.macros[text] = true
  elseif name == "render" or callee.type == "index" or owner == "adapter" and callee.name == "dispatch" then
    effects.parents["*"] = true
  elseif owner and not bound[owner] then
    effects.macros[callee.name] = (context.macros.packages[owner] or context.macros.harmless[owner]) and true
      or effects.macros[callee.name]
    if (values.doubts[context.scope[owner]] or {}).name then -- a package that is not installed
      effects.parents["*"] = true
    end
  end
end

---@param context vlroute.DbtMacroContext
---@param effects vlroute.DbtEffects
---@param found vlroute.Outline
---@param bound table<string, true>
---@param has_lines boolean
local function add_outline(context, effects, found, bound, has_lines)
  for name in pairs(found.read) do
    effects.macros[name] = not bound[name] or effects.macros[name]
  end
  for _, call in ipairs(found.calls) do
    add_call(context, effects, call, has_lines and found.lines[call] or true, bound)
  end
end

---Leaves out what `{% if execute %}` or `{% if not execute %}` keeps from dbt's parser.
---@param statements vlroute.Statement[]
---@param kept vlroute.Statement[] # it adds to these
---@return boolean # the macro has surely returned
local function keep_parsed(statements, kept)
  for _, statement in ipairs(statements) do
    local value = statement.value or {}
    local is_negated = value.type == "unary" and value.name == "not"
    local tested = is_negated and value.object or value
    if statement.type == "if" and tested.type == "name" and tested.name == "execute" then
      if keep_parsed(is_negated and statement.body or statement.otherwise or {}, kept) then
        return true
      end
    else
      kept[#kept + 1] = statement
      local is_call = (statement.type == "output" or statement.type == "do") and value.type == "call"
      if is_call and value.object.type == "name" and value.object.name == "return" then
        return true
      end
    end
  end
  return false
end

---@param macro vlroute.Statement
---@return vlroute.Outline # of what can run while dbt parses
local function parsed_outline(macro)
  if outline(macro).bound.execute then
    return outline(macro)
  end
  local part = { keywords = macro.keywords, body = {} }
  keep_parsed(macro.body, part.body)
  return outline(part)
end

---@param context vlroute.DbtMacroContext
---@param names string[] # of macros
---@param found vlroute.Outline? # of the Jinja that did not run
---@param bound table<string, true>? # the variables of the template that it is in
---@return vlroute.DbtEffects
function doubts.effects(context, names, found, bound)
  local effects, seen = { keys = {}, parents = {}, macros = tables.set(names) }, {}
  if found then
    add_outline(context, effects, found, bound or {}, true)
  end
  repeat
    local waiting = tables.filter(tables.keys(effects.macros), function(name)
      return effects.macros[name] and not seen[name]
    end)
    for _, name in ipairs(waiting) do
      seen[name] = true
      for _, macro in ipairs(context.macros.by_name[name] or {}) do
        local statement = Macros.statement(macro)
        if statement then
          macro.outline = macro.outline or parsed_outline(statement)
          add_outline(context, effects, macro.outline, outline(statement).bound, false)
        else
          effects.keys["*"], effects.parents["*"] = context.macros.configuring[name] or effects.keys["*"], true
        end
      end
    end
  until not waiting[1]
  return effects
end

return doubts
