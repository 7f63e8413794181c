-- SQLMesh builds the tables, but this run reads the project's model files in place of its state.
local tables = require("vlroute.base.tables")

---@class vlroute.Owner
---@field is_preview boolean? # it only shows routes, so what they do not depend on may be missing

---@type vlroute.Owner
return tables.merge(
  require("vlroute.owners.sqlmesh"),
  { source = "vlroute.owners.sqlmesh.files.source", is_preview = true, stamp = false }
)
