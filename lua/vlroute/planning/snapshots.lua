-- Makes the record that the store keeps of a model: its hashes, and exactly where its table and view are.
local checks = require("vlroute.routing.checks")
local engines = require("vlroute.engines")
local graph = require("vlroute.model.graph")
local models = require("vlroute.model.models")
local problems = require("vlroute.base.problems")
local relations = require("vlroute.model.relations")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")

local snapshots = {}

---A hash of what a published view says. When it changes, the view is published again.
---@param snapshot vlroute.Snapshot
---@param statements string[]?
---@return string
function snapshots.content(snapshot, statements)
  local source = assert(snapshot.source or snapshot.table)
  return resolver.hash(snapshot.id, source.id, snapshot.description, statements or models.NONE):sub(1, 16)
end

---Raises an error for work on a stored model that takes its own project's files.
---@param model vlroute.Model
---@param work string
---@param reason string
function snapshots.require_project(model, work, reason)
  problems.raise({
    message = ("%s of project %s must be %s, but %s"):format(relations.show(model), model.project_id, work, reason),
    help = ("load project %s too, with -p"):format(model.project_id),
  })
end

---@class vlroute.SnapshotMaker
---@field config vlroute.Config
---@field views vlroute.Views
---@field sites table<string, string> # by gateway, catalog and neighbour
local Maker = {}
Maker.__index = Maker

---@param config vlroute.Config
---@param views vlroute.Views
---@return vlroute.SnapshotMaker
function snapshots.maker(config, views)
  return setmetatable({ config = config, views = views, sites = {} }, Maker)
end

---@param model vlroute.Model
---@param relation vlroute.Relation
---@param gateway string
---@param beside vlroute.Object?
---@return vlroute.Object
function Maker:locate(model, relation, gateway, beside)
  local engine = engines.of(self.config.gateways[gateway])
  if not relation.catalog and model.default_catalog then -- a name of one part
    relation = { catalog = model.default_catalog, schema = relation.schema, name = relation.name }
  end
  local key = gateway .. "\0" .. (relation.catalog or "") .. "\0" .. (beside and beside.site or "")
  self.sites[key] = self.sites[key] or engine:site(relation.catalog, beside)
  return engines.object(engine, relation, self.sites[key])
end

---The hook writes SQL, so its context can quote for the engine that will run it.
---@param hook vlroute.Hook
---@param base vlroute.EnvironmentContext
---@param engine vlroute.Engine
---@return fun(route: vlroute.Route): any
local function with_quoting(hook, base, engine)
  local ctx = tables.merge(base)
  for _, name in ipairs({ "quote", "literal", "name" }) do
    ctx[name] = function(subject)
      return engine[name](engine, subject)
    end
  end
  return function(route)
    return hook(route, ctx)
  end
end

---@param value any
---@return boolean
local function is_statement(value)
  return type(value) == "string" and not value:find("\0", 1, true)
end

---@param model vlroute.Model
---@return string[]?
function Maker:statements(model)
  local situation = self.views:situation(model)
  if situation.statements == nil then
    local hook, is_overridden = situation.policies:hook("publishing", "statements")
    situation.statements = is_overridden
      and with_quoting(hook, situation.ctx, engines.of(self.config.gateways[model.publisher]))
  end
  local statements = situation.statements and situation.statements(checks.route(model, self.views))
  if not statements then
    return nil
  elseif not tables.is_list_of(statements, is_statement) then
    situation.policies:reject("statements", model, "a list of SQL statements")
  end
  return statements[1] and tables.join(statements)
end

---@param snapshot vlroute.Snapshot
---@param model vlroute.Model
function Maker:add_view(snapshot, model)
  local is_published = not self.views:is_owners(model, model.view)
  local name = is_published and models.spelled(model, model.view) or model.view --[[@as vlroute.Relation]]
  local view = self:locate(model, name, model.publisher, snapshot.source or snapshot.table) --[[@as vlroute.View]]
  if is_published then
    view.statements = model.file and self:statements(model) or nil
    view.content = snapshots.content(snapshot, view.statements)
  end
  snapshot.view = view
end

---@param model vlroute.Model # of a loaded project
---@return vlroute.Snapshot
function Maker:of_loaded(model)
  local snapshot = {
    id = model.id,
    catalog = model.catalog,
    schema = model.schema,
    name = model.name,
    kind = model.kind,
    project = model.project,
    project_id = model.project_id,
    path = model.path,
    built_by = model.built_by,
    gateway = model.gateway,
    publisher = model.publisher,
    dialect = model.dialect,
    owner = model.owner,
    description = model.description,
    comment = model.comment,
    tags = model.tags,
    meta = model.meta,
    route = model.route,
    naming = model.naming,
    provenance = model.provenance,
    own_view = model.own_view,
    declared = model.declared,
    default_catalog = model.default_catalog,
    digest = model.digest,
    references = model.parents and model.references,
    parents = model.parents,
    obstacle = model.obstacle,
    short_name = model.short_name,
    edition = model.edition,
    data_hash = model.data_hash,
    metadata_hash = graph.metadata_hash(model),
    table = model.table and self:locate(model, model.table, model.gateway),
  } --[[@as table]]
  snapshot.source = model.source and self:locate(model, model.source, model.gateway, snapshot.table)
  if model.view then
    self:add_view(snapshot, model)
  end
  return snapshot
end

---A stored model stays where it is, whatever today's config says. Only a change upstream gives it a new table.
---@param model vlroute.Snapshot # linked anew; its `view` is the stored one, or a bare name if it is new here
---@param earlier vlroute.Snapshot
---@return vlroute.Snapshot
function Maker:of_remote(model, earlier)
  if model.data_hash == earlier.data_hash or not model.table then
    model.table = earlier.table
  else
    local engine, reason = engines.reach(self.config, assert(earlier.table))
    if not engine then
      snapshots.require_project(model, "rebuilt, since a model that it reads has changed", reason --[[@as string]])
    end
    model.table = engines.object(assert(engine), tables.merge(earlier.table, model.table), earlier.table.site)
  end
  if model.view and not model.view.id then
    if not (self.config.gateways[model.publisher] or {}).facts then
      snapshots.require_project(
        model,
        "published here",
        ("gateway %q is missing from the config"):format(model.publisher)
      )
    end
    self:add_view(model, model)
  elseif model.view and model.view.content then
    model.view = tables.merge(model.view, { content = snapshots.content(model, model.view.statements) })
  end
  return model
end

return snapshots
