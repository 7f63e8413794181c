-- Keeps a store's folder a copy of the shared store. Records go to the server first, and come from it when the
-- copy is stale; the only copy that ever goes the other way is a store that was never shared, into an empty server.
local Server = require("vlroute.store.shared_server")
local json = require("vlroute.native.json")
local lock = require("vlroute.store.lock")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

---What makes a folder a copy: the state of the shared store that it equals.
---@class vlroute.Copy: vlroute.Head
---@field of string # that store's place

---@class vlroute.Sharing
---@field server vlroute.StoreServer
---@field private store vlroute.Store
---@field private head vlroute.Head?
---@field private guard (file*|false)? # held by whoever writes to the copy
local Sharing = {}
Sharing.__index = Sharing

-- A lock of its own, so that a reader who refreshes the copy is never taken for a run that changes the store.
local GUARD, GUARD_SECONDS = "copy.lock", 300

---@param store vlroute.Store
---@param shared vlroute.SharedState
---@return vlroute.Sharing
function Sharing.new(store, shared)
  return setmetatable({ store = store, server = Server.open(shared) }, Sharing)
end

function Sharing:close()
  self.server:close()
  if self.guard then
    self.guard:close()
    self.guard = nil
  end
end

---@param changes vlroute.Texts
---@return vlroute.Texts # with the record that says which head they lead to
function Sharing:stamped(changes)
  return tables.merge(changes, { [self.store.COPY] = json.encode(tables.merge(self.head, { of = self.server.place })) })
end

---Sends changes to the server.
---@param changes vlroute.Texts
---@return vlroute.Texts # what the copy must then be given
function Sharing:send(changes)
  self.head = self.server:commit(changes, self.head)
  return self:stamped(changes)
end

---@param message string
---@param help string
function Sharing:refuse(message, help)
  problems.raise({ origin = { file = self.store.folder }, message = message, help = "nothing was changed; " .. help })
end

---@param copy vlroute.Copy
---@param is_same boolean? # the two have one id
---@return string? # what the server's store is, if it lacks something of the copy's
function Sharing:shortfall(copy, is_same)
  if not self.head then
    return "is empty"
  elseif not is_same then
    return copy.of == self.server.place and "has been replaced by another" or nil
  elseif self.head.serial < copy.serial then
    return "is older"
  end
  return not self.server:has_passed(copy, self.head) and "has gone on from an older state, as after a restore" or nil
end

---Raises if making the folder equal to the server would lose records that may be nowhere else.
---@param copy vlroute.Copy?
function Sharing:require_expendable(copy)
  local own, place = self.store:get(format.META), self.server.place
  local shared = self.head and json.decode(self.server:get(format.META) or "")
  local is_same = own and shared and own.id == shared.id
  local shortfall = copy and self:shortfall(copy, is_same)
  if copy and shortfall then
    self:refuse(
      ("this is a copy of the store at %s, and the one at %s %s"):format(copy.of, place, shortfall),
      "if state.connection is right, remove this folder; to keep its records, `vlroute state export` them "
        .. "without that setting, and import them into an empty state.schema"
    )
  elseif self.head and own and not copy and not is_same and self.store:holds_records() then
    self:refuse(
      ("this folder holds a store of its own, and %s holds another"):format(place),
      "name an empty folder with --state; `vlroute state adopt` then takes over the views of this one"
    )
  end
end

---Reads the server's head, after the copy's so that it is not the older for a commit in between.
---@return boolean is_stale
function Sharing:compare()
  local copy = self.store:get(self.store.COPY)
  self.head = self.server:begin_reading()
  if copy and self.head and copy.stamp == self.head.stamp then
    return false
  end
  self:require_expendable(copy)
  return self.head ~= nil
end

function Sharing:refresh()
  self.store.disk:put(self:stamped(self.server:difference(self.store:texts())))
end

---Takes the shared lock, and brings the copy up to date.
---@param purpose string
---@param options vlroute.Options
function Sharing:open_to_write(purpose, options)
  local store = self.store
  self.server:lock(purpose, options)
  self.guard = lock.take(store.folder, GUARD, lock.holder(purpose, options.env), { wait = GUARD_SECONDS })
  store:attach("write")
  if self:compare() then
    self:refresh()
  end
  self.server:end_reading()
  if not self.head and store:get(format.META) then
    self:send(store:texts())
    store.disk:put(self:stamped({}))
    if options.on_warning then
      local message = ("this store has moved to %s, and the folder is now a copy of it"):format(self.server.place)
      options.on_warning({ severity = "warning", origin = { file = store.folder }, message = message })
    end
  end
end

---A reader takes no lock and waits for nobody. If it cannot write to the copy now, it holds the records in memory.
function Sharing:open_to_read()
  local store = self.store
  store:attach("read")
  if self:compare() then
    self.guard = lock.try(store.folder, GUARD)
    if self.guard then
      store:attach("write")
      self:refresh()
      store.disk:transaction() -- this moment stays in view once a writer has the guard
    else
      local texts = store:texts()
      store.held = tables.merge(texts, self.server:difference(texts))
    end
  end
  self:close()
end

return Sharing
