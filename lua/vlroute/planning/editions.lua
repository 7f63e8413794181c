-- Environments share a model's table, so one that rebuilds it must not do so in place while another reads it.
-- It gets another edition instead: a table of its own for the same query, which it keeps until the model changes.
local environments = require("vlroute.store.environments")
local graph = require("vlroute.model.graph")
local table_names = require("vlroute.model.table_names")
local tables = require("vlroute.base.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

local editions = {}

---@class vlroute.Renewal
---@field models table<string, true> # ids of those to rebuild
---@field taken table<string, true> # versions of the tables that must stay as they are

---@param store vlroute.Store
---@param name string
---@return string[] # ids of the tables that the environment's views read, or would after a rollback
local function tables_of(store, name)
  local stored, ids = environments.load(store, name), {}
  ---@param snapshots table<any, vlroute.Snapshot>
  local function add(snapshots)
    for _, snapshot in pairs(snapshots) do
      ids[#ids + 1] = environments.published(snapshot) and snapshot.table.id or nil
    end
  end
  add(stored.snapshots)
  for _, undo in ipairs((store:scan(format.undo(name)))) do
    add(undo.snapshots)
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
function editions.read_by_others(store, environment)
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

---Gives a model the edition of the first record that is of the same query on the same parents, or else none.
---@param model vlroute.Model
---@param by_id table<string, vlroute.Model>
---@param records (vlroute.Snapshot|false)[]
local function keep(model, by_id, records)
  for _, record in ipairs(records) do
    if record then
      model.edition = record.edition
      graph.version(model, by_id)
      if model.data_hash == record.data_hash then
        return
      end
    end
  end
  model.edition = nil
  graph.version(model, by_id)
end

---@param model vlroute.Model
---@param by_id table<string, vlroute.Model>
---@param taken table<string, true>
local function renew(model, by_id, taken)
  local edition = 0
  while taken[table_names.version(model.table)] do
    model.edition = edition > 0 and edition or nil
    graph.version(model, by_id)
    edition = edition + 1
  end
end

---@param snapshots table<string, vlroute.Snapshot>
---@return boolean
local function has_editions(snapshots)
  for _, snapshot in pairs(snapshots) do
    if snapshot.edition then
      return true
    end
  end
  return false
end

---Gives each model its edition, and so its table.
---@param linked vlroute.Graph
---@param stored vlroute.Environment
---@param prod vlroute.Environment
---@param renewal vlroute.Renewal?
function editions.assign(linked, stored, prod, renewal)
  if not renewal and not has_editions(stored.snapshots) and not has_editions(prod.snapshots) then
    return
  end
  for _, model in ipairs(linked.order) do
    if model.built_by == "vlroute" and model.digest then
      local own, live = stored.snapshots[model.id] or false, prod.snapshots[model.id] or false
      local follows_prod = model.file and own and not own.view
      keep(model, linked.by_id, follows_prod and { live, own } or { own, live })
      if renewal and renewal.models[model.id] and model.table then
        renew(model, linked.by_id, renewal.taken)
      end
    end
  end
end

return editions
