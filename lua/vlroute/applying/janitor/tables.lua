-- The janitor's work on tables. The store says which it needs no more, and the guard which of those may go.
local Guard = require("vlroute.applying.guard")
local behind = require("vlroute.planning.behind")
local demotion = require("vlroute.applying.demotion")
local granting = require("vlroute.applying.granting")
local marks = require("vlroute.model.marks")
local relations = require("vlroute.model.relations")
local reliance = require("vlroute.applying.reliance")
local tables = require("vlroute.base.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

local REFUSALS = {
  behind = {
    message = "the store is behind the warehouse: its views read tables that it takes for unused, so these stay:",
    help = behind.HELP,
  },
  read = {
    message = "views that vlroute does not look after read these unused tables, so they stay:",
    help = "drop those views, or have them read the published ones",
  },
}

---@class vlroute.TableSweep
---@field sweep vlroute.Sweep
---@field guard vlroute.Guard
---@field dropped table<string, true> # names in lower case, since two catalogs can show one table
---@field refusals table<string, string[]> # notes, by kind of objection
local TableSweep = {}
TableSweep.__index = TableSweep

---What becomes of tables that do not read each other.
---@class vlroute.Fates
---@field drops vlroute.Step[]
---@field handovers vlroute.Step[] # that take this store's id off a table's mark
---@field changes vlroute.Changes

---@param record vlroute.TableRecord
---@param listed vlroute.Listed
---@param fates vlroute.Fates
function TableSweep:decide(record, listed, fates)
  local sweep, key = self.sweep, format.TABLES .. record.id
  local objection = self.guard:against_drop(record, listed, function(reader)
    return self.dropped[reader.name:lower()]
      or sweep:has_removed(reader --[[@as vlroute.Object]], reader.schema, reader.name)
  end)
  if not objection then
    table.insert(
      fates.drops,
      { object = record, statements = sweep.warehouse:engine(record):drop(record, listed.type) }
    )
    fates.changes[key] = tables.merge(record, { is_ready = false }) -- from here on no plan may count on it
  elseif objection.fault then
    sweep.report:add(objection.fault)
  elseif objection.kind == "shared" and listed.mark then
    table.insert(fates.handovers, reliance.step(sweep.warehouse, record, listed, objection.stores))
  elseif objection.kind == "foreign" then -- the record of one that was left serves --forget
    fates.changes[key] = record.is_left and record or false
  elseif REFUSALS[objection.kind] then
    tables.add_to(self.refusals, objection.kind, relations.show(record) .. ": " .. objection.detail)
  else
    sweep.report:add(marks.left_alone(record, objection.detail))
    fates.changes[key] = false
  end
end

---@param records vlroute.TableRecord[] # none reads another
---@return vlroute.Changes # has false for the key of each that went
function TableSweep:drop(records)
  local sweep, warehouse = self.sweep, self.sweep.warehouse
  local fates = { drops = {}, handovers = {}, changes = {} }
  local reachable, forgotten = sweep:triage(records)
  for _, record in ipairs(forgotten) do
    fates.changes[format.TABLES .. record.id] = false
    sweep:note("forget", record)
  end
  warehouse:survey(reachable)
  for _, record in ipairs(reachable) do
    local unknown, listed = demotion.why_unknown(warehouse, record), warehouse:find(record)
    if unknown then
      sweep.report:add(unknown)
    elseif listed then
      self:decide(record, listed, fates)
    else
      fates.changes[format.TABLES .. record.id] = false
    end
  end
  sweep:commit(fates.changes)
  local done = {}
  for _, record in ipairs(sweep:run("drop_table", fates.drops, "dropped")) do
    done[format.TABLES .. record.id], self.dropped[record.name:lower()] = false, true
  end
  granting.keep_through_comments(sweep.warehouse, fates.handovers)
  for _, record in ipairs(sweep:run("leave_table", fates.handovers, "left to the stores that rely on it")) do
    done[format.TABLES .. record.id] = tables.merge(record, { is_left = true })
  end
  sweep:commit(done)
  return tables.merge(fates.changes, done)
end

---@param sweep vlroute.Sweep
return function(sweep)
  local guard = Guard.new(sweep.store, sweep.warehouse, sweep.report, sweep.forget)
  local self = setmetatable({ sweep = sweep, guard = guard, dropped = {}, refusals = {} }, TableSweep)
  local records, spared = sweep.store:scan(format.TABLES), {}
  for _, record in ipairs(records) do
    record.touched_at = math.max(record.touched_at, sweep.touched[record.id] or 0)
  end
  for _, wave in ipairs(sweep.needs:unneeded(records, sweep.cutoff)) do
    local changes = self:drop(tables.filter(wave, function(record)
      return not spared[record.id]
    end))
    for _, record in ipairs(wave) do
      local stays = changes[format.TABLES .. record.id] ~= false
      for _, id in ipairs(stays and record.reads or {}) do -- a view that stays keeps the tables under it
        spared[id] = true
      end
    end
  end
  for kind, notes in tables.sorted(self.refusals) do
    sweep.report:add(tables.merge(REFUSALS[kind], { notes = notes }))
  end
end
