-- What Databricks, Snowflake and BigQuery must all get through, against their stand-ins.
local Background = require("spec.support.background")
local Site = require("spec.engines.site")
local StandIn = require("spec.support.cloud")
local project = require("spec.support.cloud.project")
local system = require("vlroute.native.system")
local tables = require("vlroute.base.tables")

local ENGINES = {
  databricks = { token = "access_token", status = "403", longest = { 4000, 4000 } },
  snowflake = { token = "token", status = "401", longest = { 20082, 20000 } },
  bigquery = { token = "token", status = "401", longest = { 16384, 1024 } },
}

local function specs(site, engine)
  local box = site.box

  it("polls, reads every page, and keeps to concurrent_tasks", function()
    site.server:order("set", { polls = 2, page = 1 })
    for i = 1, 4 do
      box:write({ [("a/models/m%d.sql"):format(i)] = ("MODEL (name s%d.m, kind VIEW);\nSELECT 1 AS a"):format(i) })
    end
    project.apply(site, { concurrent_tasks = 3 })
    assert.equal(3, site.server:order("report").most_running)
    site.server:order("set", { polls = 0 })
    assert.same({}, box:json("drift -p a").drift)
    assert.same({ "1 10", "2 20", "3 30" }, site:rows("a_published.sales.raw"))
  end)

  it("lists with as many requests for many views as for few", function()
    local function requests_of_drift()
      local before = site.server:count("requests", "")
      assert.same({}, box:json("drift -p a").drift)
      return site.server:count("requests", "") - before
    end
    project.apply(site)
    local few = requests_of_drift()
    for i = 1, 10 do
      box:write({ [("a/models/m%d.sql"):format(i)] = ("MODEL (name sales.m%d, kind VIEW);\nSELECT 1 AS a"):format(i) })
    end
    project.apply(site)
    assert.equal(few, requests_of_drift())
  end)

  it("keeps a view's grants when it is published again", function()
    project.apply(site)
    local view = site:find("a_published.sales.total")
    local grant = site:engine():as_grant("select", site:principals()[1])
    site:run(view, site:engine():grant(view, grant))
    box:edit("a/models/total.sql", "SUM(amount) AS total", "MAX(amount) AS most, 1 AS one")
    box:ok(project.APPLY)
    assert.same({ "30 1" }, site:rows(view))
    assert.same({ [view.id] = { grant } }, site:engine():list_grants({ view }))
    assert.same({}, box:json("drift -p a").drift)
  end)

  it("cuts comments to what the service takes, between characters and never in the mark", function()
    local _, source, view = project.prepare(site)
    local long, mark = ("é"):rep(20000), "\n\n" .. ("m"):rep(80)
    for _ = 1, 2 do
      site:publish(
        view,
        source,
        { comment = long .. mark, column_comments = { { name = site:fold("id"), comment = long } } }
      )
      local listed = site:listed(view)
      assert.equal(("é"):rep(engine.longest[1] - #mark) .. mark, listed.comment)
      assert.equal(("é"):rep(engine.longest[2]), listed.columns[1].comment)
    end
  end)

  it("gives a seed's declared types the engine's names", function()
    project.write(site)
    box:write({
      ["a/seeds/typed.csv"] = "a,b,c,d,e,f,g,h,i\nw,x,y,z,1,2.5,3.25,yes,2024-02-29 10:30:00\n",
      ["a/models/typed.sql"] = [[MODEL (name sales.typed, kind SEED (path '../seeds/typed.csv'), columns (
        a TEXT, b varchar, c VARCHAR(10), d NVARCHAR (4), e INT4, f DOUBLE PRECISION, g DECIMAL(6, 2), h BOOL, i DATETIME
      ));]],
    })
    box:ok(project.APPLY)
    assert.same({ "w x y z 1 2.5 3.25 true 2024-02-29 10:30:00" }, site:rows("a_published.sales.typed"))
  end)

  it("writes a preview's statements without asking anything", function()
    local view, source = site:find("a_published.shown.v"), site:find("a_physical.stored.t")
    local own, comments = site:engine(), { { name = "id", comment = "the key" } }
    local grant = own:as_grant("select", site:principals()[1])
    assert.matches(
      "SELECT %* FROM",
      own:publish({ view = view, source = source, comment = "mark", column_comments = comments })[1]
    )
    for _, need in ipairs(own:needs(view, source, grant)) do
      assert.is_string(own:grant(site:place(need), need)[1])
    end
    assert.equal(0, site.server:count("requests", ""))
  end)

  it("waits when it is throttled or the service is briefly away, and inserts no row twice", function()
    site.server:order("inject", { on = "INSERT", status = 429, headers = { ["Retry-After"] = "0" } })
    site.server:order("inject", { on = "INSERT", status = 503 })
    project.apply(site)
    assert.same({ 3, 1 }, { site.server:count("requests", "INSERT"), site.server:count("executed", "INSERT") })
  end)

  it("gets over a lost answer to a publish", function()
    site.server:order("inject", { on = "CREATE.* VIEW", is_late = true, times = 2 })
    project.apply(site)
  end)

  it("stops when the service fails in the middle, and the next apply finishes", function()
    local outage = { on = "CREATE.* VIEW", status = 503, headers = { ["Retry-After"] = "3600" }, times = 100 }
    site.server:order("inject", outage)
    project.fails(site, nil, "could not be published", "HTTP 503")
    site.server:order("heal")
    project.apply(site)
    assert.equal(1, site.server:count("executed", "INSERT"))
  end)

  it("cancels a running build on Ctrl-C", function()
    project.write(site)
    site.server:order("set", { stalled = "SUM(amount)" })
    local run = Background.start(box, project.APPLY)
    while run:is_running() and site.server:count("requests", "SUM%(amount%)") == 0 do
      system.sleep(0.02)
    end
    run:signal("INT")
    assert.matches("interrupted", run:finish().err)
    assert.equal(1, site.server:count("cancelled", "SUM%(amount%)"))
  end)

  it("says that a token is refused or missing, and never shows it", function()
    local err = project.fails(site, { [engine.token] = "an-expired-token" }, "HTTP " .. engine.status, "credentials")
    assert.not_matches("an%-expired%-token", err)
    project.fails(site, { [engine.token] = "{{ env_var('NO_TOKEN') }}" }, "NO_TOKEN, which is not set")

    local echo = { message = "no " .. StandIn.TOKEN, error = { message = "no " .. StandIn.TOKEN } }
    site.server:order("inject", { on = "CREATE SCHEMA", status = 400, body = echo })
    project.fails(site, nil, "no ***")
    project.apply(site)
    assert.equal("", box:shell("grep -rl " .. StandIn.TOKEN .. " . --exclude=config.yaml").out)
  end)

  it("sends nothing to a server whose certificate it cannot verify", function()
    box.env.SSL_CERT_FILE = nil
    project.fails(site, nil, "certificate")
    assert.equal(0, site.server:count("requests", ""))
  end)

  it("trusts the authority that Python's clients would, in a file or a folder", function()
    local authority = box.env.SSL_CERT_FILE
    box.env.SSL_CERT_FILE, box.env.REQUESTS_CA_BUNDLE = site.server.folder .. "/public.pem", authority
    project.apply(site)
    assert.equal(0, box:shell(("mkdir trusted && cp %s trusted && openssl rehash trusted"):format(authority)).status)
    box:ok("drift -p a", { REQUESTS_CA_BUNDLE = "trusted", SSL_CERT_FILE = false })
    box.env.REQUESTS_CA_BUNDLE = "absent.pem"
    box:fails(project.APPLY, "REQUESTS_CA_BUNDLE names absent.pem")
  end)

  it("makes nothing of an answer that is not the service's", function()
    site.server:order("inject", { on = "", status = 200, body = "<html>Sign in</html>", times = 100 })
    project.fails(site, nil, "Sign in")
    site.server:order("heal")
    site.server:order("inject", { on = "^POST", status = 200, body = "{}", times = 100 })
    assert.not_matches("nil", project.fails(site, nil, site:engine().facts.title))
  end)

  it("reports a published catalog that is missing before the first change", function()
    project.write(site)
    site:configure("a", "nowhere")
    box:fails(project.APPLY, "has no catalog " .. site:fold("nowhere"))
    assert.equal(0, site.server:count("requests", "CREATE"))
  end)

  if engine ~= ENGINES.bigquery then
    it("lists schemas by halves when together they are too much", function()
      for _, name in ipairs({ "x", "y", "z" }) do
        box:write({
          ["a/models/" .. name .. ".sql"] = ("MODEL (name %s.m, kind VIEW); SELECT 1 a, 2 b, 3 c"):format(name),
        })
      end
      site.server:order("set", { most_rows = 6 })
      project.apply(site)
      assert.same({}, box:json("drift -p a").drift)
    end)
  end

  if engine ~= ENGINES.snowflake then
    it("S12: reports a development catalog that cannot be made before the first change", function()
      project.write(site)
      box:write({ ["a/vlroute.yaml"] = "environment_suffix_target: catalog\n" })
      box:fails("apply dev --yes -p a", "has no catalog a_published__dev", "makes no catalogs")
      assert.equal(0, site.server:count("requests", "CREATE"))
    end)
  end
end

for type, engine in tables.sorted(ENGINES) do
  local harness = require("spec.engines.harnesses." .. type)
  describe("vlroute, on " .. harness.title .. ",", function()
    local site = Site.each(harness)
    if site then
      specs(site, engine)
    end
  end)
end
