local Database = require("spec.support.postgres")
local Sandbox = require("spec.support.sandbox")
local fs = require("vlroute.base.fs")
local json = require("vlroute.native.json")
local projects = require("spec.support.projects")
local tables = require("vlroute.base.tables")

local COMMANDS = {
  "routes",
  "explain s.m",
  "check",
  "doctor",
  "doctor --write --yes",
  "plan",
  "plan --out out/plan.json",
  "apply --yes",
  "apply dev --yes --include-unmodified",
  "environments",
  "show",
  "history",
  "drift",
  "invalidate dev",
  "janitor --yes --ignore-ttl",
  "state adopt --yes",
  "state export",
}

-- Runs every command in every format, and gives all that was printed or written, by where it was found.
local function everything(box)
  local found = {}
  assert(fs.make_folder(box:file("out")))
  for _, command in ipairs(COMMANDS) do
    local module = require("vlroute.cli.commands." .. command:gsub("^state ", "state_"):match("%S+"))
    for format in tables.sorted(tables.merge(module.formats, { text = true, json = true })) do
      local result = box:run(command .. " --format " .. format)
      assert.not_equal(2, result.status, result.err)
      found[command .. " as " .. format] = result.out .. result.err
    end
  end
  for _, folder in ipairs({ ".vlroute", "out" }) do
    for name in box:shell("find " .. folder .. " -type f").out:gmatch("[^\n]+") do
      found[name] = box:read(name)
    end
  end
  return found
end

local function expect_none(found, secret)
  for place, text in tables.sorted(found) do
    assert.is_nil(text:find(secret, 1, true), ("%s holds the secret"):format(place))
  end
end

describe("no secret reaches an output, a saved plan, the cache or the store", function()
  local box = Sandbox.each()
  local CONFIG = [[
gateways:
  g:
    connection:
      type: duckdb
      database: w.duckdb
      token: sesame-written-out
      secrets: [{type: s3, key_id: sesame-key-id, secret: "{{ env_var('S3') }}"}]
    virtual_layer_catalog: pub
    state_connection: {type: duckdb, database: "postgres://ann:sesame-in-a-url@127.0.0.1:1/state"}
variables:
  key: "{{ env_var('API_KEY') }}"
]]

  before_each(function()
    box.env.S3 = "sesame-from-the-shell"
    box:write({
      ["config.yaml"] = CONFIG,
      [".env"] = "API_KEY=sesame-from-dotenv\n",
      ["models/m.sql"] = "MODEL (name s.m, kind FULL);\nSELECT length(@VAR('key')) AS a",
    })
  end)

  it("when all goes well", function()
    local found = everything(box)
    assert.same({ "18" }, box:column("SELECT a FROM pub.s.m"))
    assert.is_string(found[".vlroute/state/data.mdb"] and found["out/plan.json"])
    expect_none(found, "sesame")
  end)

  it("when the engine's error quotes it", function()
    box:edit("models/m.sql", "length(@VAR('key'))", "CAST(@VAR('key') AS INT)")
    local found = everything(box)
    assert.matches("'***'", found["apply --yes as text"], 1, true)
    expect_none(found, "sesame")
  end)

  it("when a policy looks for it", function()
    box:write({
      ["policies/publishing.lua"] = [[return { statements = function(_, ctx)
        local seen = ctx.read("config.yaml") .. tostring(ctx.project.variables.key)
        return { "SELECT " .. ctx.literal(seen) }
      end }]],
    })
    local found = everything(box)
    assert.matches("token: ***", found["state export as json"], 1, true)
    expect_none(found, "sesame")
  end)

  it("when the config is broken on its line", function()
    box:edit("config.yaml", "sesame-written-out", "[sesame-written-out: {")
    expect_none(everything(box), "sesame")
  end)
end)

-- VLROUTE_SECRETS says how many to plant, and VLROUTE_SEED where to start.
describe("no part of an awkward secret reaches them", function()
  local PUNCTUATION = { "'", '"', "\\", " ", "%", "@", ":", "/", "$", "`", "#", "{", "é", "''", "--", ";" }
  local LETTERS = "QZXJKVW" -- no four of these stand together in anything that vlroute writes
  local ENTRIES = {
    { "pw: {{ env_var('DB_PASSWORD') | tojson }}", shell = true },
    { "pw: {{ env_var('DB_PASSWORD') | upper | tojson }}", shell = true },
    { "pw: {{ ('postgres://ann:' ~ env_var('DB_PASSWORD') ~ '@db/x') | tojson }}", shell = true },
    { "pw: {{ env_var('SOURCE_URL') | tojson }}", url = true },
    { "db_password: %s", name = "db_password" },
    { "pw: %s", url = true, written = true },
  }
  local QUERIES = {
    "SELECT length(@V) AS a",
    "SELECT CAST(@V AS INT) AS a",
    "SELECT CAST(reverse(reverse(@V)) || 'x' AS DATE) AS a",
    "SELECT @V AS a, no_such_column",
    "SELECT 1 AS a WHERE 'padding, so that the line is long and the engine cuts it' = @V AND no_such_column",
    "SELECT no_such_function(@V) AS a",
    "SELECT * FROM read_csv(@V || '/missing.csv')",
    "SELECT error(substr(@V, 3)) AS a",
    "SELECT 1 AS a, @V AS b",
  }

  local function pick(list)
    return list[math.random(#list)]
  end

  -- Gives the secret, and its runs of letters.
  local function invent()
    local pieces, runs = {}, {}
    for i = 1, pick({ 2, 3, 12 }) do
      runs[i] = ("."):rep(math.random(5, 9)):gsub(".", function()
        local at = math.random(#LETTERS)
        return LETTERS:sub(at, at)
      end)
      pieces[#pieces + 1] = (i > 1 and pick(PUNCTUATION) or "") .. runs[i]
    end
    return table.concat(pieces), runs
  end

  local function plant(seed)
    math.randomseed(seed)
    local box <close>, entry, secret, runs = Sandbox.new(), pick(ENTRIES), invent()
    secret = entry.url and "postgres://ann:" .. secret .. "@db/x" or secret
    box.env.DB_PASSWORD, box.env.SOURCE_URL = entry.shell and secret, entry.url and not entry.written and secret or nil
    local written = json.encode(secret):gsub("{", "\\x7b") -- or it might open a tag of Jinja's
    local query = pick(QUERIES):gsub("@V", "@" .. (entry.name or "pw"))
    box:write(projects.single("pub", "variables:\n  " .. entry[1]:format(written) .. "\n"))
    box:write({
      ["models/m.sql"] = projects.model("s.m", query, pick({ "kind FULL", "kind VIEW" })),
      ["models/reader.sql"] = projects.model("s.reader", "SELECT CAST(COLUMNS(*) AS INT) FROM s.m"),
    })
    assert.is_table(box:json("routes").routes[2])
    local found = everything(box)
    for _, run in ipairs(runs) do
      for at = 1, #run - 3 do
        for place, text in tables.sorted(found) do
          local leak = text:upper():find(run:sub(at, at + 3), 1, true)
          assert(not leak, leak and ("VLROUTE_SEED=%d: %s holds %s"):format(seed, place, text:sub(leak, leak + 40)))
        end
      end
    end
  end

  it("through quoting, filters, URLs and the engine's shortened errors #slow", function()
    local first = tonumber(os.getenv("VLROUTE_SEED")) or 1
    for seed = first, first - 1 + (tonumber(os.getenv("VLROUTE_SECRETS")) or 12) do
      plant(seed)
    end
  end)
end)

Database.describe("no password of PostgreSQL's reaches them, nor the shared store,", function()
  local box, db = Sandbox.each(), Database.each()

  local function try(changes)
    local connection = db:connection(changes)
    box:write({
      ["config.yaml"] = ("gateways: {g: {connection: %s}}\nstate: {connection: %s}"):format(connection, connection),
      ["models/m.sql"] = "MODEL (name s.m, kind FULL);\nSELECT 1 AS a",
    })
    return everything(box)
  end

  it("when it is right", function()
    local found = try()
    found.server =
      db:column("SELECT string_agg(r::text || h::text, '') FROM vlroute_state.records r, vlroute_state.head h")[1]
    found.marks = db:column("SELECT obj_description('s.m'::regclass)")[1]
    expect_none(found, Database.PASSWORD)
  end)

  it("when the server's refusal quotes it", function()
    local found = try({ sslmode = Database.PASSWORD })
    assert.matches('invalid sslmode value: "***"', found["show as text"], 1, true)
    expect_none(found, Database.PASSWORD)
  end)
end)
