-- Reads a dbt project from its files, into the nodes that its manifest would hold.
local Contents = require("vlroute.owners.dbt.contents")
local Namer = require("vlroute.owners.dbt.naming")
local Reader = require("vlroute.owners.dbt.reader")
local References = require("vlroute.owners.dbt.references")
local catalogs = require("vlroute.owners.dbt.catalogs")
local details = require("vlroute.owners.dbt.details")
local entries = require("vlroute.owners.dbt.entries")
local facts = require("vlroute.owners.dbt.facts")
local layout = require("vlroute.owners.dbt.layout")
local macros = require("vlroute.owners.dbt.macros")
local manifest_fields = require("vlroute.owners.dbt.manifest_fields")
local models = require("vlroute.model.models")
local packages = require("vlroute.owners.dbt.packages")
local problems = require("vlroute.base.problems")
local properties = require("vlroute.owners.dbt.properties")
local tables = require("vlroute.base.tables")

local files = {}

---@class vlroute.DbtNode
---@field path string?
---@field file string? # from a package's files: where it is
---@field source_name string?
---@field content_hash string? # from files: a hash of what defines it
---@field known_parents string[]? # from files: `depends_on.nodes`, as far as they tell
---@field parents_doubt vlroute.Problem? # why there may be more
---@field fault vlroute.Problem? # from a package's files: why it cannot be named. It is an error to take it in

---A node with what its parents will be found from.
---@alias vlroute.DbtPending {node: vlroute.DbtNode, calls: vlroute.DbtCalls[], file: string}

---One package's files, read but not yet looked into. Close it to free them.
---@class vlroute.DbtFolder
---@field package vlroute.DbtPackage
---@field files vlroute.DbtFile[]
---@field holding vlroute.DbtFile[] # those that define or describe nodes
---@field contents vlroute.DbtContents # of those
---@field macros vlroute.DbtMacros
---@field namer vlroute.DbtNamer? # the root project's, once some of its files have been read

local Folder = {
  __close = function(folder)
    local _ <close> = folder.contents
  end,
}

local NONE = models.NONE
local AS_TABLE = { { key = "materialized", value = "table" } } -- Python makes no view, so dbt overrules the folders
local UNREAD = { "test", "function" } -- the resource types that may have a table, but are not read from files

---@param importer vlroute.DbtImporter
local function require_target(importer)
  local dbt = importer.dbt
  if not dbt.name then
    problems.raise({
      origin = { file = importer.project.path },
      message = "this folder has no dbt_project.yml",
      help = "name the dbt project's folder with -p, or its manifest with --dbt-manifest",
    })
  end
  local lacks = dbt.lacks or assert(dbt.target).lacks
  if lacks then
    problems.raise(lacks)
  end
end

---A policy that would take nodes from a manifest must not silently get none from files.
---@param importer vlroute.DbtImporter
---@param readers vlroute.DbtReader[]
local function require_readable(importer, readers)
  for _, type in ipairs(importer.overridden.has_table and UNREAD or NONE) do
    local reason = facts.doubt(nil, ("the hook has_table may want %ss, and only a manifest lists them"):format(type))
    if importer.answers:has_table(manifest_fields.stand_in(type, importer.ctx.root_package, reason)) then
      problems.raise(tables.merge(reason, { origin = importer.policies.blame }))
    end
  end
  local installed = tables.set(tables.map(readers, function(reader)
    return reader.package.name
  end))
  for name in tables.sorted(importer.ctx.packages) do
    if not installed[name] then
      problems.raise({
        origin = importer.packages_origin,
        message = ("the hook packages names %s, which is not installed"):format(name),
        help = "run `dbt deps`",
      })
    end
  end
end

---@param importer vlroute.DbtImporter
---@param package vlroute.DbtPackage
---@param report vlroute.Report
---@param known vlroute.DbtMacros? # unless it is the root project
---@return vlroute.DbtFolder
local function open(importer, package, report, known)
  local all = layout.files(package.folder, package.file, package.file_scope, nil, importer.has_jinja_extensions)
  local folder = { package = package, files = all, macros = known or macros.read(importer, all, report) }
  folder.holding = tables.filter(all, function(file)
    return file.holds
  end)
  folder.contents = Contents.read(folder.holding, importer.wants_only_routes)
  return setmetatable(folder, Folder)
end

---Reads the root project's files, and the installed packages' unless only its own names are wanted.
---@param importer vlroute.DbtImporter
---@param root vlroute.DbtFolder
---@param chosen vlroute.DbtFile[]
---@param report vlroute.Report
---@return vlroute.DbtReader[] # the root project's first
---@return table<vlroute.DbtReader, vlroute.Report> # a package's faults matter only once a hook takes its nodes
local function read_packages(importer, root, chosen, report)
  local readers = { Reader.new(importer, root.package, root.files, root.macros) }
  local reports = { [readers[1]] = report }
  readers[1]:read(chosen, root.contents, report)
  for _, package in ipairs(not importer.wants_only_routes and packages.installed(importer) or NONE) do
    local folder <close> = open(importer, package, report, root.macros)
    local reader = Reader.new(importer, package, folder.files, root.macros, readers[1])
    readers[#readers + 1], reports[reader] = reader, importer.ctx.packages[package.name] and report or problems.report()
    reader:read(folder.holding, folder.contents, reports[reader])
  end
  return readers, reports
end

---An entry describes its own package's node of that name, or else any other's.
---@param readers vlroute.DbtReader[]
---@param reports table<vlroute.DbtReader, vlroute.Report>
local function apply_properties(readers, reports)
  local anywhere = { model = {}, seed = {}, snapshot = {} }
  for _, reader in ipairs(readers[2] and readers or NONE) do
    for type, by_name in pairs(reader.by_name) do
      anywhere[type] = tables.merge(by_name, anywhere[type])
      setmetatable(by_name, {
        __index = function(_, name)
          return anywhere[type][name]
        end,
      })
    end
  end
  for _, reader in ipairs(readers) do
    for _, root in ipairs(reader.property_files) do
      reports[reader]:attempt(properties.apply, root, reader.by_name, reader.package.scope)
    end
  end
end

---@param reader vlroute.DbtReader
---@param namer vlroute.DbtNamer
---@param draft vlroute.DbtDraft
---@param config vlroute.DbtConfig
---@param is_wanted boolean # or else a fault waits in the node
---@return vlroute.DbtNode? # nil if it is disabled
local function make_node(reader, namer, draft, config, is_wanted)
  local package, begun = reader.package.name, nil
  ---@param node table
  local function complete(node)
    if reader.package ~= reader.root then
      node.package_name, node.file = package, draft.file.file
      node.unique_id = table.concat({ draft.type, package, draft.name, draft.version and "v" .. draft.version }, ".")
    end
    begun, node.path, node.content_hash = node, draft.file.inner, draft.checksum
    details.add(node, draft, config, reader)
  end
  local node, fault
  if is_wanted then
    node = namer:node(draft, config, complete)
  else
    node, fault = problems.try(namer.node, namer, draft, config, complete)
  end
  if fault and not begun then
    local values = config.values
    complete({
      resource_type = draft.type,
      name = draft.name,
      fqn = draft.fqn,
      original_file_path = draft.path,
      language = draft.language,
      config = values,
      tags = values.tags,
      meta = values.meta,
      description = draft.description or "",
      version = draft.version,
      latest_version = draft.latest_version,
    })
  end
  node = node or fault and begun
  if node then
    details.finish(node, config, fault)
  end
  return node
end

---@param reader vlroute.DbtReader
---@param namer vlroute.DbtNamer
---@param own vlroute.Report # the package's
---@param is_wanted boolean # `own` is the report that the user sees
---@return vlroute.DbtPending[]
local function make_nodes(reader, namer, own, is_wanted)
  local wants_lineage, broken = not reader.importer.wants_only_routes, not is_wanted and own.errors[1]
  local spoiled = broken and { { key = "*", origin = broken.origin, doubt = broken.message } } or NONE
  local pending = tables.map(reader.drafts, function(draft)
    local language = draft.language == "python" and AS_TABLE or NONE
    local config = reader:config(draft.type, draft.fqn, language, draft.patch or NONE, draft.calls or NONE, spoiled)
    local calls = wants_lineage and reader:calls_of(draft, config)
    local node = own:attempt(make_node, reader, namer, draft, config, is_wanted)
    return node and { node = node, calls = calls, file = draft.file.file }
  end)
  for _, exposure in ipairs(wants_lineage and reader.exposures or NONE) do
    local node, calls = entries.exposure(reader, exposure)
    pending[#pending + 1] = node and { node = node, calls = calls, file = exposure.file.file }
  end
  return pending
end

---@param importer vlroute.DbtImporter
---@param report vlroute.Report
---@return vlroute.DbtFolder # the root project's
function files.open(importer, report)
  require_target(importer)
  importer:choose_packages()
  return open(importer, packages.root(importer), report)
end

---@param importer vlroute.DbtImporter
---@param root vlroute.DbtFolder
---@param chosen vlroute.DbtFile[] # among its `holding`
---@param report vlroute.Report
---@return vlroute.DbtNode[] # the enabled ones
function files.nodes(importer, root, chosen, report)
  local readers, reports = read_packages(importer, root, chosen, report)
  require_readable(importer, readers)
  apply_properties(readers, reports)
  if not root.namer then
    root.namer = Namer.new(importer, root.macros)
    catalogs.follow(importer)
  end
  local namer, nodes, pending = assert(root.namer), {}, {}
  for _, reader in ipairs(readers) do
    tables.extend(pending, make_nodes(reader, namer, reports[reader], reports[reader] == report))
    tables.extend(nodes, entries.sources(reader, readers[1].overrides, reports[reader]))
  end
  for _, item in ipairs(pending) do
    nodes[#nodes + 1] = item.node
  end
  table.sort(nodes, function(a, b) -- as a manifest's are
    return a.unique_id < b.unique_id
  end)
  if not importer.wants_only_routes then
    local references = References.new(nodes, importer.ctx)
    for _, item in ipairs(pending) do
      details.add_parents(item.node, references:resolve(item.node, item.calls, item.file))
    end
  end
  importer:survey(nodes)
  return nodes
end

---@param importer vlroute.DbtImporter
---@param report vlroute.Report
---@return vlroute.DbtNode[] # the enabled ones
function files.read(importer, report)
  local root <close> = files.open(importer, report)
  return files.nodes(importer, root, root.holding, report)
end

return files
