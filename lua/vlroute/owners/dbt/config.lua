-- A node's config as dbt builds it: dbt_project.yml's folders, then the property file, then config().
-- It also keeps what could not be evaluated, which matters only if no later layer or hook overrides it.
local json = require("vlroute.native.json")
local models = require("vlroute.model.models")
local scopes = require("vlroute.owners.dbt.scope")
local tables = require("vlroute.base.tables")

---One key of one layer.
---@class vlroute.DbtSetting
---@field key string # "*" if even the key is unknown
---@field value any
---@field origin vlroute.Origin?
---@field is_literal boolean? # it is a text that YAML holds without any Jinja
---@field doubt string? # why its value is unknown

---@class vlroute.DbtConfig
---@field values table<string, any>
---@field origins table<string, vlroute.Origin>
---@field literals table<string, boolean>
---@field doubts table<string, vlroute.DbtSetting>
---@field aliases table<string, string>
local Config = {}
Config.__index = Config

local MERGED = tables.words("meta quoting column_types docs contract")

---The keys of the SQL that runs around a build.
Config.HOOKS = { "pre-hook", "post-hook" }
local HOOK_KEYS =
  { pre_hook = "pre-hook", post_hook = "post-hook", ["pre-hook"] = "pre-hook", ["post-hook"] = "post-hook" }

-- An adapter's own words for keys of its connection count in a config too.
local NO_ALIASES = {}
local ALIASES = {
  athena = { catalog = "database" },
  bigquery = {
    project = "database",
    dataset = "schema",
    target_project = "target_database",
    target_dataset = "target_schema",
  },
  databricks = { catalog = "database", target_catalog = "target_database" },
  postgres = { dbname = "database" },
  redshift = { dbname = "database" },
  trino = { catalog = "database" },
}

---@param value any
---@return any
local function without_null(value)
  if value ~= json.null then
    return value
  end
end

---@param adapter string?
---@return vlroute.DbtConfig
function Config.new(adapter)
  local values = { meta = {}, tags = tables.list(), enabled = nil, materialized = nil, schema = nil }
  return setmetatable(
    { values = values, origins = {}, literals = {}, doubts = {}, aliases = ALIASES[adapter] or NO_ALIASES },
    Config
  )
end

---@param key string
---@param node vlroute.Node
---@param scope vlroute.Scope
---@return vlroute.DbtSetting
function Config.setting(key, node, scope)
  if HOOK_KEYS[key] then -- dbt renders these only when they run
    return { key = key, value = node:plain(), origin = node:origin() }
  end
  local value, fault = scopes.value(node, scope)
  local doubt = fault and fault.template_fault
  return { key = key, value = value, origin = node:origin(), doubt = doubt, is_literal = node.text == value }
end

---@param setting vlroute.DbtSetting
---@param key string
---@param value any
function Config:merge(setting, key, value)
  if type(value) ~= "table" or value[1] ~= nil then
    self.doubts[key] = tables.merge(setting, { doubt = "it should be a map" })
    return
  end
  self.values[key] = self.values[key] or {}
  for name, inner in pairs(value) do
    self.values[key][name] = without_null(inner)
    self.origins[key .. "." .. name] = setting.origin
  end
end

---A privilege replaces the principals that it had, but `+privilege` adds to them.
---@param setting vlroute.DbtSetting
---@param value any
function Config:merge_grants(setting, value)
  if type(value) ~= "table" or value[1] ~= nil then
    self.doubts.grants = tables.merge(setting, { doubt = "it should be a map" })
    return
  end
  local grants, keys = self.values.grants or {}, tables.keys(value)
  for i = #keys, 1, -1 do -- a plus sorts first, and counts last
    local plus, privilege = tostring(keys[i]):match("^(%+*)(.*)")
    local principals = value[keys[i]]
    principals = tables.is_list(principals) and principals or { principals }
    grants[privilege] = tables.join(plus ~= "" and grants[privilege] or {}, principals)
  end
  self.values.grants = grants
end

---@param key string
---@param value any # SQL, or a map with `sql`, or a list of either
function Config:add_hooks(key, value)
  local hooks = self.values[key] or tables.list()
  for _, hook in ipairs(type(value) == "table" and not value.sql and value or { value }) do
    hooks[#hooks + 1] = tables.merge({ transaction = true }, type(hook) == "table" and hook or { sql = hook })
  end
  self.values[key] = hooks
end

---@param key string
---@param items any[]
function Config:add_texts(key, items)
  local texts = self.values[key] or tables.list()
  for i = 1, #items do
    texts[#texts + 1] = tostring(items[i])
  end
  self.values[key] = texts
end

---@param settings vlroute.DbtSetting[]
function Config:add(settings)
  for i = 1, #settings do
    local setting = settings[i]
    local key = self.aliases[setting.key] or HOOK_KEYS[setting.key] or setting.key
    local value = without_null(setting.value)
    self.origins[key], self.literals[key] = setting.origin, setting.is_literal
    if setting.doubt then
      self.doubts[key] = setting
    elseif key == "tags" or key == "packages" then
      self:add_texts(key, tables.one_or_many(value))
    elseif HOOK_KEYS[key] then
      self:add_hooks(key, value)
    elseif key == "latest_version_pointer" and type(value) == "table" and type(self.values[key] or {}) == "table" then
      self:merge(setting, key, value)
    elseif key == "grants" then
      self:merge_grants(setting, value or {})
    elseif MERGED[key] then
      self:merge(setting, key, value or {})
    else
      self.values[key] = value
      self.doubts[key] = nil
    end
  end
end

---Gives the settings of dbt_project.yml for a node, from the outermost folder in.
---@param file vlroute.Node
---@param scope vlroute.Scope
---@return fun(section: string, fqn: string[]): vlroute.DbtSetting[]
function Config.folders(file, scope)
  local inherited = {} -- by level: its settings, after those of the levels around it
  ---@param level vlroute.Node
  local function settings_of(level)
    local settings, places = {}, {}
    for written, node in level:entries() do
      if written:find("^%+") or node.type ~= "map" then -- a map without a plus is a folder
        local key = written:match("^%+?%s*(.-)%s*$")
        places[key] = places[key] or #settings + 1 -- of `tags` and `+tags`, only the later counts
        settings[places[key]] = Config.setting(key, node, scope)
      end
    end
    return settings
  end
  return function(section, fqn)
    local settings, level, depth = models.NONE, file:get(section), 0
    while level and level.type == "map" do
      settings = inherited[level] or tables.join(settings, settings_of(level))
      inherited[level] = settings
      depth = depth + 1
      level = level.children[fqn[depth]]
    end
    return settings
  end
end

return Config
