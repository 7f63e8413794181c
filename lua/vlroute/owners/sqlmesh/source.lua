-- Loads a project whose tables SQLMesh builds, from SQLMesh's state. It reads none of the project's models.
local Listing = require("vlroute.owners.sqlmesh.listing")
local clock = require("vlroute.base.clock")
local deployment = require("vlroute.owners.sqlmesh.deployment")
local models = require("vlroute.model.models")
local problems = require("vlroute.base.problems")
local records = require("vlroute.owners.sqlmesh.records")
local relations = require("vlroute.model.relations")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")
local warn_of_strays = require("vlroute.owners.sqlmesh.strays")

---@class vlroute.SqlmeshSource: vlroute.Source
---@field project vlroute.Project
---@field config vlroute.Config
---@field warning vlroute.Problem? # that it is retired
---@field state vlroute.SqlmeshState
---@field environment string? # its name, unless it is retired
---@field private listed vlroute.SqlmeshListing?
---@field points_at_view boolean
---@field entries table<string, vlroute.SqlmeshEntry> # by model id
local Source = {}
Source.__index = Source

local SUFFIX_TARGETS = tables.words("schema table catalog")

---@param environment vlroute.SqlmeshEnvironment?
---@param now integer
---@return integer|false # false for never
local function expiry(environment, now)
  if not environment then
    return now
  end
  return environment.expiration_ts and math.floor(environment.expiration_ts / 1000) or false
end

---Where the state leaves doubt, a result also depends on the warehouse and the clock, and so is never cached.
---@param state vlroute.SqlmeshState
---@param name string # of the environment
---@return string?
local function digest_of(state, name)
  if not records.is_doubtful(state, name) then
    return resolver.hash(state.place.id, state.title, tostring(state.schema_version), state:digest(name))
  end
end

---@param project vlroute.Project
---@param config vlroute.Config
---@param options vlroute.Options
---@return vlroute.Source
function Source.open(project, config, options)
  local state, now = deployment.state(project, config, options), clock.now(options.env)
  local environment, warning = deployment.environment(state, options.environment, now)
  state.projects = tables.join(state.projects or {}, { project })
  if environment and not SUFFIX_TARGETS[environment.suffix_target or "schema"] then
    records.fail(state.title, ("%q is no suffix target"):format(environment.suffix_target))
  end
  return setmetatable({
    project = project,
    config = config,
    warning = warning,
    state = state,
    environment = environment and options.environment,
    digest = digest_of(state, options.environment),
    unfinished = deployment.why_unfinished(state, environment),
    deployment = { state = state.is_whole and state.place.id or nil, at = environment and environment.finalized_ts },
    is_retired = not environment,
    expires_at = expiry(environment, now),
    points_at_view = project.settings:plain("tables", "point_at") ~= "table",
    entries = {},
  }, Source)
end

---It is made on first use, since a result from the cache needs none.
---@return vlroute.SqlmeshListing
function Source:listing()
  local state, name = self.state, self.environment
  self.listed = self.listed or Listing.new(state, name and state:environment(name), self.config)
  return self.listed
end

---@param entry vlroute.SqlmeshEntry
---@param hooks vlroute.ProjectHooks
---@return vlroute.DeclaredModel?
function Source:declare(entry, hooks)
  local model = self:listing():draft(entry, self.project, hooks.wants_only_routes)
  local gateway, decisions = hooks.choose_gateway(model)
  if not model.gateway and not self.project.gateway then
    model.is_gateway_guessed, model.lender = true, hooks.find_lender(model, gateway)
  end
  model.gateway, model.decisions = gateway, decisions
  self.entries[relations.key(model)] = entry
  return self:listing():place(model, entry, self.points_at_view, self.project.dialect)
end

---@param report vlroute.Report
---@return vlroute.SqlmeshEntry[] # the project's models that have tables, by name
function Source:own_entries(report)
  local listing = self:listing()
  local name = deployment.project_name(self.project, listing.listed, listing.state, report)
  local own = tables.filter(listing.listed.snapshots, function(entry)
    return records.has_table(entry) and records.project(entry) == name
  end)
  table.sort(own, function(a, b)
    return a.name < b.name
  end)
  return own
end

---Models without a view in a development environment are loaded too, since another owner's may read them.
---@param hooks vlroute.ProjectHooks
---@param report vlroute.Report
---@return vlroute.DeclaredModel[]
function Source:load(hooks, report)
  local state = self.state
  if self.unfinished then
    problems.raise(self.unfinished)
  elseif self.warning then
    report:warn(self.warning)
  end
  local declared = tables.map(self:own_entries(report), function(entry)
    return report:attempt(self.declare, self, entry, hooks)
  end)
  warn_of_strays(declared, self.entries, self.project, hooks.context, report)
  if state.schema_version > records.NEWEST_SCHEMA then
    local message = "its schema version, %d, is newer than the %d that vlroute knows"
    report:warn({
      origin = { file = state.title },
      message = message:format(state.schema_version, records.NEWEST_SCHEMA),
      help = "a plan goes ahead only if SQLMesh's own views confirm each table",
    })
  end
  return declared
end

---Holds the tables against SQLMesh's own views, wherever the state alone may be misread.
---@param loaded vlroute.RoutedModel[]
---@param report vlroute.Report
---@return table<string, vlroute.Relation>?
function Source:confirm_tables(loaded, report)
  local listing = self:listing()
  if not listing:is_doubtful() then
    return
  end
  local claims = tables.map(loaded, function(model)
    return not model.is_unpromoted and listing:claim(self.entries[model.id], model) or nil
  end)
  local is_newer = listing.state.schema_version > records.NEWEST_SCHEMA
  local at_stake = is_newer and "state" or self.points_at_view and "listing" or "views"
  return require("vlroute.owners.sqlmesh.confirm")(claims, at_stake, self.config, report)
end

---@param stored vlroute.Snapshot[]
---@return vlroute.Following
function Source:follow(stored)
  return require("vlroute.owners.sqlmesh.others")(self:listing(), stored, self.config)
end

---@param model vlroute.RoutedModel
---@return string[]
function Source:reads(model)
  return tables.join(model.also_reads or models.NONE, model.references)
end

return Source
