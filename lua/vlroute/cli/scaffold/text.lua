-- The parts that every new vlroute.yaml has.
local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")

local text = {}

local KEYWORDS = tables.words("true false null yes no on off")

---@param value string|number|boolean
---@return string # as YAML that Jinja leaves alone
function text.scalar(value)
  if type(value) ~= "string" then
    return tostring(value)
  elseif value:find("^[%a_][%w_./-]*$") and not KEYWORDS[value:lower()] then
    return value
  end
  return (json.encode(value):gsub("{", "\\x7B"))
end

---A gateway with a route for the user to switch on: nothing is published under a name that they did not choose.
---@param name string # "" for a gateway without a name
---@return string
function text.gateway(name)
  local catalog = (name:lower():gsub("[^%w_]", "_") .. "_published"):gsub("^[%d_]+", "")
  local lines = "  %s:\n    # virtual_layer_catalog: %s\n    publish: {owner_grants: true}\n"
  return lines:format(text.scalar(name), catalog)
end

text.GATEWAYS = [[
# A gateway's virtual_layer_catalog is the catalog in which its models' views are published.
# Without one they stay beside their tables.
# Under publish, owner_grants gives each view its model's grants; include and exclude choose the models.
]]

---Stands for gateways whose names are not known.
text.UNKNOWN_GATEWAYS = [[
# gateways:
#   NAME:
#     virtual_layer_catalog: published
#     publish: {owner_grants: true}
]]

---By owner.
text.TABLES = {}

text.TABLES.sqlmesh = [[
tables:
  # SQLMesh builds the tables, and vlroute finds them in SQLMesh's state.
  owner: sqlmesh
  # It reads state in DuckDB, PostgreSQL, Databricks, Snowflake and BigQuery.
  # For state anywhere else: sqlmesh state export -o state.json --no-confirm
  # export: state.json
  # Published views read SQLMesh's own views (view), or its versioned tables (table).
  # point_at: view
]]

text.TABLES.vlroute = [[
tables:
  # vlroute builds the tables: it can build all these models, and SQLMesh has not.
  # To keep building with SQLMesh, write `owner: sqlmesh`.
  owner: vlroute
]]

text.TABLES.dbt = [[
tables:
  # dbt builds the tables, and vlroute finds them in the project's files or in a manifest.
  owner: dbt
  # An environment uses the target of its name; prod, if there is no such target, the default one.
  # A model that failed in that target's last run, or failed a test, gets no new view.
  # environments:
  #   prod: {manifest: target/manifest.json}
  #   staging: {target: dev}
]]

return text
