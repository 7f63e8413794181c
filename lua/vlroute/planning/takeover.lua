-- Decides whether `--take-over` may replace a view that has no mark.
local relations = require("vlroute.model.relations")
local sql = require("vlroute.native.sql")

local takeover = {}

---@param relation vlroute.Relation|vlroute.Listed
---@return boolean # whether it is named as SQLMesh names the tables under its views
local function is_sqlmesh_table(relation)
  local schema, name = (relation.schema or ""):lower(), relation.name:lower():gsub("__dev$", "")
  local is_versioned = name:find("__%d%d%d%d%d+$") or name:find("^sqlmesh_md5__")
  return (schema:find("^sqlmesh__") or is_versioned and not schema:find("^vlroute__")) and true or false
end

---@param listed vlroute.Listed # a view
---@param syntax vlroute.Syntax
---@return string? # the tool that made it, as far as its name and its text tell
local function maker_of(listed, syntax)
  local text = assert(listed.sql)
  local references = sql.references(text, syntax) or {}
  if is_sqlmesh_table(listed) or #references == 1 and is_sqlmesh_table(relations.from_key(references[1].key)) then
    return "sqlmesh"
  end
  return text:find('"app":%s*"dbt"') and "dbt" or nil
end

---What an inspection saw of an unmarked view that is in the way.
---@class vlroute.Occupant
---@field owner string? # the tool that some environment's records have it from
---@field syntax vlroute.Syntax

---@param listed vlroute.Listed # a view without a mark
---@param occupant vlroute.Occupant
---@return string? # why it must stay
function takeover.objection(listed, occupant)
  if not listed.sql then
    return "its definition is hidden from this connection, and so could not be recorded"
  end
  local maker = occupant.owner or maker_of(listed, occupant.syntax)
  return maker and ("%s made this view, so it is never taken over"):format(maker)
end

return takeover
