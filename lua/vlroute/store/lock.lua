-- The one lock that covers everything that changes a store. The system frees it when its holder dies.
local clock = require("vlroute.base.clock")
local fs = require("vlroute.base.fs")
local problems = require("vlroute.base.problems")
local system = require("vlroute.native.system")
local tables = require("vlroute.base.tables")

local lock = {}

local POLL_SECONDS = 0.1

---Who this process is, for the lock and the history.
---@param env table<string, string>
---@return string
function lock.identity(env)
  local _, host = system.process()
  return ("%s@%s"):format(env.USER or env.LOGNAME or "unknown", host)
end

---What others are told while this process holds the lock.
---@param purpose string # such as "apply prod"
---@param env table<string, string>
---@return string
function lock.holder(purpose, env)
  local pid = system.process()
  return ("%s by %s (process %d) since %s"):format(purpose, lock.identity(env), pid, clock.format(os.time()))
end

---The variables for a program that this process runs while it holds the lock. VLROUTE_DEPLOY lists each process that
---waits for that program, as PID@HOST.
---@param env table<string, string>
---@return table<string, string>
function lock.env_for_child(env)
  local own = ("%d@%s"):format(system.process())
  return tables.merge(env, { VLROUTE_DEPLOY = env.VLROUTE_DEPLOY and env.VLROUTE_DEPLOY .. " " .. own or own })
end

---@param holder string
---@param env table<string, string>
---@return boolean # it waits for this process to end, so waiting for it would have no end
local function is_parent(holder, env)
  local host, pid = holder:match("@([^@]*) %(process (%d+)%)")
  return host ~= nil and tables.words(env.VLROUTE_DEPLOY or "")[pid .. "@" .. host] ~= nil
end

---Tries for a lock for as long as the options allow, and raises if another still holds it.
---@param origin vlroute.Origin
---@param options {wait: number?, on_warning: function?, env: table<string, string>?}
---@param try fun(): boolean, string? # whether it was taken; if not, who holds it
function lock.await(origin, options, try)
  local deadline = system.seconds() + (options.wait or 0)
  local is_told = false
  local is_taken, holder = try()
  while not is_taken do
    local message = "the store is locked: " .. (holder or "by a run that has just begun")
    if holder and is_parent(holder, options.env or {}) then
      problems.raise({
        origin = origin,
        message = "the store is locked by the `vlroute deploy` that started this command, and that waits for it to end",
        help = "take this call of vlroute out of the command: deploy applies when the command has ended",
      })
    elseif system.seconds() >= deadline then
      local help = options.wait and "wait longer, or stop that run" or "try again when that has ended, or pass --wait"
      problems.raise({ origin = origin, message = message, help = help })
    elseif not is_told and options.on_warning then
      is_told = true
      options.on_warning({ severity = "warning", origin = origin, message = message .. "; waiting" })
    end
    system.sleep(POLL_SECONDS)
    is_taken, holder = try()
  end
end

---Locks a file of the store's folder, without waiting.
---@param folder string
---@param name string
---@return (file*|false)? # closing it frees the lock; false if another holds it
---@return string? reason # why it cannot be locked at all
function lock.try(folder, name)
  local is_new = not fs.is_folder(folder)
  local is_made, reason = fs.make_folder(folder)
  local file, is_locked
  if is_made and is_new then -- a folder that was there may hold the user's own files
    fs.try_write(fs.join(folder, ".gitignore"), "*\n")
  end
  if is_made then
    file, reason = io.open(fs.join(folder, name), "a+")
  end
  if not file then
    return nil, reason
  end
  is_locked, reason = system.try_lock(file)
  if not is_locked then
    file:close()
  end
  return is_locked and file, reason
end

---@param folder string
---@param name string
---@param holder string
---@param options {wait: number?, on_warning: function?, env: table<string, string>?}
---@return file* # closing it frees the lock
function lock.take(folder, name, holder, options)
  local file
  lock.await({ file = folder }, options, function()
    local reason
    file, reason = lock.try(folder, name)
    if reason then
      problems.raise({
        origin = { file = folder },
        message = "the store cannot be locked: " .. reason,
        help = "--state names a folder that you can write to, on a local disk",
      })
    end
    -- Saying who holds it is a courtesy, so a full disk is no error here.
    local note <close> = io.open(fs.join(folder, name), file and "w" or "r")
    if not file then
      return false, note and (note:read("a") or ""):match(".+")
    elseif note then
      note:write(holder)
    end
    return true
  end)
  return file --[[@as file*]]
end

return lock
