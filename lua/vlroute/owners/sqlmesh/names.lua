-- The names that SQLMesh gives a model's tables and its view.
local checksums = require("vlroute.native.codes")
local dialects = require("vlroute.model.dialects")
local models = require("vlroute.model.models")
local relations = require("vlroute.model.relations")
local resolver = require("vlroute.native.resolver")

local names = {}

local AS_WRITTEN = dialects.get("duckdb,normalization_strategy=case_sensitive").syntax

---State's names are quoted, and folded already.
---@param text string
---@return string? key
function names.key(text)
  return (resolver.parse(text, AS_WRITTEN))
end

---@param part string
---@return string # with one _ for each character that is not plain
local function sanitized(part)
  return (part:gsub("[^%w_][\128-\191]*", "_"))
end

---@param part string
---@return string
local function as_sql(part)
  return part:find("^[%a_][%w_\128-\255]*$") and part or '"' .. part:gsub('"', '""') .. '"'
end

---@alias vlroute.TableNamer fun(model: vlroute.Relation, version: string, suffix: string, schema: string?): string

---@type table<string, vlroute.TableNamer>
local CONVENTIONS = {}

function CONVENTIONS.table_only(model, version, suffix)
  return sanitized(model.name) .. "__" .. version .. suffix
end

function CONVENTIONS.schema_and_table(model, version, suffix)
  return (model.schema and sanitized(model.schema) .. "__" or "") .. CONVENTIONS.table_only(model, version, suffix)
end

function CONVENTIONS.hash_md5(model, version, suffix, schema)
  local plain = as_sql(schema) .. "." .. as_sql(CONVENTIONS.schema_and_table(model, version, suffix))
  return "sqlmesh_md5__" .. checksums.md5(model.catalog and as_sql(model.catalog) .. "." .. plain or plain) .. suffix
end

---@param entry vlroute.SqlmeshEntry
---@param model vlroute.Relation # its name
---@param is_main boolean # else the table is the one for previews in development
---@return vlroute.Relation? # nil under a naming convention that vlroute does not know
function names.table(entry, model, is_main)
  if is_main and entry.virtual_environment_mode == "dev_only" then
    return relations.of(model)
  end
  local namer = CONVENTIONS[entry.table_naming_convention or "schema_and_table"]
  local override = entry.base_table_name_override and names.key(entry.base_table_name_override)
  local base = override and relations.from_key(override) or relations.of(model)
  base.catalog = base.catalog or model.catalog
  local version = is_main and entry.version or entry.dev_version or entry.version
  local suffix = is_main and "" or "__" .. (entry.dev_table_suffix or "dev")
  local schema = entry.physical_schema
  return namer and { catalog = base.catalog, schema = schema, name = namer(base, version, suffix, schema) }
end

---The catalog that SQLMesh's environment_catalog_mapping gave the environment, if any.
---@param environment vlroute.SqlmeshEnvironment
---@param dialect vlroute.Dialect # the engine's
---@return string?
function names.mapped_catalog(environment, dialect)
  local catalog = environment.catalog_name_override
  if not catalog or catalog == "" or (environment.suffix_target == "catalog" and environment.name ~= "prod") then
    return nil
  end
  return environment.normalize_name == false and catalog or dialects.fold(dialect, catalog)
end

---@param model vlroute.Relation
---@param environment vlroute.SqlmeshEnvironment
---@param dialect vlroute.Dialect # the engine's
---@return vlroute.Relation
function names.view(model, environment, dialect)
  local view = relations.of(model)
  view.catalog = names.mapped_catalog(environment, dialect) or model.catalog
  local target = environment.name ~= "prod" and (environment.suffix_target or "schema")
  local rule = {
    suffixed = (view.catalog or target ~= "catalog") and models.SUFFIXED_PARTS[target] or nil,
    syntax = environment.normalize_name ~= false and dialect.syntax or nil,
  }
  resolver.name_views({ view }, { rule }, environment.name)
  return view
end

return names
