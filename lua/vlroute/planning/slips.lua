-- Knows by their traces the slips whose plans look like a move or a renaming.
local relations = require("vlroute.model.relations")
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")

local slips = {}

local IF_MEANT = "; if this is meant, apply with --allow-removals"

---@param plan vlroute.Plan
---@param sources table<string, vlroute.Source>
---@return table<string, true> # ids of the stored models that only a slip in using their owner renames
---@return vlroute.Problem?
function slips.of_owners(plan, sources)
  local all, first = {}, nil
  for _, source in tables.sorted(sources) do
    if source.find_slip then
      local renamed, problem = source:find_slip(plan)
      all, first = tables.merge(all, renamed), first or problem
    end
  end
  return all, first and tables.merge(first, { help = first.help .. IF_MEANT })
end

---A route under a mistyped name: its models lose it, and a gateway that no model uses has it.
---@param plan vlroute.Plan
---@return vlroute.Problem?
function slips.of_gateway_name(plan)
  for _, stray in ipairs(plan.stray_routes or {}) do
    local route, gateway = assert(stray.route).value:lower(), nil
    local lost = tables.map(plan.changed, function(id)
      local before, after = plan.stored.snapshots[id], plan.snapshots[id]
      local view = snapshots.published(before)[1]
      local had_route = view and before.route ~= before.catalog and (before.route or ""):lower() == route
      if had_route and after and after.gateway == before.gateway and after.route == after.catalog then
        gateway = after.gateway
        return relations.show(view)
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
    local demoted = tables.map(tables.values(plan.former), function(view) -- keeping its name does not undo the slip
      return view.project_id == id and not plan.stored.former[view.id] and relations.show(view) or nil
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
