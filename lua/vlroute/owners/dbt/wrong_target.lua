-- Knows a plan that was made with the wrong dbt target, or the manifest of another, from one that renames models.
local relations = require("vlroute.model.relations")
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")

---@alias vlroute.Succession {before: vlroute.Snapshot, after: vlroute.Snapshot}

---@param snapshot vlroute.Snapshot?
---@return vlroute.View?
local function published(snapshot)
  return snapshots.published(snapshot)[1]
end

---Pairs each stored model that has a view with what its node is now, if its record changes.
---@param plan vlroute.Plan
---@param project string
---@return vlroute.Succession[]
local function successions(plan, project)
  local by_node, by_file = {}, {}
  for _, id in ipairs(plan.changed) do
    local after = plan.models[id] and plan.snapshots[id]
    if after and after.provenance and after.project_id == project then
      by_node[after.provenance.node], by_file[after.path .. "\0" .. after.name] = after, after
    end
  end
  return tables.map(plan.changed, function(id)
    local before = plan.stored.snapshots[id]
    if published(before) and before.built_by == "dbt" and before.project_id == project then
      local after = before.provenance and by_node[before.provenance.node] or by_file[before.path .. "\0" .. before.name]
      return after and { before = before, after = after }
    end
  end)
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
  local was, is, old, new = before.provenance, assert(after.provenance), before.views[1], after.views[1]
  local has_same_name = new and new.schema == old.schema and new.name == old.name
  if has_same_name or relations.key(before.table) == relations.key(after.table or after) then
    return false
  elseif not was then -- a record without provenance tells only the gateway that published it
    return not is.profile and (is.target or ""):lower() ~= before.publisher
  end
  return was.config == is.config and (was.profile ~= is.profile or not is.profile)
end

---@param pairing vlroute.Succession
---@return string
local function describe(pairing)
  local old, new = assert(published(pairing.before)), published(pairing.after)
  if new and new.id == old.id then
    return ("%s would read %s"):format(relations.show(old), relations.show(pairing.after.table))
  end
  return ("%s would %s"):format(relations.show(old), new and "give way to " .. relations.show(new) or "go")
end

---@param plan vlroute.Plan
---@param project string
---@return table<string, true> retargeted # ids of the stored models that only the target renames
---@return vlroute.Problem?
return function(plan, project)
  local retargeted, cause = {}, nil
  local affected = tables.filter(successions(plan, project), function(pairing)
    local before, after = pairing.before, pairing.after
    local was, is = change_of_target(before, after)
    local is_same = published(after)
      and published(after).id == published(before).id
      and after.table.id == before.table.id
    if was and not is_same then
      cause = ("was published from dbt's target %q, and this is target %q"):format(was, is)
    end
    retargeted[before.id] = is_retargeted(before, after) or nil
    return retargeted[before.id] or was and not is_same
  end)
  if not affected[1] then
    return retargeted
  end
  local count = 0
  for _, snapshot in pairs(plan.stored.snapshots) do
    count = count + (snapshot.project_id == project and published(snapshot) and 1 or 0)
  end
  return retargeted,
    (cause or #affected * 2 > count) and {
      message = ("project %s %s"):format(project, cause or "has other names only by its dbt target or manifest"),
      notes = tables.map(affected, describe),
      help = ("use the target and the manifest of %s"):format(plan.stored.name),
    } or nil
end
