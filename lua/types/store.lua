---@meta vlroute.native.store
-- Ordered keys and checksummed values in LMDB. A process opens a folder once at a time.
-- A call that fails returns nil, a reason and a vlroute.StoreFault. Using what is closed or ended raises.

---@alias vlroute.StoreFault "full"|"damaged"|"system"

---Aborts when it is closed or collected.
---@class vlroute.Transaction
local Transaction = {}

---@param key string
---@return string? value # nil and no reason if there is none
---@return string? reason
---@return vlroute.StoreFault?
function Transaction:get(key) end

---@param prefix string
---@return string[]? keys # in order
---@return any values # or the reason
---@return vlroute.StoreFault?
function Transaction:scan(prefix) end

---A hash of the keys and values under a prefix.
---@param prefix string
---@return string?, string?, vlroute.StoreFault?
function Transaction:digest(prefix) end

---@param key string # 1 to 511 bytes
---@param value string
---@return true?, string?, vlroute.StoreFault?
function Transaction:put(key, value) end

---@param key string
---@return true?, string?, vlroute.StoreFault?
function Transaction:delete(key) end

---@return true?, string?, vlroute.StoreFault?
function Transaction:commit() end

function Transaction:abort() end

---@class vlroute.NativeStore
local Store = {}

---A store has one transaction at a time.
---@param mode ("read"|"write")?
---@return vlroute.Transaction?, string?, vlroute.StoreFault?
function Store:begin(mode) end

---Doubles the map, after a "full" fault.
---@return true?, string?, vlroute.StoreFault?
function Store:grow() end

function Store:close() end

local store = {}

---@param folder string # must exist
---@param mode ("read"|"write")?
---@return vlroute.NativeStore?, string?, vlroute.StoreFault?
function store.open(folder, mode) end

return store
