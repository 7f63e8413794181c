-- Reads the @model decorators of a Python file without running it, and restates each as a MODEL block.
local Outline = require("vlroute.formats.python.outline")
local Values = require("vlroute.formats.python.values")
local dialects = require("vlroute.model.dialects")
local find_doubt = require("vlroute.owners.files.python_doubts")
local header = require("vlroute.owners.files.header")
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
local POSITIONAL = { "name", "is_sql" }
local UNREAD = { type = "unknown" }

-- A computed value is restated as a macro that nothing resolves.
local COMPUTED = "@python()"
local COMPUTED_TERM = { type = "call", name = "python", text = COMPUTED, items = {} }

---@param node vlroute.Expression
---@return table? # a vlroute.Term, unless the value is computed
local function as_term(node)
  if node.type == "literal" then
    return { type = "literal", value = node.value }
  elseif node.type == "list" then
    local items = tables.map(node.items, as_term)
    return #items == #node.items and { type = "list", items = items } or nil
  end
  local entries = Values.entries(node)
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

---Reads "full", ModelKindName.FULL, ModelKindName("FULL"), dict(name=...) and FullKind(...).
---@param node vlroute.Expression
---@return string?
local function kind_of(node)
  local entries = Values.entries(node) or {}
  for i = #entries, 1, -1 do
    if entries[i].name == "name" then
      return kind_of(entries[i].value)
    end
  end
  if node.object and node.object.name == "ModelKindName" then
    return node.type == "attribute" and node.name or kind_of(node.left or (node.items or {})[1] or UNREAD)
  elseif node.type == "attribute" and (node.name == "value" or node.name == "name") then
    return kind_of(node.object)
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
  return node.type == "literal" and tostring(value ~= json.null and value) or nil
end

---Writes an argument that describes the view as a MODEL block would have it, with a macro for each computed part.
---@param node vlroute.Expression
---@param dialect vlroute.Dialect
---@return string
local function restate_nested(node, dialect)
  local entries, value = Values.entries(node), node.value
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

---@param file vlroute.ModelFile
---@param key string
---@param node vlroute.Expression
---@param line integer
local function set_argument(file, key, node, line)
  if key == "is_sql" then
    local is_false = node.value == false or node.value == 0 or node.value == json.null
    file.default_kind = is_false and "FULL" or "VIEW" -- as for any other query
    if node.type ~= "literal" then
      file.computed.is_sql = true
    end
  end
  if not DECISIVE[key] and not DESCRIPTIVE[key] and not OF_VIEW[key] then
    file.properties[key], file.lines[key] = "", line
    return
  elseif node.value == json.null and key ~= "enabled" or key == "name" and node.value == "" then
    return
  elseif OF_VIEW[key] then
    file.properties[key], file.lines[key] = restate_nested(node, file.dialect), line
    return
  end
  local value = restate(key, node, file.dialect)
  if not value or node.type == "list" and not as_term(node) then
    file.computed[key], file.lines[key] = true, line
  end
  if value or DECISIVE[key] then
    file.properties[key], file.lines[key] = value or COMPUTED, line
  end
end

---What is known of a file while its decorators are read.
---@class vlroute.PythonReading
---@field outline vlroute.PythonOutline
---@field values vlroute.PythonValues
---@field line_at fun(position: integer): integer

---@param file vlroute.ModelFile
---@param reading vlroute.PythonReading
---@param at integer # just after the decorator's bracket
---@param is_top boolean # it stands in no block
local function read_arguments(file, reading, at, is_top)
  local code, count = reading.outline.code, 0
  repeat
    local stop = source.argument_end(code, at)
      or problems.raise({ origin = { file = file.file, line = file.line }, message = "this decorator is never closed" })
    local parser = Values.parser(reading.outline.text, at)
    if parser.position < stop then
      count = count + 1
      local line, key = reading.line_at(parser.position), parser:keyword() or POSITIONAL[count] or "*"
      local is_read = DECISIVE[key] or DESCRIPTIVE[key] or OF_VIEW[key] or key == "is_sql"
      local node = is_read and reading.values:read(parser, stop, is_top) or UNREAD
      if DECISIVE[key] and parser:is_too_deep() then
        problems.raise({
          origin = { file = file.file, line = line },
          message = ("the argument %s is nested too deeply"):format(key),
          help = "flatten it",
        })
      end
      for _, entry in ipairs(key == "**" and Values.entries(node) or { { name = key, value = node } }) do
        set_argument(file, entry.name, entry.value, line)
      end
    end
    at = stop + 1
  until code:sub(stop, stop) ~= ","
  if file.computed.is_sql and not file.properties.kind then
    file.properties.kind, file.lines.kind = COMPUTED, file.lines.is_sql
  end
end

---Is it SQLMesh's decorator, under its own name or its module's, however they were imported?
---@param outline vlroute.PythonOutline
---@param name string
---@return boolean
local function is_model_decorator(outline, name)
  local path = outline:origin(name) or name
  local is_from_sqlmesh = path:find("^sqlmesh%.") or name:find("^model%.")
  return (is_from_sqlmesh or not name:find(".", 1, true)) and path:find("%f[%w_]model$") ~= nil
end

---@param outline vlroute.PythonOutline
---@return table<vlroute.PythonStatement, true> # each function that is a model, and all of its decorators
local function model_statements(outline)
  local found, stack, is_model = {}, {}, false
  for _, statement in ipairs(outline.statements) do
    stack[#stack + 1] = statement
    if statement.type == "decorator" then
      is_model = is_model
        or statement.code:find("^@ *[%w_.]+ *%(") ~= nil and is_model_decorator(outline, statement.name)
    end
    for _, part in ipairs(is_model and stack or {}) do
      found[part] = true
    end
    is_model = is_model and statement.type == "decorator"
    stack = (statement.type ~= "decorator" or is_model) and {} or stack
  end
  return found
end

---@param outline vlroute.PythonOutline
---@param name string # of a decorator that was read as SQLMesh's
---@param is_top boolean
---@return string? # why the model may not be as it reads
local function doubt_of(outline, name, is_top)
  local path = outline:origin(name)
  if not is_top then
    return "this model is defined within a block, so only Python can tell whether it exists"
  elseif path and not path:find("^sqlmesh%.") then
    return ("this decorator is %s, so only Python can tell whether it acts as SQLMesh's does"):format(path)
  end
end

---@param text string
---@param path string # within the project
---@param display string # from the current directory
---@param dialect vlroute.Dialect
---@return vlroute.ModelFile[] # one for each decorator
---@return vlroute.Problem[] warnings # of the models that it may define besides, or otherwise
function python.read(text, path, display, dialect)
  local outline, line_at, files, warnings = Outline.new(text), line_counter(text), {}, {}
  local function warn(position, message)
    warnings[#warnings + 1] = message
      and {
        severity = "warning",
        origin = { file = display, line = line_at(position) },
        message = message,
        help = "write SQLMesh's own @model at the top level of this file, " .. header.LET_SQLMESH,
      }
  end
  local of_models, digest = model_statements(outline), resolver.hash(text)
  local reading = { outline = outline, values = Values.new(outline, of_models), line_at = line_at }
  local decorators = outline.code:gmatch("%f[^\n\0]( *)@ *([%w_.]+) *%(()") --[[@as fun(): string, string, integer]]
  for indent, name, at in decorators do
    if is_model_decorator(outline, name) then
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
        digest = digest,
        obstacle = "it is a Python model",
      }
      warn(at, doubt_of(outline, name, indent == ""))
      read_arguments(file, reading, at, indent == "")
      files[#files + 1] = file
    end
  end
  local position, suspect = find_doubt(outline, function(name)
    return is_model_decorator(outline, name)
  end, of_models)
  warn(position, suspect and ("this use of %s may define a model, and vlroute never runs Python"):format(suspect))
  return files, warnings
end

return python
