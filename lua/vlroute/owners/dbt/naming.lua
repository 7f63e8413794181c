-- Makes a node of a draft and its config, and names its table through the hooks. What only dbt could tell is an error.
local NamingMacro = require("vlroute.owners.dbt.macros.names")
local PARTS = require("vlroute.owners.dbt.macros").PARTS
local json = require("vlroute.native.json")
local models = require("vlroute.model.models")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")

---@class vlroute.DbtNamer
---@field importer vlroute.DbtImporter
---@field macros vlroute.DbtMacros
---@field found table<string, table<string, vlroute.DbtNamingMacro|false>> # by the package, then the part that it names
---@field namings table<string, vlroute.DbtNaming> # by unique id: the node at hand, and those that may get a pointer
---@field refusals table<string, string> # the first node that met each fault, since thousands may
---@field trial {part: string, has_asked: boolean?}? # while a hook is tried without that part's macro
local Namer = {}
Namer.__index = Namer

-- Besides the names: what decides whether a node is routed and where to, or what a policy may route by.
local DECIDING =
  { "*", "enabled", "materialized", "meta", "tags", "quoting", "latest_version_pointer", "virtual_layer_catalog" }
local TYPES =
  tables.by_word({ boolean = "enabled", string = "materialized database schema alias target_database target_schema" })
local HOOKS = { database = "database_name", schema = "schema_name", alias = "alias_name" }

---@param importer vlroute.DbtImporter
---@param macros vlroute.DbtMacros
---@return vlroute.DbtNamer
function Namer.new(importer, macros)
  local self = setmetatable({ importer = importer, macros = macros, found = {}, namings = {}, refusals = {} }, Namer)
  function importer.ctx.name_by_macro(part, node)
    if self.trial and self.trial.part == part then
      self.trial.has_asked = true
      return nil
    end
    return self:by_macro(part, node)
  end
  return self
end

---@param origin vlroute.Origin
---@param message string
---@param part string? # of the name, if its hook would do too
function Namer:refuse(origin, message, part)
  local help = "run `dbt parse --target %s`, and name its manifest.json with --dbt-manifest or in tables.environments"
  problems.raise({
    origin = origin,
    message = message,
    help = help:format(self.importer.ctx.target.name)
      .. (part and ("; or write the hook %s_name in policies/dbt.lua"):format(part) or ""),
  })
end

---@param config vlroute.DbtConfig
---@param key string
---@param part string?
function Namer:require_known(config, key, part)
  local doubted = config.doubts[key]
  if doubted then
    self:refuse(
      doubted.origin,
      ("cannot evaluate %s: %s"):format(key == "*" and "this config" or key, doubted.doubt),
      part
    )
  end
end

---@param config vlroute.DbtConfig
local function check_types(config)
  for key, value in pairs(config.values) do
    local expected = TYPES[key]
    if expected and type(value) ~= expected and not config.doubts[key] then
      local doubt = expected == "boolean" and "it should be true or false" or "it should be text"
      config.doubts[key] = { key = key, origin = config.origins[key], doubt = doubt }
    end
    if expected and config.doubts[key] then
      config.values[key] = nil
    end
  end
end

---@param part string
---@param package string
---@return vlroute.DbtNamingMacro?
function Namer:macro(part, package)
  local found = self.found[package] or {}
  if found[part] == nil then
    self.found[package], found[part] = found, NamingMacro.find(self.macros, part, package) or false
  end
  return found[part] or nil
end

---@param macro vlroute.DbtNamingMacro
---@param fault vlroute.TemplateFault
---@param naming vlroute.DbtNaming
function Namer:refuse_macro(macro, fault, naming)
  local origin, part = fault.origin or macro.origin, naming.part
  local key = problems.place(origin) .. fault.template_fault
  self.refusals[key] = self.refusals[key] or naming.draft.name
  local message = ("%s %s for %s: %s"):format(
    fault.is_raised and macro.name or "cannot run",
    fault.is_raised and "raises an error" or macro.name,
    self.refusals[key],
    fault.template_fault
  )
  if part == "pointer" then -- no manifest holds that name
    local help = "have the hook import in policies/dbt.lua return that name as `pointer`, or false for none"
    problems.raise({ origin = origin, message = message, help = help })
  end
  self:refuse(origin, message, part)
end

---What the project's own macro calls a part of a node's name, or its latest-version pointer.
---@param part string
---@param node vlroute.DbtNode # a hook may have passed a changed copy
---@return string? name # nil if dbt's own macro names it; empty for None
---@return string? reason
---@return vlroute.Origin?
function Namer:by_macro(part, node)
  local macro = self:macro(part, node.package_name or self.macros.root)
  if not macro then
    return nil
  end
  local naming = self.namings[node.unique_id] or assert(self.namings.current)
  self:require_known(naming.config, part, part)
  local custom = node.config[part == "pointer" and "latest_version_pointer" or part]
  if part == "pointer" then
    custom = type(custom) == "table" and type(custom.alias) == "string" and custom.alias:match("^%s*(%S.-)%s*$") or nil
  end
  naming.node, naming.part = node, part
  local name, fault = macro:run(custom, naming)
  if not fault and type(name) ~= "string" and (name ~= json.null or part ~= "database") then
    fault = { template_fault = "it gives no text" }
  elseif name == "" and part ~= "database" then
    fault = { template_fault = "it gives an empty name" }
  end
  if fault then
    self:refuse_macro(macro, fault, naming)
  end
  return name ~= json.null and name or "", "the macro " .. macro.name, macro.origin
end

---The bundled hooks stand for dbt's own macros, so their answer holds only where nothing else has a say.
---@param config vlroute.DbtConfig
---@param part string
function Namer:require_default(config, part)
  self:require_known(config, part, part)
  if part == "database" and (config.values.catalog_name or config.doubts.catalog_name) then
    self:refuse(config.origins.catalog_name, "only dbt can tell which database this catalog_name stands for", part)
  end
end

---A user's hook may build on the macro's answer, or do the macro's work itself and build on dbt's default. It is tried
---in the second way first, and that answer stands unless the macro can be run and gives another name.
---@param node vlroute.DbtNode
---@param part string
---@return string? name
---@return string? reason
---@return vlroute.Origin? # nil if the name is dbt's default
function Namer:ask_hooks(node, part)
  local importer, hook = self.importer, self.importer.hooks[HOOKS[part]]
  importer.policies.blame, self.trial = nil, nil
  if importer.overridden[HOOKS[part]] and self:macro(part, node.package_name) then
    local trial = { part = part }
    self.trial = trial
    local name, reason, origin = hook(node, importer.ctx)
    self.trial = nil
    if
      importer.policies.blame and (trial.has_asked and problems.try(self.by_macro, self, part, node) or name) == name
    then
      return name, reason, origin
    end
    importer.policies.blame = nil
  end
  return hook(node, importer.ctx)
end

---@param naming vlroute.DbtNaming
---@param part string
---@return string?
function Namer:part(naming, part)
  local node, config = naming.node, naming.config
  if node.resource_type == "snapshot" and part ~= "alias" then -- these go past dbt's macros too
    self:require_known(config, "target_" .. part)
    if config.values["target_" .. part] then
      naming.generated[part] = false
      return config.values["target_" .. part]
    end
  end
  local policies = self.importer.policies
  local name, reason, origin = self:ask_hooks(node, part)
  naming.node, naming.generated[part] = node, name == "" and json.null or name
  if not origin then
    self:require_default(config, part)
  elseif policies.answers then -- `explain` is asking
    node.decisions = node.decisions or {}
    node.decisions[HOOKS[part]] = { value = name, reason = reason, origin = origin, answers = tables.list() }
  end
  if (name == nil or name == "") and part == "database" then
    return nil
  elseif not self.importer.is_name(name) then
    if policies.blame then
      policies:reject(HOOKS[part], node, "a name")
    end
    self:refuse(self.importer:origin(node, part), ("the %s of %s is no usable name"):format(part, node.name), part)
  end
  return name
end

---@param draft vlroute.DbtDraft
---@param config vlroute.DbtConfig
---@param complete fun(node: vlroute.DbtNode) # adds to it before the hooks see it
---@return vlroute.DbtNode? # nil if it is disabled
function Namer:node(draft, config, complete)
  check_types(config)
  if config.values.enabled == false and not config.doubts["*"] then
    return nil
  end
  for _, key in ipairs(next(config.doubts) and DECIDING or models.NONE) do
    self:require_known(config, key)
  end
  local package, values = self.importer.ctx.root_package, config.values
  values.enabled = true
  values.materialized = values.materialized or (draft.type == "model" and "view" or draft.type)
  local node = {
    unique_id = draft.type .. "." .. package .. "." .. draft.name .. (draft.version and ".v" .. draft.version or ""),
    resource_type = draft.type,
    package_name = package,
    name = draft.name,
    fqn = draft.fqn,
    original_file_path = draft.path,
    language = draft.language,
    checksum = { checksum = draft.checksum },
    config = values,
    tags = tables.distinct(values.tags),
    meta = values.meta,
    description = draft.description or "",
    version = draft.version,
    latest_version = draft.latest_version,
    origins = config.origins,
    database = nil, -- these make room for what follows
    schema = nil,
  }
  complete(node)
  local generated = { database = nil, schema = nil, alias = nil }
  local naming =
    { node = node, draft = draft, config = config, target = self.importer.ctx.target, generated = generated }
  self.namings.current, self.namings[node.unique_id] = naming, draft.version and naming or nil
  for _, part in ipairs(PARTS) do
    node[part] = self:part(naming, part)
  end
  return node
end

return Namer
