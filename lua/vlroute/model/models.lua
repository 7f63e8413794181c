-- What a model is at each stage, whichever tool's files it came from.
local json = require("vlroute.native.json")
local problems = require("vlroute.base.problems")
local relations = require("vlroute.model.relations")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")

local models = {}

---A model as its owner declares it.
---@class vlroute.DeclaredModel: vlroute.Relation
---@field kind string # SQLMesh's kind, or dbt's materialization
---@field project string # its project's name
---@field path string # its file, within its project
---@field file string # the same, from the current directory
---@field line integer?
---@field gateway string # its effective gateway; in the draft that the hook is asked about, its own if any
---@field gateway_line integer?
---@field gateway_origin vlroute.Origin? # where its gateway is named, if in another file
---@field decisions table<string, vlroute.Decision>? # by hook; only to explain it, or to blame for an unknown gateway
---@field dialect string
---@field owner string? # the person or team
---@field description string?
---@field comment string? # from the top of its file; stands in for a description, but changing it causes no DDL
---@field tags table<string, true>
---@field meta table<string, any>
---@field columns table<string, vlroute.DocumentedColumn> # by name
---@field has_inline_comments boolean? # vlroute builds it, and `columns` is from its query: so a change causes no DDL
---@field access "private"|"protected"|"public"
---@field grants table<string, string[]> # principals by privilege, as its own files ask
---@field secure boolean? # its owner makes its own view secure
---@field group {name: string, owner: table<string, any>}? # dbt's; its owner has a `name` or an `email`
---@field contract boolean? # dbt enforces its columns and their types
---@field deprecation_date string? # dbt's, as YYYY-MM-DD
---@field exposures vlroute.Exposure[]? # dbt's, if any uses it
---@field known_exposures vlroute.Exposure[]? # where `exposures` is unknown, those that could be read
---@field lineage vlroute.Lineage? # of a dbt model that reads anything
---@field lineage_doubt vlroute.Problem? # why that is partial
---@field unknown vlroute.Unknown? # the fields that are an error to use
---@field digest string? # a hash of what, in the model alone, decides its table's contents
---@field references string[]? # keys of the relations that it reads, as written
---@field also_reads string[]? # where `references` has only models, as in SQLMesh's state: keys of the other relations
---@field query_hash string? # of its query and variables in SQLMesh's state; a new name or schema leaves it as it is
---@field obstacle string? # why vlroute cannot build it
---@field variables table<string, any>? # its blueprint's
---@field table vlroute.Relation? # if its owner builds one
---@field source vlroute.Relation? # what its published views read, if not `table`
---@field own_view vlroute.Relation? # what its owner publishes; vlroute leaves that name alone
---@field aliases vlroute.Alias[]? # further names that its owner gives it
---@field is_unpromoted boolean? # its owner gives it no view in this environment, but other models may read it
---@field naming vlroute.Naming? # where its owner's rules for environments beat the config
---@field provenance vlroute.Provenance? # of a dbt model's name
---@field fingerprint string? # KIND:TEXT. It changes when its owner may have changed its columns, even in the same table
---@field is_gateway_guessed boolean? # neither it nor its project names one, and its owner does not say which it used
---@field lender string? # the id of another project, which it has to thank for its gateway

---@class vlroute.DocumentedColumn
---@field description string?
---@field tags table<string, true>
---@field meta table<string, any>

---A second name for a model's table. Hooks and listings treat it like a model.
---@class vlroute.Alias
---@field row table # the fields in which it differs from its model

---A model once the hooks have placed it, in no environment yet. It inherits the declared model's fields.
---@class vlroute.RoutedModel: vlroute.DeclaredModel
---@field id string # the key of its catalog, schema and name
---@field project_id string
---@field built_by vlroute.OwnerName
---@field default_catalog string? # completes the two-part names in its query
---@field declared string? # the key of its name as queries know it, if a policy has moved its table
---@field route string? # the catalog of its view, before mapping and suffix
---@field chosen_views vlroute.ChosenView[]? # unless it has just the usual one: its own name, in its route
---@field publisher string # the gateway that runs its views' DDL
---@field short_name vlroute.ShortName? # if its table's full name is too long for its engine

---A model among all the others of one environment. It inherits the fields of a routed model, or of a snapshot.
---@class vlroute.ResolvedModel: vlroute.RoutedModel
---@field stored vlroute.Snapshot? # that snapshot, if its project is not loaded
---@field known_columns string[]? # that snapshot's, or else prod's
---@field shares_table boolean? # that snapshot is the row of an alias, so the table is its model's
---@field parents (string|false)[]? # for each reference, the id of the model that it names
---@field edition (integer|false)? # goes into its data hash, to give it a table apart from the one that others read
---@field data_hash string
---@field views vlroute.ViewName[]

---@class vlroute.ViewName: vlroute.Relation
---@field key string? # tells a model's views apart, so that a new name is a move; nil for "main"
---@field shape vlroute.ViewShape?
---@field row vlroute.ResolvedModel? # if it is an alias's

---A model as hooks are given it.
---@class vlroute.Model: vlroute.RoutedModel

---@class vlroute.Naming
---@field suffix_target "schema"|"table"|"catalog"|"route"|"none" # "route" is "catalog" only where a route is set
---@field catalog string? # stands in for environment_catalog_mapping
---@field keep_case boolean? # the suffix is not folded
---@field upper {catalog: boolean, schema: boolean, name: boolean}? # parts that the warehouse has in upper case

local EXTERNAL = tables.words("EXTERNAL source")
local WITHOUT_TABLE = tables.words("EXTERNAL source EMBEDDED ephemeral")

---@type table<vlroute.OwnerName, string>
models.OWNER_TITLES = { sqlmesh = "SQLMesh", dbt = "dbt", vlroute = "vlroute" }

---What a model without `chosen_views` has.
---@type vlroute.ChosenView[]
models.USUAL_VIEWS = { {} }

---The part of a name that gets an environment's suffix, by environment_suffix_target.
models.SUFFIXED_PARTS = { catalog = "catalog", schema = "schema", table = "name" }

---Shared by all models that have no tags, meta or views. Never written to.
models.NONE = {}

---Makes the next stage's record, which refers to the earlier one for all other fields.
---@param earlier table
---@param fields table
---@return any
function models.extend(earlier, fields)
  return setmetatable(fields, { __index = earlier })
end

---@param model vlroute.RoutedModel
---@return table # the record that it extends
function models.earlier(model)
  return getmetatable(model).__index
end

---@param model vlroute.ResolvedModel # or only routed, and so without views
---@return vlroute.ResolvedModel[]
local function split(model)
  ---@param row table?
  local function with_views(row)
    local views = tables.filter(model.views or {}, function(view)
      return view.row == row
    end)
    return models.extend(row or model, { aliases = false, views = views })
  end
  local rows = { with_views(nil) }
  for i, alias in ipairs(model.aliases) do
    rows[i + 1] = with_views(alias.row)
  end
  return rows
end

---The models as listings and the store have them: after each, the rows of its aliases, with the views that are theirs.
---@param all vlroute.RoutedModel[]
---@return any[] # records of the same stage
function models.rows(all)
  local rows = {}
  for _, model in ipairs(all) do
    if model.aliases then
      tables.extend(rows, split(model --[[@as vlroute.ResolvedModel]]))
    else
      rows[#rows + 1] = model
    end
  end
  return rows
end

---Is it only a description of someone else's table?
---@param model vlroute.DeclaredModel
---@return boolean
function models.is_external(model)
  return EXTERNAL[model.kind] or false
end

---Does it have a table and a view? A materialization of dbt's may make neither.
---@param model vlroute.DeclaredModel|vlroute.RoutedModel
---@return boolean
function models.is_routed(model)
  return not WITHOUT_TABLE[model.kind] and (model.built_by ~= "dbt" or model.table ~= nil)
end

---Has a policy left it without a view, in every environment?
---@param model vlroute.RoutedModel
---@return boolean
function models.is_unpublished(model)
  return model.chosen_views ~= nil and not model.chosen_views[1]
end

---The views that the hook `views` chose for it, in whichever environment.
---@param model vlroute.RoutedModel
---@return vlroute.ChosenView[]
function models.chosen_views(model)
  return model.chosen_views or model.table and models.USUAL_VIEWS or models.NONE
end

---The name of one of a model's views, before any environment has a say.
---@param model vlroute.RoutedModel
---@param chosen vlroute.ChosenView
---@return vlroute.Relation
function models.base_name(model, chosen)
  return {
    catalog = chosen.catalog or model.route,
    schema = chosen.schema or model.schema,
    name = chosen.name or model.name,
  }
end

---Is it vlroute that builds it, and not SQLMesh or dbt?
---@param model vlroute.RoutedModel
---@return boolean
function models.is_own(model)
  return model.built_by == "vlroute"
end

---Has it a table that vlroute builds?
---@param model vlroute.RoutedModel
---@return boolean
function models.has_own_table(model)
  return models.is_own(model) and model.table ~= nil
end

---Has its owner changed it? Fingerprints of two kinds, as from a manifest and from files, do not tell.
---@param before vlroute.DeclaredModel?
---@param after vlroute.DeclaredModel
---@return boolean
function models.has_new_fingerprint(before, after)
  local was, is = before and before.fingerprint, after.fingerprint
  return was ~= nil and is ~= nil and was ~= is and was:match("^%a*") == is:match("^%a*")
end

---One of a model's names as the warehouse spells it, which on Snowflake is not as dbt gives it.
---@param model vlroute.DeclaredModel
---@param relation vlroute.Relation
---@return vlroute.Relation
function models.spelled(model, relation)
  local upper = model.naming and model.naming.upper
  if not upper then
    return relation
  end
  local spelled = relations.of(relation)
  local is_routes = relation.catalog ~= model.catalog and relation.catalog ~= model.table.catalog -- so it is folded
  for _, part in ipairs(is_routes and { "schema", "name" } or { "catalog", "schema", "name" }) do
    if upper[part] and spelled[part] then
      spelled[part] = resolver.fold(spelled[part], "upper")
    end
  end
  return spelled
end

---@param model vlroute.DeclaredModel|vlroute.Snapshot
---@return vlroute.Origin
function models.origin(model)
  return { file = model.file or ("stored project %s, %s"):format(model.project_id, model.path), line = model.line }
end

---A line for a list of models in an error.
---@param model vlroute.DeclaredModel
---@param text string? # its name, by default
---@return string
function models.note(model, text)
  return ("%s: %s"):format(problems.place(models.origin(model)), text or relations.show(model))
end

---A hash of what can change without a new table. A route or a choice of views leaves a trace only if there is one.
---@param model vlroute.RoutedModel
---@return string
function models.metadata_hash(model)
  local parts = { model.gateway, model.owner or "", model.description or "" }
  if model.route and model.route ~= model.catalog then
    parts[#parts + 1] = model.route
  end
  parts[#parts + 1] = model.chosen_views and json.encode(model.chosen_views)
  return resolver.hash(parts, next(model.tags) and tables.keys(model.tags) or models.NONE)
end

---@param origin vlroute.Origin
function models.refuse_route(origin)
  problems.raise({
    origin = origin,
    message = "virtual_layer_catalog cannot be set on a model",
    help = "set it on a gateway (gateways.NAME.virtual_layer_catalog), and give the model that gateway",
  })
end

return models
