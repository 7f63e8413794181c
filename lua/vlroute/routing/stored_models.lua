-- Decides which stored models a plan keeps although their projects are not loaded.
local marks = require("vlroute.model.marks")
local models = require("vlroute.model.models")
local problems = require("vlroute.base.problems")
local publish = require("vlroute.config.publish")
local relations = require("vlroute.model.relations")
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

---What an environment starts from: its own records, and prod's for projects that it has never had.
---@class vlroute.StoredModels
---@field stored vlroute.Environment
---@field prod vlroute.Environment # the same as `stored` for prod
---@field projects table<string, vlroute.StoredProject>
---@field snapshots table<string, vlroute.Snapshot>
---@field loaded table<string, vlroute.Project> # by id
---@field removed table<string, true> # ids of the projects that --remove-project names
---@field followed table<string, vlroute.Standing> # by id: the models that their owner's state has brought up to date
---@field unpromoted table<string, true> # ids of the stored models that their owner's state allows no new view
---@field deployments table<string, vlroute.Deployment> # by project id: those states
---@field renamed table<string, true> # ids of those that are loaded under another name
local StoredModels = {}
StoredModels.__index = StoredModels

---@param stored vlroute.Environment
---@param prod vlroute.Environment
---@param loaded vlroute.Project[]
---@param to_remove string[] # names of projects
---@return vlroute.StoredModels
function StoredModels.new(stored, prod, loaded, to_remove)
  local own = stored.header and stored.header.projects or {}
  local self =
    setmetatable({ stored = stored, prod = prod, projects = own, snapshots = stored.snapshots }, StoredModels)
  if stored ~= prod and prod.header then
    self.projects, self.snapshots = tables.merge(own), tables.merge(stored.snapshots)
    for id, snapshot in pairs(prod.snapshots) do
      if not own[snapshot.project_id] and not self.snapshots[id] then
        self.snapshots[id] = snapshots.without(snapshot)
        self.projects[snapshot.project_id] = prod.header.projects[snapshot.project_id]
      end
    end
    for id, project in pairs(prod.header.projects) do
      self.projects[id] = self.projects[id] or (next(project.routes) or project.publish) and project
    end
  end
  self.loaded, self.renamed, self.followed, self.deployments = tables.by_id(loaded), {}, {}, {}
  self.unpromoted = {}
  self.removed = tables.set(tables.map(to_remove, function(name)
    return self:removable(name)
  end))
  return self
end

---@param id string # a project's
---@return boolean # true if its stored models stay
function StoredModels:is_absent(id)
  return not self.loaded[id] and not self.removed[id] and not self.renamed[id]
end

---The routes and the `publish` that projects which are not loaded give.
---@return vlroute.KeptRoutes
function StoredModels:kept_routes()
  local kept = {}
  for id, project in tables.sorted(self.projects) do
    for gateway, route in pairs(self:is_absent(id) and project.routes or {}) do
      local setting = { value = route, origin = { file = "stored project " .. id } }
      kept[gateway] = tables.merge({ route = setting }, kept[gateway])
    end
    for gateway, settings in pairs(self:is_absent(id) and project.publish or {}) do
      kept[gateway] = tables.merge({ publish = settings }, kept[gateway])
    end
  end
  return kept
end

---@param id string
---@return string # what the store would call that project, had it been recovered from marks while it was not loaded
local function recovered_as(id)
  return marks.unknown_project(marks.digest("project", id))
end

---Finds stored projects that are loaded under another name: in the same folder, with some of the same models.
---@param loaded vlroute.RoutedModel[]
---@return vlroute.StoredModels # in which they are not absent
function StoredModels:after_renaming(loaded)
  local renamed, left, projects = {}, {}, self.loaded
  for id in pairs(projects) do
    renamed[recovered_as(id)] = true
  end
  for _, snapshot in pairs(self.snapshots) do
    if not projects[snapshot.project_id] and not models.is_external(snapshot) then
      left[snapshot.project_id] = (left[snapshot.project_id] or 0) + 1
    end
  end
  for _, model in ipairs(next(left) and models.rows(loaded) or {}) do
    local earlier = self.snapshots[model.id]
    local id = earlier and not models.is_external(earlier) and not models.is_external(model) and earlier.project_id
    if id and left[id] then
      local is_same_folder = self.projects[id].folder == projects[model.project_id].folder
      if is_same_folder or earlier.digest == model.digest then
        left[id] = left[id] - 1
      end
      -- A named project that keeps some models may have been split, and those stay.
      if left[id] == 0 or (is_same_folder and self.projects[id].name == "") then
        renamed[id] = true
      end
    end
  end
  return setmetatable(tables.merge(self, { renamed = renamed }), StoredModels)
end

---@param name string
---@return string id
function StoredModels:removable(name)
  local id = (self.projects[name] or self.loaded[name]) and name or "./" .. name
  for _, candidate in ipairs({ name, id }) do
    id = not self.projects[id] and self.projects[recovered_as(candidate)] and recovered_as(candidate) or id
  end
  if self.loaded[id] then
    problems.raise({
      message = ("project %s cannot be removed: it is loaded"):format(name),
      help = "leave its -p out",
    })
  elseif not self.projects[id] then
    problems.raise({
      message = ("project %s cannot be removed: it is not stored"):format(name),
      help = "the stored projects are " .. wording.series(tables.keys(self.projects)),
    })
  end
  return id
end

---A loaded model takes over an absent project's model of its name if it looks like the same one, moved.
---@param model vlroute.ResolvedModel
---@param other vlroute.Snapshot
---@param report vlroute.Report
function StoredModels:check_takeover(model, other, report)
  if models.is_external(other) then
    return
  end
  local is_same_folder = self.projects[other.project_id].folder == self.loaded[model.project_id].folder
  if other.digest and other.digest ~= model.digest and not is_same_folder then
    report:add({
      message = ("two projects define the model %s"):format(relations.show(model)),
      notes = { models.note(model), models.note(other) },
      help = "rename one; or, if the model has moved, load both projects",
    })
  else
    report:warn({
      message = ("models have moved here from project %s, which is not loaded; its other models stay"):format(
        other.project_id
      ),
      help = ("if that project is no more, pass --remove-project %s"):format(other.project_id),
    })
  end
end

---Joins the loaded models with the stored ones of absent projects.
---@param loaded vlroute.ResolvedModel[]
---@param report vlroute.Report
---@return vlroute.ResolvedModel[] all
function StoredModels:join(loaded, report)
  local absent = {}
  for id, snapshot in pairs(self.snapshots) do
    absent[id] = self:is_absent(snapshot.project_id) and snapshot or nil
  end
  for _, model in ipairs(next(absent) and models.rows(loaded) or {}) do
    if absent[model.id] and not models.is_external(model) then -- an external model only describes the stored one
      self:check_takeover(model, absent[model.id], report)
      absent[model.id] = nil
    end
  end
  local all = tables.filter(loaded, function(model)
    return not absent[model.id]
  end)
  local is_alias = snapshots.alias_rows(absent)
  for id, snapshot in tables.sorted(absent) do
    local in_prod = self.prod.snapshots[id] or snapshot -- another policy there may hide columns that this one would show
    all[#all + 1] = models.extend(snapshot, {
      stored = snapshot,
      shares_table = is_alias[id],
      is_unpromoted = self.unpromoted[id] or snapshot.withheld ~= nil,
      known_columns = snapshot.known_columns
        or tables.equal(in_prod.chosen_views, snapshot.chosen_views) and in_prod.known_columns
        or nil,
    })
  end
  return all
end

---@param id string
---@param absent vlroute.StoredProject
---@param config vlroute.Config
---@param report vlroute.Report
local function warn_of_other_routes(id, absent, config, report)
  for name, route in tables.sorted(absent.routes) do
    local given = (config.gateways[name] or {}).route
    if given and given.value:lower() ~= route:lower() then
      local message = "gateway %q has the route %s here, but %s in project %s, which is not loaded"
      report:warn({
        origin = given.origin,
        message = message:format(name, given.value, route, id),
        help = "only the loaded models move; give that project the same route, and apply it too",
      })
    end
  end
  for name, settings in tables.sorted(absent.publish or {}) do
    local gateway = config.gateways[name] or {}
    if gateway.publish and not tables.equal(gateway.publish, settings) then
      report:warn({
        origin = gateway.origin,
        message = ("gateway %q has another `publish` here than in project %s, which is not loaded"):format(name, id),
        help = "only the loaded models follow this one; give that project the same, and apply it too",
      })
    end
  end
end

---The projects that the environment will have.
---@param config vlroute.Config
---@param report vlroute.Report
---@return table<string, vlroute.StoredProject>
function StoredModels:next_projects(config, report)
  local projects = {}
  for id, project in tables.sorted(self.projects) do
    if self:is_absent(id) then
      projects[id] = project
      warn_of_other_routes(id, project, config, report)
    elseif self.stored ~= self.prod then
      projects[id] = { name = project.name, folder = project.folder, routes = {}, is_removed = true }
    end
  end
  for _, project in ipairs(config.projects) do
    local routes, published = {}, {}
    local own = project.settings:get("gateways")
    for _, name in ipairs(own and own.keys or {}) do
      if config.gateways[name] then
        routes[name] = project.settings:plain("gateways", name, "virtual_layer_catalog")
        published[name] = publish.of(project, name)
      end
    end
    -- A checkout in a folder of another name, as CI makes them, is no change to the environment.
    local folder = (self.projects[project.id] or project).folder
    projects[project.id] =
      { name = project.name, folder = folder, routes = routes, publish = next(published) and published }
  end
  return projects
end

return StoredModels
