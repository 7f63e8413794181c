-- The one lock that covers everything that changes a store. The system frees it when its holder dies.
local clock = require("vlroute.clock")
local fs = require("vlroute.fs")
local problems = require("vlroute.problems")
local system = require("vlroute.native.system")

local lock = {}

local POLL_SECONDS = 0.05

---Who this process is, for the lock and the history.
---@param env table<string, string>
---@return string
function lock.identity(env)
  local _, host = system.process()
  return ("%s@%s"):format(env.USER or env.LOGNAME or "unknown", host)
end

---@param folder string
---@param purpose string # such as "apply prod"
---@param options vlroute.Options
---@return file* # closing it frees the lock
function lock.take(folder, purpose, options)
  local path = fs.join(folder, "lock")
  local made, reason = fs.make_folder(folder)
  local file = nil
  if made then
    file, reason = io.open(path, "a+")
  end
  local deadline, is_told = system.seconds() + (options.wait or 0), false
  while file do
    local is_locked
    is_locked, reason = system.try_lock(file)
    if is_locked then
      -- Saying who holds it is a courtesy, so a full disk is no error here.
      local holder <close> = io.open(path, "w")
      local _ = holder
        and holder:write(
          ("%s by %s (process %d) since %s"):format(
            purpose,
            lock.identity(options.env),
            (system.process()),
            clock.format(os.time())
          )
        )
      return file
    elseif reason then
      break
    end
    file:seek("set")
    local busy = {
      origin = { file = folder },
      message = "the store is locked: " .. ((file:read("a") or ""):match(".+") or "by a run that has just begun"),
    }
    if system.seconds() >= deadline then
      file:close()
      busy.help = options.wait and "wait longer, or stop that run" or "try again when that has ended, or pass --wait"
      problems.raise(busy)
    elseif not is_told and options.on_warning then
      is_told, busy.severity, busy.message = true, "warning", busy.message .. "; waiting"
      options.on_warning(busy)
    end
    system.sleep(POLL_SECONDS)
  end
  return problems.raise({
    origin = { file = folder },
    message = "the store cannot be locked: " .. tostring(reason),
    help = "--state names a folder that you can write to, on a local disk",
  })
end

return lock
