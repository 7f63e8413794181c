-- The `node` that a naming macro is given. dbt names a table before it has read all that is said of it, so only the
-- fields that are certain at that moment are known.
local functions = require("vlroute.formats.jinja.functions")
local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")
local values = require("vlroute.formats.jinja.values")

---A node that is being named.
---@class vlroute.DbtNaming
---@field node vlroute.DbtNode
---@field draft vlroute.DbtDraft
---@field config vlroute.DbtConfig
---@field target table<string, any>
---@field part string # of its name; "pointer" once it has all of them
---@field generated table<string, any> # what the macros gave for the parts before; false where that is not known
---@field was_read boolean? # the macro looked at the node

-- The keys of a config that are None until they are set, whatever default is asked for.
local NONE_BY_DEFAULT = tables.words([[alias schema database group unique_key incremental_strategy full_refresh
  event_time batch_size begin concurrent_batches]])
local SNAPSHOT_KEYS = tables.words("target_schema target_database strategy updated_at check_cols dbt_valid_to_current")
-- Those to which dbt adds defaults of its own.
local RESHAPED =
  tables.words([[access column_types contract delimiter docs freshness grants latest_version_pointer lookback
  on_configuration_change on_error on_schema_change packages persist_docs post_hook pre_hook post-hook pre-hook
  quote_columns quoting snapshot_meta_column_names static_analysis]])

---@param config vlroute.DbtConfig
---@return table<string, any>
local function meta_of(config)
  local meta = tables.merge(config.values.meta)
  for key in pairs(config.origins) do
    local name = key:match("^meta%.(.*)")
    if name then
      meta[name] = values.or_none(meta[name])
    end
  end
  return values.freeze(meta)
end

---@param naming vlroute.DbtNaming
---@return table
local function config_of(naming)
  local config = naming.config
  local function get(key, default)
    local value, doubted = rawget(config.values, key), config.doubts[key]
    if doubted then
      return values.unknown({ template_fault = doubted.doubt, origin = doubted.origin })
    elseif RESHAPED[key] then
      return values.unknown("only dbt knows node.config." .. key)
    elseif key == "meta" then
      return meta_of(config)
    elseif type(value) == "table" then
      return values.freeze(tables.is_list(value) and tables.join(value) or value)
    end
    value = naming.node.config[key] -- a hook may have changed it
    if value ~= nil then
      return value
    end
    local is_field = NONE_BY_DEFAULT[key] or SNAPSHOT_KEYS[key] and naming.draft.type == "snapshot"
    return (is_field or config.origins[key]) and json.null or values.or_none(default)
  end
  return values.object("node.config", {
    get = functions.signed("key default", get),
    meta_get = functions.signed("key default", function(key, default)
      local value = meta_of(config)[key]
      return value == nil and values.or_none(default) or value
    end),
  }, get)
end

---@param settings vlroute.DbtSetting[]?
---@return string[]
local function tags_in(settings)
  local tags = {}
  for _, setting in ipairs(settings or {}) do
    if setting.key == "tags" and setting.value ~= json.null then
      tables.extend(tags, tables.map(tables.one_or_many(setting.value), tostring))
    end
  end
  return tags
end

---@param naming vlroute.DbtNaming
---@return boolean # dbt may name it a second time, with what its property file says
local function is_named_twice(naming)
  return naming.draft.entry ~= nil
end

---Each gives a field; nil if it is unknown, with true if the node lacks it.
---@type table<string, fun(naming: vlroute.DbtNaming): any, boolean?>
local FIELDS = { config = config_of }

for field in pairs(tables.words("name unique_id resource_type package_name original_file_path")) do
  FIELDS[field] = function(naming)
    return naming.node[field]
  end
end

for field in pairs(tables.words("version latest_version")) do
  FIELDS[field] = function(naming)
    return naming.draft.type == "model" and values.or_none(naming.draft[field]) or nil, true
  end
end

function FIELDS.is_versioned(naming)
  return naming.draft.version ~= nil
end

function FIELDS.is_latest_version(naming)
  local draft = naming.draft
  return draft.type == "model" and (draft.version ~= nil and draft.version == draft.latest_version)
end

function FIELDS.fqn(naming)
  return values.freeze(tables.join(naming.draft.fqn))
end

function FIELDS.path(naming)
  local file = naming.draft.file
  return not file.extension:find("^ya?ml$") and file.inner or nil
end

function FIELDS.language(naming)
  return naming.draft.language or "sql" -- a seed's too
end

function FIELDS.meta(naming)
  return meta_of(naming.config)
end

-- What it holds for Jinja and for config() depends on dbt's release and flags.
function FIELDS.unrendered_config(naming)
  local config = naming.config
  local function look_up(key)
    local value = config.literals[key] and rawget(config.values, key)
    local is_unset = not config.origins[key] and key ~= "materialized" and not key:find("hook$")
    return type(value) == "string" and value or nil, is_unset and not config.aliases[key]
  end
  local view
  view = values.object("node.unrendered_config", {
    get = functions.signed("key default", function(key, default)
      return view[key] or values.or_none(default)
    end),
  }, look_up)
  return view
end

function FIELDS.group(naming)
  return config_of(naming).group
end

function FIELDS.access(naming)
  local is_known = naming.draft.type == "model" and not naming.config.doubts.access and not naming.draft.version
  return is_known and (rawget(naming.config.values, "access") or "protected") or nil
end

-- The property file's come last here, although in the config they come before those of config().
function FIELDS.tags(naming)
  local all, patched, own = naming.config.values.tags, tags_in(naming.draft.patch), tags_in(naming.draft.calls)
  local tags, seen, last = tables.list(), {}, #all - #own
  if patched[1] and not tables.equal(tables.slice(all, last - #patched + 1, #all), tables.join(patched, own)) then
    return nil -- the root project has added some to a package's
  end
  for _, tag in ipairs(patched[1] and tables.join(tables.slice(all, 1, last - #patched), own, all) or all) do
    tags[#tags + 1], seen[tag] = not seen[tag] and tag or nil, true
  end
  return values.freeze(tags)
end

function FIELDS.description(naming)
  return not naming.draft.version and "" or nil
end

for _, part in ipairs({ "database", "schema", "alias" }) do
  FIELDS[part] = function(naming)
    if naming.generated[part] ~= nil or is_named_twice(naming) then
      return naming.generated[part] or nil
    end
    return part == "alias" and naming.draft.name or naming.target[part]
  end
end
FIELDS.identifier = FIELDS.alias

---@param naming vlroute.DbtNaming
---@return table
return function(naming)
  local function look_up(field)
    naming.was_read = true
    if FIELDS[field] then
      return FIELDS[field](naming)
    end
  end
  return values.object("node", { __is_mapping = naming.part == "pointer" }, look_up) -- a pointer's macro gets a dict
end
