---@meta vlroute.native.http
-- Several HTTP transfers at once. No redirect is followed, and a gzipped response is unpacked.

---@class vlroute.Transfer
---@field method string
---@field url string
---@field headers string[] # whole lines, as libcurl takes them
---@field body string?
---@field timeout number # in seconds, for the whole transfer
---@field connect_timeout number
---@field ca_file string?
---@field ca_folder string? # of certificates named by their hashes
---@field certificate_file string? # the client's
---@field key_file string?
---@field is_unverified boolean? # any certificate will do
---@field is_fresh boolean? # use a new connection: if a kept one dies, libcurl sends the request again unasked
---@field proxy string? # "" for none; by default the environment's

---Either the first three fields, or the last three.
---@class vlroute.TransferOutcome
---@field status integer?
---@field head string? # the status line and the headers
---@field body string?
---@field code integer? # libcurl's
---@field reason string?
---@field was_sent boolean? # the server may have seen the request

---@class vlroute.TransferPool
local Pool = {}

---@param id integer
---@param transfer vlroute.Transfer
function Pool:start(id, transfer) end

---Forgets a transfer, if it is still under way.
---@param id integer
function Pool:abort(id) end

---Moves every transfer on, and gives one that has ended. It may return early with none.
---@param seconds number
---@return integer? id
---@return vlroute.TransferOutcome?
function Pool:wait(seconds) end

function Pool:close() end

local http = {}

---Makes a pool, which keeps connections open between its transfers.
---@param libraries string[] # where to look for libcurl; only the first call looks
---@return vlroute.TransferPool?
---@return string? reason
function http.open(libraries) end

return http
