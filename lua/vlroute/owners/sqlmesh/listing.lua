-- One of SQLMesh's environments, read as declared models.
local add_facts = require("vlroute.owners.sqlmesh.facts")
local add_reads = require("vlroute.owners.sqlmesh.reads")
local dialects = require("vlroute.model.dialects")
local find_previews = require("vlroute.owners.sqlmesh.previews")
local models = require("vlroute.model.models")
local names = require("vlroute.owners.sqlmesh.names")
local records = require("vlroute.owners.sqlmesh.records")
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")

---@class vlroute.SqlmeshListing
---@field state vlroute.SqlmeshState
---@field listed vlroute.SqlmeshEnvironment # the environment; prod, if SQLMesh has expired or removed that
---@field private config vlroute.Config
---@field private environment vlroute.SqlmeshEnvironment?
---@field private fallback vlroute.SqlmeshEnvironment? # where readers find a model that has no view in it
---@field private is_preview table<string, boolean> # by name
---@field private promoted table<string, true> # likewise
local Listing = {}
Listing.__index = Listing

---@type vlroute.SqlmeshEnvironment
local PLAIN_PROD = { name = "prod", snapshots = {} }

---@param state vlroute.SqlmeshState
---@param environment vlroute.SqlmeshEnvironment? # nil if SQLMesh has expired or removed it
---@param config vlroute.Config
---@return vlroute.SqlmeshListing
function Listing.new(state, environment, config)
  local is_partial = not environment or (environment.promoted_snapshot_ids and environment.name ~= "prod")
  local fallback = is_partial and (state:environment("prod") or PLAIN_PROD) or nil
  local listed, promoted = assert(environment or fallback), {}
  for _, id in ipairs(listed.promoted_snapshot_ids or listed.snapshots) do
    promoted[id.name] = true
  end
  return setmetatable({
    state = state,
    listed = listed,
    config = config,
    environment = environment,
    fallback = fallback,
    is_preview = find_previews(listed),
    promoted = promoted,
  }, Listing)
end

---A model as far as it is known before it has a gateway.
---@param entry vlroute.SqlmeshEntry
---@param project {name: string, dialect: string}
---@param wants_only_routes boolean?
---@return vlroute.DeclaredModel
function Listing:draft(entry, project, wants_only_routes)
  local node, title, fingerprint = entry.snapshot.node, self.state.title, entry.fingerprint
  local key = names.key(entry.name) or records.fail(title, entry.name .. " is no name")
  local model = relations.from_key(key) --[[@as table]]
  model.project = project.name
  model.kind = entry.kind_name
  model.gateway = entry.model_gateway
  model.path = relations.show(model) -- the state does not know a model's file
  model.file = title
  model.dialect = (node.dialect or "") ~= "" and dialects.find(node.dialect) and node.dialect or project.dialect
  model.owner = node.owner
  model.description = node.description
  model.tags = node.tags and node.tags[1] and tables.set(node.tags) or models.NONE
  model.meta = models.NONE
  model.fingerprint = ("state:%s;%s"):format(fingerprint.data_hash, fingerprint.parent_data_hash or "0")
  model.references = tables.map(entry.parents, function(parent)
    return names.key(parent.name)
  end)
  if not wants_only_routes then
    add_reads(model, node)
  end
  add_facts(model, node, wants_only_routes)
  return model
end

---@param entry vlroute.SqlmeshEntry
---@param model vlroute.Relation
---@param is_main boolean
---@return vlroute.Relation
function Listing:table_of(entry, model, is_main)
  return names.table(entry, model, is_main)
    or records.fail(self.state.title, ("%q is no naming convention"):format(entry.table_naming_convention))
end

---Says where a model's table and SQLMesh's view of it are.
---@param model vlroute.DeclaredModel # a draft that has its gateway; it is filled in
---@param entry vlroute.SqlmeshEntry
---@param points_at_view boolean
---@param project_dialect string # whose normalization_strategy may hold for the engine too
---@return vlroute.DeclaredModel? # nil if SQLMesh gives it a view nowhere
function Listing:place(model, entry, points_at_view, project_dialect)
  local home = self.promoted[entry.name] and self.environment or self.fallback
  if not home then
    return nil
  end
  -- SQLMesh folds what an environment adds to a name as the engine does, whatever the model's dialect.
  local facts = (self.config.gateways[model.gateway] or models.NONE).facts
  local dialect = dialects.for_environment(facts and facts.dialect or model.dialect, dialects.get(project_dialect))
  model.table = self:table_of(entry, model, not self.is_preview[entry.name])
  if home.name ~= "prod" or entry.virtual_environment_mode ~= "dev_only" then -- else the table has the view's name
    model.own_view = names.view(model, home, dialect)
    model.source = points_at_view and model.own_view or nil
  end
  model.naming = {
    suffix_target = home.suffix_target or "schema",
    catalog = names.mapped_catalog(home, dialect),
    keep_case = home.normalize_name == false or nil,
  }
  model.is_unpromoted = home ~= self.environment or nil
  return model
end

---@return boolean
function Listing:is_doubtful()
  return records.is_doubtful(self.state, self.listed.name)
end

---@param entry vlroute.SqlmeshEntry
---@param model vlroute.RoutedModel
---@return vlroute.SqlmeshClaim
function Listing:claim(entry, model)
  return { model = model, candidates = { self:table_of(entry, model, true), self:table_of(entry, model, false) } }
end

return Listing
