-- Signing in as CI does it, in SQLMesh's and in dbt's spelling. Every server that is named here is the stand-in.
local Site = require("spec.engines.site")
local StandIn = require("spec.support.cloud")
local codes = require("vlroute.native.codes")
local google = require("spec.support.cloud.google_tokens")
local issuers = require("spec.support.cloud.issuers")
local json = require("vlroute.native.json")
local project = require("spec.support.cloud.project")
local tables = require("vlroute.base.tables")

-- Describes specs that get a site, and ways to apply with changes to a connection or with a whole dbt target.
local function on(type, specs)
  local harness = require("spec.engines.harnesses." .. type)
  describe("signing in to " .. harness.title, function()
    local site = Site.each(harness)
    if not site then
      return
    end
    local box, as = site.box, {}

    -- Gives who ran the statements, and standard error. No token may be in that or in a file of vlroute's.
    local function apply(arguments)
      site.server:order("forget_callers")
      local err = box:ok(arguments).err
      local callers = site.server:order("report").callers
      assert.equal("", box:shell("grep -rlE 'issued-token|c2lnbmVk|-secret|job-token' .vlroute */.vlroute").out)
      assert.is_nil(err:find("issued%-token") or err:find("c2lnbmVk"))
      return table.concat(tables.keys(callers), " "), err
    end

    function as.sqlmesh(connection)
      project.write(site, tables.merge({ [type == "databricks" and "access_token" or "token"] = "" }, connection))
      return apply(project.APPLY)
    end

    function as.dbt(target)
      local table = site:find("a_physical.marts.orders")
      site:engine().settings.http_headers = { ["X-Databricks-Workspace-Id"] = "42" } -- for a host that asks for it
      site:engine():list(table)
      site:run(table, site:engine():create_schema(site:object("a_physical", table.schema)))
      site:build(table, "SELECT 1 AS id")
      target = tables.merge({ type = type, schema = "marts" }, target)
      box:write({
        ["d/dbt_project.yml"] = "name: shop\nprofile: shop\n",
        ["d/models/orders.sql"] = "select 1 as id",
        ["d/profiles.yml"] = json.encode({ shop = { target = "prod", outputs = { prod = target } } }, 2),
        ["d/vlroute.yaml"] = "gateways: {prod: {virtual_layer_catalog: b_published}}\n",
      })
      return apply("apply --yes -p d --state .vlroute/dbt")
    end

    function as.nobody(connection, ...)
      local empty = { [type == "databricks" and "access_token" or "token"] = "" }
      return project.fails(site, tables.merge(empty, connection), ...)
    end

    function as.github_job()
      box.env.ACTIONS_ID_TOKEN_REQUEST_URL = site.server.url .. "/github?api-version=2.0"
      box.env.ACTIONS_ID_TOKEN_REQUEST_TOKEN = "the-job-token"
    end

    specs(site, box, as)
  end)
end

on("databricks", function(site, box, as)
  local SECRET = { oauth_client_id = "the-client", oauth_client_secret = "the-client-secret" }
  local ENTRA = { azure_client_id = "the-application", azure_client_secret = "the-entra-secret" }

  local function target(fields)
    local own = { host = site.server.address, http_path = "/sql/1.0/warehouses/abc123", catalog = "a_physical" }
    return tables.merge(own, fields)
  end

  it("names the workspace to a host that serves many, and finds that host's token endpoint", function()
    site.server:order("set", { workspace = "42" })
    local path = "/sql/1.0/warehouses/abc123?o=42"
    assert.equal("the-client", (as.sqlmesh(tables.merge(SECRET, { http_path = path }))))
    assert.equal("ready", (as.dbt(target({ http_path = path, token = StandIn.TOKEN }))))
    as.nobody({ access_token = StandIn.TOKEN }, "names no workspace")
  end)

  it("tells the workspaces of such a host apart, and leaves other identities as they were stored", function()
    local function identity(host, query, headers)
      local path = "/sql/1.0/warehouses/abc123" .. query
      local connection = { type = "databricks", server_hostname = host, http_path = path, http_headers = headers }
      return site:other_engine(connection).connection -- which connects to nothing
    end
    assert.equal("databricks:acme.databricks.com/1", identity("acme.databricks.com", "?o=1"))
    assert.equal("databricks:acme.databricks.com/2", identity("acme.databricks.com", "?a=b&o=2"))
    assert.equal("databricks:westus.azuredatabricks.net", identity("westus.azuredatabricks.net", "?o=2"))
    assert.equal("databricks:acme.cloud.databricks.com", identity("acme.cloud.databricks.com", "?o=1"))
    assert.equal("databricks:adb-1.2.azuredatabricks.net", identity("adb-1.2.azuredatabricks.net", "?o=1"))
    local by_hand = { { "x-databricks-org-id", "1" } }
    assert.equal("databricks:acme.databricks.com", identity("acme.databricks.com", "?o=1", by_hand))
    project.write(site, { server_hostname = "acme.databricks.com", http_path = "{{ env_var('NO_PATH') }}" })
    box:fails("plan -p a", "NO_PATH") -- a plan connects to nothing, and cannot with a variable missing
  end)

  it("uses the workspace's own token endpoint where the host does not say", function()
    site.server:order("inject", { on = "databricks%-config", status = 404, times = 9 })
    assert.equal("the-client", (as.sqlmesh(SECRET)))
  end)

  it("sends dbt's headers, and finds its catalog among the session's properties", function()
    site.server:order("set", { workspace = "42" })
    local profile = target({
      token = StandIn.TOKEN,
      connection_parameters = { http_headers = { ["X-Databricks-Workspace-Id"] = "42" } },
      session_properties = { ["databricks.catalog"] = "a_physical" },
    })
    profile.catalog = nil
    assert.equal("ready", (as.dbt(profile)))
  end)

  it("chooses between a token and a secret as the owner does, and says which has no effect", function()
    local both = { token = StandIn.TOKEN, client_id = "the-client", client_secret = "the-client-secret" }
    local who, err = as.dbt(target(tables.merge(both, { auth_type = "oauth" })))
    assert.equal("ready", who)
    assert.matches("profiles.yml:%d+: .*client_secret has no effect", err)
    who, err = as.sqlmesh(tables.merge(SECRET, { access_token = StandIn.TOKEN, auth_type = "databricks-oauth" }))
    assert.equal("the-client", who)
    assert.matches("access_token has no effect", err)
    assert.equal("ready", (as.sqlmesh(tables.merge(SECRET, { access_token = StandIn.TOKEN }))))
    assert.not_matches("no effect", select(2, as.sqlmesh(tables.merge(SECRET, { auth_type = "azure-oauth" }))))
  end)

  it("warns in `check` of what would sign in as someone else", function()
    project.write(site, { auth_type = "azure-cli", profile = "prod", password = "hunter22" })
    local err = box:ok("check -p a").err
    for _, key in ipairs({ "auth_type", "profile", "password" }) do
      assert.matches(key .. " has no effect on vlroute, which signs in by token", err)
    end
    assert.equal(0, site.server:count("requests", ""))
  end)

  it("signs in a service principal of Entra, in the tenant that the workspace names", function()
    assert.equal("the-application", (as.dbt(target(tables.merge(ENTRA, { auth_type = "oauth" })))))
    site.server:order("set", { token_uses = 4 })
    assert.equal("the-application", (as.sqlmesh(tables.merge(ENTRA, { azure_tenant_id = "the-tenant" }))))
    assert.equal(1, site.server:count("requests", "/aad/auth"))
    as.github_job()
    assert.equal(
      "the-application",
      (as.sqlmesh({ auth_type = "github-oidc-azure", azure_client_id = "the-application" }))
    )
  end)

  it("trades a workload's token, wherever that comes from, and again when its own has expired", function()
    local token = issuers.token("the-account")
    as.github_job()
    box:write({ ["oidc.jwt"] = token .. "\r\n" })
    box.env = tables.merge(box.env, {
      DATABRICKS_OIDC_TOKEN = token,
      SYSTEM_ACCESSTOKEN = "the-job-token",
      SYSTEM_TEAMFOUNDATIONCOLLECTIONURI = site.server.url .. "/org/",
      SYSTEM_TEAMPROJECTID = "project",
      SYSTEM_HOSTTYPE = "build",
      SYSTEM_PLANID = "plan",
      SYSTEM_JOBID = "job",
    })
    site.server:order("set", { token_uses = 4 })
    for _, type in ipairs({ "github-oidc", "azure-devops-oidc", "env-oidc" }) do
      assert.equal("the-client", (as.sqlmesh({ auth_type = type, oauth_client_id = "the-client" })))
    end
    assert.is_true(site.server:count("requests", "^GET /github") > 1)
    assert.equal("the-workload", (as.sqlmesh({ auth_type = "file-oidc", oidc_token_filepath = "oidc.jwt" })))
    box.env.DATABRICKS_CLIENT_ID = "the-client"
    assert.equal("the-client", (as.dbt(target({ auth_type = "github-oidc" }))))
  end)

  it("trades another issuer's token that is given as the access token, as the owners' connector does", function()
    local token = issuers.token("the-account")
    assert.equal("the-workload", (as.sqlmesh({ access_token = token })))
    local parameters = { identity_federation_client_id = "the-client" }
    assert.equal("the-client", (as.dbt(target({ token = token, connection_parameters = parameters }))))
    token = issuers.token("taken as it is")
    site.server:order("admit", token)
    assert.equal("ready", (as.sqlmesh({ access_token = token })))
    as.nobody(tables.merge(parameters, { access_token = token }), "gave no token")
  end)

  it("says what stands in the way", function()
    as.nobody({ auth_type = "github-oidc" }, "ACTIONS_ID_TOKEN_REQUEST_URL", "id-token: write")
    as.nobody({ auth_type = "env-oidc", oidc_token_env = "CI_JWT" }, "CI_JWT, which is not set")
    as.nobody({ auth_type = "file-oidc", oidc_token_filepath = "absent.jwt" }, "absent.jwt")
    as.nobody({ auth_type = "gitlab-oidc" }, "config.yaml:", "env-oidc")
    as.nobody({ oauth_client_id = "the-application", oauth_client_secret = "the-entra-secret" }, "azure_client_id")
    as.nobody(tables.merge(ENTRA, { azure_client_secret = "another" }), "AADSTS7000215")
    as.github_job()
    as.nobody({ auth_type = "github-oidc", token_audience = "another" }, "audience")
    site.server:order("inject", { on = "/aad/auth", status = 404, times = 9 })
    as.nobody(ENTRA, "needs azure_tenant_id")
    box.env.AZURE_AUTHORITY_HOST = nil -- and the stand-in's address is not one of Azure's, so there is none
    as.nobody(ENTRA, "AZURE_AUTHORITY_HOST")
  end)
end)

on("snowflake", function(site, box, as)
  local WORKLOAD = { authenticator = "WORKLOAD_IDENTITY", workload_identity_provider = "oidc" }
  local TOKEN = issuers.token("snowflakecomputing.com")

  local function target(fields)
    return tables.merge(site:connection("a_physical"), { token = "" }, fields)
  end

  it("sends a workload's token with its provider, from the connection, a file or GitHub", function()
    assert.equal("OIDC", (as.dbt(target(tables.merge(WORKLOAD, { token = TOKEN })))))
    box:write({ ["oidc.jwt"] = TOKEN .. "\n" })
    local from_file = { token_file_path = "oidc.jwt", workload_identity_provider = "GCP" }
    assert.equal("GCP", (as.sqlmesh(tables.merge(WORKLOAD, from_file))))
    as.github_job()
    site.server:order("inject", { on = "^POST /api", status = 401 })
    assert.equal("OIDC", (as.sqlmesh(WORKLOAD)))
    assert.equal(2, site.server:count("requests", "^GET /github"))
  end)

  it("takes an access token as the password, and dbt's jwt as OAuth", function()
    local token = issuers.token("programmatic")
    site.server:order("admit", token)
    assert.same({ "ready", "ready" }, { as.sqlmesh({ password = token }), (as.dbt(target({ password = token }))) })
    assert.not_matches("no effect", select(2, as.dbt(target({ authenticator = "jwt", token = token }))))
  end)

  it("goes through the connection's proxy", function()
    local proxy = { token = StandIn.TOKEN, proxy_host = "127.0.0.1", proxy_port = site.server.proxy_port }
    as.dbt(target(tables.merge(proxy, { proxy_user = "me", proxy_password = "p@ss word" })))
    local tunnel = ("CONNECT %s me:p@ss word"):format(site.server.address)
    assert.same({ [tunnel] = true }, tables.set(site.server:order("report").tunnels))
    as.nobody(tables.merge(proxy, { proxy_port = "" }), "needs proxy_port")
  end)

  it("finds the host of an account in China", function()
    local function url_of(account)
      return site:other_engine({ type = "snowflake", account = account }):url() -- which connects to nothing
    end
    assert.equal("https://xy1.cn-north-1.aws.snowflakecomputing.cn", url_of("xy1.cn-north-1.aws"))
    assert.equal("https://cn-org-a.snowflakecomputing.com", url_of("cn-org_a"))
  end)

  it("says what stands in the way, or has no effect", function()
    as.nobody({ authenticator = "workload_identity", token = TOKEN }, "needs workload_identity_provider")
    as.nobody(tables.merge(WORKLOAD, { workload_identity_provider = "IBM" }), "OIDC, AWS, AZURE or GCP")
    as.nobody(tables.merge(WORKLOAD, { workload_identity_provider = "AWS" }), "asks no metadata server")
    as.nobody(WORKLOAD, "id-token: write")
    assert.equal(0, site.server:count("requests", ""))
    local _, err = as.sqlmesh({ token = StandIn.TOKEN, authenticator = "externalbrowser", region = "eu-west-1" })
    assert.matches("authenticator has no effect.*region has no effect", err)
    _, err = as.sqlmesh({ token = StandIn.TOKEN, private_key = site.server:private_key() })
    assert.matches("token has no effect on vlroute, which signs in by key pair", err)
  end)
end)

on("bigquery", function(site, box, as)
  local TOKEN = issuers.token(google.POOL)

  local function target(fields)
    return tables.merge(site:connection("a_physical"), { token = "" }, fields)
  end

  local function impersonation(name)
    return ("%s/v1/projects/-/serviceAccounts/%s:generateAccessToken"):format(site.server.url, name)
  end

  local function external(fields)
    return tables.merge({
      type = "external_account",
      audience = google.POOL,
      subject_token_type = issuers.JWT,
      token_url = site.server.url .. "/v1/token",
      credential_source = { file = "oidc.jwt" },
    }, fields)
  end

  local function key()
    local account = { type = "service_account", client_email = "deploy@example.test" }
    return tables.merge(account, { private_key = site.server:private_key(), token_uri = site.server.url .. "/token" })
  end

  local function by_default(account)
    box:write({ ["credentials.json"] = json.encode(account), ["oidc.jwt"] = TOKEN .. "\n" })
    box.env.GOOGLE_APPLICATION_CREDENTIALS = "credentials.json"
  end

  it("trades the token in an external account's file, and again when its own has expired", function()
    by_default(external())
    site.server:order("set", { token_uses = 8 })
    assert.equal("the-workload", (as.sqlmesh({ method = "oauth" })))
    assert.is_true(site.server:count("requests", "^POST /v1/token") > 1)
    assert.equal("the-workload", (as.dbt(target({ method = "oauth" }))))
  end)

  it("reads the file that Google's GitHub action writes", function()
    by_default(external({
      service_account_impersonation_url = impersonation("deploy@allowed.test"),
      service_account_impersonation = { token_lifetime_seconds = 600 },
      credential_source = {
        url = site.server.url .. "/github?api-version=2.0&audience=" .. google.POOL,
        headers = { Authorization = "Bearer the-job-token" },
        format = { type = "json", subject_token_field_name = "value" },
      },
    }))
    assert.equal("deploy@allowed.test", (as.sqlmesh()))
    assert.equal(1, site.server:count("requests", '"lifetime":"600s"'))
  end)

  it("impersonates a service account, whoever signs in first", function()
    local iam = { iam_endpoint = site.server.url }
    local own = tables.merge(iam, { impersonated_service_account = "deploy@allowed.test" })
    site.server:order("set", { token_uses = 8 })
    assert.equal("deploy@allowed.test", (as.sqlmesh(tables.merge(own, { keyfile_json = key() }))))
    assert.equal("deploy@allowed.test", (as.sqlmesh(tables.merge(own, { token = StandIn.TOKEN }))))
    by_default(external({ service_account_impersonation_url = impersonation("first@allowed.test") }))
    local dbt = tables.merge(iam, { method = "oauth", impersonate_service_account = "second@allowed.test" })
    assert.equal("second@allowed.test", (as.dbt(target(dbt))))
    own.impersonated_service_account = "deploy@example.test"
    as.nobody(own, "getAccessToken", "serviceAccountTokenCreator")
  end)

  it("reads what gcloud writes for impersonation and for a workforce, and the quota project there", function()
    local user = { refresh_token = "the-refresh-token", client_id = "the-client", client_secret = "the-client-secret" }
    user.type, user.token_url = "external_account_authorized_user", site.server.url .. "/token"
    by_default({
      type = "impersonated_service_account",
      source_credentials = user,
      service_account_impersonation_url = impersonation("deploy@allowed.test"),
      delegates = tables.list(),
      quota_project_id = "spare",
    })
    assert.equal("deploy@allowed.test for spare", (as.sqlmesh()))
    assert.equal("deploy@allowed.test for b_physical", (as.sqlmesh({ quota_project = "b_physical" })))
  end)

  it("follows dbt's own way through Entra", function()
    local data = "grant_type=client_credentials&client_id=the-application&client_secret=the-entra-secret&scope="
    local url = site.server.url .. "/the-tenant/oauth2/token"
    local who = as.dbt(target({
      method = "external-oauth-wif",
      workload_pool_provider_path = google.POOL,
      service_account_impersonation_url = impersonation("deploy@allowed.test"),
      token_endpoint = { type = "entra", request_url = url, request_data = data .. google.POOL },
      sts_endpoint = site.server.url,
    }))
    assert.equal("deploy@allowed.test", who)
  end)

  it("asks for Drive's scope as dbt does and SQLMesh does not, and takes dbt's key in Base64", function()
    local function has_drive()
      return table.concat(tables.values(site.server:order("report").scopes)):find("/auth/drive") ~= nil
    end
    as.sqlmesh({ keyfile_json = key() })
    assert.is_false(has_drive())
    as.dbt(target({ method = "service-account-json", keyfile_json = key() }))
    assert.is_true(has_drive())
    as.dbt(target({ method = "service-account-json", keyfile_json = codes.base64(json.encode(key())) }))
    as.nobody({ keyfile_json = key(), scopes = { "https://www.googleapis.com/auth/drive" } }, "insufficient")
  end)

  it("says what stands in the way, or has no effect", function()
    for complaint, account in pairs({
      ["neither a file nor a URL"] = external({ credential_source = { executable = { command = "true" } } }),
      ["asks no metadata server"] = external({ credential_source = { environment_id = "aws1", url = site.server.url } }),
      ["absent.jwt"] = external({ credential_source = { file = "absent.jwt" } }),
      ["holds no token"] = external({ credential_source = { file = "oidc.jwt", format = { type = "json" } } }),
      ["lack audience"] = external({ audience = "" }),
      ["lack credential_source"] = external({ credential_source = "oidc.jwt" }),
      ["Invalid grant"] = external({ audience = "another" }),
      ["can use authorized_user"] = { type = "gdch_service_account" },
    }) do
      by_default(account)
      as.nobody(nil, complaint)
    end
    by_default(external())
    local who, err = as.sqlmesh({ method = "oauth", keyfile = "another.json" })
    assert.equal("the-workload", who)
    assert.matches("keyfile has no effect on vlroute, which signs in by oauth", err)
  end)
end)
