-- Environments share a model's table, so one that rebuilds it must not do so in place while another reads it.
-- It gets another edition instead: a table of its own for the same query, which it keeps until the model changes.
local linking = require("vlroute.routing.linking")
local models = require("vlroute.model.models")
local table_names = require("vlroute.model.table_names")

local editions = {}

---@class vlroute.Renewal
---@field models table<string, true> # ids of those to rebuild
---@field taken table<string, true> # versions of the tables that must stay as they are

---Gives a model the edition of the first record that is of the same query on the same parents, or else none.
---@param model vlroute.ResolvedModel
---@param by_id table<string, vlroute.ResolvedModel>
---@param records (vlroute.Snapshot|false)[]
local function keep(model, by_id, records)
  for _, record in ipairs(records) do
    if record then
      model.edition = record.edition or false
      linking.version({ model }, by_id)
      if model.data_hash == record.data_hash then
        return
      end
    end
  end
  model.edition = false
  linking.version({ model }, by_id)
end

---@param model vlroute.ResolvedModel
---@param by_id table<string, vlroute.ResolvedModel>
---@param taken table<string, true>
local function renew(model, by_id, taken)
  local edition = 0
  while taken[table_names.version(model.table)] do
    model.edition = edition > 0 and edition
    linking.version({ model }, by_id)
    edition = edition + 1
  end
end

---@param all table<string, vlroute.Snapshot>
---@return boolean
local function has_editions(all)
  for _, snapshot in pairs(all) do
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
    if models.is_own(model) and model.digest then
      local own, live = stored.snapshots[model.id] or false, prod.snapshots[model.id] or false
      local follows_prod = not model.stored and own and not own.views[1] and not models.is_unpublished(own)
      keep(model, linked.by_id, follows_prod and { live, own } or { own, live })
      if renewal and renewal.models[model.id] and model.table then
        renew(model, linked.by_id, renewal.taken)
      end
    end
  end
end

return editions
