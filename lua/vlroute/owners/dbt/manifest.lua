-- Reads dbt's manifest.json. A user's hook gets whole nodes. Without one, most of the file is skipped undecoded.
local Importer = require("vlroute.owners.dbt.importer")
local facts = require("vlroute.owners.dbt.facts")
local files = require("vlroute.native.files")
local fs = require("vlroute.base.fs")
local layout = require("vlroute.owners.dbt.layout")
local json = require("vlroute.native.json")
local models = require("vlroute.model.models")
local pointers = require("vlroute.owners.dbt.pointers")
local problems = require("vlroute.base.problems")
local provenance = require("vlroute.owners.dbt.provenance")
local read_json = require("vlroute.formats.json_file")
local tables = require("vlroute.base.tables")

local manifest = {}

local ROUTED, is_name = Importer.ROUTED, Importer.is_name

local OLDEST, NEWEST = 10, 12
local READ_BY_DBT = tables.words("sql py csv yml yaml")
local PARSE = "have `dbt parse` write it again"

-- Any other section holds nodes, also one that a later dbt adds.
local WITHOUT_NODES = tables.words("metadata groups macros docs disabled selectors parent_map child_map group_map")

-- All that vlroute and the bundled policy read.
local SOURCE = tables.words("resource_type package_name database schema identifier original_file_path")
---@type table<string, any>
local NODE = tables.words([[resource_type package_name name database schema alias original_file_path tags description
  version latest_version access group]])
NODE.checksum, NODE.depends_on = { checksum = true }, { nodes = true }
NODE.config = tables.words([[enabled materialized meta gateway virtual_layer_catalog latest_version_pointer quoting
  database schema alias target_database target_schema access group grants secure]])
local COLUMN = { description = true, tags = true, meta = true, config = { tags = true, meta = true } }
---@type table<string, any>
local EXPOSURE = tables.words("resource_type package_name name type owner url maturity")
EXPOSURE.depends_on, EXPOSURE.config = NODE.depends_on, { enabled = true }
local GROUPS = { ["*"] = { name = true, owner = true } }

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
  local _, _, written = files.status(path)
  local all = layout.files(importer.project.path, importer.dbt.file, importer.scope, nil, importer.has_jinja_extensions)
  table.insert(all, 1, { file = importer.dbt.file.file, extension = "yml" })
  for _, file in ipairs(all) do
    local kind, _, modified = files.status(file.file)
    if kind and READ_BY_DBT[file.extension] and modified > written then
      return report:warn({
        origin = { file = path },
        message = ("this manifest is older than %s, so it may be stale"):format(file.file),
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
  local results = fs.is_file(file) and problems.try(read_json, file, { only = only })
  if type(results) ~= "table" or type(results.metadata) ~= "table" or type(results.args) ~= "table" then
    return nil
  end
  local used = results.args.target
  return results.metadata.invocation_id == metadata.invocation_id and used and tostring(used) or nil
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
  node.alias = node.resource_type == "source" and node.identifier or node.alias or node.name
  if node.alias == "" and config.materialized == "ephemeral" then -- it has no table, so dbt does not mind
    node.alias = node.name
  end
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

---Why dbt could not build a node's table under the name that it gave it.
---@param node table
---@param path string
---@return vlroute.Problem?
local function unusable_name(node, path)
  for _, part in ipairs({ "database", "schema", "alias" }) do
    if type(node[part]) == "string" and not is_name(node[part]) then
      local message = "the %s of %s is no usable name: %s"
      return {
        origin = { file = path },
        message = message:format(part, node.unique_id, json.encode(node[part])),
        help = "have its config and the naming macros give one line of text; `{%-` and `-%}` remove line breaks",
      }
    end
  end
end

---@param root table
---@param wants_all boolean # or none of those in `nodes` that the bundled policy leaves out
---@return table[] # the enabled ones, in the order of their ids
local function nodes_of(root, wants_all)
  local by_id = {}
  for section, held in pairs(root) do
    for id, node in pairs(not WITHOUT_NODES[section] and type(held) == "table" and held or {}) do
      local resource_type = type(node) == "table" and node.resource_type
      local is_wanted = resource_type and (wants_all or section ~= "nodes" or ROUTED[resource_type])
      if is_wanted and not (type(node.config) == "table" and node.config.enabled == false) then
        node.unique_id = tostring(id)
        by_id[node.unique_id] = node
      end
    end
  end
  return tables.values(by_id)
end

---@param path string
---@param importer vlroute.DbtImporter
---@param named any # by the manifest
local function find_root_package(path, importer, named)
  local own = importer.dbt.name
  if own and type(named) == "string" and own ~= named then
    fail(path, ("this is the manifest of project %s, not of %s"):format(named, own), "name this project's manifest")
  elseif not own and type(named) ~= "string" then
    fail(path, "this manifest does not name its project", "run vlroute in the folder of its dbt_project.yml")
  end
  importer.ctx.root_package = own or named
end

---@param nodes vlroute.DbtNode[]
---@param importer vlroute.DbtImporter
---@param report vlroute.Report
local function warn_of_packages(nodes, importer, report)
  local unseen = tables.merge(importer.ctx.packages)
  for _, node in ipairs(next(unseen) and nodes or {}) do
    unseen[tostring(node.package_name)] = nil
  end
  for name in tables.sorted(unseen) do
    report:warn({
      origin = importer.packages_origin,
      message = ("the hook packages names %s, of which the manifest has no node"):format(name),
      help = "use the `name` in the package's dbt_project.yml",
    })
  end
end

---@param importer vlroute.DbtImporter
---@param wants_all boolean
---@return table # the parts of a manifest that are worth decoding
local function wanted_parts(importer, wants_all)
  local parts = { metadata = true, groups = GROUPS, macros = { ["*"] = {} } }
  if wants_all then
    for section in pairs(WITHOUT_NODES) do
      parts[section] = parts[section] or {}
    end
    return tables.merge(parts, { ["*"] = true })
  elseif importer.wants_only_routes then
    return tables.merge(parts, { nodes = { ["*"] = NODE }, sources = { ["*"] = SOURCE } })
  end
  local columns = { columns = { ["*"] = COLUMN } }
  local node = tables.merge(NODE, columns, { deprecation_date = true })
  node.config = tables.merge(NODE.config, { contract = { enforced = true } })
  return tables.merge(parts, {
    nodes = importer.overridden.import or { ["*"] = node },
    sources = { ["*"] = tables.merge(SOURCE, columns) },
    exposures = { ["*"] = EXPOSURE },
    functions = { ["*"] = { resource_type = true, package_name = true, depends_on = NODE.depends_on } },
  })
end

---@param path string
---@param importer vlroute.DbtImporter
---@param report vlroute.Report
---@return vlroute.DbtNode[]
function manifest.read(path, importer, report)
  local wants_all = importer.overridden.import_other or importer.overridden.has_table
  local root = decode(path, wanted_parts(importer, wants_all))
  if type(root.nodes) ~= "table" then
    fail(path, "this manifest has no nodes", PARSE)
  end
  find_root_package(path, importer, root.metadata.project_name)
  pointers.set_default(importer.ctx.flags, root.metadata.dbt_version, importer.config.env)
  pointers.follow_macro(importer, root.macros, path)
  importer:choose_packages()
  warn_if_stale(path, importer, report)
  for _, group in pairs(type(root.groups) == "table" and root.groups or {}) do
    if type(group) == "table" then
      importer.groups[tostring(group.name)] = { owner = facts.owner(group.owner) }
    end
  end

  local routed = {}
  local nodes = tables.filter(nodes_of(root, wants_all), function(node)
    local is_sound = complete(node)
    local problem = not is_sound and unusable_name(node, path)
    if not ROUTED[node.resource_type] then
      if problem and node.resource_type == "source" then
        report:warn(tables.merge(problem, { message = "a source is left out: " .. problem.message }))
      end
      return is_sound or node.resource_type ~= "source" -- an exposure, say, has no table to name
    elseif problem then
      problems.raise(problem)
    elseif not is_sound then
      fail(path, ("the node %s lacks a name, or has a field of the wrong type"):format(node.unique_id), PARSE)
    end
    routed[#routed + 1] = node
    return true
  end)
  local used, own = target_in_results(path, root.metadata), importer.dbt.target
  if used and own and used ~= own.name then
    report:warn({
      origin = { file = path },
      message = ("dbt wrote this manifest for target %q, not for %q"):format(used, own.name),
      help = "give each target its own --target-path",
    })
  end
  importer.read_from = "manifest"
  importer.named_by = { target = used or provenance.guess_target(routed, importer.dbt.targets or {}) }
  warn_of_packages(nodes, importer, report)
  importer:survey(nodes)
  return nodes
end

return manifest
