-- Reads dbt's manifest.json. Most of it is SQL, columns and macros, which are skipped without being decoded.
local files = require("vlroute.native.files")
local fs = require("vlroute.base.fs")
local is_name = require("vlroute.owners.dbt.importer").is_name
local layout = require("vlroute.owners.dbt.layout")
local models = require("vlroute.model.models")
local problems = require("vlroute.base.problems")
local provenance = require("vlroute.owners.dbt.provenance")
local read_json = require("vlroute.formats.json_file")
local tables = require("vlroute.base.tables")

local manifest = {}

local OLDEST, NEWEST = 10, 12
local ROUTED = tables.words("model seed snapshot")
local READ_BY_DBT = tables.words("sql py csv yml yaml")
local PARSE = "have `dbt parse` write it again"

local SOURCE = tables.words("database schema identifier package_name original_file_path")
-- What the bundled policy reads; a user's gets all but the bulk.
---@type table<string, any>
local NODE = tables.words([[resource_type package_name name database schema alias original_file_path tags description
  version latest_version]])
NODE.config = tables.words([[enabled materialized meta gateway virtual_layer_catalog latest_version_pointer quoting
  database schema alias target_database target_schema]])
local WHOLE_NODE = { ["*"] = true, raw_code = false, compiled_code = false, extra_ctes = false }

---@param path string
---@param message string
---@param help string
local function fail(path, message, help)
  problems.raise({ origin = { file = path }, message = message, help = help })
end

---@param path string
---@param only table
---@return table
local function decode(path, only)
  if not fs.is_file(path) then
    fail(path, "there is no such manifest", "run `dbt parse` or `dbt build` first, with --target-path for its folder")
  end
  local root = read_json(path, { only = only })
  local metadata = type(root) == "table" and root.metadata
  local schema = type(metadata) == "table" and tostring(metadata.dbt_schema_version) or ""
  local version = tonumber(schema:match("manifest/v(%d+)"))
  if not version then
    fail(path, "this is no dbt manifest", "name the manifest.json that `dbt parse` or `dbt build` wrote")
  elseif version < OLDEST or version > NEWEST then
    fail(
      path,
      ("this manifest has schema v%d, and vlroute reads v%d to v%d"):format(version, OLDEST, NEWEST),
      version < OLDEST and "write it with dbt 1.6 or later" or "upgrade vlroute, or let it read the project's files"
    )
  end
  return root
end

---@param path string
---@return string?
function manifest.project_name(path)
  return decode(path, { metadata = true }).metadata.project_name
end

---@param path string
---@param importer vlroute.DbtImporter
---@param report vlroute.Report
local function warn_if_stale(path, importer, report)
  local folder = importer.project.path
  local _, _, written = files.status(path)
  local all = layout.files(folder, importer.dbt.file, importer.scope)
  table.insert(all, 1, { path = "dbt_project.yml", extension = "yml" })
  for _, file in ipairs(all) do
    local displayed = fs.join(folder, file.path)
    local kind, _, modified = files.status(displayed)
    if kind and READ_BY_DBT[file.extension] and modified > written then
      return report:warn({
        origin = { file = path },
        message = ("this manifest is older than %s, so it may be stale"):format(displayed),
        help = PARSE,
      })
    end
  end
end

---A manifest does not name its target, but the results of the same run do.
---@param path string
---@param metadata table
---@return string?
local function target_in_results(path, metadata)
  local file = fs.join(fs.folder(path), "run_results.json")
  local only = { metadata = { invocation_id = true }, args = { target = true } }
  local results = fs.is_file(file) and problems.report():attempt(read_json, file, { only = only })
  if type(results) ~= "table" or type(results.metadata) ~= "table" or type(results.args) ~= "table" then
    return nil
  end
  local used = results.args.target
  return results.metadata.invocation_id == metadata.invocation_id and used and tostring(used) or nil
end

---@param path string
---@param metadata table
---@param nodes vlroute.DbtNode[]
---@param dbt vlroute.DbtProject
---@param report vlroute.Report
---@return string? # the name of the target that it was written for
local function find_target(path, metadata, nodes, dbt, report)
  local used = target_in_results(path, metadata)
  if used and dbt.target and used ~= dbt.target.name then
    report:warn({
      origin = { file = path },
      message = ("dbt wrote this manifest for target %q, not for %q"):format(used, dbt.target.name),
      help = "give each target its own --target-path",
    })
  end
  return used or provenance.guess_target(nodes, dbt.targets or {})
end

---Fills in what a node may leave out.
---@param node table
---@return boolean is_sound
local function complete(node)
  local config = node.config or {}
  if type(config) ~= "table" then
    return false
  end
  node.config = config
  node.tags = node.tags or models.NONE
  node.alias = node.alias or node.name
  node.database = node.database ~= "" and node.database or nil
  node.original_file_path = node.original_file_path or node.unique_id
  config.meta = config.meta or models.NONE
  config.materialized = config.materialized or (node.resource_type == "model" and "view" or node.resource_type)
  return is_name(node.schema)
    and is_name(node.alias)
    and is_name(config.materialized)
    and (node.database == nil or is_name(node.database))
    and type(node.original_file_path) == "string"
    and type(node.description or "") == "string"
    and type(config.meta) == "table"
    and type(node.tags) == "table"
end

---@param by_id table<string, any>
---@param keep fun(node: table): any
---@return table[] # in the order of their ids
local function select_nodes(by_id, keep)
  local ids = {}
  for id, node in pairs(by_id) do
    if type(node) == "table" and keep(node) then
      node.unique_id = tostring(id)
      ids[#ids + 1] = id
    end
  end
  table.sort(ids)
  return tables.map(ids, function(id)
    return by_id[id]
  end)
end

---@param path string
---@param importer vlroute.DbtImporter
---@param named any # by the manifest
local function settle_root(path, importer, named)
  local own = importer.dbt.name
  if own and type(named) == "string" and own ~= named then
    fail(path, ("this is the manifest of project %s, not of %s"):format(named, own), "name this project's manifest")
  elseif not own and type(named) ~= "string" then
    fail(path, "this manifest does not name its project", "run vlroute in the folder of its dbt_project.yml")
  end
  importer.ctx.root_package = own or named
end

---@param path string
---@param importer vlroute.DbtImporter
---@param report vlroute.Report
---@return vlroute.DbtNode[]
function manifest.read(path, importer, report)
  local fields = importer.is_overridden and WHOLE_NODE or NODE
  local root = decode(path, { metadata = true, nodes = { ["*"] = fields }, sources = { ["*"] = SOURCE } })
  if type(root.nodes) ~= "table" then
    fail(path, "this manifest has no nodes", PARSE)
  end
  settle_root(path, importer, root.metadata.project_name)
  warn_if_stale(path, importer, report)

  local nodes = select_nodes(root.nodes, function(node)
    return ROUTED[node.resource_type] and not (type(node.config) == "table" and node.config.enabled == false)
  end)
  for _, node in ipairs(nodes) do
    if not complete(node) then
      fail(path, ("the node %s lacks a name, or has a field of the wrong type"):format(node.unique_id), PARSE)
    end
  end
  importer.named_by = { target = find_target(path, root.metadata, nodes, importer.dbt, report) }
  local sources = select_nodes(type(root.sources) == "table" and root.sources or {}, function(source)
    source.resource_type = "source"
    source.alias = source.identifier
    return source.package_name == importer.ctx.root_package and complete(source)
  end)
  return tables.extend(nodes, sources)
end

return manifest
