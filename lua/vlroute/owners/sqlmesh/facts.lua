-- Gives a model from SQLMesh's state its columns, grants and `secure`, and marks what the state does not hold.
local dialects = require("vlroute.model.dialects")
local models = require("vlroute.model.models")
local sql = require("vlroute.native.sql")
local unknown = require("vlroute.model.unknown")
local view_properties = require("vlroute.owners.files.view_properties")

local ONLY_IN_DBT = {
  message = "SQLMesh's state does not hold that of a dbt project",
  help = "run `dbt parse` and give vlroute the manifest with tables.owner: dbt, or have the policy do without it",
}

---@type vlroute.Doubt
local function doubt(property, cause)
  return { message = cause, help = ("write %s out in the model, and run `sqlmesh plan`"):format(property) }
end

---Of a dbt model's columns, the state has only those with a description, and of those nothing else.
---@param model vlroute.DeclaredModel
---@param id string? # dbt's
local function mark_dbt(model, id)
  local columns = rawget(model, "columns") or models.NONE
  for _, column in pairs(columns) do
    unknown.mark(column, "tags", ONLY_IN_DBT)
    unknown.mark(column, "meta", ONLY_IN_DBT)
  end
  unknown.mark(model, "columns", ONLY_IN_DBT, next(columns) and columns or nil)
  unknown.mark(model, "meta", ONLY_IN_DBT, models.NONE)
  for _, field in ipairs({ "group", "contract", "deprecation_date", "exposures" }) do
    unknown.mark(model, field, ONLY_IN_DBT)
  end
  if not (id and (id:find("^seed%.") or id:find("^snapshot%."))) then
    unknown.mark(model, "access", ONLY_IN_DBT)
  end
end

---@param model vlroute.DeclaredModel # a draft; it is filled in and guarded
---@param node table # of its snapshot
---@param wants_only_routes boolean?
return function(model, node, wants_only_routes)
  local dialect = dialects.get(model.dialect)
  local query = type(node.query) == "table" and node.query.sql or node.query
  model.columns, model.access, model.grants = models.NONE, "protected", models.NONE
  if node.column_descriptions then
    model.columns = view_properties.columns(node.column_descriptions)
  elseif type(query) == "string" and not (node.dbt_node_info or wants_only_routes) then
    view_properties.commented(model, query, sql.scan(query, dialect.syntax) or {}, dialect, doubt)
  end
  if node.grants then
    view_properties.grants(model, node.grants, node.grants_target_layer, dialect, doubt)
  end
  if node.virtual_properties then
    view_properties.secure(model, node.virtual_properties, nil, dialect, doubt)
  end
  if node.dbt_node_info then
    mark_dbt(model, node.dbt_node_info.unique_id)
  end
  if model.unknown then
    unknown.guard(model)
  end
end
