-- The store: JSON records in LMDB. A reader sees one moment and never waits; a writer holds the lock.
local files = require("vlroute.native.files")
local fs = require("vlroute.fs")
local json = require("vlroute.native.json")
local native = require("vlroute.native.store")
local problems = require("vlroute.problems")
local resolver = require("vlroute.native.resolver")
local system = require("vlroute.native.system")
local tables = require("vlroute.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

---Records by key; false deletes one.
---@alias vlroute.Changes table<string, any>

---@class vlroute.Store
---@field folder string
---@field id string? # in the marks on its views; a reader of a store that is not there yet has none
---@field private database vlroute.NativeStore? # nil until there is something to store
---@field private reading vlroute.Transaction?
---@field lock file*?
---@field private upgraded table<string, any>? # all the records of an older format, until a commit writes them
local Store = {}
Store.__index = Store

---@param reason string
---@param fault vlroute.StoreFault?
function Store:fail(reason, fault)
  problems.raise({
    origin = { file = self.folder },
    message = (fault == "damaged" and "the store is damaged: " or "the store cannot be used: ") .. reason,
    help = fault == "damaged"
        and "it has been left as it is; move it away, then run `vlroute state import` on a copy, or `vlroute state adopt`"
      or "nothing that was stored is lost; check the disk's room and the folder's permissions, and run again",
  })
end

---@generic T
---@param result T?
---@param reason string?
---@param fault vlroute.StoreFault?
---@return T
function Store:expect(result, reason, fault)
  if result == nil and reason then
    self:fail(reason, fault)
  end
  return result
end

---@param key string
---@param text string
---@return any
function Store:decode(key, text)
  local record = json.decode(text)
  return record == nil and self:fail(("the record %s is not JSON"):format(key), "damaged") or record
end

---@return vlroute.Transaction?
function Store:transaction()
  self.reading = self.reading or self.database and self:expect(self.database:begin("read"))
  return self.reading
end

---@param key string
---@return any
function Store:get(key)
  if self.upgraded then
    return self.upgraded[key]
  end
  local reading = self:transaction()
  local text = reading and self:expect(reading:get(key))
  return text and self:decode(key, text)
end

---@param prefix string
---@return any[] records # in the order of their keys
---@return string[] keys
function Store:scan(prefix)
  if self.upgraded then
    local keys = tables.filter(tables.keys(self.upgraded), function(key)
      return key:sub(1, #prefix) == prefix
    end)
    return tables.map(keys, function(key)
      return self.upgraded[key]
    end), keys
  end
  local reading = self:transaction()
  if not reading then
    return tables.list(), {}
  end
  local keys, records, fault = reading:scan(prefix)
  for i, key in ipairs(self:expect(keys, records, fault)) do
    records[i] = self:decode(key, records[i])
  end
  return tables.list(records), keys --[[@as string[] ]]
end

---A hash of the records under a prefix, which is quicker to get than they are.
---@param prefix string
---@return string
function Store:digest(prefix)
  local reading = self:transaction()
  return reading and self:expect(reading:digest(prefix)) or ""
end

---@return table<string, any> # every record, by key
function Store:all()
  local all, records, keys = {}, self:scan("")
  for i, key in ipairs(keys) do
    all[key] = records[i]
  end
  return all
end

---Refuses a store that this release does not understand, before anything can write to it.
---@param meta any
---@param origin vlroute.Origin?
function Store.check_format(meta, origin)
  if meta.format > format.VERSION then
    problems.raise({
      origin = origin,
      message = ("a newer vlroute wrote this in format %s, and this one reads up to %d"):format(
        meta.format,
        format.VERSION
      ),
      help = "upgrade vlroute; nothing has been changed",
    })
  end
end

---@param mode "read"|"write"
function Store:attach(mode)
  local kind, size = files.status(fs.join(self.folder, "data.mdb"))
  if not kind then
    return fs.is_file(self.folder) and self:fail("it is a file, not a folder")
  elseif size == 0 then
    self:fail("data.mdb is empty", "damaged") -- LMDB would quietly start afresh
  end
  self.database = self:expect(native.open(self.folder, mode))
  local meta = self:get(format.META)
  if format.fault(format.META, meta) or meta.format < 1 then
    self:fail("it does not say which format it has", "damaged")
  end
  Store.check_format(meta, { file = self.folder })
  self.id = meta.id
  if meta.format < format.VERSION then
    local records = self:all()
    require("vlroute.state.migrations").upgrade(records, format.VERSION)
    self.upgraded = records
  end
end

---@param workspace vlroute.Workspace
---@param purpose string? # what the lock is wanted for; without it the store is only read
---@return vlroute.Store
function Store.open(workspace, purpose)
  local options = workspace.options
  local self = setmetatable({ folder = options.state }, Store)
  self.lock = purpose and require("vlroute.store.lock").take(self.folder, purpose, options)
  local ok, fault = xpcall(self.attach, problems.trace, self, purpose and "write" or "read")
  if not ok then
    self:close()
    error(fault, 0)
  end
  self.id = self.id or purpose and resolver.hash(system.random_bytes()):sub(1, 16)
  return self
end

---@param database vlroute.NativeStore
---@param keys string[]
---@param texts table<string, string>
---@return true?, string?, vlroute.StoreFault?
local function try_write(database, keys, texts)
  local writing <close>, reason, fault = database:begin("write")
  local ok = writing and true or nil ---@type true?
  for i = 1, #keys do
    if not writing or not ok then
      break
    elseif texts[keys[i]] then
      ok, reason, fault = writing:put(keys[i], texts[keys[i]])
    else
      ok, reason, fault = writing:delete(keys[i])
    end
  end
  if writing and ok then
    return writing:commit()
  end
  return nil, reason, fault
end

---@param database vlroute.NativeStore
---@param changes vlroute.Changes
function Store:write(database, changes)
  local keys, texts = tables.keys(changes), {}
  for key, record in pairs(changes) do
    texts[key] = record and json.encode(record) or nil
  end
  local ok, reason, fault = try_write(database, keys, texts)
  while fault == "full" do
    self:expect(database:grow())
    ok, reason, fault = try_write(database, keys, texts)
  end
  self:expect(ok, reason, fault)
end

---A store comes into being whole, so that a file without its first record is known to be damaged.
---@param changes vlroute.Changes
function Store:create(changes)
  local nursery = fs.join(self.folder, "new")
  local data = fs.join(nursery, "data.mdb")
  self:expect(fs.make_folder(nursery))
  os.remove(data)
  do
    local database <close> = self:expect(native.open(nursery, "write"))
    self:write(database, tables.merge({ [format.META] = { format = format.VERSION, id = self.id } }, changes))
  end
  os.remove(fs.join(self.folder, "lock.mdb"))
  self:expect(os.rename(fs.join(nursery, "lock.mdb"), fs.join(self.folder, "lock.mdb")))
  self:expect(os.rename(data, fs.join(self.folder, "data.mdb")))
  os.remove(nursery)
  self:attach("write")
end

---Writes all of the changes, durably, or none.
---@param changes vlroute.Changes
function Store:commit(changes)
  assert(self.lock, "the store was opened only for reading")
  if self.upgraded then
    local records, old = self.upgraded, {}
    self.upgraded = nil
    for key in pairs(self:all()) do
      old[key] = false
    end
    changes = tables.merge(old, records, changes)
  end
  if self.reading then
    self.reading:abort()
    self.reading = nil
  end
  if not self.database then
    self:create(changes)
  elseif next(changes) then
    self:write(self.database, changes)
  end
end

function Store:close()
  if self.database then
    self.database:close()
  end
  if self.lock then
    self.lock:close()
  end
  self.database, self.reading, self.lock = nil, nil, nil
end
Store.__close = Store.close

return Store
