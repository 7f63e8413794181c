local Site = require("spec.engines.site")
local StandIn = require("spec.support.cloud")
local harness = require("spec.engines.harnesses.databricks")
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

  it("says so if a running statement has no id", function()
    site.server:order("inject", { on = "CREATE SCHEMA", status = 200, body = { status = { state = "PENDING" } } })
    project.fails(site, nil, "neither a result nor a statement's id")
  end)

  it("keeps ${name} in a string from being taken for a variable", function()
    assert.same({ { "costs ${price}" } }, site:engine():query("SELECT " .. site:engine():literal("costs ${price}")))
  end)
end)
