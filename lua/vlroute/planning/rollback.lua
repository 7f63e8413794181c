-- Works out what an environment held after an earlier apply.
local environments = require("vlroute.store.environments")
local graph = require("vlroute.model.graph")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

local rollback = {}

---One step further back than the environment is now; or where it is, if a rollback has yet to finish.
---@param store vlroute.Store
---@param stored vlroute.Environment
---@return integer
local function previous(store, stored)
  local entry = store:get(format.history(stored.name, stored.header.revision))
  if entry.to and stored.journal then
    return entry.to
  end
  while entry.to do
    entry = store:get(format.history(stored.name, entry.to))
  end
  return entry.number - 1
end

---@param store vlroute.Store
---@param stored vlroute.Environment
---@param to integer?
---@return vlroute.Target
---@return integer to
function rollback.target(store, stored, to)
  local header = environments.require(store, stored.name)
  to = to or previous(store, stored)
  if to < 1 or to > header.revision then
    problems.raise({
      message = to == 0 and ("%s has no earlier apply"):format(stored.name)
        or ("%s has no apply %d"):format(stored.name, to),
      help = "`vlroute history` lists those that it has",
    })
  end
  local snapshots, projects = tables.merge(stored.snapshots), header.projects
  for number = header.revision, to + 1, -1 do
    local undo = store:get(format.undo(stored.name, number))
      or problems.raise({
        message = ("apply %d of %s has expired, and the janitor has removed what it needed"):format(to, stored.name),
        help = "apply the files as they were then; snapshot_ttl sets how long an apply can be gone back to",
      })
    for _, id in ipairs(undo.added) do
      snapshots[id] = nil
    end
    for _, snapshot in ipairs(undo.snapshots) do
      snapshots[snapshot.id] = snapshot
    end
    projects = undo.projects
  end
  local all = tables.map(tables.keys(snapshots), function(id)
    snapshots[id] = tables.merge(snapshots[id])
    return snapshots[id]
  end)
  local loaded = tables.set(tables.keys(tables.merge(projects, header.projects)))
  return { order = graph.sort(all, snapshots), projects = projects, loaded = loaded, dismissed = {}, models = {} }, to
end

return rollback
