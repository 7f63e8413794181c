-- Times publishing views on Trino: a whole `vlroute apply` against a bare client that sends only its DDL.
--
--   eval "$(.ci/servers/trino start DIR)"
--   build/vlroute run bench/trino.lua [VIEWS [IN_FLIGHT [ROUNDS [PHYSICAL_CATALOG PUBLISHED_CATALOG [dbt]]]]]
--
-- With `dbt` the tables are an owner's, and not vlroute's own.
package.path = "bench/?.lua;" .. package.path
local fs = require("vlroute.base.fs")
local http = require("vlroute.native.http")
local json = require("vlroute.native.json")
local measure = require("measure")
local system = require("vlroute.native.system")

local VIEWS, IN_FLIGHT, ROUNDS = tonumber(arg[1] or 500), tonumber(arg[2] or 8), tonumber(arg[3] or 15)
local PHYSICAL, PUBLISHED = arg[4] or "b_physical", arg[5] or "b_published"
local IS_DBT = arg[6] == "dbt"
local PORT, TARGET = os.getenv("VLROUTE_TRINO_PORT"), 1.3

if not PORT then
  io.stderr:write('error: this needs a server: eval "$(.ci/servers/trino start DIR)"\n')
  return 2
end

local pool = assert(http.open({ "libcurl.so.4" }))

---@param id integer
---@param url string
---@param body string?
local function send(id, url, body)
  local headers = { "X-Trino-User: bench", "Content-Type: text/plain", "Expect:" }
  local method = body and "POST" or "GET"
  pool:start(
    id,
    { method = method, url = url, body = body, headers = headers, proxy = "", timeout = 600, connect_timeout = 10 }
  )
end

---The bare client.
---@param statements string[]
local function execute(statements)
  local started, ended = 0, 0
  while ended < #statements do
    while started < math.min(#statements, ended + IN_FLIGHT) do
      started = started + 1
      send(started, ("http://127.0.0.1:%s/v1/statement"):format(PORT), statements[started])
    end
    local id, outcome = pool:wait(1)
    if id and outcome then
      local page = assert(json.decode(assert(outcome.body, outcome.reason)))
      assert(not page.error, page.error and page.error.message)
      if page.nextUri then
        send(id, page.nextUri)
      else
        ended = ended + 1
      end
    end
  end
end

---@param catalog string
---@param schema string
local function drop(catalog, schema)
  execute({ ("DROP SCHEMA IF EXISTS %s.%s CASCADE"):format(catalog, schema) })
end

local folder = assert(io.popen("mktemp -d")):read("l")
local program = fs.canonical("/proc/self/exe")

---@param arguments string
---@return string
local function vlroute(arguments)
  local pipe = assert(io.popen(("cd '%s' && '%s' %s"):format(folder, program, arguments)))
  local output = pipe:read("a")
  assert(pipe:close())
  return output
end

local function write_project()
  local connection = { type = "trino", host = "127.0.0.1", port = PORT, http_scheme = "http", user = "bench" }
  connection.catalog, connection.concurrent_tasks = PHYSICAL, IN_FLIGHT
  local gateway = { connection = connection, virtual_layer_catalog = PUBLISHED }
  fs.make_folder(folder .. "/models")
  fs.write(
    folder .. "/config.yaml",
    json.encode({ gateways = { g = gateway }, model_defaults = { dialect = "trino" } })
  )
  for i = 1, VIEWS do
    local model = "MODEL (name bench.m%d, kind VIEW); SELECT %d AS id, 'text' AS label"
    fs.write(("%s/models/m%d.sql"):format(folder, i), model:format(i, i))
  end
end

local function write_dbt_project()
  local target = { type = "trino", host = "127.0.0.1", port = tonumber(PORT), http_scheme = "http", user = "bench" }
  target.database, target.schema, target.concurrent_tasks = PHYSICAL, "bench", IN_FLIGHT
  fs.make_folder(folder .. "/models")
  fs.write(folder .. "/dbt_project.yml", json.encode({ name = "bench", profile = "bench" }))
  fs.write(folder .. "/profiles.yml", json.encode({ bench = { target = "prod", outputs = { prod = target } } }))
  fs.write(folder .. "/vlroute.yaml", json.encode({ gateways = { prod = { virtual_layer_catalog = PUBLISHED } } }))
  local builds = {}
  for i = 1, VIEWS do
    local query = ("SELECT %d AS id, 'text' AS label"):format(i)
    fs.write(("%s/models/m%d.sql"):format(folder, i), query)
    builds[i] = ("CREATE VIEW %s.bench.m%d AS %s"):format(PHYSICAL, i, query)
  end
  execute({ ("CREATE SCHEMA %s.bench"):format(PHYSICAL) })
  execute(builds)
end

---A new environment, or with dbt a new store, publishes every model and builds nothing.
---@param name string
---@return string arguments
---@return string schema # of the views
local function afresh(name)
  if IS_DBT then
    return ("--state %s"):format(name), "bench"
  end
  return name .. " --include-unmodified", "bench__" .. name
end

---@param work fun()
---@return number seconds
local function timed(work)
  local start = system.seconds()
  work()
  return system.seconds() - start
end

---@param round integer
---@return number seconds
local function time_vlroute(round)
  local arguments, schema = afresh("r" .. round)
  local seconds = timed(function()
    assert(vlroute("apply --yes " .. arguments):find(VIEWS .. " published"))
  end)
  drop(PUBLISHED, schema)
  return seconds
end

---@return number seconds
local function time_bare()
  local statements, arguments, schema = {}, afresh("bare")
  for statement in vlroute("plan --format sql " .. arguments):gmatch("(CREATE OR REPLACE VIEW.-);\n") do
    statements[#statements + 1] = statement:gsub("SELECT %*", 'SELECT "id", "label"')
  end
  assert(#statements == VIEWS)
  local seconds = timed(function()
    execute({ ("CREATE SCHEMA %s.%s"):format(PUBLISHED, schema) })
    execute(statements)
  end)
  drop(PUBLISHED, schema)
  return seconds
end

local function clear()
  drop(PHYSICAL, "vlroute__bench")
  drop(PHYSICAL, "bench")
  for _, schema in ipairs({ "bench", "bench__bare" }) do
    drop(PUBLISHED, schema)
  end
  for round = 0, ROUNDS do
    drop(PUBLISHED, "bench__r" .. round)
  end
end

clear()
if IS_DBT then
  write_dbt_project()
else
  write_project()
  vlroute("apply --yes")
end
local rounds = {}
print(("%d views in %s over models in %s, %d in flight"):format(VIEWS, PUBLISHED, PHYSICAL, IN_FLIGHT))
print(("warm-up, not counted: vlroute %.2f s, bare client %.2f s"):format(time_vlroute(0), time_bare()))
for round = 1, ROUNDS do
  -- They take turns to go first, as a server grows warmer and a machine busier.
  local bare_seconds = round % 2 == 0 and time_bare()
  local our_seconds = time_vlroute(round)
  bare_seconds = bare_seconds or time_bare()
  rounds[round] = { { seconds = our_seconds }, { seconds = bare_seconds } }
  print(("round %d: vlroute %.2f s, bare client %.2f s"):format(round, our_seconds, bare_seconds))
end
local ours, bare = measure.median(rounds)
measure.row(("publishing %d views on Trino; a bare client"):format(VIEWS), ours.seconds, bare.seconds, "s", TARGET)
clear()
os.execute(("rm -rf '%s'"):format(folder))
return ours.seconds / bare.seconds <= TARGET and 0 or 1
