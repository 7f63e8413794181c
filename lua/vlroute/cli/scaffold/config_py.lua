-- Picks out of a config.py, without running it, the settings that it spells out. They are a draft for a person to check.
local expression = require("vlroute.formats.expression")
local json = require("vlroute.native.json")
local limits = require("vlroute.base.limits")
local python = require("vlroute.formats.python")
local tables = require("vlroute.base.tables")

local config_py = {}

---What stands in a config.py. With none of these fields, only Python could tell.
---@class vlroute.Sketch
---@field value (string|number|boolean)?
---@field variable string? # the environment variable that it comes from; `value` is then the default
---@field entries {name: string, value: vlroute.Sketch}[]? # of a dict, or a call's keyword arguments
---@field class string? # what is called

local COMPUTED = {}

---@param node vlroute.Expression?
---@return string # such as os.environ.get; "" for anything but names and dots
local function dotted(node)
  if node and node.type == "attribute" then
    return dotted(node.object) .. "." .. node.name
  end
  return node and node.type == "name" and node.name or ""
end

---@class vlroute.PythonConfig
---@field text string
---@field code string # the same, without strings and comments
---@field known table<string, vlroute.Sketch> # by variable
local Reader = {}
Reader.__index = Reader

---Parses a value, and gives up on one argument at a time, so that an f-string spoils only its own setting.
---@param position integer
---@return vlroute.Expression
function Reader:parse(position)
  local parser = expression.parser(self.text, position, function()
    error(COMPUTED)
  end) --[[@as table]]
  local strict = parser.expression
  function parser.expression()
    local start, depth = parser.position, parser.depth
    local ok, node = pcall(strict, parser)
    if ok then
      return node
    end
    parser.after = python.argument_end(self.code, start) or #self.code + 1
    parser.depth = depth
    parser:advance()
    return { type = "computed" }
  end
  return parser:expression()
end

---The value of a variable that the file's top level assigns exactly once.
---@param name string
---@param depth integer
---@return vlroute.Sketch
function Reader:variable(name, depth)
  if not self.known[name] then
    self.known[name] = COMPUTED -- in case it is defined by itself
    local assignments = {}
    for position in self.code:gmatch("%f[^\n\0]" .. name .. "[ \t]*=()[^=]") do
      assignments[#assignments + 1] = position
    end
    if #assignments == 1 then
      self.known[name] = self:sketch(self:parse(assignments[1]), depth + 1)
    end
  end
  return self.known[name]
end

---@param given {name: string, value: vlroute.Expression}[]
---@param depth integer
---@return {name: string, value: vlroute.Sketch}[]
function Reader:entries(given, depth)
  local entries = {}
  for _, entry in ipairs(given) do
    local value = self:sketch(entry.value, depth + 1)
    if entry.name == "**" then
      tables.extend(entries, value.entries or {})
    elseif entry.value.value ~= json.null then
      entries[#entries + 1] = { name = entry.name, value = value }
    end
  end
  return entries
end

---@param node vlroute.Expression
---@param depth integer
---@return vlroute.Sketch
function Reader:dict(node, depth)
  local given = {}
  for i = 1, #node.items - 1, 2 do
    local key = self:sketch(node.items[i], depth + 1)
    if type(key.value) ~= "string" or key.variable then
      return COMPUTED
    end
    given[#given + 1] = { name = key.value, value = node.items[i + 1] }
  end
  return { entries = self:entries(given, depth) }
end

---@param node vlroute.Expression
---@param depth integer
---@return vlroute.Sketch
function Reader:sketch(node, depth)
  local target = dotted(node.object)
  if depth > limits.nesting or node.value == json.null then
    return COMPUTED
  elseif node.type == "literal" then
    return { value = node.value }
  elseif node.type == "name" then
    return self:variable(node.name, depth)
  elseif node.type == "dict" then
    return self:dict(node, depth)
  elseif node.type == "attribute" and target:find("EnvironmentSuffixTarget$") then
    return { value = node.name:lower() }
  elseif node.type == "index" and target:find("environ$") then
    return { variable = node.left.value }
  elseif node.type ~= "call" then
    return COMPUTED
  elseif (target:find("getenv$") or target:find("environ%.get$")) and node.items[1] then
    local default = node.items[2] and self:sketch(node.items[2], depth + 1).value
    return node.items[1].value and { variable = node.items[1].value, value = default } or COMPUTED
  elseif target:find("Config$") or target:find("sqlmesh_config$") or target == "dict" then
    return { class = target:match("[^.]*$"), entries = self:entries(node.keywords, depth) }
  end
  return COMPUTED
end

---@param text string
---@return vlroute.Sketch # of the variable `config`
function config_py.read(text)
  return setmetatable({ text = text, code = python.code(text), known = {} }, Reader):variable("config", 0)
end

---@param sketch vlroute.Sketch?
---@param name string
---@return vlroute.Sketch?
function config_py.get(sketch, name)
  for _, entry in ipairs(sketch and sketch.entries or {}) do
    if entry.name == name then
      return entry.value
    end
  end
end

return config_py
