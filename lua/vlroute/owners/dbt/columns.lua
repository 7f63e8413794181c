-- Reads the columns of an entry in a dbt property file, into the shape that they have in a manifest.
local facts = require("vlroute.owners.dbt.facts")
local manifest_fields = require("vlroute.owners.dbt.manifest_fields")
local models = require("vlroute.model.models")
local scopes = require("vlroute.owners.dbt.scope")
local tables = require("vlroute.base.tables")
local unknown = require("vlroute.model.unknown")

local columns = {}

local SETTINGS = { "tags", "meta" }
local NOT_COPIED = tables.words("name description tags meta config tests data_tests")
local RESHAPED = tables.words("dimension entity") -- dbt fills these in

---Adds what only a hook of policies/dbt.lua can see: the type, the constraints, and any key of an adapter's.
---@param column table
---@param entry vlroute.Node
---@param scope vlroute.Scope
local function add_the_rest(column, entry, scope)
  column.constraints, column.config = models.NONE, { meta = column.meta, tags = column.tags }
  for key, child in entry:entries() do
    if not NOT_COPIED[key] then
      local value, fault = scopes.value(child, scope)
      column[key] = value
      if key == "constraints" then
        column[key] = manifest_fields.constraints(value)
      end
      if fault or RESHAPED[key] then
        local reason = fault and facts.doubt(child:origin(), fault.template_fault)
        unknown.mark(column, key, reason or manifest_fields.ONLY_DBT)
      end
    end
  end
  local reason = column.unknown and (column.unknown.tags or column.unknown.meta)
  if reason then
    unknown.mark(column, "config", reason)
  end
  unknown.mark(column, "doc_blocks", manifest_fields.ONLY_DBT)
end

---@param entry vlroute.Node
---@param name string
---@param reader vlroute.DbtReader
---@return table
local function read_column(entry, name, reader)
  local scope, description = reader.package.scope, entry:text_at("description") or ""
  local column = { name = name, description = description, tags = models.NONE, meta = models.NONE }
  if description:find("{", 1, true) then
    local rendered, cause = reader.describe(entry.children.description)
    column.description = rendered or ""
    if cause then
      unknown.mark(column, "description", facts.doubt(entry.children.description:origin(), cause))
    end
  end
  local has_settings = entry:text_at("config") or entry:text_at("tags") or entry:text_at("meta")
  for _, key in ipairs(has_settings and SETTINGS or models.NONE) do
    local config = entry:get("config")
    local own, fault = scopes.value(entry:get(key), scope)
    local configured, other_fault = scopes.value(entry:get("config", key), scope)
    local cause = (fault or other_fault or models.NONE).template_fault
      or config and config.type ~= "map" and "config should be a map"
      or key == "meta"
        and (type(own or {}) ~= "table" or type(configured or {}) ~= "table")
        and "meta should be a map"
    if cause then
      unknown.mark(column, key, facts.doubt(entry:origin(), cause))
    else
      column[key] = key == "meta" and tables.merge(own, configured)
        or manifest_fields.distinct(tables.join(tables.one_or_many(own), tables.one_or_many(configured)))
    end
  end
  if reader.importer.has_hooks then
    add_the_rest(column, entry, scope)
  end
  return column
end

---@param rule table # a version's `include` and `exclude`
---@param name string
---@return boolean
local function is_included(rule, name)
  local include = rule.include or "*"
  local is_named = include == "*" or include == "all" or tables.set(tables.one_or_many(include))[name]
  return is_named and not tables.set(tables.one_or_many(rule.exclude))[name] or false
end

---@param found table<string, table>
---@param list vlroute.Node?
---@param reader vlroute.DbtReader
---@return vlroute.Problem? # why the names are unknown
local function add(found, list, reader)
  if list and list.type ~= "list" then
    return facts.doubt(list:origin(), "columns should be a list")
  end
  for _, entry in ipairs(list and list.children or models.NONE) do
    local name, fault = entry:text_at("name"), nil
    if name == "" then -- unless it is a map or a list
      name = entry.children.name.text
    elseif name and name:find("{", 1, true) then
      name, fault = scopes.value(entry.children.name, reader.package.scope)
    end
    if name then
      found[tostring(name)] = read_column(entry, tostring(name), reader)
    elseif not entry:get("include") then
      return facts.doubt(entry:origin(), fault and fault.template_fault or "a column has no name")
    end
  end
end

---@param entry vlroute.Node # of a model, seed, snapshot or source's table
---@param version vlroute.Node? # which chooses among the model's columns, and adds its own
---@param reader vlroute.DbtReader
---@return table<string, table>? # by name
---@return vlroute.Problem? # else, why they are unknown
function columns.read(entry, version, reader)
  local found, own = {}, version and version:get("columns")
  local doubt = add(found, entry:get("columns"), reader)
  for _, item in ipairs(own and own.children or models.NONE) do
    local rule, fault = scopes.value(item:get("include") and item, reader.package.scope)
    doubt = doubt or fault and facts.doubt(item:origin(), fault.template_fault)
    for name in pairs(rule and found or models.NONE) do
      found[name] = is_included(rule, name) and found[name] or nil
    end
  end
  doubt = doubt or add(found, own, reader)
  return not doubt and found or nil, doubt
end

return columns
