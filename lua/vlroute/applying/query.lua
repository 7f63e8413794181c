-- Points a model's query at the versioned tables of the models that it reads.
local dialects = require("vlroute.model.dialects")
local graph = require("vlroute.model.graph")
local relations = require("vlroute.model.relations")
local resolver = require("vlroute.native.resolver")
local sql = require("vlroute.native.sql")
local tables = require("vlroute.base.tables")

local SYSTEM_SCHEMAS = tables.words("information_schema pg_catalog")

---@class vlroute.Edit
---@field first integer
---@field last integer
---@field text string

---@class vlroute.Compiler
---@field snapshots table<string, vlroute.Snapshot>
---@field definitions vlroute.Definitions
---@field engine vlroute.Engine
---@field embedded table<string, string> # compiled, by model id
local Compiler = {}
Compiler.__index = Compiler

---Finds columns written as schema.table.column, whose table is about to lose that name.
---@param text string
---@param snapshot vlroute.Snapshot
---@param references vlroute.Reference[]
---@param renamed table<string, any> # by qualified key
---@return {first: integer, last: integer, key: string}[]
local function qualifiers(text, snapshot, references, renamed)
  local syntax, found, is_table = dialects.get(snapshot.dialect).syntax, {}, {}
  for _, reference in ipairs(references) do
    is_table[reference.first] = true
  end
  local tokens = assert(sql.tokens(text, syntax))
  for i, token in ipairs(tokens) do
    local starts_name = not is_table[token.first] and (i == 1 or tokens[i - 1].text ~= ".")
    for dot = i + 3, starts_name and i + 5 or 0, 2 do
      local is_prefix = tokens[dot] and tokens[dot].text == "." and tokens[i + 1].text == "."
      local key = is_prefix and resolver.parse(text:sub(token.first, tokens[dot - 1].last), syntax)
      if key and renamed[graph.qualify(snapshot, key)] then
        found[#found + 1] = { first = token.first, last = tokens[dot - 1].last, key = graph.qualify(snapshot, key) }
        break
      end
    end
  end
  return found
end

---An alias stands in for the name that a table loses. Two tables of one name need two, if columns tell them apart.
---@param renamed table<string, string> # aliases, by qualified key; changed in place
---@param used {key: string}[]
local function distinguish(renamed, used)
  local counts = {}
  for _, alias in pairs(renamed) do
    counts[alias] = (counts[alias] or 0) + 1
  end
  for _, qualifier in ipairs(used) do
    local alias = renamed[qualifier.key]
    renamed[qualifier.key] = (counts[alias] or 0) > 1 and alias .. "_" .. resolver.hash(qualifier.key):sub(1, 6)
      or alias
  end
end

---@param parent vlroute.Snapshot
---@return string
function Compiler:table_of(parent)
  if parent.table then
    return self.engine:name(assert(parent.source or parent.table))
  end
  self.embedded[parent.id] = self.embedded[parent.id] or ("(%s)"):format(self:compile(parent))
  return self.embedded[parent.id]
end

---A two-part name that is no model's gets the default catalog, since a view is read from other catalogs too.
---@param snapshot vlroute.Snapshot
---@param reference vlroute.Reference
---@param local_names table<string, true> # in `FROM t, t.items`, t is no schema
---@return boolean
local function lacks_catalog(snapshot, reference, local_names)
  local catalog, schema = resolver.split(reference.key)
  return snapshot.default_catalog ~= nil
    and not catalog
    and schema ~= nil
    and not SYSTEM_SCHEMAS[schema:lower()]
    and not local_names[schema]
end

---@param text string
---@param references vlroute.Reference[]
---@param dialect vlroute.Dialect
---@return table<string, true>
local function aliases_in(text, references, dialect)
  local names = {}
  for _, reference in ipairs(dialect.hyphen_names and references or {}) do
    local rest = text:match("^%s+[Aa][Ss]%s+()", reference.last + 1) or reference.last + 1
    names[reference.aliased and text:match("^%s*([%w_]+)", rest) or relations.from_key(reference.key).name] = true
  end
  return names
end

---@param snapshot vlroute.Snapshot
---@return string
function Compiler:compile(snapshot)
  local text, dialect = assert(assert(self.definitions:of(snapshot)).query), dialects.get(snapshot.dialect)
  local references, parents, renamed = assert(sql.references(text, dialect.syntax)), {}, {}
  for i, key in ipairs(snapshot.references or {}) do
    parents[key] = self.snapshots[snapshot.parents[i]]
  end
  for _, reference in ipairs(references) do
    if parents[reference.key] and not reference.aliased then
      renamed[graph.qualify(snapshot, reference.key)] = relations.from_key(reference.key).name
    end
  end
  local used = next(renamed) and qualifiers(text, snapshot, references, renamed) or {}
  distinguish(renamed, used)

  ---@type vlroute.Edit[]
  local edits = tables.map(used, function(qualifier)
    return { first = qualifier.first, last = qualifier.last, text = self.engine:quote(renamed[qualifier.key]) }
  end)
  local local_names = aliases_in(text, references, dialect)
  for _, reference in ipairs(references) do
    local parent, replacement = parents[reference.key], nil
    if parent then
      local alias = not reference.aliased
        and " AS " .. self.engine:quote(renamed[graph.qualify(snapshot, reference.key)])
      replacement = self:table_of(parent) .. (alias or "")
    elseif self.engine.facts.catalogs == "many" and lacks_catalog(snapshot, reference, local_names) then
      replacement = self.engine:quote(snapshot.default_catalog) .. "." .. text:sub(reference.first, reference.last)
    end
    edits[#edits + 1] = replacement and { first = reference.first, last = reference.last, text = replacement }
  end
  table.sort(edits, function(a, b)
    return a.first < b.first
  end)
  local pieces, from = {}, 1
  for _, edit in ipairs(edits) do
    pieces[#pieces + 1], from = text:sub(from, edit.first - 1) .. edit.text, edit.last + 1
  end
  return table.concat(pieces) .. text:sub(from)
end

---@param snapshot vlroute.Snapshot
---@param snapshots table<string, vlroute.Snapshot>
---@param definitions vlroute.Definitions
---@param engine vlroute.Engine
---@return string
return function(snapshot, snapshots, definitions, engine)
  local compiler = { snapshots = snapshots, definitions = definitions, engine = engine, embedded = {} }
  local query, columns = setmetatable(compiler, Compiler):compile(snapshot), assert(definitions:of(snapshot)).columns
  if not columns or not columns[1] or snapshot.kind ~= "FULL" then
    return query
  end
  local casts = tables.map(columns, function(column)
    return ("CAST(%s AS %s) AS %s"):format(engine:quote(column.name), column.type, engine:quote(column.name))
  end)
  return ("SELECT %s FROM (\n%s\n) AS %s"):format(table.concat(casts, ", "), query, engine:quote("declared"))
end
