-- The store: JSON records in LMDB. A reader sees one moment and never waits; a writer holds the lock.
-- With `state.connection` it is the local copy of a shared one: see shared.lua.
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

---The same, as JSON.
---@alias vlroute.Texts table<string, string|false>

---@class vlroute.Store
---@field folder string
---@field id string? # in the marks on its views; a reader of a store that is not there yet has none
---@field private database vlroute.NativeStore? # nil until there is something to store
---@field private reading vlroute.Transaction?
---@field lock file*?
---@field sharing vlroute.Sharing?
---@field private held table<string, any>? # all the records, where those on disk are stale or of an older format
local Store = {}
Store.__index = Store

---The key of a vlroute.Copy. It belongs to the folder, and is none of the store's records.
Store.COPY = "copy"

---@param reason string
---@param fault vlroute.StoreFault?
function Store:fail(reason, fault)
  local help = "nothing that was stored is lost; check the disk's room and the folder's permissions, and run again"
  if fault == "damaged" and self.sharing then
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
  if self.held then
    return self.held[key]
  end
  local reading = self:transaction()
  local text = reading and self:expect(reading:get(key))
  return text and self:decode(key, text)
end

---@param prefix string
---@return any[] records # in the order of their keys
---@return string[] keys
function Store:scan(prefix)
  if self.held then
    local keys = tables.filter(tables.keys(self.held), function(key)
      return key:sub(1, #prefix) == prefix
    end)
    return tables.map(keys, function(key)
      return self.held[key]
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
  if self.held then
    return resolver.hash(json.encode((self:scan(prefix))))
  end
  local reading = self:transaction()
  return reading and self:expect(reading:digest(prefix)) or ""
end

---@return table<string, any> # every record, by key
function Store:all()
  local all, records, keys = {}, self:scan("")
  for i, key in ipairs(keys) do
    all[key] = records[i]
  end
  all[Store.COPY] = nil
  return all
end

---@return table<string, string> # every record on disk, by key
function Store:texts()
  local texts, reading = {}, self:transaction()
  if reading then
    local keys, values, fault = reading:scan("")
    for i, key in ipairs(self:expect(keys, values, fault)) do
      texts[key] = values[i]
    end
  end
  texts[Store.COPY] = nil
  return texts
end

---@return boolean # false if it holds nothing but its id
function Store:holds_records()
  local texts = self:texts()
  texts[format.META] = nil
  return next(texts) ~= nil
end

---Reads these records from now on, in place of those on disk.
---@param texts vlroute.Texts
function Store:hold(texts)
  self.held = {}
  for key, text in pairs(texts) do
    self.held[key] = text and self:decode(key, text) or nil
  end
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

function Store:detach()
  if self.database then
    self.database:close()
  end
  self.database, self.reading = nil, nil
end

---Opens the folder's file, if it has one.
---@param mode "read"|"write"
function Store:attach(mode)
  self:detach()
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
end

---Learns the store's id, and reads an older format as the present one until a commit writes that.
function Store:identify()
  local meta = self:get(format.META)
  if meta then
    Store.check_format(meta, { file = self.folder })
    self.id = meta.id
  end
  if meta and meta.format < format.VERSION then
    local records = self:all()
    require("vlroute.state.migrations").upgrade(records, format.VERSION)
    self.held = records
  end
end

---A copy that was changed alone would part from the shared store, and both would claim the same views.
---@param purpose string?
---@param options vlroute.Options
function Store:open_alone(purpose, options)
  self:attach(purpose and "write" or "read")
  local copy = self:get(Store.COPY)
  local problem = copy
    and {
      origin = { file = self.folder },
      message = ("this is only a copy of the store at %s, and may be stale"):format(copy.of),
      help = "name a project whose config has that state.connection, with -p",
      severity = "warning",
    }
  if problem and purpose then
    problems.raise(problem)
  elseif problem and options.on_warning then
    options.on_warning(problem)
  end
end

---@param workspace vlroute.Workspace
---@param purpose string?
function Store:begin(workspace, purpose)
  local options, config = workspace.options, workspace.config
  local shared
  if config then
    shared = config.state
  else
    shared = require("vlroute.config").load_state(options)
  end
  if purpose then
    local lock = require("vlroute.store.lock")
    self.lock = lock.take(self.folder, "lock", lock.holder(purpose, options.env), options)
  end
  self.sharing = shared and require("vlroute.store.shared").new(self, shared)
  if not self.sharing then
    self:open_alone(purpose, options)
  elseif purpose then
    self.sharing:open_to_write(purpose, options)
    workspace.lock_server = self.sharing.server
  else
    self.sharing:open_to_read()
  end
  self:identify()
end

---@class vlroute.Workspace
---@field lock_server vlroute.StoreServer? # holds this run's lock on a shared store, which can be lost

---@param workspace vlroute.Workspace
---@param purpose string? # what the lock is wanted for; without it the store is only read
---@return vlroute.Store
function Store.open(workspace, purpose)
  local self = setmetatable({ folder = workspace.options.state }, Store)
  local ok, fault = xpcall(self.begin, problems.trace, self, workspace, purpose)
  if not ok then
    self:close()
    error(fault, 0)
  end
  self.id = self.id or purpose and resolver.hash(system.random_bytes()):sub(1, 16)
  return self
end

---@param database vlroute.NativeStore
---@param keys string[]
---@param texts vlroute.Texts
---@return true?, string?, vlroute.StoreFault?
local function try_write(database, keys, texts)
  local writing <close>, reason, fault = database:begin("write")
  local ok = writing and true or nil ---@type true?
  for i = 1, #keys do
    if not writing or not ok then
      break
    elseif texts[keys[i]] then
      ok, reason, fault = writing:put(keys[i], texts[keys[i]] --[[@as string]])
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
---@param texts vlroute.Texts
function Store:write(database, texts)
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
function Store:create(texts)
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

---Writes to the folder alone.
---@param texts vlroute.Texts
function Store:put(texts)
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

---Writes all of the changes, durably, or none.
---@param changes vlroute.Changes
function Store:commit(changes)
  assert(self.lock, "the store was opened only for reading")
  local texts = {}
  if self.held then
    for key in pairs(self:texts()) do
      texts[key] = false
    end
    changes, self.held = tables.merge(self.held, changes), nil
  elseif not self.database then
    texts[format.META] = json.encode({ format = format.VERSION, id = self.id })
  end
  for key, record in pairs(changes) do
    texts[key] = record and json.encode(record)
  end
  if next(texts) then
    self:put(self.sharing and self.sharing:send(texts) or texts)
  end
end

function Store:close()
  self:detach()
  if self.sharing then
    self.sharing:close()
  end
  if self.lock then
    self.lock:close()
    self.lock = nil
  end
end
Store.__close = Store.close

return Store
