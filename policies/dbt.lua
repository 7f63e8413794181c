-- Turns dbt's nodes into models, and names the tables of a project that is read from its files.
-- A node has the shape that it has in manifest.json, wherever it came from.

---@class vlroute.DbtPolicy
local dbt = {}

-- Materializations of well-known packages and adapters that make no table or view.
local NO_TABLE = {
  model = true,
  ["function"] = true,
  udf = true,
  user_defined_function = true,
  procedure = true,
  stored_procedure = true,
  cortex_agent = true,
  cortex_search_service = true,
  sink = true,
}

---@param text any
---@return string
local function trim(text)
  return (tostring(text):match("^%s*(.-)%s*$"))
end

---@param list string[]
---@return table<string, true>
local function set_of(list)
  local set = {}
  for _, item in ipairs(list) do
    set[item] = true
  end
  return set
end

---What the project's own macro calls a part of the node's name. Nothing, if the project leaves that to dbt's.
---@param part "database"|"schema"|"alias"|"pointer"
---@param node vlroute.DbtNode
---@param ctx vlroute.DbtContext
---@return string? name
---@return string? reason
---@return vlroute.Origin? origin
local function by_macro(part, node, ctx)
  if ctx.name_by_macro then
    return ctx.name_by_macro(part, node)
  end
end

---The name under which the latest version of a model is published as well, if the project asks for one.
---@param node vlroute.DbtNode
---@param ctx vlroute.DbtContext
---@return string?
local function pointer_of(node, ctx)
  if node.version == nil or tostring(node.version) ~= tostring(node.latest_version) then
    return nil
  end
  local pointer = node.config.latest_version_pointer
  if type(pointer) ~= "table" then
    pointer = { enabled = pointer }
  end
  local is_enabled = pointer.enabled
  if is_enabled == nil then
    is_enabled = ctx.flags.latest_version_pointer_enabled_by_default
  end
  local alias = type(pointer.alias) == "string" and trim(pointer.alias) or pointer.alias
  return is_enabled == true and (by_macro("pointer", node, ctx) or alias ~= "" and alias or node.name) or nil
end

---Names the packages whose nodes are taken in, besides the root project's.
---@return string[]
function dbt.packages()
  return {}
end

---Does dbt build something for this node that a plain SELECT can read? If so, `import` is asked about it, whatever its
---resource type. A model without a table is listed, and gets no view.
---@param node vlroute.DbtNode
---@return boolean
function dbt.has_table(node)
  local type = node.resource_type
  return (type == "model" or type == "seed" or type == "snapshot") and not NO_TABLE[node.config.materialized]
end

---@param node vlroute.DbtNode
---@param ctx vlroute.DbtContext
---@return boolean
local function is_taken_in(node, ctx)
  return node.package_name == ctx.root_package or (ctx.packages or {})[node.package_name] == true
end

---Makes a model of an enabled model, seed or snapshot. Its table stays where dbt put it, whatever name it is given.
---It has the node's columns, access, grants, contract and the like, unless a hook returns others.
---@param node vlroute.DbtNode
---@param ctx vlroute.DbtContext
---@return vlroute.DbtModel|false # false leaves the node out
function dbt.import(node, ctx)
  if not is_taken_in(node, ctx) then
    return false
  end
  local meta = node.config.meta
  return {
    catalog = node.database,
    schema = node.schema,
    name = node.alias,
    kind = node.config.materialized,
    gateway = meta.gateway,
    owner = type(meta.owner) == "string" and meta.owner or nil,
    description = node.description ~= "" and node.description or nil,
    meta = meta,
    tags = set_of(node.tags),
    pointer = pointer_of(node, ctx),
  }
end

---Decides about any other node: a source, a test, an exposure and so on. It may stand for a table that models read.
---Such a table is listed as a source, and never gets a view.
---@param node vlroute.DbtNode
---@param ctx vlroute.DbtContext
---@return vlroute.DbtModel|false # false leaves the node out
function dbt.import_other(node, ctx)
  local is_listed = node.resource_type == "source" and is_taken_in(node, ctx)
  return is_listed and { catalog = node.database, schema = node.schema, name = node.alias }
end

---Runs the project's own generate_database_name, or else does what dbt's does.
---@param node vlroute.DbtNode
---@param ctx vlroute.DbtContext
---@return string? # nothing, or an empty text, on an engine without catalogs
---@return string? reason
---@return vlroute.Origin? origin
function dbt.database_name(node, ctx)
  local name, reason, origin = by_macro("database", node, ctx)
  if name then
    return name, reason, origin
  end
  return node.config.database and trim(node.config.database) or ctx.target.database
end

---Runs the project's own generate_schema_name, or else does what dbt's does.
---@param node vlroute.DbtNode
---@param ctx vlroute.DbtContext
---@return string
---@return string? reason
---@return vlroute.Origin? origin
function dbt.schema_name(node, ctx)
  local name, reason, origin = by_macro("schema", node, ctx)
  if name then
    return name, reason, origin
  elseif node.config.schema then
    return ctx.target.schema .. "_" .. trim(node.config.schema)
  end
  return ctx.target.schema
end

---Runs the project's own generate_alias_name, or else does what dbt's does.
---@param node vlroute.DbtNode
---@param ctx vlroute.DbtContext
---@return string
---@return string? reason
---@return vlroute.Origin? origin
function dbt.alias_name(node, ctx)
  local name, reason, origin = by_macro("alias", node, ctx)
  if name then
    return name, reason, origin
  elseif node.config.alias and node.config.alias ~= "" then
    return trim(node.config.alias)
  elseif node.version and node.version ~= 0 then -- to Jinja, 0 is no version
    return node.name .. "_v" .. tostring(node.version):gsub("%.", "_")
  end
  return node.name
end

return dbt
