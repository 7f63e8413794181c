-- Removes what has expired, by stored names only: views, then tables, then the schemas and catalogs that vlroute made.
local Sweep = require("vlroute.applying.janitor.sweep")
local Warehouse = require("vlroute.engines.warehouse")
local containers = require("vlroute.applying.janitor.containers")
local environments = require("vlroute.applying.janitor.environments")
local folder = require("vlroute.applying.folder")
local sweep_tables = require("vlroute.applying.janitor.tables")
local system = require("vlroute.native.system")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

---@param sweep vlroute.Sweep
local function sweep_definitions(sweep)
  local changes = {}
  for _, key in ipairs(select(2, sweep.store:scan(format.DEFINITIONS))) do
    if not sweep.needs.digests[key:sub(#format.DEFINITIONS + 1)] then
      changes[key] = false
    end
  end
  sweep:commit(changes)
end

-- The environments go first, and say what the survivors need; only then is anything else known to be unused.
local STAGES = { environments.sweep, sweep_tables, containers.sweep, sweep_definitions }

---Errors wait in the workspace's report: what one stops does not stop the rest.
---@param workspace vlroute.Workspace
---@param store vlroute.Store
---@param is_dry boolean
---@return vlroute.Removal[]
return function(workspace, store, is_dry)
  local warehouse <close> = Warehouse.open(workspace, is_dry and "read" or "write")
  local sweep = Sweep.new(workspace, store, warehouse, is_dry)
  folder.refuse_namesakes(workspace, store, warehouse)
  system.catch_interrupts(not is_dry)
  for _, stage in ipairs(STAGES) do
    stage(sweep)
    if warehouse:is_interrupted("janitor") then
      break
    end
  end
  return sweep.removals
end
