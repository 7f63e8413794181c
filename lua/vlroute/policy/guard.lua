-- Runs a user's policy code, and turns whatever goes wrong into an error with its file and line.
local problems = require("vlroute.problems")
local secrets = require("vlroute.secrets")

local guard = {}

local MOST_INSTRUCTIONS = 100000000

local running = false

---The innermost line of a policy file on the stack.
---@return vlroute.Origin?
local function current_line()
  for level = 2, 200 do
    local frame = debug.getinfo(level, "Sl")
    if not frame then
      return nil
    elseif frame.source:sub(1, 1) == "@" and frame.currentline > 0 then
      return { file = frame.source:sub(2), line = frame.currentline }
    end
  end
end

---@param fault any
---@return any
local function locate(fault)
  if problems.is_failure(fault) then
    return fault
  end
  local message = type(fault) == "string" and fault:gsub("^.-:%d+: ", "", 1) or "it raised a " .. type(fault)
  return { origin = current_line(), message = secrets.redact(message) }
end

local function stop()
  error("it ran for too long, and was stopped", 0)
end

---@param file string # to blame if no line can be
---@param describe fun(): string # what the code was asked, for the error
---@param code function
---@return any ...
function guard.call(file, describe, code, ...)
  local is_outermost = not running
  if is_outermost then
    running = true
    debug.sethook(stop, "", MOST_INSTRUCTIONS)
  end
  local ok, first, second, third = xpcall(code, locate, ...)
  if is_outermost then
    running = false
    debug.sethook()
  end
  if ok then
    return first, second, third
  elseif problems.is_failure(first) then
    error(first)
  end
  problems.raise({
    origin = first.origin or { file = file },
    message = ("%s: %s"):format(describe(), first.message or first),
  })
end

return guard
