-- The store as scripts have it: one moment of it, for reading.
local Store = require("vlroute.store")
local environments = require("vlroute.store.environments")
local expect = require("vlroute.base.expect")
local resolver = require("vlroute.native.resolver")

local LONGEST_KEY = 511

---@class vlroute.StoreReader
local Reader = {}
Reader.__index = Reader

---@type table<vlroute.StoreReader, vlroute.Store>
local stores = setmetatable({}, { __mode = "k" })

---@param reader vlroute.StoreReader
---@return vlroute.Store
local function store_of(reader)
  return stores[reader] or error("the store is closed, or its method was called without a colon", 3)
end

---The stored models of an environment, each after those that it reads.
---@param environment string? # prod by default
---@return vlroute.ModelResult[]
function Reader:models(environment)
  local store = store_of(self)
  expect("environment", environment, "string", true)
  local name = resolver.environment(environment or "prod")
  environments.require(store, name)
  return require("vlroute.api.models").stored(store, name)
end

---One record, or nil.
---@param key string
---@return any
function Reader:get(key)
  local store = store_of(self)
  expect("key", key, "string")
  return key ~= "" and #key <= LONGEST_KEY and store:get(key) or nil
end

---The records whose keys start with `prefix`, and their keys, in order.
---@param prefix string
---@return any[] records
---@return string[] keys
function Reader:scan(prefix)
  local store = store_of(self)
  expect("prefix", prefix, "string")
  if #prefix > LONGEST_KEY then
    return {}, {}
  end
  return store:scan(prefix)
end

---Closing twice is harmless.
function Reader:close()
  if stores[self] then
    stores[self]:close()
    stores[self] = nil
  end
end
Reader.__close = Reader.close

---@param options vlroute.Options
---@return vlroute.StoreReader
return function(options)
  local reader = setmetatable({}, Reader)
  stores[reader] = Store.open(options)
  return reader
end
