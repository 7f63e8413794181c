-- The records of SQLMesh's state, as far as vlroute reads them. They are checked once; later code trusts them.
local problems = require("vlroute.base.problems")
local shape = require("vlroute.base.shape")

local records = {}

---The versions of SQLMesh's state schema that these records are of.
records.OLDEST_SCHEMA, records.NEWEST_SCHEMA = 100, 102

---SQLMesh's state, in an export or in its tables.
---@class vlroute.SqlmeshState
---@field title string # where it is, for messages
---@field schema_version integer
---@field is_whole boolean # an environment that it lacks does not exist
---@field expiries fun(self): table<string, number> # of all its environments, in milliseconds; math.huge for never
---@field environment fun(self, name: string): vlroute.SqlmeshEnvironment?
---@field record fun(self, name: string): vlroute.SqlmeshEnvironment? # the same, but its entries may lack their snapshots
---@field digest fun(self, name: string): string # changes whenever that environment does

---@class vlroute.SqlmeshEnvironment
---@field name string
---@field start_at (string|number)?
---@field finalized_ts number?
---@field expiration_ts number?
---@field suffix_target ("schema"|"table"|"catalog")?
---@field catalog_name_override string?
---@field normalize_name boolean?
---@field snapshots vlroute.SqlmeshEntry[]
---@field promoted_snapshot_ids {name: string}[]? # nil if all are

---One model or audit of an environment.
---@class vlroute.SqlmeshEntry
---@field name string # in SQL, quoted
---@field fingerprint table<string, string>
---@field node_type string?
---@field kind_name string?
---@field model_gateway string?
---@field physical_schema string
---@field base_table_name_override string?
---@field version string
---@field dev_version string?
---@field dev_table_suffix string?
---@field table_naming_convention string?
---@field virtual_environment_mode string?
---@field forward_only boolean?
---@field change_category integer?
---@field parents {name: string}[]
---@field snapshot vlroute.SqlmeshSnapshot # added by the reader

---@class vlroute.SqlmeshSnapshot
---@field unpaused_ts number?
---@field has_intervals boolean
---@field node table

-- Only the fields of these shapes are decoded. Most of a snapshot is thus never copied.
local ID = { name = "string" }
local VARIABLES = { payload = "string" }
local FINGERPRINT = {
  data_hash = "string",
  metadata_hash = "string",
  ["parent_data_hash?"] = "string",
  ["parent_metadata_hash?"] = "string",
}

records.ENVIRONMENT = {
  name = "string",
  ["start_at?"] = "string number",
  ["finalized_ts?"] = "number",
  ["expiration_ts?"] = "number",
  ["suffix_target?"] = "string",
  ["catalog_name_override?"] = "string",
  ["normalize_name?"] = "boolean",
  ["promoted_snapshot_ids?"] = { ID },
  snapshots = {
    {
      name = "string",
      fingerprint = FINGERPRINT,
      physical_schema = "string",
      version = "string",
      parents = { ID },
      ["node_type?"] = "string",
      ["kind_name?"] = "string",
      ["model_gateway?"] = "string",
      ["base_table_name_override?"] = "string",
      ["dev_version?"] = "string",
      ["dev_table_suffix?"] = "string",
      ["table_naming_convention?"] = "string",
      ["virtual_environment_mode?"] = "string",
      ["forward_only?"] = "boolean",
      ["change_category?"] = "number",
    },
  },
}

records.SNAPSHOT = {
  name = "string",
  fingerprint = FINGERPRINT,
  ["unpaused_ts?"] = "number",
  ["intervals?"] = "table",
  node = {
    ["name?"] = "string",
    ["project?"] = "string",
    ["dialect?"] = "string",
    ["owner?"] = "string",
    ["description?"] = "string",
    ["tags?"] = { "string" },
    ["start?"] = "string number",
    ["query?"] = "string table",
    ["depends_on?"] = { "string" },
    ["default_catalog?"] = "string",
    ["python_env?"] = { ["__sqlmesh__vars__?"] = VARIABLES, ["__sqlmesh__blueprint__vars__?"] = VARIABLES },
    ["column_descriptions?"] = { ["*"] = "string" },
    ["grants?"] = "string",
    ["grants_target_layer?"] = "string",
    ["virtual_properties?"] = "string",
    ["dbt_node_info?"] = { ["unique_id?"] = "string" },
    ["kind?"] = { ["forward_only?"] = "boolean", ["auto_restatement_cron?"] = "string" },
  },
}

---The fields of a snapshot to decode.
records.SNAPSHOT_FIELDS = shape.only(records.SNAPSHOT)

---@param title string # where the state is
---@param fault string
---@return any
function records.fail(title, fault)
  problems.raise({
    origin = { file = title },
    message = "this is not SQLMesh's state as vlroute knows it: " .. fault,
    help = "use what `sqlmesh state export` or SQLMesh itself wrote, unchanged",
  })
end

---@param state vlroute.SqlmeshState
function records.require_current(state)
  if state.schema_version < records.OLDEST_SCHEMA then
    local message = "this state has schema version %d, and vlroute reads %d and later"
    problems.raise({
      origin = { file = state.title },
      message = message:format(state.schema_version, records.OLDEST_SCHEMA),
      help = "upgrade SQLMesh, and run `sqlmesh migrate`",
    })
  end
end

---May the state alone be misread as to which table a view is on?
---@param state vlroute.SqlmeshState
---@param environment string
---@return boolean
function records.is_doubtful(state, environment)
  return environment ~= "prod" or state.schema_version > records.NEWEST_SCHEMA
end

---@param kind "environment"|"snapshot"
---@param record any
---@param title string # where the state is
---@return any record
function records.checked(kind, record, title)
  local path = shape.misfit(kind == "snapshot" and records.SNAPSHOT or records.ENVIRONMENT, record)
  return path and records.fail(title, ("%s%s is missing or has the wrong type"):format(kind, path)) or record
end

---What a snapshot's identifier is the checksum of.
---@param fingerprint table<string, string>
---@return string
function records.version_text(fingerprint)
  return ("%s;%s;%s;%s"):format(
    fingerprint.data_hash,
    fingerprint.metadata_hash,
    fingerprint.parent_data_hash or "0",
    fingerprint.parent_metadata_hash or "0"
  )
end

---Gives each of an environment's entries its snapshot.
---@param environment vlroute.SqlmeshEnvironment
---@param find fun(entry: vlroute.SqlmeshEntry): vlroute.SqlmeshSnapshot?
---@param title string # where the state is
---@return vlroute.SqlmeshEnvironment
function records.join(environment, find, title)
  for _, entry in ipairs(environment.snapshots) do
    entry.snapshot = find(entry)
      or records.fail(
        title,
        ("environment %s lists %s, whose snapshot is missing"):format(environment.name, entry.name)
      )
  end
  return environment
end

---@param environment {name: string, expiration_ts: number?}
---@param now integer
---@return boolean
function records.is_expired(environment, now)
  -- The clock counts whole seconds, and an apply may come within the one in which SQLMesh invalidated.
  return environment.name ~= "prod" and (environment.expiration_ts or math.huge) < (now + 1) * 1000
end

---Is it a model with a table? Audits, external and embedded models have none.
---@param entry vlroute.SqlmeshEntry
---@return boolean
function records.has_table(entry)
  local kind = entry.kind_name
  return entry.node_type ~= "audit" and kind ~= nil and kind ~= "EXTERNAL" and kind ~= "EMBEDDED"
end

---@param entry vlroute.SqlmeshEntry
---@return string # "" for a project without a name
function records.project(entry)
  return entry.snapshot.node.project or ""
end

---@param environment vlroute.SqlmeshEnvironment?
---@return table<string, true> # the names of the projects that have tables in it
function records.projects(environment)
  local names = {}
  for _, entry in ipairs(environment and environment.snapshots or {}) do
    if records.has_table(entry) then
      names[records.project(entry)] = true
    end
  end
  return names
end

return records
