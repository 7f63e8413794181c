-- Two teams with policies, a warehouse with readers, and vlroute's commands, each held against the access oracle.
local Oracle = require("spec.lifecycle.access_oracle")
local Owner = require("spec.lifecycle.owner")
local Runner = require("spec.lifecycle.history_runner")
local Sandbox = require("spec.support.sandbox")
local Store = require("vlroute.store")
local Warehouse = require("spec.lifecycle.access_engine")
local clock = require("vlroute.base.clock")
local duckdb = require("vlroute.engines.duckdb")
local facts = require("vlroute.model.engine_facts")
local format = require("vlroute.state.format")
local json = require("vlroute.native.json")
local problems = require("vlroute.base.problems")
local projects = require("spec.support.projects")
local tables = require("vlroute.base.tables")
local vlroute = require("vlroute")

local World = {}
World.__index = World

local check, NONE = Oracle.check, {}

World.MODELS = { "a_base", "a_middle", "b_base", "b_passing" }
World.PARENTS = { a_middle = "a_base", b_passing = "a_base" }
World.ROUTES = { "one", "two", "three" }
World.HOUR = 3600

function World:note(template, ...)
  table.insert(self.log, template:format(...))
end

-- The teams' files: `self.files` has the models, `self.views` their views, and `self.teams` each project's settings.

local POLICY = [[
local VIEWS, READERS = %s, %s
return {
  views = function(model, ctx, inherited)
    return inherited(model, ctx)[1] and VIEWS[model.name] or {}
  end,
  grants = function(route, ctx, inherited)
    local all = inherited(route, ctx).select or {}
    for principal in pairs(READERS[route.view.name]) do all[#all + 1] = principal end
    return { select = all }
  end,
}]]

local function literal(value)
  if type(value) ~= "table" then
    return ("%q"):format(value)
  end
  local fields = tables.map(tables.keys(value), function(key)
    return ("[%q] = %s"):format(key, literal(value[key]))
  end)
  return "{" .. table.concat(fields, ", ") .. "}"
end

function World:write_project(project)
  local team, views, readers, files = self.teams[project], {}, {}, {}
  for _, model in ipairs(World.MODELS) do
    if Owner.project(model) == project then
      views[model] = tables.map(self.views[model], function(view)
        local copy = tables.merge(view)
        readers[view.name], copy.readers = view.readers, nil
        return copy
      end)
      local query = World.PARENTS[model] and "SELECT * FROM a_store.s." .. World.PARENTS[model]
        or "SELECT 1 AS " .. table.concat(self:columns(model, self.files), ", 1 AS ")
      files[("%s/models/%s.sql"):format(project, model)] = not self.owner and projects.model("s." .. model, query)
        or nil
    end
  end
  local publish =
    { include = team.include and { "s." .. team.include }, exclude = team.exclude and { "s." .. team.exclude } }
  publish.grants = team.reader and { select = { team.reader } }
  files[project .. "/config.yaml"] = projects.config(project, team.route)
  files[project .. "/policies/publishing.lua"] = POLICY:format(literal(views), literal(readers))
  files[project .. "/vlroute.yaml"] = json.encode({
    gateways = next(publish) and { [project] = { publish = publish } },
    tables = self.owner and { owner = "sqlmesh", export = "../state.json", point_at = self.setup.point_at },
  })
  if not tables.equal(files, self.written[project]) then
    self:note("%s has %s %s", project, json.encode(team), json.encode(tables.merge(views, { readers = readers })))
    self.box:write(files)
    self.written[project] = files
  end
end

function World:columns(model, files)
  return tables.join({ "id" }, files[World.PARENTS[model] or model].columns)
end

-- SQLMesh changes its tables at once. Those that vlroute builds change when their project applies.
function World:set_columns(model, columns, environment)
  self:note("%s has the columns %s in %s", model, table.concat(columns, " "), environment)
  self.files = tables.merge(self.files, { [model] = { query = 1, columns = columns } })
  if self.owner then
    self.owner:plan(environment, self.files, self.now)
  end
end

-- What others do by hand

function World:grant_by_hand(name, principal)
  self:note("somebody grants %s to %s", name, principal)
  self.warehouse.objects[name].grants[principal] = true
  self.oracle.by_hand[name] = tables.merge(self.oracle.by_hand[name], { [principal] = "surely" })
end

-- After a crash nothing tells a grant that was revoked from one that a publish lost, so it may come back.
function World:revoke_by_hand(name, principal)
  self:note("somebody revokes %s from %s", name, principal)
  local by_hand = self.oracle.by_hand[name] or {}
  local may_return = not self.setup.keeps_grants and self.was_killed[name:find("__dev") and "dev" or "prod"]
  self.warehouse.objects[name].grants[principal] = nil
  by_hand[principal] = by_hand[principal] and may_return and "perhaps" or nil
  self.revoked[name] = tables.merge(self.revoked[name], { [principal] = true })
  self.oracle.sent_away[name] = tables.merge(self.oracle.sent_away[name], { [principal] = true })
end

function World:protect(name)
  local id = self.oracle.published[name].id
  local environment = id:match("%S+")
  local definition = Oracle.definitions(environment, self.oracle.states[environment])[name]
  self:note("somebody protects %s", name)
  self.warehouse.objects[name].is_protected = true
  self.oracle.protected[id] = self.oracle.protected[id]
    or definition and definition.id == id and not definition.is_kept
    or nil
end

function World:make_view(name, model)
  self:note("somebody makes the view %s", name)
  local source = ("%s_store.raw.%s__raw"):format(Owner.project(model), model)
  self.warehouse:put(source, { "id" })
  self.warehouse:create(name, "SELECT id FROM " .. source, nil, true)
  self.has_handmade = true
end

-- What an apply should lead to

function World:as_asked(model, environment)
  local team = self.teams[Owner.project(model)]
  local is_published = team.exclude ~= model and (team.include or model) == model
  local views = tables.map(is_published and self.views[model] or NONE, function(view)
    local readers = tables.merge(view.readers, tables.set({ environment == "prod" and team.reader or nil }))
    return tables.merge(view, { readers = readers })
  end)
  return { route = team.route, views = views, columns = self.files[model].columns, is_applied = true }
end

-- Another project's model enters a development environment as prod has it, but without readers.
local function as_borrowed(model)
  local views = tables.map(model.views, function(view)
    return tables.merge(view, { readers = {} })
  end)
  return tables.merge(model, { views = views, is_applied = false })
end

function World:columns_in(environment, model, models)
  return self.owner and self.owner.environments[environment].models[model].columns or self:columns(model, models)
end

function World:target(environment, is_loaded)
  local states, models = self.oracle.states, {}
  for _, name in ipairs(World.MODELS) do
    local model = (states[environment] or { models = NONE }).models[name]
    local is_free = self.owner and model and not model.is_applied and not (model.has_views and model.views[1])
    if is_loaded[name] then
      model = self:as_asked(name, environment)
    elseif not model or is_free and environment ~= "prod" then
      model = as_borrowed(states.prod.models[name])
    end
    local has_views = not self.owner or self.owner.environments[environment].promoted[name] or false
    if has_views and model.has_views == false and not is_loaded[name] then
      model = tables.merge(as_borrowed(model), { is_applied = model.is_applied, is_vague = true })
      model.known = self.approved[name .. json.encode(as_borrowed(model).views)]
    end
    models[name] = tables.merge(model, { has_views = has_views })
  end
  for name in pairs(is_loaded) do
    models[name].known = tables.set(self:columns_in(environment, name, models))
  end
  return models
end

-- Running a command

local function crash()
  error("killed", 0)
end

-- Each statement and each commit is a point. `self.trouble` is `at` one, or `on` each that begins with some text, and
-- says whether the run dies there or just fails.
function World:pass_point(text)
  self.points = self.points + 1
  local trouble = self.trouble or NONE
  local is_here = (trouble.at == self.points or trouble.on and text:find(trouble.on, 1, true) == 1)
    and (trouble.kills or text ~= "commit")
  self.is_dead, self.has_failed = self.is_dead or is_here and self.trouble.kills, self.has_failed or is_here
  if self.is_dead or self.harm then
    crash()
  end
  assert(not is_here, "the statement fails")
end

function World:before_statement(op, name, body)
  self:pass_point(op .. " " .. name)
  self.has_failed = self.has_failed or body == Warehouse.NOBODY
end

function World:after_statement(op, name, body)
  self:note(
    "      %s %s %s",
    op,
    name,
    op == "publish" and body.query or op ~= "comment" and type(body) == "string" and body or ""
  )
  local is_again = op == "grant" and (self.oracle.lost[name] or NONE)[body]
  table.insert(self.done, { op = op, name = name, principal = body, is_again = is_again })
  local ok, harm = pcall(self.oracle.after_statement, self.oracle, op, name, body)
  self.harm = self.harm or not ok and harm
end

function World:after_step()
  if self.is_dead or self.harm then
    crash()
  end
end

function World:call(name, options, trouble)
  self.trouble, self.points, self.done, self.is_dead, self.has_failed = trouble, 0, {}, false, false
  local warnings, commit, run = {}, Store.commit, {}
  local function on_warning(warning)
    warnings[#warnings + 1] = warning.message .. " " .. table.concat(warning.notes or NONE, " ") .. " "
  end
  function Store.commit(store, changes)
    self:pass_point("commit")
    for key in pairs(changes) do
      run.is_recorded = run.is_recorded or key:find(format.ENVIRONMENTS, 1, true) == 1
      run.is_recorded = run.is_recorded or key:find(format.snapshot(options.environment or ""), 1, true) == 1
    end
    return commit(store, changes)
  end
  local is_quiet = name == "plan" or name == "drift"
  if not is_quiet then
    local shown = tables.merge(options, { saved_plan = options.saved_plan and true, trouble = trouble })
    self:note("vlroute %s %s", name, json.encode(shown))
  end
  local env = tables.merge(self.box.env, { VLROUTE_NOW = clock.format(self.now) })
  local ok, result =
    pcall(vlroute[name], tables.merge({ state = "store", env = env, on_warning = on_warning }, options))
  Store.commit = commit
  check(not self.harm, "%s", self.harm)
  check(ok or self.is_dead or problems.is_failure(result), "%s", result)
  run.result, run.fault = ok and result or nil, not ok and tostring(result) or nil
  run.done, run.points, run.has_failed, run.warnings = self.done, self.points, self.has_failed, table.concat(warnings)
  run.is_killed = self.is_dead
  if not is_quiet then
    self:note("    %s %s", run.is_killed and "killed" or run.fault or "done", run.warnings)
  end
  return run
end

function World:revision()
  return Runner.revision("prod", { state = "store", env = self.box.env })
end

local CHANGES_VIEWS = tables.words("publish grant revoke")

local function check_refused(run)
  for _, statement in ipairs(run.done) do
    check(not CHANGES_VIEWS[statement.op], "it was refused, yet it changed %s", statement.name)
  end
end

-- What a rollback to this revision should restore. In a recovered store, the models that have not been applied since
-- are as they were before the loss, whatever their files say; and after a crash nobody knows how that was.
function World:remember(is_loaded)
  local models = tables.merge(self.oracle.states.prod.models)
  for name in pairs(self.oracle.is_recovered and models or NONE) do
    if not is_loaded[name] and not self.before_loss then
      return
    end
    models[name] = is_loaded[name] and models[name] or self.before_loss[name]
  end
  self.history[self:revision()] = models
end

-- Runs a command that should lead to a state, and takes note of how far it got.
function World:change(command, options, state, is_loaded, trouble)
  local environment = options.environment
  self.oracle:begin({ [environment] = state }, is_loaded)
  local run = self:call(command, options, trouble)
  if run.result or run.is_recorded then
    self.oracle:enter(environment, state)
    for name, model in pairs(state.models) do
      local key = name .. json.encode(as_borrowed(model).views)
      self.approved[key] = tables.merge(self.approved[key], model.known)
    end
    self:remember(is_loaded)
  end
  for name, definition in pairs(Oracle.definitions(environment, state)) do
    self.was_asked[name] = tables.merge(self.was_asked[name], definition.readers)
    for principal in pairs(run.has_failed and definition.readers or NONE) do
      if not (self.warehouse.users[name:match("^(.*)%.")] or NONE)[principal] then
        self.revoked[name] = tables.merge(self.revoked[name], { [principal] = true }) -- its own project must mend that too
      end
    end
  end
  self.is_unsettled[environment] = run.has_failed or self.is_unsettled[environment]
  self.was_killed[environment] = run.is_killed or self.was_killed[environment]
  if run.fault and not run.has_failed then
    check_refused(run)
  end
  return run
end

local function check_listed(plan, run, is_complete)
  local listed = {}
  for _, action in ipairs(plan.actions) do
    local name, grants = Sandbox.name(action.relation), action.grants or { give = NONE, revoke = NONE }
    listed[(action.op == "demote" and "drop" or action.op) .. name] = true
    for _, grant in ipairs(grants.give) do
      listed[(grant.on and "use" .. Warehouse.name_of(grant.on) or "grant" .. name) .. grant.principal] = true
    end
    for _, grant in ipairs(grants.revoke) do
      listed["revoke" .. name .. grant.principal] = true
    end
  end
  local must_list = tables.words(is_complete and "publish drop grant revoke use" or "drop revoke")
  for _, done in ipairs(run.done) do
    local text = done.op .. done.name .. (type(done.principal) == "string" and done.principal or "")
    check(listed[text] or done.is_again or not must_list[done.op], "the plan did not list: %s", text)
  end
end

-- After an apply or a rollback in which nothing failed. Only its own project can mend some views, and a warning says so.
function World:check_settled(options, run, is_loaded)
  local environment, oracle, is_excused = options.environment, self.oracle, false
  local definitions = Oracle.definitions(environment, oracle.states[environment])
  for name, definition in tables.sorted(definitions) do
    local is_left = (not is_loaded[definition.model] or options.saved_plan or definition.is_kept)
      and run.warnings:find(name .. "[ :]")
    self.is_left[name] = (is_left or not is_loaded[definition.model] and self.is_left[name]) and true or nil
    if self.is_left[name] then
      is_excused = true
    elseif not (definition.is_optional and not self.warehouse.objects[name]) then
      self.revoked[name] = not is_loaded[definition.model] and self.revoked[name] or nil
      oracle:check_view(name, definition, self.revoked[name] or NONE)
      self.was_asked[name] = tables.merge(definition.readers)
    end
  end
  for name in tables.sorted(is_excused and NONE or oracle.published) do
    check(definitions[name] or (name:find("__dev") and "dev" or "prod") ~= environment, "%s is left over", name)
  end
  if is_excused then
    return
  end
  self.is_unsettled[environment], self.was_killed[environment] = nil, nil
  local same =
    { environment = environment, projects = options.projects, include_unmodified = options.include_unmodified }
  local again = self:call("plan", tables.merge(same, { cache = false }))
  check(again.result, "a second plan fails: %s", again.fault)
  check(not again.result.actions[1], "a second plan would %s", table.concat(Sandbox.actions(again.result), ", "))
  check(again.result.changed_models == 0, "a second plan would change %d records", again.result.changed_models)
  local drift = self:call("drift", { environment = environment, projects = options.projects })
  check(drift.result, "drift fails: %s", drift.fault)
  for _, found in ipairs(drift.result.drift) do
    local name = Sandbox.name(found.relation)
    check(found.status == "ungranted" and self.revoked[name], "%s is %s: %s", name, found.status, found.detail)
  end
end

-- Why an apply must be refused, and why it may be.
function World:objections(environment, state, is_loaded, takes_over)
  local must, may
  if self.oracle.is_recovered and not is_loaded.a_base then -- b reads it, and only a view's mark tells of a model
    may = not tables.filter(tables.values(self.oracle.published), function(definition)
      return definition.model == "a_base" and definition.id:find("^" .. environment)
    end)[1]
  end
  for name, definition in pairs(Oracle.definitions(environment, state)) do
    local known = not is_loaded[definition.model] and definition.known or nil
    local fits = Oracle.columns(definition, self:columns_in(environment, definition.model, state.models), known)
    local is_in_the_way = self.warehouse.objects[name] and not self.oracle.published[name]
    local is_certain = is_loaded[definition.model] and not definition.is_kept
    if not fits or is_in_the_way and not (takes_over and is_certain) then
      must, may = must or is_certain and not (fits and self.is_unsettled[environment]) and name, name
    end
  end
  return must, may
end

-- `options` are those of the API, but `is_saved` applies a saved plan.
function World:apply(options, trouble)
  options = tables.merge({ environment = "prod", projects = { "a", "b" }, allow_removals = true }, options)
  local environment, is_saved, is_loaded = options.environment, options.is_saved, {}
  options.is_saved, options.include_unmodified = nil, environment ~= "prod" or nil
  for _, project in ipairs(options.projects) do
    self:write_project(project)
    for _, model in ipairs(World.MODELS) do
      is_loaded[model] = is_loaded[model] or Owner.project(model) == project or nil
    end
  end
  self.now = self.now + 60
  local state = self.oracle:next_state(environment, self:target(environment, is_loaded), options.keep_old)
  local must_refuse, may_refuse = self:objections(environment, state, is_loaded, options.take_over)
  local plan = self:call("plan", tables.merge(options, { save = is_saved }))
  options.saved_plan = is_saved and plan.result or nil
  local run = self:change("apply", options, state, is_loaded, trouble)
  check(not (run.result and must_refuse), "it should have been refused for %s", must_refuse)
  check(run.result or run.has_failed or may_refuse or is_saved and run.fault:find("is stale"), "it was refused")
  if run.result and plan.result then
    check_listed(plan.result, run, options.inspect or options.take_over)
    check_listed(run.result, run, true)
  end
  if run.result and not run.has_failed and not self.oracle.is_recovered then
    self:check_settled(options, run, is_loaded)
  end
  return run
end

-- A rollback knows of no column that the views' own projects have not seen under the same policy.
function World:rollback(to, trouble)
  local models = {}
  for name, model in pairs(self.history[to]) do
    models[name] = tables.merge(model, { is_vague = true })
    models[name].known = self.approved[name .. json.encode(as_borrowed(model).views)]
  end
  local options = { environment = "prod", projects = { "a", "b" }, to = to, allow_removals = true }
  local state = self.oracle:next_state("prod", models)
  local run = self:change("rollback", options, state, NONE, trouble)
  local reasons = { "cannot restore that", "cannot be published", "in the way" }
  local is_explained = run.result
    or run.has_failed
    or tables.filter(reasons, function(reason)
      return run.fault:find(reason, 1, true)
    end)[1]
  check(is_explained, "it was refused")
  for name, definition in tables.sorted(run.result and not run.has_failed and Oracle.definitions("prod", state) or NONE) do
    self.is_left[name] = self.is_left[name] or run.warnings:find(name .. "[ :]") and true
    local is_beyond = self.owner and not self.warehouse:select(name) -- a rollback does not follow SQLMesh
    if not (self.is_left[name] or definition.is_optional or is_beyond) then
      self.oracle:check_view(name, definition, self.revoked[name] or NONE)
    end
  end
  return run
end

-- It runs when the old names' time is up. One stays while its view's new name is not ready.
function World:janitor(trouble)
  self.now = self.now + 2 * World.HOUR
  self.oracle:begin(NONE, NONE)
  local run = self:call("janitor", { projects = { "a", "b" } }, trouble)
  check(run.has_failed or run.result and not run.result.errors[1], "the janitor failed")
  for environment, state in pairs(self.oracle.states) do
    for name, kept in pairs(state.kept) do
      local is_unsure = run.has_failed or self.is_unsettled[environment] or next(self.is_left)
      check(is_unsure or not self.oracle.published[name], "the janitor left %s", name)
      state.kept[name] = is_unsure and tables.merge(kept, { is_optional = true }) or nil
    end
  end
  return run
end

-- The store is lost. Nothing tells who gave a grant then, unless the files still ask for that very view.
function World:adopt(trouble)
  local oracle, all = self.oracle, tables.set(World.MODELS)
  self:write_project("a")
  self:write_project("b")
  self.before_loss = not self.is_unsettled.prod and oracle.states.prod.models
  for environment, state in pairs(oracle.states) do
    local asked = { models = self:target(environment, all), kept = {} }
    local applied = Oracle.definitions(environment, state)
    for name, published in pairs(oracle.published) do
      local is_sure = not self.is_unsettled[environment]
        and environment == "prod"
        and not self.owner
        and tables.equal(asked.models, state.models)
        and applied[name]
        and not applied[name].is_kept
      for principal in pairs(published.id:find("^" .. environment) and self.warehouse.objects[name].grants or NONE) do
        oracle.by_hand[name] = oracle.by_hand[name] or {}
        local was = oracle.by_hand[name][principal]
        oracle.by_hand[name][principal] = was and "perhaps" or not is_sure and "perhaps" or nil
      end
      for principal in pairs(oracle.lost[name] or NONE) do
        oracle.by_hand[name] = tables.merge(oracle.by_hand[name], { [principal] = "perhaps" })
      end
    end
    oracle.states[environment], self.is_unsettled[environment] = asked, true
  end
  oracle.protected, oracle.is_recovered, self.history = {}, true, {}
  os.execute("rm -r store")
  local options = { environment = "prod", projects = { "a", "b" }, catalogs = World.ROUTES }
  oracle:begin(NONE, NONE)
  local run = self:call("adopt", options, trouble)
  check((run.has_failed and self:call("adopt", options) or run).result, "it was refused")
end

-- Plays `story(world)`. `setup` says if the warehouse `keeps_grants`, and whether SQLMesh builds the tables: then it
-- has `point_at`, and perhaps `is_forward_only`. Gives nothing if all holds, and else how it went.
function World.play(setup, seed, story)
  local box <close> = Sandbox.new()
  local self = setmetatable({ box = box, setup = setup, now = 1900000000, log = { json.encode(setup) } }, World)
  for field in ("files views written history approved was_asked revoked is_left is_unsettled was_killed"):gmatch("%S+") do
    self[field] = {}
  end
  self.run, self.countdown, self.teams = story, -1, { a = { route = "one" }, b = { route = "two" } }
  self.warehouse = Warehouse.new(setup.keeps_grants, self)
  self.oracle = Oracle.new(self.warehouse)
  for _, model in ipairs(World.MODELS) do
    self.files[model] = { query = 1, columns = World.PARENTS[model] and {} or { "x", "y" } }
    self.views[model] = { { key = "main", name = model, readers = {} } }
  end
  if setup.point_at then
    self.owner = Owner.new(box, self.warehouse, tables.merge(setup, { projects = { "a", "b" }, names_gateways = true }))
    self.owner:plan("prod", self.files, self.now)
    self.owner:plan("dev", self.files, self.now)
  end
  facts.duckdb.has_grants = true
  local fault = Runner.play(self, seed, self.warehouse:driver(duckdb))
  facts.duckdb.has_grants = nil
  return fault
end

return World
