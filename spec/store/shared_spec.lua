local Background = require("spec.support.background")
local Database = require("spec.support.postgres")
local Sandbox = require("spec.support.sandbox")
local json = require("vlroute.native.json")
local lock = require("vlroute.store.lock")
local tables = require("vlroute.base.tables")

describe("state.connection", function()
  local box = Sandbox.each()
  local DUCKDB = "gateways: {g: {connection: {type: duckdb, database: w.duckdb}}}\n"

  it("takes only PostgreSQL", function()
    box:write({ ["config.yaml"] = DUCKDB .. "state: {connection: {type: duckdb}}" })
    for _, command in ipairs({ "plan", "environments" }) do
      box:fails(command, "config.yaml:2", "should be a connection of type postgres")
    end
  end)

  it("must be one place in composed projects", function()
    local shared = "state: {connection: {type: postgres, host: 127.0.0.1, port: 1, database: %s}}"
    box:write({ ["a/config.yaml"] = DUCKDB .. shared:format("x"), ["b/config.yaml"] = DUCKDB .. shared:format("y") })
    box:fails("show -p b -p a", "a/config.yaml:2: 127.0.0.1:1/x.vlroute_state", "b/config.yaml:2: 127.0.0.1:1/y")
  end)

  it("is not guessed to be absent from a broken file that speaks of it", function()
    box:write({ ["config.yaml"] = "gateways: [" }):ok("environments")
    box:write({ ["vlroute.yaml"] = "state: {connection: [" }):fails("environments", "vlroute.yaml:")
  end)

  it("needs its secrets only when the store is opened", function()
    box:write({
      ["config.yaml"] = DUCKDB
        .. "state:\n  connection:\n    type: postgres\n    host: 127.0.0.1\n    port: 1\n    database: x\n"
        .. "    password: {{ env_var('STATE_PASSWORD') }}\n",
    })
    box:ok("check")
    box:fails("show", "config.yaml:8", "password needs the environment variable STATE_PASSWORD")
  end)
end)

Database.describe("a shared store", function()
  local box, db = Sandbox.each(), Database.each()
  local gate

  local function configure(project, is_shared)
    box:write({
      [project .. "/config.yaml"] = ("project: %s\ngateways: {g: {connection: %s}}\n"):format(
        project,
        db:connection({ lock_timeout = 0 })
      ),
      [project .. "/vlroute.yaml"] = is_shared and "state: {connection: " .. db:connection() .. "}" or "{}",
    })
  end

  local function define(project, name, query)
    box:write({ [project .. "/models/" .. name .. ".sql"] = ("MODEL (name s.%s, kind FULL);\n%s"):format(name, query) })
  end

  local function models(disk)
    return tables.map(box:json("show -p a --state " .. disk).routes, function(route)
      return route.model.name
    end)
  end

  local function export(disk)
    return json.decode(box:ok("state export -p a --state " .. disk).out)
  end

  -- Starts an apply of project a that stays within its first build until `gate` is closed.
  local function start_held_apply(disk)
    gate = db:session()
    gate:query("SELECT pg_advisory_lock(1)")
    define("a", "a", "SELECT 2 AS n FROM pg_advisory_xact_lock(1)")
    define("a", "child", "SELECT n FROM s.a")
    local run = Background.start(box, "apply -p a --yes --state " .. disk)
    db:await_waiter()
    return run
  end

  before_each(function()
    for _, project in ipairs({ "a", "b" }) do
      configure(project, true)
      define(project, project, "SELECT 1 AS n")
    end
  end)

  it("is empty to a reader, who makes nothing", function()
    assert.same({}, box:json("environments -p a").environments)
    assert.equal(2, #box:json("plan -p a").actions)
    assert.is_false(box:exists(".vlroute/state"))
    assert.same({ false }, db:column("SELECT to_regnamespace('vlroute_state')"))
  end)

  it("serves every command on an empty disk", function()
    box:ok("apply -p a --yes --state d0")
    define("a", "a", "SELECT 2 AS n")
    box:ok("apply dev -p a --yes --state d1")
    box:ok("apply -p a --yes --state d2")
    assert.same({}, box:json("plan -p a --state d3").actions)
    assert.same({}, box:json("drift -p a --state d4").drift)
    assert.equal(2, #box:json("history -p a --state d5").history)
    box:ok("invalidate dev -p a --state d6")
    box:ok("janitor -p a --yes --state d7")
    box:ok("rollback -p a --yes --state d8")
    assert.same({ "s.a" }, db:views())
    assert.same({ "1" }, db:column("SELECT n FROM s.a"))
    assert.equal(1, #box:json("environments -p a --state d9").environments)
    assert.same(export("d10"), export("d1"))
  end)

  it("brings a stale copy up to date before it writes, deletions included", function()
    define("a", "gone", "SELECT 1 AS n")
    box:ok("apply -p a --yes --state one")
    box:write({ ["a/models/gone.sql"] = false }):ok("apply -p a --yes --state two")
    box:ok("apply -p b --yes --state one")
    assert.same({ "a", "b" }, models("two"))
    assert.same({ "s.a", "s.b" }, db:views())
    assert.same(export("fresh"), export("one"))
  end)

  it("tells a second runner who holds the lock, or lets it wait, and keeps no reader waiting", function()
    box:ok("apply -p a --yes --state one")
    local first = start_held_apply("one")
    box:fails("apply -p b --yes --state two", "the store is locked: apply prod by tester@", "--wait")
    for _, disk in ipairs({ "one", "three" }) do
      assert.equal("unfinished", box:json("show -p a --state " .. disk).status)
    end
    local second = Background.start(box, "apply -p b --yes --state two --wait")
    second:await("err", "; waiting")
    gate:close()
    assert.same({ 0, 0 }, { first:finish().status, second:finish().status })
    assert.same({ "s.a", "s.b", "s.child" }, db:views())
    assert.same({ "a", "b", "child" }, models("one"))
  end)

  it("publishes both projects of two runners that start together on an empty server", function()
    local runs = tables.map({ "a", "b" }, function(project)
      return Background.start(box, ("apply -p %s --yes --wait --state disk_%s"):format(project, project))
    end)
    assert.same({ 0, 0 }, { runs[1]:finish().status, runs[2]:finish().status })
    assert.same({ "s.a", "s.b" }, db:views())
    assert.same({ "a", "b" }, models("fresh"))
  end)

  it("lets another runner finish the work of one that was killed", function()
    local run = start_held_apply("one")
    run:signal("KILL")
    run:finish()
    gate:close()
    box:ok("apply -p a --yes --wait --state two")
    assert.same({ "2" }, db:column("SELECT n FROM s.child"))
    assert.equal("active", box:json("show -p a --state one").status)
  end)

  it("stops a runner that loses the lock before its next statement", function()
    local run = start_held_apply("one")
    db:sql("SELECT pg_terminate_backend(holder_pid, 10000) FROM vlroute_state.head")
    box:ok("apply -p b --yes --state two")
    local before = export("two")
    gate:close()
    local result = run:finish()
    assert.equal(1, result.status)
    assert.matches("has lost the shared store's lock", result.err)
    assert.same({ "s.b" }, db:views())
    assert.is_nil(table.concat(db:tables()):find("child"))
    assert.same(before, export("one"))
    box:ok("apply -p a --yes --state one")
    assert.same({ "s.a", "s.b", "s.child" }, db:views())
  end)

  it("writes nothing over a head that has moved", function()
    local run = start_held_apply("one")
    db:sql("UPDATE vlroute_state.head SET stamp = 'another', serial = serial + 1")
    gate:close()
    assert.equal(1, run:finish().status)
    assert.same({}, models("one"))
  end)

  it("gives a reader the newest records while its copy cannot be written", function()
    box:ok("apply -p a --yes --state one")
    box:ok("apply -p b --yes --state two")
    local guard <close> = assert(lock.try(box:file("one"), "copy.lock"))
    local before = box:read("one/data.mdb")
    assert.same({ "a", "b" }, models("one"))
    assert.is_true(before == box:read("one/data.mdb") and io.type(guard) == "file")
  end)

  it("needs only the right to select, for a reader", function()
    box:ok("apply -p a --yes --state one")
    local reader = db:role("reader")
    db:sql(("GRANT USAGE ON SCHEMA vlroute_state TO %s"):format(reader))
    db:sql(("GRANT SELECT ON ALL TABLES IN SCHEMA vlroute_state TO %s"):format(reader))
    box:write({ ["a/vlroute.yaml"] = "state: {connection: " .. db:connection({ user = reader }) .. "}" })
    assert.same({ "a" }, models("two"))
    box:fails("apply -p a --yes --state two", "permission denied")
  end)

  it("keeps stores apart by state.schema, whatever its name, and text as it was", function()
    box:write({ ["a/models/a.sql"] = "MODEL (name s.a, kind FULL, description 'it''s \\ $1 %s é');\nSELECT 1 AS n" })
    local env = { SQLMESH__STATE__SCHEMA = "odd\"; $1 '" }
    box:ok("apply -p a --yes --state one", env)
    assert.same({}, box:json("plan -p a --state two", env).actions)
    assert.same({}, models("three"))
  end)

  describe("and a store that was never shared", function()
    before_each(function()
      configure("a", false)
      box:ok("apply -p a --yes --state old")
    end)

    it("moves it in, with its id, at the first change", function()
      local before = export("old")
      configure("a", true)
      assert.same({ "a" }, models("old"))
      assert.matches("this store has moved to", box:ok("apply -p a --yes --state old").err)
      assert.same(before, export("fresh"))
    end)

    it("moves it in through an export", function()
      box:ok("state export -p a --state old --out state.json")
      configure("a", true)
      box:ok("state import state.json -p a --state one")
      assert.same({}, box:json("apply -p a --yes --state two").actions)
    end)

    it("leaves both alone if the server holds another", function()
      local before = export("old")
      box:ok("apply -p b --yes --state one")
      box:fails("apply -p b --yes --state old", "holds a store of its own")
      assert.same(before, export("old"))
      box:ok("state adopt -p a -p b --yes --state one")
      assert.same({}, box:json("drift -p a -p b --state two").drift)
    end)
  end)

  describe("and its copy", function()
    before_each(function()
      box:ok("apply -p a --yes --state one")
    end)

    it("is read with a warning, and never changed, without the setting", function()
      configure("a", false)
      assert.matches("only a copy", box:ok("show -p a --state one").err)
      assert.is_nil(export("one").records.copy)
      box:fails("apply -p a --yes --state one", "only a copy")
    end)

    it("is kept if the server has lost the store, or gone back in time", function()
      db:sql("UPDATE vlroute_state.head SET stamp = 'restored', serial = 1")
      box:fails("show -p a --state one", "is older")
      db:sql("DROP SCHEMA vlroute_state CASCADE")
      box:fails("apply -p a --yes --state one", "is empty", "state export")
      configure("a", false)
      assert.same({ "a" }, models("one"))
    end)

    it("is kept if the server was restored, however many applies other runners have made since", function()
      db:sql("CREATE TABLE old_head AS TABLE vlroute_state.head; CREATE TABLE old AS TABLE vlroute_state.records")
      define("a", "lost", "SELECT 1 AS n")
      box:ok("apply -p a --yes --state one")
      db:sql([[TRUNCATE vlroute_state.head, vlroute_state.records;
        INSERT INTO vlroute_state.head TABLE old_head; INSERT INTO vlroute_state.records TABLE old]])
      for round = 1, 2 do
        define("b", "b", "SELECT " .. round .. " AS n")
        box:ok("apply -p b --yes --state two")
        box:fails("show -p a --state one", "as after a restore", "state export")
        box:fails("apply -p a --yes --state one", "as after a restore")
      end
      configure("a", false)
      assert.same({ "a", "lost" }, models("one"))
    end)

    it("is kept if the server lost the store, and another runner began a new one", function()
      db:sql("DROP SCHEMA vlroute_state CASCADE")
      box:ok("apply -p b --yes --state two")
      box:fails("show -p a --state one", "replaced by another")
    end)

    it("is brought up to date by a server whose commits have no stamps of their own", function()
      box:ok("apply -p b --yes --state two")
      db:sql("DELETE FROM vlroute_state.records WHERE key LIKE 'stamp/%'")
      assert.same({ "a", "b" }, models("one"))
    end)

    it("takes no record that has been changed by hand", function()
      db:sql("UPDATE vlroute_state.records SET value = '{}' WHERE key = 'environment/prod'")
      box:fails("show -p a --state two", "the shared store is damaged", "environment/prod")
    end)
  end)
end)
