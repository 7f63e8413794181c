local Site = require("spec.engines.site")
local harness = require("spec.engines.harnesses.snowflake")
local project = require("spec.support.cloud.project")
local tables = require("vlroute.base.tables")

describe("Snowflake, as " .. harness.title .. " shows,", function()
  local site = Site.each(harness)
  if not site then
    return
  end
  local box = site.box

  local function convert_key(arguments)
    box:write({ ["key.pem"] = site.server:private_key() })
    assert.equal(0, box:shell("openssl " .. arguments).status)
  end

  local function connects(connection)
    project.write(site, tables.merge({ token = "" }, connection))
    box:ok(project.APPLY)
    project.assert_published(site)
  end

  it("signs in with a key pair, however the key is written", function()
    connects({ private_key = site.server:private_key(), account = "my_org-my_account.eu-west-1.privatelink" })
    convert_key("pkcs8 -topk8 -in key.pem -passout pass:open-sesame -out key.p8")
    connects({ private_key_path = "key.p8", private_key_passphrase = "open-sesame" })
    connects({ private_key = box:read("key.p8"):gsub("%-%-[^\n]*", ""), private_key_passphrase = "open-sesame" })
    convert_key("pkcs8 -topk8 -nocrypt -in key.pem -outform DER -out key.der")
    connects({ private_key_path = "key.der" })
  end)

  it("takes a passphrase as it is written, though it looks like a number", function()
    convert_key("pkcs8 -topk8 -in key.pem -passout pass:12.50 -out key.p8")
    project.write(site, { token = "", private_key_path = "key.p8", private_key_passphrase = "12.50" })
    box:edit("a/config.yaml", '"12.50"', "12.50"):ok(project.APPLY)
    project.assert_published(site)
  end)

  it("says what is wrong with a key, and asks for no passphrase", function()
    convert_key("pkcs8 -topk8 -in key.pem -passout pass:open-sesame -out key.p8")
    project.fails(site, { private_key_path = "key.p8" }, "config.yaml:", "private_key_passphrase")
    project.fails(site, { private_key_path = "key.p8", private_key_passphrase = "wrong" }, "passphrase is another")
    project.fails(site, { private_key_path = site.server.folder .. "/tls.pem" }, "not an RSA key")
    project.fails(site, { private_key_path = "absent.p8" }, "absent.p8")
    project.fails(site, { private_key = "not a key!" }, "no private key")
    project.fails(site, { private_key_path = "key.pem", user = "someone_else" }, "HTTP 401")
    project.fails(site, { token = "", password = "hunter22" }, "takes no password")
    project.fails(site, { role = "{{ env_var('NO_ROLE') }}" }, "NO_ROLE")
    project.fails(site, { role = { "deployer" } }, "role should be one value, not a list")
  end)

  it("trades dbt's refresh token for others as they expire", function()
    site.server:order("set", { token_uses = 8 })
    connects({
      authenticator = "oauth",
      token = "the-refresh-token",
      oauth_client_id = "the-client",
      oauth_client_secret = "the-client-secret",
    })
    assert.is_true(site.server:order("report").issued > 1)
  end)

  it("asks again for a lost answer under the same request id, so that no row is inserted twice", function()
    site.server:order("inject", { on = "INSERT", is_late = true, status = 504 })
    project.apply(site)
    assert.same({ 2, 1 }, { site.server:count("requests", "INSERT"), site.server:count("executed", "INSERT") })
  end)

  it("does the same when a kept connection breaks", function()
    site.server:order("inject", { on = "INSERT", is_late = true })
    project.apply(site)
    assert.equal(1, site.server:count("executed", "INSERT"))
  end)

  describe("with a catalog suffix,", function()
    local function databases()
      return tables.filter(tables.keys(site.server:order("catalogs")), function(name)
        return name:lower():find("__dev$")
      end)
    end

    local function run(sql)
      site:run(site:find("spare.any.thing"), { (sql:gsub("DEV", site:engine():quote(databases()[1]))) })
    end

    local function remove_environment()
      box:ok("invalidate dev --yes -p a")
      return box:run("janitor --yes --ignore-ttl -p a")
    end

    before_each(function()
      project.write(site)
      box:write({ ["a/vlroute.yaml"] = "environment_suffix_target: catalog\n" })
      box:ok("apply dev --yes -p a")
    end)

    it("makes a development environment's database, and drops it at the end", function()
      assert.equal(1, #databases())
      local total = ("SELECT * FROM %s.sales.total"):format(site:engine():quote(databases()[1]))
      assert.same({ { "60" } }, site:engine():query(total))
      assert.equal(0, remove_environment().status)
      assert.same({}, databases())
    end)

    it("spares a database that someone has made afresh under its name", function()
      local name = site:engine():quote(databases()[1])
      site:run(site:find("spare.any.thing"), { "DROP DATABASE " .. name, "CREATE DATABASE " .. name })
      assert.equal(0, remove_environment().status)
      assert.equal(1, #databases())
    end)

    it("spares a database that holds a task", function()
      run("CREATE TASK DEV.public.nightly AS SELECT 1")
      assert.equal(0, remove_environment().status)
      assert.equal(1, #databases())
    end)

    it("spares a schema that holds a stage, which DROP SCHEMA would take with it", function()
      run("CREATE STAGE DEV.sales.uploads")
      assert.matches("still holds UPLOADS", remove_environment().err)
      assert.same({ UPLOADS = "stage" }, site.server:order("catalogs")[databases()[1]].schemas.SALES.others)
    end)
  end)

  describe("with views,", function()
    local engine, source, view, moved, id, email, region

    local MASK = [[WITH MASKING POLICY GOV.RULES."by, region" USING (EMAIL, REGION)]]
    local COLUMN_TAG = [[WITH TAG (GOV.TAGS.COMMENT='it''s (as) \\ #1')]]
    local ROWS = "WITH ROW ACCESS POLICY GOV.RULES.OWN ON (ID)"
    local GROUPS = "WITH AGGREGATION POLICY GOV.RULES.FEW ENTITY KEY (ID)"
    local TAG = "WITH TAG (GOV.TAGS.A='1', GOV.TAGS.B='2')"

    local function make(columns, clauses)
      local sql = "CREATE OR REPLACE SECURE VIEW %s (%s) %s AS SELECT * FROM %s"
      site:run(view, { sql:format(engine:name(view), columns, clauses, engine:name(source)) })
    end

    local function held(schema)
      return project.held(site, "a_published", schema or "shown", "v")
    end

    local function publishing(fields)
      return function()
        site:publish(view, source, fields)
      end
    end

    before_each(function()
      engine, source, view, moved = project.prepare(site)
      id, email, region = table.unpack(site:listed(source).columns)
    end)

    it("makes a view secure when asked, and never the reverse", function()
      site:publish(view, source)
      assert.is_nil(held().is_secure)
      site:publish(view, source, { secure = true })
      site:publish(view, source, { secure = false })
      assert.is_true(held().is_secure)
    end)

    it("keeps SECURE, policies and tags in the one statement that replaces or moves a view", function()
      local columns = ("id COMMENT 'old', email %s %s COMMENT 'a, b) AS', region"):format(MASK, COLUMN_TAG)
      make(columns, table.concat({ ROWS, "COMMENT = 'theirs'", GROUPS, TAG }, " "))
      local fields = { columns = { region, email, id }, column_comments = { { name = "EMAIL", comment = "new" } } }
      assert.equal(1, #project.changes(site, publishing(fields)))
      assert.equal(
        1,
        #project.changes(site, site.publish, site, moved, source, tables.merge(fields, { moves_from = view }))
      )
      for _, now in ipairs({ held(), held("moved") }) do
        assert.same({ [""] = { ROWS, GROUPS, TAG }, EMAIL = { MASK, COLUMN_TAG } }, now.guards)
        assert.same({ true, "mark", { EMAIL = "new" } }, { now.is_secure, now.comment, now.notes })
      end
    end)

    it("keeps a masking policy through an apply", function()
      project.apply(site)
      local total, mask = site:find("a_published.sales.total"), "WITH MASKING POLICY GOV.RULES.SUMS"
      local sql = "CREATE OR REPLACE SECURE VIEW %s (total %s) COMMENT = %s AS SELECT 1 AS total"
      site:run(total, { sql:format(engine:name(total), mask, engine:literal(site:listed(total).comment)) })
      box:edit("a/models/total.sql", "SUM", "MAX"):ok(project.APPLY)
      local now = project.held(site, "a_published", "sales", "total")
      assert.same({ { "30" }, true, { mask } }, { site:rows(total), now.is_secure, now.guards.TOTAL })
    end)

    it("stops first if a policy reads a column that would go", function()
      make("id, email " .. MASK .. ", region", ROWS)
      assert.matches("reads the column REGION", project.refusal(publishing({ columns = { id, email } })))
      assert.matches("reads the column ID", project.refusal(publishing({ columns = { email, region } })))
      assert.is_nil(held().comment)
    end)

    it("changes no view in an apply that would take such a column from one", function()
      project.apply(site)
      local raw = site:find("a_published.sales.raw")
      local select = "CREATE OR REPLACE VIEW %s (id, amount) %s COMMENT = %s AS SELECT 1 AS id, 2 AS amount"
      site:run(raw, { select:format(engine:name(raw), ROWS, engine:literal(site:listed(raw).comment)) })
      local policy =
        'return { views = function(m) return { { where = "1 = 0", hide = { m.name == "RAW" and "id" or nil } } } end }'
      box:write({ ["a/policies/publishing.lua"] = policy })
      box:fails("plan --inspect -p a", "would lose a protection")
      box:fails(project.APPLY, "would lose a protection")
      project.assert_published(site)
    end)

    it("lets a masked column go, but not come back under another name", function()
      make("id, email " .. MASK .. ", region", ROWS)
      local renamed = { name = "MAIL", type = "", sql = "email AS mail" }
      assert.matches("EMAIL .* MAIL may be", project.refusal(publishing({ columns = { id, renamed, region } })))
      site:publish(view, source, { columns = { id } })
      assert.same({ [""] = { ROWS } }, held().guards)
    end)

    it("stops first for a policy or a tag that its role may not see", function()
      for _, case in ipairs({
        { "id, email WITH MASKING POLICY GOV.HIDDEN.MASK, region", "" },
        { "id, email, region", "WITH ROW ACCESS POLICY GOV.HIDDEN.OWN ON (ID)" },
        { "id, email, region", "WITH TAG (GOV.HIDDEN.A='1')" },
      }) do
        make(table.unpack(case))
        assert.matches("may not see", project.refusal(publishing()))
      end
    end)

    it("stops first if it cannot read a view's definition", function()
      site:publish(view, source)
      for _, ddl in ipairs({ "", "create view V(ID COMMENT 'open) as select 1", "create view V(ID" }) do
        site.server:order("inject", { on = "GET_DDL", status = 200, body = { data = { { "1", ddl } } } })
        assert.matches("cannot read", project.refusal(publishing()))
      end
    end)

    it("reads roles as SQL does, and refuses what it could not list again", function()
      for given, spelled in pairs({
        analyst = "ANALYST",
        ['"ANALYST"'] = "ANALYST",
        ['"Analyst"'] = '"Analyst"',
        ["bi team"] = '"bi team"',
        ["Database_Role:bi"] = "database_role:BI",
      }) do
        assert.same({ privilege = "SELECT", principal = spelled }, engine:as_grant("Select", given))
        assert.equal(spelled, engine:as_grant("select", spelled).principal)
      end
      assert.matches("give it a database role", select(2, engine:as_grant("select", "share:partner")))
      assert.matches("no privilege", select(2, engine:as_grant("all", "analyst")))
    end)

    it("gives a role the use of database and schema, and lists those of this database alone", function()
      local grant, objects = engine:as_grant("select", "bi"), {}
      local needs = engine:needs(view, source, grant)
      assert.same({ 2, "USAGE", "USAGE", "SHOWN" }, { #needs, needs[1].privilege, needs[2].privilege, needs[2].schema })
      for i, need in ipairs(needs) do
        objects[i] = site:place(need)
        site:run(objects[i], engine:grant(objects[i], tables.merge(need, { is_grantable = true })))
      end
      local usage = { { privilege = "USAGE", principal = "BI", is_grantable = true } }
      assert.same({ [objects[1].id] = usage, [objects[2].id] = usage }, engine:list_grants(objects))
      assert.same({}, engine:list_grants({ site:object("a_physical"), site:object("a_physical", "SHOWN") }))
      assert.equal(1, #engine:needs(view, source, engine:as_grant("select", "database_role:bi")))
    end)
  end)
end)
