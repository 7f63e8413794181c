-- Reads catalogs.yml, in both of its layouts, for what a model's `catalog_name` does to the name of its table.
local facts = require("vlroute.owners.dbt.facts")
local fs = require("vlroute.base.fs")
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local scopes = require("vlroute.owners.dbt.scope")
local tables = require("vlroute.base.tables")
local yaml = require("vlroute.formats.yaml")

---Its fields have the names that dbt's naming macros know them by.
---@class vlroute.DbtCatalog
---@field catalog_database string? # beats a model's `database`
---@field catalog_linked_database string? # on Snowflake: stands in for the target's
---@field catalog_linked_database_type string? # on Snowflake, "glue" puts the schema in lower case

local catalogs = {}

local NONE = {}

---The adapters whose rules these are, with the catalogs that each has built in. Others have macros of their own.
local BUILT_IN = {
  athena = tables.words("info_schema glue"),
  bigquery = tables.words("info_schema managed_iceberg"),
  snowflake = tables.words("info_schema snowflake"),
}

---The settings of a catalog that count for an adapter.
---@param catalog table
---@param adapter string
---@return table? # nil if dbt could not tell either
local function active_settings(catalog, adapter)
  if type(catalog.config) == "table" then
    local own = type(catalog.config[adapter]) == "table" and catalog.config[adapter] or {}
    local is_glue = adapter == "snowflake" and tostring(catalog.type):lower() == "glue"
    return tables.merge(own, { adapter_properties = { catalog_linked_database_type = is_glue and "glue" or nil } })
  end
  local integrations = type(catalog.write_integrations) == "table" and catalog.write_integrations or {}
  for _, integration in ipairs(integrations) do
    local active = catalog.active_write_integration
    if
      type(integration) == "table" and (active and integration.name == active or not active and not integrations[2])
    then
      return integration
    end
  end
end

---@param value any
---@return string?
local function text(value)
  return (type(value) == "string" or type(value) == "number") and value ~= "" and tostring(value) or nil
end

---@param entries vlroute.Node[]
---@param name string
---@param adapter string
---@param scope vlroute.Scope
---@return vlroute.DbtCatalog?
---@return string? # why only dbt can tell
local function find(entries, name, adapter, scope)
  local fold = adapter == "snowflake" and string.lower or tostring
  for _, entry in ipairs(entries) do
    if fold(tostring(entry:plain("name"))) == fold(name) then
      local catalog, fault = scopes.value(entry, scope)
      local settings = not fault and active_settings(catalog, adapter)
      if not settings then
        return nil,
          ("%s: %s"):format(problems.place(entry:origin()), fault and fault.template_fault or "it is incomplete")
      end
      local is_plain = adapter == "bigquery" and tostring(settings.catalog_type):lower() == "info_schema"
      local linked = type(settings.adapter_properties) == "table" and settings.adapter_properties or NONE
      return {
        catalog_database = not is_plain and text(settings.catalog_database) or nil,
        catalog_linked_database = text(linked.catalog_linked_database),
        catalog_linked_database_type = text(linked.catalog_linked_database_type),
      }
    end
  end
  return BUILT_IN[adapter][fold(name)] and {} or nil, "catalogs.yml does not have it"
end

---@param importer vlroute.DbtImporter
---@return fun(name: any): vlroute.DbtCatalog?, string? # empty without a name; or else why only dbt can tell
local function reader(importer)
  local adapter, dbt, entries = importer.ctx.target.type, importer.dbt, nil
  local scope = scopes.new(importer.env, dbt.variables, dbt.special, {})
  ---@param name string
  local function look_up(name)
    if not BUILT_IN[adapter] then
      return nil, ("vlroute does not know the catalogs of the adapter %s"):format(adapter)
    elseif not entries then
      local file = fs.join(importer.project.path, "catalogs.yml")
      local contents = importer.inputs:read(file)
      local written = contents and yaml.parse(contents, file, { as_dbt = true }):get("catalogs")
      entries = written and written.type == "list" and written.children or {}
    end
    return find(entries, name, adapter, scope)
  end
  return function(written)
    local name = text(written)
    if not name then
      return NONE
    end
    local catalog, cause = look_up(name)
    return catalog, not catalog and "only dbt can tell which database this catalog_name stands for: " .. cause or nil
  end
end

---What dbt's own macro calls a part of the name of a node with a catalog.
---@param part string
---@param node vlroute.DbtNode
---@param ctx vlroute.DbtContext
---@return string? # nil if the catalog makes no difference
local function name_in_catalog(part, node, ctx)
  local catalog, config = ctx.catalog_of(node), node.config
  if part == "database" then
    local name = catalog.catalog_database or config.database or catalog.catalog_linked_database or ctx.target.database
    return (name or ""):match("^%s*(.-)%s*$")
  elseif catalog.catalog_linked_database_type == "glue" then
    local custom = config.schema and "_" .. config.schema:match("^%s*(.-)%s*$") or ""
    return resolver.fold(ctx.target.schema .. custom, "lower")
  end
end

---Has catalogs count wherever the project leaves a name to dbt's own macro.
---@param importer vlroute.DbtImporter # whose `ctx` can run the project's macros
function catalogs.follow(importer)
  local ctx = importer.ctx
  local by_macro = assert(ctx.name_by_macro)
  importer.find_catalog = reader(importer)
  function ctx.catalog_of(node)
    local catalog, why = importer.find_catalog(node.config.catalog_name)
    return catalog or problems.raise(facts.doubt(importer:origin(node, "catalog_name"), assert(why)))
  end
  function ctx.name_by_macro(part, node)
    local name, reason, origin = by_macro(part, node)
    local counts = part == "database" or part == "schema" and ctx.target.type == "snowflake"
    if name or not (counts and node.config.catalog_name) then
      return name, reason, origin
    end
    return name_in_catalog(part, node, ctx), "its catalog_name", importer:origin(node, "catalog_name")
  end
end

return catalogs
