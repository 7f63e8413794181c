-- Runs a user's policy code on a budget, and turns whatever goes wrong into an error with its file and line.
local native = require("vlroute.native.guard")
local problems = require("vlroute.base.problems")
local secrets = require("vlroute.base.secrets")
local strings = require("vlroute.policy.strings")
local tables = require("vlroute.base.tables")

local guard = {}

---@class vlroute.Fault: vlroute.Problem
---@field is_stop boolean # the budget ran out
---@field context string? # what the code was asked

local MOST_STEPS, MOST_SECONDS, MOST_BYTES = 100000000, 10, 256 << 20 -- in one call
local MOST_KEPT_BYTES = 1 << 30 -- from call to call
local LONGEST_MESSAGE, DEEPEST_FRAME = 2000, 200

local STOPS = {
  steps = { message = "it ran for too long, and was stopped", help = "look for a loop or a pattern that never ends" },
  memory = { message = "it took too much memory, and was stopped", help = "look for a table or string that only grows" },
}
local WITHHELD = tables.words("io os load loadfile dofile print debug package coroutine collectgarbage random dump")

local string_metatable = debug.getmetatable("")
local idle ---@type thread? # left by the last call that ended well
local kept_bytes = 0

---The number of the call that is running, if one is. Calls within it share its budget.
---@type integer?
guard.running = nil
local calls = 0

---The innermost line of a user's file on a stack.
---@param thread thread
---@return vlroute.Origin?
local function last_line(thread)
  for level = 0, DEEPEST_FRAME do
    local frame = debug.getinfo(thread, level, "Sl")
    if not frame then
      return nil
    elseif frame.source:sub(1, 1) == "@" and frame.currentline > 0 then
      return { file = frame.source:sub(2), line = frame.currentline }
    end
  end
end

---What an error says, without its place. It runs none of the policy's code.
---@param fault any
---@return vlroute.Problem
local function cause_of(fault)
  local text = type(fault) == "table" and rawget(fault, "message") or fault
  if type(text) ~= "string" and type(text) ~= "number" then
    return { message = ("it raised a %s value"):format(type(fault)) }
  end
  text = secrets.redact(tostring(text)):sub(1, LONGEST_MESSAGE)
  text = text:match("^[^\n]-%.lua:%d+: (.*)") or text:match("^vlroute[%w._]*:%d+: (.*)") or text
  return {
    message = text,
    help = WITHHELD[text:match("nil value %(%l+ '(%l+)'%)")]
      and "a policy only returns values: it reads with ctx.read and ctx.env, and shows you a value with ctx.log",
  }
end

---@return integer
local function memory_allowed()
  if kept_bytes > MOST_KEPT_BYTES - MOST_BYTES then
    -- What was collected between calls has not been counted off.
    collectgarbage()
    kept_bytes = math.min(kept_bytes, math.floor(collectgarbage("count") * 1024))
  end
  return math.max(0, math.min(MOST_BYTES, MOST_KEPT_BYTES - kept_bytes))
end

---Calls `code`. Within another call, a fault is left for that one to report.
---@param code function
---@return vlroute.Fault? fault
---@return any first
---@return any second
---@return any third
function guard.call(code, ...)
  if guard.running then
    return nil, code(...)
  end
  local thread = idle or coroutine.create(code)
  local bytes = memory_allowed()
  local methods = string_metatable.__index
  idle = nil
  calls = calls + 1
  guard.running, string_metatable.__index = calls, strings.library
  local outcome, growth, first, second, third = native.run(thread, MOST_STEPS, bytes, MOST_SECONDS, code, ...)
  guard.running, string_metatable.__index = nil, methods
  if outcome == "done" then
    idle = thread
    kept_bytes = math.max(0, kept_bytes + growth)
    return nil, first, second, third
  elseif outcome == "error" and problems.is_failure(first) then
    error(first)
  end
  return tables.merge(
    STOPS[outcome] or cause_of(first),
    { origin = last_line(thread), is_stop = STOPS[outcome] ~= nil }
  )
end

---Raises a fault that `call` gave.
---@param fault vlroute.Fault
---@param origin vlroute.Origin # to blame if no line can be
function guard.raise(fault, origin)
  problems.raise({
    origin = fault.origin or origin,
    message = fault.context .. ": " .. fault.message,
    help = fault.help,
  })
end

return guard
