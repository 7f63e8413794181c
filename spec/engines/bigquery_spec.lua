local Site = require("spec.engines.site")
local harness = require("spec.engines.harnesses.bigquery")
local json = require("vlroute.native.json")
local project = require("spec.support.cloud.project")
local tables = require("vlroute.base.tables")

local USER = { refresh_token = "the-refresh-token", client_id = "the-client", client_secret = "the-client-secret" }

local function refusal(on, status, reason)
  return { on = on, status = status, body = { error = { message = reason, errors = { { reason = reason } } } } }
end

describe("BigQuery, as " .. harness.title .. " shows,", function()
  local site = Site.each(harness)
  if not site then
    return
  end
  local box = site.box

  -- Every account here names the stand-in as its token service.
  local function account(fields)
    return tables.merge({ token_uri = "https://" .. site.server.address .. "/token" }, fields)
  end

  local function service_account(changes)
    local key = { type = "service_account", client_email = "deploy@example.test", private_key_id = "k1" }
    return account(tables.merge(key, { private_key = site.server:private_key() }, changes))
  end

  local function signs_in(connection)
    local before = site.server:order("report").issued
    project.apply(site, tables.merge({ token = "" }, connection))
    return site.server:order("report").issued - before
  end

  it("signs in by each of the methods", function()
    box:write({ ["key.json"] = json.encode(service_account()) })
    assert.equal(1, signs_in({ method = "service-account", keyfile = "key.json" }))
    assert.equal(1, signs_in({ method = "service-account-json", keyfile_json = service_account() }))
    assert.equal(1, signs_in(account(tables.merge(USER, { method = "oauth-secrets" }))))
    local user = json.encode(account(tables.merge(USER, { type = "authorized_user" })))
    box:write({ [".home/.config/gcloud/application_default_credentials.json"] = user })
    assert.equal(1, signs_in({ method = "oauth" }))
    box.env.GOOGLE_APPLICATION_CREDENTIALS = "key.json"
    assert.equal(1, signs_in({ method = "oauth" }))
    assert.equal(3, site.server:count("requests", "jwt%-bearer"))
  end)

  it("signs in again when a token has expired", function()
    site.server:order("set", { token_uses = 8 })
    assert.is_true(signs_in({ keyfile_json = service_account() }) > 1)
  end)

  it("says what is wrong with credentials", function()
    project.fails(site, { method = "oauth" }, "no application default credentials")
    project.fails(site, { method = "magic" }, "config.yaml:", "service-account-json")
    project.fails(site, { keyfile = "a/seeds/raw.csv" }, "does not hold a key file's JSON")
    project.fails(site, { keyfile_json = service_account({ private_key = "" }) }, "lack private_key")
    project.fails(site, { keyfile_json = service_account({ client_email = "x@example.test" }) }, "Invalid grant")
    project.fails(site, { keyfile_json = service_account({ type = "external_account" }) }, "external_account")
    project.fails(site, { impersonated_service_account = "x@example.test" }, "cannot impersonate")
  end)

  it("makes a published dataset where its table's is, whatever the connection says", function()
    local dataset = site:object("a_physical", "vlroute__sales")
    site:engine().settings.location = "asia-east1"
    assert.is_table(site:engine():list(dataset))
    site:run(dataset, site:engine():create_schema(dataset))
    site.server:order("set", { polls = 1 })
    project.write(site)
    box:ok(project.APPLY)
    assert.equal("asia-east1", project.held(site, "a_published", "sales").location)
    assert.same({}, box:json("drift -p a").drift)
  end)

  it("makes new datasets in the connection's location", function()
    project.apply(site)
    assert.equal("EU", project.held(site, "a_physical", "vlroute__sales").location)
    assert.equal("EU", project.held(site, "a_published", "sales").location)
  end)

  it("tries again after a rate limit, but not after a quota", function()
    site.server:order("inject", refusal("INSERT", 403, "quotaExceeded"))
    project.fails(site, nil, "BigQuery: quotaExceeded")
    assert.equal(1, site.server:count("requests", "INSERT"))
    site.server:order("inject", refusal("INSERT", 403, "rateLimitExceeded"))
    site.server:order("inject", refusal("INSERT", 400, "jobRateLimitExceeded"))
    project.apply(site)
    assert.equal(4, site.server:count("requests", "INSERT"))
  end)

  it("asks again for a lost answer under the same request id, so that no row is inserted twice", function()
    site.server:order("inject", { on = "INSERT", is_late = true })
    project.apply(site)
    assert.same({ 2, 1 }, { site.server:count("requests", "INSERT"), site.server:count("executed", "INSERT") })
  end)

  it("makes a view afresh if it goes just before it is patched", function()
    project.apply(site)
    site.server:order("inject", refusal("^PATCH", 404, "notFound"))
    box:edit("a/models/total.sql", "SUM", "MAX")
    box:ok(project.APPLY)
    assert.same({ "30" }, site:rows("a_published.sales.total"))
  end)

  it("bills the execution project, within the limits given", function()
    project.write(site, { execution_project = "spare", maximum_bytes_billed = 5000000000 })
    box:ok(project.APPLY)
    local billed = site.server:count("requests", '^POST /bigquery/v2/projects/spare/queries .*Billed":"5000000000"')
    assert.equal(site.server:count("executed", ""), billed)
    project.assert_published(site)
  end)
end)
