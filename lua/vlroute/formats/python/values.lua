-- Works out the Python expressions that are made of literals and the file's constants. The rest stays as it was parsed.
local Constants = require("vlroute.formats.python.constants")
local expression = require("vlroute.formats.expression")
local limits = require("vlroute.base.limits")
local tables = require("vlroute.base.tables")

local UNKNOWN = { type = "unknown" }
local DEEPEST = 10 * limits.nesting

---@return any # it never returns
local function give_up()
  error(UNKNOWN)
end

---The shared parser, with f-strings of plain names and with comprehensions of one `for`.
---@param text string
---@param at integer
---@return vlroute.ExpressionParser
local function parser_at(text, at)
  local parser = expression.parser(text, at, give_up)
  local plain_string, plain_expression = parser.string, parser.expression
  parser.string = function(self)
    if not self.prefix:find("[fF]") or not self.text:find("[{}]") then
      return plain_string(self)
    end
    local template, keywords = self.text, {}
    for name in template:gsub("{{", ""):gmatch("{([%a_][%w_]*)") do
      keywords[#keywords + 1] = { name = name, value = { type = "name", name = name } }
    end
    self:advance()
    local method = { type = "attribute", name = "format", object = { type = "literal", value = template } }
    return template:find("\\", 1, true) and UNKNOWN
      or { type = "call", object = method, items = {}, keywords = keywords }
  end
  parser.expression = function(self)
    local node = plain_expression(self)
    if not self:accept("for") then
      return node
    end
    local names = {}
    self:each("in", function()
      names[#names + 1] = self:name()
    end)
    return { type = "for", left = node, names = names, object = self:operators(0) } --[[@as table]]
  end
  return parser
end

---@class vlroute.PythonValues
---@field private outline vlroute.PythonOutline
---@field private inert table<vlroute.PythonStatement, true>
---@field private constants vlroute.PythonConstants? # found when a name is first met
---@field private parsed table<vlroute.PythonStatement, table>
---@field private steps integer
local Values = { parser = parser_at }
Values.__index = Values

---@param outline vlroute.PythonOutline
---@param inert table<vlroute.PythonStatement, true> # the statements that change no value while the file is imported
---@return vlroute.PythonValues
function Values.new(outline, inert)
  return setmetatable({ outline = outline, inert = inert, parsed = {}, steps = 0 }, Values)
end

---Where an expression stands.
---@class vlroute.PythonPlace
---@field at integer # the constants before this position are known
---@field locals table<string, table> # of comprehensions
---@field is_repeated boolean? # so its work counts towards the limit

---@param amount integer
function Values:spend(amount)
  self.steps = self.steps + amount
  if self.steps > limits.python_steps then
    give_up()
  end
end

---@param parser vlroute.ExpressionParser
---@param stop integer # where the expression must reach
---@return table
local function parse(parser, stop)
  local node = parser:expression()
  return parser.position >= stop and node or give_up()
end

---@param work fun(...): table
---@return table
local function attempt(work, ...)
  local ok, node = pcall(work, ...)
  return (ok or node == UNKNOWN) and node or error(node, 0)
end

---@param node table
---@param kind string
---@return any # its value, if it is a literal of this type
local function literal(node, kind)
  if node.type == "literal" and type(node.value) == kind then
    return node.value
  end
end

---@param text string?
---@return table?
function Values:text(text)
  self:spend(#(text or "") // 64)
  return text and { type = "literal", value = text }
end

---@param keywords vlroute.PythonEntry[]
---@return vlroute.PythonEntry[] # with the entries of each known ** in its place
local function spread(keywords)
  local entries = {}
  for _, keyword in ipairs(keywords) do
    tables.extend(entries, keyword.name == "**" and Values.entries(keyword.value) or { keyword })
  end
  return entries
end

---Each gets a node whose parts are worked out, and gives its value if that can be known.
---@type table<string, fun(self: vlroute.PythonValues, node: table): table?>
local OPERATIONS = {
  call = function(self, node)
    local method = node.object
    local template = method.type == "attribute" and method.name == "format" and literal(method.object, "string")
    return template
        and self:text(require("vlroute.formats.python.formatting").braces(template, node.items, spread(node.keywords)))
      or nil
  end,
  unary = function(_, node)
    local number, truth = literal(node.object, "number"), literal(node.object, "boolean")
    if node.name == "-" and number then
      return { type = "literal", value = -number }
    end
    return node.name == "not" and truth ~= nil and { type = "literal", value = not truth } or nil
  end,
  binary = function(self, node)
    if node.name == "+" and node.left.type == "list" and node.right.type == "list" then
      return { type = "list", items = tables.join(node.left.items, node.right.items) }
    end
    local left, right = literal(node.left, "string"), literal(node.right, "string")
    if node.name == "%" and left then
      return self:text(
        require("vlroute.formats.python.formatting").percent(left, node.right, Values.entries(node.right))
      )
    end
    return node.name == "+" and left and right and self:text(left .. right) or nil
  end,
  index = function(_, node)
    local found
    for _, entry in ipairs(Values.entries(node.object) or {}) do
      if entry.name == "**" then
        found = nil
      elseif entry.name == node.left.value then
        found = entry.value
      end
    end
    return found
  end,
}

---@param node vlroute.Expression
---@return vlroute.PythonEntry[]? # of a dict with plain keys, written either way; ** for the unknown
function Values.entries(node)
  local entries = {}
  if node.type == "call" and node.object.type == "name" and node.object.name == "dict" and #node.items == 0 then
    return spread(node.keywords)
  elseif node.type ~= "dict" then
    return nil
  end
  for i = 1, #node.items, 2 do
    if type(node.items[i].value) ~= "string" then
      return nil
    end
    entries[#entries + 1] = { name = node.items[i].value, value = node.items[i + 1] }
  end
  return entries
end

---@param node table # a name
---@param place vlroute.PythonPlace
---@param depth integer
---@return table
function Values:look_up(node, place, depth)
  if place.locals[node.name] then
    return self:fold(place.locals[node.name], { at = 0, locals = {}, is_repeated = true }, depth)
  elseif place.at == 0 or node.name == "dict" or self.outline.imports[node.name] then
    return node
  end
  self.constants = self.constants or Constants.new(self.outline, self.inert)
  local statement = self.constants:assignment(node.name)
  if not statement or statement.first >= place.at then
    return node
  end
  local source = self.outline.text:sub(statement.value_at, statement.first + #statement.code - 1)
  self.parsed[statement] = self.parsed[statement] or attempt(parse, parser_at(source, 1), #source + 1)
  local value = self:fold(self.parsed[statement], { at = statement.first, locals = {}, is_repeated = true }, depth)
  local is_fixed = value.type == "literal" or value.type == "attribute"
  return (is_fixed or not self.constants:is_exposed(node.name)) and value or UNKNOWN
end

---@param loop table
---@param place vlroute.PythonPlace
---@param depth integer
---@return table
function Values:comprehend(loop, place, depth)
  local list, items = self:fold(loop.object, place, depth), {}
  for i, item in ipairs(list.type == "list" and list.items or {}) do
    local given, locals =
      loop.names[2] and (item.type == "list" and item.items or {}) or { item }, tables.merge(place.locals)
    for n, name in ipairs(loop.names) do
      locals[name] = given[n] or UNKNOWN
    end
    items[i] = self:fold(loop.left, { at = place.at, locals = locals, is_repeated = true }, depth)
  end
  return list.type == "list" and { type = "list", items = items } or UNKNOWN
end

---@param node table
---@param place vlroute.PythonPlace
---@param depth integer
---@return table
function Values:fold(node, place, depth)
  self:spend(depth > DEEPEST and limits.python_steps + 1 or place.is_repeated and 1 or 0)
  local last = node.items and node.items[#node.items]
  if node.type == "literal" then
    return node
  elseif node.type == "name" then
    return self:look_up(node, place, depth + 1)
  elseif node.type == "for" or last and last.type == "for" then
    return node.type == "list" and self:comprehend(last, place, depth + 1) or UNKNOWN
  end
  local function fold(part)
    return part and self:fold(part, place, depth + 1)
  end
  local folded = tables.merge(node, { object = fold(node.object), left = fold(node.left), right = fold(node.right) })
  folded.items = node.items and tables.map(node.items, fold)
  folded.keywords = node.keywords
    and tables.map(node.keywords, function(keyword)
      return { name = keyword.name, value = fold(keyword.value) }
    end)
  return OPERATIONS[node.type] and OPERATIONS[node.type](self, folded) or folded
end

---Reads the expression that the parser stands on.
---@param parser vlroute.ExpressionParser
---@param stop integer # its end
---@param sees_constants boolean # false within a block, whose own names may hide them
---@return vlroute.Expression # of the type "unknown" if it cannot be parsed
function Values:read(parser, stop, sees_constants)
  local place = { at = sees_constants and parser.position or 0, locals = {} }
  local is_plain = not self.outline.code:sub(parser.position, stop):find("[%a_+%%\128-\255-]") -- as most are
  local node = attempt(parse, parser, stop)
  return is_plain and node or attempt(self.fold, self, node, place, 0)
end

return Values
