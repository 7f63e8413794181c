-- Decides which tables and stored queries nothing needs any more. It asks no warehouse.
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")

local retention = {}

---@class vlroute.Needs
---@field tables table<string, true> # by id
---@field names table<string, true> # the same by name, since one warehouse can come to have two identities
---@field digests table<string, true>
local Needs = {}
Needs.__index = Needs

---@return vlroute.Needs
function retention.needs()
  return setmetatable({ tables = {}, names = {}, digests = {} }, Needs)
end

---@param ids string[]
function Needs:add_tables(ids)
  for _, id in ipairs(ids) do
    self.tables[id] = true
  end
end

---@param snapshots table<any, vlroute.Snapshot>
function Needs:add_snapshots(snapshots)
  for _, snapshot in pairs(snapshots) do
    self.digests[snapshot.digest or ""] = true
    if snapshot.table then
      self.tables[snapshot.table.id] = true
      self.names[relations.key(snapshot.table, "lower")] = true
    end
  end
end

---@param journal vlroute.Journal
function Needs:add_journal(journal)
  self:add_tables(journal.tables)
  for _, pending in pairs(journal.views) do
    self:add_tables(pending.holds)
  end
end

---Groups the tables that may go into waves, so that a view goes before the tables under it.
---@param records vlroute.TableRecord[]
---@param cutoff integer # a table that something needed after this time stays
---@return vlroute.TableRecord[][]
function Needs:unneeded(records, cutoff)
  local by_id, readers, waves = {}, {}, {}
  for _, record in ipairs(records) do
    by_id[record.id] = record
    for _, id in ipairs(record.reads or {}) do
      readers[id] = (readers[id] or 0) + 1
    end
  end
  ---@param record vlroute.TableRecord?
  local function may_go(record)
    return record
      and (readers[record.id] or 0) == 0
      and record.touched_at <= cutoff
      and not self.tables[record.id]
      and not self.names[relations.key(record, "lower")]
  end
  local wave = tables.filter(records, may_go)
  while wave[1] do
    table.insert(waves, wave)
    local freed = {}
    for _, record in ipairs(wave) do
      for _, id in ipairs(record.reads or {}) do
        readers[id] = readers[id] - 1
        if may_go(by_id[id]) then
          table.insert(freed, by_id[id])
        end
      end
    end
    wave = freed
  end
  return waves
end

return retention
