-- The part of `doctor` that writes: it chooses the trials that the other checks leave possible, asks, and runs them.
local Choice = require("vlroute.applying.trials.choice")
local Recorder = require("vlroute.routing.recorder")
local Warehouse = require("vlroute.engines.warehouse")
local changing = require("vlroute.api.plans")
local gateways = require("vlroute.config.gateways")
local problems = require("vlroute.base.problems")
local run_trials = require("vlroute.applying.trials")
local tables = require("vlroute.base.tables")

---@param gateway string
---@param catalog string?
---@return string
local function key_of(gateway, catalog)
  return gateway .. "\0" .. (catalog or ""):lower()
end

---@param checks vlroute.Diagnosis[]
---@return table<string, true> # the gateways that did not connect, and by `key_of` the catalogs that cannot be had
local function failed_in(checks)
  return tables.set(tables.map(checks, function(check)
    if check.gateway and check.status ~= "ok" then
      return check.subject == "connection" and check.gateway or key_of(check.gateway, check.catalog)
    end
  end))
end

---@param choice vlroute.TrialChoice
---@param config vlroute.Config
---@param loaded vlroute.ResolvedModel[]
---@param views vlroute.Views
---@param failed table<string, true>
---@return vlroute.Problem[] # that would stop an apply too
local function choose(choice, config, loaded, views, failed)
  local report = problems.report()
  local recorder = Recorder.new(config, views, report)
  for _, model in ipairs(loaded) do
    if model.table and not (failed[model.gateway] and failed[model.publisher]) then
      report:attempt(function()
        gateways.require_usable(config.gateways[model.gateway])
        gateways.require_usable(config.gateways[model.publisher])
        choice:add_model(recorder:of_loaded(model))
      end)
    end
  end
  for name, gateway in tables.sorted(loaded[1] and {} or config.gateways) do
    if not failed[name] and (gateway.route or name == config.selected.value) then
      report:attempt(choice.add_gateway, choice, gateway)
    end
  end
  return report.errors
end

---@param config vlroute.Config
---@param trials vlroute.Trial[]
---@param failed table<string, true>
---@return vlroute.Diagnosis[] # why the other gateways have none
local function untried(config, trials, failed)
  local reasons = {}
  for key in pairs(failed) do
    reasons[key:match("^[^\0]*")] = "a check above failed"
  end
  local is_tried = tables.set(tables.map(trials, function(trial)
    return trial.schema.gateway
  end))
  return tables.map(tables.keys(config.gateways), function(name)
    local detail = reasons[name] or "an apply of this environment writes nothing through it"
    return not is_tried[name] and { subject = "write", gateway = name, status = "skipped", detail = detail } or nil
  end)
end

---@param options vlroute.Options
---@param config vlroute.Config
---@param checks vlroute.Diagnosis[] # those that only read, of which the models' is first
---@param loaded vlroute.ResolvedModel[]
---@param views vlroute.Views
---@return vlroute.Diagnosis[]
return function(options, config, checks, loaded, views)
  if checks[1].status ~= "ok" then
    return { { subject = "write", status = "skipped", detail = "without the models, it is not known where to write" } }
  end
  local choice, failed = Choice.new(config, options.environment), failed_in(checks)
  local faults = choose(choice, config, loaded, views, failed)
  if faults[1] then
    return { { subject = "write", status = "error", detail = faults[1].message, problems = faults } }
  end
  local trials = tables.filter(choice.trials, function(trial)
    return not failed[trial.schema.gateway] and not failed[key_of(trial.schema.gateway, trial.schema.catalog)]
  end)
  local scratch = tables.map(trials, function(trial)
    return { gateway = trial.schema.gateway, catalog = trial.schema.catalog, schema = trial.schema.schema }
  end)
  if scratch[1] then
    changing.confirm(options, { environment = options.environment, scratch = scratch })
  end
  local warehouse <close> = Warehouse.open(config, problems.report(), { on_progress = options.on_progress })
  return tables.join(untried(config, trials, failed), run_trials(trials, warehouse))
end
