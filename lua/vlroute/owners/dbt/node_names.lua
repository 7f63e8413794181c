-- Knows a project's models by dbt's own names, and those that a hook left out, for `explain`.
local Importer = require("vlroute.owners.dbt.importer")
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")

---@param node vlroute.DbtNode
---@return vlroute.Relation[] # its table, and what `ref`, `source` and `--select` call it
local function names_of(node)
  local names = {
    { catalog = node.database, schema = node.schema, name = node.alias },
    { catalog = node.resource_type, schema = node.package_name, name = node.name },
    { name = node.unique_id },
  }
  if node.resource_type == "source" then
    local source, name = node.unique_id:match("([^.]*)%.([^.]*)$")
    table.insert(names, { schema = source, name = name or node.alias })
  elseif node.version ~= nil then
    tables.extend(names, { { name = node.name .. ".v" .. node.version }, { name = node.name .. "_v" .. node.version } })
  end
  return tables.filter(names, function(name)
    return name.name
  end)
end

---@param node vlroute.DbtNode
---@param importer vlroute.DbtImporter
---@return vlroute.LeftOut
local function left_out(node, importer)
  local hook = Importer.ROUTED[node.resource_type] and "import" or "import_other"
  return {
    catalog = node.database,
    schema = node.schema,
    name = node.alias or node.name,
    views = {},
    other_names = names_of(node),
    project = importer.project.name,
    kind = node.config.materialized,
    origin = importer:origin(node),
    hook = hook,
    why = function()
      local where, is_bundled = importer.policies:who_refuses("dbt", hook, node, importer.ctx)
      if not is_bundled then
        return "your hook returns false for it", where
      elseif node.package_name ~= importer.ctx.root_package then
        return ("it is of the package %s, and the bundled hook takes only the root project's"):format(node.package_name)
      end
      return "the bundled hook returns false for it"
    end,
  }
end

---@param source vlroute.DbtSource # loaded
---@return table<string, vlroute.Relation[]> # by model id
---@return vlroute.LeftOut[]
return function(source)
  local by_id, rest = {}, {}
  for _, node in ipairs(source.nodes) do
    local model = source.declared[node]
    if model then
      by_id[relations.key(model)] = names_of(node)
    elseif Importer.ROUTED[node.resource_type] or node.resource_type == "source" then
      table.insert(rest, left_out(node, source.importer))
    end
  end
  return by_id, rest
end
