local Client = require("vlroute.engines.http.client")
local Sandbox = require("spec.support.sandbox")
local StandIn = require("spec.engines.http.stand_in")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")
local tasks = require("vlroute.engines.http.tasks")
local text = require("vlroute.engines.http.text")

local TOKEN = "client-spec-token"

local function client_of(server, options)
  local defaults = { url = server.url, title = "Stand-in", retries = 2, first_delay = 0.001 }
  function defaults.credentials()
    return { Authorization = "Bearer " .. TOKEN }
  end
  return Client.new(tables.merge(defaults, options))
end

local function failure(work, ...)
  local ok, raised = pcall(work, ...)
  assert.is_false(ok)
  assert.is_true(problems.is_failure(raised), tostring(raised))
  return tostring(raised)
end

describe("an HTTP client", function()
  local box = Sandbox.each()

  it("sends a request as it was given, under its URL's path", function()
    local server <close> = StandIn.start("return { json = { got = request.body }, headers = { ['X-A'] = 'b' } }")
    local client = client_of(server, { url = server.url .. "/base/", headers = { ["X-Own"] = "1" } })
    local response = client:request({ path = "/x", query = { q = "a&b" }, body = "a\0b" })
    assert.same({ 200, "b", { got = "a\0b" } }, { response.status, text.headers(response.head)["x-a"], response.json })
    local seen = server:requests()[1]
    assert.same(
      { "POST", "/base/x?q=a%26b", "1", "Bearer " .. TOKEN },
      { seen.method, seen.path, seen.headers["x-own"], seen.headers.authorization }
    )
  end)

  it("unpacks a gzipped response", function()
    local server <close> = StandIn.start([[
      return { body = io.popen("echo '[1, 2]' | gzip"):read("a"), headers = { ["Content-Encoding"] = "gzip" } }]])
    assert.same({ 1, 2 }, StandIn.fetch_json(client_of(server), { path = "/" }))
  end)

  for _, mishap in ipairs({ "{ status = 503 }", "'cut'" }) do
    it("repeats only what is safe to repeat after " .. mishap, function()
      local server <close> = StandIn.start(("return request.number %% 2 == 1 and %s or { json = {} }"):format(mishap))
      local client = client_of(server)
      StandIn.fetch_json(client, { path = "/a", body = "x", is_repeatable = true, retry_query = { again = 1 } })
      failure(StandIn.fetch_json, client, { path = "/b", body = "x" })
      local paths = tables.map(server:requests(), function(request)
        return request.path
      end)
      assert.same({ "/a", "/a?again=1", "/b" }, paths)
    end)
  end

  it("repeats anything that was throttled, no sooner than it is asked to, and not for ever", function()
    local server <close> = StandIn.start("return { status = 429, headers = { ['Retry-After'] = request.body } }")
    local client = client_of(server)
    assert.matches("HTTP 429", failure(StandIn.fetch_json, client, { path = "/", body = "0.2" }))
    local seen = server:requests()
    assert.equal(3, #seen)
    assert.is_true(seen[2].at - seen[1].at >= 0.2)
    failure(StandIn.fetch_json, client, { path = "/", body = "86400" })
    assert.equal(4, #server:requests())
  end)

  it("gives up on a server that is silent or gone", function()
    local client
    do
      local server <close> = StandIn.start("return 'silence'")
      client = client_of(server, { timeout = 0.05, retries = 0 })
      assert.matches("timed out", failure(StandIn.fetch_json, client, { path = "/" }))
    end
    assert.matches("cannot reach Stand%-in at http://127", failure(StandIn.fetch_json, client, { path = "/" }))
  end)

  it("goes to no other origin, by a redirect or by a link", function()
    local other <close> = StandIn.start("return { json = {} }")
    local server <close> = StandIn.start(("return { status = 307, headers = { Location = %q } }"):format(other.url))
    local client = client_of(server)
    assert.matches("follows no redirect", failure(StandIn.fetch_json, client, { path = "/" }))
    assert.matches("will not go", failure(StandIn.fetch_json, client, { path = other.url .. "/next" }))
    assert.matches(
      "will not go",
      failure(StandIn.fetch_json, client, { path = server.url .. "@127.0.0.1:" .. other.port })
    )
    assert.same({}, other:requests())
  end)

  it("sends no header with a line break, and shows neither it nor a secret that the server echoes", function()
    local server <close> = StandIn.start("return { status = 400, body = 'bad: ' .. request.headers.authorization }")
    local client = client_of(server)
    for _, headers in ipairs({ { A = "hidden\r\nB: c" }, { ["A: hidden\r\nB"] = "c" } }) do
      assert.not_matches("hidden", failure(StandIn.fetch_json, client, { path = "/", headers = headers }))
    end
    assert.same({}, server:requests())
    assert.matches("HTTP 400: bad: Bearer %*%*%*$", failure(StandIn.fetch_json, client, { path = "/" }))
  end)

  it("will not be made for credentials over plain HTTP beyond loopback", function()
    assert.matches("unencrypted", failure(client_of, { url = "http://warehouse.invalid" }))
  end)

  it("signs in once for all tasks, and once more when its token is refused", function()
    local server <close> = StandIn.start([[
      return { status = request.headers.authorization == "Bearer second-token" and 200 or 401, json = {} }]])
    local tokens = { "first-token", "second-token", "third-token" }
    local client = client_of(server, {
      credentials = function()
        tasks.sleep(0.02)
        return { Authorization = "Bearer " .. table.remove(tokens, 1) }, 3600
      end,
    })
    tasks.each({ 1, 2, 3, 4 }, 4, function()
      StandIn.fetch_json(client, { path = "/" })
    end)
    assert.same({ "third-token" }, tokens)
  end)

  it("trusts a certificate only from the given authority, and only for its own host", function()
    local made = box:shell(
      "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=stand-in"
        .. " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out server.pem"
    )
    assert.equal(0, made.status)
    local command = "cd %s && echo $$ && exec openssl s_server -www -accept 127.0.0.1:0 -key key.pem 2>/dev/null"
    local server <close> = assert(io.popen(command:format(Sandbox.quote(box.path))))
    local pid = server:read("n")
    local _ <close> = setmetatable({}, {
      __close = function()
        os.execute("kill " .. pid)
      end,
    })
    local port
    repeat
      port = server:read("l"):match("^ACCEPT .*:(%d+)")
    until port
    local function get(host, options)
      return client_of({ url = ("https://%s:%s"):format(host, port) }, options):request({ path = "/" }).status
    end
    assert.equal(200, get("127.0.0.1", { ca_file = box:file("server.pem") }))
    assert.equal(200, get("127.0.0.1", { is_unverified = true }))
    assert.matches("authority", failure(get, "127.0.0.1"))
    assert.matches("host ?name 'localhost'", failure(get, "localhost", { ca_file = box:file("server.pem") }))
  end)
end)
