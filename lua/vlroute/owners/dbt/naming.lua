-- Makes a node of a draft and its config, and names its table through the hooks. What only dbt could tell is an error.
local PARTS = require("vlroute.owners.dbt.macros").PARTS
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")

---@class vlroute.DbtNamer
---@field importer vlroute.DbtImporter
---@field macros vlroute.DbtMacros
local Namer = {}
Namer.__index = Namer

-- Besides the names: what decides whether a node is routed and where to, or what a policy may route by.
local DECIDING =
  { "*", "enabled", "materialized", "meta", "tags", "quoting", "latest_version_pointer", "virtual_layer_catalog" }
local TYPED = tables.words("enabled materialized database schema alias target_database target_schema")

---@param importer vlroute.DbtImporter
---@param macros vlroute.DbtMacros
---@return vlroute.DbtNamer
function Namer.new(importer, macros)
  return setmetatable({ importer = importer, macros = macros }, Namer)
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
  for key in pairs(TYPED) do
    local expected = key == "enabled" and "boolean" or "string"
    if config.values[key] ~= nil and type(config.values[key]) ~= expected and not config.doubts[key] then
      local doubt = expected == "boolean" and "it should be true or false" or "it should be text"
      config.doubts[key] = { key = key, origin = config.origins[key], doubt = doubt }
    end
    if config.doubts[key] then
      config.values[key] = nil
    end
  end
end

---The bundled hooks stand for dbt's own macros, so their answer holds only where nothing else has a say.
---@param config vlroute.DbtConfig
---@param part string
function Namer:require_default(config, part)
  local macro = self.macros.naming[part]
  if macro then
    self:refuse(macro.origin, macro.cause .. ", and vlroute runs no macros", part)
  end
  self:require_known(config, part, part)
  if part == "database" and (config.values.catalog_name or config.doubts.catalog_name) then
    self:refuse(config.origins.catalog_name, "only dbt can tell which database this catalog_name stands for", part)
  end
end

---@param node vlroute.DbtNode
---@param config vlroute.DbtConfig
---@param part string
---@return string?
function Namer:part(node, config, part)
  if node.resource_type == "snapshot" and part ~= "alias" then -- these go past dbt's macros too
    self:require_known(config, "target_" .. part)
    if config.values["target_" .. part] then
      return config.values["target_" .. part]
    end
  end
  local policies = self.importer.policies
  policies.blame = nil
  local name = self.importer.hooks[part .. "_name"](node, self.importer.ctx)
  if not policies.blame then
    self:require_default(config, part)
  end
  if (name == nil or name == "") and part == "database" then
    return nil
  elseif not self.importer.is_name(name) then
    if policies.blame then
      policies:reject(part .. "_name", node, "a name")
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
  for _, key in ipairs(DECIDING) do
    self:require_known(config, key)
  end
  local package, values = self.importer.ctx.root_package, config.values
  values.enabled = true
  values.materialized = values.materialized or (draft.type == "model" and "view" or draft.type)
  local node = {
    unique_id = table.concat({ draft.type, package, draft.name, draft.version and "v" .. draft.version }, "."),
    resource_type = draft.type,
    package_name = package,
    name = draft.name,
    fqn = draft.fqn,
    original_file_path = draft.path,
    language = draft.language,
    checksum = { checksum = draft.checksum },
    config = values,
    tags = tables.keys(tables.set(values.tags)),
    meta = values.meta,
    description = draft.description or "",
    version = draft.version,
    latest_version = draft.latest_version,
    origins = config.origins,
  }
  complete(node)
  for _, part in ipairs(PARTS) do
    node[part] = self:part(node, config, part)
  end
  return node
end

return Namer
