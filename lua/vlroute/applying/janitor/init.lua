-- Removes what has expired, by stored names only: views, then tables, then the schemas and catalogs that vlroute made.
local Sweep = require("vlroute.applying.janitor.sweep")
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

---Errors wait in the report: what one stops does not stop the rest.
---@param store vlroute.Store
---@param warehouse vlroute.Warehouse
---@param terms vlroute.SweepTerms
---@param report vlroute.Report
---@return vlroute.Removal[]
return function(store, warehouse, terms, report)
  local sweep = Sweep.new(store, warehouse, terms, report)
  folder.refuse_namesakes(store, warehouse)
  system.catch_interrupts(not terms.is_dry)
  for _, stage in ipairs(terms.only and { environments.sweep_one } or STAGES) do
    stage(sweep, terms.only)
    if warehouse:is_interrupted("janitor") then
      break
    end
  end
  return sweep.removals
end
