-- vlroute builds the tables, from model files in SQLMesh's form.
local ignored = require("vlroute.config.ignored")

-- What vlroute follows if it can read it.
local FOLLOWED = {
  "environment_suffix_target",
  "environment_catalog_mapping",
  "gateway_managed_virtual_layer",
  "default_gateway",
  "ignore_patterns",
  "pinned_environments",
  "environment_ttl",
  "snapshot_ttl",
}

---@type vlroute.Owner
return {
  name = "vlroute",
  is_vlroute = true,
  reads_sqlmesh_config = true,
  source = "vlroute.owners.files.source",
  configure = function(path, settings, _, _, report)
    local in_python = ignored.python_config(path)
    ignored.warn(settings, report, in_python)
    for _, key in ipairs(FOLLOWED) do
      local origin = not settings.children[key] and in_python(key)
      if origin then
        report:warn({
          origin = origin,
          message = ("vlroute never runs Python, so it does not act on this %s"):format(key),
          help = "write it in vlroute.yaml too",
        })
      end
    end
  end,
}
