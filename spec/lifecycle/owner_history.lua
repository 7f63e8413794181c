-- One seeded history of two or three projects whose tables SQLMesh builds, with what must hold after each step.
local Database = require("vlroute.owners.sqlmesh.database")
local Export = require("vlroute.owners.sqlmesh.export")
local Owner = require("spec.lifecycle.owner")
local Runner = require("spec.lifecycle.history_runner")
local Sandbox = require("spec.support.sandbox")
local Warehouse = require("spec.lifecycle.column_engine")
local assert = require("luassert")
local clock = require("vlroute.base.clock")
local duckdb = require("vlroute.engines.duckdb")
local json = require("vlroute.native.json")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")
local vlroute = require("vlroute")

local History = {}
History.__index = History

local STEPS, DAY, pick = 14, 86400, Runner.pick
local ENVIRONMENTS = { "prod", "prod", "prod", "dev", "dev", "pr" }

local function one_in(count)
  return math.random(count) == 1
end

function History:note(template, ...)
  table.insert(self.log, template:format(...))
end

local function check(condition, template, ...)
  if not condition then
    error(template:format(...), 2)
  end
end

-- Projects

local GATEWAY = [[
  %s:
    connection: {type: duckdb, catalogs: {%s}}
    state_connection: {type: duckdb, database: state.duckdb}
]]

function History:write_project(project)
  local setup = self.setup
  local config = ("project: %s\ndefault_gateway: %s\ngateway_managed_virtual_layer: %s\ngateways:\n"):format(
    project,
    setup.publisher or project,
    setup.is_gateway_managed
  )
  for _, gateway in ipairs(project == setup.loner and { project } or setup.projects) do
    -- A gateway that publishes for all must see their catalogs. Its own comes first.
    local catalogs = tables.map(setup.is_gateway_managed and {} or setup.projects, function(other)
      return other ~= gateway and other or nil
    end)
    catalogs = table.concat(tables.join({ gateway }, catalogs), ", "):gsub("%a", "%0_store: %0_store.duckdb")
    config = config .. GATEWAY:format(gateway, catalogs)
  end
  local own = "gateways: {%s: {virtual_layer_catalog: %s}}\ntables: {owner: sqlmesh, point_at: %s}\n"
  self.box:write({
    [project .. "/config.yaml"] = config,
    [project .. "/vlroute.yaml"] = own:format(project, self.routes[project], setup.point_at[project]),
  })
end

-- Some of the projects, in any order.
function History:some_projects()
  local left, chosen = tables.join(self.setup.projects), {}
  for i = 1, pick({ 1, 1, 1, 2, #left }) do
    chosen[i] = table.remove(left, math.random(#left))
  end
  return chosen
end

-- The loner's config has no gateway but its own.
function History:reaches(loaded, model)
  return loaded[2] ~= nil or loaded[1] ~= self.setup.loner or Owner.project(model) == loaded[1]
end

-- The warehouse

local function view_name(catalog, environment, model)
  return ("%s.%s.%s"):format(catalog, environment == "prod" and "s" or "s__" .. environment, model)
end

local function parse(view)
  local catalog, schema, model = view:match("^(.-)%.(.-)%.(.*)$")
  return model, schema:match("__(.*)") or "prod", catalog
end

-- The catalogs in which each model has a published view.
function History:published(environment)
  local found = {}
  for name in tables.sorted(self.warehouse.objects) do
    local model, within, catalog = parse(name)
    if within == environment and not catalog:find("_store$") then
      tables.add_to(found, model, catalog)
    end
  end
  return found
end

function History:options(options)
  local env = tables.merge(self.box.env, { VLROUTE_NOW = clock.format(self.now) })
  return tables.merge({ state = "store", env = env, allow_removals = true, on_warning = function() end }, options)
end

function History:revision(environment)
  return Runner.revision(environment, self:options())
end

-- Calls the API. With `may_fail`, one time in four, one of the statements that follow is made to fail.
function History:call(name, options, may_fail)
  self.countdown, self.has_failed = may_fail and one_in(4) and math.random(5) or -1, false
  self.warehouse.touched = {}
  local shown, warnings = tables.merge(options, { saved_plan = options.saved_plan and true }), {}
  local function on_warning(warning)
    warnings[#warnings + 1] = warning.message .. " " .. table.concat(warning.notes or {}, " ")
  end
  local ok, result = pcall(vlroute[name], tables.merge(self:options(options), { on_warning = on_warning }))
  check(ok or problems.is_failure(result), "%s", result)
  local run = { result = ok and result or nil, fault = not ok and tostring(result) or nil }
  run.touched, run.has_failed, run.warnings = self.warehouse.touched, self.has_failed, table.concat(warnings, "\n")
  if name ~= "plan" then
    self:note("vlroute %s %s%s", name, json.encode(shown), run.has_failed and " in which a statement fails" or "")
    self:note("    %s %s %s", json.encode(run.touched), run.fault or "", run.warnings)
  end
  for view in pairs(run.touched) do
    local model, environment, catalog = parse(view)
    check(name ~= "plan", "a plan changed %s", view)
    check(not catalog:find("_store$"), "it changed SQLMesh's %s", view)
    check(Owner.project(catalog) == Owner.project(model), "%s is in another project's catalog", view)
    check(environment == (options.environment or environment), "%s is in another environment", view)
    self.damaged[view] = nil
  end
  return run
end

-- Calls a command that changes things. If it is refused, it must have changed nothing.
function History:change(name, options)
  local before, revision = vlroute.export(self:options()), self:revision(options.environment)
  local run = self:call(name, options, true)
  if run.fault and not run.has_failed then
    assert.same({}, run.touched)
    assert.same(before, vlroute.export(self:options()))
  end
  run.revision = self:revision(options.environment)
  run.is_recorded = run.result ~= nil or run.revision ~= revision
  return run
end

-- The model of what vlroute must remember: by environment, the route of each model that its own project has applied.

-- Prod also has the old names that were to be kept, as long as it has their models.
function History:enter_prod(routes, keeps_old)
  for model, before in pairs(self.applied.prod or {}) do
    local kept = routes[model] and tables.merge(self.kept[model] or {}, { [before] = keeps_old and true }) or {}
    self.kept[model], kept[routes[model] or ""] = kept, nil
  end
  self.applied.prod = routes
end

function History:prod_catalogs(model)
  return tables.keys(tables.merge(self.kept[model] or {}, tables.set({ self.applied.prod[model] })))
end

function History:remember(environment, loaded, keeps_old)
  local routes, is_loaded = tables.merge(self.applied[environment] or {}), tables.set(loaded)
  local deployed = self.owner:live(environment, self.now) or self.owner.environments.prod
  for _, model in ipairs(self.owner.models) do
    local project = Owner.project(model.name)
    if is_loaded[project] then
      routes[model.name] = deployed.models[model.name] and self.routes[project]
    end
  end
  if environment == "prod" then
    self:enter_prod(routes, keeps_old)
  end
  self.applied[environment] = routes
end

-- Where a model's view must be after an apply. In a development environment, another project's model keeps the name
-- that it has there; if it gets one now, that is under a route which its own project has applied.
function History:expected_catalogs(environment, loaded, model, before, after)
  local own, deployed = self.applied[environment][model], self.owner:live(environment, self.now)
  if environment == "prod" then
    return self:prod_catalogs(model)
  elseif not (deployed and deployed.promoted[model]) then
    return {}
  elseif tables.set(loaded)[Owner.project(model)] then
    return { own }
  end
  local named, in_prod = self.named[environment][model], self.applied.prod[model]
  if before[1] and not before[2] and not self.is_unfinished[environment] then
    return before
  elseif after[1] and (named or {})[after[1]] then
    return { after[1] }
  end
  return { own or in_prod }
end

function History:check_model(environment, loaded, model, before, run)
  local deployed, after = self.owner:live(environment, self.now), self:published(environment)[model] or {}
  local current = deployed and deployed.promoted[model] and deployed.models[model]
  -- Only its own project can mend the view of a model that prod has lost, or one that is out of this run's reach.
  local is_excused = not self:reaches(loaded, model)
    or environment == "prod" and not current and not tables.set(loaded)[Owner.project(model)]
  local is_named = run.warnings:find("." .. model, 1, true) ~= nil
  if not self:reaches(loaded, model) then
    assert.same(before, after, model .. " is out of reach")
  else
    local is_missed = is_excused and is_named and (self.is_unfinished.prod or not before[1])
    local expected = is_missed and after or self:expected_catalogs(environment, loaded, model, before, after)
    assert.same(expected, after, "the catalogs of " .. model)
  end
  for _, catalog in ipairs(after) do
    local view = view_name(catalog, environment, model)
    local origin, columns = self.warehouse:select(view)
    if not (is_excused and (is_named or self.damaged[view])) then
      check(origin, "%s is broken", view)
      check(current and origin == current.table, "%s reads %s, which SQLMesh has left", view, origin)
      assert.same(current.columns, columns, "the columns of " .. view)
    end
  end
  return is_excused and is_named
end

function History:check_listed(plan, run, damaged)
  local listed = {}
  for _, action in ipairs(plan.actions) do
    listed[Sandbox.name(action.relation)] = action.op
  end
  for view, op in pairs(run.touched) do
    check(listed[view] == op or damaged[view], "the plan did not list: %s %s", op, view)
  end
end

function History:check_apply(options, before, run)
  local environment, loaded = options.environment, options.projects
  if run.is_recorded then
    self:remember(environment, loaded, options.keep_old)
    self.history[run.revision or 0] = environment == "prod" and self.applied.prod or self.history[run.revision or 0]
  end
  self.named[environment] = self.named[environment] or {}
  if environment == "prod" and not self.is_unfinished.prod then
    for view, op in pairs(run.touched) do
      local model, _, catalog = parse(view)
      local is_kept = op == "publish" and tables.set(self:prod_catalogs(model))[catalog]
      check(is_kept or tables.set(loaded)[Owner.project(model)], "it did not load the project of %s", view)
    end
  end
  local is_all_done = run.result and not run.has_failed
  if run.result and not run.has_failed then
    local excused = {}
    for _, model in ipairs(self.owner.models) do
      excused[model.name] = self:check_model(environment, loaded, model.name, before[model.name] or {}, run)
      is_all_done = is_all_done and not excused[model.name] and self:reaches(loaded, model.name)
    end
    local again = self:call("plan", tables.merge(options, { cache = false }))
    check(again.result, "a second plan fails: %s", again.fault)
    for _, action in ipairs(again.result.actions) do
      local is_left = self.is_unfinished[environment] and excused[action.model.name]
      check(is_left, "a second plan would %s %s", action.op, Sandbox.name(action.relation))
    end
    check(again.result.changed_models == 0, "a second plan would change %d records", again.result.changed_models)
  end
  self.is_unfinished[environment] = run.has_failed or self.is_unfinished[environment] and not is_all_done
  for _, model in ipairs(run.is_recorded and self.owner.models or {}) do
    local named = self.named[environment][model.name] or {}
    named[self.applied[environment][model.name] or self.applied.prod[model.name] or ""] = true
    self.named[environment][model.name] = named
  end
end

-- SQLMesh's moves

local function edited(files, model)
  local file, result = files[model.name], tables.merge(files)
  if not file or model.is_optional and one_in(2) then
    result[model.name] = not file and { query = math.random(2), has_column = true } or nil
  else
    result[model.name] = tables.merge(
      file,
      pick({
        { query = math.random(3) },
        { has_column = not file.has_column },
        { has_column = not file.has_column },
        { description = "Text " .. math.random(2) },
      })
    )
  end
  return result
end

function History:owner_plans(environment, files)
  local fails = one_in(10)
  self:note("sqlmesh plan %s%s %s", environment, fails and " fails" or "", json.encode(files))
  self.owner:plan(environment, files, self.now, fails)
end

local MOVES = {}

function MOVES.change(self)
  local owner, environment = self.owner, pick(ENVIRONMENTS)
  local from = not one_in(3) and owner:live(environment, self.now) or owner.environments.prod
  self:owner_plans(environment, edited(from.files, pick(owner.models)))
end

function MOVES.merge(self)
  local branch = self.owner:live(pick({ "dev", "pr" }), self.now)
  self:owner_plans("prod", (branch or self.owner.environments.prod).files)
end

function MOVES.invalidate(self)
  local environment = pick({ "dev", "pr" })
  self:note("sqlmesh invalidate %s", environment)
  self.owner:invalidate(environment, self.now)
end

function MOVES.janitor(self)
  self:note("sqlmesh janitor")
  self.owner:janitor(self.now)
end

function MOVES.wait(self)
  self:note("two days pass")
  self.now = self.now + 2 * DAY
end

-- The teams' other moves

function MOVES.route(self)
  local project = pick(self.setup.projects)
  self.routes[project] = project .. "_" .. pick({ "one", "two", "three" })
  self:note("the route of %s is %s", project, self.routes[project])
  self:write_project(project)
end

function MOVES.point_at(self)
  local project = pick(self.setup.projects)
  self.setup.point_at[project] = pick({ "view", "table" })
  self:note("%s points at the %s", project, self.setup.point_at[project])
  self:write_project(project)
end

function MOVES.damage(self)
  local environment, model = pick(ENVIRONMENTS), pick(self.owner.models).name
  for _, catalog in ipairs(self:published(environment)[model] or {}) do
    local view = view_name(catalog, environment, model)
    self:note("somebody drops %s", view)
    self.warehouse.objects[view], self.damaged[view] = nil, true
  end
end

local WEIGHTED_MOVES = tables.join(
  { "change", "change", "change", "change", "change", "change", "change", "change", "merge", "merge" },
  { "invalidate", "janitor", "janitor", "wait", "route", "route", "route", "point_at", "damage" }
)

function History:move()
  self.now = self.now + 60
  MOVES[pick(WEIGHTED_MOVES)](self)
end

-- vlroute's commands

local ACTS = {}

function ACTS.apply(self, is_saved)
  local options = { environment = pick(ENVIRONMENTS), projects = self:some_projects() }
  options.keep_old = options.environment == "prod" and one_in(3) and 1 or nil
  options.include_unmodified = one_in(6) or nil
  local plan = self:call("plan", tables.merge(options, { save = is_saved }))
  local may_be_stale = is_saved and plan.result and one_in(2)
  if may_be_stale then
    self:move()
  end
  local deployed, damaged = self.owner:live(options.environment, self.now), tables.merge(self.damaged)
  local before = self:published(options.environment)
  local run = self:change("apply", tables.merge(options, { saved_plan = is_saved and plan.result or nil }))
  if deployed and not deployed.finalized_at then
    return check(run.fault and run.fault:find("is not finalized"), "it should have been refused as not finalized")
  end
  local is_stale = (may_be_stale or is_saved and next(damaged)) and (run.fault or ""):find("saved plan is stale")
  check(run.result or run.has_failed or is_stale, "it was refused")
  check(plan.result, "its plan was refused: %s", plan.fault)
  self:check_listed(plan.result, run, is_saved and {} or damaged)
  self:check_apply(options, before, run)
end

function ACTS.saved_plan(self)
  ACTS.apply(self, true)
end

function ACTS.rollback(self)
  local to, loaded = math.random(self:revision("prod")), self.setup.projects
  local run = self:change("rollback", { environment = "prod", projects = loaded, to = to })
  if not run.is_recorded then
    local reasons = "cannot restore that|should have built are missing|--allow-removals|has expired"
    local is_explained = run.has_failed
    for reason in reasons:gmatch("[^|]+") do
      is_explained = is_explained or run.fault:find(reason, 1, true)
    end
    self.is_unfinished.prod = self.is_unfinished.prod or run.has_failed
    return check(is_explained, "it was refused")
  end
  self:enter_prod(self.history[to])
  self.history[run.revision] = self.history[to]
  self.is_unfinished.prod = self.is_unfinished.prod or run.has_failed
  for view, op in pairs(run.touched) do
    check(op == "demote" or self.warehouse:select(view), "%s is broken", view)
    -- It names the columns of the moment, and reads no state that would say which version has those.
    self.damaged[view] = op == "publish" or nil
  end
  local published = self:published("prod")
  for _, model in ipairs(self.is_unfinished.prod and {} or self.owner.models) do
    local expected = tables.filter(self:prod_catalogs(model.name), function(catalog)
      local view = view_name(catalog, "prod", model.name)
      return self.warehouse.objects[view] or not self.damaged[view]
    end)
    assert.same(expected, published[model.name] or {}, "the catalogs of " .. model.name)
  end
end

function ACTS.janitor(self)
  local loaded, before = self:some_projects(), {}
  if loaded[1] == self.setup.loner then
    loaded = self.setup.projects
  end
  for _, environment in ipairs({ "prod", "dev", "pr" }) do
    before[environment] = { views = self:published(environment), revision = self:revision(environment) }
  end
  local run = self:call("janitor", { projects = loaded }, true)
  while run.has_failed do -- what it could not do, it does when it is run again
    run = self:call("janitor", { projects = loaded }, true)
  end
  check(run.result, "it was refused")
  assert.same({}, run.result.errors)
  for model, catalog in pairs(self.applied.prod) do
    local view = view_name(catalog, "prod", model)
    check(self.warehouse.objects[view] or not tables.set(before.prod.views[model] or {})[catalog], "it took %s", view)
    -- An old name stays beyond its time while the new one waits to be published.
    self.kept[model] = self.warehouse.failed[view] and self.kept[model] or nil
  end
  for environment, was in tables.sorted(before) do
    local views = self:published(environment)
    if self.owner:live(environment, self.now) then
      check(self:revision(environment) == was.revision, "it removed %s, which SQLMesh has", environment)
      for model, catalogs in pairs(was.views) do
        local staying = tables.filter(catalogs, function(catalog)
          return environment ~= "prod" or catalog == self.applied.prod[model]
        end)
        if not self.is_unfinished[environment] then
          assert.same(staying, views[model] or {}, ("the catalogs of %s in %s"):format(model, environment))
        end
      end
    else
      check(not self:revision(environment) and not next(views), "it left %s, which SQLMesh has dropped", environment)
      self.applied[environment], self.named[environment], self.is_unfinished[environment] = nil, nil, nil
    end
  end
end

local WEIGHTED_ACTS = { "apply", "apply", "apply", "apply", "apply", "saved_plan", "saved_plan", "rollback", "janitor" }

function History:run()
  local projects = pick({ { "a", "b" }, { "a", "b", "c" } })
  self.setup = { projects = projects, point_at = {}, is_gateway_managed = not one_in(3), names_gateways = one_in(2) }
  self.setup.is_forward_only = one_in(4)
  self.setup.publisher = self.setup.names_gateways and not self.setup.is_gateway_managed and pick(projects) or nil
  self.setup.loner = self.setup.is_gateway_managed and one_in(3) and pick(projects) or nil
  for _, project in ipairs(projects) do
    self.routes[project], self.setup.point_at[project] = project .. "_one", pick({ "view", "table" })
    self:write_project(project)
  end
  self:note("%s", json.encode(self.setup))
  self.owner = Owner.new(self.box, self.warehouse, self.setup)
  self.owner:plan("prod", self.owner:first_files(), self.now)
  local first = { environment = "prod", projects = self:some_projects() }
  local run = self:call("apply", first)
  check(run.result, "it was refused")
  self:check_apply(first, {}, tables.merge(run, { is_recorded = true, revision = 1 }))
  for _ = 1, STEPS do
    for _ = 1, math.random(0, 3) do
      self:move()
    end
    self.now = self.now + 60
    ACTS[pick(WEIGHTED_ACTS)](self)
  end
end

-- Stands for SQLMesh's state tables: an export that is known to have every environment.
local function open_state()
  local state = Export.open("state.json")
  state.is_whole = true
  return state
end

-- Gives nothing if the history holds, and else how it went.
return function(seed)
  math.randomseed(seed)
  local box <close> = Sandbox.new()
  local history = setmetatable({ box = box, warehouse = Warehouse.new(), now = 1900000000, log = {} }, History)
  for _, field in ipairs({ "routes", "applied", "named", "kept", "history", "damaged", "is_unfinished" }) do
    history[field] = {}
  end
  local open = Database.open
  Database.open = open_state
  local fault = Runner.play(history, seed, history.warehouse:driver(duckdb))
  Database.open = open
  return fault
end
