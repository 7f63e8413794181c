-- Decides which stored models a plan keeps although their projects are not loaded.
local models = require("vlroute.models")
local problems = require("vlroute.problems")
local relations = require("vlroute.relations")
local tables = require("vlroute.tables")
local wording = require("vlroute.wording")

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
    base.projects[id] = base.projects[id] or next(project.routes) and project or nil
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
      left[id] = left[id] - ((is_same_folder or earlier.digest == model.digest) and 1 or 0)
      -- A named project that keeps some models may have been split, and those stay.
      renamed[id] = renamed[id] or left[id] == 0 or (is_same_folder and base.projects[id].name == "") or nil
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
    if projects[id] or not base.projects[id] then
      problems.raise({
        message = ("project %s cannot be removed: %s"):format(
          name,
          projects[id] and "it is loaded" or "it is not stored"
        ),
        help = projects[id] and "leave its -p out"
          or "the stored projects are " .. wording.series(tables.keys(base.projects)),
      })
    end
    removed[id] = true
  end
  return removed
end

---Joins the loaded models with the stored ones of absent projects. A loaded model takes over a stored
---one of its name if it looks like the same model, moved; else two projects are claiming one name.
---@param base vlroute.Base
---@param loaded vlroute.Model[]
---@param workspace vlroute.Workspace
---@param is_absent fun(id: string): boolean
---@return vlroute.Model[] all
function remote.join(base, loaded, workspace, is_absent)
  local all, taken, folders, split = {}, {}, {}, {}
  for _, project in ipairs(workspace.config.projects) do
    folders[project.id] = project.folder
  end
  for _, model in ipairs(loaded) do
    local earlier = base.snapshots[model.id]
    local other = earlier and is_absent(earlier.project_id) and earlier
    if not (other and models.is_external(model)) then
      all[#all + 1], taken[model.id] = model, true
    end
    if other and not models.is_external(other) and not models.is_external(model) then
      split[other.project_id] = true
      if
        other.digest
        and other.digest ~= model.digest
        and base.projects[other.project_id].folder ~= folders[model.project_id]
      then
        workspace.report:add({
          message = ("two projects define the model %s"):format(relations.show(model)),
          notes = { models.note(model), models.note(other) },
          help = "rename one; or, if the model has moved, load both projects",
        })
      end
    end
  end
  local kept = {}
  for id, snapshot in pairs(base.snapshots) do
    kept[#kept + 1] = not taken[id] and is_absent(snapshot.project_id) and id or nil
  end
  table.sort(kept)
  for _, id in ipairs(kept) do
    all[#all + 1] = tables.merge(base.snapshots[id])
  end
  for id in tables.sorted(split) do
    workspace.report:warn({
      message = ("models have moved here from project %s, which is not loaded; its other models stay"):format(id),
      help = ("if that project is no more, pass --remove-project %s"):format(id),
    })
  end
  return all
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
    elseif workspace.options.environment ~= "prod" then
      projects[id] = { name = project.name, folder = project.folder, routes = {}, is_removed = true }
    end
    for name, route in tables.sorted(is_absent(id) and project.routes or {}) do
      local given = config.gateways[name] and config.gateways[name].route
      if given and given.value:lower() ~= route:lower() then
        workspace.report:warn({
          origin = given.origin,
          message = ("gateway %q has the route %s here, but %s in project %s, which is not loaded"):format(
            name,
            given.value,
            route,
            id
          ),
          help = "only the loaded models move; give that project the same route, and apply it too",
        })
      end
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
