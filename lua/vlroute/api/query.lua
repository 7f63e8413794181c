-- The part of the API that runs a script's own query on a gateway.
local Projects = require("vlroute.api.projects")
local Warehouse = require("vlroute.engines.warehouse")
local dialects = require("vlroute.model.dialects")
local engines = require("vlroute.engines")
local gateways = require("vlroute.config.gateways")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")

---@param sql string
---@param options vlroute.Options
---@return vlroute.Rows
return function(sql, options)
  local config, report = Projects.read_config(options, problems.report())
  report:raise()
  local gateway = config.gateways[config.selected.value]
  gateways.require_usable(gateway)
  local warehouse <close> = Warehouse.open(config, report)
  local engine = warehouse:use(engines.of(gateway))
  -- DuckDB sees a catalog that its connection does not list only once it has been told of it.
  local route = gateway.route and dialects.fold(dialects.get(config.projects[1].dialect), gateway.route.value)
  for _, catalog in ipairs(tables.join({ route }, options.catalogs or {})) do
    engine:will_list(engines.object(engine, { catalog = catalog }, engine:site(catalog)))
  end
  return engine:query(sql)
end
