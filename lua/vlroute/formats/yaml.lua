-- YAML 1.2 with merge keys, read into nodes that keep their lines.
local Node = require("vlroute.formats.node")
local fs = require("vlroute.base.fs")
local limits = require("vlroute.base.limits")
local native = require("vlroute.native.yaml")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")

local yaml = {}

---@class vlroute.YamlOptions
---@field lines integer[]? # for rendered text, the file's line behind each of its lines
---@field as_dbt boolean? # a repeated key replaces the first, and YAML 1.1's yes, no, on and off are booleans

local LONGEST_HEXADECIMAL = #"0x" + 15
local NUMBER_STARTS = tables.set({ ("+-.0123456789"):byte(1, -1) })
local NULLS = tables.set({ "", "~", "null", "Null", "NULL" })
local BOOLEANS = tables.by_word({ [true] = "true True TRUE", [false] = "false False FALSE" })
local OLD_BOOLEANS = tables.by_word({ [true] = "yes Yes YES on On ON", [false] = "no No NO off Off OFF" })
local DBT_BOOLEANS = tables.merge(BOOLEANS, OLD_BOOLEANS)

---@param text string # a scalar without quotes
---@param booleans table<string, boolean>
---@return any
local function resolve(text, booleans)
  if NULLS[text] then
    return nil
  elseif booleans[text] ~= nil then
    return booleans[text]
  elseif not NUMBER_STARTS[text:byte()] then
    return text
  elseif text:find("^[-+]?%d+$") then
    local number = tonumber(text)
    return math.type(number) == "integer" and number or text -- a float would lose digits
  end
  local is_number = text:find("^[-+]?%.?%d[%d.eE+-]*$") or (#text <= LONGEST_HEXADECIMAL and text:find("^0x%x+$"))
  return is_number and tonumber(text) or text
end

---@class vlroute.YamlReader
---@field parser vlroute.YamlParser
---@field text string
---@field file string
---@field options vlroute.YamlOptions
---@field anchors table<string, {node: vlroute.Node, size: integer, height: integer}>
---@field size integer # nodes so far, counting each alias at its full size
---@field deepest integer # within the node being read, aliases included
local Reader = {}
Reader.__index = Reader

---@param line integer?
---@param message string
---@param help string
function Reader:fail(line, message, help)
  problems.raise({ origin = { file = self.file, line = line }, message = message, help = help })
end

---libyaml's reasons do not name the two characters that look like spaces and are not.
---@param event_line integer # in the text that was parsed
---@param reason string
function Reader:fail_syntax(event_line, reason)
  local number = 0
  for text in self.text:gmatch("([^\n]*)\n?") do
    number = number + 1
    local line = self:file_line(number)
    if number == event_line and text:find("^[ -]*\t") then
      self:fail(line, "not valid YAML: this line is indented with a tab", "indent with spaces")
    elseif math.abs(number - event_line) <= 1 and text:find("[:-]\u{A0}") then
      self:fail(line, "not valid YAML: this line has a no-break space", "type an ordinary space there")
    end
  end
  local help = "indent with spaces, and put quotes around values that hold : or #"
  self:fail(self:file_line(event_line), "not valid YAML: " .. reason, help)
end

---@param event_line integer
---@return integer
function Reader:file_line(event_line)
  local lines = self.options.lines
  return lines and (lines[event_line] or lines[#lines]) or event_line
end

---@param line integer
---@param size integer
---@param depth integer
function Reader:count(line, size, depth)
  self.size = self.size + size
  self.deepest = math.max(self.deepest, depth)
  if self.size > limits.yaml_nodes then
    self:fail(line, ("the file holds more than %d values"):format(limits.yaml_nodes), "look for aliases of aliases")
  elseif depth > limits.nesting then
    self:fail(line, ("values are nested more than %d deep"):format(limits.nesting), "flatten them")
  end
end

---@param map vlroute.Node
---@param source vlroute.Node # the value of a << key
function Reader:merge_into(map, source)
  for _, other in ipairs(source.type == "list" and source.children or { source }) do
    if other.type ~= "map" then
      self:fail(source.line, "<< merges only maps", "give it an alias of a map, or a list of such aliases")
    end
    for key, child in other:entries() do
      map:put(key, map.children[key] or child)
    end
  end
end

---@param depth integer
---@return fun(): vlroute.Node?
function Reader:nodes(depth)
  return function()
    return self:node(depth)
  end
end

---@param map vlroute.Node
---@param depth integer
function Reader:fill_map(map, depth)
  local own = {}
  for key in self:nodes(depth) do
    if key.type ~= "scalar" then
      self:fail(key.line, "a key here is not plain text", "put quotes around a value that starts with {{")
    end
    local name = key.text or ""
    local value = assert(self:node(depth))
    if name == "<<" then
      self:merge_into(map, value)
    elseif own[name] and not self.options.as_dbt then
      self:fail(key.line, ("%q is set twice; the first is on line %d"):format(name, own[name]), "keep one of them")
    else
      own[name], value.line = key.line, key.line
      map:put(name, value)
    end
  end
end

---Reads the next node, or nil at the end of its parent.
---@param depth integer
---@return vlroute.Node?
function Reader:node(depth)
  local event, event_line, anchor, text, plain, tag = self.parser:next()
  local line = self:file_line(event_line)
  if event == "close" or event == "end" then
    return nil
  elseif event == "error" then
    self:fail_syntax(event_line, anchor --[[@as string]])
  elseif event == "alias" then
    local known = self.anchors[anchor]
    if not known then
      self:fail(line, "an alias names no anchor above it", "define the anchor first, or put quotes around the value")
    end
    self:count(line, known.size, depth + known.height)
    return setmetatable(tables.merge(known.node), Node)
  end

  local size, deepest = self.size, self.deepest
  self.deepest = depth
  self:count(line, 1, depth)
  local origin = { file = self.file, line = line }
  local node
  if event == "scalar" then
    node = Node.scalar(text, text, origin)
    if plain and tag ~= "tag:yaml.org,2002:str" then
      node.value = resolve(text, self.options.as_dbt and DBT_BOOLEANS or BOOLEANS)
    end
  elseif event == "map" then
    node = Node.new("map", origin)
    self:fill_map(node, depth + 1)
  else
    node = Node.new("list", origin)
    for item in self:nodes(depth + 1) do
      table.insert(node.children, item)
    end
  end
  if anchor then
    self.anchors[anchor] = { node = node, size = self.size - size, height = self.deepest - depth }
  end
  self.deepest = math.max(self.deepest, deepest)
  return node
end

---Reads one document. An empty one is a null.
---@param text string
---@param file string # for errors and origins
---@param options vlroute.YamlOptions?
---@return vlroute.Node
function yaml.parse(text, file, options)
  local parser <close> = native.parser(text)
  local reader =
    { parser = parser, text = text, file = file, options = options or {}, anchors = {}, size = 0, deepest = 0 }
  setmetatable(reader, Reader)
  local root = reader:node(0)
  for further in reader:nodes(0) do
    if not further:is_null() then
      reader:fail(further.line, "the file holds a second YAML document", "remove the --- before it")
    end
  end
  return root or Node.scalar(nil, "", { file = file, line = 1 })
end

---@param text string # a scalar without quotes
---@return any
function yaml.value_as_dbt(text)
  return resolve(text, DBT_BOOLEANS)
end

---@param file string
---@return vlroute.Node
function yaml.read_as_dbt(file)
  return yaml.parse(fs.read(file), file, { as_dbt = true })
end

return yaml
