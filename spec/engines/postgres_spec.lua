local Background = require("spec.support.background")
local Database = require("spec.support.postgres")
local Node = require("vlroute.formats.node")
local Sandbox = require("spec.support.sandbox")
local engines = require("vlroute.engines")
local facts = require("vlroute.model.engine_facts")
local filter = require("vlroute.base.tables").filter

local function model(name, query, kind)
  return ("MODEL (name %s, kind %s);\n%s"):format(name, kind or "FULL", query)
end

local function config(connection, more)
  return ("gateways:\n  main:\n    connection: %s\n%s"):format(connection, more or "")
end

describe("PostgreSQL, before it connects,", function()
  local box = Sandbox.each()
  local UNUSED = "{type: postgres, host: 127.0.0.1, port: 1, database: dw}"

  it("refuses a second catalog", function()
    box:write({
      ["config.yaml"] = config(UNUSED, "    virtual_layer_catalog: pub\n"),
      ["models/m.sql"] = model("s.m", "SELECT 1 AS a"),
    })
    box:fails("plan", "cannot publish in catalog pub", "no views across databases")
  end)

  it("shortens a table's name of more than 63 bytes, between two characters", function()
    box:write({ ["config.yaml"] = config(UNUSED), ["models/m.sql"] = model('s."' .. ("é"):rep(28) .. '"', "SELECT 1") })
    assert.matches("^s__" .. ("é"):rep(23) .. "__%d+$", box:json("routes").routes[1].table.name)
    box:ok("plan")
  end)

  it("wants a host, which no environment variable can stand in for", function()
    box:write({
      ["config.yaml"] = config("{type: postgres, database: dw}"),
      ["models/m.sql"] = model("s.m", "SELECT 1"),
    })
    box:fails("apply --yes", "config.yaml:3", "this connection has no host")
  end)

  it("passes over no setting of TLS that is misspelt or is a list", function()
    box:write({ ["models/m.sql"] = model("s.m", "SELECT 1") })
    box:write({ ["config.yaml"] = config(UNUSED:gsub("}", ", ssl_mode: verify-full}"), "") })
    box:fails("apply --yes", "config.yaml:3", "has no setting ssl_mode", "did you mean sslmode?")
    box:edit("config.yaml", "ssl_mode: verify-full", "sslmode: [verify-full]")
    box:fails("apply --yes", "config.yaml:3", "sslmode should be one value, not a list")
  end)
end)

Database.describe("PostgreSQL", function()
  local box, db = Sandbox.each(), Database.each()

  local function connect(changes)
    box:write({ ["config.yaml"] = config(db:connection(changes)) })
  end

  local function apply(query, kind)
    box:write({ ["models/m.sql"] = model("s.m", query, kind) })
    return box:json("apply --yes")
  end

  local function open_engine()
    return engines.of({
      name = "main",
      type = "postgres",
      facts = facts.postgres,
      connection = Node.of(db:settings(), { file = "spec" }),
    })
  end

  local function privileges()
    return db:sql([[SELECT relowner::regrole, ARRAY(SELECT unnest(relacl)::text ORDER BY 1), reloptions,
      ARRAY(SELECT attname || attacl::text FROM pg_attribute WHERE attrelid = c.oid AND attacl IS NOT NULL)
      FROM pg_class c WHERE oid = 's.m'::regclass]])
  end

  before_each(function()
    connect()
  end)

  it("builds tables, views and seeds, and then finds nothing to do", function()
    box:write({
      ["seeds/n.csv"] = "n,x,word\n1,1.5,it's \\\n2,,b\n",
      ["models/seed.sql"] = "MODEL (name s.seed, kind SEED (path '../seeds/n.csv'), description 'Two ''rows''');",
      ["models/v.sql"] = model("s.v", "SELECT * FROM s.seed -- all", "VIEW"),
    })
    apply("SELECT n, x, word FROM s.v")
    assert.same({ { "1", "1.5", "it's \\" }, { "2", false, "b" } }, db:sql("SELECT * FROM s.m ORDER BY n"))
    assert.matches("^Two 'rows'\n", db:column("SELECT obj_description('s.seed'::regclass)")[1])
    assert.same({}, box:json("apply --yes").actions)
    assert.same({}, box:json("drift").drift)
  end)

  it("works for a user who only may create schemas, under a role", function()
    local user, role = db:role("user"), db:role("owner")
    db:sql(("GRANT %s TO %s; GRANT CREATE ON DATABASE %s TO %s"):format(role, user, db.name, role))
    connect({ user = user, role = role })
    apply("SELECT 1 AS a, 2 AS b")
    apply("SELECT 3 AS b")
    assert.equal(role, privileges()[1][1])
    assert.same({ { "3" } }, db:sql("SELECT * FROM s.m"))
  end)

  it("S10: keeps grants when a filter changes, and when a column goes or changes its type", function()
    local reader, clerk, stranger = db:role("reader"), db:role("clerk"), db:role("stranger")
    apply("SELECT 1 AS a, 2 AS b, 3 AS c")
    db:sql(([[GRANT USAGE ON SCHEMA s TO %s; GRANT SELECT ON s.m TO %s WITH GRANT OPTION;
      GRANT SELECT (a) ON s.m TO %s; ALTER VIEW s.m SET (security_barrier = true);
      ALTER DEFAULT PRIVILEGES IN SCHEMA s GRANT SELECT ON TABLES TO %s]]):format(reader, reader, clerk, stranger))
    local before, session = privileges(), db:session({ user = reader })
    apply("SELECT 1 AS a, 2 AS b, 3 AS c WHERE 1 < 2")
    assert.same({ { "1", "2", "3" } }, session:query("SELECT * FROM s.m"))
    db:sql("GRANT SELECT (b) ON s.m TO " .. clerk)
    apply("SELECT 1 AS a, 3 AS c")
    assert.same({ { "1", "3" } }, session:query("SELECT * FROM s.m"))
    apply("SELECT 'x'::text AS a, 3 AS c")
    apply("SELECT 'x'::text COLLATE \"POSIX\" AS a, 3 AS c")
    assert.same({ { "x", "3" } }, session:query("SELECT * FROM s.m"))
    assert.same(before, privileges())
    assert.same({}, box:json("drift").drift)
  end)

  it("S10: says in a plan that grants do not follow a view that moves", function()
    apply("SELECT 1 AS a")
    box:write({ ["models/m.sql"] = model("s.m", "SELECT 2 AS a") }):ok("apply dev --yes")
    box:write({ ["config.yaml"] = config(db:connection(), "environment_suffix_target: table\n") })
    assert.matches("Grants do not follow", box:ok("plan dev").out)
  end)

  it("S11: leaves a user's view on a removed model, names it, and demotes once it has gone", function()
    box:write({ ["models/other.sql"] = model("s.other", "SELECT 1 AS a") })
    apply("SELECT 7 AS a")
    db:sql("CREATE VIEW public.report AS SELECT a FROM s.m")
    box:write({ ["models/m.sql"] = false })
    box:fails("apply --yes --allow-removals", "s.m could not be dropped", "view report depends on view s.m")
    box:fails("janitor --yes --ignore-ttl", "view report depends on view s.m")
    assert.same({ "7" }, db:column("SELECT a FROM report"))
    assert.same({ "demote " .. db.name .. ".s.m" }, Sandbox.actions(box:json("plan")))
    db:sql("DROP VIEW report")
    box:ok("apply --yes")
    box:ok("janitor --yes --ignore-ttl")
    assert.same({ "s.other" }, db:views())
    assert.equal(1, #db:tables())
  end)

  it("publishes the other views when a user's view keeps a column from going", function()
    box:write({
      ["models/a.sql"] = model("s.a", "SELECT a FROM s.m"),
      ["models/z.sql"] = model("s.z", "SELECT a FROM s.m"),
    })
    apply("SELECT 1 AS a, 2 AS b")
    db:sql("CREATE VIEW public.report AS SELECT b FROM s.m")
    box:write({ ["models/m.sql"] = model("s.m", "SELECT 5 AS a") })
    box:fails("apply --yes", "s.m could not be published", "view report depends on view s.m")
    assert.same({ { "5", "5", "2" } }, db:sql("SELECT * FROM s.a, s.z, report"))
  end)

  it("gives up on a view that a reader holds, after lock_timeout, and finishes later", function()
    connect({ lock_timeout = "50ms" })
    box:write({ ["models/z.sql"] = model("s.z", "SELECT a FROM s.m") })
    apply("SELECT 1 AS a")
    local reader = db:session()
    reader:query("BEGIN; SELECT * FROM s.m", { is_script = true })
    box:write({ ["models/m.sql"] = model("s.m", "SELECT 2 AS a") })
    box:fails("apply --yes", "s.m could not be published", "lock_timeout, 50ms")
    assert.same({ { "1", "2" } }, db:sql("SELECT * FROM s.m, s.z"))
    reader:query("COMMIT")
    assert.same({ "publish " .. db.name .. ".s.m" }, Sandbox.actions(box:json("apply --yes")))
    assert.same({ "2" }, db:column("SELECT a FROM s.m"))
  end)

  it("switches all the views in one transaction", function()
    box:write({ ["models/z.sql"] = model("s.z", "SELECT a FROM s.m") })
    apply("SELECT 1 AS a")
    apply("SELECT 2 AS a")
    local writers = "SELECT DISTINCT xmin::text FROM pg_rewrite WHERE ev_class IN ('s.m'::regclass, 's.z'::regclass)"
    assert.equal(1, #db:column(writers))
  end)

  it("tries no more views after three have met lock_timeout", function()
    connect({ lock_timeout = "10ms" })
    for _, name in ipairs({ "w", "x", "y", "z" }) do
      box:write({ ["models/" .. name .. ".sql"] = model("s." .. name, "SELECT a FROM s.m") })
    end
    apply("SELECT 1 AS a")
    local reader = db:session()
    reader:query("BEGIN; SELECT * FROM s.m, s.w, s.x, s.y, s.z", { is_script = true })
    box:write({ ["models/m.sql"] = model("s.m", "SELECT 2 AS a") })
    box:fails("apply --yes", "nor 2 more", "nor 1 more\n  not tried, after 3 others met lock_timeout")
    reader:close()
    assert.equal(5, #box:json("apply --yes").actions)
  end)

  it("splits a transaction that runs out of locks all the same", function()
    local engine, steps = open_engine(), {}
    for i = 1, 40 do
      steps[i] =
        { statements = { ("SELECT count(pg_advisory_xact_lock(%d, n)) FROM generate_series(1, 1000) n"):format(i) } }
    end
    engine:run(steps, function()
      return true
    end)
    engine:close()
    for _, step in ipairs(steps) do
      assert.is_true(step.done, step.error)
    end
  end)

  it("publishes and lists more views than one transaction can lock", function()
    local engine = open_engine()
    local steps, count = {}, 0
    db:sql("CREATE TABLE t AS SELECT 1 AS a")
    for i = 1, 9000 do
      local view = { schema = "public", name = "v" .. i }
      local source = { schema = "public", name = "t" }
      steps[i] = { object = view, statements = engine:publish({ view = view, source = source, comment = "vlroute:" }) }
    end
    engine:run(steps, function()
      count = count + 1
      return true
    end)
    assert.equal(9000, count)
    assert.equal(9000, #filter(engine:list({}, { "public" }).objects, function(listed)
      return listed.sql
    end))
    engine:close()
  end)

  describe("with --rebuild", function()
    before_each(function()
      db:sql("CREATE TABLE public.raw AS SELECT 1 AS a, 2 AS b")
      box:write({ ["models/v.sql"] = model("s.v", "SELECT * FROM s.m", "VIEW") })
      apply("SELECT * FROM public.raw")
    end)

    it("gives the new rows in place, under a user's own view too", function()
      db:sql("UPDATE raw SET a = 9; CREATE VIEW report AS SELECT a FROM s.v")
      local tables = db:tables()
      box:ok("apply --yes --rebuild s.m")
      assert.same({ { "9", "9" } }, db:sql("SELECT m.a, r.a FROM s.m m, report r"))
      assert.same(tables, db:tables())
    end)

    it("follows in place a change of the columns", function()
      db:sql("ALTER TABLE raw DROP COLUMN b; UPDATE raw SET a = 9")
      local tables = db:tables()
      box:ok("apply --yes --rebuild s.m")
      assert.same({ { "9", "9" } }, db:sql("SELECT * FROM s.m, s.v"))
      assert.same({}, box:json("drift").drift)
      assert.same(tables, db:tables())
    end)

    it("never fails a reader, nor shows it an empty table", function()
      for _, change in ipairs({ "UPDATE raw SET a = 3", "ALTER TABLE raw DROP COLUMN b" }) do
        db:sql(change)
        local run = Background.start(box, "apply --yes --rebuild s.m")
        repeat
          assert.same({ "1" }, db:column("SELECT count(*) FROM s.v, s.m"))
        until not run:is_running()
        assert.equal(0, run:finish().status)
      end
    end)
  end)

  it("S29: builds models whose tables' names must be cut short, also from the store alone", function()
    local schema, name = ("s"):rep(60), ("m"):rep(57)
    box:write({
      ["models/one.sql"] = model(("%s.%s1"):format(schema, name), "SELECT a + 10 AS a FROM s.m"),
      ["models/two.sql"] = model(("%s.%s2"):format(schema, name), "SELECT a + 20 AS a FROM s.m"),
    })
    apply("SELECT 1 AS a")
    local both = ("SELECT * FROM %s.%s1, %s.%s2"):format(schema, name, schema, name)
    assert.same({ { "11", "21" } }, db:sql(both))
    box:write({
      ["up/config.yaml"] = box:read("config.yaml"):gsub("^project: [^\n]*\n", "") .. "\nproject: up\n",
      ["up/models/m.sql"] = box:read("models/m.sql"),
      ["models/m.sql"] = false,
    })
    box:ok("apply --yes -p . -p up")
    box:edit("up/models/m.sql", "SELECT 1", "SELECT 2"):ok("apply --yes -p up")
    assert.same({ { "12", "22" } }, db:sql(both))
    box:ok("janitor --ignore-ttl --yes")
    assert.equal(3, #db:tables())
  end)

  it("restores the tables and views that a CASCADE took", function()
    box:write({ ["models/v.sql"] = model("s.v", "SELECT * FROM s.m", "VIEW") })
    apply("SELECT 1 AS a")
    db:sql(("DROP TABLE %s CASCADE"):format(db:tables()[1]))
    assert.same({}, db:views())
    assert.equal("missing", box:json("drift").drift[2].status)
    box:ok("apply --yes")
    assert.same({ { "1", "1" } }, db:sql("SELECT * FROM s.m, s.v"))
  end)

  it("replaces no materialized view", function()
    db:sql("CREATE SCHEMA s; CREATE MATERIALIZED VIEW s.m AS SELECT 1")
    box:write({ ["models/m.sql"] = model("s.m", "SELECT 1 AS a") }):fails("apply --yes", "a table has this name")
  end)

  describe("during a build", function()
    local gate, run, backend

    before_each(function()
      apply("SELECT 1 AS a")
      gate = db:session()
      gate:query("SELECT pg_advisory_lock(1)")
      connect({ lock_timeout = 0 })
      box:write({ ["models/m.sql"] = model("s.m", "SELECT 2 AS a FROM pg_advisory_xact_lock(1)") })
      run = Background.start(box, "apply --yes")
      backend = db:await_waiter()
    end)

    local function expect_recovery()
      db:await(("SELECT WHERE NOT EXISTS (SELECT FROM pg_stat_activity WHERE pid = %s)"):format(backend))
      assert.same({ "1" }, db:column("SELECT a FROM s.m"))
      gate:close()
      box:ok("apply --yes")
      assert.same({ "2" }, db:column("SELECT a FROM s.m"))
    end

    it("cancels the query at Ctrl-C", function()
      run:signal("INT")
      local result = run:finish()
      assert.same({ 1, "error: interrupted" }, { result.status, result.err:match("[^\n]*") })
      expect_recovery()
    end)

    it("leaves no query running if it is killed", function()
      run:signal("KILL")
      run:finish()
      expect_recovery()
    end)

    it("says so if the connection is cut", function()
      db:sql(("SELECT pg_terminate_backend(%s)"):format(backend))
      assert.matches("the connection to PostgreSQL was lost", run:finish().err)
      expect_recovery()
    end)
  end)

  it("names the connection when the password is wrong, and not the password", function()
    connect({ password = "not-the-password" })
    box:write({ ["models/m.sql"] = model("s.m", "SELECT 1 AS a") })
    local err = box:fails("apply --yes", "config.yaml:3", "cannot connect", "password authentication failed")
    assert.is_nil(err:find("not-the-password", 1, true))
  end)

  describe("over TLS,", function()
    local function file(name)
      return Database.CERTIFICATES .. "/" .. name
    end

    it("builds and publishes on a server whose certificate it has checked", function()
      connect({ sslmode = "verify-full", sslrootcert = file("server.crt") })
      apply("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")
      assert.same({ "t" }, db:column("SELECT ssl FROM s.m"))
    end)

    it("reads a result of many records whole", function()
      local rows = db:session({ sslmode = "require" })
        :query("SELECT n, repeat('x', 999) FROM generate_series(1, 5000) n")
      assert.same({ 5000, "5000", 999 }, { #rows, rows[#rows][1], #rows[#rows][2] })
    end)

    it("refuses a certificate of another authority, or for another name", function()
      connect({ sslmode = "verify-ca", sslrootcert = file("client.crt") })
      box:fails("doctor", "certificate verify failed", "check sslmode")
      connect({ sslmode = "verify-full", sslrootcert = file("server.crt"), host = "localhost" })
      box:fails("doctor", 'does not match host name "localhost"')
    end)

    it("signs in with an encrypted key, and never asks for its password", function()
      db:sql("CREATE ROLE client LOGIN")
      table.insert(db.roles, "client")
      local client = { user = "client", sslmode = "require", sslcert = file("client.crt"), sslkey = file("client.key") }
      connect(client)
      assert.not_matches("pass phrase", box:fails("doctor", "give sslpassword"))
      client.sslpassword = "open-sesame"
      connect(client)
      assert.equal("ok", box:json("doctor").checks[2].status)
    end)
  end)

  it("refuses a policy's COPY rather than wait for its data", function()
    box:write({
      ["models/m.sql"] = model("s.m", "SELECT 1 AS a"),
      ["policies/publishing.lua"] = 'return { statements = function() return { "COPY (SELECT 1) TO STDOUT" } end }',
    })
    box:fails("apply --yes", "COPY to or from the client is not supported")
    assert.same({}, db:views())
  end)
end)
