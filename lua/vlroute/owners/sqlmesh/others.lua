-- Finds in SQLMesh's state the stored models of projects that are not loaded. Any repository's plan may change them.
local confirm = require("vlroute.owners.sqlmesh.confirm")
local models = require("vlroute.model.models")
local names = require("vlroute.owners.sqlmesh.names")
local problems = require("vlroute.base.problems")
local records = require("vlroute.owners.sqlmesh.records")
local tables = require("vlroute.base.tables")

---@param snapshot vlroute.Snapshot
---@return boolean # as its project's tables.point_at said
local function points_at_view(snapshot)
  return snapshot.source ~= nil or snapshot.own_view == nil
end

---@param listing vlroute.SqlmeshListing
---@param claims vlroute.SqlmeshClaim[]
---@param config vlroute.Config
---@return table<string, vlroute.Relation|false>
local function confirm_all(listing, claims, config)
  local confirmed = confirm(claims, "listing", config, problems.report()) --[[@as table]]
  for _, claim in ipairs(claims) do
    local model = claim.model
    local matters = not model.source or listing.state.schema_version > records.NEWEST_SCHEMA
    if model.own_view and matters and not confirmed[model.id] then
      confirmed[model.id] = false
    end
  end
  return confirmed
end

---@param listing vlroute.SqlmeshListing
---@param stored vlroute.Snapshot[]
---@param config vlroute.Config
---@return vlroute.Following
return function(listing, stored, config)
  local entries, found = {}, {}
  local snapshots = tables.by_id(stored) --[[@as table<string, vlroute.Snapshot>]]
  for _, entry in ipairs(listing.listed.snapshots) do
    entries[names.key(entry.name) or ""] = records.has_table(entry) and entry or nil
  end
  local projects = tables.merge(records.projects(listing.listed), records.projects(listing.state:environment("prod")))
  for id, snapshot in pairs(snapshots) do
    local entry = snapshot.built_by == "sqlmesh" and entries[id]
    if entry then
      local model = listing:draft(entry, { name = snapshot.project, dialect = snapshot.dialect })
      model.gateway = config.gateways[snapshot.gateway] and snapshot.gateway or snapshot.publisher
      found[id] = listing:place(model, entry, points_at_view(snapshot), model.dialect) or false
    elseif snapshot.built_by == "sqlmesh" and snapshot.project ~= "" and projects[snapshot.project] then
      found[id] = false
    end
  end
  return {
    models = found,
    confirm = function(ids)
      local claims = tables.map(listing:is_doubtful() and ids or {}, function(id)
        local model = models.extend(found[id], { id = id, gateway = snapshots[id].publisher })
        return not model.is_unpromoted and listing:claim(entries[id], model) or nil
      end)
      return confirm_all(listing, claims, config)
    end,
  }
end
