-- Stores that are old, or one of several, and rebuilds that are left half done, with two teams.
local Sandbox = require("spec.support.sandbox")
local projects = require("spec.support.projects")

local BOTH, model = projects.BOTH, projects.model

describe("with two teams,", function()
  local box = Sandbox.each()

  local function apply(arguments)
    return Sandbox.actions(box:json("apply --yes " .. arguments))
  end

  before_each(function()
    box:write(projects.pair()):write({ ["a/models/raw.sql"] = model("s.raw", "FROM raw.source") })
    box:sql("CREATE SCHEMA a_store.raw; CREATE TABLE a_store.raw.source AS SELECT 1 AS v", "a_store.duckdb")
    apply(BOTH)
  end)

  describe("an old copy of the store", function()
    local function restore_after(work)
      box:shell("cp -r .vlroute copy")
      work()
      box:shell("rm -r .vlroute && mv copy .vlroute")
    end

    it("does not put back the old query of a project that is not loaded", function()
      restore_after(function()
        box:edit("b/models/total.sql", "100", "200"):ok("apply --yes -p b")
      end)
      box:edit("a/models/orders.sql", "10", "20")
      box:fails("apply --yes -p a", "the store is behind", "b_pub.s.total")
      assert.same({ { "11", "211" } }, box:sql("FROM a_pub.s.orders, b_pub.s.total"))
      assert.matches("the store is behind", box:ok("apply --yes" .. BOTH).err)
      assert.same({ "221" }, box:column("FROM b_pub.s.total"))
      assert.equal("", box:ok("apply --yes" .. BOTH).err)
    end)

    it("does not drop an old name that has come back into use, and adopting mends the store", function()
      box:edit("a/config.yaml", "a_pub", "new"):ok("apply --yes -p a --keep-old 1s")
      restore_after(function()
        box:edit("a/config.yaml", "catalog: new", "catalog: a_pub"):ok("apply --yes -p a")
      end)
      box.env.VLROUTE_NOW = "2100-01-01"
      box:fails("janitor --yes" .. BOTH, "the store is behind", "a_pub.s.orders")
      box:ok("state adopt --yes" .. BOTH)
      box:ok("janitor --yes" .. BOTH)
      assert.same({ "11" }, box:column("FROM a_pub.s.orders"))
      assert.same({}, apply(BOTH))
    end)

    it("does not remove an environment that has been applied to since", function()
      apply("dev --include-unmodified" .. BOTH)
      box:ok("invalidate dev")
      restore_after(function()
        box:edit("b/models/other.sql", "7", "8"):ok("apply dev --yes" .. BOTH)
      end)
      box:fails("janitor --yes" .. BOTH, "the store is behind", "no view of dev is dropped")
      assert.same({ { "8", "111" } }, box:sql("FROM b_pub.s__dev.other, b_pub.s__dev.total"))
    end)
  end)

  describe("a second store", function()
    it("keeps its tables from the janitor until it is forgotten", function()
      apply("dev --state laptop" .. BOTH)
      local id = box:json("state export --state laptop").id
      box:edit("b/models/other.sql", "7", "8"):ok("apply --yes" .. BOTH)
      box:sql("DROP VIEW b_pub.s__dev.other")
      assert.matches("leave table.*another store relies on it", box:ok("janitor --ignore-ttl --yes" .. BOTH).out)
      assert.equal(5, #box:tables())
      box:ok("janitor --ignore-ttl --yes --forget " .. id .. BOTH)
      assert.equal(4, #box:tables())
    end)

    it("has a saved plan refused that would rebuild the first's tables", function()
      box:sql("UPDATE a_store.raw.source SET v = 2")
      box:ok("plan dev --state laptop --rebuild s.raw --out plan.json" .. BOTH)
      box:fails("apply --yes --state laptop --plan plan.json", "tables that others rely on would be overwritten")
      assert.same({ "111" }, box:column("FROM b_pub.s.total"))
    end)
  end)

  describe("an engine that refuses to list a schema", function()
    local function refuse(schema)
      box:write({
        ["a/engines/duckdb.lua"] = ([[
local duckdb = require("vlroute.engines.duckdb")
return {
  list = function(self, object, schemas)
    if object.catalog == "b_pub" and (not schemas or table.concat(schemas, " ") == %q) then
      self:fail("access denied")
    end
    return duckdb.list(self, object)
  end,
}]]):format(schema),
      })
    end

    before_each(function()
      box:sql("CREATE SCHEMA b_pub.private")
      box:edit("b/models/other.sql", "7", "8"):ok("apply --yes" .. BOTH)
    end)

    it("stops the janitor if the store has views there", function()
      refuse("s")
      box:fails("janitor --ignore-ttl --yes" .. BOTH, "access denied")
      assert.equal(5, #box:tables())
    end)

    it("gets a warning if the store has none", function()
      refuse("private")
      assert.matches("cannot look in b_pub.private", box:ok("janitor --ignore-ttl --yes" .. BOTH).err)
      assert.equal(4, #box:tables())
    end)
  end)

  describe("a table that a rebuild made for one environment", function()
    before_each(function()
      apply("dev --include-unmodified" .. BOTH)
      box:sql("UPDATE a_store.raw.source SET v = 2")
      apply("-p a --rebuild s.raw")
    end)

    it("is rebuilt in place from then on, and can be rolled back from", function()
      box:sql("UPDATE a_store.raw.source SET v = 3")
      local built = box:tables()
      apply("-p a --rebuild s.raw")
      assert.same({ built, { "113" } }, { box:tables(), box:column("FROM b_pub.s.total") })
      box:ok("rollback --yes" .. BOTH)
      assert.same({ "111" }, box:column("FROM b_pub.s.total"))
    end)

    it("is what a new environment starts from", function()
      assert.same({}, apply("qa" .. BOTH))
      box:edit("b/models/total.sql", "100", "200")
      apply("qa -p b")
      assert.same({ "212" }, box:column("FROM b_pub.s__qa.total"))
    end)

    it("is found again after the store is lost", function()
      box:shell("rm -r .vlroute")
      box:ok("state adopt --yes" .. BOTH)
      assert.same({}, apply(BOTH))
      assert.same({ "112" }, box:column("FROM b_pub.s.total"))
    end)
  end)

  describe("a rebuild that fails at the other team's model", function()
    local function mend()
      box:sql("CREATE TABLE a_store.raw.extra AS SELECT 100 AS e")
    end

    before_each(function()
      mend()
      box:write({
        ["b/models/total.sql"] = model("s.total", "SELECT v + e AS v FROM a_store.s.orders, a_store.raw.extra"),
        ["c/config.yaml"] = projects.config("a", "a_pub", { project = "c" }),
        ["c/models/apart.sql"] = model("s.apart"),
      })
      apply(BOTH)
      box:sql("UPDATE a_store.raw.source SET v = 2; DROP TABLE a_store.raw.extra")
    end)

    it("does not stop a third team, and is finished by either of the two", function()
      box:fails("apply --yes -p a --rebuild s.raw", "half done")
      assert.same({ "build a_store.s.apart", "publish a_pub.s.apart" }, apply("-p c"))
      box:fails("apply --yes -p a", "s.total could not be built")
      mend()
      assert.same({ "build b_store.s.total" }, Sandbox.actions(box:json("plan -p b")))
      apply("-p b")
      assert.same({ "112" }, box:column("FROM b_pub.s.total"))
      assert.same({}, apply(BOTH))
    end)

    it("has changed no rows if the tables are shared, and is finished all the same", function()
      apply("dev --include-unmodified" .. BOTH)
      box:fails("apply --yes -p a --rebuild s.raw", "no view has new rows yet")
      assert.same({ "1" }, box:column("FROM a_pub.s.raw"))
      mend()
      assert.same({}, apply("-p b"))
      apply("-p a")
      assert.same({ { "2", "112", "111" } }, box:sql("FROM a_pub.s.raw, b_pub.s.total, b_pub.s__dev.total"))
    end)

    it("is given up by a rollback, which says so", function()
      box:fails("apply --yes -p a --rebuild s.raw", "half done")
      assert.matches("gives up the rebuild.*b_store.s.total", box:ok("rollback --yes --to 2" .. BOTH).err)
      assert.same({}, apply(BOTH))
    end)
  end)
end)
