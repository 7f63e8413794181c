-- The store: JSON records in LMDB. A reader sees one moment and never waits; a writer holds the lock.
-- With `state.connection` it is the local copy of a shared one: see shared.lua.
local Disk = require("vlroute.store.disk")
local json = require("vlroute.native.json")
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local system = require("vlroute.native.system")
local tables = require("vlroute.base.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]
local shapes = require("vlroute.state.shapes") --[[@as vlroute.Shapes]]

---Records by key; false deletes one.
---@alias vlroute.Changes table<string, any>

---@class vlroute.Store
---@field folder string
---@field id string? # in the marks on its views; a reader of a store that is not there yet has none
---@field disk vlroute.Disk
---@field lock file*?
---@field sharing vlroute.Sharing?
---@field held vlroute.Texts? # all the records, where those on disk are stale or of an older format
local Store = {}
Store.__index = Store

---The key of a vlroute.Copy. It belongs to the folder, and is none of the store's records.
Store.COPY = "copy"

---@param key string
---@param text string
---@return any
function Store:decode(key, text)
  local record = json.decode(text)
  return record == nil and self.disk:fail(("the record %s is not JSON"):format(key), "damaged") or record
end

---@param key string
---@return any
function Store:get(key)
  local text = self.held and self.held[key] or not self.held and self.disk:get(key)
  return text and self:decode(key, text) or nil
end

---@param prefix string
---@return any[] records # in the order of their keys
---@return string[] keys
function Store:scan(prefix)
  local keys, records
  if self.held then
    keys = tables.filter(tables.keys(self.held), function(key)
      return self.held[key] and key:sub(1, #prefix) == prefix
    end)
  else
    keys, records = self.disk:scan(prefix)
  end
  records = tables.list(records)
  for i, key in ipairs(keys) do
    records[i] = self:decode(key, records[i] or self.held[key])
  end
  return records, keys
end

---The records under a prefix by the rest of their keys, each read when it is asked for.
---@param prefix string
---@return table<string, any>
function Store:under(prefix)
  return setmetatable({}, {
    __index = function(_, key)
      return self:get(prefix .. key)
    end,
  })
end

---A hash of the records under a prefix, which is quicker to get than they are.
---@param prefix string
---@return string
function Store:digest(prefix)
  if self.held then
    return resolver.hash(json.encode((self:scan(prefix))))
  end
  return self.disk:digest(prefix)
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
  local by_key, keys, texts = {}, self.disk:scan("")
  for i, key in ipairs(keys) do
    by_key[key] = texts[i]
  end
  by_key[Store.COPY] = nil
  return by_key
end

---@return boolean # false if it holds nothing but its id
function Store:holds_records()
  local texts = self:texts()
  texts[format.META] = nil
  return next(texts) ~= nil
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

---Opens the folder's file, if it has one, and makes sure of its format.
---@param mode "read"|"write"
function Store:attach(mode)
  self.disk:attach(mode)
  if not self.disk.database then
    return
  end
  local meta = self:get(format.META)
  if shapes.fault(format.META, meta) or meta.format < 1 then
    self.disk:fail("it does not say which format it has", "damaged")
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
    self.held = {}
    for key, record in pairs(records) do
      self.held[key] = json.encode(record)
    end
  end
end

---A copy that was changed alone would part from the shared store, and both would claim the same views.
---@param purpose string?
---@param options vlroute.Options
function Store:open_alone(purpose, options)
  self:attach(purpose and "write" or "read")
  local copy = self:get(Store.COPY)
  if not copy then
    return
  end
  local problem = {
    origin = { file = self.folder },
    message = ("this is only a copy of the store at %s, and may be stale"):format(copy.of),
    help = "name a project whose config has that state.connection, with -p",
    severity = "warning",
  }
  if purpose then
    problems.raise(problem)
  elseif options.on_warning then
    options.on_warning(problem)
  end
end

---@param options vlroute.Options
---@param shared vlroute.SharedState?
---@param purpose string?
function Store:begin(options, shared, purpose)
  if purpose then
    local lock = require("vlroute.store.lock")
    self.lock = lock.take(self.folder, "lock", lock.holder(purpose, options.env), options)
  end
  self.sharing = shared and require("vlroute.store.shared").new(self, shared)
  self.disk.is_copy = shared ~= nil
  if not self.sharing then
    self:open_alone(purpose, options)
  elseif purpose then
    self.sharing:open_to_write(purpose, options)
  else
    self.sharing:open_to_read()
  end
  self:identify()
end

---@param options vlroute.Options
---@param config vlroute.Config? # without it only the `state` setting is read, so that a fault in a project stops nothing
---@param purpose string? # what the lock is wanted for; without it the store is only read
---@return vlroute.Store
function Store.open(options, config, purpose)
  local shared = (config or { state = require("vlroute.config").load_state(options) }).state
  local self = setmetatable({ folder = options.state, disk = Disk.new(options.state) }, Store)
  local ok, fault = xpcall(self.begin, problems.trace, self, options, shared, purpose)
  if not ok then
    self:close()
    error(fault, 0)
  end
  self.id = self.id or purpose and resolver.hash(system.random_bytes()):sub(1, 16)
  return self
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
    texts, self.held = tables.merge(texts, self.held), nil
  elseif not self.disk.database then
    texts[format.META] = json.encode({ format = format.VERSION, id = self.id })
  end
  for key, record in pairs(changes) do
    texts[key] = record and json.encode(record)
  end
  if next(texts) then
    self.disk:put(self.sharing and self.sharing:send(texts) or texts)
  end
end

function Store:close()
  self.disk:detach()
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
