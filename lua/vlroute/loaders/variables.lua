-- Puts the values of SQLMesh's variables into SQL: @name as a value, @{name} as part of an identifier.
local dialects = require("vlroute.dialects")
local json = require("vlroute.native.json")
local sql = require("vlroute.native.sql")
local tables = require("vlroute.tables")
local terms = require("vlroute.loaders.terms")

local variables = {}

---A value as SQL. A blueprint's `{ sql = text }` is SQL already.
---@param value any
---@param dialect vlroute.Dialect
---@return string
local function as_sql(value, dialect)
  if type(value) == "string" then
    return dialects.literal(dialect, value)
  elseif type(value) == "number" then
    return value < 0 and "(" .. value .. ")" or tostring(value) -- or `1-@x` would start a comment
  elseif type(value) ~= "table" then
    return value == json.null and "NULL" or tostring(value):upper()
  elseif type(value.sql) == "string" then
    return value.sql
  end
  local is_list, items = tables.is_list(value), {}
  for key, item in tables.sorted(value) do
    items[#items + 1] = (is_list and "" or as_sql(key, dialect) .. ": ") .. as_sql(item, dialect)
  end
  local brackets = not is_list and "{%s}" or dialect.base == "duckdb" and "[%s]" or "ARRAY[%s]"
  return brackets:format(table.concat(items, ", "))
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
---@field unresolved string? # the first variable or macro that has no value
local Substitution = {}
Substitution.__index = Substitution

---@param name string
---@return any
function Substitution:lookup(name)
  local value = self.scope[name:lower()]
  if value == nil or (type(value) == "table" and value.unresolved) then
    self.unresolved = self.unresolved or value and value.unresolved or "@" .. name
    return nil
  end
  return value
end

---Substitutes within a word, a quoted name or an @'template'.
---@param text string
---@param is_quoted boolean # an @ that names no variable is then just an @
---@return string
function Substitution:splice(text, is_quoted)
  return (
    text:gsub("@({?)([%w_]+)(}?)", function(open, name, close)
      if is_quoted and open == "" and self.scope[name:lower()] == nil then
        return nil
      end
      local value = self:lookup(name)
      local spliced = type(value) == "table" and terms.scalar(as_sql(value, self.dialect), self.dialect) or value
      return value ~= nil and tostring(spliced) .. (open == "" and close or "") or nil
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
  local spliced = self:splice(text, false)
  local plain = self.dialect.hyphen_names and "^[%w_$.\128-\255-]+$" or "^[%w_$.\128-\255]+$"
  local is_plain = spliced:find(plain) and not spliced:find("--", 1, true)
  return (is_plain or self.unresolved and spliced:find("@")) and spliced or dialects.quote(self.dialect, spliced)
end

---Reads @VAR('name', default). Any other macro needs Python.
---@param at integer
---@return string
---@return integer last # the last token taken
function Substitution:call(at)
  local tokens, macro = self.tokens, self.tokens[at].text
  local spans, close = terms.split(tokens, at + 1)
  local is_variable = macro:upper() == "@VAR" or macro:upper() == "@BLUEPRINT_VAR"
  if not is_variable or not spans[1] or close > #tokens or tokens[spans[1][1]].type ~= "string" then
    self.unresolved = self.unresolved or macro
    return macro, at
  end
  local name = tokens[spans[1][1]].value
  local value
  if self.scope[name:lower()] == nil then
    value = spans[2] and self:range(spans[2][1], spans[2][2]) or "NULL"
  else
    value = as_sql(self:lookup(name) or self.scope[name:lower()], self.dialect)
  end
  local is_part = is_dot(tokens[at - 1]) or is_dot(tokens[close + 1])
  return is_part and value:find("^'") and self:identifier(terms.scalar(value, self.dialect)) or value, close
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
  elseif not token.text:find("^@[%w_]+$") or is_dot(after) or is_dot(before) then
    return self:identifier(token.text), at
  end
  local value = self:lookup(token.text:sub(2))
  return value == nil and token.text or as_sql(value, self.dialect), at
end

---@param first integer
---@param last integer
---@return string
function Substitution:range(first, last)
  local tokens, pieces, from, at = self.tokens, {}, self.tokens[first].first, first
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

---@param text string
---@param dialect vlroute.Dialect
---@param scope table<string, any> # by name in lower case
---@return string # with what has no value left as it was
---@return string? unresolved # the first such variable or macro
function variables.render(text, dialect, scope)
  local tokens = text:find("@", 1, true) and sql.tokens(text, dialect.syntax)
  if not tokens or #tokens == 0 then
    return text
  end
  local substitution = setmetatable({ text = text, tokens = tokens, dialect = dialect, scope = scope }, Substitution)
  return substitution:range(1, #tokens), substitution.unresolved
end

---Makes plain data of a blueprint's variables, whose SQL may itself hold variables.
---@param value any
---@param dialect vlroute.Dialect
---@return any
function variables.settle(value, dialect)
  if type(value) ~= "table" then
    return value
  elseif type(value.sql) == "string" then
    local scope = setmetatable({}, {
      __index = function(_, name)
        return variables.settle((value.scope or {})[name], dialect)
      end,
    })
    local text, unresolved = variables.render(value.sql, dialect, scope)
    return { sql = text, unresolved = unresolved or value.unresolved }
  end
  local settled = tables.is_list(value) and tables.list() or {}
  for key, inner in pairs(value) do
    settled[key] = variables.settle(inner, dialect)
  end
  return settled
end

return variables
