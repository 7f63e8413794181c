-- What a model is, whichever tool's files it came from.
local problems = require("vlroute.base.problems")
local relations = require("vlroute.model.relations")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")

local models = {}

---A loader gives the first group of fields, routing the second, and linking the third.
---@class vlroute.Model: vlroute.Relation
---@field kind string # SQLMesh's kind, or dbt's materialization
---@field path string # its file, within its project
---@field file string # the same, from the current directory
---@field line integer?
---@field gateway string # its own, if any; once routed, its effective gateway
---@field gateway_line integer?
---@field gateway_origin vlroute.Origin? # where its gateway is named, if in another file
---@field dialect string
---@field owner string? # the person or team
---@field description string?
---@field comment string? # from the top of its file; stands in for a description, but changing it causes no DDL
---@field tags table<string, true>
---@field meta table<string, any>
---@field digest string? # a hash of what, in the model alone, decides its table's contents
---@field references string[]? # keys of the relations that it reads, as written
---@field obstacle string? # why vlroute cannot build it
---@field variables table<string, any>? # its blueprint's
---@field source vlroute.Relation? # what its published view reads, if not `table`
---@field own_view vlroute.Relation? # what its owner publishes; vlroute leaves that name alone
---@field is_unpromoted boolean? # its owner gives it no view in this environment, but other models may read it
---@field naming vlroute.Naming? # where its owner's rules for environments beat the config
---@field provenance vlroute.Provenance? # of a dbt model's name
---
---@field id string # the key of its catalog, schema and name
---@field project string # its project's name
---@field project_id string
---@field built_by vlroute.Owner
---@field default_catalog string? # completes the two-part names in its query
---@field declared string? # the key of its name as queries know it, if a policy has moved its table
---@field route string? # the catalog of its view, before mapping and suffix
---@field publisher string # the gateway that runs its view's DDL
---@field short_name vlroute.ShortName? # if its table's full name is too long for its engine
---@field decisions table<string, vlroute.Decision>? # by hook; only for `explain`
---
---@field parents (string|false)[]? # for each reference, the id of the model that it names
---@field edition integer? # goes into its data hash, to give it a table apart from the one that others read
---@field data_hash string
---@field table vlroute.Relation? # its versioned table; an owner's loader gives it
---@field view vlroute.Relation? # in the environment at hand

---@class vlroute.Naming
---@field suffix_target "schema"|"table"|"catalog"|"route"|"none" # "route" is "catalog" only where a route is set
---@field catalog string? # stands in for environment_catalog_mapping
---@field keep_case boolean? # the suffix is not folded
---@field upper {catalog: boolean, schema: boolean, name: boolean}? # parts that the warehouse has in upper case

local EXTERNAL = tables.words("EXTERNAL source")
local WITHOUT_TABLE = tables.words("EXTERNAL source EMBEDDED ephemeral")

---Shared by all models that have no tags or no meta. Never written to.
models.NONE = {}

---Is it only a description of someone else's table?
---@param model vlroute.Model
---@return boolean
function models.is_external(model)
  return EXTERNAL[model.kind] or false
end

---Does it have a table and a view? No policy has a say in this.
---@param model vlroute.Model
---@return boolean
function models.is_routed(model)
  return not WITHOUT_TABLE[model.kind]
end

---Has it a table that vlroute builds, and not SQLMesh or dbt?
---@param model vlroute.Model|vlroute.Snapshot
---@return boolean
function models.has_own_table(model)
  return model.built_by == "vlroute" and model.table ~= nil
end

---One of a model's names as the warehouse spells it, which on Snowflake is not as dbt gives it.
---@param model vlroute.Model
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

---@param model vlroute.Model
---@return vlroute.Origin
function models.origin(model)
  return { file = model.file or ("stored project %s, %s"):format(model.project_id, model.path), line = model.line }
end

---A line for a list of models in an error.
---@param model vlroute.Model
---@param text string? # its name, by default
---@return string
function models.note(model, text)
  return ("%s: %s"):format(problems.place(models.origin(model)), text or relations.show(model))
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
