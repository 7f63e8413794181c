-- A plan of only the part that edits affect must be the whole plan.
local Mesh = require("spec.support.sqlmesh")
local Sandbox = require("spec.support.sandbox")
local edits = require("vlroute.api.edits")
local json = require("vlroute.native.json")
local lfs = require("lfs")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")
local trials = require("spec.generated.trials")
local vlroute = require("vlroute")

local CONFIG = [[
project: %s
gateways:
  main: {connection: {type: duckdb, database: db.duckdb}, virtual_layer_catalog: pub, publish: {exclude: ["tag:hidden"]}}
  side: {connection: {type: duckdb, database: db.duckdb}, virtual_layer_catalog: side}
model_defaults: {dialect: duckdb}
]]
local CATALOGS = "catalogs: {db: db.duckdb, other: other.duckdb}}, virtual_layer_catalog: pub"
local MODELS = 12

local function text_of(model)
  local sums = tables.map(model.reads, function(name)
    return (" + (SELECT max(v) FROM %s)"):format(name)
  end)
  local header = ("name s.%s, kind %s, gateway %s, owner %s, tags (%s), enabled %s%s"):format(
    model.blueprints and model.name .. "_@{n}" or model.name,
    model.kind,
    model.gateway,
    model.owner,
    model.tag,
    model.enabled,
    model.blueprints and (", blueprints (%s)"):format(model.blueprints) or ""
  )
  return ("-- %s\nMODEL (%s);\nSELECT %s%s AS v"):format(model.comment, header, model.value, table.concat(sums))
end

local function name_of(model)
  return "s." .. model.name .. (model.blueprints and "_1" or "")
end

-- Each changes a model, and is given a number that no earlier edit had, and another model.
-- stylua: ignore
local EDITS = {
  query = function(model, n) model.value = n end,
  comment = function(model, n) model.comment = "c" .. n end,
  owner = function(model, n) model.owner = "o" .. n end,
  ["table or view"] = function(model) model.kind = model.kind == "VIEW" and "FULL" or "VIEW" end,
  ["one more parent"] = function(model, _, other) model.reads = tables.join(model.reads, { name_of(other) }) end,
  ["no parents"] = function(model) model.reads = {} end,
  ["a published parent"] = function(model, _, other) model.reads = { "pub." .. name_of(other) } end,
  ["an unknown parent"] = function(model) model.reads = { "s.elsewhere" } end,
  embedded = function(model) model.kind = model.kind == "EMBEDDED" and "FULL" or "EMBEDDED" end,
  ["a kind that is not built"] = function(model) model.kind = "INCREMENTAL_UNMANAGED" end,
  name = function(model, n) model.name = "n" .. n end,
  ["another's name"] = function(model, _, other) model.name = other.name end,
  gateway = function(model) model.gateway = model.gateway == "main" and "side" or "main" end,
  hidden = function(model) model.tag = model.tag == "hidden" and "shown" or "hidden" end,
  disabled = function(model) model.enabled = not model.enabled end,
  blueprints = function(model) model.blueprints = "(n := 1), (n := 3)" end,
  ["a fault"] = function(model) model.kind = "NO_KIND" end,
}

describe("a plan after edits", function()
  local box = Sandbox.each()
  local planned, loaded

  before_each(function()
    assert(lfs.chdir(box.path))
    planned, loaded = spy.on(edits, "plan"), { "a", "b" }
    box:write({ ["a/config.yaml"] = CONFIG:format("a"), ["b/config.yaml"] = CONFIG:format("b") })
  end)

  after_each(function()
    planned:revert()
    assert(lfs.chdir(Sandbox.ROOT))
  end)

  -- Gives all that the call told, as text.
  local function call(command, options)
    local told = {}
    local given = { projects = loaded, env = tables.merge(box.env, { VLROUTE_NOW = Mesh.NOW }) }
    function given.on_warning(problem)
      told[#told + 1] = problem
    end
    local result, _, raised = problems.try(vlroute[command], tables.merge(given, options))
    return json.encode({ result = result, warnings = told, errors = raised }, 3)
  end

  -- Gives the plan of the part, if that was all that was made.
  local function compare(environment, after)
    local cold = call("plan", { environment = environment, cache = false })
    planned:clear()
    assert.equal(cold, call("plan", { environment = environment }), after)
    return planned.returnvals[1] and planned.returnvals[1].refs[1]
  end

  local function write(models)
    for i, model in ipairs(models) do
      box:write({ [("%s/models/m%d.sql"):format(i % 3 == 0 and "b" or "a", i)] = text_of(model) })
    end
  end

  local function begin(random)
    local models = {}
    for i = 1, MODELS do
      local model = { name = "m" .. i, kind = "FULL", gateway = i == 7 and "side" or "main", value = i, reads = {} }
      models[i] = tables.merge(model, { owner = "o", tag = "shown", comment = "c", enabled = true })
      models[i].blueprints = i == 5 and "(n := 1), (n := 2)" or nil
      for k = 1, i > 3 and random:number(2) or 0 do
        models[i].reads[k] = name_of(models[random:number(i - 1)])
      end
    end
    write(models)
    assert.matches('"result"', call("apply"))
    return models
  end

  for seed, case in ipairs({ { "prod", "a", "b" }, { "prod", "a" }, { "dev", "a", "b" }, { "dev", "a" } }) do
    local environment = case[1]
    it(("is the whole plan, in %s with %d of two projects loaded"):format(environment, #case - 1), function()
      local random, n, in_part = trials.random(seed), 100, 0
      local models = begin(random)
      loaded = tables.slice(case, 2, #case)
      models[1].value = 99
      for _ = 1, 3 do
        write(models)
        call("apply", { environment = environment, keep_old = 86400, allow_removals = true })
        compare(environment, "an apply")
        local applied = models
        for _, name in ipairs(random:shuffled(tables.keys(EDITS))) do
          local edited = tables.map(applied, tables.merge)
          n = n + 1
          EDITS[name](edited[random:number(MODELS)], n, edited[random:number(MODELS)])
          edited[random:number(MODELS)].value = n
          write(edited)
          in_part = in_part + (compare(environment, name) and 1 or 0)
          models = (name == "gateway" or name == "hidden") and edited or models
        end
      end
      assert.is_true(in_part >= 3)
    end)
  end

  describe("of a chain and a model beside it", function()
    local function model(name, query)
      return { [("a/models/%s.sql"):format(name)] = ("MODEL (name s.%s, kind FULL);\n%s"):format(name, query) }
    end

    before_each(function()
      box:write(tables.merge(model("x", "SELECT 1 AS v"), model("y", "FROM s.x"), model("z", "FROM s.y")))
      box:write(model("apart", "SELECT 2 AS v"))
      box:write({ ["b/models/side.sql"] = "MODEL (name s.side, kind FULL, gateway side);\nSELECT 3 AS v" })
      assert.matches('"result"', call("apply"))
    end)

    local function names_in(plan)
      return table.concat(
        tables.map(plan.order, function(snapshot)
          return snapshot.name
        end),
        " "
      )
    end

    it("loads only the edited model, its ancestors and its descendants", function()
      box:write(model("y", "SELECT v + 1 AS v FROM s.x"))
      assert.equal("x y z", names_in(compare("prod")))
      box:write(model("y", "FROM s.apart"))
      assert.equal("apart x y z", names_in(compare("prod")))
    end)

    it("is made whole if a query comes to read a published name", function()
      box:write(model("y", "FROM pub.s.apart"))
      assert.is_nil(compare("prod"))
    end)

    it("is made whole if a model gains a view, whose name another may have", function()
      local twin = "MODEL (name other.s.apart, kind FULL, tags (%s));\nSELECT 1 AS v"
      box:edit("a/config.yaml", "database: db.duckdb}, virtual_layer_catalog: pub", CATALOGS)
      box:write({ ["a/models/twin.sql"] = twin:format("hidden") })
      assert.matches('"result"', call("apply"))
      box:write({ ["a/models/twin.sql"] = twin:format("shown") })
      assert.is_nil(compare("prod"))
      assert.matches("two models would be published as pub.s.apart", call("plan"))
    end)

    it("lists the kept names of models that no edit affects", function()
      box:write({ ["a/models/apart.sql"] = "MODEL (name s.apart, kind FULL, gateway side);\nSELECT 2 AS v" })
      assert.matches('"result"', call("apply", { keep_old = 86400 }))
      compare("prod")
      box:write(model("z", "SELECT v + 1 AS v FROM s.y"))
      assert.equal(1, #tables.keys(compare("prod").former))
    end)

    it("is made whole under a user's policy, which may count on seeing every model", function()
      box:write({ ["a/policies/checks.lua"] = "return { check = function() end }" })
      assert.matches('"result"', call("apply"))
      box:write(model("y", "SELECT v + 1 AS v FROM s.x"))
      assert.is_nil(compare("prod"))
    end)

    it("sees a seed's file change, also after an edit that left nothing to do", function()
      box:write({
        ["a/models/seed.sql"] = "MODEL (name s.seed, kind SEED (path 'rows.csv'))",
        ["a/models/rows.csv"] = "v\n1",
      })
      assert.matches('"result"', call("apply"))
      box:write(model("y", "FROM   s.x"))
      assert.same({}, compare("prod").builds)
      box:write({ ["a/models/rows.csv"] = "v\n2" })
      assert.is_nil(compare("prod"))
    end)

    it("refuses to build once SQLMesh has any model of the project, though that is outside the part", function()
      Mesh.new():plan("prod", { { "db.s.apart" } }):store(box)
      compare("prod")
      box:write(model("y", "SELECT v + 1 AS v FROM s.x"))
      assert.is_nil(compare("prod"))
      assert.matches("SQLMesh runs project a", call("plan"))
    end)
  end)
end)
