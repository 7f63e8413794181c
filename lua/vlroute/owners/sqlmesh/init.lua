-- SQLMesh builds the tables. Its state has the outcome of all its settings, so none is ignored.
---@type vlroute.Owner
return {
  name = "sqlmesh",
  reads_sqlmesh_config = true,
  configure = function() end,
  source = "vlroute.owners.sqlmesh.source",
}
