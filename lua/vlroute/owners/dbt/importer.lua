-- Hands dbt's nodes to the hooks `import` and `import_other`, and makes models of their answers.
-- What no policy may change is decided here.
local bundle = require("vlroute.native.bundle")
local facts = require("vlroute.owners.dbt.facts")
local fs = require("vlroute.base.fs")
local models = require("vlroute.model.models")
local problems = require("vlroute.base.problems")
local provenance = require("vlroute.owners.dbt.provenance")
local resolver = require("vlroute.native.resolver")
local scopes = require("vlroute.owners.dbt.scope")
local secrets = require("vlroute.base.secrets")
local tables = require("vlroute.base.tables")
local unknown = require("vlroute.model.unknown")

---What `import` and `import_other` return.
---@class vlroute.DbtModel
---@field catalog string?
---@field schema string
---@field name string
---@field kind string?
---@field gateway string?
---@field owner string?
---@field description string?
---@field meta table<string, any>?
---@field tags table<string, true>?
---@field pointer string? # a second name to publish it under
---@field columns table<string, vlroute.DocumentedColumn>? # this and the following are the node's, unless they are given
---@field access string?
---@field grants table<string, string[]>?
---@field group (string|table|false)?
---@field secure boolean?

---@class vlroute.DbtContext: vlroute.ProjectContext
---@field root_package string
---@field target table<string, any> # without secrets; empty if there is a manifest but no profile
---@field flags table<string, any> # of dbt_project.yml

---@class vlroute.DbtImporter
---@field project vlroute.Project
---@field dbt vlroute.DbtProject
---@field config vlroute.Config
---@field policies vlroute.Policies
---@field choose_gateway fun(draft: vlroute.DeclaredModel): string, table?
---@field ctx vlroute.DbtContext
---@field scope vlroute.Scope # of dbt_project.yml
---@field hooks table<string, vlroute.Hook>
---@field overridden table<string, boolean> # by hook: is it a user's?
---@field naming vlroute.Naming
---@field named_by {target: string?, profile: string?} # what names the tables; a manifest's reader replaces it
---@field read_from "files"|"manifest"
---@field quoting table<string, any> # whether dbt quotes each part of a name
---@field groups table<string, vlroute.DbtGroup> # by name; the reader adds them
---@field skips_columns boolean?
local Importer = {}
Importer.__index = Importer

---The resource types that `import` is asked about. No other can have a view.
Importer.ROUTED = tables.words("model seed snapshot")

local ROUTE = "virtual_layer_catalog"
local OPTIONAL_TEXTS = { "kind", "gateway", "owner", "description" }

---@param value any
---@return table
local function map_of(value)
  return type(value) == "table" and value or {}
end

---@param project vlroute.Project
---@param config vlroute.Config
---@param given vlroute.ProjectHooks
---@return vlroute.DbtImporter
function Importer.new(project, config, given)
  local dbt = assert(project.dbt)
  local target = dbt.target and dbt.target.visible or {}
  local scope = scopes.new(config.env, dbt.variables, dbt.special, target)
  local flags = map_of(scopes.value(dbt.file:get("flags"), scope))
  local own_suffix = config.suffix_target == "catalog" and "route" or "none"
  local hooks, overridden = {}, {}
  for _, name in ipairs({ "import", "import_other", "database_name", "schema_name", "alias_name" }) do
    hooks[name], overridden[name] = given.policies:hook("dbt", name)
    overridden[name] = overridden[name] or bundle.runtime ~= nil -- there the bundled policy may have been edited
  end
  return setmetatable({
    project = project,
    dbt = dbt,
    config = config,
    policies = given.policies,
    choose_gateway = given.choose_gateway,
    ctx = tables.merge(given.context, { root_package = dbt.name, target = target, flags = flags }),
    scope = scope,
    hooks = hooks,
    overridden = overridden,
    naming = { suffix_target = dbt.is_run_by_sqlmesh and config.suffix_target or own_suffix },
    read_from = "files",
    groups = {},
    skips_columns = given.skips_columns and not overridden.import,
    named_by = dbt.target and { target = dbt.target.name, profile = provenance.profile(dbt.target) } or {},
    quoting = map_of(scopes.value(dbt.file:get("quoting"), scope)),
  }, Importer)
end

---@param node vlroute.DbtNode
---@param key string? # of its config
---@return vlroute.Origin
function Importer:origin(node, key)
  return node.origins and node.origins[key] or { file = fs.join(self.project.path, node.original_file_path) }
end

---dbt takes any key in config() without a word, so a slip here would go unseen.
---@param node vlroute.DbtNode
---@param report vlroute.Report
function Importer:check_config(node, report)
  local config = node.config
  if config[ROUTE] ~= nil or config.meta[ROUTE] ~= nil then
    models.refuse_route(self:origin(node, config[ROUTE] ~= nil and ROUTE or "meta." .. ROUTE))
  elseif config.meta.gateway ~= nil and type(config.meta.gateway) ~= "string" then
    problems.raise({
      origin = self:origin(node, "meta.gateway"),
      message = "meta.gateway should be a gateway's name",
      help = "write it as text, in quotes",
    })
  elseif config.gateway ~= nil and config.gateway ~= config.meta.gateway then
    report:warn({
      origin = self:origin(node, "gateway"),
      message = "`gateway` has no effect in a dbt config",
      help = "put it within meta: `meta: {gateway: NAME}`",
    })
  end
end

---@param value any
---@return boolean
local function is_name(value)
  return type(value) == "string" and value ~= "" and not value:find("%c")
end
Importer.is_name = is_name

---@param given any
---@return boolean
local function is_model(given)
  if type(given) ~= "table" or not is_name(given.name) or not is_name(given.schema) then
    return false
  end
  for _, field in ipairs(OPTIONAL_TEXTS) do
    if type(given[field] or "") ~= "string" then
      return false
    end
  end
  return (not given.catalog or is_name(given.catalog))
    and type(given.meta or {}) == "table"
    and type(given.tags or {}) == "table"
    and not (given.tags and given.tags[1])
end

---Snowflake alone folds what dbt writes, since there dbt quotes nothing unless it is told to.
---@param node vlroute.DbtNode
---@return vlroute.Naming
function Importer:naming_on_snowflake(node)
  local quoting = tables.merge(self.quoting, map_of(node.config.quoting))
  local upper =
    { catalog = quoting.database ~= true, schema = quoting.schema ~= true, name = quoting.identifier ~= true }
  return tables.merge(self.naming, { upper = upper })
end

---The macros that a node depends on are left out, since `dbt build` lists more of them than `dbt parse`.
---@param node vlroute.DbtNode
---@return string?
function Importer:fingerprint(node)
  local checksum = map_of(node.checksum).checksum
  if type(checksum) ~= "string" then
    return nil
  end
  local parents = tables.map(map_of(map_of(node.depends_on).nodes), tostring)
  table.sort(parents)
  return self.read_from .. ":" .. resolver.hash(checksum, parents)
end

---@param node vlroute.DbtNode
---@param given vlroute.DbtModel
---@return vlroute.DeclaredModel
function Importer:draft(node, given)
  local is_routed = Importer.ROUTED[node.resource_type]
  local kind = is_routed and node.config.materialized or "source"
  local has_table = is_routed and kind ~= "ephemeral"
  local model = {
    catalog = given.catalog,
    schema = given.schema,
    name = given.name,
    kind = has_table and given.kind or kind,
    project = self.project.name,
    path = node.original_file_path,
    file = fs.join(self.project.path, node.original_file_path),
    gateway = given.gateway,
    gateway_origin = node.origins and node.origins["meta.gateway"],
    dialect = self.project.dialect,
    owner = given.owner,
    description = given.description,
    tags = given.tags or models.NONE,
    meta = given.meta and next(given.meta) and secrets.without(given.meta) or models.NONE,
    naming = self.naming,
    provenance = has_table and provenance.of(node, nil, self.named_by) or nil,
    fingerprint = has_table and self:fingerprint(node) or nil,
    table = has_table and { catalog = node.database, schema = node.schema, name = node.alias } or nil,
  } --[[@as table]]
  local expected = facts.add(model, node, given, self.groups)
  if expected then
    self.policies:reject(is_routed and "import" or "import_other", node, expected)
  end
  return model
end

---@param node vlroute.DbtNode
---@param given vlroute.DbtModel
---@return vlroute.DeclaredModel
function Importer:model(node, given)
  local model = self:draft(node, given)
  model.gateway, model.decisions = self.choose_gateway(model)
  if not models.is_routed(model) then
    model.table = nil
  elseif (self.config.gateways[model.gateway] or models.NONE).type == "snowflake" then
    model.naming = self:naming_on_snowflake(node)
    model.source = models.spelled(model, model.table)
  end
  return model
end

---The latest version's second view, under a name that stays. From dbt 1.12 on, that name beside the table is dbt's
---own view, which dbt lists like a model.
---@param node vlroute.DbtNode
---@param given vlroute.DbtModel
---@return vlroute.Alias
function Importer:pointer(node, given)
  if not is_name(given.pointer) then
    problems.raise({
      origin = self:origin(node, "latest_version_pointer"),
      message = "the alias of latest_version_pointer should be a name",
      help = "leave it out to use the model's name",
    })
  end
  local row = {
    name = given.pointer,
    kind = "view",
    own_view = { catalog = node.database, schema = node.schema, name = given.pointer },
    provenance = provenance.of(node, given.pointer, self.named_by),
  }
  row.gateway, row.decisions = self.choose_gateway(unknown.guard(tables.merge(self:draft(node, given), row)))
  return { row = row }
end

---@param node vlroute.DbtNode # enabled, and named
---@param report vlroute.Report
---@return vlroute.DeclaredModel?
function Importer:declare(node, report)
  local hook = Importer.ROUTED[node.resource_type] and "import" or "import_other"
  local given = self.hooks[hook](node, self.ctx)
  if not given then
    return
  elseif hook == "import" then
    self:check_config(node, report)
  end
  if self.overridden[hook] and not is_model(given) then
    self.policies:reject(hook, node, "false, or a model with a schema and a name, whose tags are a set")
  end
  local model = self:model(node, given)
  if given.pointer and given.pointer ~= model.name and model.table then
    model.aliases = { self:pointer(node, given) }
  end
  return model
end

return Importer
