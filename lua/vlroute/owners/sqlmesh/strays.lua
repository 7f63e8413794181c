-- Warns of tables that SQLMesh built through another gateway than the one whose route their models get.
local names = require("vlroute.owners.sqlmesh.names")
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")

---@param entry vlroute.SqlmeshEntry
---@return boolean # is its name, as it was written, known to have no catalog?
local function names_no_catalog(entry)
  local written = entry.snapshot.node.name
  local key = written and names.key(written)
  return key ~= nil and not relations.from_key(key).catalog
end

---@param declared vlroute.DeclaredModel[]
---@param entries table<string, vlroute.SqlmeshEntry> # by model id
---@param project vlroute.Project
---@param ctx vlroute.ProjectContext
---@param report vlroute.Report
return function(declared, entries, project, ctx, report)
  local strays = {}
  for _, model in ipairs(declared) do
    local expected = (ctx.gateways[model.gateway] or {}).catalog
    local is_elsewhere = expected and model.catalog and model.catalog:lower() ~= expected.value:lower()
    if is_elsewhere and names_no_catalog(entries[relations.key(model)]) then
      tables.add_to(strays, model.gateway, relations.show(model))
    end
  end
  for gateway, notes in tables.sorted(strays) do
    local catalog = assert(ctx.gateways[gateway].catalog)
    local message = "SQLMesh did not use gateway %q for these models of project %s: they are outside its catalog %s"
    report:warn({
      origin = project.gateway and project.gateway.origin or catalog.origin,
      message = message:format(gateway, project.id, catalog.value),
      notes = notes,
      help = "SQLMesh builds on the first project's default gateway: plan this project alone, "
        .. "or name the gateway or the catalog in each MODEL block",
    })
  end
end
