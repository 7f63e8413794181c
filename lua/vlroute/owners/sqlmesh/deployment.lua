-- Finds what SQLMesh has deployed of one project: its state, a usable environment, and the entries that are its own.
local places = require("vlroute.owners.sqlmesh.places")
local problems = require("vlroute.base.problems")
local records = require("vlroute.owners.sqlmesh.records")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

local deployment = {}

---@class vlroute.SqlmeshState
---@field projects vlroute.Project[] # the loaded ones that take their tables from it

local WITHOUT_STATE = "`vlroute routes --from-files` needs no state"

---The first state that has the project, else the first that there is.
---@param project vlroute.Project
---@param config vlroute.Config
---@param options vlroute.Options
---@return vlroute.SqlmeshState
function deployment.state(project, config, options)
  local candidates, first = places.of(project, config, options), nil
  for _, place in ipairs(candidates) do
    local state, fault = problems.try(places.open, place, config, options.environment)
    if fault then
      problems.raise(
        tables.merge(fault, { help = fault.help and fault.help .. "; " .. WITHOUT_STATE or WITHOUT_STATE })
      )
    elseif state then
      records.require_current(state)
      local name = options.environment
      if #candidates == 1 or records.projects(state:environment(name) or state:environment("prod"))[project.name] then
        return state
      end
      first = first or state
    end
  end
  return first
    or problems.raise({
      origin = (project.settings:get("tables", "owner") or project.settings):origin(),
      message = "SQLMesh owns this project's tables, but its state was not found",
      notes = tables.map(candidates, function(place)
        return "there is none at " .. place.where
      end),
      help = "run `sqlmesh plan` first, from this same folder, or set tables.export to an export of its state; "
        .. WITHOUT_STATE,
    })
end

---@param state vlroute.SqlmeshState
---@param name string
local function refuse_absent(state, name)
  local help = ("run `sqlmesh plan %s` first"):format(name)
  if not state.is_whole then
    help = help .. ", and export again"
  end
  if name ~= "prod" then
    help = help .. ("; if SQLMesh has removed it, run `vlroute invalidate %s`"):format(name)
  end
  problems.raise({
    origin = { file = state.title },
    message = ("it has no environment %s; it has %s"):format(name, wording.series(tables.keys(state:expiries()))),
    help = help .. "; " .. WITHOUT_STATE,
  })
end

---@param state vlroute.SqlmeshState
---@param name string
---@param now integer
---@return vlroute.SqlmeshEnvironment? # its record; nil if SQLMesh has expired or removed it
---@return vlroute.Problem? warning # which says so
function deployment.environment(state, name, now)
  local environment = state:record(name)
  if not environment and (name == "prod" or not state.is_whole) then
    refuse_absent(state, name)
  elseif not environment or records.is_expired(environment, now) then
    return nil,
      {
        origin = { file = state.title },
        message = (environment and "environment %s has expired" or "it has no environment %s"):format(name)
          .. ", so SQLMesh's models have no views there",
        help = ("`sqlmesh plan %s` makes it anew"):format(name),
      }
  end
  return environment
end

---@param state vlroute.SqlmeshState
---@param environment vlroute.SqlmeshEnvironment?
---@return vlroute.Problem? # if the state does not say which of SQLMesh's views have moved
function deployment.why_unfinished(state, environment)
  if environment and not environment.finalized_ts then
    return {
      origin = { file = state.title },
      message = ("environment %s is not finalized: a SQLMesh plan is running, or has failed"):format(environment.name),
      help = ("let `sqlmesh plan %s` succeed first"):format(environment.name),
    }
  end
end

---The name under which the state has a project's models.
---@param project vlroute.Project
---@param environment vlroute.SqlmeshEnvironment
---@param state vlroute.SqlmeshState
---@param report vlroute.Report
---@return string? # nil if no model is this project's
function deployment.project_name(project, environment, state, report)
  local names, others = records.projects(environment), state.projects
  local first = tables.filter(others, function(other)
    return other.name == project.name
  end)[1]
  if first ~= project then
    report:warn({
      message = ("SQLMesh's state does not tell %s from %s, whose models they all count as"):format(
        project.path,
        first.path
      ),
      help = "give each its own `project:` in SQLMesh's config, and plan them again",
    })
    return nil
  end
  local known = tables.keys(names)
  if names[project.name] or #known == 0 then
    return project.name
  elseif #known == 1 and #others == 1 and (known[1] == "" or project.name == "") then
    return known[1] -- the name stands only in config.py, or only in vlroute.yaml
  end
  local quoted = tables.map(known, function(name)
    return name == "" and "one without a name" or ("%q"):format(name)
  end)
  report:add({
    origin = { file = state.title },
    message = ("it has no model of project %s; its projects are %s"):format(project.id, wording.series(quoted)),
    help = "give the project the name that SQLMesh knows it by, as `project:` in vlroute.yaml, or plan it there first",
    severity = project.name == "" and "error" or "warning",
  })
end

return deployment
