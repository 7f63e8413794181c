local Mesh = require("spec.support.sqlmesh")
local Sandbox = require("spec.support.sandbox")
local tables = require("vlroute.base.tables")

describe("routes from SQLMesh's state", function()
  local box = Sandbox.each()
  local PROD = { { "db.s.m" } }

  before_each(function()
    Mesh.project(box)
  end)

  local function route_of(environment, model, fields)
    Mesh.new():plan(environment, { model }, fields):export(box)
    return box:json("routes " .. environment).routes[1]
  end

  describe("names the table", function()
    local cases = {
      { "db.sqlmesh__s.s__m__7", { "db.s.m" } },
      { "db.sqlmesh__s.m__7", { "db.s.m", table_naming_convention = "table_only" } },
      { "db.store.s__m__7", { "db.s.m", physical_schema = "store" } },
      { "db.sqlmesh__s.s__a_b__t____7", { '"db"."s"."a.b été!"' } },
      { "db.s.m", { "db.s.m", virtual_environment_mode = "dev_only" } },
      -- printf %s 'db."My-Store".s__m__7' | md5sum
      {
        "db.My-Store.sqlmesh_md5__e34bd4ba5e731c932b22bb3021688483",
        { "db.s.m", table_naming_convention = "hash_md5", physical_schema = "My-Store" },
      },
    }
    for _, case in ipairs(cases) do
      it(case[1], function()
        assert.equal(case[1], Sandbox.name(route_of("prod", tables.merge(case[2], { version = "7" })).table))
      end)
    end
  end)

  it("lists only models that have a view", function()
    local models = {
      { "db.s.m", kind_name = "INCREMENTAL_BY_TIME_RANGE" },
      { "db.s.outside", kind_name = "EXTERNAL" },
      { "db.s.inline", kind_name = "EMBEDDED" },
      { "an_audit", node_type = "audit" },
    }
    Mesh.new():plan("prod", models):export(box)
    local result = box:json("routes")
    assert.same({ ["db.s.m"] = "pub.s.m" }, Sandbox.routes(result))
    assert.same({ "INCREMENTAL_BY_TIME_RANGE", "a" }, { result.routes[1].kind, result.routes[1].project })
  end)

  it("lists in a development environment what is promoted: all without a list, none with an empty one", function()
    local models = { { "db.s.m", version = "2" }, { "db.s.same", hidden = true } }
    local mesh = Mesh.new():plan("dev", models):plan("all", models, { promoted_snapshot_ids = false })
    mesh:plan("none", models, { promoted_snapshot_ids = tables.list() }):export(box)
    assert.same({ ["db.s.m"] = "pub.s__dev.m" }, Sandbox.routes(box:json("routes dev")))
    assert.equal(2, #box:json("routes all").routes)
    assert.same({}, box:json("routes none").routes)
  end)

  it("takes the catalog from the stored name, and the gateway from the model, else its project", function()
    box:write({
      ["vlroute.yaml"] = [[
gateways:
  second: {virtual_layer_catalog: pub2, connection: {type: duckdb, database: two.duckdb}}
  third: {virtual_layer_catalog: pub3, connection: {type: duckdb, database: three.duckdb}}
model_defaults: {gateway: second}
tables: {owner: sqlmesh, export: state.json}]],
    })
    Mesh.new():plan("prod", { { "db.s.m" }, { "db.s.n", model_gateway = "third" } }):export(box)
    assert.same({ ["db.s.m"] = "pub2.s.m", ["db.s.n"] = "pub3.s.n" }, Sandbox.routes(box:json("routes")))
    Mesh.new():plan("prod", { { "db.s.m", model_gateway = "gone" } }):export(box)
    box:fails("routes", 'no gateway "gone"')
  end)

  it("lets the environment's stored naming beat the config", function()
    box:edit("config.yaml", "gateways", "environment_catalog_mapping: {'.*': elsewhere}\ngateways")
    local function view(fields)
      return Sandbox.name(route_of("dev", { "db.s.m" }, fields).view)
    end
    assert.equal("pub.s__dev.m", view({}))
    assert.equal("pub.s.m__dev", view({ suffix_target = "table" }))
    assert.equal("pub__dev.s.m", view({ suffix_target = "catalog" }))
    assert.equal("scratch.s__dev.m", view({ catalog_name_override = "Scratch" }))
    assert.equal("Scratch.s__dev.m", view({ catalog_name_override = "Scratch", normalize_name = false }))
  end)

  it("folds a suffix as Snowflake does, so that without a route there is nothing to publish", function()
    box:write({
      ["config.yaml"] = "project: a\ngateways: {main: {connection: {type: snowflake, database: db}}}",
      ["vlroute.yaml"] = "tables: {owner: sqlmesh, export: state.json}",
    })
    assert.equal("DB.S__DEV.M", Sandbox.name(route_of("dev", { "DB.S.M" }).view))
    assert.equal("DB.S.M", Sandbox.name(route_of("prod", { "DB.S.M" }).view))
    assert.same({}, box:json("plan").actions)
  end)

  -- The names, and the dialects in the state, are those that SQLMesh 0.231.1 leaves on DuckDB.
  it("folds a suffix by the project's normalization_strategy, even for a model with its own dialect", function()
    local dialect = "duckdb,normalization_strategy=uppercase"
    box:write({
      ["config.yaml"] = ("project: a\nmodel_defaults: {dialect: %q}\n"):format(dialect)
        .. "gateways: {main: {connection: {type: duckdb, database: db.duckdb}}}",
      ["vlroute.yaml"] = "gateways: {main: {virtual_layer_catalog: pub}}\ntables: {owner: sqlmesh, export: state.json}",
    })
    for _, case in ipairs({
      { "DB.S.M", dialect, "schema", '"S__DEV"."M"' },
      { "DB.S.M", "duckdb", "schema", '"S__DEV"."M"' },
      { "db.s.m", "postgres", "table", '"s"."m__DEV"' },
    }) do
      local view = route_of("dev", { case[1], node = { dialect = case[2] } }, { suffix_target = case[3] }).view
      assert.equal(case[4], ('"%s"."%s"'):format(view.schema, view.name))
    end
  end)

  it("finds SQLMesh's own view under that strategy, so that without a route there is nothing to publish", function()
    box:write({
      ["config.yaml"] = "project: a\nmodel_defaults: {dialect: 'snowflake,normalization_strategy=lowercase'}\n"
        .. "gateways: {main: {connection: {type: snowflake, database: db}}}",
      ["vlroute.yaml"] = "tables: {owner: sqlmesh, export: state.json}",
    })
    for _, dialect in ipairs({ "snowflake,normalization_strategy=lowercase", "snowflake", "duckdb" }) do
      assert.equal("db.s__dev.m", Sandbox.name(route_of("dev", { "db.s.m", node = { dialect = dialect } }).view))
      assert.same({}, box:json("plan dev").actions, dialect)
    end
  end)

  it("gives policies a model's tags, owner and parents", function()
    box:write({
      ["policies/precedence.lua"] = [[return { published_catalog = function(model)
        return model.tags.pii and model.owner .. "_restricted" or nil end }]],
      ["policies/checks.lua"] = [[return { check = function(route)
        return route.reads[1] and { "reads " .. route.reads[1].name } end }]],
    })
    local model = { "db.s.m", node = { tags = { "pii" }, owner = "hr" }, reads = { "db.raw.people" } }
    assert.equal("hr_restricted.s.m", Sandbox.name(route_of("prod", model).view))
    box:fails("check", "reads people")
  end)

  describe("in a development environment chooses", function()
    local MAIN, PREVIEW = "s__m__2", "s__m__92__dev"
    local forward = { "db.s.parent", forward_only = true }
    local cases = {
      { MAIN, "a breaking change", {} },
      { PREVIEW, "a forward-only change", { forward_only = true } },
      { MAIN, "a forward-only change that prod runs", { forward_only = true, live = true } },
      { PREVIEW, "a forward-only model", { node = { kind = { forward_only = true } } } },
      { MAIN, "its metadata", { node = { kind = { forward_only = true } }, change_category = 6 } },
      { PREVIEW, "an auto-restated model", { node = { kind = { auto_restatement_cron = "@weekly" } } } },
      { PREVIEW, "a plan that starts late", { node = { start = "2023-01-01" } } },
      { MAIN, "a late plan of a filled table", { node = { start = "2023-01-01" }, filled = true } },
      { MAIN, "a table below a non-breaking change", { change_category = 5, filled = true } },
      { PREVIEW, "a view below a non-breaking change", { change_category = 5, filled = true, kind_name = "VIEW" } },
      { PREVIEW, "the child of a preview", { reads = { "db.s.parent" } } },
      { PREVIEW, "dev_only mode", { virtual_environment_mode = "dev_only" } },
    }
    for _, case in ipairs(cases) do
      it(("%s for %s, from an export and from the tables"):format(case[1], case[2]), function()
        local mesh = Mesh.new():plan("dev", { tables.merge({ "db.s.m", version = "2" }, case[3]), forward })
        mesh:export(box):store(box)
        assert.equal(case[1], box:json("explain s.m dev").table.name)
        Mesh.project(box, "owner: sqlmesh")
        assert.equal(case[1], box:json("explain s.m dev").table.name)
      end)
    end
  end)

  describe("with several projects", function()
    local BOTH = { { "db.s.m" }, { "db.s.n", node = { project = "b" } } }

    it("gives each model once, to its own project, and leaves the others' out", function()
      Mesh.project(box, "", "a", "a")
      Mesh.project(box, "", "b", "b")
      Mesh.new():plan("prod", BOTH):export(box)
      local projects = tables.map(box:json("routes -p b -p a --sqlmesh-export state.json").routes, function(route)
        return route.project .. " " .. route.model.name
      end)
      table.sort(projects)
      assert.same({ "a m", "b n" }, projects)
      assert.same({ ["db.s.n"] = "pub.s.n" }, Sandbox.routes(box:json("routes -p b --sqlmesh-export state.json")))
    end)

    it("gives the models of unnamed projects to the first, and says so", function()
      Mesh.project(box, "", "a", "")
      Mesh.project(box, "", "b", "")
      Mesh.new():plan("prod", { { "db.s.m", node = { project = "" } } }):export(box)
      local command = "routes -p a -p b --sqlmesh-export state.json"
      assert.equal(1, #box:json(command).routes)
      assert.matches("does not tell b from a", box:ok(command).err)
    end)

    it("needs no name for the state's only project, but does to choose among several", function()
      Mesh.project(box, nil, ".", "")
      Mesh.new():plan("prod", PROD):export(box)
      assert.equal(1, #box:json("routes").routes)
      Mesh.new():plan("prod", BOTH):export(box)
      box:fails("routes", 'its projects are "a" and "b"', "`project:`")
    end)

    it("takes nothing of another project's for one that SQLMesh has not planned", function()
      Mesh.project(box, nil, ".", "c")
      Mesh.new():plan("prod", PROD):export(box)
      assert.same({}, box:json("routes").routes)
      assert.matches("no model of project c", box:ok("routes").err)
    end)
  end)

  describe("refuses", function()
    it("an unfinalized environment, and only that one", function()
      Mesh.new():plan("prod", PROD, { finalized_ts = false }):plan("dev", PROD):export(box)
      box:fails("routes", "state.json", "prod is not finalized")
      assert.equal(1, #box:json("routes dev").routes)
    end)

    it("an export without the environment", function()
      Mesh.new():plan("prod", PROD):export(box)
      box:fails("routes dev", "no environment dev; it has prod", "vlroute invalidate dev")
    end)

    it("an older schema", function()
      local mesh = Mesh.new():plan("prod", PROD)
      mesh.schema_version = 99
      mesh:export(box)
      box:fails("routes", "sqlmesh migrate")
    end)

    it("a missing file, and one that is no export", function()
      box:fails("routes", "no such export", "sqlmesh state export -o state.json")
      for _, text in ipairs({ "[]", "{}", "3", "null", '{"metadata": 1}' }) do
        box:write({ ["state.json"] = text }):fails("routes", "no export of SQLMesh's state")
      end
      box:write({ ["state.json"] = '{"metadata":\n {' }):fails("routes", "state.json:2", "not valid JSON")
    end)

    local damages = {
      { '"importable":true', '"importable":false', "--local" },
      { '"file_version":1', '"file_version":2', "file_version" },
      { '"physical_schema":"sqlmesh__s"', '"physical_schema":4', "snapshots[0].physical_schema" },
      { '"parents":[]', '"parents":{}', "snapshots[0].parents" },
      { '"project":"a"', '"project":["a"]', "snapshot.node.project" },
      { '"data_hash":"1"', '"data_hash":"2"', "whose snapshot is missing" },
      { '"suffix_target":"schema"', '"suffix_target":"cloud"', "no suffix target" },
      { '"kind_name"', '"table_naming_convention":"sha1","kind_name"', "no naming convention" },
    }
    for _, damage in ipairs(damages) do
      it("an export with " .. damage[2], function()
        Mesh.new():plan("prod", PROD):export(box)
        box:edit("state.json", damage[1], damage[2]):fails("routes", "state.json", damage[3])
      end)
    end
  end)
end)
