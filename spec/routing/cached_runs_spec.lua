-- Seeded histories of edits, after each of which a run through the cache must give what a cold one gives.
local Mesh = require("spec.support.sqlmesh")
local Projects = require("vlroute.api.projects")
local Sandbox = require("spec.support.sandbox")
local clock = require("vlroute.base.clock")
local fs = require("vlroute.base.fs")
local json = require("vlroute.native.json")
local lfs = require("lfs")
local problems = require("vlroute.base.problems")
local projects = require("spec.support.projects")
local tables = require("vlroute.base.tables")
local trials = require("spec.generated.trials")
local vlroute = require("vlroute")

local SECRET = "hunter2-in-the-environment"
local CONFIG = [[
project: %s
gateways: {main: {connection: {type: duckdb, database: db.duckdb}}}
model_defaults: {dialect: duckdb}
variables: {factor: %d, api_token: "{{ env_var('API_TOKEN') }}"}
]]
local SETTINGS = [[
gateways: {main: {virtual_layer_catalog: "pub{{ env_var('ROUTE') }}"}}
tables: {%s}
]]
local POLICY = [[return { published_catalog = function(model, ctx, inherited)
  return inherited(model, ctx) .. (model.owner or "") .. (ctx.env("TIER") or "") .. (ctx.read("tier.txt") or "") .. %q
end }]]
local OWNERS = { files = "", export = "owner: sqlmesh, export: ../state.json", state = "owner: sqlmesh" }

local World = {}
World.__index = World

function World:model()
  return self.models[self.random:number(2)] -- of project a
end

function World:write_models()
  local box, listed = self.box, {}
  for _, model in ipairs(self.models) do
    local name, owner = "db.s." .. model.name, model.owner and "owner " .. model.owner
    local text = projects.model(name, ("SELECT %d * @factor AS v"):format(model.version), owner)
    box:write({ [("%s/models/%s.sql"):format(model.project, model.name)] = model.is_gone and "" or text })
    local entry = { name, version = tostring(model.version), node = { project = model.project } }
    listed[#listed + 1] = not model.is_gone and entry or nil
  end
  if self.owner ~= "files" then
    local mesh = Mesh.new():plan("prod", listed, self.prod):plan("dev", listed)
    mesh.schema_version = self.schema_version
    for _, snapshot in pairs(mesh.snapshots) do -- under the same fingerprint, so only the snapshot's own row tells
      snapshot.node.owner = tables.by_id(self.models)[snapshot.name:match('(%w+)"$')].owner
    end
    mesh:build(box)[self.owner == "export" and "export" or "store"](mesh, box)
  end
end

function World:write_settings()
  for _, project in ipairs({ "a", "b" }) do
    self.box:write({
      [project .. "/config.yaml"] = CONFIG:format(project, self.factor),
      [project .. "/vlroute.yaml"] = SETTINGS:format(OWNERS[self.owner]) .. self.more,
      [project .. "/policies/precedence.lua"] = POLICY:format(self.suffix),
    })
  end
end

-- Gives all that the call told, as text.
function World:call(command, options)
  local told = {}
  local given = {
    projects = self.loaded,
    env = self.box.env,
    on_warning = function(problem)
      told[#told + 1] = problem
    end,
  }
  local result, _, raised = problems.try(vlroute[command], tables.merge(given, options))
  return json.encode({ result = result, warnings = told, errors = raised }, 3)
end

function World:compare(after)
  for _, run in ipairs({ { "routes", "prod" }, { "plan", "prod" }, { "plan", "dev" } }) do
    local command, environment = table.unpack(run)
    local cold = self:call(command, { environment = environment, cache = false })
    local loading = spy.on(Projects, "load")
    local cached = self:call(command, { environment = environment, cache = "cache-" .. environment })
    loading:revert()
    assert.equal(cold, cached, ("%s %s after %s"):format(command, environment, after))
    self.hits = self.hits + (command == "plan" and #loading.calls == 0 and 1 or 0)
  end
end

local function of_models(change)
  return function(world, n)
    change(world, n)
    world:write_models()
  end
end

local function of_settings(change)
  return function(world, n)
    change(world, n)
    world:write_settings()
  end
end

-- Each is given a number that no earlier edit had.
-- stylua: ignore
local EDITS = {
  query = of_models(function(world, n) world:model().version = n end),
  owner = of_models(function(world, n) world:model().owner = "o" .. n end),
  removal = of_models(function(world) world.models[4].is_gone = true end),
  variable = of_settings(function(world, n) world.factor = n end),
  config = of_settings(function(world, n) world.more = ("environment_ttl: in %d days\n"):format(n) end),
  policy = of_settings(function(world, n) world.suffix = "p" .. n end),
  route = function(world, n) world.box.env.ROUTE = tostring(n) end,
  ["a policy's variable"] = function(world, n) world.box.env.TIER = "t" .. n end,
  ["a policy's file"] = function(world, n) world.box:write({ ["a/tier.txt"] = "f" .. n }) end,
  clock = function(world, n) world.box.env.VLROUTE_NOW = clock.format(Mesh.NOW_MS // 1000 + n * 86400) end,
  rollback = function(world) world:call("rollback", { allow_removals = true }) end,
  ["a model of the project that is not loaded"] = of_models(function(world, n) world.models[3].version = n end),
}

-- These stop an apply, so they are undone.
local FAULTS = {
  { prod = { finalized_ts = false } },
  { prod = { suffix_target = "table" } },
  { schema_version = 103 },
}

describe("a run through the cache gives what a cold one gives", function()
  local box = Sandbox.each()

  before_each(function()
    assert(lfs.chdir(box.path))
  end)

  after_each(function()
    assert(lfs.chdir(Sandbox.ROOT))
  end)

  local function begin(owner)
    local world =
      { box = box, owner = owner, loaded = { "a", "b" }, hits = 0, models = {}, random = trials.random(#owner) }
    world.factor, world.more, world.suffix, world.schema_version = 1, "", "", 100
    for i, project in ipairs({ "a", "a", "b", "a" }) do
      world.models[i] = { id = "m" .. i, name = "m" .. i, project = project, version = 1 }
    end
    box.env = tables.merge(box.env, { VLROUTE_NOW = Mesh.NOW, ROUTE = "0", API_TOKEN = SECRET })
    setmetatable(world, World):write_settings()
    world:write_models()
    return world
  end

  -- Leaves in the cache a plan with nothing to do, which is what an edit must outdate.
  local function settle(world)
    assert.truthy(world:call("apply", { allow_removals = true, cache = "cache-prod" }):find('"result"'))
    world:compare("an apply")
  end

  for owner in tables.sorted(OWNERS) do
    it("after any edit, with models from " .. owner, function()
      local world, n = begin(owner), 1
      local random = world.random
      settle(world)
      world.loaded = { "a" }
      settle(world)
      for _, name in ipairs(random:shuffled(tables.keys(EDITS))) do
        n = n + 1
        EDITS[name](world, n)
        world:compare(name)
        settle(world)
      end
      assert.is_true(world.hits > 0)
      for _, name in ipairs(fs.list(box:file("cache-prod"))) do
        assert.falsy(box:read("cache-prod/" .. name):find(SECRET, 1, true))
      end
    end)
  end

  for _, owner in ipairs({ "export", "state" }) do
    it(("when only the environment's record or the version of the %s changes"):format(owner), function()
      local world = begin(owner)
      settle(world)
      for _, fault in ipairs(FAULTS) do
        setmetatable(tables.merge(world, fault), World):write_models()
        world:compare(json.encode(fault))
        world:write_models()
        world:compare("that was undone")
      end
    end)
  end

  for _, owner in ipairs({ "export", "state" }) do
    it(("without opening the %s while its file is as it was"):format(owner), function()
      local world = begin(owner)
      settle(world)
      local opening = spy.on(Projects, "open")
      finally(function()
        opening:revert()
      end)
      world:call("plan", { cache = "cache-prod" })
      world:call("routes", { cache = "cache-prod" })
      assert.spy(opening).was_not_called()
    end)
  end

  it("when model files are read in place of a state that stays as it is", function()
    local world = begin("state")
    for _, name in ipairs({ "one", "two" }) do
      box:write({ ["a/models/new.sql"] = projects.model("db.s." .. name, "SELECT 1") })
      assert.matches(name, world:call("routes", { from_files = true, cache = "cache-prod" }))
    end
  end)

  it("when DuckDB's file keeps its size and its time, or the change is only in its log", function()
    local world = begin("state")
    settle(world)
    local unfinalize = "UPDATE db.sqlmesh._environments SET finalized_ts = %s"
    for _, before in ipairs({ "", "PRAGMA disable_checkpoint_on_shutdown; " }) do
      box:sql(unfinalize:format(1) .. "; CHECKPOINT db")
      assert(lfs.touch("db.duckdb", 1, 1))
      world:compare("it was finalized")
      local database <close> = require("vlroute.engines.duckdb.instance").open(box.env)
      assert(database:query(before .. "ATTACH 'db.duckdb'; " .. unfinalize:format("NULL")))
      database:close()
      assert(lfs.touch("db.duckdb", 1, 1))
      assert.equal(before ~= "", box:exists("db.duckdb.wal"))
      assert.matches("is not finalized", world:call("plan", { cache = "cache-prod" }))
    end
  end)

  it("and keeps not even a hash of a secret that a policy has asked for", function()
    local world = begin("export")
    local policy = 'return { published_catalog = function(_, ctx) pcall(ctx.env, "API_TOKEN") end }'
    box:write({ ["a/policies/precedence.lua"] = policy })
    settle(world)
    assert.is_false(box:exists("cache-prod"))
  end)
end)
