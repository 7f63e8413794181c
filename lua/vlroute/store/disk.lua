-- A store's folder on disk: texts by key in LMDB, with its faults turned into errors for users.
local files = require("vlroute.native.files")
local fs = require("vlroute.base.fs")
local native = require("vlroute.native.store")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")

---Texts by key; false deletes one.
---@alias vlroute.Texts table<string, string|false>

---@class vlroute.Disk
---@field folder string
---@field is_copy boolean? # of a shared store
---@field database vlroute.NativeStore? # nil until there is something to store
---@field private reading vlroute.Transaction?
local Disk = {}
Disk.__index = Disk

local PROBE_BYTES = 1 << 16
local NO_ROOM = tables.set({ "No space left on device", "Disk quota exceeded", "File too large" })

---@param folder string
---@return vlroute.Disk
function Disk.new(folder)
  return setmetatable({ folder = folder }, Disk)
end

---A full disk reaches LMDB as a short write or a fault in its mapped files, which look like damage.
---@return string? # why the folder takes no more bytes, if it is for want of room
function Disk:lack_of_room()
  local probe = fs.join(self.folder, "room")
  local _, reason = fs.try_write(probe, ("\0"):rep(PROBE_BYTES))
  os.remove(probe)
  return NO_ROOM[reason] and reason or nil
end

---@param reason string
---@param fault vlroute.StoreFault?
function Disk:fail(reason, fault)
  local help = "nothing that was stored is lost; check the disk's room and the folder's permissions, and run again"
  if fault == "damaged" and self.is_copy then
    help = "if it is a copy of the shared store, remove the folder, and the next run fetches another"
  elseif fault == "damaged" then
    help =
      "it has been left as it is; move it away, then run `vlroute state import` on a copy, or `vlroute state adopt`"
  end
  problems.raise({
    origin = { file = self.folder },
    message = (fault == "damaged" and "the store is damaged: " or "the store cannot be used: ") .. reason,
    help = help,
  })
end

---@generic T
---@param result T?
---@param reason string?
---@param fault vlroute.StoreFault?
---@return T
function Disk:expect(result, reason, fault)
  if result == nil and reason then
    local lack = self:lack_of_room()
    self:fail(lack and ("the disk is full (%s)"):format(lack) or reason, not lack and fault or nil)
  end
  return result
end

function Disk:detach()
  if self.database then
    self.database:close()
  end
  self.database, self.reading = nil, nil
end

---Opens the folder's file, if it has one.
---@param mode "read"|"write"
function Disk:attach(mode)
  self:detach()
  local kind, size = files.status(fs.join(self.folder, "data.mdb"))
  if kind and size == 0 then
    self:fail("data.mdb is empty", "damaged") -- LMDB would quietly start afresh
  elseif kind then
    self.database = self:expect(native.open(self.folder, mode))
  elseif fs.is_file(self.folder) then
    self:fail("it is a file, not a folder")
  end
end

---All that is read until the next `put` is of one moment.
---@return vlroute.Transaction?
function Disk:transaction()
  self.reading = self.reading or self.database and self:expect(self.database:begin("read"))
  return self.reading
end

---@param key string
---@return string?
function Disk:get(key)
  local reading = self:transaction()
  return reading and self:expect(reading:get(key))
end

---@param prefix string
---@return string[] keys # in order
---@return string[] texts
function Disk:scan(prefix)
  local reading = self:transaction()
  if not reading then
    return {}, {}
  end
  local keys, texts, fault = reading:scan(prefix)
  return self:expect(keys, texts, fault), texts
end

---@param prefix string
---@return string
function Disk:digest(prefix)
  local reading = self:transaction()
  return reading and self:expect(reading:digest(prefix)) or ""
end

---@param database vlroute.NativeStore
---@param keys string[]
---@param texts vlroute.Texts
---@return true?, string?, vlroute.StoreFault?
local function try_write(database, keys, texts)
  local writing <close>, reason, fault = database:begin("write")
  if not writing then
    return nil, reason, fault
  end
  for _, key in ipairs(keys) do
    local text = texts[key]
    local ok
    if text then
      ok, reason, fault = writing:put(key, text)
    else
      ok, reason, fault = writing:delete(key)
    end
    if not ok then
      return nil, reason, fault
    end
  end
  return writing:commit()
end

---@param database vlroute.NativeStore
---@param texts vlroute.Texts
function Disk:write(database, texts)
  local keys = tables.keys(texts)
  local ok, reason, fault = try_write(database, keys, texts)
  while fault == "full" do
    self:expect(database:grow())
    ok, reason, fault = try_write(database, keys, texts)
  end
  self:expect(ok, reason, fault)
end

---A store comes into being whole, so that a file without its first record is known to be damaged.
---@param texts vlroute.Texts
function Disk:create(texts)
  local nursery = fs.join(self.folder, "new")
  local data = fs.join(nursery, "data.mdb")
  self:expect(fs.make_folder(nursery))
  os.remove(data)
  do
    local database <close> = self:expect(native.open(nursery, "write"))
    self:write(database, texts)
  end
  os.remove(fs.join(self.folder, "lock.mdb"))
  self:expect(os.rename(fs.join(nursery, "lock.mdb"), fs.join(self.folder, "lock.mdb")))
  self:expect(os.rename(data, fs.join(self.folder, "data.mdb")))
  os.remove(nursery)
  self:attach("write")
end

---Writes all of the texts, durably, or none.
---@param texts vlroute.Texts
function Disk:put(texts)
  if self.reading then
    self.reading:abort()
    self.reading = nil
  end
  if self.database then
    self:write(self.database, texts)
  else
    self:create(texts)
  end
end

return Disk
