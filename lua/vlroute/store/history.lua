-- What environments held after earlier applies.
local environments = require("vlroute.store.environments")
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local snapshots = require("vlroute.model.snapshots")
local table_names = require("vlroute.model.table_names")
local tables = require("vlroute.base.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

local history = {}

---@param store vlroute.Store
---@param environment string
---@param number integer
---@return vlroute.Undo? # what that apply replaced, unless it has expired
function history.undo(store, environment, number)
  local undo = store:get(format.undo(environment, number))
  return undo and tables.merge(undo, { snapshots = tables.map(undo.snapshots, format.to_snapshot) })
end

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

---What a rollback leads to.
---@param store vlroute.Store
---@param stored vlroute.Environment
---@param to integer?
---@return vlroute.Target
---@return integer to
function history.target(store, stored, to)
  local header = environments.require(store, stored.name)
  to = to or previous(store, stored)
  if to < 1 or to > header.revision then
    problems.raise({
      message = to == 0 and ("%s has no earlier apply"):format(stored.name)
        or ("%s has no apply %d"):format(stored.name, to),
      help = "`vlroute history` lists those that it has",
    })
  end
  local held, projects = tables.merge(stored.snapshots), header.projects
  for number = header.revision, to + 1, -1 do
    local undo = history.undo(store, stored.name, number)
      or problems.raise({
        message = ("apply %d of %s has expired, and the janitor has removed what it needed"):format(to, stored.name),
        help = "apply the files as they were then; snapshot_ttl sets how long an apply can be gone back to",
      })
    for _, id in ipairs(undo.added) do
      held[id] = nil
    end
    for _, snapshot in ipairs(undo.snapshots) do
      held[snapshot.id] = snapshot
    end
    projects = undo.projects
  end
  local loaded = tables.set(tables.keys(tables.merge(projects, header.projects)))
  return {
    order = resolver.sort(tables.values(held), held),
    projects = projects,
    loaded = loaded,
    dismissed = {},
    models = {},
  },
    to
end

---@param store vlroute.Store
---@param name string
---@return string[] # ids of the tables that the environment's views read, or would after a rollback
local function tables_of(store, name)
  local stored, ids = environments.load(store, name), {}
  ---@param all table<any, vlroute.Snapshot>
  local function add(all)
    for _, snapshot in pairs(all) do
      ids[#ids + 1] = snapshots.published(snapshot)[1] and snapshot.table.id or nil
    end
  end
  add(stored.snapshots)
  for _, undo in ipairs((store:scan(format.undo(name)))) do
    add(tables.map(undo.snapshots, format.to_snapshot))
  end
  for _, view in pairs(stored.former) do
    tables.extend(ids, view.holds)
  end
  for _, view in pairs(stored.journal and stored.journal.views or {}) do
    tables.extend(ids, view.holds)
  end
  return ids
end

---@param store vlroute.Store
---@param environment string
---@return table<string, true> # versions of the tables whose rows the other environments' readers see
function history.read_by_others(store, environment)
  local waiting, taken, seen = {}, {}, {}
  for _, header in ipairs((store:scan(format.ENVIRONMENTS))) do
    tables.extend(waiting, header.name ~= environment and tables_of(store, header.name) or {})
  end
  while waiting[1] do
    local id = table.remove(waiting)
    local record = not seen[id] and store:get(format.TABLES .. id)
    seen[id] = true
    if record then
      taken[table_names.version(record)] = true
      tables.extend(waiting, record.reads or {})
    end
  end
  return taken
end

return history
