local Sandbox = require("spec.support.sandbox")
local projects = require("spec.support.projects")

local model = projects.model

describe("routing", function()
  local box = Sandbox.each()

  local function config(gateways, more)
    box:write({ ["config.yaml"] = ("gateways:\n%s\n%s"):format(gateways, more or "model_defaults: {dialect: duckdb}") })
  end
  local function routes(arguments)
    return Sandbox.routes(box:json("routes " .. (arguments or "")))
  end

  local TWO = [[
  a: {connection: {type: duckdb, database: a_store.duckdb}, virtual_layer_catalog: a_pub}
  b: {connection: {type: duckdb, database: b_store.duckdb}, virtual_layer_catalog: b_pub}]]

  it("takes the model's gateway, then its project's, then the selected one", function()
    config(TWO)
    box:write({ ["models/m.sql"] = model("s.m"), ["models/own.sql"] = model("s.own", nil, "gateway A") })
    assert.same({ ["a_store.s.m"] = "a_pub.s.m", ["a_store.s.own"] = "a_pub.s.own" }, routes())
    assert.same({ ["b_store.s.m"] = "b_pub.s.m", ["a_store.s.own"] = "a_pub.s.own" }, routes("--gateway b"))
    config(TWO, "model_defaults: {dialect: duckdb, gateway: b}")
    assert.same({ ["b_store.s.m"] = "b_pub.s.m", ["a_store.s.own"] = "a_pub.s.own" }, routes("--gateway a"))
  end)

  for target, view in pairs({ schema = "pub.s__pr_1.m", table = "pub.s.m__pr_1", catalog = "pub__pr_1.s.m" }) do
    it("puts an environment's sanitised name on the " .. target, function()
      box:write(projects.single("pub", "environment_suffix_target: " .. target))
      assert.same({ ["store.s.m"] = view }, routes("PR-1"))
      assert.same({ ["store.s.m"] = "pub.s.m" }, routes())
    end)
  end

  it("lets the first matching mapping beat the route", function()
    box:write(projects.single("pub", "environment_catalog_mapping: {'qa|pr_\\d+$': one, p: two}"))
    assert.same({ ["store.s.m"] = "one.s__pr_7.m" }, routes("pr_7"))
    assert.same({ ["store.s.m"] = "two.s.m" }, routes())
    assert.same({ ["store.s.m"] = "pub.s__my_qa.m" }, routes("my_qa"))
  end)

  it("gives embedded and external models no view, and leaves disabled ones out", function()
    box:write(projects.single("pub")):write({
      ["models/e.sql"] = model("s.e", nil, "kind EMBEDDED"),
      ["models/off.sql"] = model("s.off", nil, "enabled false"),
      ["external_models.yaml"] = "- name: raw.x",
    })
    assert.same({ ["store.s.m"] = "pub.s.m", ["store.s.e"] = false, ["store.raw.x"] = false }, routes())
  end)

  it("gives model_defaults.kind to Python models only, as SQLMesh does", function()
    box:write(projects.single(nil, "  kind: EMBEDDED\n")):write({
      ["models/m.sql"] = "MODEL (name s.m); SELECT 1",
      ["models/p.py"] = '@model("s.p")\ndef execute(): pass\n',
    })
    assert.same({ ["store.s.m"] = "store.s.m", ["store.s.p"] = false }, routes())
  end)

  it("refuses a route on a model, and a slip in a property that decides one", function()
    box:write(projects.single()):write({ ["models/m.sql"] = model("s.m", nil, "virtual_layer_catalog pub") })
    box:fails("routes", "models/m.sql:3", "set it on a gateway")
    box:write({ ["models/m.sql"] = model("s.m", nil, "gatway main") }):fails("routes", "did you mean gateway?")
  end)

  it("names the way out of a computed name, gateway or blueprint list", function()
    box:write(projects.single())
    for _, block in ipairs({ "name @pick()", "name s.m, gateway @IF(x, a, b)", "name s.@{x}, blueprints @list()" }) do
      box:write({ ["models/m.sql"] = ("MODEL (%s); SELECT 1"):format(block) })
      box:fails("routes", "models/m.sql:1", "computed", "tables.owner")
    end
  end)

  it("routes a model whose query it cannot read, and says so only when asked to build it", function()
    box:write(projects.single("pub")):write({ ["models/m.sql"] = model("s.m", "SELECT 'open") })
    assert.same({ ["store.s.m"] = "pub.s.m" }, routes())
    box:fails("plan", "line 6: a quote is never closed")
  end)

  it("refuses two views of one name", function()
    config((TWO:gsub("b_pub", "A_PUB")))
    box:write({ ["models/a.sql"] = model("s.m"), ["models/b.sql"] = model("s.m", nil, "gateway b") })
    for _, command in ipairs({ "routes", "check", "plan" }) do
      box:fails(command, "a_pub.s.m", "models/a.sql:2", "models/b.sql:2")
    end
  end)

  it("refuses a view that would land on another model's table", function()
    box:write(projects.single())
    local table = box:json("routes").routes[1].table
    box:write({ ["models/squatter.sql"] = model(table.schema .. "." .. table.name) }):fails("routes", "would land on")
  end)

  it("finds a fault in a seed's file in check and plan", function()
    box
      :write(projects.single())
      :write({ ["models/m.sql"] = "MODEL (name s.m, kind SEED (path 'm.csv'));", ["models/m.csv"] = 'a,b\n1,"2\n' })
    box:ok("routes")
    box:fails("check", "models/m.csv:2")
    box:fails("plan", "models/m.csv:2")
  end)

  it("finds a circle of models", function()
    box
      :write(projects.single())
      :write({ ["models/m.sql"] = model("s.m", "FROM s.n"), ["models/n.sql"] = model("s.n", "FROM s.m") })
    box:fails("check", "circle", "models/m.sql", "models/n.sql")
  end)

  it("refuses in check and plan what PostgreSQL cannot serve", function()
    config("  main: {connection: {type: postgres, database: db}, virtual_layer_catalog: other}", "")
    box:write({ ["models/m.sql"] = model("s.m") }):ok("routes")
    box:fails("check", "config.yaml:2", "no views across databases")
    config("  main: {connection: {type: postgres, database: db}}", "")
    box
      :write({ ["models/m.sql"] = model("s." .. ("é"):rep(32)) })
      :fails("plan", "64 bytes, where PostgreSQL allows 63")
  end)

  it("explains each rule with its file and line", function()
    box:write(projects.single("pub"))
    local out = box:ok("explain s.m dev").out
    assert.matches("the first gateway defined %(config.yaml:3%)", out)
    assert.matches("virtual_layer_catalog %(config.yaml:7%)", out)
    assert.matches("pub.s__dev.m", out, 1, true)
  end)

  for _, order in ipairs({ "(g := lake), (g := house)", "(g := house), (g := lake)" }) do
    it("S1: gives no catalog on an engine without them, with blueprints " .. order, function()
      local gateways = "  lake: {connection: {type: trino, catalog: lake}}\n  house: {connection: {type: clickhouse}%s}"
      config(gateways:format(""), "gateway_managed_virtual_layer: true")
      box:write({ ["models/m.sql"] = model("s.m_@{g}", nil, ("gateway @g, blueprints (%s)"):format(order)) })
      assert.same({ ["lake.s.m_lake"] = "lake.s.m_lake", [".s.m_house"] = ".s.m_house" }, routes())
      box:ok("check")
      config(gateways:format(", virtual_layer_catalog: pub"), "gateway_managed_virtual_layer: true")
      box:fails("check", '"house"', "ClickHouse has no catalogs")
    end)
  end

  it("S2: reads a single blueprint with a capital in a variable and a space in a name", function()
    config(TWO)
    box:write({ ["models/m.sql"] = model("s.@{n}", nil, [[gateway @gw, blueprints ((Gw := 'b', n := "x y"))]]) })
    assert.same({ ["b_store.s.x y"] = "b_pub.s.x y" }, routes())
    assert.equal("", box:json("routes").routes[1].project)
  end)

  it("S3: keeps a route's case in routes, DDL and the store", function()
    box
      :write(projects.single("Sales"))
      :edit("config.yaml", "dialect: duckdb", "dialect: duckdb,normalization_strategy=case_sensitive")
    assert.same({ ["store.s.m"] = "Sales.s.m" }, routes())
    assert.matches('VIEW "Sales"."s"."m"', box:ok("plan --format sql").out, 1, true)
    box:ok("apply --yes")
    assert.same({ "Sales.s.m" }, box:views())
    assert.same({ ["store.s.m"] = "Sales.s.m" }, Sandbox.routes(box:json("show")))
  end)

  it("S3: tells names apart as the engine does", function()
    box:write({ ["models/a.sql"] = model('"S"."M"'), ["models/b.sql"] = model("s.m") })
    config("  main: {connection: {type: postgres, database: db}}", "model_defaults: {dialect: postgres}")
    assert.same({ ["db.S.M"] = "db.S.M", ["db.s.m"] = "db.s.m" }, routes())
    config("  main: {connection: {type: duckdb, database: db.duckdb}}", "model_defaults: {dialect: postgres}")
    box:fails("routes", "models/a.sql", "models/b.sql")
  end)

  for _, name in ipairs({ "a_store.s.orders", "a_pub.s.orders" }) do
    it("S4: takes the external model " .. name .. " for a reader of another project's", function()
      box:write(projects.pair()):write({ ["b/external_models.yaml"] = "- name: " .. name })
      box:edit("b/models/total.sql", "a_store.s.orders", name)
      for _, order in ipairs({ "-p a -p b", "-p b -p a" }) do
        assert.equal("a_pub.s.orders", routes(order)["a_store.s.orders"])
      end
      box:ok("apply -p b -p a --yes")
      assert.same({ "111" }, box:column("FROM b_pub.s.total"))
      assert.same({}, box:json("apply -p b --yes").actions)
      box:edit("a/config.yaml", "a_pub", "a_new")
      assert.is_nil(table.concat(Sandbox.actions(box:json("apply -p a -p b --yes"))):find("build"))
    end)
  end

  it("S5: says before any DDL which gateway cannot see which catalog, and the cures", function()
    config(TWO)
    box:write({ ["models/m.sql"] = model("s.m", nil, "gateway b") })
    box:fails(
      "apply --yes",
      'gateway "a"',
      "b_store",
      "catalogs: {b_store: b_store.duckdb}",
      "gateway_managed_virtual_layer"
    )
    assert.is_false(box:exists("b_store.duckdb") or box:exists("b_pub.duckdb"))
    config(TWO, "gateway_managed_virtual_layer: true")
    box:ok("apply --yes")
  end)
end)
