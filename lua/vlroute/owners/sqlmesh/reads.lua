-- What the query of a model in SQLMesh's state reads. The state lists only the models among that, and keeps the query
-- as it was written, with its variables beside it.
local dialects = require("vlroute.model.dialects")
local models = require("vlroute.model.models")
local names = require("vlroute.owners.sqlmesh.names")
local resolver = require("vlroute.native.resolver")
local sql = require("vlroute.native.sql")
local tables = require("vlroute.base.tables")

---@param node table # of a snapshot
---@return string # its variables as Python prints them, its blueprint's last
local function variables_of(node)
  local kept = node.python_env or models.NONE
  local shared, own = kept.__sqlmesh__vars__, kept.__sqlmesh__blueprint__vars__
  return (shared and shared.payload or "") .. (own and own.payload or "")
end

---Puts in the variables that are plain text or names, since only those can be a part of a table's name.
---@param query string
---@param variables string
---@return string
local function with_variables(query, variables)
  local values = {}
  for name, value in variables:gsub("SqlValue%(sql=", ""):gmatch("'([%w_]+)': '([%w_.\"`%-]+)'") do
    values[name:lower()] = value
  end
  return (
    query:gsub("@({?)([%w_]+)(}?)", function(open, name, close)
      return #open == #close and values[name:lower()] or nil
    end)
  )
end

---Gives a model its `also_reads` and its `query_hash`.
---@param model vlroute.DeclaredModel # a draft that has its `references`
---@param node table # of its snapshot
return function(model, node)
  local query, variables = type(node.query) == "table" and node.query.sql or node.query, variables_of(node)
  local keys = tables.map(node.depends_on or models.NONE, names.key)
  if type(query) == "string" then
    model.query_hash = resolver.hash(model.kind, query, variables):sub(1, 16)
    local found =
      sql.references(variables == "" and query or with_variables(query, variables), dialects.get(model.dialect).syntax)
    for _, reference in ipairs(found or models.NONE) do
      keys[#keys + 1] = reference.key
    end
  end
  local parents, others = tables.set(model.references), {}
  for _, key in ipairs(keys) do
    local catalog, schema, name = resolver.split(key)
    local whole = resolver.key(catalog or node.default_catalog, schema, name)
    others[whole] = schema and not parents[whole] or nil
  end
  model.also_reads = next(others) and tables.keys(others)
end
