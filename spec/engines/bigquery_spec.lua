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
    project.write(site, { execution_project = "spare", maximum_bytes_billed = 5000000000, reservation = "r" })
    box:ok(project.APPLY)
    local billed = site.server:count("requests", '^POST /bigquery/v2/projects/spare/queries .*Billed":"5000000000"')
    assert.same(
      { billed, billed },
      { site.server:count("executed", ""), site.server:count("requests", '"reservation"') }
    )
    project.assert_published(site)
  end)

  describe("with views,", function()
    local engine, source, view, moved, dataset, reader

    local DATASET = "/bigquery/v2/projects/a_physical/datasets/stored"
    local OWNERS = { role = "OWNER", specialGroup = "projectOwners" }
    local WHOLE =
      { dataset = { dataset = { projectId = "a_published", datasetId = "shown" }, targetTypes = { "VIEWS" } } }

    local function held(schema)
      return project.held(site, "a_published", schema or "shown", "v")
    end

    local function patch(path, body)
      require("vlroute.engines.http.tasks").call(engine.call, engine, { method = "PATCH", path = path, json = body })
    end

    local function entry_of(object)
      return { view = { projectId = object.catalog, datasetId = object.schema, tableId = object.name } }
    end

    local function authorize(...)
      local statements = tables.map({ ... }, function(object)
        return engine:grant(dataset, engine:needs(object, source, reader)[1])[1]
      end)
      site:run(dataset, statements)
    end

    local function access()
      return project.held(site, "a_physical", "stored").access
    end

    before_each(function()
      engine, source, view, moved = project.prepare(site)
      dataset, reader = site:object("a_physical", "stored"), engine:as_grant("select", "Group:BI@example.test")
      site:publish(view, source)
    end)

    it("reads select as a role, and wants each principal's kind", function()
      assert.same({ privilege = "roles/bigquery.dataViewer", principal = "group:bi@example.test" }, reader)
      assert.equal("projects/p-1/roles/own", engine:as_grant("projects/p-1/roles/own", "domain:example.test").privilege)
      assert.matches("lacks its kind.* group:", select(2, engine:as_grant("select", "bi@example.test")))
      assert.matches("neither select nor a role", select(2, engine:as_grant("insert", reader.principal)))
    end)

    it("authorizes many views in one change, and loses no entry, however new or conditional", function()
      local conditional = { role = "READER", userByEmail = "a@example.test", condition = { expression = "true" } }
      local intruder = { role = "READER", userByEmail = "b@example.test" }
      site:publish(moved, source)
      patch(DATASET, { access = { OWNERS, conditional } })
      site.server:order("set", { intruder = intruder })
      assert.equal(1, #project.changes(site, authorize, view, moved))
      assert.same({ OWNERS, conditional, intruder, entry_of(moved), entry_of(view) }, access())
    end)

    it("needs no authorization within one dataset, nor where the view's whole dataset has it", function()
      assert.same({}, engine:needs(site:object("a_physical", "stored", "v"), source, reader))
      patch(DATASET, { access = { OWNERS, WHOLE } })
      local need = engine:needs(view, source, reader)[1]
      engine:needs(moved, source, reader)
      local listed = tables.set(tables.map(engine:list_grants({ dataset })[dataset.id], function(grant)
        return grant.principal
      end))
      assert.same({ true }, { listed[need.principal], listed["a_published.moved.v"] })
      assert.same({}, project.changes(site, authorize, view))
      assert.same({ "PATCH a_published.shown.v" }, project.changes(site, site.publish, site, view, source))
      site:publish(moved, source, { moves_from = view })
      assert.same({ OWNERS, WHOLE, entry_of(moved) }, access())
    end)

    it("authorizes a view again when it changes or moves, and only one that was authorized", function()
      site:publish(view, source)
      assert.is_nil(access())
      authorize(view)
      site:publish(view, source, { column_comments = { { name = "id", comment = "the key" } } })
      assert.same({ stored = true }, held().authorized_on)
      site:publish(moved, source, { moves_from = view })
      assert.same({ stored = true }, held("moved").authorized_on)
    end)

    it("leaves a view that was authorized by hand authorized after an apply", function()
      project.apply(site)
      local entry = entry_of(site:find("a_published.sales.total"))
      patch("/bigquery/v2/projects/a_physical/datasets/vlroute__sales", { access = { OWNERS, entry } })
      box:edit("a/models/total.sql", "SUM", "MAX"):ok(project.APPLY)
      assert.same({ vlroute__sales = true }, project.held(site, "a_published", "sales", "total").authorized_on)
    end)

    it("lets the tasks that wait for a dataset share one change", function()
      local steps = {}
      for i = 1, 4 do
        local object = site:object("a_published", "shown", "v" .. i)
        site:publish(object, source)
        steps[i] = { object = object, statements = engine:grant(dataset, engine:needs(object, source, reader)[1]) }
      end
      engine:run(steps, function(step)
        return assert(step.done, step.error)
      end)
      assert.same({ 2, 5 }, { site.server:count("requests", "^PATCH " .. DATASET), #access() })
    end)

    it("leaves an authorized view alone if it could not authorize it again", function()
      authorize(view)
      site.server:order("inject", refusal("^PATCH " .. DATASET, 403, "accessDenied"))
      assert.matches("left as it was", project.refusal(site.publish, site, view, source, { comment = "new" }))
      assert.same({ "mark", { stored = true } }, { held().comment, held().authorized_on })
    end)

    it("needs no right to change a new table's dataset that authorizes the view's whole", function()
      local other, schema = site:find("a_physical.other.t"), site:object("a_physical", "other")
      site:run(schema, engine:create_schema(schema))
      site:build(other, "SELECT 7 AS n")
      authorize(view)
      patch("/bigquery/v2/projects/a_physical/datasets/other", { access = { OWNERS, WHOLE } })
      site.server:order("inject", tables.merge(refusal("^PATCH %S*/other%?", 403, "accessDenied"), { times = 9 }))
      site:publish(view, other)
      assert.same({ "7" }, site:rows(view))
    end)

    it("publishes though it may not read the access list", function()
      site.server:order("inject", refusal("^GET " .. DATASET, 403, "accessDenied"))
      site:publish(view, source, { comment = "new" })
      assert.equal("new", held().comment)
    end)

    it("keeps labels and tags, on a move too", function()
      local create =
        "CREATE OR REPLACE VIEW %s OPTIONS (labels = [('team', 'bi')], tags = [('1/env', 'prod')]) AS SELECT 1 AS n"
      site:run(view, { create:format(engine:name(view)) })
      site:publish(view, source)
      site:publish(moved, source, { moves_from = view })
      for _, now in ipairs({ held(), held("moved") }) do
        assert.same({ { team = "bi" }, { ["1/env"] = "prod" } }, { now.labels, now.tags })
      end
    end)

    it("stops first for a policy tag", function()
      local fields = site:listed(view).columns
      fields[2].policyTags = { names = { "projects/p/locations/eu/taxonomies/1/policyTags/2" } }
      patch("/bigquery/v2/projects/a_published/datasets/shown/tables/v", { schema = { fields = fields } })
      assert.matches("email has a policy tag", project.refusal(site.publish, site, view, source))
    end)
  end)
end)
