-- The outline of a Python file: the statements at its top level, and where its imported names come from.
local lpeg = require("lpeg")
local python = require("vlroute.formats.python")

local NEXT_MARK = (1 - lpeg.S("()[]{}\n")) ^ 0 * lpeg.Cp()
local NESTING = { [40] = 1, [91] = 1, [123] = 1, [41] = -1, [93] = -1, [125] = -1 } -- by each bracket's byte

-- These stand before a colon as an annotated name does.
local KEYWORDS = { ["else"] = true, ["try"] = true, ["except"] = true, ["finally"] = true }

---A statement with all that is indented beneath it. Each decorator is one by itself.
---@class vlroute.PythonStatement
---@field type "decorator"|"definition"|"assignment"|"other"
---@field first integer
---@field code string # without strings, comments and imports
---@field name string? # what a def, a class or a plain assignment binds; a decorator's dotted name
---@field value_at integer? # where an assignment's value starts, in the file

---@class vlroute.PythonOutline
---@field text string
---@field code string # from `python.code`, without imports too
---@field statements vlroute.PythonStatement[]
---@field imports table<string, {path: string, at: integer}> # by the name that each binds
---@field star_imports {path: string, at: integer}[]
local Outline = {}
Outline.__index = Outline

---@param listed string # as in `a, b.c as d`
---@param from string?
---@param at integer
function Outline:add_imports(listed, from, at)
  for item in listed:gmatch("[^,()]+") do
    local name, alias = item:match("[%w_.*]+"), item:match("%sas%s+([%w_]+)")
    if name == "*" then
      table.insert(self.star_imports, { path = from or "", at = at })
    elseif name then
      name = (from or alias) and name or name:match("^[^.]*")
      self.imports[alias or name] = { path = from and from .. "." .. name or name, at = at }
    end
  end
end

---@param code string
---@return string # with spaces for the imports
function Outline:take_imports(code)
  local pieces, kept = {}, 1
  local at = code:find("import", 1, true)
  while at do
    local listed, stop = code:match("^%f[%w_]import *(%([^()]*%))()", at)
    if not listed then
      listed, stop = code:match("^%f[%w_]import%f[^%w_]([^\n;]*)()", at)
    end
    if listed then
      local offset, from = code:sub(kept, at - 1):match("()from +([%w_.]+) +$")
      local first = offset and kept + offset - 1 or at
      self:add_imports(listed, from, first)
      pieces[#pieces + 1] = code:sub(kept, first - 1) .. (" "):rep(stop - first)
      kept = stop
    end
    at = code:find("import", stop or at + 1, true)
  end
  return table.concat(pieces) .. code:sub(kept)
end

---@param code string
---@return boolean # it has a second target or statement, or binds a name in passing
local function binds_more(code)
  local depth = 0
  for mark in code:gsub("[=!<>]=", ""):gmatch("[()=;]") do
    depth = depth + (mark == "(" and 1 or mark == ")" and -1 or 0)
    if depth == 0 and mark ~= ")" then
      return true
    end
  end
  return code:find(":=", 1, true) ~= nil
end

---@param code string
---@param first integer
---@return vlroute.PythonStatement
local function statement(code, first)
  local name = code:match("^def%s+([%w_]+)") or code:match("^class%s+([%w_]+)") or code:match("^async%s+def%s+([%w_]+)")
  if name or code:find("^@") then
    return {
      type = name and "definition" or "decorator",
      first = first,
      code = code,
      name = name or code:match("[%w_.]+"),
    }
  end
  local target, value_at = code:match("^([%w_]+) *=()[^=]")
  if not target then
    target, value_at = code:match("^([%w_]+) *:[^=\n]+=()[^=]")
  end
  if target and not KEYWORDS[target] and not binds_more(code:sub(value_at)) then
    return { type = "assignment", first = first, code = code, name = target, value_at = first + value_at - 1 }
  end
  return { type = "other", first = first, code = code }
end

---@param text string
---@return vlroute.PythonOutline
function Outline.new(text)
  local self = setmetatable({ text = text, statements = {}, imports = {}, star_imports = {} }, Outline)
  local whole = python.code(text)
  self.code = self:take_imports(whole)
  local first, at, depth = 1, 1, 0
  while at <= #text do
    local mark = NEXT_MARK:match(whole, at)
    depth, at = depth + (NESTING[whole:byte(mark)] or 0), mark + 1
    if mark >= #text or depth <= 0 and whole:byte(mark) == 10 and text:find("^[^%s#]", at) then
      table.insert(self.statements, statement(self.code:sub(first, mark), first))
      first, depth = at, 0
    end
  end
  return self
end

---A dotted name with its first part as it was imported: `sm.model` is `sqlmesh.model` after `import sqlmesh as sm`.
---@param name string
---@return string? # nil if it was not imported
function Outline:origin(name)
  local head, rest = name:match("^([^.]*)(.*)")
  return self.imports[head] and self.imports[head].path .. rest
end

return Outline
