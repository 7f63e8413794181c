-- Runs steps in DuckDB's transactions, so that one which fails takes no other with it.
local instance = require("vlroute.engines.duckdb.instance")

local transactions = {}

---@param step vlroute.Step
---@return boolean
local function execute(step)
  for _, statement in ipairs(step.statements) do
    step.error = select(2, instance.try(statement))
    if step.error then
      return false
    end
  end
  return true
end

---@return boolean
local function always()
  return true
end

---Runs steps in one transaction, up to `last` or one that fails.
---@param steps vlroute.Step[]
---@param first integer
---@param last integer
---@param proceed fun(step: vlroute.Step): boolean
---@return integer? next # nil if no more are to be run
local function transact(steps, first, last, proceed)
  local may_go_on = true
  instance.query("BEGIN")
  for i = first, last do
    if not execute(steps[i]) then
      -- After an error COMMIT would report success and keep nothing, so what came before is done again.
      instance.try("ROLLBACK")
      transact(steps, first, i - 1, always)
      return proceed(steps[i]) and i + 1 or nil
    elseif not proceed(steps[i]) then
      may_go_on, last = false, i
      break
    end
  end
  local _, fault = instance.try("COMMIT")
  for i = first, last do
    steps[i].done, steps[i].error = not fault or nil, fault
  end
  return may_go_on and last + 1 or nil
end

---Gives each step a transaction of its own.
---@param steps vlroute.Step[]
---@param proceed fun(step: vlroute.Step): boolean
---@return boolean may_go_on
function transactions.apart(steps, proceed)
  for i = 1, #steps do
    if not transact(steps, i, i, proceed) then
      return false
    end
  end
  return true
end

---Runs steps that change only the catalog in one transaction, and in another after each that fails.
---@param steps vlroute.Step[]
---@param proceed fun(step: vlroute.Step): boolean
---@return boolean may_go_on
function transactions.together(steps, proceed)
  local _ <close> = instance.on_one_thread()
  local at = 1 ---@type integer?
  while at and at <= #steps do
    at = transact(steps, at, #steps, proceed)
  end
  return at ~= nil
end

return transactions
