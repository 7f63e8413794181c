-- Finds the models that may get no new view: by their owner's results, by the store, and by a look at the warehouse.
local health = require("vlroute.applying.health")
local relations = require("vlroute.model.relations")
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")
local withhold = require("vlroute.planning.withholding")

local readiness = {}

local UNBUILT = { reason = "was not built" }

---@return vlroute.Readiness
local function all_ready()
  return { reasons = {}, outdated = {}, absent = {} }
end

---One project's models that have views to publish, beside what their owner's last runs did.
---@class vlroute.Candidates
---@field project string # its id
---@field outcome vlroute.Outcome
---@field snapshots vlroute.Snapshot[]
---@field nodes table<string, string> # by table id: the key of its model in the outcome, which an alias shares
---@field stored vlroute.Environment
local Candidates = {}
Candidates.__index = Candidates

---@param projects vlroute.Projects
---@param wanted vlroute.Target
---@param stored vlroute.Environment
---@return vlroute.Candidates[] # of each project whose owner reports on its runs
local function gather(projects, wanted, stored)
  return tables.map(tables.keys(projects.sources), function(id)
    local source, nodes = projects.sources[id], {}
    local outcome = source.outcome and projects.report:attempt(source.outcome, source, projects.report)
    local own = tables.filter(outcome and wanted.order or {}, function(snapshot)
      if snapshot.project_id == id and snapshot.provenance and not snapshot.own_view then
        nodes[snapshot.table.id] = snapshot.provenance.node
      end
      return snapshot.project_id == id and snapshots.published(snapshot)[1]
    end)
    return own[1]
      and setmetatable({ project = id, outcome = outcome, snapshots = own, nodes = nodes, stored = stored }, Candidates)
  end)
end

---@param snapshot vlroute.Snapshot
---@return boolean? # whether the results say so
function Candidates:was_built(snapshot)
  return self.outcome.built[self.nodes[snapshot.table.id]]
end

---@param snapshot vlroute.Snapshot
---@return vlroute.Withholding? # why an earlier apply gave it no new view
function Candidates:stored_reason(snapshot)
  return (self.stored.snapshots[snapshot.id] or {}).withheld
end

---@param snapshot vlroute.Snapshot
---@return vlroute.Withholding? # one that an earlier apply was told of, and that these results do not make good
function Candidates:earlier_failure(snapshot)
  local earlier = not self:was_built(snapshot) and self:stored_reason(snapshot)
  for _, id in ipairs(earlier and earlier.failed or {}) do
    if not self.outcome.passed[id] then
      return earlier or nil
    end
  end
end

---@param found vlroute.Readiness
---@param always_remembers boolean? # or only with results at hand, since nothing else could tell that it was put right
---@return string[] # notes on the earlier failures that no longer count
function Candidates:add_failures(found, always_remembers)
  local forgotten = {}
  for _, snapshot in ipairs(self.snapshots) do
    local earlier = self:earlier_failure(snapshot)
    if earlier and not always_remembers and not self.outcome.has_results then
      forgotten[#forgotten + 1], earlier = relations.show(snapshot) .. " " .. earlier.reason, nil
    end
    local failure = self.outcome.failures[self.nodes[snapshot.table.id]] or earlier
    found.reasons[snapshot.id], found.outdated[snapshot.id] = failure, failure and not self:was_built(snapshot) or nil
  end
  return forgotten
end

---Without a look at the warehouse: what a slim run left out has no table, nor has what had none at the last apply.
---@param found vlroute.Readiness
function Candidates:presume_unbuilt(found)
  for _, snapshot in ipairs(self.snapshots) do
    local had_no_table = tables.equal(self:stored_reason(snapshot), UNBUILT)
    local is_left_out = self.outcome.is_slim and not self.stored.snapshots[snapshot.id]
    if (had_no_table or is_left_out) and not self:was_built(snapshot) then
      found.reasons[snapshot.id] = found.reasons[snapshot.id] or UNBUILT
    end
  end
end

---@param warehouse vlroute.Warehouse
---@param all vlroute.Snapshot[]
---@return table<string, true> # ids of their tables that it certainly lacks
local function absent_tables(warehouse, all)
  local sources, absent = {}, {}
  for i, snapshot in ipairs(all) do
    sources[i] = health.source(snapshot, snapshots.published(snapshot)[1])
  end
  warehouse:survey({}, sources)
  for i, source in ipairs(sources) do
    absent[all[i].table.id] = not warehouse:catalog(source).fault and not warehouse:find(source) or nil
  end
  return absent
end

---Two things look more like the wrong target or warehouse than like a slim build, and are left for the apply to refuse:
---a table is missing although the results say that it was built, or all are missing and nothing says why.
---@param found vlroute.Readiness
---@param warehouse vlroute.Warehouse
function Candidates:add_unbuilt(found, warehouse)
  local served = tables.filter(tables.values(self.stored.snapshots), function(snapshot)
    return snapshot.project_id == self.project and snapshots.published(snapshot)[1]
  end)
  local all = tables.join(self.snapshots, served)
  local absent = absent_tables(warehouse, all)
  local is_plausible = self.outcome.is_vouched
    or tables.filter(all, function(snapshot)
      return not absent[snapshot.table.id] or not served[1] and self:stored_reason(snapshot)
    end)[1]
  for _, snapshot in ipairs(is_plausible and self.snapshots or {}) do
    if absent[snapshot.table.id] and not self:was_built(snapshot) then
      found.reasons[snapshot.id] = found.reasons[snapshot.id] or UNBUILT
    end
  end
  found.absent = tables.merge(found.absent, is_plausible and absent or nil)
end

---@param wanted vlroute.Target
---@param stored vlroute.Environment
---@param found vlroute.Readiness
---@param report vlroute.Report
---@return vlroute.Target
local function conclude(wanted, stored, found, report)
  if not next(found.reasons) then
    return wanted
  end
  local result = withhold(wanted, stored, found)
  local by_id = tables.by_id(result.order) --[[@as table<string, vlroute.Snapshot>]]
  local held, serving = {}, {}
  for id, reason in tables.sorted(found.reasons) do
    if reason.failed then
      table.insert(by_id[id].withheld and held or serving, relations.show(wanted.models[id]) .. " " .. reason.reason)
    end
  end
  if held[1] then
    report:warn({
      message = "these models get no new view:",
      notes = held,
      help = "put them right, and apply with the results of a run in which they pass",
    })
  end
  if serving[1] then
    report:warn({ message = "these models keep their views, which show their tables as they now are:", notes = serving })
  end
  return result
end

---What a plan should publish of what is wanted.
---@param projects vlroute.Projects
---@param wanted vlroute.Target
---@param stored vlroute.Environment
---@param may_look boolean? # at the warehouse
---@return vlroute.Target # `wanted` itself if all its models are ready
function readiness.for_plan(projects, wanted, stored, may_look)
  local found, report = all_ready(), projects.report
  for _, candidates in ipairs(gather(projects, wanted, stored)) do
    local forgotten = candidates:add_failures(found)
    if forgotten[1] then
      report:warn({
        message = "these models had failed, but without results at hand they are published like any other:",
        notes = forgotten,
        help = "name the results of their last run with --dbt-results",
      })
    end
    local may_lack_tables = stored.name ~= "prod" and not candidates.outcome.is_of_other_target
    if may_lack_tables and may_look then
      local warehouse <close> = require("vlroute.engines.warehouse").open(projects.config, report)
      candidates:add_unbuilt(found, warehouse)
    elseif may_lack_tables then
      candidates:presume_unbuilt(found)
    end
  end
  report:raise()
  return conclude(wanted, stored, found, report)
end

---The same for `drift`, which looks for the tables itself, and must not call for the view of a model that has failed.
---@param projects vlroute.Projects
---@param wanted vlroute.Target
---@param stored vlroute.Environment
---@return vlroute.Target
---@return table<string, any> # by id: the stored models that are meant to stay on the tables that they had
function readiness.for_drift(projects, wanted, stored)
  local found, unbuilt = all_ready(), all_ready()
  for _, candidates in ipairs(gather(projects, wanted, stored)) do
    candidates:add_failures(found, true)
    candidates:presume_unbuilt(unbuilt)
  end
  local ready = conclude(wanted, stored, found, projects.report)
  return ready, tables.merge(next(unbuilt.reasons) and withhold(wanted, stored, unbuilt).unready, ready.unready)
end

return readiness
