-- Names, as vlroute reads, folds and writes them. Scripts and policies both have this, as vlroute.resolver.
local dialects = require("vlroute.model.dialects")
local expect = require("vlroute.base.expect")
local native = require("vlroute.native.resolver")
local relations = require("vlroute.model.relations")

---@class vlroute.Resolver
local resolver = {}

---@param name any
---@return vlroute.Dialect
local function dialect_of(name)
  if type(name) ~= "string" then
    error("dialect should be a string, such as a model's `dialect`", 3)
  end
  local dialect, reason = dialects.find(name)
  return dialect or error(reason, 3)
end

---Reads a name as it is written in SQL, and folds its parts.
---@param text string
---@param dialect string
---@return vlroute.Relation?
---@return string? reason
function resolver.parse(text, dialect)
  expect("text", text, "string")
  local key, reason = native.parse(text, dialect_of(dialect).syntax)
  return key and relations.from_key(key), reason
end

---Folds one identifier, as a catalog in a config file is folded.
---@param identifier string
---@param dialect string
---@return string
function resolver.fold(identifier, dialect)
  expect("identifier", identifier, "string")
  return dialects.fold(dialect_of(dialect), identifier)
end

---Writes an identifier, or a whole relation, for SQL.
---@param name string|vlroute.Relation
---@param dialect string
---@return string
function resolver.quote(name, dialect)
  local rules, parts = dialect_of(dialect), {}
  if type(name) == "string" then
    return dialects.quote(rules, name)
  end
  expect("name", name, "table")
  for _, field in ipairs({ "catalog", "schema", "name" }) do
    expect(field, name[field], "string", true)
    if name[field] then
      table.insert(parts, dialects.quote(rules, name[field]))
    end
  end
  return table.concat(parts, ".")
end

---Writes text as a string in SQL.
---@param text string
---@param dialect string
---@return string
function resolver.literal(text, dialect)
  expect("text", text, "string")
  return dialects.literal(dialect_of(dialect), text)
end

---A relation's name for people to read. It is not SQL.
---@param relation {catalog: string?, schema: string?, name: string?}
---@return string
function resolver.show(relation)
  expect("relation", relation, "table")
  return relations.show(relation)
end

---Sanitises and lower-cases an environment's name, as every command does.
---@param name string
---@return string
function resolver.environment(name)
  expect("name", name, "string")
  return native.environment(name)
end

return resolver
