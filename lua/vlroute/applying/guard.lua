-- Stands before every drop or overwrite of a table. A store may be old or one of several, so this asks the warehouse:
-- the table must bear this store's mark, no other store may rely on it, and no view may read it.
local Readers = require("vlroute.applying.readers")
local marks = require("vlroute.model.marks")
local relations = require("vlroute.model.relations")
local table_names = require("vlroute.model.table_names")
local tables = require("vlroute.base.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

---@class vlroute.Objection
---@field kind "unmarked"|"foreign"|"shared"|"read"|"behind"|"unknown"
---@field detail string
---@field stores string[]? # the others that rely on it, if it is `shared`
---@field fault vlroute.Problem? # if it is `unknown` who reads it

---@class vlroute.Guard
---@field private store vlroute.Store
---@field private warehouse vlroute.Warehouse
---@field private readers vlroute.Readers
---@field private own table<string, true> # ids of this store, and of those that are said to be gone for good
local Guard = {}
Guard.__index = Guard

---@param store vlroute.Store
---@param warehouse vlroute.Warehouse
---@param report vlroute.Report
---@param lost string[]? # ids of stores that are gone for good
---@return vlroute.Guard
function Guard.new(store, warehouse, report, lost)
  return setmetatable({
    store = store,
    warehouse = warehouse,
    readers = Readers.new(store, warehouse, report),
    own = tables.set(tables.join({ store.id }, lost or {})),
  }, Guard)
end

---@param stores string[]
---@return vlroute.Objection
local function shared_with(stores)
  return { kind = "shared", detail = ("store %s relies on it"):format(table.concat(stores, ", ")), stores = stores }
end

---@param built vlroute.Object
---@param mark vlroute.Mark?
---@return vlroute.Objection?
function Guard:check_mark(built, mark)
  if not mark or mark.environment then
    local record = not mark and self.store:get(format.TABLES .. built.id)
    local is_half_built = record and not record.is_ready and not self.warehouse:engine(built).builds_atomically
    return not is_half_built and { kind = "unmarked", detail = "its comment does not say that vlroute built it" } or nil
  end
  local others = marks.stores(mark, self.own)
  if #others == #marks.stores(mark) then
    return { kind = "foreign", detail = ("its comment says that another store, %s, built it"):format(mark.store) }
  end
  return others[1] and shared_with(others) or nil
end

---@param reader vlroute.Reader
---@return vlroute.Objection
function Guard:read_by(reader)
  local mark, detail = reader.mark, relations.show(reader) .. " reads it"
  local others = mark and marks.stores(mark, self.own) or {}
  if others[1] then
    return shared_with(others)
  end
  return { kind = mark and mark.store == self.store.id and "behind" or "read", detail = detail }
end

---@param fault vlroute.Problem
---@return vlroute.Objection
local function unknown(fault)
  return { kind = "unknown", detail = fault.message, fault = fault }
end

---@param built vlroute.Object
---@param listed vlroute.Listed # what has its name
---@param is_gone fun(reader: vlroute.Reader): boolean # has it been dropped, or in a dry run would it have been?
---@return vlroute.Objection?
function Guard:against_drop(built, listed, is_gone)
  local objection = self:check_mark(built, listed.mark)
  if objection and objection.kind ~= "shared" then
    return objection
  end
  local readers, fault = self.readers:of(built)
  local stores = tables.set(objection and objection.stores or {})
  for _, reader in ipairs(readers) do
    objection = not is_gone(reader) and self:read_by(reader) or nil
    if objection and objection.kind ~= "shared" then
      return objection
    end
    stores = tables.merge(stores, objection and tables.set(objection.stores))
  end
  return fault and unknown(fault) or next(stores) and shared_with(tables.keys(stores)) or nil
end

---@param built vlroute.Object
---@param listed vlroute.Listed # what has its name
---@param environment string # whose own views may read it, directly or through its models of kind VIEW
---@return vlroute.Objection?
function Guard:against_overwrite(built, listed, environment)
  local objection, waiting, seen = self:check_mark(built, listed.mark), { table_names.version(built) }, {}
  while waiting[1] and not objection do
    local readers, fault = self.readers:of(built, table.remove(waiting))
    objection = fault and unknown(fault)
    for _, reader in ipairs(readers) do
      local mark, version = reader.mark, table_names.version(reader)
      if not mark or marks.stores(mark, self.own)[1] or mark.environment and not marks.is_for(mark, environment) then
        objection = objection or self:read_by(reader)
      elseif not mark.environment and not seen[version] then
        seen[version] = true
        table.insert(waiting, version)
      end
    end
  end
  return objection
end

return Guard
