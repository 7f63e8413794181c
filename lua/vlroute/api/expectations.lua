-- Works out for `drift` what SQLMesh and dbt have now, and so which views an apply would want.
local StoredModels = require("vlroute.routing.stored_models")
local follow = require("vlroute.routing.following")
local models = require("vlroute.model.models")
local problems = require("vlroute.base.problems")
local readiness = require("vlroute.api.readiness")
local resolve_target = require("vlroute.routing.target")
local tables = require("vlroute.base.tables")

---While an owner is half way, its state names tables that its views may not have reached. Only its models are taken.
---@param projects vlroute.Projects
---@return table<string, true> # the ids of the projects whose owner is half way
local function accept_unfinished(projects)
  local ids = {}
  for id, source in tables.sorted(projects.sources) do
    if source.unfinished then
      local help = "no view is reported as stale until then"
      projects.report:warn(tables.merge(source.unfinished, { help = source.unfinished.help .. "; " .. help }))
      local halfway = source --[[@as table]]
      halfway.unfinished, halfway.confirm_tables, halfway.follow = false, false, false
      ids[id] = true
    end
  end
  return ids
end

---@param stored vlroute.Environment
---@param loaded vlroute.RoutedModel[]
---@param config vlroute.Config
---@param unfinished table<string, true>
---@return table<string, vlroute.Holding>
local function of_loaded(stored, loaded, config, unfinished)
  local projects = tables.by_id(config.projects) --[[@as table<string, vlroute.Project>]]
  local current = tables.by_id(models.rows(loaded)) --[[@as table<string, vlroute.RoutedModel>]]
  local held = {}
  for id, snapshot in pairs(stored.snapshots) do
    local project, model = projects[snapshot.project_id], current[id]
    if project and not project.owner.is_vlroute and not unfinished[project.id] then
      held[id] = { owner = project.owner.name, table = model and not model.is_unpromoted and model.table or nil }
    end
  end
  return held
end

---@param base vlroute.StoredModels # once it has followed the owners
---@param sources table<string, vlroute.Source>
---@return table<string, vlroute.Holding>
local function of_followed(base, sources)
  local held, rest = {}, {}
  for id, snapshot in tables.sorted(base.stored.snapshots) do
    local standing = base.followed[id]
    if standing then
      held[id] = { owner = snapshot.built_by, table = standing ~= "withdrawn" and base.snapshots[id].table or nil }
    elseif base:is_absent(snapshot.project_id) then
      table.insert(rest, snapshot)
    end
  end
  for _, source in pairs(rest[1] and sources or {}) do -- in prod, following leaves out the models that have gone
    for id, model in pairs(source.follow and source:follow(rest).models or {}) do
      held[id] = not model and { owner = base.stored.snapshots[id].built_by } or nil
    end
  end
  return held
end

---@param projects vlroute.Projects
---@param stored vlroute.Environment
---@param prod vlroute.Environment
---@return vlroute.Expectations
return function(projects, stored, prod)
  local config, report = projects.config, projects.report
  local unfinished = accept_unfinished(projects)
  local base = StoredModels.new(stored, prod, config.projects, {})
  local loaded = projects:confirm_tables(projects:load(base:kept_routes()))
  report:raise()
  local planning = problems.report() -- what stands in an apply's way is for `plan` to tell
  base = follow(base:after_renaming(loaded), loaded, projects.sources, config, planning)
  local wanted, fault = problems.try(resolve_target, loaded, base, projects:contexts(base:kept_routes()), {}, planning)
  if fault then
    report:warn({
      message = "no plan can be made, so models that lack a view were not looked for",
      notes = { fault.message },
      help = ("`vlroute plan %s` says what to change"):format(stored.name),
    })
  end
  local held = tables.merge(of_followed(base, projects.sources), of_loaded(stored, loaded, config, unfinished))
  if wanted then
    local staying
    wanted, staying = readiness.for_drift(projects, wanted, stored)
    for id in pairs(staying) do
      held[id] = nil
    end
  end
  return {
    held = held,
    wanted = tables.filter(wanted and wanted.order or {}, function(snapshot)
      return not models.is_own(snapshot)
    end),
  }
end
