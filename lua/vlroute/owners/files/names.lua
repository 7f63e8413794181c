-- A model's name as SQLMesh reads it: written, inferred from its path, or made of variables.
local dialects = require("vlroute.model.dialects")
local resolver = require("vlroute.native.resolver")
local sql = require("vlroute.native.sql")
local tables = require("vlroute.base.tables")
local variables = require("vlroute.owners.files.variables")

local names = {}

local CONSTANTS = tables.words("true false null")
local HASH_NAMES = tables.words("tsql fabric oracle")

---The name of a model that has none: its file's, under its last two folders.
---@param path string
---@param dialect vlroute.Dialect
---@return string
function names.infer(path, dialect)
  local parts = {}
  for part in path:gsub("^models/", ""):gsub("%.[^./]*$", ""):gmatch("[^/]+") do
    parts[#parts + 1] = part:find("^[%w_.$\128-\255]+$") and part or dialects.quote(dialect, part)
  end
  return table.concat(parts, ".", math.max(1, #parts - 2))
end

---Restates what only SQLMesh takes for a name: a string for all of it or for a part, an empty catalog, and a#b.
---@param text string
---@param dialect vlroute.Dialect
---@return string
local function restate(text, dialect)
  local tokens, pieces = sql.tokens(text, dialect.syntax) or {}, {}
  if #tokens == 1 and tokens[1].type == "string" then
    return tokens[1].value
  elseif HASH_NAMES[dialect.base] and text:find("^[%w_$#.]+$") then
    return (
      text:gsub("%f[%w_#][%a_][%w_$]*#[%w_$#]*", function(part)
        return dialects.quote(dialect, resolver.fold(part, dialect.bare_case))
      end)
    )
  end
  for i = #tokens == 5 and tokens[1].value == "" and 3 or 1, #tokens do
    pieces[#pieces + 1] = tokens[i].type == "string" and dialects.quote(dialect, tokens[i].value) or tokens[i].text
  end
  return table.concat(pieces, " ")
end

---@param text string
---@param dialect vlroute.Dialect
---@return string? key
---@return string? reason
function names.parse(text, dialect)
  local key, reason = resolver.parse(text, dialect.syntax)
  return key or resolver.parse(restate(text, dialect), dialect.syntax), reason
end

---In a name, what variables spell is one part, dots and all. It is in quotes unless it is a plain word.
---@class vlroute.NameSubstitution: vlroute.SettingSubstitution
---@field is_python boolean?
local Name = tables.merge(variables.Setting)
Name.__index = Name

---@param value any
---@return string
function Name:spell(value)
  local text = variables.Setting.spell(self, value)
  local is_constant = type(value) ~= "string" and CONSTANTS[(type(value) == "table" and value.sql or text):lower()]
  return is_constant and text:upper() or text
end

---@param text string
---@return string
function Name:identifier(text)
  if self.dialect.hyphen_names then -- there, quotes change nothing
    return variables.Setting.identifier(self, text)
  end
  local spliced = self:splice(text, false)
  local is_bare = spliced:find("^[%a_][%w_\128-\255]*$") or self.unresolved and spliced:find("@")
  return is_bare and spliced or dialects.quote(self.dialect, spliced)
end

---A string keeps its case, but for the places where SQLMesh takes none. There it is read as in a query.
---@param text string
---@param first integer
---@param last integer
---@return string
function Name:part(text, first, last)
  local is_first, is_last = first == 1, last == #self.tokens
  if is_first and self.dialect.base == "snowflake" or is_last and not self.is_python then
    return variables.Setting.part(self, text, first, last)
  end
  return dialects.quote(self.dialect, text)
end

---@class vlroute.PythonNameSubstitution: vlroute.NameSubstitution
local PythonName = tables.merge(Name, { is_python = true })
PythonName.__index = PythonName

---Puts variables into a name.
---@param text string
---@param dialect vlroute.Dialect
---@param scope table<string, any>
---@return string
---@return string? unresolved
function names.render(text, dialect, scope)
  return variables.render(text, dialect, scope, Name)
end

---The same for a Python model, whose whole name is one part if it comes out as a string.
---@param text string
---@param dialect vlroute.Dialect
---@param scope table<string, any>
---@return string
---@return string? unresolved
function names.render_python(text, dialect, scope)
  local name, unresolved = variables.render(text, dialect, scope, PythonName)
  local tokens = name:find("^'") and sql.tokens(name, dialect.syntax)
  return tokens and #tokens == 1 and dialects.quote(dialect, tokens[1].value) or name, unresolved
end

return names
