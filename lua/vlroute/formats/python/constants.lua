-- Finds the names in a Python file that certainly keep the value that is written for them.
local tables = require("vlroute.base.tables")

local HARMLESS_CALLS = tables.words("dict in")

---@class vlroute.PythonConstants
---@field private outline vlroute.PythonOutline
---@field private inert table<vlroute.PythonStatement, true>
---@field private mentions table<string, vlroute.PythonStatement[]>
---@field private assignments table<string, vlroute.PythonStatement|false> # as far as they have been asked for
---@field private exposed table<string, boolean> # likewise
local Constants = {}
Constants.__index = Constants

---@param outline vlroute.PythonOutline
---@param inert table<vlroute.PythonStatement, true> # the statements that change no value while the file is imported
---@return vlroute.PythonConstants
function Constants.new(outline, inert)
  local mentions = {}
  local is_open = outline.code:find("globals%s*%(") or outline.code:find("%f[%w_]exec%s*%(")
  for _, statement in ipairs(is_open and {} or outline.statements) do
    for name in pairs(tables.words((statement.code:gsub("[^%w_]+", " ")))) do
      tables.add_to(mentions, name, statement)
    end
  end
  return setmetatable(
    { outline = outline, inert = inert, mentions = mentions, assignments = {}, exposed = {} },
    Constants
  )
end

---@param name string
---@return vlroute.PythonStatement?
function Constants:find_assignment(name)
  local found
  for _, statement in ipairs(self.mentions[name] or {}) do
    local binds = statement.name == name and statement.type ~= "decorator"
    if binds and statement.type == "assignment" and not found then
      found = statement
    elseif binds or statement.type == "other" or statement.code:find("%sglobal%s") then
      return nil
    end
  end
  local star = self.outline.star_imports[#self.outline.star_imports]
  return found and not self.outline.imports[name] and not (star and star.at > found.first) and found or nil
end

---The one statement that gives a name its value, if nothing else can.
---@param name string
---@return vlroute.PythonStatement?
function Constants:assignment(name)
  if self.assignments[name] == nil then
    self.assignments[name] = self:find_assignment(name) or false
  end
  return self.assignments[name] or nil
end

---@param statement vlroute.PythonStatement
---@return boolean
local function only_builds_a_value(statement)
  for called in statement.code:gmatch("%f[%w_.]([%w_.]+)%s*%(") do
    if not HARMLESS_CALLS[called] then
      return false
    end
  end
  return statement.type == "assignment"
end

---Could a list or dict of this name be changed in place, under this name or as a part of another?
---@param name string
---@return boolean
function Constants:is_exposed(name)
  if self.exposed[name] == nil then
    local holders, seen = { name }, { [name] = true }
    for _, holder in ipairs(holders) do
      for _, statement in ipairs(self.mentions[holder] or {}) do
        if only_builds_a_value(statement) then
          holders[#holders + 1] = not seen[statement.name] and statement.name or nil
          seen[statement.name] = true
        elseif not self.inert[statement] and statement ~= self:assignment(holder) then
          self.exposed[name] = true
          return true
        end
      end
    end
    self.exposed[name] = false
  end
  return self.exposed[name]
end

return Constants
