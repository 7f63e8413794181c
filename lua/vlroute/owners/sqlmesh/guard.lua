-- Keeps vlroute from building a project that SQLMesh runs: its readers would get a second, diverging copy.
local clock = require("vlroute.base.clock")
local names = require("vlroute.owners.sqlmesh.names")
local places = require("vlroute.owners.sqlmesh.places")
local problems = require("vlroute.base.problems")
local records = require("vlroute.owners.sqlmesh.records")
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")

---@param state vlroute.SqlmeshState
---@param project vlroute.Project
---@param ids table<string, true> # of its models
---@param options vlroute.Options
---@return string? # where the state has the project, by its name or by a model's
local function trace(state, project, ids, options)
  -- A team may have a hundred environments, nearly all copies of prod.
  local searched = state:environment("prod") and { "prod", options.environment } or tables.keys(state:expiries())
  for _, name in ipairs(searched) do
    local environment = state:environment(name)
    local is_live = environment and not records.is_expired(environment, clock.now(options.env))
    for _, entry in ipairs(is_live and assert(environment).snapshots or {}) do
      local key = records.has_table(entry) and names.key(entry.name)
      if key and (ids[key] or (project.name ~= "" and records.project(entry) == project.name)) then
        return ("%s: environment %s has %s"):format(state.title, name, relations.show(relations.from_key(key)))
      end
    end
  end
end

---@param project vlroute.Project
---@param ids string[] # of its models that have tables
---@param config vlroute.Config
---@param options vlroute.Options
---@param report vlroute.Report
---@param is_applying boolean? # a mere plan wakes no warehouse in the cloud
return function(project, ids, config, options, report, is_applying)
  local searched = tables.filter(places.of(project, config, options), function(place)
    return places.is_readable(place) and (is_applying or not places.is_in_cloud(place))
  end)
  for _, place in ipairs(searched) do
    local found, fault = problems.try(function()
      local state = places.open(place, config)
      return state and trace(state, project, tables.set(ids), options)
    end)
    if found then
      problems.raise({
        message = ("SQLMesh runs project %s, so vlroute does not build it"):format(project.id),
        notes = { found },
        help = "let SQLMesh supply the tables: set tables.owner to sqlmesh in vlroute.yaml",
      })
    elseif fault and (place.is_apart or place.export) then -- an apply itself reports an unreachable warehouse
      report:warn({
        message = ("vlroute cannot tell whether SQLMesh runs project %s"):format(project.id),
        notes = { fault.message },
        help = "if it does, set tables.owner to sqlmesh in vlroute.yaml",
      })
    end
  end
end
