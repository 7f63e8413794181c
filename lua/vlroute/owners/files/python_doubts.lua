-- Finds where a Python file may define a model by other means than the decorator, which only running it would show.
local tables = require("vlroute.base.tables")

-- Nothing from these wraps SQLMesh's decorator. Any other module may.
local LIBRARIES = tables.words([[__future__ abc backoff bigframes boto3 calendar collections contextlib copy csv
  dataclasses datetime decimal dotenv duckdb enum functools google hashlib httpx ibis io itertools json logging math numba
  numpy operator os pandas pathlib polars pyarrow pydantic pyspark pytz random re requests scipy sklearn snowflake
  sqlglot sqlmesh string sys tenacity textwrap time typing typing_extensions urllib uuid warnings yaml zoneinfo]])
local BUILT_IN =
  tables.words([[and bool classmethod dict elif enumerate float frozenset if in int isinstance len list max
  min not open or print property range return set sorted staticmethod str sum tuple zip]])
local RUNS_CODE = tables.words("exec eval __import__")

-- What a name may do when it is called.
local NOTHING, ANYTHING, MAKES_MODEL = 0, 1, 2

---@param import {path: string}
---@return boolean
local function is_foreign(import)
  return not LIBRARIES[import.path:match("^[^.]*")]
end

---@class vlroute.PythonDoubts
---@field outline vlroute.PythonOutline
---@field is_decorator fun(name: string): boolean
---@field own table<string, vlroute.PythonStatement> # what the file binds itself
---@field powers table<string, integer> # of those
---@field has_foreign_star boolean
local Doubts = {}
Doubts.__index = Doubts

---@param name string # dotted
---@param is_called boolean
---@return integer
function Doubts:power(name, is_called)
  local head = name:match("^[^.]*")
  local import = self.outline.imports[head]
  if self.own[head] then
    return self.powers[head] or NOTHING
  elseif self.is_decorator(name) and (import or is_called) then
    return MAKES_MODEL
  elseif import then
    return is_foreign(import) and ANYTHING or NOTHING
  end
  return (RUNS_CODE[name] or self.has_foreign_star and not BUILT_IN[name] and name == head) and ANYTHING or NOTHING
end

---The name in a statement that may do the most. One that may do anything counts only where it is called.
---@param statement vlroute.PythonStatement
---@return integer power
---@return string? name
function Doubts:strongest(statement)
  local most, found = NOTHING, nil
  local code = statement.code:gsub("@ *([%w_.]+) *(%(?)", function(name, bracket)
    return self.is_decorator(name) and bracket ~= "" and "(" or name .. "("
  end)
  for name, after in code:gmatch("%f[%w_.]([%a_][%w_.]*) *([(=]?)") do
    local power = after ~= "=" and name ~= statement.name and self:power(name, after == "(") or NOTHING
    if power > most and (power == MAKES_MODEL or after == "(") then
      most, found = power, name
    end
  end
  return most, found
end

---A function may do what those that it names may do. They can stand after it, so this goes round until nothing changes.
function Doubts:weigh_own_names()
  for _ = 1, 10 do
    local has_changed = false
    for name, statement in pairs(self.own) do
      local power = self:strongest(statement)
      has_changed, self.powers[name] = has_changed or power ~= (self.powers[name] or NOTHING), power
    end
    if not has_changed then
      return
    end
  end
end

---@param statement vlroute.PythonStatement
---@param has_models boolean
---@return string? # the name that it uses, if that may define a model
function Doubts:suspect(statement, has_models)
  if statement.type == "decorator" then
    return statement.name and self:power(statement.name, true) > NOTHING and statement.name or nil
  elseif statement.type == "definition" then
    return nil
  end
  local power, name = self:strongest(statement)
  -- Beside a model, a value from a helper is most likely one of its settings.
  local is_setting = has_models and statement.type == "assignment" and power == ANYTHING
  return not (is_setting and not assert(name):lower():find("model")) and name or nil
end

---A file that does nothing with a module from outside models/ may import it for the models that it defines.
---@return integer? position
---@return string? path
function Doubts:idle_import()
  local code, idle = self.outline.code, {}
  local used = tables.words((code:gsub("[^%w_]+", " ")))
  for name, import in tables.sorted(self.outline.imports) do
    idle[#idle + 1] = not used[name] and import or nil
  end
  for _, import in ipairs(tables.extend(idle, self.outline.star_imports)) do
    if is_foreign(import) and not import.path:find("^%.") and not import.path:find("^models%f[.\0]") then
      return import.at, import.path
    end
  end
end

---@param outline vlroute.PythonOutline
---@param is_decorator fun(name: string): boolean # is this SQLMesh's?
---@param read table<vlroute.PythonStatement, true> # the functions that were read as models, with their decorators
---@return integer? position
---@return string? name # of what may define a model
return function(outline, is_decorator, read)
  local self = setmetatable({ outline = outline, is_decorator = is_decorator, own = {}, powers = {} }, Doubts)
  self.has_foreign_star = #tables.filter(outline.star_imports, is_foreign) > 0
  local unread = tables.filter(outline.statements, function(statement)
    return not read[statement] and statement.code:find("%S") ~= nil
  end)
  for _, statement in ipairs(unread) do
    if statement.type == "definition" or statement.type == "assignment" then
      self.own[statement.name] = statement
    end
  end
  self:weigh_own_names()
  for _, statement in ipairs(unread) do
    local name = self:suspect(statement, next(read) ~= nil)
    if name then
      return statement.first, name
    end
  end
  if not next(read) then
    return self:idle_import()
  end
end
