-- Reads a dbt project from its files, into the nodes that its manifest would hold.
local Config = require("vlroute.owners.dbt.config")
local Namer = require("vlroute.owners.dbt.naming")
local calls = require("vlroute.owners.dbt.calls")
local fs = require("vlroute.base.fs")
local json = require("vlroute.native.json")
local layout = require("vlroute.owners.dbt.layout")
local macros = require("vlroute.owners.dbt.macros")
local models = require("vlroute.model.models")
local parse = require("vlroute.formats.jinja.parse")
local problems = require("vlroute.base.problems")
local properties = require("vlroute.owners.dbt.properties")
local scopes = require("vlroute.owners.dbt.scope")
local tables = require("vlroute.base.tables")
local yaml = require("vlroute.formats.yaml")

---@class vlroute.DbtReader
---@field importer vlroute.DbtImporter
---@field package string
---@field scope vlroute.Scope # of property files and models
---@field macros vlroute.DbtMacros
---@field folders fun(section: string, fqn: string[]): vlroute.DbtSetting[]
---@field drafts vlroute.DbtDraft[]
---@field by_name table<string, table<string, vlroute.DbtDraft[]>> # by type
---@field sources vlroute.DbtNode[]
local Reader = {}
Reader.__index = Reader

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
  local scope = scopes.new({
    env = importer.config.env,
    variables = tables.merge(variables, dbt.variables),
    special = dbt.special,
    target = importer.ctx.target,
  })
  -- As they are while dbt parses, which is when config() counts.
  scope.execute, scope.project_name = false, dbt.name
  function scope.is_incremental()
    return false
  end
  return scope
end

---@param folder string # within a folder of models or the like
---@param ... string
---@return string[]
function Reader:fqn(folder, ...)
  local fqn = { self.package }
  for part in (folder == "." and "" or folder):gmatch("[^/]+") do
    fqn[#fqn + 1] = part
  end
  return tables.extend(fqn, { ... })
end

---@param draft vlroute.DbtDraft
function Reader:add(draft)
  local by_name = self.by_name[draft.type]
  self.drafts[#self.drafts + 1] = draft
  by_name[draft.name] = tables.extend(by_name[draft.name] or {}, { draft })
end

---@param text string
---@param file string
---@param last integer?
---@return vlroute.Statement[]
local function parse_template(text, file, last)
  local report = problems.report()
  return report:attempt(parse, text, file, last)
    or problems.raise(tables.merge(report.errors[1], {
      help = "if dbt can read it, run `dbt parse` and name its manifest.json with --dbt-manifest",
    }))
end

---@param text string
---@param displayed string
---@return vlroute.DbtSetting[]
function Reader:calls_of_sql(text, displayed)
  local configuring = self.macros.configuring
  local last = calls.last(text, configuring)
  return last and calls.of_template(parse_template(text, displayed, last), displayed, self.scope, configuring) or {}
end

---@param file vlroute.DbtFile
---@param displayed string
function Reader:read_model(file, displayed)
  local text, name = fs.read(displayed), fs.stem(file.inner)
  local is_python = file.extension == "py"
  self:add({
    type = "model",
    name = name,
    path = file.path,
    fqn = self:fqn(fs.folder(file.inner), name),
    language = is_python and "python" or "sql",
    calls = is_python and calls.of_python(text, displayed) or self:calls_of_sql(text, displayed),
  })
end

---@param file vlroute.DbtFile
---@param displayed string
function Reader:read_snapshots(file, displayed)
  for _, block in ipairs(parse_template(fs.read(displayed), displayed)) do
    local name = block.type == "block" and block.text == "snapshot" and block.names[1]
    if name then
      self:add({
        type = "snapshot",
        name = name,
        path = file.path,
        fqn = self:fqn(fs.folder(file.inner), fs.stem(file.inner), name),
        calls = calls.of_template(block.body, displayed, self.scope, self.macros.configuring),
      })
    end
  end
end

---@param file vlroute.DbtFile
---@param root vlroute.Node
function Reader:read_sources(file, root)
  local function inherited(source, name)
    return self.folders("sources", self:fqn(fs.folder(file.inner), source, name))
  end
  for _, node in ipairs(properties.sources(root, self.scope, inherited)) do
    node.unique_id = table.concat({ "source", self.package, node.source_name, node.name }, ".")
    node.package_name, node.original_file_path = self.package, file.path
    node.database = node.database or self.importer.ctx.target.database
    self.sources[#self.sources + 1] = node
  end
end

---@param file vlroute.DbtFile
---@param displayed string
---@return vlroute.Node
function Reader:read_properties(file, displayed)
  local root = yaml.read_as_dbt(displayed)
  for _, entry in ipairs(properties.list(root, "snapshots")) do
    if entry:get("relation") then
      local name = properties.name(entry, self.scope)
      local fqn = self:fqn(fs.folder(file.inner), name)
      self:add({ type = "snapshot", name = name, path = file.path, fqn = fqn, calls = {} })
    end
  end
  self:read_sources(file, root)
  return root
end

---@param file vlroute.DbtFile
---@return vlroute.Node? # a property file, to be applied once every node is known
function Reader:read_file(file)
  local displayed, extension = fs.join(self.importer.project.path, file.path), file.extension
  if extension == "yml" or extension == "yaml" then
    return self:read_properties(file, displayed)
  elseif file.kind == "model" and (extension == "sql" or extension == "py") then
    self:read_model(file, displayed)
  elseif file.kind == "snapshot" and extension == "sql" then
    self:read_snapshots(file, displayed)
  elseif file.kind == "seed" and extension == "csv" then
    local name = fs.stem(file.inner)
    self:add({ type = "seed", name = name, path = file.path, fqn = self:fqn(fs.folder(file.inner), name), calls = {} })
  end
end

---@param draft vlroute.DbtDraft
---@return vlroute.DbtConfig
function Reader:config(draft)
  local config = Config.new(self.importer.ctx.target.type)
  config:add(self.folders(draft.type .. "s", draft.fqn))
  if draft.language == "python" then -- it cannot be a view, so dbt overrules the folders
    config.values.materialized, config.doubts.materialized = "table", nil
  end
  config:add(draft.patch or models.NONE)
  config:add(draft.calls)
  return config
end

---@param importer vlroute.DbtImporter
local function require_project(importer)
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

---@param importer vlroute.DbtImporter
---@param report vlroute.Report
---@return vlroute.DbtNode[] # the enabled ones
local function read(importer, report)
  require_project(importer)
  local files = layout.files(importer.project.path, importer.dbt.file, importer.scope)
  local reader = setmetatable({
    importer = importer,
    package = importer.dbt.name,
    scope = scope_of(importer),
    macros = macros.read(importer, files, report),
    folders = Config.folders(importer.dbt.file, importer.scope),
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
    return report:attempt(namer.node, namer, draft, reader:config(draft))
  end)
  tables.extend(nodes, reader.sources)
  table.sort(nodes, function(a, b) -- as a manifest's are
    return a.unique_id < b.unique_id
  end)
  return nodes
end

return { read = read }
