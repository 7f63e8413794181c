-- Finds vlroute's settings in SQLMesh's own config file, which SQLMesh then refuses to load.
local problems = require("vlroute.base.problems")
local sources = require("vlroute.config.sources")
local tables = require("vlroute.base.tables")

local OUTSIDE_GATEWAYS = { { "model_defaults", "gateway" }, { "policies" }, { "tables" }, { "state" } }

---Warns of them.
---@param file string? # SQLMesh's config
---@param options vlroute.Options
---@return string[] # their keys, with dots between the parts
return function(file, options)
  local written = file and sources.read(file, sources.env(options, problems.report()))
  if not file or not written or written.type ~= "map" then
    return {}
  end
  local paths, keys, notes = {}, {}, {}
  for _, name in ipairs((written:get("gateways") or {}).keys or {}) do
    tables.extend(paths, { { "gateways", name, "virtual_layer_catalog" }, { "gateways", name, "publish" } })
  end
  for _, path in ipairs(tables.extend(paths, OUTSIDE_GATEWAYS)) do
    local node = written:get(table.unpack(path))
    if node then
      keys[#keys + 1] = table.concat(path, "."):gsub("%.%.", ".")
      notes[#notes + 1] = ("%s: %s"):format(problems.place(node:origin()), keys[#keys])
    end
  end
  if keys[1] and options.on_warning then
    options.on_warning({
      severity = "warning",
      origin = { file = file },
      message = "SQLMesh refuses to load this file, because these settings are vlroute's",
      notes = notes,
      help = "move them to vlroute.yaml, if SQLMesh is to run this project",
    })
  end
  return keys
end
