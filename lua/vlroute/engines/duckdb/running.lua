-- Runs steps catalog by catalog, each with what it reads attached.
local instance = require("vlroute.engines.duckdb.instance")
local problems = require("vlroute.base.problems")
local run_in_lanes = require("vlroute.engines.duckdb.lanes")
local tables = require("vlroute.base.tables")
local transactions = require("vlroute.engines.duckdb.transactions")

local running = {}

---Attaches what steps need whose objects are in one catalog.
---@param engine vlroute.DuckDBEngine
---@param steps vlroute.Step[]
local function attach_for(engine, steps)
  local reads = {}
  for _, step in ipairs(steps) do
    tables.extend(reads, step.reads or {})
  end
  if steps[1].is_build or reads[1] then
    engine:attach_all(reads)
  end
  engine:attach(steps[1].object)
end

---@param engine vlroute.DuckDBEngine
---@param steps vlroute.Step[] # whose objects are in one catalog
---@param proceed fun(step: vlroute.Step): boolean
---@return boolean may_go_on
local function run_in_catalog(engine, steps, proceed)
  local object, is_build = steps[1].object, steps[1].is_build
  attach_for(engine, steps)
  if not is_build then
    return transactions.together(steps, proceed)
  end
  -- A query's bare names and macros are those of its own catalog.
  instance.query(("USE %s.main"):format(engine:quote(object.catalog)))
  local may_go_on = transactions.apart(steps, proceed)
  instance.query("USE memory")
  return may_go_on
end

---@param steps vlroute.Step[]
---@return vlroute.Step[][]
local function by_catalog(steps)
  return tables.group(steps, function(step)
    return step.object.site .. "\0" .. step.object.catalog
  end)
end

---Each catalog's views share a transaction, so its readers see them all change at once.
---@param engine vlroute.DuckDBEngine
---@param steps vlroute.Step[]
---@param proceed fun(step: vlroute.Step): boolean
function running.run(engine, steps, proceed)
  for _, group in ipairs(by_catalog(steps)) do
    if not run_in_catalog(engine, group, proceed) then
      return
    end
  end
end

---A build uses all cores by itself, and a user's SQL may count on what ran before it on its connection.
---@param step vlroute.Step
---@return boolean?
local function must_run_alone(step)
  return step.is_build or step.has_users_sql
end

---Gives each catalog a connection, if that can make no difference but in speed.
---@param batches vlroute.Batch[]
---@param proceed fun(step: vlroute.Step): boolean
function running.side_by_side(batches, proceed)
  local groups, engines = {}, {}
  for _, batch in ipairs(batches) do
    local is_plain = batch.engine.run == running.run and not tables.filter(batch.steps, must_run_alone)[1]
    for _, group in ipairs(is_plain and by_catalog(batch.steps) or {}) do
      groups[#groups + 1], engines[group] = group, batch.engine
    end
  end
  local are_attached = groups[2]
    and problems.try(instance.holds_all, function()
      for _, group in ipairs(groups) do
        attach_for(engines[group], group)
      end
    end)
  if are_attached and instance.connections() > 1 then
    run_in_lanes(groups, proceed)
  end
end

return running
