-- Makes a user's hook safe to call: its inputs are read-only, its answer is plain data, and its faults are errors.
local guard = require("vlroute.policy.guard")
local json = require("vlroute.native.json")
local problems = require("vlroute.base.problems")
local readonly = require("vlroute.policy.readonly")

local protect = {}

local LONGEST_VALUE = 300 -- bytes

---Waiting for each of thousands of models to run away would take hours, so a hook that was stopped is not asked again.
---@type table<function, vlroute.Problem> # by hook, since one is wrapped anew for each gateway
local stops = setmetatable({}, { __mode = "k" })

---The name of the model, template or node that a hook is asked about.
---@param subject table
---@return string
function protect.describe(subject)
  local named = type(subject.model) == "table" and subject.model or subject
  local name = named.schema and named.name and named.schema .. "." .. named.name or named.name
  return named.unique_id or name or named.path or "a model"
end

---@param value any # that a hook returned
---@return string
function protect.show(value)
  return require("vlroute.policy.literal")(value, LONGEST_VALUE)
end

---@param origin any
---@return vlroute.Origin?
local function as_origin(origin)
  if type(origin) == "table" and type(origin.file) == "string" then
    return { file = origin.file, line = math.type(origin.line) == "integer" and origin.line or nil }
  end
end

---Runs within the guard, since even reading an answer may run the policy's metamethods.
---@param hook function
---@param subject table
---@param ctx table
---@param inherited function
---@return any value
---@return string? reason
---@return vlroute.Origin? origin
local function ask(hook, subject, ctx, inherited)
  local value, reason, origin = hook(subject, ctx, inherited)
  if type(value) == "table" then
    value = readonly.copy(value)
    if not pcall(json.encode, value) then
      local message = "it returned %s, which should hold only strings, numbers, booleans, lists and tables by name"
      error(message:format(protect.show(value)), 0)
    end
  end
  return value, type(reason) == "string" and reason or nil, origin and as_origin(origin)
end

---@param beneath vlroute.Hook
---@return vlroute.Hook
local function as_inherited(beneath)
  return function(subject, ctx)
    if type(subject) ~= "table" or type(ctx) ~= "table" then
      error("inherited takes the hook's own first two arguments", 2)
    end
    local value, reason, origin = beneath(readonly.unwrap(subject), readonly.unwrap(ctx))
    return readonly.copy(value), reason, origin and { file = origin.file, line = origin.line }
  end
end

---@param fault vlroute.Fault
---@param name string # the hook's
---@param subject table
---@param where vlroute.Origin
---@return vlroute.Problem
local function failure(fault, name, subject, where)
  local context = fault.context or ("the hook %s failed for %s"):format(name, protect.describe(subject))
  local problem = { origin = fault.origin or where, message = context .. ": " .. fault.message, help = fault.help }
  return problems.recurring(problem, name, protect.describe(subject))
end

---@param policies vlroute.Policies # is told whom to blame for the answer
---@param hook function
---@param name string
---@param where vlroute.Origin
---@param beneath vlroute.Hook
---@return vlroute.Hook
function protect.hook(policies, hook, name, where, beneath)
  local inherited, view = as_inherited(beneath), readonly.view
  return function(subject, ctx)
    if stops[hook] then
      problems.raise(stops[hook])
    end
    local fault, value, reason, origin = guard.call(ask, hook, view(subject), view(ctx), inherited)
    if fault then
      local problem = failure(fault, name, subject, where)
      stops[hook] = fault.is_stop and problem or nil
      problems.raise(problem)
    elseif value ~= nil then
      policies.blame, policies.returned[subject] = where, { hook = name, value = value }
      return value, reason, origin or where
    end
    return nil, reason
  end
end

return protect
