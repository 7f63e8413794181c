-- Turns dbt's nodes into models, and names the tables of a project that is read from its files.
-- A node has the shape that it has in manifest.json, wherever it came from.

---@class vlroute.DbtPolicy
local dbt = {}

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
  return is_enabled == true and (pointer.alias or node.name) or nil
end

---Makes a model of an enabled model, seed or snapshot. Its table stays where dbt put it, whatever name it is given.
---It has the node's columns, access, grants, group and `secure`, unless a hook returns others.
---@param node vlroute.DbtNode
---@param ctx vlroute.DbtContext
---@return vlroute.DbtModel|false # false leaves the node out
function dbt.import(node, ctx)
  if node.package_name ~= ctx.root_package then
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
  local is_own_source = node.resource_type == "source" and node.package_name == ctx.root_package
  return is_own_source and { catalog = node.database, schema = node.schema, name = node.alias }
end

---Stands for dbt's own generate_database_name.
---@param node vlroute.DbtNode
---@param ctx vlroute.DbtContext
---@return string? # nothing on an engine without catalogs
function dbt.database_name(node, ctx)
  return node.config.database and trim(node.config.database) or ctx.target.database
end

---Stands for dbt's own generate_schema_name.
---@param node vlroute.DbtNode
---@param ctx vlroute.DbtContext
---@return string
function dbt.schema_name(node, ctx)
  if node.config.schema then
    return ctx.target.schema .. "_" .. trim(node.config.schema)
  end
  return ctx.target.schema
end

---Stands for dbt's own generate_alias_name.
---@param node vlroute.DbtNode
---@return string
function dbt.alias_name(node)
  if node.config.alias and node.config.alias ~= "" then
    return trim(node.config.alias)
  elseif node.version and node.version ~= 0 then -- to Jinja, 0 is no version
    return node.name .. "_v" .. tostring(node.version):gsub("%.", "_")
  end
  return node.name
end

return dbt
