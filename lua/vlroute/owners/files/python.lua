-- Reads the @model decorators of a Python file without running it, and restates each as a MODEL block.
local dialects = require("vlroute.model.dialects")
local expression = require("vlroute.formats.expression")
local json = require("vlroute.native.json")
local line_counter = require("vlroute.formats.lines")
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local source = require("vlroute.formats.python")
local tables = require("vlroute.base.tables")
local terms = require("vlroute.formats.terms")

local python = {}

-- A computed value of one of these would leave the route unknown.
local DECISIVE = tables.words("name gateway kind enabled dialect blueprints * **")
local DESCRIPTIVE = tables.words("owner description tags depends_on")
local OF_VIEW = tables.words("column_descriptions grants grants_target_layer virtual_properties")

-- A computed value is restated as a macro that nothing resolves.
local COMPUTED = "@python()"
local COMPUTED_TERM = { type = "call", name = "python", text = COMPUTED, items = {} }

---@param node vlroute.Expression
---@return {name: string, value: vlroute.Expression}[]? # if it is a dict, written either way, with plain keys
local function dict_entries(node)
  if node.type == "call" and node.object.name == "dict" and #node.items == 0 then
    return node.keywords
  elseif node.type ~= "dict" then
    return nil
  end
  local entries = {}
  for i = 1, #node.items, 2 do
    if type(node.items[i].value) ~= "string" then
      return nil
    end
    entries[#entries + 1] = { name = node.items[i].value, value = node.items[i + 1] }
  end
  return entries
end

---@param node vlroute.Expression
---@return table? # a vlroute.Term, unless the value is computed
local function as_term(node)
  if node.type == "literal" then
    return { type = "literal", value = node.value }
  elseif node.type == "list" then
    local items = tables.map(node.items, as_term)
    return #items == #node.items and { type = "list", items = items } or nil
  end
  local entries = dict_entries(node)
  if not entries then
    return nil
  end
  local items = {}
  for i, entry in ipairs(entries) do
    if entry.name:find("^%*") then
      return nil
    end
    items[i] = { type = "pair", name = entry.name:lower(), value = as_term(entry.value) or COMPUTED_TERM }
  end
  return { type = "list", items = items }
end

---Reads "full", ModelKindName.FULL, dict(name=...) and FullKind(...).
---@param node vlroute.Expression
---@return string?
local function kind_of(node)
  for _, entry in ipairs(dict_entries(node) or {}) do
    if entry.name == "name" then
      return kind_of(entry.value)
    end
  end
  if node.type == "attribute" and node.object.name == "ModelKindName" then
    return node.name
  elseif node.type == "call" and (node.object.name or ""):find("Kind$") then
    return (node.object.name:sub(1, -5):gsub("^SCDType2", "Scd_Type_2"):gsub("([%l%d])(%u)", "%1_%2"))
  end
  return type(node.value) == "string" and node.value or nil
end

---Writes an argument as a MODEL block would have it.
---@param key string
---@param node vlroute.Expression
---@param dialect vlroute.Dialect
---@return string|vlroute.Term|nil # nil if it is computed
local function restate(key, node, dialect)
  local value = node.value
  if key == "kind" then
    return kind_of(node)
  elseif key == "blueprints" then
    return type(value) == "string" and terms.parse(value, dialect) or as_term(node)
  elseif node.type == "list" then
    local items = tables.map(node.items, function(item)
      return restate(key, item, dialect)
    end)
    return "(" .. table.concat(items, ", ") .. ")"
  elseif type(value) == "string" then
    local is_sql = key == "name" or (DECISIVE[key] and value:find("@", 1, true))
    return is_sql and value or dialects.literal(dialect, value)
  end
  return node.type == "literal" and tostring(value) or nil
end

---Writes an argument that describes the view as a MODEL block would have it, with a macro for each computed part.
---@param node vlroute.Expression
---@param dialect vlroute.Dialect
---@return string
local function restate_nested(node, dialect)
  local entries, value = dict_entries(node), node.value
  if entries or node.type == "list" then
    local items = tables.map(entries or node.items, function(item)
      if not entries then
        return restate_nested(item, dialect)
      end
      local key = item.name:find("^%*") and COMPUTED or dialects.literal(dialect, item.name)
      return key .. " = " .. restate_nested(item.value, dialect)
    end)
    return "(" .. table.concat(items, ", ") .. ")"
  elseif node.type ~= "literal" then
    return COMPUTED
  elseif type(value) == "string" then
    return (value:find("^@") or value:find("^[%w_]+@{[%w_@{}]*$")) and value or dialects.literal(dialect, value)
  end
  return value == json.null and "NULL" or tostring(value)
end

local function give_up()
  error(COMPUTED, 0)
end

---@param file vlroute.ModelFile
---@param parser vlroute.ExpressionParser # at the argument's start
---@param stop integer # its end
---@param line integer
local function read_argument(file, parser, stop, line)
  local key = parser:keyword() or "name"
  if not DECISIVE[key] and not DESCRIPTIVE[key] and not OF_VIEW[key] then
    file.properties[key], file.lines[key] = "", line
    if key == "is_sql" and parser:at("True") then
      file.default_kind = "VIEW" -- as for any other query
    end
    return
  end
  local ok, node = pcall(parser.expression, parser)
  local is_parsed = ok and parser.position == stop
  if is_parsed and node.value == json.null then
    return
  elseif OF_VIEW[key] then
    file.properties[key], file.lines[key] = is_parsed and restate_nested(node, file.dialect) or COMPUTED, line
    return
  end
  local value = is_parsed and restate(key, node, file.dialect)
  if not value or node.type == "list" and not as_term(node) then
    file.computed[key], file.lines[key] = true, line
  end
  if value then
    file.properties[key], file.lines[key] = value, line
  elseif DECISIVE[key] and parser:is_too_deep() then
    problems.raise({
      origin = { file = file.file, line = line },
      message = ("the argument %s is nested too deeply"):format(key),
      help = "flatten it",
    })
  elseif DECISIVE[key] then
    file.properties[key], file.lines[key] = COMPUTED, line
  end
end

---@param file vlroute.ModelFile
---@param text string
---@param code string
---@param at integer # just after the decorator's bracket
---@param line_at fun(position: integer): integer
local function read_arguments(file, text, code, at, line_at)
  repeat
    local stop = source.argument_end(code, at)
      or problems.raise({ origin = { file = file.file, line = file.line }, message = "this decorator is never closed" })
    local parser = expression.parser(text, at, give_up)
    if parser.position < stop then
      read_argument(file, parser, stop, line_at(parser.position))
    end
    at = stop + 1
  until code:sub(stop, stop) ~= ","
end

---Is it SQLMesh's decorator, under its own name or its module's, however they were imported?
---@param name string
---@param code string
---@return boolean
local function is_model_decorator(name, code)
  local head = name:match("^([%w_]+)$") or name:match("^([%w_]+).*%.model$")
  if not head then
    return false
  elseif head == "model" or head == "sqlmesh" then
    return true
  end
  local as_head = "%s+as%s+" .. head .. "%f[^%w_]"
  return (code:find("%f[%w_]model" .. as_head) or code:find("%f[%w_]sqlmesh[%w_.]*" .. as_head)) ~= nil
end

---@param text string
---@param path string # within the project
---@param display string # from the current directory
---@param dialect vlroute.Dialect
---@return vlroute.ModelFile[] # one for each decorator
function python.read(text, path, display, dialect)
  local code, line_at = source.code(text), line_counter(text)
  local files = {}
  local decorators = code:gmatch("%f[^\n\0][ \t]*@([%w_.]+)[ \t]*%(()") --[[@as fun(): string, integer]]
  for name, at in decorators do
    if is_model_decorator(name, code) then
      local file = {
        path = path,
        file = display,
        line = line_at(at),
        dialect = dialect,
        properties = {},
        lines = {},
        computed = {},
        block_has_variables = true,
        default_kind = "FULL",
        digest = resolver.hash(text),
        obstacle = "it is a Python model",
      }
      read_arguments(file, text, code, at, line_at)
      files[#files + 1] = file
    end
  end
  return files
end

return python
