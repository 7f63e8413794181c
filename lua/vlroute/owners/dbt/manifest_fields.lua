-- Makes a node from files look to a user's hook like a manifest's: each field is the same, or an error to use.
local facts = require("vlroute.owners.dbt.facts")
local models = require("vlroute.model.models")
local tables = require("vlroute.base.tables")
local unknown = require("vlroute.model.unknown")

local manifest_fields = {}

local NONE = models.NONE
local ONLY_DBT = facts.doubt(nil, "only a manifest has it")
manifest_fields.ONLY_DBT = ONLY_DBT

local BUILT = [[checksum created_at unrendered_config relation_name doc_blocks build_path compiled compiled_code
  compiled_path extra_ctes extra_ctes_injected depends_on ]]
local CODE = BUILT .. "refs sources metrics functions "

---The fields that the files do not give, by resource type. `depends_on` gets its `nodes` once all nodes are known.
local LACKING = {
  model = tables.words(CODE .. "primary_key time_spine"),
  seed = tables.words(BUILT .. "root_path"),
  snapshot = tables.words(CODE .. "raw_code"),
  source = tables.words([[created_at unrendered_config unrendered_database unrendered_schema relation_name doc_blocks
    freshness external loaded_at_field loaded_at_query patch_path]]),
  exposure = tables.words("created_at unrendered_config depends_on refs sources metrics"),
}

local DEFAULTS = {
  lookback = 1,
  persist_docs = NONE,
  ["pre-hook"] = NONE,
  ["post-hook"] = NONE,
  quoting = NONE,
  column_types = NONE,
  on_schema_change = "ignore",
  on_configuration_change = "apply",
  grants = NONE,
  packages = NONE,
}
local CONFIG_DEFAULTS = {
  model = tables.merge(DEFAULTS, { access = "protected" }),
  seed = tables.merge(DEFAULTS, { delimiter = "," }),
  snapshot = tables.merge(DEFAULTS, { snapshot_meta_column_names = NONE }),
}

---@param written any
---@param is_of_model boolean? # or else of a column
---@return table[]? # with dbt's defaults; nil if they are no list of maps
function manifest_fields.constraints(written, is_of_model)
  local constraints = tables.list()
  for i, constraint in pairs(type(written) == "table" and written or { written }) do
    if type(i) ~= "number" or type(constraint) ~= "table" then
      return nil
    end
    local defaults = { warn_unenforced = true, warn_unsupported = true, to_columns = NONE }
    constraints[i] = tables.merge(defaults, is_of_model and { columns = NONE } or nil, constraint)
  end
  return constraints
end

---@param list any[]
---@return any[]
function manifest_fields.distinct(list)
  local seen = {}
  return tables.filter(list, function(item)
    local is_new = not seen[item]
    seen[item] = true
    return is_new
  end)
end

---A field of a node that repeats a map in its config.
---@param node table
---@param key string
---@param defaults table
local function repeat_setting(node, key, defaults)
  local config = node.config
  local reason = config.unknown and config.unknown[key]
  if reason then
    unknown.mark(node, key, reason)
  else
    config[key] = tables.merge(defaults, rawget(config, key))
    node[key] = config[key]
  end
end

---@param node table # a model, seed or snapshot
local function add_defaults(node)
  local config = node.config
  for key, default in pairs(CONFIG_DEFAULTS[node.resource_type]) do
    if rawget(config, key) == nil and not (config.unknown and config.unknown[key]) then
      config[key] = default
    end
  end
  repeat_setting(node, "docs", { show = true })
  repeat_setting(node, "contract", { enforced = false, alias_types = true })
  if node.resource_type == "seed" then
    node.contract, node.raw_code = nil, ""
  elseif node.contract and node.contract.enforced then
    unknown.mark(node, "contract", ONLY_DBT, node.contract) -- it has a checksum
  end
  node.tags = manifest_fields.distinct(config.tags)
  node.language = node.language or node.resource_type == "snapshot" and "sql" or nil
end

---@param node table # not yet guarded, with the doubts about its config marked
function manifest_fields.add(node)
  if CONFIG_DEFAULTS[node.resource_type] then
    add_defaults(node)
  end
  for field in pairs(LACKING[node.resource_type]) do
    unknown.mark(node, field, ONLY_DBT)
  end
end

---Stands for all the nodes of a resource type that is not read from files, so that a hook can say if it wants any.
---@param type string
---@param package string
---@param reason vlroute.Problem
---@return vlroute.DbtNode
function manifest_fields.stand_in(type, package, reason)
  local node = { resource_type = type, unique_id = "a " .. type, package_name = package }
  local fields = [[name database schema alias fqn path original_file_path description tags meta columns group raw_code
    language docs contract patch_path test_metadata attached_node column_name file_key_name returns arguments ]]
  for field in pairs(tables.words(fields .. CODE)) do
    unknown.mark(node, field, reason)
  end
  unknown.mark(node, "config", reason, { enabled = true, materialized = type })
  return unknown.guard(node)
end

return manifest_fields
