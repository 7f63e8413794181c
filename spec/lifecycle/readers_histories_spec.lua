-- Random histories of two stores on one warehouse, with old copies put back, rebuilds and changing source rows.
-- The model knows only what readers see. A view's value ends in the numbers of its model and of that one's ancestors,
-- and begins with what the source held when its rows were made.
local Guard = require("vlroute.applying.guard")
local Oracle = require("spec.lifecycle.oracle")
local Runner = require("spec.lifecycle.history_runner")
local tables = require("vlroute.base.tables")

local HOUR, pick = 3600, Runner.pick
local STORE_OF = { prod = ".vlroute/state", dev = ".vlroute/state", lap = "laptop" }

local BY_ID, BY_NAME, DEPTH = {}, {}, {}
for _, model in ipairs(Oracle.MODELS) do
  BY_ID[model.id], BY_NAME[model.name], DEPTH[model.id] = model, model, (DEPTH[model.parent] or 0) + 1
end

local History = Runner.kind()
History.reads_source = "a.m"

-- What readers see, by environment and then by view.
function History:observe()
  local seen = { prod = {}, dev = {}, lap = {} }
  for name, value in pairs((self.contents())) do
    assert(value ~= "broken", "harm: " .. name .. " cannot be read")
    local id = name:find("%.m$") and (value > 9 and "a.m" or "b.m") or BY_NAME[name:match("%w+$")].id
    local unit = math.tointeger(10 ^ DEPTH[id])
    seen[name:match("__(%w+)") or "prod"][name] = { model = id, numbers = value % unit, source = value // unit }
  end
  return seen
end

local function view_of(environment, model, route)
  return ("%s.s%s.%s"):format(route, environment == "prod" and "" or "__" .. environment, model.name)
end

-- The last digits of a model's value, as far as the loaded files give them, and how many they are.
function History:numbers_of(model, loaded)
  local numbers, unit = 0, 1
  while model and loaded[model.project] do
    numbers, unit, model = numbers + unit * self.oracle.numbers[model.id], unit * 10, BY_ID[model.parent]
  end
  return numbers, unit
end

-- After an apply that succeeded, the loaded projects' views are as their files say.
function History:check_loaded(options, after)
  local environment, loaded, names = options.environment, tables.set(options.projects), {}
  for name, id in pairs(self.names[environment]) do
    names[name] = not loaded[BY_ID[id].project] and id or nil
  end
  local must_exist = environment == "prod" or options.include_unmodified
  for _, model in ipairs(Oracle.MODELS) do
    local name = view_of(environment, model, self.oracle.routes[model.project])
    local is_wanted = loaded[model.project] and self.oracle.numbers[model.id]
    if is_wanted and must_exist then
      local numbers, unit = self:numbers_of(model, loaded)
      assert(after[name], name .. " is missing")
      assert.same({ name, model.id, numbers }, { name, after[name].model, after[name].numbers % unit })
      names[name] = model.id
    end
  end
  self.names[environment] = names
end

-- Whatever became of an apply, the views of a project that it did not load keep their names and their own queries.
function History:check_unloaded(options, before, after)
  for name, id in pairs(self.names[options.environment]) do
    if not tables.set(options.projects)[BY_ID[id].project] then
      local is_same = after[name] and after[name].model == id and after[name].numbers % 10 == before[name].numbers % 10
      assert(is_same, "harm: " .. name .. " of another project has changed")
    end
  end
end

-- Rows are those of the source at the last rebuild or later; without one, a table that stays keeps its rows.
function History:check_rows(options, before, after)
  local environment, loaded = options.environment, tables.set(options.projects)
  local owed = self.owed[environment]
  for name, id in pairs(self.names[environment]) do
    local is_kept = before[name] and before[name].model == id and before[name].numbers == after[name].numbers
    if owed and id ~= "b.m" then
      local may_be_unknown = self.is_restored[options.state] and not loaded[BY_ID[id].project]
      assert(may_be_unknown or after[name].source >= owed, name .. " was not rebuilt")
    elseif is_kept and environment == "prod" and not self.is_unsure.prod then
      assert(after[name].source == before[name].source, name .. " has other rows")
    end
  end
end

local ACTS = {}

function ACTS.apply(self, environment, before, is_rebuild)
  local options = {
    environment = environment,
    state = STORE_OF[environment],
    projects = is_rebuild and pick({ { "a", "b" }, { "a" } }) or pick({ { "a", "b" }, { "b", "a" }, { "a" }, { "b" } }),
    rebuild = is_rebuild and { "a_store.s.m" } or nil,
    keep_old = math.random(4) == 1 and HOUR or nil,
    allow_removals = true, -- or a name that is kept could not pass to another model
    include_unmodified = math.random(3) > 1,
  }
  if environment == "lap" and not self.has_laptop then -- an empty store knows of no other project
    options.projects = { "a", "b" }
  end
  local result, fault = self:call("apply", options)
  local after = self:observe()[environment]
  self:check_unloaded(options, before, after)
  local is_expected = result or self.has_failed or fault:find("would be published as", 1, true)
  assert(is_expected or self.is_restored[options.state] and fault:find("behind", 1, true), fault)
  if is_rebuild and (result or fault:find("next apply finishes it", 1, true)) then
    self.owed[environment] = self.source
  end
  if result then
    self.has_laptop = self.has_laptop or environment == "lap"
    self:check_loaded(options, after)
    if tables.set(options.projects).a or not self.owed[environment] then
      self:check_rows(options, before, after)
      self.owed[environment] = nil
    end
  elseif self.has_failed or self.is_restored[options.state] then -- it may have got some way, and the next goes on
    self.names[environment], self.is_unsure[environment] = {}, true
  end
end

function ACTS.rebuild(self, environment, before)
  ACTS.apply(self, environment, before, true)
end

function ACTS.rollback(self, environment)
  self:call("rollback", { environment = environment, state = STORE_OF[environment] })
  self.names[environment], self.owed[environment], self.is_unsure[environment] = {}, nil, true
end

function ACTS.invalidate(self, environment)
  if self:call("invalidate", { environment = environment, state = STORE_OF[environment] }) then
    self.may_expire[environment] = true
    self.owed[environment] = next(self.seen[environment]) and self.owed[environment] -- a first apply is given up
  end
end

-- It may take away old names and expired environments of its own store, and nothing else.
function ACTS.janitor(self, environment)
  local state = STORE_OF[environment]
  self.now = self.now + 2 * HOUR
  local result = assert(self:call("janitor", { state = state, ignore_ttl = math.random(3) > 1 }))
  assert(not result.errors[1] or self.has_failed or self.is_restored[state], "the janitor reported an error")
  local seen = self:observe()
  for name, views in pairs(self.seen) do
    for view in pairs(STORE_OF[name] == state and views or {}) do
      if not seen[name][view] and (self.may_expire[name] or not self.names[name][view]) then
        views[view], self.names[name][view] = nil, nil
      end
    end
  end
  for _, action in ipairs(result.actions) do
    if action.op == "remove_environment" then
      self.owed[action.environment], self.has_laptop = nil, self.has_laptop and action.environment ~= "lap"
    end
  end
end

-- An old copy cannot spare its own later views in a catalog that neither it nor the config names. So the config does.
local ALL_CATALOGS = "gateways: {a: {connection: {catalogs: {one: one.duckdb, two: two.duckdb, three: three.duckdb}}}}"

function ACTS.restore(self, environment)
  local state = STORE_OF[environment]
  local copy = self.copies[state] and pick(self.copies[state])
  if copy then
    table.insert(self.log, ("restore %s as before step %d"):format(state, copy.step))
    self.box:write({
      [state .. "/data.mdb"] = copy.bytes,
      ["a/vlroute.yaml"] = ALL_CATALOGS,
      ["b/vlroute.yaml"] = ALL_CATALOGS,
    })
    self.is_restored[state], self.has_laptop = true, self.has_laptop and state ~= "laptop"
    for name in pairs(STORE_OF) do
      if STORE_OF[name] == state then
        self.owed[name], self.is_unsure[name] = nil, true
      end
    end
  end
end

local WEIGHTED = { "apply", "apply", "apply", "rebuild", "rollback", "invalidate", "janitor", "janitor", "restore" }
local CHANGES_VIEWS = tables.words("apply rebuild rollback")

function History:step(act, environment)
  self.steps = self.steps + 1
  for _, state in ipairs({ STORE_OF.prod, STORE_OF.lap }) do
    if self.box:exists(state .. "/data.mdb") then
      local copy = { step = self.steps, bytes = self.box:read(state .. "/data.mdb") }
      self.copies[state] = tables.join(self.copies[state] or {}, { copy })
    end
  end
  if math.random(2) == 1 then
    self.source = self.source + 1
    self.set_source(self.source)
  end
  table.insert(self.log, ("step %d, source %d"):format(self.steps, self.source))
  ACTS[act](self, environment, self.seen[environment])
  local seen = self:observe()
  for name, views in pairs(self.seen) do
    local is_at_work = name == environment and CHANGES_VIEWS[act]
    assert(is_at_work or tables.equal(views, seen[name]), "harm: the readers of " .. name .. " see something else")
  end
  self.seen = seen
end

function History:run()
  self.source, self.steps, self.copies, self.seen = 1, 0, {}, { prod = {}, dev = {}, lap = {} }
  self.names = { prod = {}, dev = {}, lap = {} } -- the views that must be there, each with its model
  self.owed = {} -- by environment: what the source held when a rebuild was asked for
  self.is_restored, self.is_unsure, self.may_expire = {}, {}, {}
  self.set_source(self.source)
  assert(self:call("apply", {}))
  self.seen = self:observe()
  self:check_loaded({ environment = "prod", projects = { "a", "b" } }, self.seen.prod)
  self:each_step(function()
    self:step(pick(WEIGHTED), pick({ "prod", "prod", "dev", "lap", "lap" }))
  end)
end

describe("random histories of two stores leave each environment's readers the rows that they should see,", function()
  Runner.declare(History)

  for _, method in ipairs({ "against_drop", "against_overwrite" }) do
    it("but not without the guard's " .. method, function()
      local original, fault = Guard[method], nil
      finally(function()
        Guard[method] = original
      end)
      Guard[method] = function() end
      for seed = 1, 100 do
        fault = fault or Runner.fault(History, seed)
      end
      assert.matches("harm: ", fault)
    end)
  end
end)
