-- Random histories, each held against the oracle after every step.
local Runner = require("spec.lifecycle.history_runner")
local clock = require("vlroute.base.clock")
local tables = require("vlroute.base.tables")
local vlroute = require("vlroute")

local HOUR, pick = 3600, Runner.pick

local History = Runner.kind()

function History:revision(environment)
  return Runner.revision(environment, { env = self.box.env })
end

-- Runs an apply or a rollback that should lead to `models`, or be refused without them.
function History:change(command, options, models)
  local environment = options.environment
  local revision = self:revision(environment)
  local result, fault = self:call(command, options)
  if not models then
    return assert(not result, "it should have been refused")
  end
  local is_refused = not result and fault:find("were to be kept", 1, true) ~= nil
  if not self.untracked[environment] then
    assert.equal(self.oracle:hands_over(environment, models, options.keep_old), is_refused, fault)
  end
  if is_refused then
    options = tables.merge(options, { allow_removals = true })
    result, fault = self:call(command, options)
  end
  assert(result or self.has_failed, fault)
  local reached = self:revision(environment)
  -- A failure before the environment's records change leaves it as it was; a later one leaves work for the next apply.
  if result or reached ~= revision then
    self.oracle:enter(environment, models, options)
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
  self.oldest, self.unsettled, self.untracked, self.expired = 1, {}, {}, {}
  self.oracle.environments.prod = { models = {}, kept = {} }
  self:change("apply", { environment = "prod" }, self.oracle:outcome("prod", { a = true, b = true }))
  self:each_step(function()
    ACTS[pick(WEIGHTED)](self)
    self:check()
  end)
end

describe("random histories of one store end in what a simple model says must be published,", function()
  Runner.declare(History)
end)
