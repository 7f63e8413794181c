-- Makes the record that the store keeps of a model: its hashes, and exactly where its table and views are.
local access = require("vlroute.routing.access")
local checks = require("vlroute.routing.checks")
local engines = require("vlroute.engines")
local lineage = require("vlroute.model.lineage")
local models = require("vlroute.model.models")
local problems = require("vlroute.base.problems")
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")
local view_shapes = require("vlroute.model.view_shapes")

---@class vlroute.Recorder
---@field config vlroute.Config
---@field views vlroute.Views
---@field private report vlroute.Report
---@field private sites table<string, string> # by gateway, catalog and neighbour
local Recorder = {}
Recorder.__index = Recorder

-- Fields that few models have. Lua makes room for each field of a constructor, so there they would double a record's size.
local SELDOM = tables.matches(
  "chosen_views provenance fingerprint lineage also_reads query_hash lender own_view declared obstacle short_name",
  "%S+"
)

---@param config vlroute.Config
---@param views vlroute.Views
---@param report vlroute.Report # is given warnings
---@return vlroute.Recorder
function Recorder.new(config, views, report)
  return setmetatable({ config = config, views = views, report = report, sites = {} }, Recorder)
end

---@param model vlroute.ResolvedModel
---@param relation vlroute.Relation
---@param gateway string
---@param beside vlroute.Object?
---@return vlroute.Object
function Recorder:locate(model, relation, gateway, beside)
  local engine = engines.of(self.config.gateways[gateway])
  if not relation.catalog and model.default_catalog then -- a name of one part
    relation = { catalog = model.default_catalog, schema = relation.schema, name = relation.name }
  end
  local key = gateway .. "\0" .. (relation.catalog or "") .. "\0" .. (beside and beside.site or "")
  self.sites[key] = self.sites[key] or engine:site(relation.catalog, beside)
  return engines.object(engine, relation, self.sites[key])
end

---@param value any
---@return boolean
local function is_statement(value)
  return type(value) == "string" and not value:find("\0", 1, true)
end

---@param route vlroute.Route
---@param group vlroute.ViewGroup
---@return string[]?
local function statements_of(route, group)
  if group.statements == nil then
    local hook, is_overridden = group.policies:hook("publishing", "statements")
    group.statements = is_overridden and hook
  end
  local statements = group.statements and group.statements(route, group.publishing)
  if not statements then
    return nil
  elseif not tables.is_list_of(statements, is_statement) then
    group.policies:reject("statements", route, "a list of SQL statements")
  end
  return statements[1] and tables.join(statements)
end

---No user's hook runs on a model of a project that is not loaded, so its new views get no grants and no statements.
---@param view vlroute.View
---@param route vlroute.Route
function Recorder:ask_hooks(view, route)
  local group, engine = self.views:group(route.model), engines.of(self.config.gateways[view.gateway])
  view.statements, view.grants = statements_of(route, group), access.grants(route, group, engine, self.report)
  if view_shapes.hides(view.shape) and not engine.shapes_views then
    problems.raise({
      origin = engine.gateway.origin,
      message = ("the engine of gateway %q writes its views' queries itself, so it would hide nothing"):format(
        view.gateway
      ),
      help = "have its `publish` take the query from self:view_query(publication), and set `shapes_views = true`",
    })
  end
end

---@param snapshot vlroute.Snapshot
---@param model vlroute.ResolvedModel
---@return vlroute.View[]
function Recorder:place_views(snapshot, model)
  local views = {}
  for i, name in ipairs(model.views) do
    local route = checks.route(model, name, self.views)
    local spelled = route.is_published and route.view or name
    local view = self:locate(model, spelled, model.publisher, snapshots.source(snapshot)) --[[@as vlroute.View]]
    if route.is_published then
      view.shape = name.shape
      if not model.stored then
        self:ask_hooks(view, route)
      end
      view.content = snapshots.content(snapshot, view)
    end
    views[i], view.key = view, name.key
  end
  return views
end

---@param model vlroute.ResolvedModel # of a loaded project
---@return vlroute.Snapshot
function Recorder:of_loaded(model)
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
    naming = model.naming or nil,
    exposures = lineage.exposures(model),
    default_catalog = model.default_catalog,
    digest = model.digest,
    references = model.parents and model.references,
    parents = model.parents,
    edition = model.edition or nil,
    data_hash = model.data_hash,
    metadata_hash = models.metadata_hash(model),
    table = model.table and self:locate(model, model.table, model.gateway),
  } --[[@as table]]
  for i = 1, #SELDOM do
    snapshot[SELDOM[i]] = model[SELDOM[i]]
  end
  snapshot.source = model.source and self:locate(model, model.source, model.gateway, snapshot.table)
  if snapshot.table then
    snapshots.add_details(snapshot, model)
  end
  snapshot.views = self:place_views(snapshot, model)
  return snapshot
end

---A stored model stays where it is, whatever today's config says. Only a change upstream gives it a new table.
---@param model vlroute.ResolvedModel
---@return vlroute.Snapshot
function Recorder:of_stored(model)
  local earlier = assert(model.stored)
  local snapshot =
    tables.merge(earlier, { parents = model.parents, obstacle = model.obstacle, data_hash = model.data_hash })
  snapshot.edition, snapshot.references = model.edition or nil, model.parents and earlier.references
  snapshot.known_columns = model.known_columns
  if model.data_hash ~= earlier.data_hash and models.has_own_table(earlier) then
    local engine, reason = engines.reach(self.config, earlier.table)
    if not engine then
      local work = "rebuilt, since a model that it reads has changed"
      problems.raise(snapshots.needs_project(model, work, reason --[[@as string]]))
    end
    snapshot.table = engines.object(assert(engine), tables.merge(earlier.table, model.table), earlier.table.site)
  end
  if earlier.views[1] or not model.views[1] then
    snapshot.views = tables.map(earlier.views, function(view)
      return tables.merge(view, { content = view.content and snapshots.content(snapshot, view) })
    end)
  elseif (self.config.gateways[model.publisher] or {}).facts then
    snapshot.views = self:place_views(snapshot, model)
  else
    local reason = ("gateway %q is missing from the config"):format(model.publisher)
    problems.raise(snapshots.needs_project(model, "published here", reason))
  end
  return snapshot
end

return Recorder
