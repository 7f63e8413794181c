-- Reads the files of one dbt package into drafts: nodes whose config is not yet put together.
local Config = require("vlroute.owners.dbt.config")
local calls = require("vlroute.owners.dbt.calls")
local docs = require("vlroute.owners.dbt.docs")
local json = require("vlroute.native.json")
local models = require("vlroute.model.models")
local parse = require("vlroute.formats.jinja.parse")
local plain_calls = require("vlroute.owners.dbt.plain_calls")
local problems = require("vlroute.base.problems")
local properties = require("vlroute.owners.dbt.properties")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")

---@class vlroute.DbtReader
---@field importer vlroute.DbtImporter
---@field package vlroute.DbtPackage
---@field root vlroute.DbtPackage
---@field macros vlroute.DbtMacros
---@field run fun(statements: vlroute.Statement[], file: string, subject: vlroute.DbtSubject?): vlroute.DbtCalls
---@field has_usual_calls boolean # config(), ref() and source() are dbt's own
---@field describe vlroute.DbtDescribe
---@field drafts vlroute.DbtDraft[]
---@field by_name table<string, table<string, vlroute.DbtDraft[]>> # by type
---@field property_files vlroute.Node[] # to be applied once every draft is known
---@field sources vlroute.DbtEntry[]
---@field overrides vlroute.DbtEntry[] # entries that amend a package's source
---@field exposures vlroute.DbtEntry[]
---@field private patch_paths table<string, string> # by file; all readers share it
---@field private snippets table<string, vlroute.DbtCalls> # by their text
---@field private folders table<string, string[]> # how an fqn begins, by folder
local Reader = {}
Reader.__index = Reader

---@param importer vlroute.DbtImporter
---@param package vlroute.DbtPackage
---@param files vlroute.DbtFile[]
---@param macros vlroute.DbtMacros
---@param first vlroute.DbtReader? # the root project's, if this is another's
---@return vlroute.DbtReader
function Reader.new(importer, package, files, macros, first)
  local run, has_usual_calls = calls.runner(macros, package.name)
  return setmetatable({
    importer = importer,
    package = package,
    root = first and first.package or package,
    macros = macros,
    run = run,
    has_usual_calls = has_usual_calls,
    describe = docs(package, files, importer.has_jinja_extensions),
    drafts = {},
    by_name = { model = {}, seed = {}, snapshot = {} },
    property_files = {},
    sources = {},
    overrides = {},
    exposures = {},
    patch_paths = first and first.patch_paths or {},
    snippets = {},
    folders = {},
  }, Reader)
end

---@param file vlroute.DbtFile
---@param ... string? # what follows its folders
---@return string[]
function Reader:fqn(file, ...)
  local folder = file.inner:match("^.*/") or ""
  self.folders[folder] = self.folders[folder] or { self.package.name, table.unpack(tables.matches(folder, "[^/]+")) }
  local fqn = { table.unpack(self.folders[folder]) }
  for i = 1, select("#", ...) do
    fqn[#fqn + 1] = select(i, ...)
  end
  return fqn
end

---@param entry vlroute.Node
---@return string # its property file, as a manifest names it
function Reader:patch_path(entry)
  return self.patch_paths[entry.file]
end

---@param file vlroute.DbtFile
---@param draft table # a vlroute.DbtDraft, but for what its file tells
function Reader:add(file, draft)
  draft.file, draft.path, draft.fqn = file, file.path, draft.fqn or self:fqn(file, draft.name)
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
---@param subject vlroute.DbtSubject?
---@return vlroute.DbtCalls
function Reader:calls_of_sql(text, file, subject)
  local wants_parents = not (subject and self.importer.wants_only_routes)
  local plain, stop = plain_calls(text, file, wants_parents)
  plain = self.has_usual_calls and plain or nil
  if plain and stop > #text then
    return plain
  end
  local last, names_macro = self.macros:last_configuring(text)
  local needs_all = names_macro or wants_parents
  if plain and stop > last and not needs_all then
    return plain
  end
  local statements, fault
  if needs_all then
    statements, fault = problems.try(parse, text, file)
  end
  local found = self.run(statements or parse_template(text, file, last), file, subject)
  found.incomplete = found.incomplete or fault
  return found
end

---What a piece of Jinja outside a node's own file depends on, such as a hook.
---@param text string
---@param origin vlroute.Origin
---@return vlroute.DbtCalls
function Reader:calls_of_snippet(text, origin)
  if not self.snippets[text] then
    local found, fault = problems.try(self.calls_of_sql, self, text, origin.file)
    fault = fault or found.incomplete
    self.snippets[text] = found or { refs = {}, sources = {} }
    self.snippets[text].incomplete = fault and { origin = origin, message = fault.message }
  end
  return self.snippets[text]
end

---@param call vlroute.Node # such as `ref('orders')`, which a property file writes without braces
---@return vlroute.DbtCalls
function Reader:calls_of_yaml(call)
  return self:calls_of_snippet(("{{ %s }}"):format(call.text or ""), call:origin())
end

---All that gives a node its parents: its own file, its hooks, and its foreign keys.
---@param draft vlroute.DbtDraft
---@param config vlroute.DbtConfig
---@return vlroute.DbtCalls[]
function Reader:calls_of(draft, config)
  local all = { draft.calls }
  for _, key in ipairs(draft.type ~= "seed" and Config.HOOKS or models.NONE) do
    for _, hook in ipairs(rawget(config.values, key) or models.NONE) do
      all[#all + 1] = self:calls_of_snippet(tostring(hook.sql), config.origins[key])
    end
    local doubted = config.doubts[key]
    all[#all + 1] = doubted
      and { refs = {}, sources = {}, incomplete = { origin = doubted.origin, message = doubted.doubt } }
  end
  local contract = rawget(config.values, "contract")
  for _, to in ipairs(contract and contract.enforced and properties.foreign_keys(draft) or models.NONE) do
    all[#all + 1] = self:calls_of_yaml(to)
  end
  return all
end

---@param file vlroute.DbtFile
---@param contents vlroute.DbtContents
function Reader:read_model(file, contents)
  local text, is_python = contents:text(file), file.extension == "py"
  local draft = {
    type = "model",
    name = file.stem,
    fqn = self:fqn(file, file.stem),
    file = file,
    checksum = resolver.hash(text),
    text = self.importer.has_hooks and text or nil,
    language = is_python and "python" or "sql",
    path = nil, -- these make room for what follows
    calls = nil,
  }
  draft.calls = is_python and calls.of_python(text, file.file) or self:calls_of_sql(text, file.file, draft)
  self:add(file, draft)
end

---@param file vlroute.DbtFile
---@param contents vlroute.DbtContents
function Reader:read_snapshots(file, contents)
  local text = contents:text(file)
  local checksum = resolver.hash(text)
  for _, block in ipairs(parse_template(text, file.file)) do
    local name = block.type == "block" and block.text == "snapshot" and block.names[1]
    if name then
      local draft = { type = "snapshot", name = name, fqn = self:fqn(file, file.stem, name), file = file }
      draft.checksum, draft.calls = checksum, self.run(block.body, file.file, draft)
      self:add(file, draft)
    end
  end
end

---@param file vlroute.DbtFile
---@param contents vlroute.DbtContents
function Reader:read_properties(file, contents)
  if self.patch_paths[file.file] then -- two settings name its folder
    return
  end
  self.patch_paths[file.file] = self.package.name .. "://" .. file.path
  local root, scope = contents:yaml(file), self.package.scope
  for _, entry in ipairs(properties.list(root, "snapshots")) do
    local relation = entry:get("relation")
    if relation then
      local checksum = resolver.hash(json.encode(entry:plain()))
      local found = self:calls_of_yaml(relation)
      self:add(file, { type = "snapshot", name = properties.name(entry, scope), checksum = checksum, calls = found })
    end
  end
  if not self.importer.wants_only_routes then
    properties.add_groups(root, self.importer.groups, scope)
  end
  for _, entry in ipairs(properties.list(root, "sources")) do
    table.insert(entry:get("overrides") and self.overrides or self.sources, { node = entry, file = file })
  end
  for _, entry in ipairs(problems.try(properties.list, root, "exposures") or models.NONE) do
    table.insert(self.exposures, { node = entry, file = file })
  end
  table.insert(self.property_files, root)
end

---@param file vlroute.DbtFile
---@param contents vlroute.DbtContents
function Reader:read_seed(file, contents)
  local bytes = contents:bytes(file) -- dbt may load a seed that is too large for vlroute
  self:add(file, { type = "seed", name = file.stem, checksum = bytes and resolver.hash(bytes) })
end

local READERS = {
  model = Reader.read_model,
  snapshot = Reader.read_snapshots,
  seed = Reader.read_seed,
  properties = Reader.read_properties,
}

---@param files vlroute.DbtFile[] # each `holds` something
---@param contents vlroute.DbtContents
---@param report vlroute.Report
function Reader:read(files, contents, report)
  contents:parse(files)
  for _, file in ipairs(files) do
    report:attempt(READERS[file.holds], self, file, contents)
  end
end

---For a package's node, the root project's dbt_project.yml has the last word.
---@param type string
---@param fqn string[]
---@param ... vlroute.DbtSetting[] # what follows the folders' settings, from the weakest
---@return vlroute.DbtConfig
function Reader:config(type, fqn, ...)
  local config = Config.new(self.importer.ctx.target.type)
  config:add(self.package.folders(type .. "s", fqn))
  for i = 1, select("#", ...) do
    config:add((select(i, ...)))
  end
  if self.root ~= self.package then
    config:add(self.root.folders(type .. "s", fqn))
  end
  return config
end

return Reader
