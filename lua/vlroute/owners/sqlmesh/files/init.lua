-- SQLMesh builds the tables, but this run reads the project's model files in place of its state.
local tables = require("vlroute.base.tables")

---@type vlroute.Owner
return tables.merge(require("vlroute.owners.sqlmesh"), { source = "vlroute.owners.sqlmesh.files.source" })
