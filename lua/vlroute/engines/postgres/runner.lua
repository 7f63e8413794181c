-- Runs steps on PostgreSQL in as few transactions as it can, so that readers see many views change at once.
local Session = require("vlroute.engines.postgres.session")
local blocks = require("vlroute.engines.postgres.blocks")
local problems = require("vlroute.base.problems")
local system = require("vlroute.native.system")
local tables = require("vlroute.base.tables")

---@class vlroute.PostgresRunner
---@field session vlroute.PostgresSession
---@field lock_timeout string
---@field proceed fun(step: vlroute.Step): boolean
---@field timeouts integer
---@field told table<vlroute.Step, true> # a step that is rolled back and run again is told of once
local Runner = {}
Runner.__index = Runner

local LOCK_TIMEOUT, DEADLOCK, OUT_OF_LOCKS, CANCELLED = "55P03", "40P01", "53200", "57014"

-- While a transaction waits for one view it keeps readers from all that it has changed. It gives way
-- before the second after which the server would end a deadlock, perhaps at a reader's cost.
local BRIEF_WAIT = "300ms"
local MOST_TIMEOUTS = 3

-- All sessions share one table of locks, of which a step takes up to six and most take two.
local MOST_STEPS = [[SELECT current_setting('max_locks_per_transaction')::int
  * (current_setting('max_connections')::int + current_setting('max_prepared_transactions')::int) / 6]]

local STEP_ENDS = "vlroute: a step ends"
local LARGEST_PIECE = 128 -- steps

local slice = tables.slice

---@param steps vlroute.Step[]
---@return boolean may_go_on
function Runner:tell(steps)
  local may_go_on = true
  for _, step in ipairs(steps) do
    may_go_on = (self.told[step] or self.proceed(step)) and may_go_on
    self.told[step] = true
  end
  return may_go_on
end

---Sends the steps in one piece, since a round trip for each statement would take far longer than they do.
---@param steps vlroute.Step[]
---@return vlroute.PostgresFault?
---@return integer finished # how many came before the fault
function Runner:send_piece(steps)
  local script, finished = {}, 0
  for _, step in ipairs(steps) do
    tables.extend(script, step.statements)
    script[#script + 1] = "SELECT " .. Session.literal(STEP_ENDS)
  end
  local _, fault = self.session:try(table.concat(script, "\n;\n"), {
    is_script = true,
    is_cancellable = true,
    on_rows = function(rows)
      if rows[1] and rows[1][1] == STEP_ENDS then
        finished = finished + 1
      end
    end,
  })
  return fault, finished
end

---Sends ever larger pieces, and stops between two if it is told to.
---@param steps vlroute.Step[]
---@return vlroute.PostgresFault?
---@return integer finished
function Runner:send(steps)
  local sent = 0
  while true do
    local piece = slice(steps, sent + 1, sent + math.min(sent + 1, LARGEST_PIECE))
    local fault, finished = self:send_piece(piece)
    sent = sent + finished
    if fault or sent >= #steps or not self:tell(piece) then
      return fault, sent
    end
  end
end

---A build's statements go one by one, so that the server refuses a query that holds a second statement.
---@param step vlroute.Step
---@return vlroute.PostgresFault?
function Runner:send_build(step)
  for _, statement in ipairs(step.statements) do
    local _, fault = self.session:try(statement, { is_cancellable = true })
    if fault then
      return fault
    end
  end
end

---Commits the steps that it finishes, or after a fault none.
---@param steps vlroute.Step[]
---@return vlroute.PostgresFault?
---@return integer finished
function Runner:transact(steps)
  local wait = steps[2] and BRIEF_WAIT or self.lock_timeout
  self.session:query("BEGIN; SET LOCAL lock_timeout = " .. Session.literal(wait), { is_script = true })
  local fault, finished
  if steps[1].is_build then
    fault, finished = self:send_build(steps[1]), 1
  else
    fault, finished = self:send(steps)
  end
  local _, ending = self.session:try(fault and "ROLLBACK" or "COMMIT")
  if ending and not self.session:is_alive() then
    problems.raise({ message = "the connection to PostgreSQL was lost: " .. Session.explain(fault or ending) })
  end
  return fault or ending, finished
end

---@param step vlroute.Step
---@param fault vlroute.PostgresFault
---@return boolean may_go_on
function Runner:fail(step, fault)
  step.error = Session.explain(fault)
  if fault.code == LOCK_TIMEOUT then
    step.error = ("another session's open transaction has used it for longer than lock_timeout, %s"):format(
      self.lock_timeout
    )
    self.timeouts = self.timeouts + 1
    if self.timeouts == MOST_TIMEOUTS then
      problems.raise({ message = ("not tried, after %d others met lock_timeout"):format(MOST_TIMEOUTS) })
    end
  end
  return self:tell({ step })
end

---@param steps vlroute.Step[]
---@return boolean may_go_on
function Runner:finish(steps)
  for _, step in ipairs(steps) do
    step.done = true
  end
  return self:tell(steps)
end

---Runs steps together. Around one that fails or must wait, those before and those after go together.
---@param steps vlroute.Step[]
---@return boolean may_go_on
function Runner:run(steps)
  if not steps[1] then
    return true
  end
  local fault, finished = self:transact(steps)
  if not fault then
    return self:finish(slice(steps, 1, finished)) and finished >= #steps
  elseif fault.code == CANCELLED and system.interrupted() then
    return false
  elseif not steps[2] then
    return self:fail(steps[1], fault)
  end
  if fault.code == OUT_OF_LOCKS or finished == #steps then -- no one step is to blame
    local half = #steps // 2
    return self:run(slice(steps, 1, half)) and self:run(slice(steps, half + 1, #steps))
  end
  local at = finished + 1
  if not self:run(slice(steps, 1, finished)) then
    return false
  end
  local may_go_on
  if fault.code == LOCK_TIMEOUT or fault.code == DEADLOCK then
    may_go_on = self:run({ steps[at] })
  else
    may_go_on = self:fail(steps[at], fault)
  end
  if not may_go_on then
    return false
  end
  return self:run(slice(steps, at + 1, #steps))
end

---@param session vlroute.PostgresSession
---@param lock_timeout string
---@param steps vlroute.Step[]
---@param proceed fun(step: vlroute.Step): boolean
return function(session, lock_timeout, steps, proceed)
  local self =
    setmetatable({ session = session, lock_timeout = lock_timeout, proceed = proceed, timeouts = 0, told = {} }, Runner)
  local size = 1
  if not steps[1].is_build then
    size = assert(math.tointeger(tonumber(session:query(MOST_STEPS)[1][1])))
  end
  for first = 1, #steps, size do
    if not self:run(slice(steps, first, first + size - 1)) then
      return
    end
  end
  local sweep = ("SET LOCAL lock_timeout = '%s';\n%s"):format(BRIEF_WAIT, blocks.drop_retired())
  session:try(sweep, { is_script = true })
end
