-- Runs seeded random histories of two projects, on a warehouse in memory and on DuckDB.
-- VLROUTE_HISTORIES and VLROUTE_DUCKDB_HISTORIES say how many to run, and VLROUTE_SEED where to start.
local Oracle = require("spec.lifecycle.oracle")
local Sandbox = require("spec.support.sandbox")
local Warehouse = require("spec.lifecycle.memory_engine")
local clock = require("vlroute.base.clock")
local duckdb = require("vlroute.engines.duckdb")
local json = require("vlroute.native.json")
local lfs = require("lfs")
local problems = require("vlroute.base.problems")
local projects = require("spec.support.projects")
local tables = require("vlroute.base.tables")
local vlroute = require("vlroute")

local Runner = {}

local STEPS = 10
local ROUTES = { "one", "two", "three" }

function Runner.pick(list)
  return list[math.random(#list)]
end
local pick = Runner.pick

-- Of the environment's last apply, if it is stored.
function Runner.revision(environment, options)
  for _, stored in ipairs(vlroute.environments(options).environments) do
    if stored.name == environment then
      return stored.revision
    end
  end
end

local Base = {}

function Base:write_route(project)
  self.box:write({ [project .. "/config.yaml"] = projects.config(project, self.oracle.routes[project]) })
end

-- A model's value has its own number as its last digit, and its parent's value before that.
function Base:write_model(model)
  local number = self.oracle.numbers[model.id]
  local parent = model.parent and model.parent:gsub("%.", "_store.s.")
    or model.id == self.reads_source and '"a_store"."raw"."source"'
  local query = parent and ("SELECT %s + 10 * v AS v FROM %s"):format(number, parent)
    or ("SELECT %s AS v"):format(number)
  local text = number and projects.model("s." .. model.name, query, "kind " .. model.kind) or ""
  self.box:write({ [("%s/models/%s.sql"):format(model.project, model.name)] = text })
end

-- Calls the API. One time in four, one of the statements that follow is made to fail.
function Base:call(name, options)
  self.countdown, self.has_failed = self.may_fail and math.random(4) == 1 and math.random(8) or -1, false
  options = tables.merge({ projects = { "a", "b" } }, options)
  table.insert(self.log, ("%s %s failing statement %d"):format(name, json.encode(options), self.countdown))
  options.env = tables.merge(self.box.env, { VLROUTE_NOW = clock.format(self.now) })
  options.on_warning = function() end
  local ok, result = pcall(vlroute[name], options)
  assert(ok or problems.is_failure(result), result)
  return ok and result or nil, not ok and tostring(result) or nil
end

local function edit(self)
  local model = pick(Oracle.MODELS)
  self.oracle.numbers[model.id] = not (model.is_optional and math.random(2) == 1) and math.random(3) or nil
  self:write_model(model)
end

local function move(self)
  local project = pick({ "a", "b" })
  self.oracle.routes[project] = pick(ROUTES)
  self:write_route(project)
end

local function swap(self)
  local routes = self.oracle.routes
  routes.a, routes.b = routes.b, routes.a
  self:write_route("a")
  self:write_route("b")
end

-- Before each step, the files may change.
function Base:each_step(step)
  self.may_fail = true
  for _ = 1, STEPS do
    for _ = 1, math.random(0, 2) do
      pick({ edit, edit, move, swap })(self)
    end
    table.insert(self.log, json.encode({ self.oracle.routes, self.oracle.numbers }))
    step()
  end
  vlroute.import(vlroute.export({ env = self.box.env }), { state = "copy", env = self.box.env })
end

-- A kind of history, which is yet to get its method `run`.
function Runner.kind()
  local kind = tables.merge(Base)
  kind.__index = kind
  return kind
end

-- Makes the history's chosen statement fail, by putting nonsense in its place.
local function failing(driver, history)
  return tables.merge(driver, {
    run = function(engine, steps, proceed)
      for _, step in ipairs(steps) do
        history.countdown = history.countdown - 1
        if history.countdown == 0 then
          step.statements, history.has_failed = { "NONSENSE" }, true
        end
      end
      return driver.run(engine, steps, proceed)
    end,
  })
end

local function on_duckdb(history)
  local box = history.box
  function history.contents()
    local selects = tables.map(box:views(), function(name)
      return ("SELECT '%s', v FROM %s"):format(name, name)
    end)
    local views = {}
    for _, row in ipairs(box:sql(table.concat(selects, " UNION ALL "))) do
      views[row[1]] = tonumber(row[2])
    end
    return views, #box:tables()
  end
  function history.set_source(value)
    local statements =
      "CREATE SCHEMA IF NOT EXISTS a_store.raw; CREATE OR REPLACE TABLE a_store.raw.source AS SELECT %d v"
    box:sql(statements:format(value), "a_store.duckdb")
  end
  return duckdb
end

local function in_memory(history)
  local warehouse = Warehouse.new()
  function history.contents()
    return warehouse:contents()
  end
  function history.set_source(value)
    warehouse:set_source(value)
  end
  return warehouse:driver(duckdb)
end

-- Runs a history in its sandbox, with `driver` in DuckDB's place. Gives nothing if it holds, and else how it went.
function Runner.play(history, seed, driver)
  package.loaded["vlroute.engines.duckdb"] = failing(driver, history)
  assert(lfs.chdir(history.box.path))
  local ok, fault = pcall(history.run, history)
  assert(lfs.chdir(Sandbox.ROOT))
  package.loaded["vlroute.engines.duckdb"] = duckdb
  if not ok then
    local cause = type(fault) == "table" and fault.message or fault
    return ("VLROUTE_SEED=%d\n%s\n%s"):format(seed, table.concat(history.log, "\n"), cause)
  end
end

-- Plays a history of two projects whose tables vlroute builds.
function Runner.fault(kind, seed, is_real)
  math.randomseed(seed)
  local box <close> = Sandbox.new()
  local history = setmetatable({ box = box, oracle = Oracle.new(), now = 1900000000, log = {} }, kind)
  for _, model in ipairs(Oracle.MODELS) do
    history:write_model(model)
  end
  history:write_route("a")
  history:write_route("b")
  return Runner.play(history, seed, (is_real and on_duckdb or in_memory)(history))
end

-- Within a describe: the specs that run histories of one kind.
function Runner.declare(kind)
  local it, first = require("busted").it, tonumber(os.getenv("VLROUTE_SEED")) or 1
  local function run(count, is_real)
    for seed = first, first - 1 + count do
      local fault = Runner.fault(kind, seed, is_real)
      assert(not fault, fault)
    end
  end
  it("on a warehouse in memory", function()
    run(tonumber(os.getenv("VLROUTE_HISTORIES")) or 100, false)
  end)
  it("on DuckDB", function()
    run(tonumber(os.getenv("VLROUTE_DUCKDB_HISTORIES")) or 4, true)
  end)
end

return Runner
