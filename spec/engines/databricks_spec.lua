local Site = require("spec.engines.site")
local StandIn = require("spec.support.cloud")
local harness = require("spec.engines.harnesses.databricks")
local json = require("vlroute.native.json")
local project = require("spec.support.cloud.project")
local tables = require("vlroute.base.tables")

local M2M = {
  access_token = "",
  auth_type = "databricks-oauth",
  oauth_client_id = "the-client",
  oauth_client_secret = "the-client-secret",
}

describe("Databricks, as " .. harness.title .. " shows,", function()
  local site = Site.each(harness)
  if not site then
    return
  end
  local box = site.box

  it("works with the config as a SQLMesh user writes it", function()
    project.write(site)
    box:write({
      ["a/config.yaml"] = ([[
gateways:
  project_a:
    connection: {type: databricks, catalog: a_physical, server_hostname: "%s", http_path: /sql/1.0/warehouses/abc123, access_token: %s}
    virtual_layer_catalog: a_published
model_defaults: {dialect: databricks, gateway: project_a}
gateway_managed_virtual_layer: true
]]):format(site.server.address, StandIn.TOKEN),
    })
    box:ok(project.APPLY)
    project.assert_published(site)
  end)

  it("takes dbt's keys for the same workspace, which need no new views", function()
    project.apply(site)
    project.write(site, {
      server_hostname = "",
      access_token = "",
      host = "https://" .. site.server.address .. "/",
      http_path = "sql/1.0/endpoints/abc123?o=1",
      client_id = "the-client",
      client_secret = "the-client-secret",
    })
    assert.same({}, site:actions(project.APPLY))
    assert.equal(1, site.server:order("report").issued)
  end)

  it("signs a service principal in once, and again when its token has expired", function()
    project.apply(site, M2M)
    assert.equal(1, site.server:order("report").issued)
    site.server:order("set", { token_uses = 4 })
    box:edit("a/models/total.sql", "SUM", "MAX")
    box:ok(project.APPLY)
    assert.same({ "30" }, site:rows("a_published.sales.total"))
    assert.is_true(site.server:order("report").issued > 2)
  end)

  it("says what is wrong with a connection", function()
    project.fails(site, tables.merge(M2M, { oauth_client_secret = "another" }), "Client authentication failed")
    project.fails(site, tables.merge(M2M, { oauth_client_secret = "" }), "needs access_token", "opens no browser")
    project.fails(site, { http_path = "/sql/protocolv1/o/1/0101-abc" }, "config.yaml:", "cannot use a cluster")
    project.fails(site, { http_path = "/sql/1.0/warehouses/gone" }, "The warehouse gone was not found")
    project.fails(site, { server_hostname = "" }, "needs server_hostname")
    project.fails(site, { catalog = "hive_metastore" }, "Unity Catalog")
  end)

  it("never sends a seed's rows again when their answer is lost; the next apply starts the table afresh", function()
    site.server:order("inject", { on = "INSERT", is_late = true })
    project.fails(site, nil, "lost the connection")
    assert.equal(1, site.server:count("requests", "INSERT"))
    project.apply(site)
  end)

  it("does not replace a stranger's view that appears after the listing", function()
    project.apply(site)
    local engine, view = site:engine(), site:find("a_published.sales.late")
    site:run(view, { "CREATE VIEW " .. engine:name(view) .. " COMMENT 'theirs' AS SELECT 7 AS n" })
    local statements = engine:publish({ view = view, source = site:find("a_published.sales.raw"), comment = "mark" })
    assert.error_matches(function()
      site:run(view, statements)
    end, "ALREADY_EXISTS")
    assert.same({ "7" }, site:rows(view))
  end)

  it("lists through the system catalog, since a renamed catalog's own information schema is broken", function()
    project.apply(site)
    assert.equal(site.server:count("executed", "information_schema"), site.server:count("executed", "FROM system%."))
    assert.is_false(pcall(site:engine().query, site:engine(), "SELECT * FROM a_physical.information_schema.tables"))
  end)

  it("publishes the column that dbt has just added, though the information schema lags", function()
    local engine, source = project.prepare(site)
    local target = tables.merge(site:connection("a_physical"), { schema = "stored" })
    box:write({
      ["dbt_project.yml"] = "name: shop\nprofile: shop\n",
      ["models/t.sql"] = "{{ config(materialized='table') }} select 1",
      ["profiles.yml"] = json.encode({ shop = { target = "prod", outputs = { prod = target } } }),
      ["vlroute.yaml"] = "gateways: {prod: {virtual_layer_catalog: b_published}}\n",
    })
    box:ok("apply --yes")
    site.server:order("set", { is_lagging = true })
    local rebuild = "CREATE OR REPLACE TABLE %s AS SELECT 1 AS id, 'a@b' AS email, 'eu' AS region, 4 AS added"
    site:run(source, { rebuild:format(engine:name(source)) })
    box:ok("apply --yes")
    assert.same({ "1 a@b eu 4" }, site:rows("b_published.stored.t"))
  end)

  it("fits a long description and the mark into one comment", function()
    project.write(site)
    box:edit("a/models/total.sql", "FULL", ("FULL, description '%s'"):format(("x"):rep(5000))):ok(project.APPLY)
    assert.same({}, box:json("drift -p a").drift)
  end)

  it("says so if a running statement has no id", function()
    site.server:order("inject", { on = "CREATE SCHEMA", status = 200, body = { status = { state = "PENDING" } } })
    project.fails(site, nil, "neither a result nor a statement's id")
  end)

  it("keeps ${name} from being taken for a variable", function()
    assert.same({ { "costs ${price}" } }, site:engine():query("SELECT " .. site:engine():literal("costs ${price}")))
    assert.matches("taken for a variable", project.refusal(site:engine().quote, site:engine(), "a${x}b"))
  end)

  describe("with views,", function()
    local engine, source, view, moved, id, email

    local TAGS = { [""] = { domain = "it's sales" }, email = { pii = "", class = "address" } }
    local COMMENTS = { { name = "id", comment = "the key" }, { name = "email", comment = "theirs" } }

    local function held(schema)
      return project.held(site, "a_published", schema or "shown", "v")
    end

    local function make_tagged()
      local name = engine:name(view)
      site:run(view, {
        ("CREATE VIEW %s TBLPROPERTIES ('team' = 'bi') AS SELECT * FROM %s"):format(name, engine:name(source)),
        ([[ALTER VIEW %s SET TAGS ('domain' = 'it\'s sales')]]):format(name),
        ("ALTER TABLE %s ALTER COLUMN email SET TAGS ('pii' = '', 'class' = 'address')"):format(name),
      })
    end

    before_each(function()
      engine, source, view, moved = project.prepare(site)
      id, email = table.unpack(site:listed(source).columns)
    end)

    it("comments on all columns in one statement, or in one each where a warehouse refuses that", function()
      local function publish()
        site:publish(view, source, { column_comments = COMMENTS })
        assert.same({ id = "the key", email = "theirs" }, held().notes)
      end
      assert.equal(1, #project.changes(site, publish))
      local again = project.changes(site, publish)
      assert.equal(3, #again - site.server:count("executed", "SET TBLPROPERTIES")) -- which Spark needs
      site.server:order("set", { is_old = true })
      publish()
    end)

    it("comments on a view as on a table, or by its property where a warehouse refuses that", function()
      site:publish(view, source)
      for _, is_old in ipairs({ false, true }) do
        site.server:order("set", { is_old = is_old })
        local sent = project.changes(site, site.publish, site, view, source, { comment = tostring(is_old) })
        assert.matches("^COMMENT ON TABLE", sent[2])
        assert.equal(tostring(is_old), site:listed(view).comment)
      end
      assert.error_matches(function()
        site:run(view, { ("COMMENT ON VIEW %s IS 'new'"):format(engine:name(view)) })
      end, "PARSE_SYNTAX_ERROR")
    end)

    it("lets no column inherit a comment that it is not to have", function()
      site:run(source, { ("COMMENT ON COLUMN %s.email IS 'private'"):format(engine:name(source)) })
      for _ = 1, 2 do
        site:publish(view, source)
        assert.is_nil(site:listed(view).columns[2].comment)
      end
    end)

    it("keeps tags and properties", function()
      make_tagged()
      site:publish(view, source, { columns = { email, id } })
      assert.same({ TAGS, { team = "bi" } }, { held().tags, held().properties })
    end)

    it("gives a moved view its name only once it has its tags", function()
      make_tagged()
      site.server:order("inject", { on = "ALTER TABLE", status = 400 })
      project.refusal(site.publish, site, moved, source, { moves_from = view })
      assert.is_nil(held("moved"))
      site:publish(moved, source, { moves_from = view })
      assert.same({ TAGS, "mark" }, { held("moved").tags, held("moved").comment })
      assert.same({ "v" }, tables.keys(project.held(site, "a_published", "moved").objects))
    end)

    it("stops first if a tagged column may have been renamed", function()
      make_tagged()
      local columns = { id, { name = "mail", type = "", sql = "email AS mail" } }
      assert.matches("email .* mail may be", project.refusal(site.publish, site, view, source, { columns = columns }))
      assert.same(TAGS, held().tags)
    end)

    it("asks for a stranger's definition that the listing leaves out #not_on_spark", function()
      site:run(view, { ("CREATE VIEW %s TBLPROPERTIES ('owner' = 'bi') AS SELECT 7 AS n"):format(engine:name(view)) })
      local listed = site:listed(view)
      assert.is_nil(listed.sql)
      engine:add_protections({ { object = view, listed = listed } })
      assert.matches("SELECT 7", listed.sql)
    end)

    it("knows the columns of a table that it has just built, though the information schema lags", function()
      site.server:order("set", { is_lagging = true })
      site:build(source, "SELECT 1 AS id, 2 AS added")
      site:publish(view, source)
      assert.same({ "1 2" }, site:rows(view))
    end)

    it(
      "knows those of a table that its owner has just built or rebuilt, and asks about no other #not_on_spark",
      function()
        local new = site:find("a_physical.stored.new")
        local function columns(object)
          return #engine:list(object, { object.schema }, true).objects[object == new and 1 or 2].columns
        end
        local function build(object, query)
          site:run(object, { ("CREATE OR REPLACE TABLE %s AS %s"):format(engine:name(object), query) })
        end
        engine.built = nil
        site.server:order("set", { is_lagging = true, age = 3600 })
        build(new, "SELECT 1 AS id")
        site.server:order("set", { age = 0 })
        build(source, "SELECT 1 AS id, 2 AS added")
        assert.same({ 1, 2 }, { columns(new), columns(source) })

        site.server:order(
          "inject",
          { on = "DESCRIBE", status = 200, body = { status = { state = "FAILED" } }, times = 2 }
        )
        assert.equal(3, columns(source))
        site.server:order("set", { is_lagging = false, age = 3600 })
        build(source, "SELECT 1 AS id")
        local described = site.server:count("requests", "DESCRIBE")
        assert.same({ 1, described }, { columns(source), site.server:count("requests", "DESCRIBE") })
      end
    )

    it("leaves out inherited grants", function()
      site:publish(view, source)
      local catalog, schema = site:object("a_published"), site:object("a_published", "shown")
      local grant = engine:as_grant("select", "`BI team`")
      site:run(catalog, engine:grant(catalog, grant))
      local expected = { [catalog.id] = { { privilege = "SELECT", principal = "BI team" } } }
      assert.same(expected, engine:list_grants({ view, schema, catalog }))
    end)

    it("needs the use of catalog and schema, and refuses a principal that Spark would rewrite", function()
      local needs = engine:needs(view, source, engine:as_grant("apply_tag", "bi"))
      assert.same({
        { privilege = "USE CATALOG", principal = "bi", catalog = "a_published" },
        { privilege = "USE SCHEMA", principal = "bi", catalog = "a_published", schema = "shown" },
      }, needs)
      assert.matches("cannot be written", select(2, engine:as_grant("select", "admins${x}")))
    end)
  end)
end)
