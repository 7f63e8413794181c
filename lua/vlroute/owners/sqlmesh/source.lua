-- Loads a project whose tables SQLMesh builds, from SQLMesh's state. It reads none of the project's models.
local clock = require("vlroute.base.clock")
local deployment = require("vlroute.owners.sqlmesh.deployment")
local dialects = require("vlroute.model.dialects")
local find_previews = require("vlroute.owners.sqlmesh.previews")
local models = require("vlroute.model.models")
local names = require("vlroute.owners.sqlmesh.names")
local records = require("vlroute.owners.sqlmesh.records")
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")

---@class vlroute.SqlmeshSource: vlroute.Source
---@field project vlroute.Project
---@field config vlroute.Config
---@field is_prod boolean
---@field warning vlroute.Problem? # that it is retired
---@field state vlroute.SqlmeshState
---@field environment vlroute.SqlmeshEnvironment? # nil if it is retired
---@field points_at_view boolean
---@field entries table<string, vlroute.SqlmeshEntry> # of the models that have a view, by id
local Source = {}
Source.__index = Source

local SUFFIX_TARGETS = tables.words("schema table catalog")

---@type vlroute.SqlmeshEnvironment
local PLAIN_PROD = { name = "prod", snapshots = {} }

---@param environment vlroute.SqlmeshEnvironment?
---@param now integer
---@return integer|false # false for never
local function expiry(environment, now)
  if not environment then
    return now
  end
  return environment.expiration_ts and math.floor(environment.expiration_ts / 1000) or false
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
    is_prod = options.environment == "prod",
    warning = warning,
    state = state,
    environment = environment,
    is_retired = not environment,
    expires_at = expiry(environment, now),
    points_at_view = project.settings:plain("tables", "point_at") ~= "table",
    entries = {},
  }, Source)
end

---@param entry vlroute.SqlmeshEntry
---@return vlroute.DeclaredModel
function Source:draft(entry)
  local node, title = entry.snapshot.node, self.state.title
  local key = names.key(entry.name) or records.fail(title, entry.name .. " is no name")
  local model = relations.from_key(key) --[[@as table]]
  model.project = self.project.name
  model.kind = entry.kind_name
  model.gateway = entry.model_gateway
  model.path = relations.show(model) -- the state does not know a model's file
  model.file = title
  model.dialect = node.dialect and dialects.find(node.dialect) and node.dialect or self.project.dialect
  model.owner = node.owner
  model.description = node.description
  model.tags = node.tags and node.tags[1] and tables.set(node.tags) or models.NONE
  model.meta = models.NONE
  model.references = tables.map(entry.parents, function(parent)
    return names.key(parent.name)
  end)
  return model
end

---@param entry vlroute.SqlmeshEntry
---@param model vlroute.Relation
---@param is_main boolean
---@return vlroute.Relation
function Source:table_of(entry, model, is_main)
  return names.table(entry, model, is_main)
    or records.fail(self.state.title, ("%q is no naming convention"):format(entry.table_naming_convention))
end

---SQLMesh folds what an environment adds to a name as the engine does, whatever the model's dialect.
---@param model vlroute.DeclaredModel
---@return vlroute.Dialect
function Source:engine_dialect(model)
  local gateway = self.config.gateways[model.gateway]
  return dialects.get(gateway and gateway.facts and gateway.facts.dialect or model.dialect)
end

---@param entry vlroute.SqlmeshEntry
---@param is_preview boolean?
---@param home vlroute.SqlmeshEnvironment # where its readers find it: prod, if it has no view in this environment
---@param hooks vlroute.ProjectHooks
---@return vlroute.DeclaredModel
function Source:declare(entry, is_preview, home, hooks)
  local model = self:draft(entry)
  model.gateway, model.decisions = hooks.choose_gateway(model)
  local dialect = self:engine_dialect(model)
  model.table = self:table_of(entry, model, not is_preview)
  if home.name ~= "prod" or entry.virtual_environment_mode ~= "dev_only" then -- else the table has the view's name
    model.own_view = names.view(model, home, dialect)
    model.source = self.points_at_view and model.own_view or nil
  end
  model.naming = {
    suffix_target = home.suffix_target or "schema",
    catalog = names.mapped_catalog(home, dialect),
    keep_case = home.normalize_name == false or nil,
  }
  model.is_unpromoted = home ~= self.environment or nil
  self.entries[relations.key(model)] = not model.is_unpromoted and entry or nil
  return model
end

---@param environment vlroute.SqlmeshEnvironment
---@param report vlroute.Report
---@return vlroute.SqlmeshEntry[] # the project's models that have tables, by name
function Source:own_entries(environment, report)
  local name = deployment.project_name(self.project, environment, self.state, report)
  local own = tables.filter(environment.snapshots, function(entry)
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
  if self.warning then
    report:warn(self.warning)
  end
  local environment = self.environment
  local is_partial = not environment or (environment.promoted_snapshot_ids and environment.name ~= "prod")
  local prod = is_partial and self.state:environment("prod") or nil
  local listing = environment or prod
  if not listing then
    return {}
  end
  local is_preview, promoted = find_previews(listing), {}
  for _, id in ipairs(listing.promoted_snapshot_ids or listing.snapshots) do
    promoted[id.name] = true
  end
  local declared = tables.map(self:own_entries(listing, report), function(entry)
    local home = promoted[entry.name] and environment or is_partial and (prod or PLAIN_PROD)
    return home and report:attempt(self.declare, self, entry, is_preview[entry.name], home, hooks) or nil
  end)
  if self.state.schema_version > records.SCHEMA_VERSION then
    report:warn({
      origin = { file = self.state.title },
      message = ("its schema version, %d, is newer than the %d that vlroute knows"):format(
        self.state.schema_version,
        records.SCHEMA_VERSION
      ),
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
  local is_newer = self.state.schema_version > records.SCHEMA_VERSION
  if not is_newer and self.is_prod then
    return
  end
  local claims = tables.map(loaded, function(model)
    local entry = self.entries[model.id]
    return entry
      and { model = model, candidates = { self:table_of(entry, model, true), self:table_of(entry, model, false) } }
  end)
  local at_stake = is_newer and "state" or self.points_at_view and "listing" or "views"
  return require("vlroute.owners.sqlmesh.confirm")(claims, at_stake, self.config, report)
end

return Source
