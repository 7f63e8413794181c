-- A relation is a table's or a view's name, in parts that are unquoted and already folded.
local resolver = require("vlroute.native.resolver")

local relations = {}

---@class vlroute.Relation
---@field catalog string?
---@field schema string?
---@field name string

---Just the three parts of anything that has them.
---@param source {catalog: string?, schema: string?, name: string?}?
---@return vlroute.Relation
function relations.of(source)
  return source and { catalog = source.catalog, schema = source.schema, name = source.name } --[[@as vlroute.Relation]]
end

---@param key string
---@return vlroute.Relation
function relations.from_key(key)
  local catalog, schema, name = resolver.split(key)
  return { catalog = catalog, schema = schema, name = name }
end

---@param relation vlroute.Relation
---@param case vlroute.Case? # how the engine compares names; exactly, by default
---@return string
function relations.key(relation, case)
  return resolver.key(relation.catalog, relation.schema, relation.name, case)
end

---@param part string?
---@param more string? # what follows it
---@return string?
local function before(part, more)
  if not part then
    return more
  elseif not part:find('^[^%s."]*$') then
    part = '"' .. part:gsub('"', '""') .. '"'
  end
  return more and part .. "." .. more or part
end

---A name for people to read. It is not SQL.
---@param relation {catalog: string?, schema: string?, name: string?}
---@return string
function relations.show(relation)
  return before(relation.catalog, before(relation.schema, before(relation.name))) or ""
end

return relations
