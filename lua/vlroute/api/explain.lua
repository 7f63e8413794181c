-- Tells why a model's table and views are where they are.
local Projects = require("vlroute.api.projects")
local Store = require("vlroute.store")
local clock = require("vlroute.base.clock")
local environments = require("vlroute.store.environments")
local history = require("vlroute.store.history")
local kept_names = require("vlroute.api.kept_names")
local lookup = require("vlroute.model.lookup")
local models = require("vlroute.model.models")
local problems = require("vlroute.base.problems")
local published_of = require("vlroute.api.published")
local relations = require("vlroute.model.relations")
local route_of = require("vlroute.api.routes").route_of
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")
local view_shapes = require("vlroute.model.view_shapes")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

local api = {}

local HOOKS = tables.matches(
  "gateway physical_catalog published_catalog environment_catalog views database_name schema_name alias_name",
  "%S+"
)

---What the store has of a model.
---@class vlroute.StoredDecision
---@field environment string # prod, if the one that was asked for would take the model from there
---@field view vlroute.Relation? # the first of those in `published`
---@field published vlroute.PublishedView[]
---@field apply integer? # the one that gave it its present gateway and view
---@field revision integer? # the apply that last changed anything of it
---@field command string?
---@field at string?
---@field by string?
---@field withheld string? # why the last apply gave it no new view
---@field kept vlroute.KeptName[] # its old names that go on serving

---A view made by hand, which `--take-over` replaced.
---@class vlroute.ReplacedResult
---@field at string
---@field sql string
---@field comment string?

---@class vlroute.Explanation: vlroute.RouteResult
---@field environment string
---@field origin vlroute.Origin
---@field is_remote boolean # its project is not loaded, so the store decides
---@field route string? # the catalog of its view, before mapping and suffix
---@field published (vlroute.PublishedView|{replaced: vlroute.ReplacedResult?})[]
---@field is_removed true? # only a kept name is left of it
---@field is_left_out true? # by the hook in `decisions`, so it has no gateway and no hashes
---@field decisions (vlroute.Decision|{hook: string})[]
---@field suffix {target: string, origin: vlroute.Origin?}? # where a development environment's name is added
---@field stored vlroute.StoredDecision?
---@field publisher string?
---@field data_hash string
---@field metadata_hash string

---@param a vlroute.Snapshot
---@param b vlroute.Snapshot
---@return boolean
local function is_same_route(a, b)
  return a.gateway == b.gateway
    and a.route == b.route
    and tables.equal(tables.map(a.views, relations.of), tables.map(b.views, relations.of))
end

---Goes back through the applies that changed a model, as long as they left its route alone.
---@param store vlroute.Store
---@param environment string
---@param snapshot vlroute.Snapshot
---@return integer?
local function deciding_apply(store, environment, snapshot)
  local number = snapshot.revision
  while number do
    local undo = history.undo(store, environment, number)
    local earlier = tables.filter(undo and undo.snapshots or {}, function(other)
      return other.id == snapshot.id and is_same_route(other, snapshot)
    end)[1]
    if not (earlier and earlier.revision and earlier.revision < number) then
      return number
    end
    number = earlier.revision
  end
end

---@param store vlroute.Store
---@param environment string
---@param snapshot vlroute.Snapshot
---@return vlroute.StoredDecision
local function stored_decision(store, environment, snapshot)
  local number = deciding_apply(store, environment, snapshot)
  local entry = number and store:get(format.history(environment, number)) or {}
  local former = tables.filter(store:scan(format.former(environment)), function(view)
    return view.model == snapshot.id
  end)
  return {
    environment = environment,
    view = relations.of(snapshot.views[1]),
    published = published_of(snapshot),
    apply = number,
    revision = snapshot.revision,
    command = entry.command,
    at = entry.at and clock.format(entry.at),
    by = entry.by,
    withheld = snapshot.withheld and snapshot.withheld.reason,
    kept = kept_names(tables.by_id(former), { [snapshot.id] = snapshot }),
  }
end

---@param model vlroute.ResolvedModel|vlroute.Snapshot
---@param environment string
---@param views vlroute.Views? # nil for a stored model
---@return vlroute.Explanation
local function explanation_of(model, environment, views)
  local decisions = model.decisions or {}
  return tables.merge(route_of(model), {
    environment = environment,
    origin = models.origin(model),
    is_remote = not views,
    published = published_of(model, views),
    route = model.route,
    decisions = tables.map(HOOKS, function(hook)
      return decisions[hook] and tables.merge(decisions[hook], { hook = hook })
    end),
    publisher = model.views[1] and model.publisher,
    data_hash = model.data_hash,
    metadata_hash = model.metadata_hash or models.metadata_hash(model),
  })
end

---Gives each view the definition that it last replaced, if it was taken over under the name that the store has.
---@param explanation vlroute.Explanation
---@param store vlroute.Store
---@param snapshot vlroute.Snapshot
local function add_replaced(explanation, store, snapshot)
  for _, published in ipairs(explanation.published) do
    local view = snapshots.view(snapshot.views, published.key ~= view_shapes.MAIN and published.key or nil)
    local records = view and store:scan(format.REPLACED .. view.id .. "/") or {}
    local last = records[#records]
    published.replaced = last and { at = clock.format(last.at), sql = last.sql, comment = last.comment }
  end
end

---@param explanation vlroute.Explanation
---@param projects vlroute.Projects
---@param model vlroute.ResolvedModel
local function add_stored(explanation, projects, model)
  local name = projects.options.environment
  local store <close> = Store.open(projects.options, projects.config)
  local record = store:get(format.snapshot(name, model.id))
  if record then
    local snapshot = format.to_snapshot(record)
    explanation.stored = stored_decision(store, name, snapshot)
    add_replaced(explanation, store, snapshot)
  end
end

---The bundled hook `views` follows the gateway's `publish`, so that is where its answers come from.
---@param decision vlroute.Decision
---@param config vlroute.Config
---@param gateway string
local function complete_views(decision, config, gateway)
  local origin
  for _, project in ipairs(config.projects) do
    local node = project.settings:get("gateways", gateway, "publish")
    origin = origin or node and (node:get("include") or node:get("exclude")) and node:origin()
  end
  decision.answers[1].origin = origin
  for _, answer in ipairs(decision.answers) do
    if answer.won then
      decision.value, decision.origin = answer.value, answer.origin
    end
  end
end

---@param projects vlroute.Projects
---@param model vlroute.ResolvedModel
---@param views vlroute.Views
---@return vlroute.Explanation
local function explain_loaded(projects, model, views)
  local config, environment = projects.config, projects.options.environment
  if (model.decisions or {}).views then
    complete_views(model.decisions.views, config, model.gateway)
  end
  local explanation = explanation_of(model, environment, views)
  if model.views[1] and environment ~= "prod" then
    local node = not model.naming and config.projects[1].settings:get("environment_suffix_target")
    explanation.suffix = { target = (model.naming or config).suffix_target, origin = node and node:origin() or nil }
  end
  if not projects.options.from_files then
    -- The files decide, so a store that cannot be read only leaves this part out.
    problems.try(add_stored, explanation, projects, model)
  end
  return explanation
end

---Looks among the stored models of projects that are not loaded, too.
---@param projects vlroute.Projects
---@param loaded vlroute.ResolvedModel[]
---@param name string
---@return vlroute.Explanation?
local function explain_stored(projects, loaded, name)
  local environment = projects.options.environment
  local store <close> = Store.open(projects.options, projects.config)
  local stored, prod = environments.load_with_prod(store, environment)
  local candidates = tables.filter(loaded, function(model)
    return not models.is_external(model)
  end)
  for _, snapshot in tables.sorted(require("vlroute.routing.stored_models").new(stored, prod, {}, {}).snapshots) do
    if not projects.sources[snapshot.project_id] then
      table.insert(candidates, snapshot)
    end
  end
  local model = lookup(candidates, name) --[[@as vlroute.Snapshot]]
  if not projects.sources[model.project_id] then
    local holder = stored.snapshots[model.id] and stored or prod
    local explanation = explanation_of(model, environment)
    explanation.stored = stored_decision(store, holder.name, holder.snapshots[model.id])
    add_replaced(explanation, store, model)
    return explanation
  end
end

---Looks among the names that are kept for readers.
---@param projects vlroute.Projects
---@param loaded vlroute.ResolvedModel[]
---@param views vlroute.Views
---@param name string
---@return vlroute.Explanation
local function explain_kept(projects, loaded, views, name)
  local environment = projects.options.environment
  local store <close> = Store.open(projects.options, projects.config)
  local stored = environments.load(store, environment)
  local kept = tables.filter(tables.values(stored.former), function(view)
    return view.keep_until
  end)
  local view = lookup(kept --[[@as table]], name) --[[@as vlroute.FormerView]]
  local snapshot = snapshots.served_by(view, stored.snapshots)
  local model = not view.last and tables.by_id(loaded)[snapshot.id]
  local explanation = explanation_of(model or snapshot, environment, model and views or nil)
  explanation.stored, explanation.is_removed = stored_decision(store, environment, snapshot), view.last and true
  return explanation
end

---@param left vlroute.LeftOut
---@param environment string
---@return vlroute.Explanation
local function explain_left_out(left, environment)
  local reason, origin = left.why()
  return tables.merge(route_of(left --[[@as table]]), {
    environment = environment,
    origin = left.origin,
    table = left.kind ~= "ephemeral" and relations.of(left) or nil,
    is_remote = false,
    is_left_out = true,
    published = tables.list(),
    decisions = { { hook = left.hook, value = "left out", reason = reason, origin = origin, answers = tables.list() } },
  })
end

---@param projects vlroute.Projects
---@param loaded vlroute.ResolvedModel[]
---@return vlroute.ResolvedModel[] # the same, with the names that their owners give them
---@return vlroute.LeftOut[]
local function with_other_names(projects, loaded)
  local names, left_out = {}, {}
  for _, source in ipairs(projects.opened) do
    if source.other_names then
      local by_id, rest = source:other_names()
      names, left_out = tables.merge(names, by_id), tables.extend(left_out, rest)
    end
  end
  return tables.map(loaded, function(model)
    return names[model.id] and models.extend(model, { other_names = names[model.id] }) or model
  end),
    left_out
end

---@param name string
---@param options vlroute.Options
---@return vlroute.Explanation
function api.explain(name, options)
  local projects = Projects.read(options)
  for _, policies in pairs(projects.policies) do
    policies.answers = {}
  end
  local loaded, views = projects:resolve(projects:route())
  projects.report:raise()
  local named, left_out = with_other_names(projects, loaded)
  local model, fault = problems.try(lookup, named, name)
  local left = not model and left_out[1] and problems.try(lookup, tables.join(named, left_out), name)
  if left then
    return explain_left_out(left --[[@as vlroute.LeftOut]], options.environment)
  elseif options.from_files then
    return explain_loaded(projects, model or problems.raise(assert(fault)), views)
  elseif model and not models.is_external(model) then
    return explain_loaded(projects, model, views)
  end
  -- An external model may only describe another project's model or a kept name, which is then the one meant.
  local stored, stored_fault = problems.try(explain_stored, projects, model and loaded or named, name)
  return stored
    and not models.is_external(stored --[[@as table]]) and stored
    or problems.try(explain_kept, projects, loaded, views, name)
    or stored
    or explain_loaded(projects, model or problems.raise(stored_fault or assert(fault)), views)
end

return api
