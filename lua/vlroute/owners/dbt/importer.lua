-- Makes models of dbt's nodes, from what the hooks answer about them.
local Answers = require("vlroute.owners.dbt.answers")
local bundle = require("vlroute.native.bundle")
local facts = require("vlroute.owners.dbt.facts")
local fs = require("vlroute.base.fs")
local models = require("vlroute.model.models")
local problems = require("vlroute.base.problems")
local project_file = require("vlroute.owners.dbt.project_file")
local provenance = require("vlroute.owners.dbt.provenance")
local readonly = require("vlroute.policy.readonly")
local relations = require("vlroute.model.relations")
local resolver = require("vlroute.native.resolver")
local scopes = require("vlroute.owners.dbt.scope")
local secrets = require("vlroute.base.secrets")
local tables = require("vlroute.base.tables")
local unknown = require("vlroute.model.unknown")

---@class vlroute.DbtContext: vlroute.ProjectContext
---@field root_package string
---@field packages table<string, true> # the others whose nodes are taken in
---@field target table<string, any> # without secrets; empty if there is a manifest but no profile
---@field name_by_macro (fun(part: string, node: vlroute.DbtNode): string?, string?, vlroute.Origin?)? # from files
---@field catalog_of (fun(node: vlroute.DbtNode): vlroute.DbtCatalog)? # from files
---@field flags table<string, any> # of dbt_project.yml

---@class vlroute.DbtImporter
---@field project vlroute.Project
---@field dbt vlroute.DbtProject
---@field config vlroute.Config
---@field inputs vlroute.Inputs
---@field env table<string, string> # the environment; `inputs` is told of each variable that is looked up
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
---@field wants_only_routes boolean? # only names are wanted, so columns, lineage and all that no route uses are left out
---@field has_hooks boolean # a user's hook may read any field of a node
---@field has_jinja_extensions boolean
---@field find_catalog fun(name: any): vlroute.DbtCatalog?, string? # from files; or why only dbt can tell
---@field variables_file vlroute.Node? # the `vars` of vars.yml
---@field packages_origin vlroute.Origin? # the hook that chose `ctx.packages`
---@field given vlroute.ProjectHooks
---@field check_pointer fun(node: vlroute.DbtNode, pointer: string)? # raises if that name is only a guess
---@field answers vlroute.DbtAnswers
---@field lineage vlroute.DbtLineage?
local Importer = {}
Importer.__index = Importer

Importer.ROUTED, Importer.is_name = Answers.ROUTED, Answers.is_name

local HOOKS = { "packages", "has_table", "import", "import_other", "database_name", "schema_name", "alias_name" }
local ROUTE = "virtual_layer_catalog"

---@param value any
---@return table
local function map_of(value)
  return type(value) == "table" and value or {}
end

---@param project vlroute.Project
---@param config vlroute.Config
---@param given vlroute.ProjectHooks
---@param inputs vlroute.Inputs
---@return vlroute.DbtImporter
function Importer.new(project, config, given, inputs)
  local env = setmetatable({}, {
    __index = function(_, name)
      return inputs:env(name)
    end,
  })
  local dbt = tables.merge(assert(project.dbt))
  dbt.variables = readonly.copy(dbt.variables) -- a model may spoil one for the others, but not for the next reading
  local target = dbt.target and dbt.target.visible or {}
  local variables_file = project_file.variables(project.path)
  local variables = tables.merge(project_file.values(variables_file), dbt.variables)
  local scope = scopes.new(env, variables, dbt.special, target)
  local flags = map_of(scopes.value(dbt.file:get("flags"), scope))
  local own_suffix = config.suffix_target == "catalog" and "route" or "none"
  local hooks, overridden, has_hooks = {}, {}, false
  for _, name in ipairs(HOOKS) do
    hooks[name], overridden[name] = given.policies:hook("dbt", name)
    overridden[name] = overridden[name] or bundle.runtime ~= nil -- there the bundled policy may have been edited
    has_hooks = has_hooks or overridden[name]
  end
  local self = setmetatable({
    project = project,
    dbt = dbt,
    config = config,
    inputs = inputs,
    env = env,
    given = given,
    policies = given.policies,
    choose_gateway = given.choose_gateway,
    ctx = tables.merge(given.context, { root_package = dbt.name, packages = {}, target = target, flags = flags }),
    scope = scope,
    hooks = hooks,
    overridden = overridden,
    naming = { suffix_target = dbt.is_run_by_sqlmesh and config.suffix_target or own_suffix },
    read_from = "files",
    groups = {},
    wants_only_routes = given.wants_only_routes and not has_hooks,
    has_hooks = has_hooks,
    has_jinja_extensions = flags.allow_jinja_file_extensions == true,
    variables_file = variables_file,
    named_by = dbt.target and { target = dbt.target.name, profile = provenance.profile(dbt.target) } or {},
    quoting = map_of(scopes.value(dbt.file:get("quoting"), scope)),
  }, Importer)
  self.answers = Answers.new(self)
  return self
end

---Asks which packages' nodes are taken in. A reader calls it once the root project's name is known.
function Importer:choose_packages()
  local subject = { name = self.ctx.root_package }
  local names = self.hooks.packages(subject, self.ctx)
  if not tables.is_list_of(names, Answers.is_name) then
    self.policies:reject("packages", subject, "a list of packages' names")
  end
  self.ctx.packages, self.packages_origin = tables.set(names), self.policies.blame
end

---A reader calls it with all its nodes, before any is declared.
---@param nodes vlroute.DbtNode[]
function Importer:survey(nodes)
  self.lineage = not self.wants_only_routes and require("vlroute.owners.dbt.lineage").new(nodes, self.answers) or nil
end

---@param node vlroute.DbtNode
---@return string
function Importer:file(node)
  return node.file or fs.join(self.project.path, node.original_file_path)
end

---@param node vlroute.DbtNode
---@param key string? # of its config
---@return vlroute.Origin
function Importer:origin(node, key)
  return node.origins and node.origins[key] or { file = self:file(node) }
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
  elseif rawget(config, "gateway") ~= nil and config.gateway ~= config.meta.gateway then
    report:warn({
      origin = self:origin(node, "gateway"),
      message = "`gateway` has no effect in a dbt config",
      help = "put it within meta: `meta: {gateway: NAME}`",
    })
  end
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

---From a manifest, the nodes that it depends on count too. Its macros do not, since `dbt build` lists more of them
---than `dbt parse`.
---@param node vlroute.DbtNode
---@return string?
function Importer:fingerprint(node)
  if self.read_from == "files" then
    return node.content_hash and "files:" .. resolver.hash(node.content_hash, models.NONE)
  end
  local checksum = map_of(node.checksum).checksum
  if type(checksum) ~= "string" then
    return nil
  end
  local parents = tables.map(map_of(map_of(node.depends_on).nodes), tostring)
  table.sort(parents)
  return "manifest:" .. resolver.hash(checksum, parents)
end

---@param node vlroute.DbtNode
---@param pointer string?
---@return vlroute.Provenance
function Importer:provenance(node, pointer)
  local config = node.config.unknown and tables.merge(node.config) -- a hook has named it, in spite of a doubt
  return provenance.of(config and tables.merge(node, { config = config }) or node, pointer, self.named_by)
end

---@param node vlroute.DbtNode
---@param answer vlroute.DbtAnswer
---@return vlroute.DeclaredModel
function Importer:draft(node, answer)
  local given, has_table, wants_all = answer.given, answer.has_table, not self.wants_only_routes
  local kind = answer.hook == "import" and node.config.materialized or "source"
  local model = {
    catalog = given.catalog,
    schema = given.schema,
    name = given.name,
    kind = has_table and given.kind or kind,
    project = self.project.name,
    path = node.original_file_path,
    file = self:file(node),
    gateway = given.gateway,
    gateway_origin = node.origins and node.origins["meta.gateway"],
    dialect = self.project.dialect,
    owner = given.owner,
    description = wants_all and given.description or nil,
    tags = given.tags or models.NONE,
    meta = wants_all and given.meta and next(given.meta) and secrets.without(given.meta) or models.NONE,
    naming = self.naming,
    provenance = wants_all and has_table and self:provenance(node) or nil,
    fingerprint = wants_all and has_table and self:fingerprint(node) or nil,
    table = has_table and { catalog = node.database, schema = node.schema, name = node.alias } or nil,
  } --[[@as table]]
  if self.lineage then
    self.lineage:add(model, node)
  end
  local expected = facts.add(model, node, given, self.groups)
  if expected then
    self.policies.blame = answer.blame
    self.policies:reject(answer.hook, node, expected)
  end
  return model
end

---@param node vlroute.DbtNode
---@param answer vlroute.DbtAnswer
---@return vlroute.DeclaredModel
function Importer:model(node, answer)
  local model = self:draft(node, answer)
  model.gateway, model.decisions = self.choose_gateway(model)
  model.decisions = rawget(node, "decisions") and tables.merge(model.decisions, node.decisions) or model.decisions
  if not (model.table and models.is_routed(model)) then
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
---@param answer vlroute.DbtAnswer
---@return vlroute.Alias
function Importer:pointer(node, answer)
  local given = answer.given
  if not Answers.is_name(given.pointer) then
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
    provenance = self:provenance(node, given.pointer),
    lineage = { parents = { relations.key(given) }, reads = { resolver.key(node.database, node.schema, node.alias) } },
  }
  row.gateway, row.decisions = self.choose_gateway(unknown.guard(tables.merge(self:draft(node, answer), row)))
  return { row = row }
end

---@param node vlroute.DbtNode # enabled, and named
---@param report vlroute.Report
---@return vlroute.DeclaredModel?
function Importer:declare(node, report)
  local answer = self.answers:of(node)
  if not answer then
    return
  elseif answer.hook == "import" then
    self:check_config(node, report)
  end
  local model, given = self:model(node, answer), answer.given
  if given.pointer and self.check_pointer then
    self.check_pointer(node, given.pointer)
  end
  if given.pointer and given.pointer ~= model.name and model.table then
    model.aliases = { self:pointer(node, answer) }
  end
  return model
end

return Importer
