-- SQLMesh's state tables on the cloud engines. Their stand-ins keep each engine's rules for names and literals.
local Mesh = require("spec.support.sqlmesh")
local Sandbox = require("spec.support.sandbox")
local Site = require("spec.engines.site")
local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")

local TYPES = { TEXT = "STRING", INT = "BIGINT", BIGINT = "BIGINT", BOOLEAN = "BOOLEAN" }

-- Writes the state as SQLMesh does, with every name quoted. The rows come from a DuckDB file.
local function store(site, mesh, role, schema)
  local engine, box = site:engine(), site.box
  mesh:store(box, "scratch.sqlmesh")
  local container = site:object(role, schema)
  local statements = {}
  for name, declared in mesh:state_sql("s"):gmatch("CREATE TABLE s%.([%w_]+) (%b())") do
    local types, target = {}, engine:name(site:object(role, schema, name))
    local columns = declared:gsub("([%l_]+) (%u+)", function(column, type)
      table.insert(types, type)
      return engine:quote(column) .. " " .. TYPES[type]
    end)
    local rows = tables.map(box:sql("SELECT * FROM scratch.sqlmesh." .. name), function(row)
      for i, value in ipairs(row) do
        row[i] = not value and "NULL" or types[i] == "TEXT" and engine:literal(value) or value
      end
      return "(" .. table.concat(row, ", ") .. ")"
    end)
    table.insert(statements, ("CREATE OR REPLACE TABLE %s %s"):format(target, columns))
    table.insert(statements, ("INSERT INTO %s VALUES %s"):format(target, table.concat(rows, ", ")))
  end
  site:run(container, tables.join({ "CREATE SCHEMA IF NOT EXISTS " .. engine:name(container) }, statements))
end

for _, type in ipairs({ "databricks", "snowflake", "bigquery" }) do
  local harness = require("spec.engines.harnesses." .. type)

  describe("SQLMesh's state tables on " .. harness.title, function()
    local site = Site.each(harness)
    if not site then
      return
    end
    local box = site.box

    local function configure(settings)
      local gateway = { connection = site:connection("a_physical"), virtual_layer_catalog = "a_published" }
      box.env.VLROUTE_NOW = Mesh.NOW
      box:write({
        ["config.yaml"] = json.encode({
          project = "a",
          gateways = { main = tables.merge(gateway, settings) },
          model_defaults = { dialect = type },
        }),
        ["vlroute.yaml"] = "tables: {owner: sqlmesh}",
      })
    end

    local function folded(path)
      return (path:gsub("[^.]+", function(part)
        return site:fold(part)
      end))
    end

    local function model(name, fields)
      return tables.merge({ folded("a_physical.s." .. name) }, fields)
    end

    it("give the routes that an export gives, and are only read", function()
      configure()
      local odd = model("n", { node = { description = 'it\'s a "quoted" \\ text,\nin two lines' } })
      local mesh = Mesh.new():plan("prod", { model("m"), odd })
      mesh:plan("dev", { model("m", { version = "2", forward_only = true }), tables.merge(odd, { hidden = true }) })
      store(site, mesh:export(box), "a_physical", "sqlmesh")
      local function writes()
        return site.server:count("executed", "") - site.server:count("executed", "^SELECT")
      end
      local before = writes()
      for environment, count in pairs({ prod = 2, dev = 1 }) do
        local routes = box:json("routes " .. environment).routes
        assert.equal(count, #routes)
        assert.same(box:json("routes --sqlmesh-export state.json " .. environment).routes, routes)
      end
      assert.equal(before, writes())
    end)

    it("are read in batches", function()
      configure()
      local many = {}
      for i = 1, 201 do
        many[i] = model("m" .. i, { version = tostring(i) })
      end
      store(site, Mesh.new():plan("prod", many), "a_physical", "sqlmesh")
      assert.equal(201, #box:json("routes").routes)
      assert.equal(2, site.server:count("executed", "^SELECT.*_snapshots.* IN %("))
    end)

    it("are found by state_connection and state_schema, and reported missing elsewhere", function()
      store(site, Mesh.new():plan("prod", { model("m") }), "spare", "books")
      configure({ state_connection = site:connection("spare") })
      local err = box:fails("routes", "state was not found", "catalog spare, schema sqlmesh")
      assert.is_nil(err:find(require("spec.support.cloud").TOKEN, 1, true))
      configure({ state_connection = site:connection("spare"), state_schema = "books" })
      assert.equal(1, #box:json("routes").routes)
    end)

    it("tell the janitor which environment has gone", function()
      configure()
      local mesh = Mesh.new():plan("prod", { model("m") }):plan("pr", { model("m", { version = "2" }) })
      store(site, mesh, "a_physical", "sqlmesh")
      local engine, own = site:engine(), site:find("a_physical.s__pr.m")
      site:run(own, {
        "CREATE SCHEMA " .. engine:name(site:object("a_physical", own.schema)),
        ("CREATE VIEW %s AS SELECT 1 AS x"):format(engine:name(own)),
      })
      box:ok("apply pr --yes")
      assert.same({}, box:json("janitor --yes").actions)
      mesh.environments.pr = nil
      store(site, mesh, "a_physical", "sqlmesh")
      local view = folded("a_published.s__pr.m")
      assert.same({ "demote " .. view, "remove_environment pr" }, Sandbox.actions(box:json("janitor pr --yes")))
    end)
  end)
end
