local Sandbox = require("spec.support.sandbox")
local projects = require("spec.support.projects")

describe("config", function()
  local box = Sandbox.each()

  local function view(env, arguments)
    return Sandbox.name(box:json("routes " .. (arguments or ""), env).routes[1].view)
  end

  it("takes config.yaml, then vlroute.yaml, the home config and SQLMESH__ variables", function()
    local route = "gateways: {MAIN: {virtual_layer_catalog: %s}}"
    box:write(projects.single("first"))
    assert.equal("first.s.m", view())
    box:write({ ["vlroute.yaml"] = route:format("second") })
    assert.equal("second.s.m", view())
    box:write({ [".home/.sqlmesh/config.yaml"] = route:format("third") })
    assert.equal("third.s.m", view())
    assert.equal("fourth.s.m", view({ SQLMESH__GATEWAYS__MAIN__VIRTUAL_LAYER_CATALOG = "fourth" }))
  end)

  it("lets --config stand in for config.yaml", function()
    box:write(projects.single("usual")):write({ ["ci.yaml"] = projects.single("other")["config.yaml"] })
    assert.equal("other.s.m", view(nil, "--config ci.yaml"))
  end)

  it("gives env_var the shell's variables, under those of .env and the home config", function()
    box:write(projects.single("{{ env_var('TIER', 'none') }}"))
    assert.equal("none.s.m", view())
    assert.equal("shell.s.m", view({ TIER = "shell" }))
    box:write({ [".env"] = "TIER=file\n" })
    assert.equal("file.s.m", view({ TIER = "shell" }))
    box:write({ [".home/.sqlmesh/config.yaml"] = "env_vars: {TIER: home}" })
    assert.equal("home.s.m", view({ TIER = "shell" }))
  end)

  it("never takes an unset variable for a catalog named None", function()
    box:write(projects.single("{{ env_var('TIER') }}_pub")):fails("routes", "config.yaml:7", "TIER")
    box:write(projects.single()):edit("config.yaml", "store.duckdb", "{{ env_var('DB') }}.duckdb")
    box:fails("routes", "config.yaml:6", "DB")
  end)

  it("names the file's own line after Jinja has dropped some", function()
    box:write(projects.single("pub", "{% if false %}\na: 1\nb: 2\n{% endif %}\nenvironment_suffix_target: shema\n"))
    box:fails("routes", "config.yaml:14", "schema, table or catalog")
  end)

  it("accepts settings that it does not use, and suggests one for a near miss", function()
    box:write(projects.single("pub", "linter: {enabled: true}\nsomething_new: 1\n")):ok("check")
    box:edit("config.yaml", "virtual_layer_catalog", "virtual_layer_catalogue")
    box:fails("routes", "config.yaml:7", "did you mean virtual_layer_catalog?")
    box:write(projects.single("pub", "default_gatway: main\n")):fails("routes", "did you mean default_gateway?")
  end)

  it("passes over an empty item of a list", function()
    box:write(projects.single("pub", "ignore_patterns:\n-\n- models/old.sql\npinned_environments: [null]\n"))
    assert.same({ ["store.s.m"] = "pub.s.m" }, Sandbox.routes(box:write({ ["models/old.sql"] = "?" }):json("routes")))
  end)

  it("splits a SQLMESH__ variable from the left", function()
    box:write(projects.single("pub")):write({ ["models/m.sql"] = projects.model("s.@{_name}") })
    assert.equal("pub.s.given", view({ SQLMESH__VARIABLES___NAME = "given" }))
  end)

  it("says where a misplaced or empty route belongs", function()
    box
      :write(projects.single(nil, "virtual_layer_catalog: pub\n"))
      :fails("routes", "gateways.NAME.virtual_layer_catalog")
    box:write(projects.single("")):fails("routes", "config.yaml:7", "not blank")
    box:write(projects.single("pub")):edit("config.yaml", "    virtual", "      virtual")
    box:fails("routes", "does not belong here")
  end)

  it("warns of a route on a gateway that has no connection", function()
    box:write(projects.single()):write({ ["vlroute.yaml"] = "gateways: {mian: {virtual_layer_catalog: pub}}" })
    assert.matches('gateway "mian" has a route but no connection', box:ok("routes").err, 1, true)
  end)

  it("asks for a default catalog that only the server knows", function()
    box:write(projects.single()):edit("config.yaml", "type: duckdb\n      database: store.duckdb", "type: databricks")
    box:fails("routes", "only the server knows", "`catalog`")
  end)

  it("offers vlroute.yaml for a config.py", function()
    box:write({ ["config.py"] = "" }):fails("routes", "config.py", "vlroute.yaml")
  end)

  it("reports a conflict of routes alike in either order, and compares them folded", function()
    box:write(projects.pair()):write({ ["b/vlroute.yaml"] = "gateways: {a: {virtual_layer_catalog: A_PUB}}" })
    box:ok("routes -p a -p b")
    box:edit("b/vlroute.yaml", "A_PUB", "elsewhere")
    assert.equal(
      box:fails("routes -p a -p b", "a/config.yaml:6: a_pub", "b/vlroute.yaml:1: elsewhere"),
      box:fails("routes -p b -p a")
    )
  end)

  it("lets check tell of config, model and route errors at once", function()
    box:write(projects.single("pub", "snapshot_ttl: soon\n")):write({
      ["models/a.sql"] = "MODEL (name s.a, kind FULLY);",
      ["models/b.sql"] = projects.model("s.b", nil, "gateway nowhere"),
      ["models/c.sql"] = projects.model("s.m"),
    })
    box:fails("check", "snapshot_ttl", "models/a.sql:1", "models/b.sql:3", "two models are named")
  end)
end)
