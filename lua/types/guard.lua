---@meta vlroute.native.guard
-- Runs Lua code on a budget. A step is an instruction, a move of the pattern matcher, or 64 bytes allocated.

local guard = {}

---Calls `code` on an idle thread. After a failure the thread is dead, and its stack shows where.
---@param thread thread
---@param steps integer
---@param bytes integer # by which the heap may grow
---@param seconds number # of the processor's time
---@param code function
---@return "done"|"error"|"steps"|"memory" outcome
---@return integer growth # of the heap, in bytes
---@return any ... # the results, or the error
function guard.run(thread, steps, bytes, seconds, code, ...) end

---Within `run`, spends steps, and raises if they have run out. Elsewhere it does nothing.
---@param steps number
function guard.charge(steps) end

---Makes one of the string library's searches pay for its work before it starts.
---@param name "find"|"match"|"gmatch"|"gsub"
---@param search function # the string library's own
---@return function
function guard.metered(name, search) end

return guard
