-- What engines over HTTP share. Such an engine says how to execute one statement and how to cancel it;
-- this runs `concurrent_tasks` of them at once, and cancels one that is interrupted, late or lost.
local json = require("vlroute.native.json")
local problems = require("vlroute.base.problems")
local secrets = require("vlroute.base.secrets")
local tasks = require("vlroute.engines.http.tasks")

---One execution of a statement.
---@class vlroute.Execution
---@field step vlroute.Step? # nil for a query
---@field handle any # the engine keeps here what `cancel` needs, for as long as there is something to cancel

---@class vlroute.HttpEngine: vlroute.Engine
---@field execute fun(self, sql: string, execution: vlroute.Execution): vlroute.Rows # raises a problem if it fails
---@field cancel fun(self, handle: any)
local HttpEngine = {}

---Statements in flight, unless the connection has `concurrent_tasks`.
HttpEngine.default_tasks = 4

---Seconds for any statement but a build, which may take as long as the warehouse allows.
HttpEngine.statement_timeout = 900

local CANCEL_TIMEOUT, MOST_TASKS = 3, 256

---@return integer
function HttpEngine:width()
  local width = math.tointeger(tonumber(self.settings.concurrent_tasks or self.default_tasks))
  if not width or width < 1 then
    return problems.raise({
      origin = self.gateway.origin,
      message = ("concurrent_tasks of gateway %q must be a whole number, 1 or more"):format(self.gateway.name),
    })
  end
  return math.min(width, MOST_TASKS)
end

---Turns decoded JSON rows, in place, into what `query` gives: text, or false for NULL.
---@param rows any[][]
---@return vlroute.Rows
function HttpEngine:as_text(rows)
  for _, row in ipairs(rows) do
    for i, value in ipairs(row) do
      if value == json.null then
        row[i] = false
      elseif type(value) ~= "string" then
        row[i] = json.encode(value)
      end
    end
  end
  return rows
end

---@param sql string
---@param step vlroute.Step?
---@return vlroute.Rows
function HttpEngine:supervise(sql, step)
  local execution = { step = step }
  local seconds = step and step.is_build and math.huge or self.statement_timeout
  local ok, result = tasks.attempt({ seconds = seconds }, self.execute, self, sql, execution)
  if ok then
    return result
  elseif execution.handle then
    tasks.attempt({ seconds = CANCEL_TIMEOUT, is_cleanup = true }, self.cancel, self, execution.handle)
  end
  for _, problem in ipairs(problems.is_failure(result) and result.problems or {}) do
    problem.message = secrets.redact(problem.message)
  end
  error(result, 0)
end

---@param sql string
---@return vlroute.Rows
function HttpEngine:query(sql)
  return tasks.call(self.supervise, self, sql)
end

---Runs several queries at once.
---@param statements string[]
---@return vlroute.Rows[]
function HttpEngine:queries(statements)
  local results = {}
  tasks.each(statements, self:width(), function(sql, i)
    results[i] = self:supervise(sql)
  end)
  return results
end

---@param step vlroute.Step
function HttpEngine:run_step(step)
  for _, sql in ipairs(step.statements) do
    self:supervise(sql, step)
  end
  step.done = true
end

---An outage ends the run, and is raised: each later step would only wait through the same retries.
---@param steps vlroute.Step[]
---@param proceed fun(step: vlroute.Step): boolean
function HttpEngine:run(steps, proceed)
  tasks.each(steps, self:width(), function(step)
    local _, problem = problems.try(self.run_step, self, step)
    if problem and problem.is_interruption then
      return false
    end
    step.error = problem and problem.message .. (problem.help and "; " .. problem.help or "")
    local may_go_on = proceed(step)
    if problem and problem.is_outage then
      problems.raise({ message = step.error, origin = problem.origin })
    end
    return may_go_on
  end)
end

function HttpEngine:close()
  tasks.disconnect()
end

return HttpEngine
