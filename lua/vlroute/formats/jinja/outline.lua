-- Tells, without running it, what a part of a template might do.

---@class vlroute.Outline
---@field assigned table<string, true>
---@field bound table<string, true> # those, and the parameters and the variables of loops
---@field read table<string, true> # names
---@field calls vlroute.Expression[]
---@field lines table<vlroute.Expression, integer> # of each call, if it is within a statement
---@field sets_field boolean? # of a namespace
---@field returns boolean?
---@field breaks boolean? # it has a break or a continue

local BRANCHES = { "value", "filter", "object", "left", "right", "step" }
local LISTS = { "items", "keywords", "body", "otherwise" }
local NONE = {}

---@param outline vlroute.Outline
---@param node table
---@param line integer?
local function add(outline, node, line)
  line = node.line or line
  if node.type == "literal" then
    return
  elseif node.type == "name" then
    outline.read[node.name] = true
    outline.returns = outline.returns or node.name == "return"
  elseif node.type == "call" and node.object then
    table.insert(outline.calls, node)
    outline.lines[node] = line
  elseif node.type == "break" or node.type == "continue" then
    outline.breaks = true
  elseif node.type == "set" then
    outline.sets_field = outline.sets_field or node.field ~= nil
    for _, name in ipairs(node.names) do
      outline[node.field and "read" or "assigned"][name] = true
    end
  end
  for _, name in ipairs(node.names or NONE) do
    outline.bound[name] = true
  end
  for _, field in ipairs(BRANCHES) do
    if node[field] then
      add(outline, node[field], line)
    end
  end
  local breaks = outline.breaks
  for _, field in ipairs(LISTS) do
    for _, child in ipairs(node[field] or NONE) do
      add(outline, child, line)
    end
    if field == "body" and node.type == "for" then -- those were its own
      outline.breaks = breaks
    end
  end
end

---@param node table # a statement or an expression, which keeps the answer
---@return vlroute.Outline
return function(node)
  if not node.outline then
    local outline =
      { assigned = {}, bound = { loop = true, varargs = true, kwargs = true }, read = {}, calls = {}, lines = {} }
    add(outline, node)
    node.outline = outline
  end
  return node.outline
end
