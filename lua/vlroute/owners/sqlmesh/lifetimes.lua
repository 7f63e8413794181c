-- Tells the janitor how long SQLMesh keeps a stored environment.
-- Any other state lacks that environment too, so only the state that a project was applied from is believed.
local places = require("vlroute.owners.sqlmesh.places")
local problems = require("vlroute.base.problems")
local records = require("vlroute.owners.sqlmesh.records")
local tables = require("vlroute.base.tables")

---@class vlroute.SqlmeshLifetimes
---@field config vlroute.Config
---@field options vlroute.Options
---@field now integer
---@field readings table<string, vlroute.SqlmeshReading> # by the id of the place
local Lifetimes = {}
Lifetimes.__index = Lifetimes

---A state and its environments' expiries, or why they cannot be read.
---@class vlroute.SqlmeshReading
---@field state vlroute.SqlmeshState?
---@field expiries table<string, number>?
---@field fault vlroute.Problem?
---@field is_missing boolean? # SQLMesh has no state there

---@param place vlroute.SqlmeshPlace
---@param config vlroute.Config
---@return vlroute.SqlmeshReading
local function read(place, config)
  local state = places.open(place, config)
  if not state then
    return { is_missing = true, fault = { message = "there is no state at " .. place.where } }
  end
  records.require_current(state)
  return { state = state, expiries = state:expiries() }
end

---@param place vlroute.SqlmeshPlace
---@return vlroute.SqlmeshReading
function Lifetimes:read(place)
  if not self.readings[place.id] then
    local reading, fault = problems.try(read, place, self.config)
    self.readings[place.id] = reading or { fault = fault }
  end
  return self.readings[place.id]
end

---@param id string # of a place
---@return vlroute.SqlmeshReading[] # empty if no gateway of a loaded project leads there
function Lifetimes:recorded(id)
  local config, doubt = self.config, nil
  for _, project in ipairs(config.projects) do
    for _, name in ipairs(tables.keys(config.gateways)) do
      local place, fault = problems.try(places.behind, project, name, config)
      if place and place.id == id then
        return { self:read(place) }
      end
      doubt = doubt or fault
    end
  end
  return { doubt and { fault = doubt } }
end

---The states in which a loaded project's models may be.
---@param project vlroute.Project
---@return vlroute.SqlmeshReading[]
function Lifetimes:of_loaded(project)
  local all = tables.map(places.of(project, self.config, self.options), function(place)
    return self:read(place)
  end)
  local present = tables.filter(all, function(reading)
    return not reading.is_missing
  end)
  return present[1] and present or all
end

---For a record that names no state: the project's own states, or else those of loaded projects that have it in prod.
---@param header vlroute.Header
---@param project_id string
---@return vlroute.SqlmeshReading[]
function Lifetimes:unrecorded(header, project_id)
  local loaded = tables.filter(self.config.projects, function(project)
    return project.owner.name == "sqlmesh"
  end)
  local own = tables.by_id(loaded)[project_id]
  if own then
    return self:of_loaded(own)
  end
  local name, found = (header.projects[project_id] or {}).name, {}
  for _, project in ipairs(name ~= "" and loaded or {}) do
    for _, reading in ipairs(self:of_loaded(project)) do
      found[#found + 1] = reading.state and records.projects(reading.state:environment("prod"))[name] and reading or nil
    end
  end
  return found
end

---An export may have been made of some environments only, or before the last apply.
---@param export vlroute.SqlmeshState
---@param name string
---@param applied vlroute.Deployment
---@return boolean
local function is_informed(export, name, applied)
  local environment = export:environment(name)
  return environment ~= nil and (environment.finalized_ts or 0) >= (applied.at or 0)
end

---@param header vlroute.Header
---@param project_id string
---@return vlroute.Lifetime?
function Lifetimes:find(header, project_id)
  local name, applied = header.name, header.deployments and header.deployments[project_id] or {}
  local latest
  for _, reading in ipairs(applied.state and self:recorded(applied.state) or self:unrecorded(header, project_id)) do
    local state = reading.state
    if not state then
      return { fault = reading.fault }
    elseif not state.is_whole and not is_informed(state, name, applied) then
      return nil
    end
    latest = math.max(latest or 0, reading.expiries[name] or 0)
  end
  return latest
    and {
      is_over = records.is_expired({ name = name, snapshots = {}, expiration_ts = latest }, self.now),
      expires_at = latest ~= math.huge and math.floor(latest / 1000) or nil,
    }
end

---@type vlroute.FindLifetimes
return function(config, options, now)
  local self = setmetatable({ config = config, options = options, now = now, readings = {} }, Lifetimes)
  return function(header, project_id)
    local lifetime, fault = problems.try(self.find, self, header, project_id)
    return fault and { fault = fault } or lifetime
  end
end
