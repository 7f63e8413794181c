-- Decides which stored models a plan keeps although their projects are not loaded.
local models = require("vlroute.model.models")
local problems = require("vlroute.base.problems")
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

local remote = {}

---What an environment starts from: its own records, and prod's for projects that it has never had.
---@class vlroute.Base
---@field projects table<string, vlroute.StoredProject>
---@field snapshots table<string, vlroute.Snapshot>

---@param stored vlroute.Environment
---@param prod vlroute.Environment
---@return vlroute.Base
function remote.base(stored, prod)
  local projects = stored.header and stored.header.projects or {}
  if stored == prod or not prod.header then
    return { projects = projects, snapshots = stored.snapshots }
  end
  local base = { projects = tables.merge(projects), snapshots = tables.merge(stored.snapshots) }
  for id, snapshot in pairs(prod.snapshots) do
    if not projects[snapshot.project_id] and not base.snapshots[id] then
      base.snapshots[id] = tables.merge(snapshot)
      base.snapshots[id].view = nil
      base.projects[snapshot.project_id] = prod.header.projects[snapshot.project_id]
    end
  end
  for id, project in pairs(prod.header.projects) do
    if not base.projects[id] and next(project.routes) then
      base.projects[id] = project
    end
  end
  return base
end

---Routes that only projects which are not loaded give.
---@param base vlroute.Base
---@param is_absent fun(id: string): boolean
---@return table<string, vlroute.Setting> # by gateway
function remote.kept_routes(base, is_absent)
  local kept = {}
  for id, project in tables.sorted(base.projects) do
    for gateway, route in pairs(is_absent(id) and project.routes or {}) do
      kept[gateway] = kept[gateway] or { value = route, origin = { file = "stored project " .. id } }
    end
  end
  return kept
end

---Finds stored projects that are loaded under another name: in the same folder, with some of the same models.
---@param base vlroute.Base
---@param loaded vlroute.Model[]
---@param projects table<string, vlroute.Project> # by id
---@return table<string, true>
function remote.renamed(base, loaded, projects)
  local renamed, left = {}, {}
  for _, snapshot in pairs(base.snapshots) do
    if not projects[snapshot.project_id] and not models.is_external(snapshot) then
      left[snapshot.project_id] = (left[snapshot.project_id] or 0) + 1
    end
  end
  for _, model in ipairs(next(left) and loaded or {}) do
    local earlier = base.snapshots[model.id]
    local id = earlier and not models.is_external(earlier) and not models.is_external(model) and earlier.project_id
    if id and left[id] then
      local is_same_folder = base.projects[id].folder == projects[model.project_id].folder
      if is_same_folder or earlier.digest == model.digest then
        left[id] = left[id] - 1
      end
      -- A named project that keeps some models may have been split, and those stay.
      if left[id] == 0 or (is_same_folder and base.projects[id].name == "") then
        renamed[id] = true
      end
    end
  end
  return renamed
end

---@param base vlroute.Base
---@param projects table<string, vlroute.Project>
---@param names string[]
---@return table<string, true> ids
function remote.removed(base, projects, names)
  local removed = {}
  for _, name in ipairs(names) do
    local id = (base.projects[name] or projects[name]) and name or "./" .. name
    if projects[id] then
      problems.raise({
        message = ("project %s cannot be removed: it is loaded"):format(name),
        help = "leave its -p out",
      })
    elseif not base.projects[id] then
      problems.raise({
        message = ("project %s cannot be removed: it is not stored"):format(name),
        help = "the stored projects are " .. wording.series(tables.keys(base.projects)),
      })
    end
    removed[id] = true
  end
  return removed
end

---A loaded model takes over an absent project's model of its name if it looks like the same one, moved.
---@param model vlroute.Model
---@param other vlroute.Snapshot
---@param is_same_folder boolean
---@param report vlroute.Report
local function check_takeover(model, other, is_same_folder, report)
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

---Joins the loaded models with copies of the stored ones of absent projects.
---@param base vlroute.Base
---@param loaded vlroute.Model[]
---@param workspace vlroute.Workspace
---@param is_absent fun(id: string): boolean
---@return vlroute.Model[] all
function remote.join(base, loaded, workspace, is_absent)
  local all, absent, folders = {}, {}, {}
  for _, project in ipairs(workspace.config.projects) do
    folders[project.id] = project.folder
  end
  for id, snapshot in pairs(base.snapshots) do
    absent[id] = is_absent(snapshot.project_id) and snapshot or nil
  end
  for _, model in ipairs(loaded) do
    local other = absent[model.id]
    if not other then
      all[#all + 1] = model
    elseif not models.is_external(model) then -- an external model only describes the stored one
      all[#all + 1] = model
      absent[model.id] = nil
      if not models.is_external(other) then
        local is_same_folder = base.projects[other.project_id].folder == folders[model.project_id]
        check_takeover(model, other, is_same_folder, workspace.report)
      end
    end
  end
  for _, snapshot in tables.sorted(absent) do
    all[#all + 1] = tables.merge(snapshot)
  end
  return all
end

---@param id string
---@param absent vlroute.StoredProject
---@param workspace vlroute.Workspace
local function warn_of_other_routes(id, absent, workspace)
  for name, route in tables.sorted(absent.routes) do
    local given = (workspace.config.gateways[name] or {}).route
    if given and given.value:lower() ~= route:lower() then
      local message = "gateway %q has the route %s here, but %s in project %s, which is not loaded"
      workspace.report:warn({
        origin = given.origin,
        message = message:format(name, given.value, route, id),
        help = "only the loaded models move; give that project the same route, and apply it too",
      })
    end
  end
end

---The projects that the environment will have.
---@param base vlroute.Base
---@param workspace vlroute.Workspace
---@param is_absent fun(id: string): boolean
---@return table<string, vlroute.StoredProject>
function remote.projects(base, workspace, is_absent)
  local projects, config = {}, workspace.config
  for id, project in tables.sorted(base.projects) do
    if is_absent(id) then
      projects[id] = project
      warn_of_other_routes(id, project, workspace)
    elseif workspace.options.environment ~= "prod" then
      projects[id] = { name = project.name, folder = project.folder, routes = {}, is_removed = true }
    end
  end
  for _, project in ipairs(config.projects) do
    local routes = {}
    for name in pairs(config.gateways) do
      routes[name] = project.settings:plain("gateways", name, "virtual_layer_catalog")
    end
    -- A checkout in a folder of another name, as CI makes them, is no change to the environment.
    local folder = (base.projects[project.id] or project).folder
    projects[project.id] = { name = project.name, folder = folder, routes = routes }
  end
  return projects
end

return remote
