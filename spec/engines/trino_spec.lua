-- What only a real Trino can show.
local Sandbox = require("spec.support.sandbox")
local Site = require("spec.engines.site")
local StandIn = require("spec.engines.http.stand_in")
local fs = require("vlroute.base.fs")
local harness = require("spec.engines.harnesses.trino")
local tables = require("vlroute.base.tables")

local DIR, PORT = os.getenv("VLROUTE_TRINO_DIR"), os.getenv("VLROUTE_TRINO_PORT")

-- Passes requests on to Trino, which takes its nextUri from their Host header. MISHAP sees each answer first.
local RELAY = [[
  local http, ltn12, pieces = require("socket.http"), require("ltn12"), {}
  request.headers["accept-encoding"] = nil
  local ok, status = http.request({
    url = "http://127.0.0.1:PORT" .. request.path,
    method = request.method,
    headers = request.headers,
    source = ltn12.source.string(request.body),
    sink = ltn12.sink.table(pieces),
  })
  kept.views = (kept.views or 0) + (request.body:find('^CREATE OR REPLACE VIEW "a_published"') and 1 or 0)
  MISHAP
  return ok and { status = status, body = table.concat(pieces) } or "cut"
]]

local function relay(mishap)
  return StandIn.start(RELAY:gsub("%u%u%u%u+", { PORT = PORT, MISHAP = mishap }))
end

local function cluster(verb)
  return (".ci/servers/trino %s %s >/dev/null"):format(verb, Sandbox.quote(DIR))
end

local function secret(name)
  return (fs.read_bytes(fs.join(DIR, name)):gsub("\n", ""))
end

describe("Trino #trino #slow", function()
  local site = Site.each(harness)
  if not site then
    return
  end
  local box = site.box

  local function write_models(count, kind)
    local views = {}
    for i = 1, count do
      box:write({ ["a/models/m" .. i .. ".sql"] = ("MODEL (name s.m%d, kind %s); SELECT %d AS n"):format(i, kind, i) })
      views[i] = "a_published.s.m" .. i
    end
    return views
  end

  it("S9: keeps a view whose route moves to another catalog over the same metastore", function()
    write_models(1, "FULL")
    site:configure("a", "a_published")
    box:ok("apply -p a --yes")
    site:configure("a", "a_twin")
    box:ok("apply -p a --yes")
    box:ok("janitor -p a --ignore-ttl --yes")
    assert.same({ "1" }, site:rows("a_twin.s.m1"))
    assert.same({}, site:actions("apply -p a --yes"))
  end)

  it("S12: reports a development catalog that is missing before it changes anything", function()
    local before = site:contents()
    write_models(1, "FULL")
    site:configure("a", "a_published")
    box:write({ ["a/vlroute.yaml"] = "environment_suffix_target: catalog\n" })
    box:fails("apply dev -p a --yes", "has no catalog a_published__dev")
    assert.same(before, site:contents())
  end)

  for connector, catalog in tables.sorted({ Iceberg = "a_physical", Hive = "spare", memory = "b_physical" }) do
    it("rebuilds a table on " .. connector .. " from a source that has gained a row and a column", function()
      local engine = site:engine()
      engine:query("CREATE SCHEMA b_published.raw")
      engine:query("CREATE VIEW b_published.raw.source AS SELECT 1 AS n")
      box:write({ ["a/models/m.sql"] = "MODEL (name s.m, kind FULL); SELECT * FROM b_published.raw.source" })
      site:configure("a", "a_published", { catalog = catalog })
      box:ok("apply -p a --yes")
      engine:query("CREATE OR REPLACE VIEW b_published.raw.source AS SELECT * FROM (VALUES (1, 2), (3, 4)) t (n, m)")
      box:ok("apply -p a --yes --rebuild s.m")
      assert.same({ "1 2", "3 4" }, site:rows("a_published.s.m"))

      engine:query("CREATE OR REPLACE VIEW b_published.raw.source AS SELECT 1 / (n - 1) AS n FROM (VALUES 2, 1) t (n)")
      box:fails("apply -p a --yes --rebuild s.m", "DIVISION_BY_ZERO")
      assert.same({ "1 2", "3 4" }, site:rows("a_published.s.m"))
    end)
  end

  it("does not open the views under published ones just to learn that they are views", function()
    local engine, source = site:engine(), site:find("a_physical.s.source")
    engine:query("CREATE SCHEMA a_physical.s")
    engine:query("CREATE VIEW a_physical.s.source AS SELECT 1 AS n")
    local request = { engine = engine, catalog = source, schemas = { "s" }, objects = { source }, is_brief = true }
    local sent = spy.on(engine, "query")
    engine:list_catalogs({ request })
    sent:revert()
    assert.equal("n", request.listing.objects[1].columns[1].name)
    assert.equal(3, #sent.calls)
    for _, call in ipairs(sent.calls) do
      assert.not_matches("table_type", call.refs[2])
    end
    assert.equal("view", engine:list(source, { "s" }, true).objects[1].type)
  end)

  it("asks for the columns of only the tables that are wanted, and lists the others all the same", function()
    local engine, wanted = site:engine(), site:find("a_physical.s.wanted")
    engine:query("CREATE SCHEMA a_physical.s")
    engine:query("CREATE VIEW a_physical.s.wanted AS SELECT 1 AS n")
    engine:query("CREATE TABLE a_physical.s.other (m bigint)")
    local function list(objects)
      local request, found = { engine = engine, catalog = wanted, schemas = { "s" }, objects = objects }, {}
      engine:list_catalogs({ request })
      for _, listed in ipairs(request.listing.objects) do
        found[listed.name] = { listed.type, listed.columns and listed.columns[1].type }
      end
      return found
    end
    local narrow = { wanted = { "view", "integer" }, other = { "table" } }
    local whole = { wanted = { "view", "integer" }, other = { "table", "bigint" } }
    assert.same({ narrow, whole }, { list({ wanted, site:find("a_physical.s.absent") }), list(nil) })

    local query = engine.query
    function engine.query(_, sql)
      return sql:find("table_name IN") and engine:fail("it cannot be opened") or query(engine, sql)
    end
    assert.same(whole, list({ wanted }))
  end)

  it("replaces a table in one statement where the connector can", function()
    local engine = site:engine()
    engine:list(site:object("a_physical"))
    assert.same({ true, false }, { engine:replaces_tables("a_physical"), engine:replaces_tables("spare") })
  end)

  it("signs in over TLS with a password or a token, and keeps both out of all that it writes", function()
    local password, token, written = secret("password"), secret("token"), {}
    local function configure(settings)
      local tls =
        { http_scheme = "https", port = os.getenv("VLROUTE_TRINO_TLS_PORT"), cert = DIR .. "/certificate.pem" }
      site:configure("a", "a_published", tables.merge(tls, settings))
    end
    write_models(1, "VIEW")
    configure({ method = "basic", password = password, cert = "" })
    written[1] = box:fails("apply -p a --yes", "certificate")
    configure({ method = "basic", password = password .. "x" })
    written[2] = box:fails("apply -p a --yes", "HTTP 401", "credentials")
    configure({ method = "jwt", jwt_token = token:sub(1, -9) })
    written[3] = box:fails("apply -p a --yes", "HTTP 401")
    configure({ method = "basic", password = password })
    written[4] = box:ok("plan -p a --format sql --out .vlroute/plan.json").out .. box:ok("apply -p a --yes").err
    configure({ method = "jwt", jwt_token = token })
    write_models(2, "VIEW")
    assert.same({ "build a_physical.s.m2", "publish a_published.s.m2" }, site:actions("apply -p a --yes"))
    written[5] = box:shell("find .vlroute -type f -exec cat {} +").out
    assert.is_nil(table.concat(written):find(password, 1, true))
    assert.is_nil(table.concat(written):find(token:sub(1, -9), 1, true))
  end)

  it("runs no statement twice when answers are lost and requests repeated", function()
    local server <close> = relay([[
      local key = request.path .. request.body
      if not kept[key] then kept[key] = true return "cut" end]])
    box:write({
      ["a/seeds/m.csv"] = "n\n1\n2\n",
      ["a/models/m.sql"] = "MODEL (name s.m, kind SEED (path '../seeds/m.csv'));",
    })
    site:configure("a", "a_published", { port = server.port })
    box:ok("apply -p a --yes")
    assert.same({ "1", "2" }, site:rows("a_published.s.m"))
  end)

  it("has its query cancelled at Ctrl-C", function()
    local server <close> = relay(([[
      kept.is_building = kept.is_building or request.body:find("endless_spec_query")
      if kept.is_building and not kept.has_signalled and table.concat(pieces):find('"RUNNING"') then
        kept.has_signalled = os.execute("kill -INT " .. io.open(%q):read("n"))
      end]]):format(box:file("pid")))
    box:write({
      ["a/models/m.sql"] = [[MODEL (name s.m, kind FULL); SELECT sum(a * b % 7 * c) AS endless_spec_query FROM
        UNNEST(sequence(1, 9999)) x (a), UNNEST(sequence(1, 9999)) y (b), UNNEST(sequence(1, 9999)) z (c)]],
    })
    site:configure("a", "a_published", { port = server.port })
    assert.matches("interrupted", box:shell('echo $$ >pid; exec "$VLROUTE" apply -p a --yes').err)
    local latest = [[SELECT error_code FROM system.runtime.queries
      WHERE query LIKE 'CREATE%endless_spec_query%' ORDER BY created DESC LIMIT 1]]
    assert.same({ { "USER_CANCELED" } }, site:engine():query(latest))
  end)

  -- The apply fails among its publishes; after `recover`, the next must finish them.
  local function survives(mishap, recover)
    local server <close> = relay(mishap)
    local views = write_models(8, "VIEW")
    site:configure("a", "a_published", { port = server.port, retries = 1, concurrent_tasks = 2 })
    local first = box:run("apply -p a --yes")
    recover()
    assert.matches("could not be published.*lost the connection to Trino", first.err)
    local published = #site:contents().views
    assert.is_true(first.status == 1 and published > 0 and published < #views)
    box:ok("apply -p a --yes")
    assert.same(site:paths(views), site:contents().views)
    assert.same({ "8" }, site:rows(views[8]))
    assert.same({}, box:json("drift -p a").drift)
  end

  it("loses nothing when the connection is cut in the middle of an apply", function()
    survives(("if kept.views >= 4 and not io.open(%q) then return 'cut' end"):format(box:file("mended")), function()
      box:write({ mended = "" })
    end)
  end)

  it("loses nothing when it is killed in the middle of an apply", function()
    local kill = "if kept.views == 4 and not kept.has_killed then kept.has_killed = os.execute(%q) end"
    survives(kill:format(cluster("crash")), function()
      assert(os.execute(("TRINO_PORT=%d %s"):format(PORT, cluster("start"))))
    end)
  end)
end)
