-- The settings of one run: its projects, composed.
local Project = require("vlroute.config.project")
local dialects = require("vlroute.model.dialects")
local fs = require("vlroute.base.fs")
local gateways = require("vlroute.config.gateways")
local regex = require("vlroute.native.regex")
local resolver = require("vlroute.native.resolver")
local sources = require("vlroute.config.sources")
local state = require("vlroute.config.state")
local tables = require("vlroute.base.tables")

local config = {}

local WEEK = 7 * 24 * 3600

---@class vlroute.Config
---@field projects vlroute.Project[]
---@field gateways table<string, vlroute.Gateway>
---@field selected vlroute.Setting # the selected gateway's name
---@field selected_reason string
---@field gateway_managed boolean
---@field include_unmodified boolean # a development environment gets views of all models
---@field suffix_target "schema"|"table"|"catalog"
---@field catalog_mapping vlroute.Setting? # the first of environment_catalog_mapping that matches this run's environment
---@field environment_ttl integer? # nil if environments never expire
---@field snapshot_ttl integer
---@field keep_old table<string, integer> # by project id: for how long prod keeps the names that its models leave
---@field pinned table<string, true>
---@field state vlroute.SharedState?
---@field env table<string, string> # the environment's variables, with those of .env files

---@param self vlroute.Config
---@param options vlroute.Options
---@return vlroute.DefaultGateway? # the one that is named for this run, rather than by the config
local function named_gateway(self, options)
  local from_shell = self.projects[1].owner.reads_sqlmesh_config and options.env.SQLMESH_GATEWAY or ""
  if options.gateway then
    return { value = options.gateway, reason = "selected with --gateway" }
  elseif from_shell ~= "" then
    return { value = from_shell, origin = { file = "SQLMESH_GATEWAY" }, reason = "selected with SQLMESH_GATEWAY" }
  end
end

---@param project vlroute.Project
---@param default vlroute.Setting # its default_gateway, which may stand for a dbt target
---@param environment string
---@return string reason
---@return vlroute.Origin?
local function why_default(project, default, environment)
  local dbt = project.dbt and not project.dbt.is_run_by_sqlmesh and project.dbt or {}
  if project.has_own_default then
    return "the default_gateway", default.origin
  elseif dbt.target and dbt.named_target then
    return "the dbt target that tables.environments names", dbt.named_target.origin
  elseif dbt.target and resolver.environment(default.value) == environment then
    return "the dbt target that has the environment's name", default.origin
  end
  return "the default target of dbt's profile", default.origin
end

---@param self vlroute.Config
---@param project vlroute.Project
---@param names string[] # of the gateways that count as defined
---@param environment string
---@return vlroute.DefaultGateway?
local function default_gateway(self, project, names, environment)
  local default = project.settings:setting("default_gateway")
  if default and default.value ~= "" then
    local reason, origin = why_default(project, default, environment)
    return { value = resolver.fold(default.value, "lower"), origin = origin, reason = reason }
  end
  return names[1]
    and { value = names[1], origin = self.gateways[names[1]].origin, reason = "the first gateway defined" }
end

---@param self vlroute.Config
---@param names string[]
---@param options vlroute.Options
local function select_gateway(self, names, options)
  local named = named_gateway(self, options)
  local chosen = assert(named or default_gateway(self, self.projects[1], names, options.environment))
  chosen.value = gateways.find(self, chosen.value, chosen.origin).name
  self.selected, self.selected_reason = { value = chosen.value, origin = chosen.origin }, chosen.reason
  for i, project in ipairs(self.projects) do
    local defined = project.settings:get("gateways") or { keys = {}, children = {} }
    local own = default_gateway(self, project, defined.keys, options.environment)
    if i == 1 or named and (not own or defined.children[chosen.value]) then
      project.default_gateways = { chosen, named and own }
    else
      project.default_gateways = { own or tables.merge(chosen, { lender = self.projects[1].id }) }
    end
  end
end

---@param self vlroute.Config
---@param environment string
---@param report vlroute.Report
local function read_mapping(self, environment, report)
  local mapping = self.projects[1].settings:get("environment_catalog_mapping")
  if not mapping or #mapping.keys == 0 then
    return
  end
  local facts = self.gateways[self.selected.value].facts
  if self.suffix_target == "catalog" then
    report:add({
      origin = mapping:origin(),
      message = "environment_catalog_mapping cannot be used with environment_suffix_target: catalog",
      help = "remove one of them",
    })
  elseif facts and facts.catalogs ~= "many" then
    report:add({
      origin = mapping:origin(),
      message = ("environment_catalog_mapping needs several catalogs, which %s does not have"):format(facts.title),
      help = "remove it",
    })
  end
  for pattern, catalog in mapping:entries() do
    local matches, reason = regex.matches_start(pattern, environment)
    if reason or catalog:is_null() then
      report:add({
        origin = catalog:origin(),
        message = ("the pattern %s cannot be used: %s"):format(pattern, reason or "it names no catalog"),
        help = "each key of environment_catalog_mapping is a regular expression, and its value a catalog",
      })
    elseif matches and not self.catalog_mapping then
      -- SQLMesh folds it for the project's dialect, and later again for the engine's.
      local setting, dialect = assert(catalog:setting()), dialects.get(self.projects[1].dialect)
      local folded = resolver.fold(setting.value, dialects.for_environment(dialect.name, dialect).syntax)
      self.catalog_mapping = setting.value:find('^["`[]') and setting or tables.merge(setting, { value = folded })
    end
  end
end

---Reads each folder once, and raises only after trying them all.
---@param options vlroute.Options
---@param choose_owner vlroute.ChooseOwner
---@param env table<string, string>
---@param report vlroute.Report
---@return vlroute.Project[]
local function read_projects(options, choose_owner, env, report)
  local projects, seen = {}, {}
  for i, path in ipairs(options.projects) do
    local folder = fs.canonical(path)
    if not seen[folder] then
      seen[folder] = true
      local own_options = tables.merge(options, { config = i == 1 and options.config })
      projects[#projects + 1] = report:attempt(Project.read, path, own_options, choose_owner, env, report)
    end
  end
  if #projects < #tables.keys(seen) then
    report:raise()
  end
  return projects
end

---@param settings vlroute.Node
---@return integer? # nil if it is set to null
local function environment_ttl(settings)
  if settings.children.environment_ttl then
    return settings:plain("environment_ttl")
  end
  return WEEK
end

---Raises for what keeps it from making a config; other errors go to the report, so that models can be checked too.
---@param options vlroute.Options
---@param choose_owner vlroute.ChooseOwner
---@param load_engine vlroute.LoadEngine
---@param report vlroute.Report
---@return vlroute.Config
function config.load(options, choose_owner, load_engine, report)
  local env = sources.env(options, report)
  local projects = read_projects(options, choose_owner, env, report)
  local first = projects[1].settings
  local by_name, names = gateways.gather(projects, load_engine)
  local self = {
    projects = projects,
    gateways = by_name,
    gateway_managed = first:plain("gateway_managed_virtual_layer") or false,
    include_unmodified = projects[1].owner.is_vlroute and first:plain("plan", "include_unmodified") or false,
    suffix_target = first:plain("environment_suffix_target") or "schema",
    environment_ttl = environment_ttl(first),
    snapshot_ttl = first:plain("snapshot_ttl") or WEEK,
    keep_old = {},
    pinned = tables.set(tables.map(first:plain("pinned_environments") or {}, resolver.environment)),
    env = env,
    state = state.choose(projects),
  }
  local connecting = tables.filter(projects, function(project)
    return not project.owner.is_preview
  end)
  for _, gateway in pairs(connecting[1] and {} or by_name) do
    gateways.allow_unknown_catalog(gateway)
  end
  select_gateway(self, names, options)
  for _, project in ipairs(projects) do
    local own = project.owner.runs_alone and by_name[project.default_gateways[1].value]
    Project.select_gateway(project, own or by_name[self.selected.value])
    self.keep_old[project.id] = project.settings:plain("keep_old") or first:plain("keep_old")
    if project.gateway then
      report:attempt(gateways.find, self, project.gateway.value, project.gateway.origin)
    end
  end
  gateways.check(self, report)
  read_mapping(self, options.environment, report)
  return self
end

config.load_state = state.read

---Reports projects that the store could not tell apart, where leaving one out would look like deleting its models.
---@param self vlroute.Config
---@param report vlroute.Report
function config.check_distinct(self, report)
  local by_id = {}
  for _, project in ipairs(self.projects) do
    local other = by_id[project.id]
    if other then
      report:add({
        message = ("%s and %s have one name, so a plan of either would remove the other's models"):format(
          other.path,
          project.path
        ),
        help = "give each its own `project:` in its config",
      })
    end
    by_id[project.id] = project
  end
end

return config
