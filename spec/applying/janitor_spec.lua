local Sandbox = require("spec.support.sandbox")
local projects = require("spec.support.projects")

local function day(number)
  return { VLROUTE_NOW = ("2030-01-%02d"):format(number) }
end

describe("the janitor", function()
  local box = Sandbox.each()

  before_each(function()
    box
      :write(projects.single("pub", "snapshot_ttl: in 5 days"))
      :write({ ["models/n.sql"] = projects.model("s.n", "FROM s.m", "kind VIEW") })
  end)

  it("S7: removes views by their stored names, counts a missing one as done, and then has nothing to do", function()
    box:ok("apply dev --yes")
    box:sql("DROP VIEW pub.s__dev.m")
    box:edit("config.yaml", "catalog: pub", "catalog: new"):ok("invalidate dev")
    box:ok("janitor --yes")
    assert.same({}, box:views())
    assert.same({}, box:json("environments").environments)
    assert.same({}, box:json("janitor --yes").actions)
  end)

  it("says with --dry-run what it would do, and does none of it", function()
    box:ok("apply dev --yes")
    box:ok("invalidate dev")
    local before = box:ok("state export").out
    local rehearsed = box:json("janitor --dry-run --ignore-ttl").actions
    assert.equal(2, #box:views())
    assert.equal(before, box:ok("state export").out)
    box:fails("janitor", "--yes")
    assert.same(rehearsed, box:json("janitor --yes --ignore-ttl").actions)
    assert.same({}, box:json("state export").records)
  end)

  it("keeps a table for snapshot_ttl after the apply that replaced it", function()
    box:ok("apply --yes", day(1))
    box:edit("models/m.sql", "1 AS", "2 AS"):ok("apply --yes", day(10))
    box:ok("janitor --yes", day(14))
    assert.equal(4, #box:tables())
    box:ok("janitor --yes", day(15))
    assert.equal(2, #box:tables())
    assert.same({ "2" }, box:column("FROM pub.s.n"))
  end)

  it("keeps a table that another environment has", function()
    box:ok("apply --yes")
    box:ok("apply dev --yes --include-unmodified")
    box:edit("models/m.sql", "1 AS", "2 AS"):ok("apply --yes")
    box:ok("janitor --yes --ignore-ttl")
    assert.same({ "1" }, box:column("FROM pub.s__dev.n"))
  end)

  it("leaves a schema that it did not make, and one that holds something else", function()
    box:sql("CREATE SCHEMA pub.s__one", "pub.duckdb")
    for _, name in ipairs({ "one", "two", "three" }) do
      box:ok("apply --yes " .. name)
      box:ok("invalidate " .. name)
    end
    box:sql("CREATE TABLE pub.s__two.mine (v INT)")
    box:ok("janitor --yes")
    assert.same(
      { "s__one", "s__two" },
      box:column("SELECT schema_name FROM duckdb_schemas() WHERE schema_name LIKE 's\\_\\_%' ESCAPE '\\' ORDER BY 1")
    )
  end)

  it("reports a gateway that points elsewhere, keeps its records, and goes on with the rest", function()
    box:write(projects.pair()):ok("apply dev --yes" .. projects.BOTH)
    box:ok("invalidate dev")
    box:write({ ["a/vlroute.yaml"] = "gateways: {b: {connection: {catalogs: {b_store: moved/b_store.duckdb}}}}" })
    box:fails("janitor --yes -p a", 'gateway "b" now points to', "b_pub.s__dev.total")
    assert.same({ "b_pub.s__dev.other", "b_pub.s__dev.total" }, box:views())
    assert.equal(2, box:json("environments").environments[1].views)
    box:ok("janitor --yes -p b")
    assert.same({}, box:views())
  end)

  it("keeps the records of a catalog that it cannot find, until told to forget it", function()
    box:ok("apply dev --yes")
    box:ok("invalidate dev")
    box:shell("mkdir away && mv *.duckdb away")
    box:fails("janitor --yes", "--forget pub")
    assert.equal(1, #box:json("environments").environments)
    box:ok("janitor --yes --forget pub")
    assert.same({}, box:json("environments").environments)
  end)

  it("forgets a gateway that has gone, in whatever case it is named", function()
    box:ok("apply dev --yes")
    box:ok("invalidate dev")
    box:edit("config.yaml", "main:", "other:"):ok("janitor --yes --forget Main")
    assert.same({}, box:json("environments").environments)
  end)

  it("tells when an environment expired, if it is invalidated again", function()
    box:ok("apply dev --yes", day(1))
    local first = box:json("invalidate dev", day(2)).expires_at
    assert.equal(first, box:json("invalidate dev", day(3)).expires_at)
  end)

  it("counts views as gone with their file, if the connection's own is still there", function()
    box:ok("apply --yes")
    box:write({ ["pub.duckdb"] = false }):edit("config.yaml", "catalog: pub", "catalog: new"):ok("apply --yes")
    assert.same({}, box:json("plan").actions)
  end)

  it("drops tables that were built before their gateway was renamed", function()
    box:ok("apply --yes")
    assert.same({}, box:edit("config.yaml", "main:", "renamed:"):json("apply --yes").actions)
    box:edit("models/m.sql", "1 AS", "2 AS"):ok("apply --yes")
    box:ok("janitor --yes --ignore-ttl")
    assert.equal(2, #box:tables())
  end)

  it("does not take the schema that comes with a catalog for its own", function()
    box:write({ ["models/main.sql"] = projects.model("main.m") }):ok("apply --yes")
    box:edit("config.yaml", "catalog: pub", "catalog: new"):ok("apply --yes")
    assert.same({ "drop_schema pub.s." }, Sandbox.actions(box:json("janitor --yes")))
  end)

  it("lets a kept name serve current data until its time is up", function()
    box:ok("apply --yes", day(1))
    box:edit("config.yaml", "catalog: pub", "catalog: new")
    assert.same(
      { "publish new.s.m", "publish new.s.n", "publish pub.s.m", "publish pub.s.n" },
      Sandbox.actions(box:json("apply --yes --keep-old 7d", day(1)))
    )
    box:edit("models/m.sql", "1 AS", "2 AS"):ok("apply --yes", day(2))
    box:ok("janitor --yes --ignore-ttl", day(7))
    assert.same({ "2" }, box:column("FROM pub.s.n"))
    box:ok("janitor --yes", day(8))
    assert.same({ "new.s.m", "new.s.n" }, box:views())
  end)

  it("does not remove a kept name that its model has taken again", function()
    box:ok("apply --yes", day(1))
    box:edit("config.yaml", "catalog: pub", "catalog: new"):ok("apply --yes --keep-old 1d", day(1))
    box:edit("config.yaml", "catalog: new", "catalog: pub"):ok("apply --yes", day(1))
    box:ok("janitor --yes", day(20))
    assert.same({ "pub.s.m", "pub.s.n" }, box:views())
  end)
end)
