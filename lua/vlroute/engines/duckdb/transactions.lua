-- Runs steps in DuckDB's transactions, so that one which fails takes no other with it.
local instance = require("vlroute.engines.duckdb.instance")
local tables = require("vlroute.base.tables")

local transactions = {}

local MOST_AT_ONCE = 128

---Steps that go as one query cost a sixth less. A user's SQL goes alone, lest a quote left open run on into the next.
---@param steps vlroute.Step[]
---@param first integer
---@param last integer # the furthest that it may reach
---@return integer last
local function batch_end(steps, first, last)
  for i = first, last do
    if steps[i].has_users_sql then
      return math.max(first, i - 1)
    end
  end
  return last
end

---@param steps vlroute.Step[]
---@param first integer
---@param last integer
---@return string? fault
local function execute(steps, first, last)
  local statements = {}
  for i = first, last do
    tables.extend(statements, steps[i].statements)
  end
  for _, query in ipairs(first < last and { table.concat(statements, ";\n") } or statements) do
    local _, fault = instance.try(query)
    if fault then
      return fault
    end
  end
end

---@return boolean
local function always()
  return true
end

local transact_all

---Runs steps in one transaction, up to `last` or a failure. Its batches start with one step and double,
---so the transactions that follow a failed batch close in on the step that is to blame.
---@param steps vlroute.Step[]
---@param first integer
---@param last integer
---@param proceed fun(step: vlroute.Step): boolean
---@return integer? next # nil if no more are to be run
local function transact(steps, first, last, proceed)
  local at, may_go_on = first, true
  instance.query("BEGIN")
  while at <= last and may_go_on do
    local stop = batch_end(steps, at, math.min(last, at + math.min(at - first, MOST_AT_ONCE - 1)))
    local fault = execute(steps, at, stop)
    if fault then
      -- After an error COMMIT would report success and keep nothing, so what came before is done again.
      instance.try("ROLLBACK")
      transact_all(steps, first, at - 1, always)
      if stop > at then
        return at
      end
      steps[at].error = fault
      return proceed(steps[at]) and at + 1 or nil
    end
    for i = at, stop do
      may_go_on = proceed(steps[i]) and may_go_on
    end
    at = stop + 1
  end
  local _, fault = instance.try("COMMIT")
  for i = first, at - 1 do
    steps[i].done, steps[i].error = not fault or nil, fault
  end
  return may_go_on and at or nil
end

---Runs steps in one transaction, and in another after each failure.
---@param steps vlroute.Step[]
---@param first integer
---@param last integer
---@param proceed fun(step: vlroute.Step): boolean
---@return boolean may_go_on
function transact_all(steps, first, last, proceed)
  local at = first ---@type integer?
  while at and at <= last do
    at = transact(steps, at, last, proceed)
  end
  return at ~= nil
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

---Runs steps that change only the catalog in as few transactions as their failures allow.
---@param steps vlroute.Step[]
---@param proceed fun(step: vlroute.Step): boolean
---@return boolean may_go_on
function transactions.together(steps, proceed)
  local _ <close> = instance.on_one_thread()
  return transact_all(steps, 1, #steps, proceed)
end

return transactions
