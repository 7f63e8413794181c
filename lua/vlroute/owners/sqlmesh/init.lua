-- SQLMesh builds the tables. Its state has the outcome of all its settings, so none is ignored.
local fs = require("vlroute.base.fs")

---@type vlroute.Owner
return {
  name = "sqlmesh",
  reads_sqlmesh_config = true,
  runs_alone = true,
  source = "vlroute.owners.sqlmesh.source",
  stamp = "vlroute.owners.sqlmesh.stamp",
  lifetimes = "vlroute.owners.sqlmesh.lifetimes",
  deploying = "vlroute.owners.sqlmesh.command",
  configure = function(path, settings, _, env)
    if fs.is_file(fs.join(path, "dbt_project.yml")) then
      return { settings = require("vlroute.owners.sqlmesh.dbt_project")(path, settings, env) }
    end
  end,
}
