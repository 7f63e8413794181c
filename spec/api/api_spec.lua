local Sandbox = require("spec.support.sandbox")
local fs = require("vlroute.base.fs")
local policies = require("spec.support.policies")
local tables = require("vlroute.base.tables")
local vlroute = require("vlroute")

describe("the API", function()
  local box = Sandbox.each()

  local function options(more)
    return tables.merge({ projects = { box.path }, state = box:file("state"), cache = false }, more)
  end

  before_each(function()
    policies.project(box):write({ ["models/a.sql"] = "MODEL (name sales.a); SELECT * FROM sales.orders, other.t" })
  end)

  it("loads models, each after those that it reads", function()
    local orders, reader = table.unpack(vlroute.load(options({ environment = "Dev" })).models)
    assert.same({ catalog = "published", schema = "sales__dev", name = "orders" }, orders.view)
    assert.same({ { "daily", "pii" }, "ann", "models/orders.sql" }, { orders.tags, orders.owner, orders.path })
    assert.same({ orders.id }, reader.parents)
  end)

  it("gives stored models as it gives loaded ones, until the store is closed", function()
    box:write({ ["models/a.sql"] = "MODEL (name sales.a); SELECT * FROM sales.orders" }):ok("apply --yes --state state")
    local store = vlroute.store(options())
    local loaded = vlroute.load(options()).models
    for _, model in ipairs(loaded) do
      model.revision, model.published[1].columns = 1, { { name = "id", type = "INTEGER" } }
    end
    assert.same(loaded, store:models())
    assert.equal(1, store:get("environment/prod").revision)
    assert.same({ "environment/prod" }, select(2, store:scan("environment/")))
    assert.is_nil(store:get(""))
    store:close()
    store:close()
    assert.error_matches(function()
      store:get("meta")
    end, "closed")
    box:write({ ["models/a.sql"] = false })
    assert.same({ environment = "prod", models = loaded }, vlroute.load(options({ stored = true })))
  end)

  it("blames the caller for a wrong argument", function()
    for fragment, call in pairs({
      ["did you mean projects?"] = { vlroute.routes, { project = "." } },
      ["projects should be a list of strings"] = { vlroute.load, { projects = { 1 } } },
      ["rebuild should be a list of strings"] = { vlroute.plan, { rebuild = { a = "b" } } },
      ["env should be a table of strings"] = { vlroute.check, { env = { A = true } } },
      ["to should be an integer"] = { vlroute.rollback, { to = 1.5 } },
      ["the options should be a table"] = { vlroute.options, "prod" },
      ["model should be a string, not nil"] = { vlroute.explain },
      ["is no dialect"] = { vlroute.resolver.fold, "a", "klingon" },
      ["a project has no modles"] = { vlroute.testing.project, { modles = {} } },
    }) do
      local _, fault = pcall(function()
        call[1](table.unpack(call, 2))
      end)
      assert.matches(fragment, fault, 1, true)
      assert.matches("^spec/api/api_spec.lua:%d+:", fault)
    end
  end)

  it("reads and writes names", function()
    local resolver = vlroute.resolver
    assert.same({ schema = "SALES", name = "Lines" }, resolver.parse('sales."Lines"', "snowflake"))
    assert.is_string(select(2, resolver.parse("a..", "duckdb")))
    assert.equal("`a``b`.`c`", resolver.quote({ schema = "a`b", name = "c" }, "databricks"))
    assert.equal("'it''s'", resolver.literal("it's", "postgres"))
    assert.equal("my_dev", resolver.environment("My-Dev"))
  end)

  it("gives scripts cjson, and the resolver as a module", function()
    local script = 'print(require("cjson").encode({ require("vlroute.resolver").fold("a", "snowflake") }))'
    assert.equal('["A"]\n', box:write({ ["use.lua"] = script }):ok("run use.lua").out)
  end)

  it("reads back the CSV that it writes, but for formulas", function()
    local rows = { { a = 'x,"y"\nz', b = "" }, { a = "=1+1", b = -2 } }
    local text = vlroute.csv.encode(rows, { "a", "b" })
    assert.same({ rows[1], { a = "'=1+1", b = "-2" } }, (vlroute.csv.decode(text)))
    assert.same({ { a = "1", b = "2" } }, (vlroute.csv.decode("\239\187\191a;b\r\n\r\n1;2", ";")))
    assert.error_matches(function()
      vlroute.csv.decode('a\n"b')
    end, "line 2: a quote is never closed")
  end)

  it("keeps in CSV what a seed would drop or refuse", function()
    assert.same({ { a = "", b = " " }, { a = "x y", b = "" } }, (vlroute.csv.decode('a,b\n, \n"x" y,\n')))
    assert.error_matches(function()
      vlroute.csv.decode('a,b\n"1\n",2\n3\n')
    end, "at its line 4: 1 values, where the header has 2")
  end)

  describe("in a stock interpreter", function()
    local function stock(command)
      if box:shell("command -v lua5.4 && command -v busted").status ~= 0 then
        return pending("lua5.4 or busted is not installed")
      elseif fs.read_bytes("/proc/self/maps"):find("libasan", 1, true) then
        return pending("a stock interpreter cannot load a module with sanitizers")
      end
      local result = box:shell(command, { LUA_CPATH_5_4 = fs.folder(Sandbox.PROGRAM) .. "/?.so;;" })
      assert.equal(0, result.status, result.out .. result.err)
      return result.out
    end

    it("applies, and guards policies", function()
      box:write({
        ["models/a.sql"] = false,
        ["bad/precedence.lua"] = policies.hook("gateway", "while true do end"),
        ["use.lua"] = [[
          local vlroute = require("vlroute")
          print(#vlroute.apply().actions, select(2, pcall(vlroute.routes, { policies = "bad" })).problems[1].origin.line)]],
      })
      assert.equal("2\t2\n", stock("lua5.4 use.lua"))
      assert.same({ "published.sales.orders" }, box:views())
    end)

    it("gives the resolver before the rest", function()
      local script =
        'local r = require("vlroute.resolver") print(r.fold("a", "snowflake"), r == require("vlroute").resolver)'
      assert.equal("A\ttrue\n", stock("lua5.4 -e " .. Sandbox.quote(script)))
    end)

    it("runs a policy's specs under plain busted", function()
      box:ok("policy new precedence")
      assert.matches("2 successes / 0 failures / 0 errors", stock('lua5.4 "$(command -v busted)" policies'))
    end)
  end)
end)
