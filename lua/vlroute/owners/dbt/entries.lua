-- Makes the nodes that a dbt property file defines by itself: sources and exposures.
local Config = require("vlroute.owners.dbt.config")
local Node = require("vlroute.formats.node")
local details = require("vlroute.owners.dbt.details")
local facts = require("vlroute.owners.dbt.facts")
local models = require("vlroute.model.models")
local problems = require("vlroute.base.problems")
local properties = require("vlroute.owners.dbt.properties")
local scopes = require("vlroute.owners.dbt.scope")
local tables = require("vlroute.base.tables")
local unknown = require("vlroute.model.unknown")

local entries = {}

---An entry with where it stands.
---@class vlroute.DbtEntry
---@field node vlroute.Node
---@field file vlroute.DbtFile

---@param reader vlroute.DbtReader
---@param type string
---@param file vlroute.DbtFile
---@param names string[] # the end of its id and of its fqn
---@param written vlroute.Node[] # the entries that configure it, from the weakest
---@return table node
---@return vlroute.DbtConfig
local function begin(reader, type, file, names, written)
  local package, own = reader.package, {}
  for _, entry in ipairs(written) do
    own[#own + 1] = entry:get("tags") and Config.setting("tags", assert(entry:get("tags")), package.scope)
    tables.extend(own, properties.settings(entry, package.scope))
  end
  local fqn = reader:fqn(file, table.unpack(names))
  local config = reader:config(type, fqn, own)
  local values = config.values
  values.enabled, values.tags = values.enabled ~= false, tables.distinct(values.tags)
  return {
    unique_id = table.concat(tables.join({ type, package.name }, names), "."),
    resource_type = type,
    package_name = package.name,
    name = names[#names],
    fqn = fqn,
    original_file_path = file.path,
    config = values,
    tags = values.tags,
    meta = values.meta,
  },
    config
end

---@param node table
---@param field string
---@param written vlroute.Node?
---@param describe vlroute.DbtDescribe
local function add_text(node, field, written, describe)
  local text, cause = describe(written)
  node[field] = text or ""
  if cause then
    unknown.mark(node, field, facts.doubt(assert(written):origin(), cause))
  end
end

---@param reader vlroute.DbtReader
---@param source vlroute.DbtEntry
---@param entry vlroute.Node # of one of its tables
---@return vlroute.DbtNode?
local function read_table(reader, source, entry)
  local scope, written = reader.package.scope, source.node
  local names = { properties.name(written, scope), properties.name(entry, scope) }
  local node, config = begin(reader, "source", source.file, names, { written, entry })
  if not node.config.enabled then
    return nil
  end
  node.database = properties.text(written, "database", scope) or reader.importer.ctx.target.database
  node.schema = properties.text(written, "schema", scope) or names[1]
  node.identifier = properties.text(entry, "identifier", scope) or names[2]
  node.source_name, node.alias, node.path = names[1], node.identifier, source.file.path
  for _, part in ipairs({ "database", "schema", "identifier" }) do
    if node[part] and not reader.importer.is_name(node[part]) then
      problems.raise({
        origin = (entry:get(part) or written:get(part) or entry):origin(),
        message = ("the %s of %s is no usable name"):format(part, node.unique_id),
        help = "write it on one line",
      })
    end
  end
  if reader.importer.has_hooks then
    add_text(node, "description", entry:get("description"), reader.describe)
    add_text(node, "source_description", written:get("description"), reader.describe)
    add_text(node, "loader", written:get("loader"), reader.describe)
    for _, field in ipairs({ "quoting", "source_meta" }) do
      unknown.mark(node, field, details.ONLY_DBT)
    end
    for _, key in ipairs({ "freshness", "loaded_at_field", "loaded_at_query" }) do
      unknown.mark(node.config, key, details.ONLY_DBT)
    end
  end
  details.add(node, { entry = entry }, config, reader)
  return node
end

---The root project may amend a package's source, with an entry of the same name that has `overrides`.
---@param source vlroute.Node
---@param over vlroute.Node
---@return vlroute.Node
local function amended(source, over)
  ---@param base vlroute.Node
  ---@param top vlroute.Node?
  local function replace_keys(base, top)
    local merged = base:merge(Node.new("map", base))
    for key, child in (top or base):entries() do
      merged:put(key, child:get() or merged.children[key] or child)
    end
    return merged
  end
  local by_name, list, merged = {}, Node.new("list", source), replace_keys(source, over)
  for _, entry in ipairs(properties.list(over, "tables")) do
    by_name[entry:plain("name") or ""] = entry
  end
  for i, entry in ipairs(properties.list(source, "tables")) do
    list:put(i, replace_keys(entry, by_name[entry:plain("name")]))
  end
  merged:put("tables", list)
  return merged
end

---No source is ever routed, so one that cannot be evaluated is left out, with a warning.
---@param reader vlroute.DbtReader
---@param overrides vlroute.DbtEntry[] # the root project's
---@param report vlroute.Report
---@return vlroute.DbtNode[]
function entries.sources(reader, overrides, report)
  local nodes = {}
  ---@param work function
  local function attempt(work, ...)
    local result, fault = problems.try(work, ...)
    if fault then
      report:warn({ origin = fault.origin, message = "a source is left out: " .. fault.message, help = fault.help })
    end
    return result
  end
  for _, source in ipairs(reader.sources) do
    for _, over in ipairs(overrides) do
      if
        over.node:plain("overrides") == reader.package.name and over.node:plain("name") == source.node:plain("name")
      then
        source = { node = attempt(amended, source.node, over.node) or source.node, file = source.file }
      end
    end
    for _, entry in ipairs(attempt(properties.list, source.node, "tables") or models.NONE) do
      nodes[#nodes + 1] = attempt(read_table, reader, source, entry)
    end
  end
  return nodes
end

---@param reader vlroute.DbtReader
---@param exposure vlroute.DbtEntry
---@return vlroute.DbtNode?
---@return vlroute.DbtCalls[]? # what it depends on
function entries.exposure(reader, exposure)
  local entry, scope = exposure.node, reader.package.scope
  local name, fault = problems.try(properties.name, entry, scope)
  local node, config = begin(reader, "exposure", exposure.file, { name or "?" }, { entry })
  if not node.config.enabled then
    return nil
  end
  local enabled, depends_on = config.doubts.enabled, entry:get("depends_on")
  node.path = exposure.file.inner
  node.parents_doubt = fault or enabled and facts.doubt(enabled.origin, enabled.doubt)
  for _, field in ipairs({ "type", "owner", "url", "maturity", "label" }) do
    local value, doubt = scopes.value(entry:get(field), scope)
    node[field] = value
    if doubt then
      unknown.mark(node, field, facts.doubt(entry:origin(), doubt.template_fault))
      node.parents_doubt = node.parents_doubt or field ~= "label" and node.unknown[field] or nil
    end
  end
  add_text(node, "description", entry:get("description"), reader.describe)
  details.add(node, {}, config, reader)
  local lines = depends_on and (depends_on.type == "list" and depends_on.children or { depends_on })
  return node, tables.map(lines or models.NONE, function(line)
    return reader:calls_of_yaml(line)
  end)
end

return entries
