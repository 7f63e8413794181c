-- Warns of SQLMesh's settings that decide where something goes, and that vlroute does not act on.
local Node = require("vlroute.formats.node")
local fs = require("vlroute.base.fs")
local problems = require("vlroute.base.problems")

local ignored = {}

local NAMING = "it names its tables vlroute__SCHEMA.SCHEMA__TABLE__VERSION"

---@class vlroute.IgnoredSetting
---@field [1] string # its keys, with dots between them
---@field [2] string # what vlroute does instead
---@field harmless string? # the value that asks for just that

---@type vlroute.IgnoredSetting[]
local IGNORED = {
  { "physical_schema_mapping", NAMING },
  { "physical_schema_override", NAMING },
  { "physical_table_naming_convention", NAMING, harmless = "schema_and_table" },
  { "virtual_environment_mode", "prod too gets views of versioned tables", harmless = "full" },
  { "plan.forward_only", "a changed model gets a new table", harmless = "false" },
  { "plan.always_recreate_environment", "a development environment keeps the views that it has", harmless = "false" },
  { "model_defaults.physical_properties", "tables get their schema's location and properties" },
  { "model_defaults.session_properties", "statements run with the connection's settings" },
  { "model_defaults.table_format", "tables get their catalog's format" },
  { "model_defaults.storage_format", "tables get their catalog's format" },
  { "loader", "it reads the files under models/" },
  { "loader_kwargs", "it reads the files under models/" },
}

---Finds a setting in a project's config.py, which is never run.
---@param path string # the project's folder
---@return fun(key: string): vlroute.Origin?
function ignored.python_config(path)
  local file = fs.join(path, "config.py")
  if not fs.is_file(file) then
    return function() end
  end
  local text = fs.read(file)
  local code = require("vlroute.formats.python").code(text)
  return function(key)
    local at = code:find("%f[%w_]" .. key .. "%s*=[^=]")
    return at and { file = file, line = problems.line_at(text, at) }
  end
end

---@param setting vlroute.IgnoredSetting
---@param settings vlroute.Node
---@return vlroute.Origin? # where it asks for what vlroute does not do
local function find(setting, settings)
  local node = settings:get(setting[1]:match("[^.]+"), setting[1]:match("%.(.+)"))
  local asks = node and (node.text and node.text:lower() ~= setting.harmless or node.children and next(node.children))
  return asks and assert(node):origin() or nil
end

---@param settings vlroute.Node
---@param report vlroute.Report
---@param in_python fun(key: string): vlroute.Origin?
---@param reason string? # for all of them, in place of what vlroute does instead
function ignored.warn(settings, report, in_python, reason)
  local places = { settings }
  for _, gateway in (settings:get("gateways") or Node.new("map", settings)):entries() do
    places[#places + 1] = gateway
  end
  for _, setting in ipairs(IGNORED) do
    for _, place in ipairs(places) do
      local origin = find(setting, place) or place == settings and in_python(setting[1]:match("[^.]+$"))
      if origin then
        report:warn({
          origin = origin,
          message = ("vlroute does not act on %s: %s"):format(setting[1], reason or setting[2]),
          help = "remove it, or let SQLMesh build the tables: set tables.owner to sqlmesh in vlroute.yaml",
        })
      end
    end
  end
end

return ignored
