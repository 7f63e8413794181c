local Sandbox = require("spec.support.sandbox")
local projects = require("spec.support.projects")

local model = projects.model

describe("apply on DuckDB", function()
  local box = Sandbox.each()

  local function apply(arguments)
    return Sandbox.actions(box:json("apply --yes " .. (arguments or "")))
  end

  it("has nothing to do the second time, or after a change of comments", function()
    box:write(projects.pair())
    assert.equal(8, #apply(projects.BOTH))
    assert.same({}, apply(projects.BOTH))
    box:edit("a/models/raw.sql", "MODEL", "-- a note\nMODEL"):edit("a/models/raw.sql", "SELECT", "SELECT /* x */ ")
    assert.same({}, apply(projects.BOTH))
  end)

  it("moves views without a build, and leaves the other project alone", function()
    box:write(projects.pair()):ok("apply --yes" .. projects.BOTH)
    box:sql(("INSERT INTO %s VALUES (99)"):format(box:tables()[1]))
    local b_views =
      box:sql("SELECT view_name, sql, comment FROM duckdb_views() WHERE database_name = 'b_pub' ORDER BY 1")
    box:edit("a/config.yaml", "a_pub", "a_new")
    assert.same(
      { "demote a_pub.s.orders", "demote a_pub.s.raw", "publish a_new.s.orders", "publish a_new.s.raw" },
      apply(projects.BOTH)
    )
    assert.same({ "11", "99" }, box:column("FROM a_new.s.orders ORDER BY v"))
    assert.same({ "a_new.s.orders", "a_new.s.raw", "b_pub.s.other", "b_pub.s.total" }, box:views())
    assert.same(
      b_views,
      box:sql("SELECT view_name, sql, comment FROM duckdb_views() WHERE database_name = 'b_pub' ORDER BY 1")
    )
  end)

  for name, settings in pairs({ open = "{threads: 3}", locked = "{external_threads: 1, lock_configuration: true}" }) do
    it(("builds with all its threads, under a configuration that is %s"):format(name), function()
      local expected = name == "open" and "3" or box:column("SELECT current_setting('threads')")[1]
      box
        :write(projects.single("pub"))
        :edit("config.yaml", "type: duckdb", "type: duckdb\n      connector_config: " .. settings)
      box:write({ ["models/m.sql"] = model("s.m", "SELECT current_setting('threads') AS v") }):ok("apply --yes")
      assert.same({ expected }, box:column("FROM pub.s.m"))
    end)
  end

  it("rebuilds a changed model and its descendants only", function()
    box:write(projects.pair()):ok("apply --yes" .. projects.BOTH)
    box:edit("a/models/orders.sql", "10", "20")
    assert.same(
      { "build a_store.s.orders", "build b_store.s.total", "publish a_pub.s.orders", "publish b_pub.s.total" },
      apply(projects.BOTH)
    )
    assert.same({ "121" }, box:column("FROM b_pub.s.total"))
  end)

  it("publishes nothing if a build fails, and lets the corrected apply through", function()
    box:write(projects.pair()):ok("apply --yes" .. projects.BOTH)
    box:edit("a/models/raw.sql", "1 AS", "2 AS"):edit("b/models/total.sql", "v + 100", "nothing")
    box:fails("apply --yes" .. projects.BOTH, "b/models/total.sql:2", "nothing was published")
    assert.same({ "1" }, box:column("FROM a_pub.s.raw"))
    box:edit("a/models/raw.sql", "2 AS", "1 AS"):edit("b/models/total.sql", "nothing", "v + 100")
    assert.same({}, apply(projects.BOTH))
    box:ok("janitor --yes --ignore-ttl" .. projects.BOTH)
    assert.equal(4, #box:tables())
  end)

  it("S8: lets two gateways exchange routes", function()
    box:write({
      ["a/config.yaml"] = projects.config("a", "one"),
      ["a/models/m.sql"] = model("s.m", "SELECT 'a' AS v"),
      ["b/config.yaml"] = projects.config("b", "two"),
      ["b/models/m.sql"] = model("s.m", "SELECT 'b' AS v"),
    })
    apply(projects.BOTH)
    box:write({ ["a/config.yaml"] = projects.config("a", "two"), ["b/config.yaml"] = projects.config("b", "one") })
    assert.same({ "publish one.s.m", "publish two.s.m" }, apply(projects.BOTH))
    assert.same({ { "b", "a" } }, box:sql("SELECT (FROM one.s.m), (FROM two.s.m)"))
  end)

  it("keeps a view that its old name only reaches through another catalog", function()
    local config =
      "gateways: {main: {connection: {type: duckdb, catalogs: {store: store.duckdb, %s: pub.duckdb}}, virtual_layer_catalog: %s}}"
    box:write({ ["config.yaml"] = config:format("one", "one"), ["models/m.sql"] = model("s.m") }):ok("apply --yes")
    box:write({ ["config.yaml"] = config:format("two", "two") })
    assert.same({ "demote one.s.m", "publish two.s.m" }, apply())
    assert.same({ "1" }, box:column("FROM pub.s.m"))
    assert.same({}, apply())
  end)

  it("says what it cannot build, and how to let SQLMesh, before any DDL", function()
    box:write(projects.single("pub")):write({
      ["models/a.sql"] = model("s.a", nil, "kind INCREMENTAL_BY_UNIQUE_KEY (unique_key v)"),
      ["models/b.sql"] = model("s.b", "SELECT @start_ds"),
      ["models/c.sql"] = model("s.c", "SET x = 1; SELECT 1"),
      ["models/d.sql"] = model("s.d", nil, "dialect snowflake"),
      ["models/e.sql"] = model("s.e", "JINJA_QUERY_BEGIN; SELECT {{ 1 }}; JINJA_END;"),
      ["models/f.py"] = '@model("s.f")\ndef execute(): pass\n',
    })
    box:edit("models/d.sql", "s.d", '"store"."s"."d"')
    box:fails(
      "apply --yes",
      "6 models",
      "INCREMENTAL",
      "@start_ds",
      "statements",
      "snowflake",
      "Jinja",
      "Python",
      "tables.owner"
    )
    assert.is_false(box:exists("store.duckdb"))
  end)

  it("keeps names and descriptions with quotes and semicolons as text", function()
    box:write(projects.single([["it's; x"]])):write({
      ["models/m.sql"] = model([["a""b"."c'; DROP TABLE x; --\"]], nil, [[description 'it''s'');--']]),
    })
    apply()
    assert.same({ [[it's; x.a"b.c'; drop table x; --\]] }, box:views())
    assert.matches(
      "^it's'%);%-%-\n\nvlroute:",
      box:column("SELECT comment FROM duckdb_views() WHERE database_name LIKE 'it%' AND NOT internal")[1]
    )
    assert.same({}, box:json("drift").drift)
  end)

  it("works with a catalog and a schema of one name", function()
    box:write(projects.single("s")):write({ ["models/n.sql"] = model("store.n", "FROM s.m") }):ok("apply --yes")
    assert.same({ "s.s.m", "s.store.n" }, box:views())
  end)

  it("refuses a database in memory, where nothing would last", function()
    box:write(projects.single()):edit("config.yaml", "store.duckdb", "':memory:'"):fails("apply --yes", "in memory")
  end)

  it("refreshes a table and its descendants with --rebuild", function()
    box
      :write(projects.single("pub"))
      :write({ ["models/m.sql"] = model("s.m", "FROM raw.source"), ["models/n.sql"] = model("s.n", "FROM s.m") })
    box:sql("CREATE SCHEMA store.raw; CREATE TABLE store.raw.source AS SELECT 1 AS v", "store.duckdb")
    apply()
    box:sql("UPDATE store.raw.source SET v = 2")
    assert.same({ "build store.s.m", "build store.s.n" }, apply("--rebuild s.m"))
    assert.same({ "2" }, box:column("FROM pub.s.n"))
    box:sql("DROP TABLE store.raw.source")
    box:fails("apply --yes --rebuild m", "could not be built")
    assert.same({ "2" }, box:column("FROM pub.s.m"))
    assert.same({}, apply())
  end)

  describe("touches only its own:", function()
    for what, statement in pairs({ view = "VIEW pub.s.m AS SELECT 5", table = "TABLE pub.s.M AS SELECT 5" }) do
      it("a user's " .. what .. " in the way stops it before any DDL", function()
        box:write(projects.single("pub")):sql("CREATE SCHEMA pub.s; CREATE " .. statement, "pub.duckdb")
        box:fails("apply --yes", "pub.s.m", "in the way")
        assert.same({ "5" }, box:column("FROM pub.s.m"))
        assert.is_false(box:exists("store.duckdb"))
      end)
    end

    it("another store's views are in the way", function()
      box:write(projects.single("pub")):ok("apply --yes")
      box:fails("apply --yes --state other", "another store", "state adopt")
    end)

    it("a view that a user has replaced is neither demoted nor overwritten", function()
      box:write(projects.single("pub")):ok("apply --yes")
      box:sql("CREATE OR REPLACE VIEW pub.s.m AS SELECT 5")
      box:fails("apply --yes", "that vlroute did not publish")
      box:edit("config.yaml", "catalog: pub", "catalog: new")
      assert.matches("pub.s.m is left alone", box:ok("apply --yes").err, 1, true)
      assert.same({ "5" }, box:column("FROM pub.s.m"))
    end)
  end)
end)
