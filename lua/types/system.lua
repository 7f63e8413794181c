---@meta vlroute.native.system

local system = {}

---@return table<string, string>
function system.environment() end

---@return integer pid
---@return string host
function system.process() end

---@param file file*
---@return boolean
function system.is_terminal(file) end

---Locks a file until it is closed or the process ends.
---@param file file*
---@return boolean? locked # false if another holds it
---@return string? reason
function system.try_lock(file) end

---A clock for durations.
---@return number
function system.seconds() end

---A signal ends the sleep early.
---@param seconds number
function system.sleep(seconds) end

---@return string # 16 bytes
function system.random_bytes() end

---While catching, the first SIGINT or SIGTERM only sets `interrupted`.
---@param catching boolean
function system.catch_interrupts(catching) end

---While they are held, `interrupted` is false, so that no statement is cancelled. It tells of the signal afterwards.
---@param holding boolean
function system.hold_interrupts(holding) end

---@return boolean
function system.interrupted() end

---How a program ended.
---@class vlroute.Ending
---@field status integer? # its exit status, or else
---@field signal integer? # the one that ended it
---@field is_interrupted boolean # this process got SIGINT or SIGTERM meanwhile, and so did the program

---Runs a program from the PATH, without a shell, and waits for it. It shares this process's standard input, and all
---that it prints goes to standard error.
---@param words string[] # the program and its arguments
---@param variables string[] # its whole environment, each as NAME=VALUE
---@return vlroute.Ending?
---@return string? reason # why it could not be started
---@return integer? errno
function system.run(words, variables) end

return system
