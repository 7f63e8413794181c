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
---@return string[]
local function statements_of(steps, first, last)
  local statements = {}
  for i = first, last do
    tables.extend(statements, steps[i].statements)
  end
  return statements
end

---@param steps vlroute.Step[]
---@param first integer
---@param last integer
---@return string? fault
local function execute(steps, first, last)
  local statements = statements_of(steps, first, last)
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

---One catalog's transaction, beside others.
---@class vlroute.Lane
---@field steps vlroute.Step[]
---@field sent integer # how many of them have been run
---@field has_failed boolean?

---@param lanes vlroute.Lane[]
---@param proceed fun(step: vlroute.Step): boolean
---@return boolean? may_go_on # nil if there was nothing left to send
local function send_batches(lanes, proceed)
  local may_go_on, batches = nil, {}
  local answers = instance.try_each(tables.map(lanes, function(lane)
    local batch = lane.has_failed and {} or tables.slice(lane.steps, lane.sent + 1, lane.sent + MOST_AT_ONCE)
    table.insert(batches, batch)
    return batch[1] ~= nil and table.concat(statements_of(batch, 1, #batch), ";\n")
  end))
  for i, lane in ipairs(lanes) do
    lane.has_failed = lane.has_failed or batches[i][1] and not answers[i]
    for _, step in ipairs(answers[i] and batches[i] or {}) do
      lane.sent, may_go_on = lane.sent + 1, proceed(step) and may_go_on ~= false
    end
  end
  return may_go_on
end

---@param groups vlroute.Step[][] # no more than there are connections
---@param proceed fun(step: vlroute.Step): boolean
---@return boolean may_go_on
local function transact_each(groups, proceed)
  local lanes = tables.map(groups, function(steps)
    return { steps = steps, sent = 0 }
  end)
  instance.try_each(tables.map(lanes, function()
    return "BEGIN"
  end))
  local may_go_on
  repeat
    may_go_on = send_batches(lanes, proceed)
  until not may_go_on
  local has_ended = instance.try_each(tables.map(lanes, function(lane)
    return lane.has_failed and "ROLLBACK" or "COMMIT"
  end))
  for i, lane in ipairs(lanes) do
    for k = 1, has_ended[i] and not lane.has_failed and lane.sent or 0 do
      lane.steps[k].done = true
    end
  end
  return may_go_on ~= false
end

---Runs each group in a transaction of its own, several at a time. One with a failure keeps nothing and blames no
---step, so that `together` can find the cause.
---@param groups vlroute.Step[][]
---@param proceed fun(step: vlroute.Step): boolean
function transactions.side_by_side(groups, proceed)
  local _ <close> = instance.on_one_thread()
  local width = instance.connections()
  for first = 1, #groups, width do
    if not transact_each(tables.slice(groups, first, first + width - 1), proceed) then
      return
    end
  end
end

return transactions
