local Database = require("spec.support.postgres")
local Sandbox = require("spec.support.sandbox")
local Site = require("spec.engines.site")
local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")

local MODEL = "MODEL (name crm.people, kind FULL);\nSELECT 1 AS id"

-- The bundled engine, but for what $MISHAP says is to happen at its $AT'th run of steps.
local UNLUCKY = [[
local bundled, runs = require("vlroute.engines.TYPE"), 0
return { run = function(self, steps, proceed)
  runs = runs + 1
  local mishap = runs == tonumber(self.env.AT) and self.env.MISHAP
  io.stderr:write("run ", runs, ": ", table.concat(steps[1].statements, "; "):gsub("\n", " "), "\n")
  if mishap == "interrupt" then
    io.popen("kill -INT " .. require("vlroute.native.system").process()):close()
  elseif mishap == "intruder" then
    self:query(("CREATE TABLE %s.theirs AS SELECT 7 AS n"):format(self:name({ catalog = steps[1].object.catalog, schema = steps[1].object.schema })))
  end
  bundled.run(self, steps, proceed)
  if mishap == "lost answer" then
    steps[1].done, steps[1].error = nil, "no answer"
  elseif mishap == "crash" then
    error("a fault in code")
  end
end }]]

-- Gives the steps that did not go well as lines, all of them by name, and the run's result.
local function doctor(box, env)
  local result = box:run("doctor --write --yes --format json", env)
  local lines, steps = {}, {}
  for _, check in ipairs(assert(json.decode(result.out), result.err).checks) do
    if check.subject == "write" then
      steps[check.step or ""] = check
      local is_notable = check.status == "error" or check.status == "warning"
      lines[#lines + 1] = is_notable and check.status .. " " .. (check.step or check.detail) or nil
    end
  end
  return lines, steps, result
end

local function configure(box, connection, gateway, dialect)
  gateway = tables.merge({ connection = connection }, gateway)
  local config = { gateways = { main = gateway }, gateway_managed_virtual_layer = true }
  config.model_defaults = { dialect = dialect or connection.type, gateway = "main" }
  box:write({ ["vlroute.yaml"] = json.encode(config) })
end

-- A dbt project, whose one table is private.people. A policy gives its view a schema of its own.
local function write_dbt(box, connection)
  local target = tables.merge(connection, { schema = "private" })
  if target.type == "duckdb" then
    target = { type = "duckdb", path = connection.database, schema = "private" }
  end
  target.host = target.host or target.server_hostname
  box:write({
    ["dbt_project.yml"] = "{name: shop, profile: shop}",
    ["profiles.yml"] = json.encode({ shop = { target = "prod", outputs = { prod = target } } }),
    ["models/people.sql"] = "SELECT 1 AS id",
    ["policies/publishing.lua"] = "return { views = function() return { { schema = 'shown' } } end }",
  })
end

Site.on_every_engine("doctor --write", function(site)
  local box, type, has_grants = site.box, nil, site.harness.principals ~= nil

  -- All that the warehouse holds. A stand-in also tells each grant, on catalogs too.
  local function everything()
    return { site:contents(), site.server and site.server:order("catalogs") }
  end

  before_each(function()
    type = site:connection("a_physical").type
    configure(box, site:connection("a_physical"), {
      virtual_layer_catalog = site:catalog("a_published"),
      publish = has_grants and { grants = { select = site:principals() } } or nil,
    })
    box:write({ ["engines/" .. type .. ".lua"] = UNLUCKY:gsub("TYPE", type) })
  end)

  it("does all that an apply would, and leaves the warehouse as it was", function()
    box:write({ ["models/people.sql"] = MODEL })
    local before = everything()
    local lines, steps, result = doctor(box)
    assert.same({ {}, 0 }, { lines, result.status }, result.err)
    for step in pairs(tables.words("schema table source view comment republish list read drop")) do
      assert.equal("ok", steps[step].status)
    end
    assert.equal(has_grants and "ok" or "skipped", steps.grant.status)
    assert.equal(has_grants, steps.list.detail:find("and its grants") ~= nil)
    assert.same(before, everything())
    assert.is_false(box:exists(".vlroute/state"))
  end)

  it("makes nothing beside dbt's tables, and shows nobody any of their rows or columns", function()
    local source = site:find("a_physical.private.people")
    local schema = site:object("a_physical", source.schema)
    site:run(schema, site:engine():create_schema(schema))
    site:build(source, "SELECT 'ann@example.com' AS email")
    write_dbt(box, site:connection("a_physical"))
    local before = everything()
    local lines, steps, result = doctor(box)
    assert.same({ {}, 0 }, { lines, result.status }, result.err)
    assert.is_nil(steps.table)
    assert.matches("private.people, with none of its data", steps.view.detail:lower(), 1, true)
    for statements in result.err:lower():gmatch("run %d+: ([^\n]*)") do
      assert.matches("vlroute_doctor_", statements)
      assert.not_matches("email", statements)
      assert.equal(statements:find("private") ~= nil, statements:find("where (1 = 0)", 1, true) ~= nil)
    end
    assert.same(before, everything())
  end)

  it("leaves nothing after Ctrl-C, which cancels no statement that is under way", function()
    box:write({ ["models/people.sql"] = MODEL })
    local before = everything()
    local lines, steps, result = doctor(box, { MISHAP = "interrupt", AT = "4" })
    assert.same({ { "error interrupted" }, 1 }, { lines, result.status })
    assert.same({ "ok", "ok" }, { steps.view.status, steps.drop.status, steps.comment })
    assert.same(before, everything())
  end)

  if site.harness.title:find("Snowflake") then
    it("drops the database that it made for a development environment", function()
      box:write({ ["models/people.sql"] = MODEL, ["config.yaml"] = "environment_suffix_target: catalog" })
      local before = everything()
      assert.matches("made A_PUBLISHED__DEV, for now", box:ok("doctor dev --write --yes").out)
      assert.same(before, everything())
    end)
  end

  if not site.harness.server and has_grants then
    it("names the privilege when the service refuses a schema", function()
      box:write({ ["models/people.sql"] = MODEL })
      local refusals = {
        bigquery = {
          status = 403,
          body = { error = { message = "Access Denied", errors = { { reason = "accessDenied" } } } },
        },
        databricks = {
          status = 200,
          body = { statement_id = "1", status = { state = "FAILED", error = { message = "PERMISSION_DENIED" } } },
        },
        snowflake = { status = 422, body = { code = "003001", message = "Insufficient privileges to operate" } },
      }
      site.server:order("inject", tables.merge(refusals[type], { on = "CREATE SCHEMA", times = 9 }))
      local lines, steps = doctor(box)
      assert.same({ "error schema", "error schema" }, lines)
      assert.matches(type == "bigquery" and "datasets.create" or "CREATE SCHEMA", steps.schema.privilege)
    end)
  end
end, { prefers_grants = true })

describe("doctor --write on DuckDB", function()
  local box = Sandbox.each()

  local function files()
    return box:shell("find . -not -path './.vlroute*' | sort").out
  end

  local function schemas()
    return box:column("SELECT schema_name FROM duckdb_schemas() WHERE schema_name LIKE 'vlroute_doctor%'")
  end

  before_each(function()
    configure(box, { type = "duckdb", database = "data/files/w.duckdb" }, { virtual_layer_catalog = "pub" })
    box:write({ ["models/people.sql"] = MODEL, ["engines/duckdb.lua"] = UNLUCKY:gsub("TYPE", "duckdb") })
  end)

  it("needs --yes away from a terminal, and tells a script the schemas before it makes any", function()
    local before = files()
    box:fails("doctor --write", "pass --yes")
    assert.equal(before, files())
    box:write({
      ["ask.lua"] = [[require("vlroute").doctor({ write = true, confirm = function(due)
        for _, one in ipairs(due.scratch) do print(one.gateway, one.catalog, one.schema) end
      end })]],
    })
    local result = box:run("run ask.lua")
    assert.matches("^main\tw\tvlroute_doctor_%x+_1\nmain\tpub\tvlroute_doctor_%x+_2\n$", result.out)
    assert.matches("cancelled", result.err)
    assert.is_false(box:exists("data"))
  end)

  for mishap, expected in pairs({ interrupt = "interrupted", ["lost answer"] = "no answer", crash = "a fault in code" }) do
    it("removes even the files and folders that it made, after this at any point: " .. mishap, function()
      local before = files()
      local runs = tonumber(box:ok("doctor --write --yes").err:match(".*run (%d+):"))
      assert.equal(10, runs)
      for at = 1, mishap == "interrupt" and runs or runs - 4 do -- the last four are the drops
        local result = box:run("doctor --write --yes", { MISHAP = mishap, AT = tostring(at) })
        assert.same({ 1, before }, { result.status, files() })
        assert.matches(expected, result.err)
      end
    end)
  end

  it("drops nothing that another has put in its schema, and a later run only tells of that", function()
    box:edit("vlroute.yaml", "data/files/", ""):ok("apply --yes")
    local lines, _, result = doctor(box, { MISHAP = "intruder", AT = "5" })
    assert.same({ "error drop" }, lines)
    assert.matches("is left behind.*DROP SCHEMA IF EXISTS", result.err)
    local left = schemas()
    assert.same({ "7" }, box:column(("SELECT n FROM pub.%s.theirs"):format(left[1])))
    assert.same({ { "warning schema" }, left }, { (doctor(box)), schemas() })
    assert.same({}, box:json("drift").drift)
  end)

  it("names a catalog that is attached read-only", function()
    box:sql("SELECT 1", "pub.duckdb")
    local catalogs = { pub = { type = "duckdb", path = "pub.duckdb", read_only = true } }
    configure(box, { type = "duckdb", database = "w.duckdb", catalogs = catalogs }, { virtual_layer_catalog = "pub" })
    local lines, steps = doctor(box)
    assert.same({ { "error schema" }, "skipped" }, { lines, steps.view.status })
    assert.matches("write the file pub.duckdb", steps.schema.privilege)
  end)

  it("tries a gateway's own catalogs before there is a model, and none if the models cannot be loaded", function()
    local lines, steps = doctor(box:write({ ["models/people.sql"] = false }))
    assert.same({ {}, "w", "pub" }, { lines, steps.table.catalog, steps.republish.catalog })
    local _, after, result = doctor(box:write({ ["models/people.sql"] = "MODEL (" }))
    assert.same({ { "" }, "skipped", 1 }, { tables.keys(after), after[""].status, result.status })
  end)

  it("writes through no gateway that an apply would not", function()
    box:write({ ["config.yaml"] = "gateways: {other: {connection: {type: duckdb, database: other.duckdb}}}" })
    assert.matches("skipped +other +write +an apply", box:ok("doctor --write --yes --gateway main").out)
  end)

  it("builds through a model's gateway, and publishes through the one that an apply would", function()
    box:write({
      ["config.yaml"] = "gateways: {other: {connection: {type: duckdb, database: other.duckdb}}}",
      ["models/people.sql"] = MODEL:gsub("FULL", "FULL, gateway other"),
    })
    box:edit("vlroute.yaml", '"gateway_managed_virtual_layer":true', '"default_gateway":"main"')
    local before = files()
    local lines, steps = doctor(box)
    assert.same({ {}, "other", "main", before }, { lines, steps.table.gateway, steps.read.gateway, files() })
  end)

  it("warns if dbt has not built its tables yet, and tries the rest", function()
    box:sql("SELECT 1", "w.duckdb")
    write_dbt(box:edit("vlroute.yaml", "data/files/", ""), { type = "duckdb", database = "w.duckdb" })
    local lines, steps, result = doctor(box)
    assert.same({ { "warning source", "warning view" }, "ok", 0 }, { lines, steps.read.status, result.status })
    assert.is_false(box:exists("pub.duckdb"))
  end)
end)

Database.describe("doctor --write on PostgreSQL", function()
  local box, db = Sandbox.each(), Database.each()
  local deployer

  local function scratch_schemas()
    return db:column("SELECT nspname FROM pg_namespace WHERE nspname LIKE 'vlroute_doctor%'")
  end

  local function give_readers(reader)
    configure(box, db:settings({ user = deployer }), { publish = { grants = { select = { reader } } } })
  end

  before_each(function()
    deployer = db:role("deployer")
    db:sql("CREATE SCHEMA private; CREATE TABLE private.people AS SELECT 1 AS id")
    write_dbt(box, db:settings())
    give_readers(db:role("reader"))
  end)

  it("names each privilege that is missing, and with just those an apply works", function()
    local lines, steps, result = doctor(box)
    assert.same({ { "error source", "error schema" }, 1 }, { lines, result.status })
    assert.equal(("SELECT on %s.private.people, and USAGE on its schema"):format(db.name), steps.source.privilege)
    assert.equal("CREATE on the database " .. db.name, steps.schema.privilege)
    assert.matches("permission denied for database.*help: the connection needs CREATE", result.err)
    assert.is_nil((result.out .. result.err):find(Database.PASSWORD, 1, true))

    db:sql(
      ("GRANT CREATE ON DATABASE %s TO %s; GRANT USAGE ON SCHEMA private TO %s"):format(db.name, deployer, deployer)
    )
    assert.same({ "error source", "warning view" }, (doctor(box)))
    box:ok("apply --yes") -- which cannot tell
    local reader = db:session({ user = db.name .. "_reader" })
    assert.matches("permission denied", select(2, reader:try("SELECT * FROM shown.people")).message)
    db:sql("GRANT SELECT ON private.people TO " .. deployer)
    box:ok("doctor --write --yes")
    assert.same({ {}, {} }, { (doctor(box)), scratch_schemas() })
    assert.same({ { "1" } }, reader:query("SELECT * FROM shown.people"))

    db:sql(("REVOKE CREATE ON DATABASE %s FROM %s"):format(db.name, deployer))
    box:fails("doctor --write --yes", "an apply would make no schema here today")
    box:ok("apply --yes --republish")
    db:sql("ALTER SCHEMA shown OWNER TO vlroute; GRANT USAGE, CREATE ON SCHEMA shown TO " .. deployer)
    box:ok("apply --yes --republish")
  end)

  it("tells of a reader that does not exist, and blames no privilege", function()
    db:sql(("GRANT CREATE ON DATABASE %s TO %s; GRANT pg_read_all_data TO %s"):format(db.name, deployer, deployer))
    give_readers("analyts")
    local lines, steps = doctor(box)
    assert.same({ { "error grant" }, "ok", {} }, { lines, steps.read.status, scratch_schemas(), steps.grant.privilege })
    assert.matches('"analyts" does not exist', steps.grant.detail)
  end)
end)

describe("doctor --write on Trino #trino #slow", function()
  local site = Site.each(require("spec.engines.harnesses.trino").with_grants)
  if not site then
    return
  end

  it("names what a user without rights lacks", function()
    local source, schema = site:find("a_physical.private.people"), site:object("a_physical", "private")
    site:run(schema, site:engine():create_schema(schema))
    site:build(source, "SELECT 1 AS id")
    write_dbt(site.box, site:connection("a_physical"))
    local _, connection = site.harness.reader(site, "deployer")
    configure(site.box, connection, { virtual_layer_catalog = site:catalog("a_published") })
    local lines, steps = doctor(site.box)
    assert.same({ "error source", "error schema" }, lines)
    assert.equal("SELECT on guarded_private.private.people, with the grant option", steps.source.privilege)
    assert.matches("create schemas in guarded_published", steps.schema.privilege)
  end)
end)
