-- What each command tells of a model's views, their shapes and their grants.
local Database = require("spec.support.postgres")
local Sandbox = require("spec.support.sandbox")
local project = require("spec.cli.review.project")
local projects = require("spec.support.projects")
local tables = require("vlroute.base.tables")
local vlroute = require("vlroute")
local yaml = require("vlroute.formats.yaml")

local PEOPLE = projects.model("s.people", "SELECT 1 AS id, 'x' AS ssn, 'y' AS email, 'eu' AS region")
local TWO = [[{ { hide = { "ssn" }, replace = { email = "md5(email)" } },
  { key = "eu", catalog = "europe", name = "citizens", where = "region = 'eu'", description = "Ours" } }]]
local OFFLINE = "{type: postgres, host: 127.0.0.1, port: 1, database: dw}"

local function has(text, ...)
  assert.matches(table.concat({ ... }, "\n"), text, 1, true)
end

describe("with several views,", function()
  local box = Sandbox.each()

  local function choose(views)
    local hook = "return {\n views = function(model) if model.name == 'people' then return %s, 'my reason' end end }"
    return box:write({ ["policies/publishing.lua"] = hook:format(views) })
  end

  before_each(function()
    box:write(projects.single("pub")):write({ ["models/people.sql"] = PEOPLE })
    box:write({ ["vlroute.yaml"] = "gateways:\n  main:\n    publish: {exclude: [s.m], grants: {select: [bi]}}" })
    choose(TWO)
  end)

  it("plan marks what shows readers more, in each format", function()
    box:ok("apply --yes")
    choose(TWO:gsub('"ssn"', '"region"'):gsub("md5", "lower"))
    has(
      box:ok("plan").out,
      "publish  pub.s.people  shape changed",
      "  ! newly shows: ssn",
      "    hides: region",
      "  ! changes the mask on email: lower(email)",
      "      was: md5(email)",
      "",
      "prod: 0 to build, 1 to publish, 0 to demote.",
      "! 1 view may show readers more than before."
    )
    has(
      box:ok("plan --format markdown").out,
      "(shape changed)",
      "  - ⚠️ **newly shows**: `ssn`",
      "  - hides: `region`"
    )
    assert.same({ says = "newly shows", value = "ssn", widens = true }, box:json("report").plan.changes[1].details[1])
    has(box:ok("explain people").out, "not applied yet")
    has(box:ok("apply --yes").out, "  ! newly shows: ssn")
    assert.matches("decided by apply 1 of prod %b()%.\n$", box:ok("explain people").out)
  end)

  it("plan compares with what a name's readers see, whichever view had the name", function()
    box:ok("apply --yes")
    has(choose('{ { key = "open" } }'):ok("plan").out, "pub.s.people       new", "  ! newly shows: ssn")
    choose('{ { name = "moved", hide = { "ssn" } } }'):ok("apply --yes --keep-old 7d --allow-removals")
    has(choose('{ { name = "moved" } }'):ok("plan").out, "! 2 views may show readers more")
  end)

  it("plan keeps a policy's text as text", function()
    local where = "true -- " .. project.MARKUP .. "\nprod is up to date.\27[2K"
    choose(("{ { where = %q } }"):format(where))
    has(box:ok("plan").out, project.MARKUP, "      | prod is up to date.<U+001B>[2K")
    local shown = box:ok("plan --format markdown").out:match("the filter: <code>(.-)</code>"):gsub("<br>", "\n")
    assert.is_nil(shown:gsub("&#%d+;", ""):find("[^%w ,\n]"))
    assert.equal(where:gsub("\27", "<U+001B>"), (shown:gsub("&#(%d+);", string.char)))
    choose('{ { where = ("é"):rep(50000) } }')
    has(box:ok("plan --format markdown").out, "é</code> **and 98002 more bytes**")
  end)

  it("plan, report and explain show the definition that a take-over replaces", function()
    box:sql("CREATE SCHEMA pub.s; CREATE VIEW pub.s.people AS SELECT 42 AS id", "pub.duckdb")
    assert.matches("! replaces a view made by hand[^\n]*SELECT 42", box:ok("plan --take-over").out)
    assert.matches("SELECT 42", box:json("report --take-over").plan.changes[1].details[1].value)
    box:ok("apply --yes --take-over", { VLROUTE_NOW = "2030-01-02T00:00:00Z" })
    assert.matches("at 2030%-01%-02T00:00:00Z it replaced: [^\n]*SELECT 42", box:ok("explain people").out)
    assert.is_nil(box:json("explain people").published[2].replaced)
  end)

  it("deploy takes over and republishes as apply does", function()
    box:sql("CREATE SCHEMA pub.s; CREATE VIEW pub.s.people AS SELECT 42 AS id", "pub.duckdb")
    has(box:ok("deploy --yes --take-over -- true").out, "taken over")
    has(box:ok("deploy --yes --republish -- true").out, "0 built, 2 published")
  end)

  it("routes, show, doctor and report cover them all", function()
    has(box:ok("doctor").out, "catalog europe")
    box:ok("apply --yes")
    for _, command in ipairs({ "routes", "show" }) do
      assert.matches("s.m .* %-\ns.people .* pub.s.people\ns.people .* europe.s.citizens\n", box:ok(command).out)
    end
    local rows = box:json("report").models
    assert.same({ {}, "europe.s.citizens", "eu" }, { rows[1].views, rows[2].views[2].name, rows[2].views[2].key })
  end)

  it("explain finds a model by any of them, and gives each one's shape and grants, and why", function()
    local text = box:ok("explain europe.s.citizens").out
    assert.matches("views +2 views +my reason %(policies/publishing.lua:2%)", text)
    assert.matches("bundled +1 view +is overruled: nothing in publish.exclude matches %(vlroute.yaml:3%)", text)
    has(text, "  view main  pub.s.people", "    hides: ssn", "    masks email: md5(email)", "    grants select to: bi")
    assert.same({
      key = "eu",
      view = { catalog = "europe", schema = "s", name = "citizens" },
      shape = { where = "region = 'eu'", description = "Ours" },
      grants = { select = { "bi" } },
    }, box:json("explain people").published[2])
    assert.matches("views +none +publish.exclude has s.m %(vlroute.yaml:3%)", box:ok("explain s.m").out)
  end)

  it("explain shows those of a model whose project is not loaded", function()
    box:ok("apply --yes")
    box:write({ ["other/config.yaml"] = box:read("config.yaml"):gsub("shop", "other") })
    box:write({ ["other/models/o.sql"] = projects.model("s.o") })
    has(
      box:ok("explain citizens -p other").out,
      "  view eu    europe.s.citizens",
      "    keeps rows where: region = 'eu'"
    )
  end)

  it("the scripts cover them all, from the files and from the store", function()
    box:ok("apply --yes")
    for _, from in ipairs({ "", " --stored" }) do
      local sources = yaml.parse(box:ok("run dbt-sources" .. from).out, "sources.yml"):plain("sources")
      assert.same({ { { name = "citizens", description = "Ours" } }, 2 }, { sources[1].tables, #sources })
      has(box:ok("run impact citizens" .. from).out, "pub.s.people       directly", "europe.s.citizens  directly")
      local rows = vlroute.csv.decode(box:ok("run inventory" .. from).out)
      assert.same({ "", "pub.s.people europe.s.citizens" }, { rows[1].views, rows[2].views })
      assert.same({ "ssn" }, box:json("run inventory" .. from).models[2].published[1].shape.hide)
      assert.matches('%["europe"%]\n +m3%["s.citizens"%].*m2 %-%.%-> m3', box:ok("run graph" .. from).out)
    end
  end)

  it("diff notices a shape, a view that goes, and between checkouts a grant", function()
    box:shell("mkdir old && cp -r *.yaml models policies old")
    box:edit("vlroute.yaml", "[bi]", "[all]")
    has(box:ok("run diff ./old .").out, "changed  store.s.people  pub.s.people (grants differ)")
    box:ok("apply --yes")
    choose("{ { hide = { 'email' } } }")
    has(box:ok("run diff prod .").out, "pub.s.people (shape differs), europe.s.citizens (removed)")
  end)
end)

describe("grants", function()
  local box = Sandbox.each()

  local function write(connection, principal, count)
    local config = "gateways: {main: {connection: %s, publish: {grants: {select: [%s]}}}}"
    box:write({ ["config.yaml"] = config:format(connection, principal) })
    for i = 1, count do
      box:write({ [("models/m%d.sql"):format(i)] = projects.model("s.m" .. i) })
    end
  end

  it("are in a plan that has no server, and many views share one note", function()
    write(OFFLINE, "bi", 1)
    has(box:ok("plan").out, "    grants SELECT to: bi", "", "prod: 1 to build, 1 to publish, 0 to demote.")
    has(box:ok("plan --format sql").out, 'GRANT USAGE ON SCHEMA "s" TO "bi";')
    write(OFFLINE, "bi", 20)
    local text, markdown = box:ok("plan").out, box:ok("plan --format markdown").out
    has(text, "[1] each of 20 views", "    grants SELECT to: bi")
    assert.same({ 20, 1 }, { #tables.matches(text, "new %[1%]\n"), #tables.matches(text, "grants") })
    has(markdown, "- Note 1, on 20 views: grants SELECT to: `bi`")
    assert.equal(20, #tables.matches(markdown, ", note 1\n"))
  end)

  Database.describe("on a server", function()
    local db = Database.each()

    it("share one line where nothing else changes, and drift tells of one that is missing", function()
      local old, new = db:role("old"), db:role("new")
      write(db:connection(), old, 12)
      has(box:ok("apply --yes").out, ("    grants USAGE to %s, on the schema: %s.s"):format(old, db.name))
      assert.same({ select = { old } }, box:json("run inventory --stored").models[1].published[1].grants)
      write(db:connection(), new, 12)
      assert.equal(
        table.concat({
          "ACTION  NAME      WHY",
          "grant   12 views  grants changed",
          "    grants SELECT to: " .. new,
          ("    grants USAGE to %s, on the schema: %s.s"):format(new, db.name),
          "    revokes SELECT from: " .. old,
          ("    the views are: 12 in %s.s\n"):format(db.name),
          "prod: 0 to build, 0 to publish, 12 to change grants on, 0 to demote.\n",
        }, "\n"),
        box:ok("plan --inspect").out
      )
      has(box:ok("plan --format markdown").out, "**12 views to change grants on**", "", "- 12 views (grants changed)")
      assert.equal(12, #box:json("report").plan.changes)
      has(box:ok("apply --yes").out, "0 published, 12 with changed grants, 0 demoted.")

      db:sql("REVOKE SELECT ON s.m1 FROM " .. new)
      has(box:ok("drift").out, "s.m1  it lacks SELECT to " .. new, "", "`vlroute apply` gives the missing grants.")
      has(box:ok("apply --yes").out, "s.m1  repair: missing grant", "    grants SELECT to: " .. new)
    end)
  end)
end)
