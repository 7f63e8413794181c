---@meta vlroute.native.postgres

---@class vlroute.PostgresFault
---@field message string
---@field detail string?
---@field code string? # the SQLSTATE; without one the server did not refuse, and the connection is of no more use

---Using one that is closed raises.
---@class vlroute.PostgresConnection
local Connection = {}

---Starts a statement. Call `receive` until it gives nothing before sending another.
---@param sql string
---@param is_script boolean? # it may hold several statements, each with a result
---@return true?
---@return string? reason
function Connection:send(sql, is_script) end

---A signal ends the wait early.
---@param seconds number
---@return boolean is_ready # `receive` will not block
function Connection:wait(seconds) end

---The next result. It gives nothing once there are no more.
---@return vlroute.Rows?
---@return vlroute.PostgresFault?
function Connection:receive() end

---False once the server has hung up. It sends nothing, and never waits.
---@return boolean
function Connection:is_alive() end

---Asks the server to stop the running statement.
function Connection:cancel() end

function Connection:close() end

local postgres = {}

---@param libraries string[] # where to look for libpq; only the first call looks
---@param settings table<string, string> # by libpq's keywords
---@return vlroute.PostgresConnection?
---@return string? reason
---@return true? lacks_library
function postgres.connect(libraries, settings) end

return postgres
