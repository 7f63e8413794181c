-- Trino's settings and protocol, against stand-ins. trino_spec.lua has what needs the real server.
local Sandbox = require("spec.support.sandbox")
local Site = require("spec.engines.site")
local StandIn = require("spec.engines.http.stand_in")
local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")

local REFUSAL = "return { json = { id = 'q', error = { message = 'Access Denied', errorName = 'PERMISSION_DENIED' } } }"

describe("a Trino connection", function()
  local box = Sandbox.each()

  local function configure(settings)
    local connection = { type = "trino", host = "127.0.0.1", http_scheme = "http", user = "alice", catalog = "lake" }
    local config = { gateways = { g = { connection = tables.merge(connection, settings) } } }
    config.model_defaults = { dialect = "trino" }
    box:write({ ["config.yaml"] = json.encode(config, 5), ["models/m.sql"] = "MODEL (name s.m, kind FULL); SELECT 1 x" })
  end

  it("sends SQLMesh's settings as Trino's headers", function()
    local server <close> = StandIn.start(REFUSAL)
    configure({
      port = server.port,
      method = "ldap",
      password = "open sesame",
      impersonation_user = "bob",
      timezone = "Europe/Oslo",
      roles = { hive = "admin", system = "ALL" },
      session_properties = { query_max_run_time = "1h", ["hive.note"] = "a,b=c" },
      http_headers = { ["X-Team"] = "data" },
    })
    box:fails("apply --yes", "Access Denied (PERMISSION_DENIED)")
    local headers = server:requests()[1].headers
    for name, value in pairs({
      authorization = "Basic YWxpY2U6b3BlbiBzZXNhbWU=",
      ["x-trino-user"] = "bob",
      ["x-trino-catalog"] = "lake",
      ["x-trino-time-zone"] = "Europe/Oslo",
      ["x-trino-role"] = "hive=ROLE%7Badmin%7D,system=ALL",
      ["x-trino-session"] = "hive.note=a%2Cb%3Dc,query_max_run_time=1h",
      ["x-team"] = "data",
    }) do
      assert.equal(value, headers[name])
    end
  end)

  it("does not follow a nextUri to another origin, even to cancel", function()
    local other <close> = StandIn.start(REFUSAL)
    local server <close> = StandIn.start(("return { json = { id = 'q', nextUri = '%s/v1/next' } }"):format(other.url))
    configure({ port = server.port, method = "jwt", jwt_token = "a.secret.token" })
    assert.not_matches("secret", box:fails("apply --yes", other.url, "will not go"))
    assert.same({}, other:requests())
  end)

  it("says so if what answers is not Trino", function()
    local server <close> = StandIn.start("return { body = '<html>Sign in</html>' }")
    configure({ port = server.port })
    box:fails("apply --yes", "answered with HTTP 200: <html>Sign in")
  end)

  it("names the setting that is wrong, before any request", function()
    local server <close> = StandIn.start(REFUSAL)
    for complaint, settings in pairs({
      ['password of gateway "g" is missing'] = { method = "basic" },
      ["needs the environment variable NO_TOKEN"] = { method = "jwt", jwt_token = "{{ env_var('NO_TOKEN') }}" },
      ["is kerberos, which vlroute cannot sign in with"] = { method = "kerberos" },
      ["must be http or https"] = { http_scheme = "ftp" },
      ["a name or an address alone"] = { host = "http://127.0.0.1" },
      ['cert of gateway "g" names no file'] = { cert = "absent.pem" },
      ["must be a map"] = { roles = "admin" },
      ["must be a whole number"] = { retries = "often" },
      ["cannot be sent"] = { user = "alice\r\nX-Trino-Role: system=ALL" },
    }) do
      configure(tables.merge(settings, { port = server.port }))
      box:fails("apply --yes", "config.yaml:", complaint)
    end
    assert.same({}, server:requests())
  end)

  it("publishes a view whose columns may not have comments, but passes over no other failure", function()
    local server <close> = StandIn.start([[
      local name = request.body:match('^COMMENT ON COLUMN .*"([%u_]+)"')
      return { json = { id = 'q', error = name and { message = 'no', errorName = name } } }]])
    local connection = { type = "trino", host = "127.0.0.1", port = server.port, http_scheme = "http", user = "alice" }
    local engine = Site.other_engine({ box = box }, tables.merge(connection, { catalog = "lake" }))
    local view = { catalog = "lake", schema = "s", name = "v" }
    local steps = tables.map({ "NOT_SUPPORTED", "PERMISSION_DENIED", "HIVE_METASTORE_ERROR" }, function(name)
      local comments = { { name = name, comment = "text" } }
      return {
        statements = engine:publish({ view = view, source = view, comment = "mark", column_comments = comments }),
      }
    end)
    steps[4] = { statements = { [[COMMENT ON COLUMN s.v."NOT_SUPPORTED" IS 'a policy wrote this']] } }
    engine:run(steps, function()
      return true
    end)
    engine:close()
    for i, step in ipairs(steps) do
      assert.same({ i <= 2, i > 2 }, { step.done == true, step.error ~= nil })
    end
  end)

  it("puts a schema where schema_location_mapping says", function()
    configure({ schema_location_mapping = { ["^lake\\.vlroute__"] = "s3://b/@{catalog_name}/@{schema_name}" } })
    local sql = box:ok("plan --format sql").out
    assert.matches([["lake"."vlroute__s" WITH (location = 's3://b/lake/vlroute__s')]], sql, 1, true)
    assert.matches([["lake"."s";]], sql, 1, true)
  end)
end)
