local Sandbox = require("spec.support.sandbox")
local built = require("spec.owners.dbt.built")
local projects = require("spec.support.projects")
local tables = require("vlroute.base.tables")
local teams = require("spec.support.two_teams")

local day = teams.day

describe("a kept name", function()
  local box = Sandbox.each()

  local function kept()
    return tables.map(box:json("show").kept, function(name)
      return ("%s -> %s %s"):format(Sandbox.name(name.relation), Sandbox.name(name.to), name["until"]:sub(6, 10))
    end)
  end

  local function move()
    box:edit("a/vlroute.yaml", "catalog: pub", "catalog: new")
  end

  describe("of a model that SQLMesh builds", function()
    before_each(function()
      teams.write(box)
    end)

    it("follows it through a new name, a new table, a new schema and a new route, and says where it is", function()
      teams.plan(box, { "db.s.purchases", node = { description = "What was sold" } })
      box:ok("apply --yes -p a --keep-old 7d")
      assert.equal(
        "Moved to pub.s.purchases. This name ends after 2030-01-08.\n\nWhat was sold",
        teams.comment(box, "pub.s.orders")
      )
      teams.plan(box, { "db.t.purchases", version = "2" })
      box:ok("apply --yes -p a", day(2)) -- the promise holds without the flag
      move()
      box:ok("apply --yes -p a")
      assert.same({
        ["new.s.other"] = "s__other__7",
        ["new.t.purchases"] = "t__purchases__2",
        ["pub.s.orders"] = "t__purchases__2",
      }, teams.views(box))
      assert.equal("Moved to new.t.purchases. This name ends after 2030-01-08.", teams.comment(box, "pub.s.orders"))
      box:ok("plan -p a --exit-code")
      box:ok("drift -p a --exit-code")
    end)

    it("serves the last table of one that is removed, until it is told the new name", function()
      teams.plan(box, { "db.s.purchases", version = "2", node = { query = "SELECT 2" } })
      assert.matches("nothing updates:\n  pub.s.orders\n.*%-%-renamed", box:ok("apply --yes -p a --keep-old 7d").err)
      assert.equal("s__orders__1", teams.views(box)["pub.s.orders"])
      assert.matches("^Its model was removed, so its rows no longer change", teams.comment(box, "pub.s.orders"))
      assert.same({ "", "" }, { box:ok("plan -p a --exit-code").err, box:ok("drift -p a --exit-code").err })
      assert.matches("the model has been removed", box:ok("explain pub.s.orders -p a").out)
      box:ok("state export >copy.json")
      box:ok("state import copy.json --state other")
      box:ok("apply --yes -p a --renamed s.orders=purchases")
      assert.equal("s__purchases__2", teams.views(box)["pub.s.orders"])
      assert.same({ "pub.s.orders -> pub.s.purchases 01-08" }, kept())
    end)

    it("goes with a removed model if removals are allowed", function()
      teams.plan(box)
      box:ok("apply --yes -p a --keep-old 7d --allow-removals")
      assert.is_nil(teams.views(box)["pub.s.orders"])
    end)

    it("is an error before any DDL if there is no table left for it", function()
      teams.plan(box, { "db.s.fresh", version = "3", node = { query = "SELECT 3" } })
      box:sql("DROP TABLE db.sqlmesh__s.s__orders__1")
      box:fails("apply --yes -p a --keep-old 7d", "cannot be", "pub.s.orders: its model's last table is gone")
      assert.is_nil(teams.views(box)["pub.s.fresh"])
    end)

    it("never shows what a policy has withdrawn", function()
      box:edit("a/vlroute.yaml", "catalog: pub", "catalog: pub, publish: {exclude: [s.orders]}")
      box:fails("apply --yes -p a --keep-old 7d", "pub.s.orders: its model is no longer published")
      box:ok("apply --yes -p a --keep-old 7d --allow-removals")
      assert.is_nil(teams.views(box)["pub.s.orders"])
    end)

    it("cannot outlast its project", function()
      box:fails("apply --yes -p b --remove-project a --keep-old 7d", "pub.s.orders: its whole project goes")
    end)

    it("is the default for prod with keep_old", function()
      box:edit("a/vlroute.yaml", "tables:", "keep_old: 2 weeks\ntables:"):ok("apply --yes -p b")
      teams.plan(box, { "db.s.purchases" })
      box:ok("apply --yes -p a")
      assert.same({ "pub.s.orders -> pub.s.purchases 01-15" }, kept())
      box:edit("a/vlroute.yaml", "2 weeks", "soon"):fails("check -p a", "vlroute.yaml:2", "keep_old", "a duration")
    end)

    it("is extended by a longer duration and ended by 0s, while the same one again changes nothing", function()
      teams.plan(box, { "db.s.purchases" })
      box:ok("apply --yes -p a --keep-old 7d")
      box:ok("plan -p a --keep-old 7d --exit-code", day(3))
      box:ok("apply --yes -p b --keep-old 0s") -- it is not that project's
      box:ok("apply --yes -p a --keep-old 20d", day(3))
      box:ok("apply --yes -p a --keep-old 7d", day(4))
      assert.same({ "pub.s.orders -> pub.s.purchases 01-23" }, kept())
      assert.matches("2030%-01%-23", teams.comment(box, "pub.s.orders"))
      box:fails("apply --yes -p a --keep-old 0s", "pub.s.orders is read by fin.f.revenue")
      assert.same(
        { "demote pub.s.orders" },
        Sandbox.actions(box:json("apply --yes -p a --keep-old 0s --allow-removals"))
      )
    end)

    it("keeps its date when another name is left for a different time", function()
      teams.plan(box, { "db.s.purchases" })
      box:ok("apply --yes -p a --keep-old 7d")
      move()
      box:ok("apply --yes -p a --keep-old 0s")
      assert.truthy(tables.set(kept())["pub.s.orders -> new.s.purchases 01-08"])
    end)

    it("is given by show and explain, with its end and its successor", function()
      box:ok("apply --yes -p b")
      teams.plan(box, { "db.s.purchases" })
      box:ok("apply --yes -p a --keep-old 7d")
      assert.matches("pub.s.orders +pub.s.purchases +2030%-01%-08T", box:ok("show").out)
      for _, asked in ipairs({ "pub.s.orders -p a", "pub.s.orders -p b", "purchases -p a" }) do
        local line = "pub.s.orders, kept until 2030-01-08T00:00:00Z; it has moved to pub.s.purchases"
        assert.matches(line, box:ok("explain " .. asked).out, 1, true)
      end
    end)

    it("outlasts its date while a model reads it, applied or only loaded", function()
      move()
      box:ok("apply --yes -p a --keep-old 1d")
      local result = box:ok("janitor --yes -p a -p b", day(3))
      assert.matches("pub.s.orders was to end at 2030%-01%-02.*\n  fin.f.revenue", result.err)
      assert.same({ "pub.s.orders -> new.s.orders 01-02" }, kept())
      box:ok("apply --yes -p b")
      box:edit("b/models/sources.yml", "database: pub", "database: new")
      box:ok("janitor --yes -p a -p b", day(3)) -- what dbt has built still reads it
      assert.equal("s__orders__1", teams.views(box)["pub.s.orders"])
      box:ok("apply --yes -p b")
      assert.equal("", box:ok("janitor --yes -p a", day(3)).err)
      assert.is_nil(teams.views(box)["pub.s.orders"])
    end)
  end)

  describe("of a dbt model", function()
    local function run(nodes)
      built.run(box, nodes)
      return "apply --yes --dbt-manifest target/manifest.json"
    end

    before_each(function()
      box:write(built.project()).env.VLROUTE_NOW = "2030-01-01"
      built.tables(box, "s.orders", "s.sales", "s.other", "t.sales")
      box:ok(run({ ["model.shop.orders"] = {}, ["model.shop.other"] = {} }))
    end)

    it("follows a new alias and a new schema", function()
      box:ok(
        run({ ["model.shop.orders"] = { alias = "sales", config = { alias = "sales" } }, ["model.shop.other"] = {} })
          .. " --keep-old 7d"
      )
      local moved = { alias = "sales", schema = "t", config = { alias = "sales", schema = "t" } }
      box:ok(run({ ["model.shop.orders"] = moved, ["model.shop.other"] = {} }) .. " --keep-old 1d")
      assert.same({ "t.sales", "t.sales" }, box:column("FROM pub.s.orders UNION ALL FROM pub.s.sales"))
    end)

    it("stays when the route is taken away, and points to dbt's own table", function()
      box:write({ ["vlroute.yaml"] = false }):ok("apply --yes --dbt-manifest target/manifest.json --keep-old 7d")
      assert.matches("^Moved to wh.s.orders", teams.comment(box, "pub.s.orders"))
    end)

    it("cannot be one that passes to another model", function()
      local nodes = {
        ["model.shop.orders"] = { alias = "sales", config = { alias = "sales" } },
        ["model.shop.other"] = { alias = "orders", config = { alias = "orders" } },
      }
      box:fails(run(nodes) .. " --keep-old 7d", "pub.s.orders: it passes to the model wh.s.orders")
    end)

    it("has the model's deprecation date in its comment", function()
      local nodes = { ["model.shop.orders"] = { description = "Sold" }, ["model.shop.other"] = {} }
      box:ok(run(nodes))
      nodes["model.shop.orders"].deprecation_date = "2030-06-01T00:00:00+00:00"
      assert.same({ "publish pub.s.orders" }, Sandbox.actions(box:json(run(nodes))))
      assert.equal("Deprecated: it may be removed after 2030-06-01.\n\nSold", teams.comment(box, "pub.s.orders"))
      nodes["model.shop.orders"].deprecation_date = nil
      box:ok(run(nodes))
      assert.equal("Sold", teams.comment(box, "pub.s.orders"))
    end)
  end)

  describe("of a model that vlroute builds", function()
    before_each(function()
      box
        :write(projects.single("pub", "keep_old: 7d\n"))
        :write({ ["models/k.sql"] = projects.model("s.k", "SELECT 5 AS v") })
      box:ok("apply --yes", day(1))
    end)

    it("holds the last table of a removed model against the janitor, until it ends", function()
      box:write({ ["models/m.sql"] = false }):ok("apply --yes", day(1))
      box:ok("janitor --yes --ignore-ttl", day(2))
      assert.same({ "1" }, box:column("FROM pub.s.m"))
      box:ok("janitor --yes --ignore-ttl", day(9))
      assert.same({ { "pub.s.k" }, 1 }, { box:views(), #box:tables() })
    end)

    it("is no excuse for a checkout that lacks every model, and is not the default outside prod", function()
      box:ok("apply dev --yes --include-unmodified", day(1))
      box:edit("models/m.sql", "s.m", "s.n")
      assert.same({}, box:json("apply dev --yes", day(1)).kept)
      box:write({ ["models/m.sql"] = false, ["models/k.sql"] = false }):fails("apply --yes", "all of project shop")
    end)
  end)
end)
