-- Knows by their traces the slips whose plans look like a move or a renaming.
local environments = require("vlroute.store.environments")
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")

local slips = {}

local published = environments.published

local IF_MEANT = "; if this is meant, apply with --allow-removals"

---@alias vlroute.Succession {before: vlroute.Snapshot, after: vlroute.Snapshot}

---Pairs each stored dbt model that has a view with what its node is now, if its record changes.
---@param plan vlroute.Plan
---@return vlroute.Succession[]
local function dbt_successions(plan)
  local by_node, by_file, pairings = {}, {}, {}
  for _, id in ipairs(plan.changed) do
    local after = plan.models[id] and plan.snapshots[id]
    if after and after.provenance then
      by_node[after.project_id .. "\0" .. after.provenance.node] = after
      by_file[after.project_id .. "\0" .. after.path .. "\0" .. after.name] = after
    end
  end
  for _, id in ipairs(next(by_node) and plan.changed or {}) do
    local before = plan.stored.snapshots[id]
    if published(before) and before.built_by == "dbt" then
      local after = before.provenance and by_node[before.project_id .. "\0" .. before.provenance.node]
        or by_file[before.project_id .. "\0" .. before.path .. "\0" .. before.name]
      pairings[#pairings + 1] = after and { before = before, after = after } or nil
    end
  end
  return pairings
end

---@param before vlroute.Snapshot
---@param after vlroute.Snapshot
---@return string? was # the target's name, if it is known to be another now
---@return string? is
local function change_of_target(before, after)
  local was, is = (before.provenance or {}).target, assert(after.provenance).target
  if not before.provenance and before.publisher ~= after.publisher and after.publisher == (is or ""):lower() then
    was = before.publisher
  end
  if was and is and was:lower() ~= is:lower() then
    return was, is
  end
end

---Has its view another name only because its table has, though the model's own config is as it was?
---@param before vlroute.Snapshot
---@param after vlroute.Snapshot
---@return boolean
local function is_retargeted(before, after)
  local was, is = before.provenance, assert(after.provenance)
  local has_same_name = after.view and after.view.schema == before.view.schema and after.view.name == before.view.name
  if has_same_name or relations.key(before.table) == relations.key(after.table or after) then
    return false
  elseif not was then -- a record without provenance tells only the gateway that published it
    return not is.profile and (is.target or ""):lower() ~= before.publisher
  end
  return was.config == is.config and (was.profile ~= is.profile or not is.profile)
end

---@param plan vlroute.Plan
---@param project string
---@return integer
local function views_of(plan, project)
  local count = 0
  for _, snapshot in pairs(plan.stored.snapshots) do
    count = count + (snapshot.project_id == project and published(snapshot) and 1 or 0)
  end
  return count
end

---@param pairing vlroute.Succession
---@return string
local function describe(pairing)
  local before, after = pairing.before, pairing.after
  if published(after) and after.view.id == before.view.id then
    return ("%s would read %s"):format(relations.show(before.view), relations.show(after.table))
  end
  local fate = published(after) and "give way to " .. relations.show(after.view) or "go"
  return ("%s would %s"):format(relations.show(before.view), fate)
end

---The wrong dbt target, or the manifest of another.
---@param plan vlroute.Plan
---@return table<string, vlroute.Snapshot> retargeted # by the ids of the stored models that only that renames
---@return vlroute.Problem?
function slips.of_target(plan)
  local retargeted, problem = {}, nil
  local by_project = tables.group(dbt_successions(plan), function(pairing)
    return pairing.before.project_id
  end)
  for _, pairings in ipairs(by_project) do
    local project, cause = pairings[1].before.project_id, nil
    local affected = tables.filter(pairings, function(pairing)
      local before, after = pairing.before, pairing.after
      local was, is = change_of_target(before, after)
      local is_same = published(after) and after.view.id == before.view.id and after.table.id == before.table.id
      if was and not is_same then
        cause = ("was published from dbt's target %q, and this is target %q"):format(was, is)
      end
      retargeted[before.id] = is_retargeted(before, after) and after or nil
      return retargeted[before.id] or was and not is_same
    end)
    if cause or #affected * 2 > views_of(plan, project) then
      problem = problem
        or {
          message = ("project %s %s"):format(project, cause or "has other names only by its dbt target or manifest"),
          notes = tables.map(affected, describe),
          help = ("use the target and the manifest of %s"):format(plan.stored.name) .. IF_MEANT,
        }
    end
  end
  return retargeted, problem
end

---A route under a mistyped name: its models lose it, and a gateway that no model uses has it.
---@param plan vlroute.Plan
---@return vlroute.Problem?
function slips.of_gateway_name(plan)
  for _, stray in ipairs(plan.stray_routes or {}) do
    local route, gateway = assert(stray.route).value:lower(), nil
    local lost = tables.map(plan.changed, function(id)
      local before, after = plan.stored.snapshots[id], plan.snapshots[id]
      local had_route = published(before) and before.route ~= before.catalog and (before.route or ""):lower() == route
      if had_route and after and after.gateway == before.gateway and after.route == after.catalog then
        gateway = after.gateway
        return relations.show(before.view)
      end
    end)
    if gateway then
      local message = "the route %s is given to gateway %q, which no model uses, so this would unpublish:"
      return {
        origin = stray.origin,
        message = message:format(stray.route.value, stray.name),
        notes = lost,
        help = ("these models use gateway %q"):format(gateway) .. IF_MEANT,
      }
    end
  end
end

---@param plan vlroute.Plan
---@param id string # of a stored project
---@return string? # the id of the loaded project that takes its place
local function stand_in(plan, id)
  local folder = plan.stored.header.projects[id].folder
  for other in tables.sorted(plan.homes or {}) do
    if other == id or not plan.homes[id] and not plan.projects[id] and plan.projects[other].folder == folder then
      return other
    end
  end
end

---@param plan vlroute.Plan
---@param id string # of a stored project
---@param loaded string # of the one that takes its place
---@return integer had
---@return integer kept
---@return boolean has_newcomers
local function compare_models(plan, id, loaded)
  local had, kept, has_newcomers = 0, 0, false
  for model, snapshot in pairs(plan.stored.snapshots) do
    if snapshot.project_id == id and snapshot.table then
      had, kept = had + 1, kept + (plan.snapshots[model] and 1 or 0)
    end
  end
  for _, model in ipairs(plan.changed) do
    local is_new = not plan.stored.snapshots[model] and plan.snapshots[model].table
    has_newcomers = has_newcomers or is_new and plan.snapshots[model].project_id == loaded or false
  end
  return had, kept, has_newcomers
end

---Another project under the same name, as two without a `project` key have if their folders are called alike.
---@param plan vlroute.Plan
---@param tallies table<string, vlroute.Tally> # by project
---@return vlroute.Problem?
function slips.of_project(plan, tallies)
  local header = assert(plan.stored.header)
  for id, tally in tables.sorted(tallies) do
    local demoted = tables.map(plan.demotions, function(action)
      return action.project_id == id and not plan.stored.former[action.object.id] and relations.show(action.object)
        or nil
    end)
    local loaded = demoted[1] and tally.total > 0 and stand_in(plan, id)
    if loaded then
      local had, kept, has_newcomers = compare_models(plan, id, loaded)
      local home = (header.homes or {})[id]
      local is_elsewhere = home and home ~= plan.homes[loaded] and (header.projects[id].name == "" or tally.lost[1])
      if has_newcomers and (is_elsewhere and kept * 2 <= had or kept == 0 and #tally.lost * 2 >= tally.total) then
        return {
          message = ("this looks like another project than the one stored as %s, whose views it would unpublish:"):format(
            id
          ),
          notes = demoted,
          help = "if there are two, give each its own `project:` in its config" .. IF_MEANT,
        }
      end
    end
  end
end

return slips
