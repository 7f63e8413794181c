-- Runs several catalogs' transactions side by side, each on a connection of its own.
local instance = require("vlroute.engines.duckdb.instance")
local tables = require("vlroute.base.tables")

local MOST_AT_ONCE = 128 -- steps in one query

---One catalog's transaction, beside others.
---@class vlroute.Lane
---@field steps vlroute.Step[]
---@field sent integer # how many of them have been run
---@field has_failed boolean?

---@param steps vlroute.Step[]
---@return string
local function as_query(steps)
  local statements = {}
  for _, step in ipairs(steps) do
    tables.extend(statements, step.statements)
  end
  return table.concat(statements, ";\n")
end

---@param lanes vlroute.Lane[]
---@param proceed fun(step: vlroute.Step): boolean
---@return boolean? may_go_on # nil if there was nothing left to send
local function send_batches(lanes, proceed)
  local may_go_on, batches = nil, {}
  local answers = instance.try_each(tables.map(lanes, function(lane)
    local batch = lane.has_failed and {} or tables.slice(lane.steps, lane.sent + 1, lane.sent + MOST_AT_ONCE)
    table.insert(batches, batch)
    return batch[1] ~= nil and as_query(batch)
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
---step, so that transactions.lua can find the cause.
---@param groups vlroute.Step[][]
---@param proceed fun(step: vlroute.Step): boolean
return function(groups, proceed)
  local _ <close> = instance.on_one_thread()
  local width = instance.connections()
  for first = 1, #groups, width do
    if not transact_each(tables.slice(groups, first, first + width - 1), proceed) then
      return
    end
  end
end
