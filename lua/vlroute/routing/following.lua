-- Brings the stored models of projects that are not loaded up to date with their owner's state, under their stored
-- routes. It adds no model, moves no view, and in prod takes none away: only a model's own project does that.
local engines = require("vlroute.engines")
local models = require("vlroute.model.models")
local relations = require("vlroute.model.relations")
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")

---Whether its owner gives a model a view in this environment, leaves it to prod, or has taken its view away.
---@alias vlroute.Standing "promoted"|"unpromoted"|"withdrawn"

---@class vlroute.Follower
---@field base vlroute.StoredModels # the result, which is being filled in
---@field config vlroute.Config
---@field left table<string, string[]> # by project id: notes on the views that only it can bring up to date
local Follower = {}
Follower.__index = Follower

-- The fields of a snapshot that its owner decides, beside its table and source.
local OWNERS = tables.matches(
  "kind dialect owner description tags naming own_view references also_reads query_hash fingerprint",
  "%S+"
)

---A development environment has a model as prod has it today, unless the model's project has applied it there.
---@param base vlroute.StoredModels
---@param id string
---@return vlroute.Snapshot? # without views
local function inherited(base, id)
  local snapshot, header = base.stored ~= base.prod and base.prod.snapshots[id], base.stored.header
  local project = snapshot and base.projects[snapshot.project_id]
  if not snapshot or not project or project.is_removed then
    return nil
  end
  local own = base.stored.snapshots[id]
  local is_applied = own and header and header.homes and header.homes[own.project_id]
  return not is_applied and snapshots.without(snapshot) or nil
end

---@param base vlroute.StoredModels
---@param loaded table<string, vlroute.RoutedModel> # by id
---@return table<string, vlroute.Snapshot>
local function candidates(base, loaded)
  local all = tables.merge(base.snapshots)
  for id in pairs(base.prod.snapshots) do
    if not (all[id] and all[id].views[1]) then
      all[id] = inherited(base, id) or all[id]
    end
  end
  for id, snapshot in pairs(all) do
    local is_taken = loaded[id] and not models.is_external(loaded[id])
    all[id] = not is_taken and not models.is_own(snapshot) and base:is_absent(snapshot.project_id) and snapshot or nil
  end
  return all
end

---@param snapshot vlroute.Snapshot
---@return vlroute.Engine? # that publishes it
---@return string? reason
function Follower:reach(snapshot)
  local known = snapshot.views[1] or (self.base.prod.snapshots[snapshot.id] or snapshot).views[1]
  if known and known.gateway == snapshot.publisher then
    return engines.reach(self.config, known)
  end
  local built, publisher = assert(snapshot.table), self.config.gateways[snapshot.publisher]
  local engine, reason = engines.reach(self.config, tables.merge(built, { gateway = snapshot.publisher }))
  -- No record says where its publisher led, and that may have another connection than the gateway of its table.
  if not engine and publisher and publisher.facts and engines.reach(self.config, built) then
    return engines.of(publisher)
  end
  return engine, reason
end

---Has its owner taken away the view that it had in this development environment?
---@param snapshot vlroute.Snapshot
---@param model vlroute.DeclaredModel
---@return boolean?
local function is_withdrawn(snapshot, model)
  return model.is_unpromoted and snapshot.views[1] and not tables.equal(snapshot.own_view, model.own_view)
end

---Would following it change what a reader of its published views gets?
---@param snapshot vlroute.Snapshot
---@param model vlroute.DeclaredModel
---@return boolean
local function is_due(snapshot, model)
  if not snapshot.views[1] then
    local is_routed_elsewhere = snapshot.chosen_views ~= nil or snapshot.route ~= snapshot.catalog
    return is_routed_elsewhere and not model.is_unpromoted and not models.is_unpublished(snapshot)
  end
  local has_moved_on = not model.source and relations.key(model.table) ~= relations.key(assert(snapshot.table))
  local differs = has_moved_on
    or not tables.equal(snapshot.own_view, model.own_view)
    or models.has_new_fingerprint(snapshot, model)
    or model.description ~= snapshot.description
  return differs and snapshots.published(snapshot)[1] ~= nil
end

---@param snapshot vlroute.Snapshot
---@param reason string
function Follower:leave(snapshot, reason)
  tables.add_to(
    self.left,
    snapshot.project_id,
    ("%s: %s"):format(relations.show(snapshot.views[1] or snapshot), reason)
  )
end

---@param snapshot vlroute.Snapshot # of a model that its owner no longer has in this environment
function Follower:lose(snapshot)
  local base = self.base
  if not snapshots.published(snapshot)[1] then
    return
  elseif base.stored == base.prod then
    self:leave(snapshot, snapshot.built_by .. " no longer has this model")
  else
    base.snapshots[snapshot.id], base.followed[snapshot.id] = snapshots.without(snapshot), "withdrawn"
  end
end

---@param snapshot vlroute.Snapshot
---@param model vlroute.DeclaredModel
---@param built vlroute.Relation # its table
function Follower:update(snapshot, model, built)
  local standing = model.is_unpromoted and "unpromoted" or "promoted"
  local engine, source = assert(self:reach(snapshot)), model.source
  if is_withdrawn(snapshot, model) then
    local as_in_prod = inherited(self.base, snapshot.id) -- which is what the next plan will start from
    snapshot, standing = as_in_prod or snapshots.without(snapshot), "withdrawn"
    source = (snapshot.source or not snapshot.own_view) and model.own_view or nil
  end
  local earlier = assert(snapshot.table)
  ---@param relation vlroute.Relation?
  ---@return vlroute.Object?
  local function locate(relation)
    local site = relation and relation.catalog ~= earlier.catalog and engine:site(relation.catalog, earlier)
    local holder = { gateway = earlier.gateway, connection = earlier.connection }
    return relation and tables.merge(engines.object(engine, relation, site or earlier.site), holder)
  end
  local now = tables.merge(snapshot)
  for _, field in ipairs(OWNERS) do
    now[field] = model[field]
  end
  snapshots.add_details(now, model)
  now.table, now.source = locate(built), locate(source)
  now.data_hash = nil -- linking hashes it anew
  if not snapshots.is_recovered(snapshot) then -- which it stays until its own project applies
    now.metadata_hash = models.metadata_hash(now)
  end
  self.base.snapshots[now.id], self.base.followed[now.id] = now, standing
end

---An export that was made before the last apply would put back old tables.
---@param snapshot vlroute.Snapshot
---@param at_hand vlroute.Deployment
---@return boolean
function Follower:is_ahead(snapshot, at_hand)
  local header = self.base.stored.header
  local last = header and header.deployments and header.deployments[snapshot.project_id]
  return not at_hand.state and last and last.at and at_hand.at and at_hand.at < last.at or false
end

---@param source vlroute.Source
---@param waiting table<string, vlroute.Snapshot> # loses those that the source has a word on
function Follower:follow(source, waiting)
  local answer, deployment = source:follow(tables.values(waiting)), assert(source.deployment)
  local reached, stored = {}, tables.merge(waiting)
  for id, model in tables.sorted(answer.models) do
    local snapshot = stored[id]
    local _, reason = self:reach(snapshot)
    waiting[id] = nil
    if self:is_ahead(snapshot, deployment) then
      reason = "the export at hand is older than the last apply"
    elseif not model then
      self:lose(snapshot)
    end
    if model and reason and is_due(snapshot, model) then
      self:leave(snapshot, reason)
    elseif model and not reason then
      table.insert(reached, id)
    end
  end
  local confirmed = answer.confirm(reached)
  for _, id in ipairs(reached) do
    local snapshot, model = stored[id], answer.models[id] --[[@as vlroute.DeclaredModel]]
    if confirmed[id] ~= false then
      self:update(snapshot, model, confirmed[id] or assert(model.table))
      self.base.deployments[snapshot.project_id] = deployment
    elseif is_due(snapshot, model) then
      self:leave(snapshot, "its owner's own view does not confirm its table")
    end
  end
  for id in pairs(answer.models) do
    self.base.unpromoted[id] = self.base.followed[id] ~= "promoted" or nil
  end
end

---@param given vlroute.StoredModels
---@param loaded vlroute.RoutedModel[]
---@param sources table<string, vlroute.Source> # by project id
---@param config vlroute.Config
---@param report vlroute.Report
---@return vlroute.StoredModels # with `followed`, `unpromoted` and `deployments`
return function(given, loaded, sources, config, report)
  local base =
    setmetatable(tables.merge(given, { followed = {}, unpromoted = {}, deployments = {} }), getmetatable(given))
  local self, waiting = setmetatable({ base = base, config = config, left = {} }, Follower), nil
  for id, source in tables.sorted(sources) do
    base.deployments[id] = source.deployment
    if source.follow and not waiting then
      base.snapshots, waiting = tables.merge(given.snapshots), candidates(given, tables.by_id(loaded))
    end
    if source.follow and waiting and next(waiting) then
      self:follow(source, waiting)
    end
  end
  for project, notes in tables.sorted(self.left) do
    report:warn(snapshots.must_apply(project, given.stored.name, notes))
  end
  return base
end
