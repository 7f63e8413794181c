-- Runs the trials of `doctor --write`, and removes all that they made, however they end.
local STEPS = require("vlroute.applying.trials.steps")
local Scratch = require("vlroute.applying.trials.scratch")
local problems = require("vlroute.base.problems")
local secrets = require("vlroute.base.secrets")
local system = require("vlroute.native.system")
local tables = require("vlroute.base.tables")

---@param trial vlroute.Trial
---@param step string
---@param outcome vlroute.Outcome?
---@param fault vlroute.Problem?
---@return vlroute.Diagnosis?
local function diagnosis(trial, step, outcome, fault)
  local gateway, catalog = trial.schema.gateway, trial.schema.catalog
  local about = { subject = "write", step = step, gateway = gateway, catalog = catalog }
  if fault then
    local cause = secrets.redact(fault.message)
    local needs = fault.privilege and "the connection needs " .. fault.privilege
    local message = ("gateway %q failed the step `%s`: %s"):format(gateway, step, cause)
    local help = needs and fault.help and needs .. "; " .. fault.help or needs or fault.help
    return tables.merge(about, {
      status = "error",
      detail = needs or cause,
      privilege = fault.privilege,
      problems = { { severity = "error", message = message, notes = fault.notes, help = help } },
    })
  elseif outcome and outcome.help then
    about.problems = { { severity = "warning", message = outcome.detail, help = outcome.help } }
  end
  return outcome and tables.merge(about, { status = outcome.status or "ok", detail = outcome.detail })
end

---@param attempt vlroute.Attempt
---@param checks vlroute.Diagnosis[] # gets one for each step
---@param advance fun()
local function try_steps(attempt, checks, advance)
  local failed
  for _, step in ipairs(STEPS[attempt.trial.makes]) do
    if system.interrupted() then
      return
    end
    local outcome, fault
    if failed then
      outcome = { status = "skipped", detail = ("it needs the step `%s`"):format(failed) }
    else
      outcome, fault = problems.try(step.run, attempt)
      failed = fault and step.is_vital and step.name or nil
    end
    if not (fault and system.interrupted()) then
      checks[#checks + 1] = diagnosis(attempt.trial, step.name, outcome, fault)
    end
    advance()
  end
end

---A view goes before its table, and a catalog with the first trial that needed it.
---@param attempts vlroute.Attempt[]
---@param checks vlroute.Diagnosis[]
local function clear(attempts, checks)
  for i = #attempts, 1, -1 do
    local scratch = attempts[i].scratch
    local had_work, fault = problems.try(scratch.clear, scratch)
    local outcome = had_work and { detail = "nothing is left" } or nil
    checks[#checks + 1] = diagnosis(attempts[i].trial, "drop", outcome, fault)
  end
end

---@param trials vlroute.Trial[]
---@param warehouse vlroute.Warehouse # open for writing
---@return vlroute.Diagnosis[]
return function(trials, warehouse)
  local checks, attempts, attempt_of, own_schemas, total = {}, {}, {}, {}, 0
  for _, trial in ipairs(trials) do
    own_schemas[trial.schema.schema:lower()], total = true, total + #STEPS[trial.makes]
  end
  local advance = warehouse:phase("trying", total)
  system.catch_interrupts(true)
  local is_sound, fault = xpcall(function()
    for i, trial in ipairs(trials) do
      local scratch = Scratch.new(warehouse, trial.schema)
      attempts[i] = { trial = trial, scratch = scratch, engine = scratch.engine, warehouse = warehouse }
      attempts[i].own_schemas, attempts[i].built, attempt_of[trial] =
        own_schemas, attempt_of[trial.builder], attempts[i]
      try_steps(attempts[i], checks, advance)
    end
  end, problems.trace)
  clear(attempts, checks)
  if not is_sound then
    error(fault, 0)
  elseif system.interrupted() then
    local problem = { severity = "error", message = "interrupted" }
    table.insert(checks, { subject = "write", status = "error", detail = problem.message, problems = { problem } })
  end
  return checks
end
