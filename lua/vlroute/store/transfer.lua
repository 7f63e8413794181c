-- Copies a store to JSON and back.
local Store = require("vlroute.store")
local environments = require("vlroute.store.environments")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]
local migrations = require("vlroute.state.migrations") --[[@as vlroute.Migrations]]
local shapes = require("vlroute.state.shapes") --[[@as vlroute.Shapes]]

local transfer = {}

---@class vlroute.Export
---@field format integer
---@field id string
---@field records table<string, any>

---@param store vlroute.Store
---@return vlroute.Export
function transfer.export(store)
  if not store.id then
    problems.raise({
      origin = { file = store.folder },
      message = "there is no store here",
      help = "name one with --state",
    })
  end
  for _, header in ipairs(store:scan(format.ENVIRONMENTS)) do
    environments.load(store, header.name) -- a copy of a damaged store would pass for a sound one
  end
  local records = store:all()
  records[format.META] = nil
  return { format = format.VERSION, id = store.id, records = records }
end

---@param export any
---@return table<string, any> records
local function read(export)
  ---@param message string
  local function refuse(message)
    problems.raise({ message = message, help = "import what `vlroute state export` wrote, unchanged" })
  end
  if shapes.fault(format.META, export) or export.format < 1 or type(export.records) ~= "table" or export.records[1] then
    refuse("this is not an export of a vlroute store")
  end
  Store.check_format(export)
  local records = tables.merge(export.records, { [format.META] = { format = export.format, id = export.id } })
  migrations.upgrade(records, format.VERSION)
  local counts = {}
  for key, record in tables.sorted(records) do
    local fault = shapes.fault(key, record)
    local environment = key:match("^snapshot/([^/]*)/")
    if fault then
      refuse(("the record %s cannot be used: %s"):format(key, fault))
    elseif environment then
      counts[environment] = (counts[environment] or 0) + 1
    elseif key:find("^" .. format.ENVIRONMENTS) then
      counts[record.name] = (counts[record.name] or 0) - record.models
    end
  end
  for environment, surplus in pairs(counts) do
    if surplus ~= 0 then
      refuse(("environment %s lacks some of its records"):format(environment))
    end
  end
  return records
end

---The store takes the export's id, and with it the views that bear that mark.
---@param store vlroute.Store # must hold nothing, so that nothing is lost
---@param export any
function transfer.import(store, export)
  local records = read(export)
  if store:holds_records() and not tables.equal(store:all(), records) then
    problems.raise({
      origin = { file = store.folder },
      message = "this store already holds records, which an import would lose",
      help = "move it away first, or name an empty folder with --state",
    })
  end
  store:commit(records)
end

return transfer
