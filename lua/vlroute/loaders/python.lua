-- Reads the @model decorators of a Python file without running it, and restates each as a MODEL block.
local dialects = require("vlroute.dialects")
local expression = require("vlroute.formats.expression")
local json = require("vlroute.native.json")
local lpeg = require("lpeg")
local problems = require("vlroute.problems")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.tables")
local terms = require("vlroute.loaders.terms")

local python = {}

local P, R, S, C, Cp, Ct = lpeg.P, lpeg.R, lpeg.S, lpeg.C, lpeg.Cp, lpeg.Ct

---@param quote string
local function quoted(quote)
  return P(quote) * ((1 - S("\\" .. quote:sub(1, 1))) ^ 1 + P("\\") * 1 + (1 - P(quote))) ^ 0 * P(quote)
end

local inert = quoted('"""') + quoted("'''") + quoted('"') + quoted("'") + "#" * (1 - P("\n")) ^ 0
local decorator = (lpeg.B("\n") + -lpeg.B(1))
  * S(" \t") ^ 0
  * "@"
  * C((R("az", "AZ", "09") + S("_.")) ^ 1)
  * S(" \t") ^ 0
local decorators = Ct((Ct(decorator * "(" * Cp()) + inert + (1 - S("\"'#\n")) ^ 1 + 1) ^ 0)
local to_punctuation = (inert + (1 - S("()[]{},\"'#")) ^ 1) ^ 0 * Cp() * C(1)

-- A computed value of one of these would leave the route unknown.
local DECISIVE = tables.words("name gateway kind enabled dialect blueprints * **")
local DESCRIPTIVE = tables.words("owner description tags depends_on")
local NESTING = { ["("] = 1, ["["] = 1, ["{"] = 1, [")"] = -1, ["]"] = -1, ["}"] = -1 }

---Finds where the argument that starts at `at` ends.
---@param text string
---@param at integer
---@return integer? position # of the comma or bracket after it
function python.argument_end(text, at)
  local depth = 0
  while true do
    local position, mark = to_punctuation:match(text, at)
    depth = depth + (NESTING[mark] or 0)
    if not position or depth < 0 or (depth == 0 and mark == ",") then
      return position
    end
    at = position + 1
  end
end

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
  end
  local entries, items = dict_entries(node), {}
  for i, entry in ipairs(entries or {}) do
    local computed = { type = "call", name = "python", text = "@python()", items = {} }
    items[i] = not entry.name:find("^%*") and { type = "pair", name = entry.name:lower() } or nil
    if not items[i] then
      return nil
    end
    items[i].value = as_term(entry.value) or computed
  end
  for i, item in ipairs(node.type == "list" and node.items or {}) do
    items[i] = as_term(item)
    if not items[i] then
      return nil
    end
  end
  return (entries or node.type == "list") and { type = "list", items = items } or nil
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

---@param file vlroute.ModelFile
---@param text string
---@param at integer # just after the decorator's bracket
---@param dialect vlroute.Dialect
local function read_arguments(file, text, at, dialect)
  local function computed()
    error(computed)
  end
  while true do
    local stop = python.argument_end(text, at)
      or problems.raise({ origin = { file = file.file, line = file.line }, message = "this decorator is never closed" })
    local parser = expression.parser(text, at, computed)
    if parser.position < stop then
      local position = parser.position
      local key = parser:keyword() or "name"
      local ok, node = false, nil ---@type boolean, any
      if DECISIVE[key] or DESCRIPTIVE[key] then
        ok, node = pcall(parser.expression, parser)
      elseif key == "is_sql" and parser:at("True") then
        file.default_kind = "VIEW" -- as for any other query
      end
      if not (ok and node.value == json.null) then
        local value = ok and parser.position == stop and restate(key, node, dialect) or nil
        file.properties[key] = value or DECISIVE[key] and "@python()" or not DESCRIPTIVE[key] and "" or nil
        file.lines[key] = file.properties[key] ~= "" and problems.line_at(text, position) or file.line
      end
    end
    if text:sub(stop, stop) ~= "," then
      return
    end
    at = stop + 1
  end
end

---@param text string
---@param path string # within the project
---@param display string # from the current directory
---@param dialect vlroute.Dialect
---@return vlroute.ModelFile[] # one for each decorator
function python.read(text, path, display, dialect)
  local alias = text:match("import[^\n]-%f[%w_]model%s+as%s+([%w_]+)")
  return tables.map(decorators:match(text), function(found)
    local name, at = found[1], found[2]
    if name ~= "model" and name ~= alias and not name:find("^sqlmesh.*%.model$") then
      return nil
    end
    local file = {
      path = path,
      file = display,
      line = problems.line_at(text, at),
      dialect = dialect,
      properties = {},
      lines = {},
      block_has_variables = true,
      default_kind = "FULL",
      digest = resolver.hash(text),
      obstacle = "it is a Python model",
    }
    read_arguments(file, text, at, dialect)
    return file
  end)
end

return python
