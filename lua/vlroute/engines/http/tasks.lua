-- Runs straight-line Lua functions side by side: each is a coroutine that yields while it waits for HTTP or sleeps.
-- Ctrl-C and a deadline reach a task as a problem, raised where it waits.
local native = require("vlroute.native.http")
local problems = require("vlroute.base.problems")
local system = require("vlroute.native.system")

local tasks = {}

local LIBRARIES = { "libcurl.so.4", "libcurl-gnutls.so.4", "libcurl.4.dylib" }
local LONGEST_WAIT = 0.1 -- between looks at Ctrl-C
local GRACE = 2 -- for a request in flight at Ctrl-C, whose answer may say what there is to cancel

---@class vlroute.TaskLimit
---@field seconds number
---@field deadline number? # `attempt` sets it
---@field is_cleanup boolean? # Ctrl-C does not end it

---@class vlroute.Task
---@field thread thread
---@field limit vlroute.TaskLimit?
---@field wake number? # when its wait ends, whatever has happened by then
---@field grace number? # how long that wait may outlast Ctrl-C

---@type vlroute.TransferPool?
local pool
---@type table<integer, vlroute.Task> # by the id of the transfer that each waits for, if it does not just sleep
local waiting = {}
---@type vlroute.Task?
local current
local last_id = 0

---@return vlroute.TransferPool
local function open_pool()
  if not pool then
    local opened, reason = native.open(LIBRARIES)
    pool = opened
      or problems.raise({
        message = "libcurl cannot be loaded: " .. reason,
        help = "install libcurl 7.66 or later; on Debian and Ubuntu the package is libcurl4",
      })
  end
  return pool
end

---@param task vlroute.Task
---@param outcome vlroute.TransferOutcome?
local function resume(task, outcome)
  current = task
  local ok, fault = coroutine.resume(task.thread, outcome)
  current = nil
  if not ok then
    error(type(fault) == "string" and debug.traceback(task.thread, fault) or fault, 0)
  end
end

---@param id integer
---@param outcome vlroute.TransferOutcome?
local function end_wait(id, outcome)
  local task = waiting[id]
  waiting[id] = nil
  resume(task, outcome)
end

---@return integer id # of the wait that is due first
---@return number seconds # until then
local function first_due()
  local now, is_interrupted = system.seconds(), system.interrupted()
  local first
  for id, task in pairs(waiting) do
    if is_interrupted and task.grace then
      task.wake, task.grace = math.min(task.wake, now + task.grace), nil
    end
    if not first or task.wake < waiting[first].wake then
      first = id
    end
  end
  return first, waiting[first].wake - now
end

---@param functions fun()[]
local function drive(functions)
  for _, work in ipairs(functions) do
    resume({ thread = coroutine.create(work) })
  end
  while next(waiting) do
    local due, seconds = first_due()
    if seconds <= 0 then
      open_pool():abort(due)
      end_wait(due)
    else
      local id, outcome = open_pool():wait(math.min(seconds, LONGEST_WAIT))
      if id then
        end_wait(id, outcome)
      end
    end
  end
end

---Closes the connections that are kept for later requests, and abandons any transfer.
function tasks.disconnect()
  if pool then
    pool:close()
  end
  pool, waiting = nil, {}
end

---Calls `work` for each item, in order, with up to `width` calls under way. Once a call returns false or raises,
---no more are started; the first error is raised when the others have ended. Inside a task the calls take turns.
---@generic T
---@param items T[]
---@param width integer
---@param work fun(item: T, index: integer): boolean?
function tasks.each(items, width, work)
  local started, is_stopped, fault = 0, false, nil
  local function worker()
    while not is_stopped and started < #items do
      started = started + 1
      local ok, result = xpcall(work, problems.trace, items[started], started)
      is_stopped = is_stopped or not ok or result == false
      if not ok then
        fault = fault or result
      end
    end
  end
  if current then
    worker()
  else
    local workers = {}
    for i = 1, math.min(width, #items) do
      workers[i] = worker
    end
    local ok, reason = xpcall(drive, problems.trace, workers)
    if not ok then
      tasks.disconnect()
      fault = reason
    end
  end
  if fault then
    error(fault, 0)
  end
end

---Calls `work` as a task, unless this is one already.
---@generic T
---@param work fun(...): T
---@return T
function tasks.call(work, ...)
  if current then
    return work(...)
  end
  local arguments, result = table.pack(...), nil
  tasks.each({ work }, 1, function()
    result = work(table.unpack(arguments, 1, arguments.n))
  end)
  return result
end

---Like pcall, within a task, but `work` fails if it is still waiting after the limit's seconds.
---@param limit vlroute.TaskLimit
---@param work fun(...): any
---@return boolean ok
---@return any result
function tasks.attempt(limit, work, ...)
  local task = assert(current, "only a task can have a time limit")
  local outer = task.limit
  limit.deadline = system.seconds() + limit.seconds
  task.limit = limit
  local ok, result = xpcall(work, problems.trace, ...)
  task.limit = outer
  return ok, result
end

---@param limit vlroute.TaskLimit?
local function check(limit)
  if system.interrupted() and not (limit and limit.is_cleanup) then
    problems.raise({ message = "interrupted", is_interruption = true })
  elseif limit and system.seconds() >= limit.deadline then
    problems.raise({ message = ("it had not ended after %g seconds"):format(limit.seconds) })
  end
end

---@param seconds number
---@param transfer vlroute.Transfer?
---@return vlroute.TransferOutcome?
local function wait(seconds, transfer)
  local task = assert(current)
  local limit = task.limit
  check(limit)
  last_id = last_id + 1
  if transfer then
    open_pool():start(last_id, transfer)
  end
  task.wake = math.min(system.seconds() + seconds, limit and limit.deadline or math.huge)
  task.grace = transfer and GRACE or 0
  if limit and limit.is_cleanup then
    task.grace = nil
  end
  waiting[last_id] = task
  local outcome = coroutine.yield()
  if not outcome then
    check(limit)
  end
  return outcome
end

---Lets the other tasks run.
---@param seconds number
function tasks.sleep(seconds)
  tasks.call(wait, seconds)
end

---@param transfer vlroute.Transfer
---@return vlroute.TransferOutcome
function tasks.transfer(transfer)
  return assert(tasks.call(wait, math.huge, transfer))
end

return tasks
