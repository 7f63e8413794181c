-- Reads a project's external models: tables that others own, listed in YAML.
local Node = require("vlroute.formats.node")
local dialects = require("vlroute.model.dialects")
local fs = require("vlroute.base.fs")
local models = require("vlroute.model.models")
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")
local view_properties = require("vlroute.owners.files.view_properties")
local yaml = require("vlroute.formats.yaml")

local external = {}

---@param project vlroute.Project
---@return string[] # paths within the project
function external.files(project)
  local paths = tables.map(fs.list(fs.join(project.path, "external_models")), function(path)
    return path:lower():find("%.ya?ml$") and "external_models/" .. path or nil
  end)
  for _, name in ipairs({ "external_models.yaml", "schema.yaml" }) do
    if fs.is_file(fs.join(project.path, name)) then
      return tables.extend({ name }, paths)
    end
  end
  return paths
end

---@param entry vlroute.Node
---@param path string
---@param project vlroute.Project
---@return vlroute.DeclaredModel
local function read_entry(entry, path, project)
  local name, gateway, route = entry:get("name"), entry:get("gateway"), entry:get("virtual_layer_catalog")
  local default = dialects.get(project.dialect)
  local dialect = dialects.within(dialects.find(tostring(entry:plain("dialect"))) or default, default)
  local key, reason = resolver.parse(name and name.text or "", dialect.syntax)
  if route then
    models.refuse_route(route:origin())
  elseif not key then
    problems.raise({
      origin = (name or entry):origin(),
      message = "this external model has no usable name: " .. reason,
      help = "each entry of the list needs `name: schema.table`",
    })
  end
  local catalog, schema, table_name = resolver.split(key --[[@as string]])
  local descriptions = {}
  for column, node in (entry:get("column_descriptions") or Node.new("map", entry)):entries() do
    descriptions[dialect:fold(tostring(column))] = node.text
  end
  return {
    catalog = catalog,
    schema = schema,
    name = table_name,
    kind = "EXTERNAL",
    project = project.name,
    path = path,
    file = entry.file,
    line = entry.line,
    gateway = gateway and resolver.fold(gateway.text or "", "lower"),
    dialect = dialect.name,
    tags = models.NONE,
    meta = models.NONE,
    columns = view_properties.columns(descriptions),
    access = "protected",
    grants = models.NONE,
  } --[[@as table]]
end

---An entry that names a gateway counts only if the project runs on it.
---@param text string
---@param path string
---@param project vlroute.Project
---@param loading vlroute.Loading
function external.read(text, path, project, loading)
  local root = yaml.parse(text, fs.join(project.path, path))
  if root.type ~= "list" and not root:is_null() then
    problems.raise({
      origin = root:origin(),
      message = "external models should be a list",
      help = "start each with `- name:`",
    })
  end
  local own = project.gateway and project.gateway.value
  for _, entry in root:entries() do
    local model = read_entry(entry, path, project)
    if not model.gateway or model.gateway == loading.context.selected_gateway.value or model.gateway == own then
      model.gateway, model.decisions = loading.choose_gateway(model)
      table.insert(loading.models, model)
    end
  end
end

return external
