local Sandbox = require("spec.support.sandbox")
local dbt = require("spec.owners.dbt.projects")

describe("--from-files", function()
  local box = Sandbox.each()
  local SERVER = "{type: postgres, host: {{ env_var('HOST') }}, password: {{ env_var('PASSWORD') }}, database: db}"
  local UNSET = "variables:\n  who: {{ env_var('WHO') }}\n"

  local function write(files, connection, more)
    box:write({
      ["config.yaml"] = ("gateways:\n  main:\n    connection: %s\n%s"):format(connection or SERVER, more or ""),
      ["vlroute.yaml"] = "gateways: {main: {virtual_layer_catalog: pub}}\ntables: {owner: sqlmesh}\n",
      ["models/m.sql"] = "MODEL (name s.m, kind INCREMENTAL_BY_PARTITION); SELECT 1",
    })
    return box:write(files or {})
  end

  local function routes(more)
    return Sandbox.routes(box:json("routes --from-files " .. (more or "")))
  end

  it("routes a SQLMesh project without its state or its secrets, and names no table", function()
    write()
    assert.same({ ["db.s.m"] = "pub.s.m" }, routes())
    assert.same({ ["db.s.m"] = "pub.s__dev.m" }, routes("dev"))
    assert.is_nil(box:json("routes --from-files").routes[1].table)
    assert.matches("s.m +INCREMENTAL_BY_PARTITION +main +db +pub.s.m", box:ok("routes --from-files").out)
  end)

  it("checks, explains and reports", function()
    write(nil, "{type: duckdb, database: db.duckdb}")
    assert.matches("1 model: 0 errors", box:ok("check --from-files").out)
    box:ok("check --from-files --format sarif")
    box:ok("check --from-files --format github")
    assert.matches("only SQLMesh's state has its name.*pub.s.m", box:ok("explain s.m --from-files").out)
    box:fails("explain s.other --from-files", "s.other")
    local report = box:json("report --from-files")
    assert.same({ "db", "pub" }, { report.models[1].physical, report.models[1].published })
    assert.is_nil(report.plan)
    assert.matches("leave out --from-files", report.plan_errors[1], 1, true)
    assert.matches("pub.s.m", box:ok("report --from-files").out, 1, true)
    assert.is_false(box:exists("db.duckdb"))
  end)

  it("leaves nothing in the cache for a run without it", function()
    write(nil, "{type: duckdb, database: db.duckdb}")
    assert.same(routes(), routes())
    box:fails("routes", "--from-files")
    box:edit("vlroute.yaml", "owner: sqlmesh", "owner: vlroute")
    assert.is_table(box:json("routes").routes[1].table)
  end)

  for case, connection in pairs({
    ["needs a variable"] = "{type: postgres, database: {{ env_var('NAME') }}}",
    ["only the server knows"] = "{type: databricks}",
    ["belongs to a connection of unknown type"] = "{type: {{ env_var('TYPE') }}}",
    ["belongs to a connection that is kept elsewhere"] = "null",
  }) do
    it("leaves out a catalog that " .. case, function()
      write(nil, connection, "model_defaults: {dialect: postgres}\n")
      assert.same({ [".s.m"] = "pub.s.m" }, routes())
      assert.same({ [".s.m"] = "pub.s__dev.m" }, routes("dev"))
      assert.matches("config.yaml:%d.*without their catalog", box:ok("routes --from-files").err)
      for _, command in ipairs({ "check", "explain s.m", "report" }) do
        assert.not_matches("stack traceback", box:run(command .. " --from-files").err)
      end
    end)
  end

  it("still refuses a misspelt type of connection", function()
    write(nil, "{type: postgress}"):fails("routes --from-files", "no type of connection")
  end)

  it("does without what no route depends on", function()
    write({
      ["models/m.sql"] = "MODEL (name s.m, description @who); SELECT @who",
      ["models/seed.sql"] = "MODEL (name s.seed, kind SEED (path 'absent.csv'));",
    }, nil, "    state_schema: {{ env_var('STATE') }}_x\n" .. UNSET)
    assert.same({ ["db.s.m"] = "pub.s.m", ["db.s.seed"] = "pub.s.seed" }, routes())
  end)

  it("guesses no name that needs a variable", function()
    write({ ["models/m.sql"] = "MODEL (name @{who}.m); SELECT 1" }, nil, UNSET)
    box:fails("routes --from-files", "config.yaml:5", "WHO")
  end)

  it("names a model that only SQLMesh can name, and shows the others", function()
    write({ ["models/p.py"] = "@model(name_of('p'))\ndef execute(): pass\n" })
    assert.same({ ["db.s.m"] = "pub.s.m" }, routes())
    assert.matches("warning: models/p.py:1.*left out.*leave out %-%-from%-files", box:ok("routes --from-files").err)
  end)

  it("reads a sample in place of a missing config.yaml, and no other run does", function()
    write():write({ ["config.example.yaml"] = box:read("config.yaml") })
    box:write({ ["config.yaml"] = false, ["vlroute.yaml"] = false }):ok("init")
    assert.same({ ["db.s.m"] = "db.s.m" }, routes())
    assert.matches("config.example.yaml.*sample", box:ok("routes --from-files").err)
    assert.not_matches("config.example.yaml", box:fails("routes"))
  end)

  it("ignores a dbt project's manifest", function()
    box:write(dbt.shop({ ["models/new.sql"] = "select 1", ["m.json"] = dbt.manifest({ ["model.shop.old"] = {} }) }))
    assert.same({ ["wh.s.new"] = "pub.s.new" }, routes("--dbt-manifest m.json"))
    box:edit("vlroute.yaml", "gateways:", "tables: {environments: {prod: {manifest: m.json}}}\ngateways:")
    assert.same({ ["wh.s.old"] = "pub.s.old" }, Sandbox.routes(box:json("routes")))
    assert.same({ ["wh.s.new"] = "pub.s.new" }, routes())
  end)
end)
