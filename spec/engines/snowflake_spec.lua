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
end)
