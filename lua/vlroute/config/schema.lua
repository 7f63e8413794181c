-- The settings that vlroute uses, as data; config/descriptions.lua has them in words.
-- SQLMesh's others are listed, and config/ignored.lua warns of some.

---@class vlroute.Rule
---@field type "text"|"name"|"boolean"|"duration"|"dialect"|"choice"|"pattern"|"list"|"map"|"any"
---@field choices string[]?
---@field each vlroute.Rule? # a list's items, or the values of a map whose keys are the user's
---@field fields table<string, vlroute.Rule>?
---@field others table<string, true>? # SQLMesh's fields that vlroute does not use, so none is taken for a slip
---@field no_route boolean? # no route depends on it
---@field closed boolean? # the map is vlroute's own, and any other field is an error
---@field strict boolean? # it decides what becomes public, so a null is an error, and so is a secret
---@field lone boolean? # one value stands for a list of it
---@field keys {shape: string, expected: string}? # a Lua pattern for the user's keys, and the same in words
---@field help string? # for a value that is wrong

local words = require("vlroute.base.tables").words

local text, name, boolean = { type = "text" }, { type = "name" }, { type = "boolean" }
local duration, any = { type = "duration", no_route = true }, { type = "any" }
local aside = { type = "text", no_route = true }
local variables = { type = "map", each = any }

---@param ... string
---@return vlroute.Rule
local function choice(...)
  return { type = "choice", choices = { ... } }
end

---@param type "name"|"pattern"
---@param help string
---@return vlroute.Rule
local function strict_list(type, help)
  return { type = "list", strict = true, lone = true, help = help, each = { type = type, strict = true, help = help } }
end

local patterns =
  strict_list("pattern", 'write patterns in quotes, as in ["marts.*", "tag:public"]; [] matches no model')

local publish = {
  type = "map",
  closed = true,
  strict = true,
  help = "indent include, exclude, grants or owner_grants below it, or remove the line",
  fields = {
    include = patterns,
    exclude = patterns,
    grants = {
      type = "map",
      strict = true,
      help = "list who gets each privilege, as in {select: [analysts]}",
      keys = { shape = "^%a[%w_./ ]*$", expected = "a privilege, such as select" },
      each = strict_list("name", "list who gets this privilege, as in [analysts]"),
    },
    owner_grants = { type = "boolean", strict = true },
  },
}

local connection = {
  type = "map",
  fields = { type = name, catalog = text, catalog_name = text, database = text, project = text, catalogs = any },
  others = require("vlroute.config.connection_keys"),
}

local model_defaults = {
  type = "map",
  fields = { dialect = { type = "dialect" }, gateway = name, kind = any, owner = aside, enabled = any },
  others = words([[cron start table_format storage_format on_destructive_change on_additive_change physical_properties
    virtual_properties session_properties audits optimize_query allow_partials interval_unit formatting
    batch_concurrency pre_statements post_statements on_virtual_update]]),
}

local gateway = {
  type = "map",
  fields = {
    connection = connection,
    state_connection = connection,
    state_schema = aside,
    virtual_layer_catalog = name,
    publish = publish,
    variables = variables,
    model_defaults = model_defaults,
  },
  others = words("test_connection scheduler"),
}

local tables = {
  type = "map",
  closed = true,
  fields = {
    owner = choice("vlroute", "sqlmesh", "dbt"),
    export = name,
    point_at = choice("view", "table"),
    environments = {
      type = "map",
      each = { type = "map", closed = true, fields = { manifest = name, results = name, target = name } },
    },
  },
}

---@type vlroute.Rule
return {
  type = "map",
  fields = {
    project = text,
    gateways = { type = "map", each = gateway },
    default_gateway = text,
    default_connection = connection,
    gateway_managed_virtual_layer = boolean,
    model_defaults = model_defaults,
    model_naming = { type = "map", fields = { infer_names = boolean } },
    ignore_patterns = { type = "list", each = text },
    variables = variables,
    environment_suffix_target = choice("schema", "table", "catalog"),
    environment_catalog_mapping = { type = "map", each = name },
    environment_ttl = duration,
    snapshot_ttl = duration,
    keep_old = duration,
    pinned_environments = { type = "list", each = aside },
    default_target_environment = any, -- config/environment.lua reads it, and only if no environment is named
    plan = {
      type = "map",
      fields = { include_unmodified = boolean },
      others = words([[forward_only auto_categorize_changes enable_preview no_diff no_prompts auto_apply
        use_finalized_state always_recreate_environment]]),
    },
    dbt = { type = "map", fields = { infer_state_schema_name = boolean } },
    policies = strict_list("name", "list folders, as in [../company-policies], or remove the line"),
    tables = tables,
    state = { type = "map", closed = true, fields = { folder = name, connection = connection, schema = name } },
  },
  others = words([[default_test_connection default_scheduler notification_targets time_column_format users loader
    loader_kwargs env_vars username physical_schema_mapping physical_schema_override physical_table_naming_convention
    virtual_environment_mode infer_python_dependencies log_limit cicd_bot run format ui migration
    disable_anonymized_analytics before_all after_all linter janitor cache_dir]]),
}
