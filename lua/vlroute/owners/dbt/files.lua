-- Reads a dbt project from its files, into the nodes that its manifest would hold.
local Config = require("vlroute.owners.dbt.config")
local Namer = require("vlroute.owners.dbt.naming")
local calls = require("vlroute.owners.dbt.calls")
local columns = require("vlroute.owners.dbt.columns")
local docs = require("vlroute.owners.dbt.docs")
local facts = require("vlroute.owners.dbt.facts")
local fs = require("vlroute.base.fs")
local json = require("vlroute.native.json")
local layout = require("vlroute.owners.dbt.layout")
local macros = require("vlroute.owners.dbt.macros")
local models = require("vlroute.model.models")
local parse = require("vlroute.formats.jinja.parse")
local problems = require("vlroute.base.problems")
local properties = require("vlroute.owners.dbt.properties")
local resolver = require("vlroute.native.resolver")
local scopes = require("vlroute.owners.dbt.scope")
local tables = require("vlroute.base.tables")
local unknown = require("vlroute.model.unknown")
local yaml = require("vlroute.formats.yaml")

---@class vlroute.DbtReader
---@field target table<string, any>
---@field package string
---@field scope vlroute.Scope # of property files and models
---@field macros vlroute.DbtMacros
---@field folders fun(section: string, fqn: string[]): vlroute.DbtSetting[]
---@field drafts vlroute.DbtDraft[]
---@field by_name table<string, table<string, vlroute.DbtDraft[]>> # by type
---@field sources vlroute.DbtNode[]
---@field importer vlroute.DbtImporter
---@field describe vlroute.DbtDescribe
local Reader = {}
Reader.__index = Reader

local UNDECIDING = { "access", "group", "grants", "secure" }

---Unlike dbt_project.yml itself, the other files see its `vars`.
---@param importer vlroute.DbtImporter
---@return vlroute.Scope
local function scope_of(importer)
  local dbt, variables = importer.dbt, {}
  for _, written in ipairs({ dbt.file:get("vars"), dbt.file:get("vars", dbt.name) }) do
    for name, node in written:entries() do
      variables[name] = node:is_null() and json.null or node:plain()
    end
  end
  local scope =
    scopes.new(importer.config.env, tables.merge(variables, dbt.variables), dbt.special, importer.ctx.target)
  -- As they are while dbt parses, which is when config() counts.
  scope.execute, scope.project_name = false, dbt.name
  function scope.is_incremental()
    return false
  end
  return scope
end

---@param file vlroute.DbtFile
---@param ... string # what follows its folders
---@return string[]
function Reader:fqn(file, ...)
  local fqn = { self.package }
  for folder in file.inner:gmatch("([^/]+)/") do
    fqn[#fqn + 1] = folder
  end
  return tables.extend(fqn, { ... })
end

---@param file vlroute.DbtFile
---@param draft table # a vlroute.DbtDraft, but for what its file tells
---@param within string? # stands between its folders and its name in its fqn
function Reader:add(file, draft, within)
  draft.path, draft.fqn = file.path, self:fqn(file, within)
  table.insert(draft.fqn, draft.name)
  table.insert(self.drafts, draft)
  tables.add_to(self.by_name[draft.type], draft.name, draft)
end

---@param text string
---@param file string
---@param last integer?
---@return vlroute.Statement[]
local function parse_template(text, file, last)
  local statements, fault = problems.try(parse, text, file, last)
  return statements
    or problems.raise(tables.merge(fault, {
      help = "if dbt can read it, run `dbt parse` and name its manifest.json with --dbt-manifest",
    }))
end

---@param text string
---@param file string
---@return vlroute.DbtCalls
function Reader:calls_of_sql(text, file)
  local configuring = self.macros.configuring
  local last = calls.last(text, configuring)
  local statements = problems.try(parse, text, file)
  local found = calls.of_template(statements or parse_template(text, file, last or 0), file, self.scope, configuring)
  found.incomplete = found.incomplete or not statements and { origin = { file = file }, message = "bad Jinja" } or nil
  return found
end

---@param file vlroute.DbtFile
function Reader:read_model(file)
  local text, is_python = fs.read(file.file), file.extension == "py"
  self:add(file, {
    type = "model",
    name = fs.stem(file.inner),
    checksum = resolver.hash(text),
    language = is_python and "python" or "sql",
    calls = is_python and calls.of_python(text, file.file) or self:calls_of_sql(text, file.file),
  })
end

---@param file vlroute.DbtFile
function Reader:read_snapshots(file)
  local text = fs.read(file.file)
  local checksum = resolver.hash(text)
  for _, block in ipairs(parse_template(text, file.file)) do
    local name = block.type == "block" and block.text == "snapshot" and block.names[1]
    if name then
      local settings = calls.of_template(block.body, file.file, self.scope, self.macros.configuring)
      self:add(file, { type = "snapshot", name = name, calls = settings, checksum = checksum }, fs.stem(file.inner))
    end
  end
end

---@param node vlroute.DbtNode
---@param entry vlroute.Node?
---@param version vlroute.Node?
function Reader:add_columns(node, entry, version)
  if not entry or self.importer.skips_columns then
    node.columns = models.NONE
    return
  end
  local found, doubt = columns.read(entry, version, self.scope, self.describe)
  node.columns = found
  if doubt then
    unknown.mark(node, "columns", doubt)
  end
end

---Gives a node what no name depends on, so that a doubt about it stops only the hooks that use it.
---@param node vlroute.DbtNode
---@param draft vlroute.DbtDraft
---@param config vlroute.DbtConfig
function Reader:document(node, draft, config)
  self:add_columns(node, draft.entry, draft.version_entry)
  node.access, node.group = draft.type == "model" and (config.values.access or "protected") or nil, config.values.group
  for _, key in ipairs(next(config.doubts) and UNDECIDING or models.NONE) do
    local setting = config.doubts[key]
    for _, record in ipairs(setting and { node.config, (key == "access" or key == "group") and node or nil } or {}) do
      unknown.mark(record, key, facts.doubt(setting.origin, setting.doubt))
    end
  end
  if draft.described_by then
    local text, cause = self.describe(draft.described_by)
    node.description_doubt = tables.merge(facts.doubt(draft.described_by:origin(), cause or ""), { value = text })
  end
  if next(config.doubts) or not self.importer.skips_columns then
    unknown.guard(node)
  end
end

---@param file vlroute.DbtFile
---@return vlroute.Node
function Reader:read_properties(file)
  local root = yaml.read_as_dbt(file.file)
  for _, entry in ipairs(properties.list(root, "snapshots")) do
    if entry:get("relation") then
      local checksum = resolver.hash(json.encode(entry:plain()))
      self:add(file, { type = "snapshot", name = properties.name(entry, self.scope), checksum = checksum })
    end
  end
  local function inherited(source, name)
    return self.folders("sources", self:fqn(file, source, name))
  end
  local function add_columns(node, entry)
    self:add_columns(node, entry)
    unknown.guard(node)
  end
  properties.add_groups(root, self.importer.groups, self.scope)
  for _, node in ipairs(properties.sources(root, self.scope, inherited, add_columns)) do
    node.unique_id = table.concat({ "source", self.package, node.source_name, node.name }, ".")
    node.package_name, node.original_file_path = self.package, file.path
    node.database = node.database or self.target.database
    self.sources[#self.sources + 1] = node
  end
  return root
end

---@param file vlroute.DbtFile
---@return vlroute.Node? # a property file, to be applied once every node is known
function Reader:read_file(file)
  local extension = file.extension
  if extension == "yml" or extension == "yaml" then
    return self:read_properties(file)
  elseif file.kind == "model" and (extension == "sql" or extension == "py") then
    self:read_model(file)
  elseif file.kind == "snapshot" and extension == "sql" then
    self:read_snapshots(file)
  elseif file.kind == "seed" and extension == "csv" then
    local bytes = problems.try(fs.read_bytes, file.file) -- dbt may load a seed that is too large for vlroute
    self:add(file, { type = "seed", name = fs.stem(file.inner), checksum = bytes and resolver.hash(bytes) })
  end
end

---@param draft vlroute.DbtDraft
---@return vlroute.DbtConfig
function Reader:config(draft)
  local config = Config.new(self.target.type)
  config:add(self.folders(draft.type .. "s", draft.fqn))
  if draft.language == "python" then -- it cannot be a view, so dbt overrules the folders
    config.values.materialized, config.doubts.materialized = "table", nil
  end
  config:add(draft.patch or {})
  config:add(draft.calls or {})
  return config
end

---@param importer vlroute.DbtImporter
---@param report vlroute.Report
---@return vlroute.DbtNode[] # the enabled ones
return function(importer, report)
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
  local files = layout.files(importer.project.path, dbt.file, importer.scope)
  local scope = scope_of(importer)
  local reader = setmetatable({
    importer = importer,
    describe = docs(importer, files, scope),
    target = importer.ctx.target,
    package = dbt.name,
    scope = scope,
    macros = macros.read(importer, files, report),
    folders = Config.folders(dbt.file, importer.scope),
    drafts = {},
    by_name = { model = {}, seed = {}, snapshot = {} },
    sources = {},
  }, Reader)
  local property_files = tables.map(files, function(file)
    return report:attempt(reader.read_file, reader, file)
  end)
  for _, root in ipairs(property_files) do
    report:attempt(properties.apply, root, reader.by_name, reader.scope)
  end
  local namer = Namer.new(importer, reader.macros)
  local nodes = tables.map(reader.drafts, function(draft)
    local config = reader:config(draft)
    return report:attempt(namer.node, namer, draft, config, function(node)
      reader:document(node, draft, config)
    end)
  end)
  tables.extend(nodes, reader.sources)
  table.sort(nodes, function(a, b) -- as a manifest's are
    return a.unique_id < b.unique_id
  end)
  return nodes
end
