local Sandbox = require("spec.support.sandbox")
local projects = require("spec.support.projects")

describe("no setting is silently ignored:", function()
  local box = Sandbox.each()

  it("one that decides where a table goes gets a warning before any DDL", function()
    local more = "physical_table_naming_convention: hash_md5\nphysical_schema_mapping: {'^s$': private}\n"
    box:write(projects.single("pub", more))
    for _, command in ipairs({ "check", "plan", "plan", "apply --yes" }) do
      local result = box:ok(command)
      assert.matches("config.yaml:10: vlroute does not act on physical_table_naming_convention", result.err, 1, true)
      assert.matches("config.yaml:11: vlroute does not act on physical_schema_mapping", result.err, 1, true)
    end
  end)

  it("one that asks for what vlroute does anyway, or decides no place, gets none", function()
    local more = "physical_table_naming_convention: schema_and_table\nlinter: {enabled: true}\nplan: {no_diff: true}\n"
    assert.equal("", box:write(projects.single("pub", more)):ok("plan").err)
  end)

  it("one in a config.py gets a warning until vlroute.yaml has it too", function()
    local files = projects.single("pub")
    box:write({
      ["vlroute.yaml"] = files["config.yaml"] .. "tables: {owner: vlroute}\n",
      ["models/m.sql"] = files["models/m.sql"],
      ["config.py"] = "config = Config(\n  environment_suffix_target='table',\n)\n",
    })
    assert.matches("config.py:2: vlroute never runs Python", box:ok("plan").err, 1, true)
    box:edit("vlroute.yaml", "tables:", "environment_suffix_target: table\ntables:")
    assert.equal("", box:ok("plan").err)
  end)

  it("an unknown key gets a warning in vlroute.yaml, and a near miss an error", function()
    box:write(projects.single("pub")):write({ ["vlroute.yaml"] = "colour: blue\ngateways: {main: {flavour: 1}}\n" })
    local said = box:ok("plan").err
    assert.matches("vlroute.yaml:1: colour is no setting that vlroute knows", said, 1, true)
    assert.matches("vlroute.yaml:2: flavour is no setting that vlroute knows", said, 1, true)
    box:write({ ["vlroute.yaml"] = "default_gatewy: main\n" }):fails("plan", "did you mean default_gateway?")
  end)

  it("default_target_environment is the environment of a command that names none", function()
    box:write(projects.single("pub", "default_target_environment: dev_{{ user() }}\n"))
    assert.equal("dev_tester", box:json("apply --yes").environment)
    assert.same({ "pub.s__dev_tester.m" }, box:views())
    for _, command in ipairs({ "routes", "plan", "show", "drift", "history", "run inventory --stored" }) do
      assert.equal("dev_tester", box:json(command).environment, command)
    end
    assert.equal("prod", box:json("plan prod").environment)
  end)

  it("a default_target_environment that cannot be known stops a command that needs it", function()
    box:write(projects.single("pub", "default_target_environment: dev_{{ env_var('WHO') }}\n"))
    box:fails("apply --yes", "default_target_environment needs the environment variable WHO")
    box:ok("apply prod --yes")
    box:ok("janitor --yes")

    box:write({ ["config.yaml"] = false, ["vlroute.yaml"] = projects.single("pub")["config.yaml"] })
    box:write({ ["config.py"] = "config = Config(default_target_environment=f'dev_{getuser()}')\n" })
    box:fails("apply --yes", "config.py:1", "name the environment")
  end)

  it("plan.include_unmodified gives a development environment every view", function()
    box:write(projects.single("pub", "plan: {include_unmodified: true}\n")):ok("apply --yes")
    assert.same({ "publish pub.s__dev.m" }, Sandbox.actions(box:json("plan dev")))
  end)

  it("SQLMESH_GATEWAY selects the gateway, beneath --gateway", function()
    box:write(projects.single("pub"))
    box:write({ ["vlroute.yaml"] = "gateways: {other: {connection: {type: duckdb, database: other.duckdb}}}\n" })
    assert.equal("main", box:json("routes").routes[1].gateway)
    assert.equal("other", box:json("routes", { SQLMESH_GATEWAY = "other" }).routes[1].gateway)
    assert.equal("main", box:json("routes --gateway main", { SQLMESH_GATEWAY = "other" }).routes[1].gateway)
  end)

  it("SQLMESH_DOTENV_PATH names the .env file", function()
    box:write(projects.single("\"{{ env_var('ROUTE') }}\""))
    box:write({ [".env"] = "ROUTE=here\n", ["other.env"] = "ROUTE=there\n" })
    assert.equal("here", box:json("routes").routes[1].view.catalog)
    assert.equal("there", box:json("routes", { SQLMESH_DOTENV_PATH = "other.env" }).routes[1].view.catalog)
  end)
end)
