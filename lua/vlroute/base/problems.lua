-- Errors and warnings for users: a place, a cause and a remedy.
local problems = {}

---@class vlroute.Origin
---@field file string # or the variable or flag that a setting came from
---@field line integer?

---@class vlroute.Problem
---@field message string
---@field origin vlroute.Origin?
---@field notes string[]? # the sides of a conflict, or the items of a list
---@field help string?
---@field code string? # a warehouse's own name for the error
---@field severity ("error"|"warning")?

---What is raised for a user's error. Any other error is a fault in code.
---@class vlroute.Failure
---@field problems vlroute.Problem[]
local Failure = {}

local MOST_NOTES, MOST_NAMED = 20, 3

---@class vlroute.Recurrence
---@field cause string # the same for problems that one edit would cure
---@field subjects string[] # such as models' names; the problem's message speaks of the first
---@field seen table<string, true>

---@type table<vlroute.Problem, vlroute.Recurrence>
local recurrences = setmetatable({}, { __mode = "k" })

---Says that a problem may come again for other models. A report then tells of it once, with a count.
---@param problem vlroute.Problem # without notes
---@param cause string
---@param subject string
---@return vlroute.Problem
function problems.recurring(problem, cause, subject)
  local place = problem.origin and problems.place(problem.origin) or ""
  recurrences[problem] = { cause = place .. "\0" .. cause, subjects = { subject }, seen = { [subject] = true } }
  return problem
end

---@param first vlroute.Problem
---@param subjects string[]
local function add_subjects(first, subjects)
  local recurrence = recurrences[first]
  local all = recurrence.subjects
  for _, subject in ipairs(subjects) do
    all[#all + 1], recurrence.seen[subject] = not recurrence.seen[subject] and subject or nil, true
  end
  local named = table.concat(all, ", ", 2, math.min(#all, MOST_NAMED + 1)) .. (all[MOST_NAMED + 2] and ", ..." or "")
  first.notes = all[2] and { ("and for %d more: %s"):format(#all - 1, named) }
end

---@param origin vlroute.Origin
---@return string
function problems.place(origin)
  return origin.line and ("%s:%d"):format(origin.file, origin.line) or origin.file
end

---The line on which a position in some text falls.
---@param text string
---@param position integer
---@return integer
function problems.line_at(text, position)
  return select(2, text:sub(1, position - 1):gsub("\n", "")) + 1
end

---@param problem vlroute.Problem
---@return string
function problems.format(problem)
  local place = problem.origin and problems.place(problem.origin) .. ": " or ""
  local lines = { ("%s: %s%s"):format(problem.severity or "error", place, problem.message) }
  local notes = problem.notes or {}
  for i = 1, math.min(#notes, MOST_NOTES) do
    lines[#lines + 1] = "  " .. notes[i]:gsub("\n", "\n  ")
  end
  if #notes > MOST_NOTES then
    lines[#lines + 1] = ("  and %d more"):format(#notes - MOST_NOTES)
  end
  if problem.help then
    lines[#lines + 1] = "help: " .. problem.help
  end
  return table.concat(lines, "\n")
end

---@return string
function Failure:__tostring()
  local texts = {}
  for i, problem in ipairs(self.problems) do
    texts[i] = problems.format(problem)
  end
  return table.concat(texts, "\n")
end

---@param value any
---@return boolean
function problems.is_failure(value)
  return getmetatable(value) == Failure
end

---@param problem vlroute.Problem
---@return any # it never returns, so it can end an `or`
function problems.raise(problem)
  problem.severity = "error"
  error(setmetatable({ problems = { problem } }, Failure))
end

---A message handler for xpcall, which gives a fault in code its traceback, once.
---@param value any
---@return any
function problems.trace(value)
  if type(value) == "string" and not value:find("\nstack traceback:", 1, true) then
    return debug.traceback(value, 2)
  end
  return value
end

---Calls `work`, and catches a user's error. A fault in code goes on.
---@generic T
---@param work fun(...): T?
---@return T # nil if it raised, so look at `first` before using it
---@return vlroute.Problem? first
---@return vlroute.Problem[]? all
function problems.try(work, ...)
  local ok, result = xpcall(work, problems.trace, ...)
  if ok then
    return result
  elseif not problems.is_failure(result) then
    error(result, 0)
  end
  local raised = (result --[[@as vlroute.Failure]]).problems
  return nil, raised[1], raised
end

---Gathers problems, so that one run can tell of them all.
---@class vlroute.Report
---@field errors vlroute.Problem[]
---@field warnings vlroute.Problem[]
---@field private seen table<string, vlroute.Problem>
---@field private on_warning (fun(problem: vlroute.Problem)|false)?
---@field private told integer # how many of the warnings it has had
local Report = {}
Report.__index = Report

---@param on_warning (fun(problem: vlroute.Problem)|false)?
---@return vlroute.Report
function problems.report(on_warning)
  return setmetatable({ errors = {}, warnings = {}, seen = {}, on_warning = on_warning, told = 0 }, Report)
end

---Adds a problem, as an error unless it says otherwise. A repeat is dropped.
---@param problem vlroute.Problem
function Report:add(problem)
  problem.severity = problem.severity or "error"
  local recurrence = recurrences[problem]
  local key = recurrence and recurrence.cause or problems.format(problem)
  if not self.seen[key] then
    self.seen[key] = problem
    table.insert(problem.severity == "error" and self.errors or self.warnings, problem)
  elseif recurrence then
    add_subjects(self.seen[key], recurrence.subjects)
  end
end

---@param found vlroute.Problem[]
function Report:add_all(found)
  for _, problem in ipairs(found) do
    self:add(problem)
  end
end

---@param problem vlroute.Problem
function Report:warn(problem)
  problem.severity = "warning"
  self:add(problem)
end

---Calls `work`, and takes in the problems that it raises.
---@generic T
---@param work fun(...): T?
---@return T? # nil if it raised
function Report:attempt(work, ...)
  local result, _, raised = problems.try(work, ...)
  if raised then
    self:add_all(raised)
  end
  return result
end

---Passes on the new warnings, then raises the errors, if there are any.
---@return any
function Report:raise()
  while self.on_warning and self.told < #self.warnings do
    self.told = self.told + 1
    self.on_warning(self.warnings[self.told])
  end
  if #self.errors > 0 then
    error(setmetatable({ problems = self.errors }, Failure))
  end
end

return problems
