-- A dbt project's settings: its dbt_project.yml, the environment's target and manifest, and its targets as gateways.
local Node = require("vlroute.formats.node")
local config_variables = require("vlroute.config.variables")
local engine_facts = require("vlroute.model.engine_facts")
local environment_tables = require("vlroute.config.environment_tables")
local fs = require("vlroute.base.fs")
local ignored = require("vlroute.config.ignored")
local problems = require("vlroute.base.problems")
local profiles = require("vlroute.owners.dbt.profile")
local project_file = require("vlroute.owners.dbt.project_file")
local resolver = require("vlroute.native.resolver")
local scopes = require("vlroute.owners.dbt.scope")
local tables = require("vlroute.base.tables")
local targets = require("vlroute.owners.dbt.targets")
local wording = require("vlroute.base.wording")

---@class vlroute.Project
---@field dbt vlroute.DbtProject? # if dbt owns its tables

---@class vlroute.DbtProject
---@field name string? # nil without a dbt_project.yml
---@field file vlroute.Node # dbt_project.yml, not rendered
---@field variables table<string, any> # what dbt is given with --vars
---@field special table<string, vlroute.SpecialVariable> # among them
---@field manifest string? # the one that tables.environments names
---@field named_target vlroute.Setting? # likewise
---@field is_run_by_sqlmesh boolean # so one target serves all environments, which get SQLMesh's suffixes
---@field target vlroute.DbtTarget? # the environment's
---@field targets vlroute.DbtTarget[]? # all of the profile's
---@field default_target string? # the profile's
---@field lacks vlroute.Problem? # why there is no target. Only loading models fails for it, not the janitor.

---@param profile vlroute.DbtProfile
---@param named vlroute.Setting? # by tables.environments
---@param options vlroute.Options
---@return vlroute.DbtTarget?
---@return vlroute.Problem?
local function choose_target(profile, named, options)
  local environment = options.environment
  local target
  if named then
    target = targets.find(profile, named.value)
  else
    target = options.gateway and targets.find(profile, options.gateway)
      or targets.find(profile, environment, resolver.environment)
      or environment == "prod" and targets.find(profile, profile.default)
  end
  if target then
    return target
  end
  return nil,
    {
      origin = named and named.origin or profile.origin,
      message = ("dbt's profile has no target %q"):format(named and named.value or environment),
      help = ("the targets are %s; name one in vlroute.yaml as tables.environments.%s.target"):format(
        wording.series(profile.names),
        environment
      ),
    }
end

---Puts the targets beneath the user's settings: each is a gateway, and one is selected and lends its connection.
---@param settings vlroute.Node
---@param profile vlroute.DbtProfile
---@param selected vlroute.DbtTarget
---@return vlroute.Node
local function with_gateways(settings, profile, selected)
  local gateways, names = Node.new("map", profile.origin), tables.map(profile.names, targets.gateway_name)
  for i, target in ipairs(profile.targets) do
    gateways:put(names[i], targets.gateway(target, settings:get("gateways", names[i])))
  end
  local lender = assert(gateways:get(targets.gateway_name(selected.name), "connection"))
  ---@param own vlroute.Node? # settings that differ from the target's
  local function borrowed(own)
    local connection = lender:merge(own or Node.new("map", lender)) --[[@as table]]
    connection.lenders = names
    return connection
  end
  for name, written in (settings:get("gateways") or Node.new("map", settings)):entries() do
    if not gateways.children[name] then
      local gateway = Node.new("map", written):merge(written)
      local own = written:get("connection")
      if own and not own:get("type") then
        gateway:put("connection", borrowed(own))
      end
      gateways:put(name, gateway)
    end
  end
  local merged = settings:merge(Node.new("map", settings))
  merged:put("gateways", gateways)
  merged:put("default_connection", settings:get("default_connection") or borrowed())
  merged:put("default_gateway", settings:get("default_gateway") or Node.of(selected.name, lender:origin()))
  return merged
end

---@param path string # the project's folder
---@param settings vlroute.Node # vlroute's own, checked
---@param options vlroute.Options
---@param env table<string, string>
---@param report vlroute.Report
---@return table # fields of the project; its settings have the targets as gateways
return function(path, settings, options, env, report)
  local is_run_by_sqlmesh = settings:plain("tables", "owner") == "sqlmesh"
  if not is_run_by_sqlmesh then
    ignored.warn(settings, report, function() end, "dbt builds the tables")
  end
  local file = project_file.read(path)
  local entry = environment_tables(settings, options.environment)
  local manifest = not options.from_files and entry:plain("manifest") or nil
  local variables = settings:plain("variables") or {}
  local special = config_variables.special(settings:get("variables"))
  local scope = scopes.new(env, variables, special)
  ---@type vlroute.DbtProject
  local project = {
    name = project_file.text(file:get("name"), scope),
    file = file,
    variables = variables,
    special = special,
    manifest = manifest and fs.join(path, manifest),
    named_target = entry:setting("target"),
    is_run_by_sqlmesh = is_run_by_sqlmesh,
  }
  local profile, lacks =
    profiles.read(profiles.setting(env, "PROFILE") or project_file.text(file:get("profile"), scope), path, scope, env)
  if not profile then
    project.lacks = lacks
    return { dbt = project, name = project.name }
  end
  project.targets, project.default_target = profile.targets, profile.default
  local named = project.named_target
  if is_run_by_sqlmesh then
    local gateway = targets.find(profile, options.gateway or settings:plain("default_gateway") or "")
    named = { value = gateway and gateway.name or profile.default, origin = profile.origin }
  end
  project.target, project.lacks = choose_target(profile, named, options)
  local selected = project.target or targets.find(profile, profile.default) or profile.targets[1]
  if selected.fault then
    problems.raise(selected.fault)
  end
  return {
    dbt = project,
    name = project.name,
    settings = with_gateways(settings, profile, selected),
    facts = engine_facts[selected.connection:plain("type")],
    spare_gateways = tables.set(tables.map(profile.names, string.lower)),
  }
end
