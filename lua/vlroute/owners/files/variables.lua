-- Puts the values of SQLMesh's variables into SQL: @name as a value, @{name} as part of an identifier.
local dialects = require("vlroute.model.dialects")
local json = require("vlroute.native.json")
local limits = require("vlroute.base.limits")
local sql = require("vlroute.native.sql")
local tables = require("vlroute.base.tables")
local terms = require("vlroute.formats.terms")

local variables = {}

local BLUEPRINT, HIDDEN = "@", "@config."
local WITHOUT_BOOLEANS = tables.words("tsql fabric")

---A value as SQL. A blueprint's `{ sql = text }` is SQL already.
---@param value any
---@param dialect vlroute.Dialect
---@return string
local function as_sql(value, dialect)
  if type(value) == "string" then
    return dialects.literal(dialect, value)
  elseif type(value) == "number" then
    return value < 0 and "(" .. value .. ")" or tostring(value) -- or `1-@x` would start a comment
  elseif value == json.null then
    return "NULL"
  elseif type(value) ~= "table" then
    return tostring(value):upper()
  elseif type(value.sql) == "string" then
    return value.sql
  end
  local items = {}
  if tables.is_list(value) then
    for i, item in ipairs(value) do
      items[i] = as_sql(item, dialect)
    end
    return (dialect.base == "duckdb" and "[" or "ARRAY[") .. table.concat(items, ", ") .. "]"
  end
  for key, item in tables.sorted(value) do
    items[#items + 1] = as_sql(key, dialect) .. ": " .. as_sql(item, dialect)
  end
  return "{" .. table.concat(items, ", ") .. "}"
end

---@param token vlroute.Token?
---@return boolean
local function is_dot(token)
  return token ~= nil and token.text == "."
end

---@class vlroute.Substitution
---@field text string
---@field tokens vlroute.Token[]
---@field dialect vlroute.Dialect
---@field scope table<string, any>
---@field macros table<string, fun(self: vlroute.Substitution, arguments: [integer, integer][], macro: string): string?>
---@field depth integer # of macros within macros
---@field unresolved string? # the first variable or macro that has no value
local Substitution = {}
Substitution.__index = Substitution

---@param name string
---@return any
function Substitution:lookup(name)
  local value = self.scope[name:lower()]
  if value == nil then
    self.unresolved = self.unresolved or ("@" .. name)
  elseif type(value) == "table" and value.unresolved then
    self.unresolved = self.unresolved or value.unresolved
    return nil
  end
  return value
end

---A value as it stands within a word.
---@param value any
---@return string
function Substitution:spell(value)
  local is_sql = type(value) == "table" or value == json.null
  return is_sql and terms.scalar(as_sql(value, self.dialect), self.dialect) or tostring(value)
end

---Substitutes within a word, a quoted name or an @'template'.
---@param text string
---@param is_quoted boolean # an @ that names no variable is then just an @, and so is @@
---@return string
function Substitution:splice(text, is_quoted)
  return (
    text:gsub("@(@?)({?)([%w_]*)(}?)", function(doubled, open, name, close)
      if doubled ~= "" then
        return "@" .. open .. name .. close
      elseif name == "" or is_quoted and open == "" and self.scope[name:lower()] == nil then
        return nil
      end
      local value = self:lookup(name)
      return value ~= nil and self:spell(value) .. (open == "" and close or "") or nil
    end)
  )
end

---@param text string # a word with variables in it
---@return string
function Substitution:identifier(text)
  local whole = self.scope[(text:match("^@{?([%w_]+)}?$") or ""):lower()]
  if type(whole) == "table" and whole.sql and not whole.unresolved then
    return whole.sql -- it keeps its own quotes
  end
  return self:word(self:splice(text, false))
end

---@param spliced string
---@return string # in quotes, unless it is plain
function Substitution:word(spliced)
  local plain = self.dialect.hyphen_names and "^[%w_$.\128-\255-]+$" or "^[%w_$.\128-\255]+$"
  local is_plain = spliced:find(plain) and not spliced:find("--", 1, true)
  if is_plain or (self.unresolved and spliced:find("@")) then
    return spliced
  end
  return dialects.quote(self.dialect, spliced)
end

---A string that stands beside a dot.
---@param text string
---@param _first integer # the first token that gave it
---@param _last integer
---@return string
function Substitution:part(text, _first, _last)
  return self:word(text)
end

---Where in the scope @VAR or @BLUEPRINT_VAR finds a variable.
---@param name string
---@param _macro string
---@return string?
function Substitution.key(_, name, _macro)
  return name
end

---Reads @VAR('name', default).
---@param arguments [integer, integer][]
---@param macro string
---@return string?
function Substitution:variable(arguments, macro)
  local name, default = self.tokens[arguments[1][1]], arguments[2]
  if name.type ~= "string" then
    return nil
  end
  local key = self:key(name.value:lower(), macro)
  local value = self.scope[key or ""]
  if not key or value == nil then
    return default and self:range(default[1], default[2]) or "NULL"
  end
  self:lookup(key) -- which notes a value that is itself unresolved
  return as_sql(value, self.dialect)
end

---Reads @IF(condition, this, that).
---@param arguments [integer, integer][]
---@return string?
function Substitution:choice(arguments)
  local condition = self:range(arguments[1][1], arguments[1][2])
  local holds = require("vlroute.owners.files.conditions").holds(condition, self.dialect)
  local chosen = holds ~= nil and arguments[holds and 2 or 3]
  return chosen and self:range(chosen[1], chosen[2]) or nil
end

---Reads @EVAL(expression).
---@param arguments [integer, integer][]
---@return string?
function Substitution:evaluation(arguments)
  local text = self:range(arguments[1][1], arguments[1][2])
  local value = require("vlroute.owners.files.conditions").value(text, self.dialect)
  return value ~= nil and type(value) ~= "table" and #arguments == 1 and as_sql(value, self.dialect) or nil
end

---Reads @AND(a, b) and @OR(a, b), which leave out each NULL. SQLMesh puts no brackets around the whole.
---@param arguments [integer, integer][]
---@param macro string
---@return string
function Substitution:junction(arguments, macro)
  local parts = tables.map(arguments, function(argument)
    local part = self:range(argument[1], argument[2])
    return part:upper() ~= "NULL" and part or nil
  end)
  return parts[2] and "(" .. table.concat(parts, ") " .. macro:sub(2) .. " (") .. ")" or parts[1] or "TRUE"
end

-- Any other macro needs Python.
Substitution.macros = { ["@VAR"] = Substitution.variable, ["@BLUEPRINT_VAR"] = Substitution.variable }

---@param at integer # a macro's name
---@return string
---@return integer last # the last token taken
function Substitution:call(at)
  local tokens, name = self.tokens, self.tokens[at].text
  local macro = self.macros[name:upper()]
  if not macro then
    self.unresolved = self.unresolved or name
    return name, at
  end
  local arguments, close = terms.split(tokens, at + 1)
  self.depth = self.depth + 1
  local value = arguments[1]
    and close <= #tokens
    and self.depth <= limits.nesting
    and macro(self, arguments, name:upper())
  self.depth = self.depth - 1
  if not value then
    self.unresolved = self.unresolved or name
    close = math.min(close, #tokens)
    return self.text:sub(tokens[at].first, tokens[close].last), close
  elseif value:find("^'") and (is_dot(tokens[at - 1]) or is_dot(tokens[close + 1])) then
    return self:part(terms.scalar(value, self.dialect), at, close), close
  end
  return value, close
end

---@param at integer # a token that has a variable
---@return string
---@return integer last # the last token taken
function Substitution:token(at)
  local token, before, after = self.tokens[at], self.tokens[at - 1], self.tokens[at + 1]
  if token.type == "quoted" then
    local spliced = self:splice(token.value, true)
    return spliced == token.value and token.text or dialects.quote(self.dialect, spliced), at
  elseif token.text == "@" then
    return dialects.literal(self.dialect, self:splice(after.value, true)), at + 1
  elseif token.type == "variable" and after and after.text == "(" and after.first == token.last + 1 then
    return self:call(at)
  elseif not token.text:find("^@[%w_]+$") then
    -- SQLMesh takes the a of `@a@b` for plain text.
    return self:identifier(token.text:match("^@([%w_]+@.*)") or token.text), at
  end
  local value = self:lookup(token.text:sub(2))
  if is_dot(after) or is_dot(before) then
    return type(value) == "string" and self:part(value, at, at) or Substitution.identifier(self, token.text), at
  end
  return value == nil and token.text or as_sql(value, self.dialect), at
end

---@param first integer
---@param last integer
---@return string
function Substitution:range(first, last)
  local tokens, pieces = self.tokens, {}
  local at, from = first, tokens[first].first
  while at <= last do
    if tokens[at].has_variable then
      pieces[#pieces + 1] = self.text:sub(from, tokens[at].first - 1)
      pieces[#pieces + 1], at = self:token(at)
      from = tokens[at].last + 1
    end
    at = at + 1
  end
  return table.concat(pieces) .. self.text:sub(from, tokens[last].last)
end

---A MODEL block may have the macros for conditions as well.
---@class vlroute.PropertySubstitution: vlroute.Substitution
local Property = tables.merge(Substitution)
Property.__index = Property
Property.macros = tables.merge(Substitution.macros, {
  ["@IF"] = Substitution.choice,
  ["@EVAL"] = Substitution.evaluation,
  ["@AND"] = Substitution.junction,
  ["@OR"] = Substitution.junction,
})

---In what decides a route, @VAR sees only the config's variables, and @BLUEPRINT_VAR only the blueprint's.
---@class vlroute.SettingSubstitution: vlroute.PropertySubstitution
local Setting = tables.merge(Property)
Setting.__index, variables.Setting = Setting, Setting

---@param name string
---@param macro string
---@return string?
function Setting:key(name, macro)
  local is_of_blueprint = (self.scope[BLUEPRINT] or {})[name] ~= nil
  if macro == "@VAR" then
    return is_of_blueprint and HIDDEN .. name or name
  end
  return is_of_blueprint and name or nil
end

---@param value any
---@return string
function Setting:spell(value)
  if type(value) == "boolean" and WITHOUT_BOOLEANS[self.dialect.base] then
    return value and "(1 = 1)" or "(1 = 0)" -- so there `enabled @{flag}` is a word, and never a yes
  end
  return Substitution.spell(self, value)
end

---Lays a blueprint's variables over the config's, and keeps those that it hides under keys that are no names.
---@param seen vlroute.ModelVariables
---@param blueprint table<string, any>
---@return vlroute.ModelVariables
function variables.with_blueprint(seen, blueprint)
  local values, special = tables.merge(seen.values, blueprint), tables.merge(seen.special)
  values[BLUEPRINT] = blueprint
  for name in pairs(blueprint) do
    values[HIDDEN .. name], special[HIDDEN .. name], special[name] = seen.values[name], seen.special[name], nil
  end
  return { values = values, special = special }
end

---@param text string
---@param dialect vlroute.Dialect
---@param scope table<string, any> # by name in lower case
---@param rules vlroute.Substitution? # by default, those of a query
---@return string # with what has no value left as it was
---@return string? unresolved # the first such variable or macro
function variables.render(text, dialect, scope, rules)
  local tokens = text:find("@", 1, true) and sql.tokens(text, dialect.syntax)
  if not tokens or #tokens == 0 then
    return text
  end
  local self = { text = text, tokens = tokens, dialect = dialect, scope = scope, depth = 0 }
  return setmetatable(self, rules or Substitution):range(1, #tokens), self.unresolved
end

---The same for a value in a MODEL block.
---@param text string
---@param dialect vlroute.Dialect
---@param scope table<string, any>
---@return string
---@return string? unresolved
function variables.render_property(text, dialect, scope)
  return variables.render(text, dialect, scope, Property)
end

---The same for a value that decides a route.
---@param text string
---@param dialect vlroute.Dialect
---@param scope table<string, any>
---@return string
---@return string? unresolved
function variables.render_setting(text, dialect, scope)
  return variables.render(text, dialect, scope, Setting)
end

---Makes plain data of a blueprint's variables, whose SQL may itself hold variables.
---@param value any
---@param dialect vlroute.Dialect
---@return any
function variables.evaluate(value, dialect)
  if type(value) ~= "table" then
    return value
  elseif type(value.sql) == "string" then
    local scope = setmetatable({}, {
      __index = function(_, name)
        return variables.evaluate((value.scope or {})[name], dialect)
      end,
    })
    local text, unresolved = variables.render_property(value.sql, dialect, scope)
    return { sql = text, unresolved = unresolved or value.unresolved }
  end
  local evaluated = tables.is_list(value) and tables.list() or {}
  for key, inner in pairs(value) do
    evaluated[key] = variables.evaluate(inner, dialect)
  end
  return evaluated
end

return variables
