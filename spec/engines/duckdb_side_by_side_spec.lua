local Sandbox = require("spec.support.sandbox")
local instance = require("vlroute.engines.duckdb.instance")
local lfs = require("lfs")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")
local vlroute = require("vlroute")

local GATEWAY = "  %s: {connection: {type: duckdb, %s}, virtual_layer_catalog: %s}\n"
local MANY = 150 -- more than one batch

describe("DuckDB's catalogs", function()
  local box = Sandbox.each()
  local sent

  before_each(function()
    assert(lfs.chdir(box.path))
    sent = spy.on(instance, "try_each")
  end)

  after_each(function()
    sent:revert()
    assert(lfs.chdir(Sandbox.ROOT))
  end)

  -- Each gateway, g1 and so on, gets `count` models.
  local function write(gateways, count)
    local config = "gateway_managed_virtual_layer: true\nmodel_defaults: {dialect: duckdb}\ngateways:\n"
    for g, gateway in ipairs(gateways) do
      config = config .. GATEWAY:format("g" .. g, gateway[1], gateway[2])
      for i = 1, count do
        local model = ("MODEL (name s%d.m%d, kind VIEW, gateway g%d); SELECT %d AS v"):format(g, i, g, g)
        box:write({ [("models/m%d_%d.sql"):format(g, i)] = model })
      end
    end
    box:write({ ["config.yaml"] = config })
  end

  local function apart(count, more)
    local gateways = {}
    for g = 1, count do
      gateways[g] = { ("database: db%d.duckdb%s"):format(g, more or ""), "pub" .. g }
    end
    return gateways
  end

  local function apply(options)
    return problems.try(vlroute.apply, tables.merge({ env = box.env }, options))
  end

  -- The most catalogs whose views were published at one time.
  local function most_at_once()
    local most = 0
    for _, call in ipairs(sent.calls) do
      local publishing = tables.filter(call.vals[1], function(sql)
        return sql and sql:find('^CREATE OR REPLACE VIEW "pub')
      end)
      most = math.max(most, #publishing)
    end
    return most
  end

  it("get their views side by side, even if there are more of them than connections", function()
    write(apart(10), 2)
    assert(apply())
    assert.equal(8, most_at_once())
    assert.equal(20, #box:views())
    assert.same({ "10" }, box:column("FROM pub10.s10.m2"))
  end)

  it("can each get the views of several gateways at once", function()
    write({ { "database: db1.duckdb", "pub" }, { "database: db2.duckdb", "pub" } }, MANY)
    assert(apply())
    assert.equal(2, most_at_once())
    assert.equal(2 * MANY, #box:views())
  end)

  it("lose only the view that fails, which is counted once like the others", function()
    write(apart(2), MANY)
    assert(apply())
    box:sql("CREATE TABLE db1.main.t AS SELECT 1 AS v")
    box:write({ ["models/m1_99.sql"] = "MODEL (name s1.m99, kind VIEW, gateway g1); FROM main.t" })
    assert(apply())
    box:sql("DROP TABLE db1.main.t")
    box:edit("config.yaml", "pub1", "pub3")
    box:edit("config.yaml", "pub2", "pub4")
    local counted
    local _, fault = apply({
      on_progress = function(phase, done)
        counted = phase == "publishing" and done or counted
      end,
    })
    assert.equal("pub3.s1.m99 could not be published", fault.message)
    assert.equal(2 * MANY, counted)
    local by_catalog = {}
    for _, name in ipairs(box:views()) do
      by_catalog[name:match("%w+")] = (by_catalog[name:match("%w+")] or 0) + 1
    end
    assert.same({ pub1 = 1, pub3 = MANY - 1, pub4 = MANY }, by_catalog)
  end)

  it("keep nothing of transactions that a fault in the caller's code cuts short", function()
    write(apart(2), MANY)
    assert.has_error(function()
      apply({
        on_progress = function(phase, done)
          assert(phase ~= "publishing" or done < 10, "stop")
        end,
      })
    end)
    assert.same({}, box:views())
    assert(apply())
    assert.equal(2 * MANY, #box:views())
  end)

  it("take turns where one name means two files", function()
    write({ { "catalogs: {db: one.duckdb}", "pub1" }, { "catalogs: {db: two.duckdb}", "pub2" } }, 1)
    assert(apply())
    assert.equal(0, most_at_once())
    assert.same({ "pub1.s1.m1", "pub2.s2.m1" }, box:views())
  end)

  it("take turns on the connection that has their settings", function()
    write(apart(2, ", connector_config: {integer_division: true}"), 1)
    box:write({ ["models/m1_1.sql"] = "MODEL (name s1.m1, kind VIEW, gateway g1); SELECT 3 / 2 AS v" })
    assert(apply())
    assert.equal(0, most_at_once())
    local stored = vlroute.load({ stored = true, env = box.env }).models
    assert.same({ { name = "v", type = "INTEGER" } }, stored[1].published[1].columns)
  end)
end)
