-- Random histories, each held against the oracle after every step.
-- VLROUTE_HISTORIES and VLROUTE_DUCKDB_HISTORIES say how many to run, and VLROUTE_SEED where to start.
local Oracle = require("spec.lifecycle.oracle")
local Sandbox = require("spec.support.sandbox")
local Warehouse = require("spec.lifecycle.memory_engine")
local clock = require("vlroute.clock")
local duckdb = require("vlroute.engines.duckdb")
local json = require("vlroute.native.json")
local lfs = require("lfs")
local problems = require("vlroute.problems")
local projects = require("spec.support.projects")
local tables = require("vlroute.tables")
local vlroute = require("vlroute")

local STEPS, HOUR = 10, 3600
local ROUTES = { "one", "two", "three" }

local History = {}
History.__index = History

local function pick(list)
  return list[math.random(#list)]
end

function History:write_route(project)
  self.box:write({ [project .. "/config.yaml"] = projects.config(project, self.oracle.routes[project]) })
end

function History:write_model(model)
  local number = self.oracle.numbers[model.id]
  local parent = model.parent and model.parent:gsub("%.", "_store.s.")
  local query = parent and ("SELECT %s + 10 * v AS v FROM %s"):format(number, parent)
    or ("SELECT %s AS v"):format(number)
  local text = number and projects.model("s." .. model.name, query, "kind " .. model.kind) or ""
  self.box:write({ [("%s/models/%s.sql"):format(model.project, model.name)] = text })
end

-- Calls the API. One time in four, one of the statements that follow is made to fail.
function History:call(name, options)
  self.countdown, self.has_failed = self.may_fail and math.random(4) == 1 and math.random(8) or -1, false
  options = tables.merge({ projects = { "a", "b" } }, options)
  table.insert(self.log, ("%s %s failing statement %d"):format(name, json.encode(options), self.countdown))
  options.env = tables.merge(self.box.env, { VLROUTE_NOW = clock.format(self.now) })
  options.on_warning = function() end
  local ok, result = pcall(vlroute[name], options)
  assert(ok or problems.is_failure(result), result)
  return ok and result or nil, not ok and tostring(result) or nil
end

function History:revision(environment)
  for _, stored in ipairs(vlroute.environments({ env = self.box.env }).environments) do
    if stored.name == environment then
      return stored.revision
    end
  end
end

-- Runs an apply or a rollback that should lead to `models`, or be refused without them.
function History:change(command, options, models)
  local environment = options.environment
  local revision = self:revision(environment)
  local result, fault = self:call(command, options)
  if not models then
    return assert(not result, "it should have been refused")
  end
  assert(result or self.has_failed, fault)
  local reached = self:revision(environment)
  -- A failure before the environment's records change leaves it as it was; a later one leaves work for the next apply.
  if result or reached ~= revision then
    self.oracle:enter(environment, models, options.keep_old)
    self.oracle.history[reached] = environment == "prod" and models or self.oracle.history[reached]
    self.unsettled[environment] = self.has_failed or nil
  end
  -- An apply revives an expired environment unless it fails in its builds.
  self.expired[environment] = not result
      and vlroute.show({
        environment = reached and environment,
        env = tables.merge(self.box.env, { VLROUTE_NOW = clock.format(self.now) }),
      }).status == "expired"
    or nil
end

local ACTS = {}

function ACTS.edit(self)
  local model = pick(Oracle.MODELS)
  self.oracle.numbers[model.id] = not (model.is_optional and math.random(2) == 1) and math.random(3) or nil
  self:write_model(model)
end

function ACTS.move(self)
  local project = pick({ "a", "b" })
  self.oracle.routes[project] = pick(ROUTES)
  self:write_route(project)
end

function ACTS.swap(self)
  local routes = self.oracle.routes
  routes.a, routes.b = routes.b, routes.a
  self:write_route("a")
  self:write_route("b")
end

function ACTS.apply(self)
  local loaded, environment = pick({ { "a", "b" }, { "b", "a" }, { "a" }, { "b" } }), pick({ "prod", "prod", "dev" })
  local options = {
    environment = environment,
    projects = loaded,
    keep_old = math.random(4) == 1 and HOUR or nil,
    include_unmodified = math.random(4) == 1,
  }
  self:change("apply", options, self.oracle:outcome(environment, tables.set(loaded), options.include_unmodified))
  -- An apply tells the cache what the next plan will say.
  assert.same({ self:call("plan", tables.merge(options, { cache = false })) }, { self:call("plan", options) })
end

function ACTS.rollback(self)
  local to = math.random(self:revision("prod"))
  self:change("rollback", { environment = "prod", to = to }, to >= self.oldest and self.oracle.history[to] or nil)
end

function ACTS.invalidate(self)
  local result = self:call("invalidate", { environment = "dev" })
  assert.equal(self.oracle.environments.dev ~= nil, result ~= nil)
  self.expired.dev = result and true
end

function ACTS.janitor(self)
  local ignore_ttl = math.random(2) == 1
  self.now = self.now + 2 * HOUR
  local result = assert(self:call("janitor", { ignore_ttl = ignore_ttl }))
  while self.has_failed do -- what it could not do, it does when it is run again
    result = assert(self:call("janitor", { ignore_ttl = ignore_ttl }))
  end
  assert.same({}, result.errors)
  for environment, state in pairs(self.oracle.environments) do
    if self.expired[environment] then
      self.oracle.environments[environment], self.unsettled[environment], self.expired[environment] = nil, nil, nil
    elseif self.unsettled[environment] then
      self.untracked[environment] = self.untracked[environment] or next(state.kept) ~= nil
    end
    state.kept = {}
  end
  if ignore_ttl then
    self.oldest = self:revision("prod")
    if not next(self.unsettled) and not next(self.untracked) then
      assert.equal(self.oracle:tables(), select(2, self.contents()))
    end
  end
end

local WEIGHTED = { "apply", "apply", "apply", "apply", "rollback", "invalidate", "janitor" }

function History:check()
  local by_environment = { prod = {}, dev = {} }
  for name, value in pairs((self.contents())) do
    assert.not_equal("broken", value, name)
    by_environment[name:find("__dev") and "dev" or "prod"][name] = value
  end
  for environment, views in pairs(by_environment) do
    local expected = self.oracle:views(environment)
    for name in pairs(self.untracked[environment] and views or {}) do
      views[name] = expected[name] and views[name]
    end
    if not self.unsettled[environment] then
      assert.same(expected, views)
    end
  end
end

function History:run()
  for _, model in ipairs(Oracle.MODELS) do
    self:write_model(model)
  end
  self:write_route("a")
  self:write_route("b")
  self.oracle.environments.prod = { models = {}, kept = {} }
  self:change("apply", { environment = "prod" }, self.oracle:outcome("prod", { a = true, b = true }))
  self.may_fail = true
  for _ = 1, STEPS do
    for _ = 1, math.random(0, 2) do
      ACTS[pick({ "edit", "edit", "move", "swap" })](self)
    end
    table.insert(self.log, json.encode({ self.oracle.routes, self.oracle.numbers }))
    ACTS[pick(WEIGHTED)](self)
    self:check()
  end
  vlroute.import(vlroute.export({ env = self.box.env }), { state = "copy", env = self.box.env })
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

local function duckdb_contents(box)
  local selects = tables.map(box:views(), function(name)
    return ("SELECT '%s', v FROM %s"):format(name, name)
  end)
  local views = {}
  for _, row in ipairs(box:sql(table.concat(selects, " UNION ALL "))) do
    views[row[1]] = tonumber(row[2])
  end
  return views, #box:tables()
end

local function run_history(seed, is_real)
  math.randomseed(seed)
  local box <close>, warehouse = Sandbox.new(), Warehouse.new()
  local history = setmetatable({
    box = box,
    oracle = Oracle.new(),
    now = 1900000000,
    oldest = 1,
    log = {},
    unsettled = {},
    untracked = {},
    expired = {},
  }, History)
  function history.contents()
    if is_real then
      return duckdb_contents(box)
    end
    return warehouse:contents()
  end
  package.loaded["vlroute.engines.duckdb"] = failing(is_real and duckdb or warehouse:driver(duckdb), history)
  assert(lfs.chdir(box.path))
  local ok, fault = pcall(history.run, history)
  assert(lfs.chdir(Sandbox.ROOT))
  package.loaded["vlroute.engines.duckdb"] = duckdb
  if not ok then
    error(
      ("VLROUTE_SEED=%d\n%s\n%s"):format(
        seed,
        table.concat(history.log, "\n"),
        type(fault) == "table" and fault.message or fault
      ),
      0
    )
  end
end

describe("random histories end in what a simple model says must be published,", function()
  local first = tonumber(os.getenv("VLROUTE_SEED")) or 1

  it("on a warehouse in memory", function()
    for seed = first, first - 1 + (tonumber(os.getenv("VLROUTE_HISTORIES")) or 100) do
      run_history(seed, false)
    end
  end)

  it("on DuckDB", function()
    for seed = first, first - 1 + (tonumber(os.getenv("VLROUTE_DUCKDB_HISTORIES")) or 4) do
      run_history(seed, true)
    end
  end)
end)
