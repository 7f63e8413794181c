local Sandbox = require("spec.support.sandbox")
local fs = require("vlroute.base.fs")
local yaml = require("vlroute.formats.yaml")

local MACRO = "macros/vlroute_publish.py"
local CONFIG = "gateways: {main: {connection: {type: duckdb, database: db.duckdb}}}\nmodel_defaults: {dialect: duckdb}"

describe("vlroute init --hook", function()
  local box = Sandbox.each()

  local function after_all()
    return yaml.parse(box:read("config.yaml"), "config.yaml"):plain("after_all")
  end

  before_each(function()
    box:write({ ["config.yaml"] = CONFIG, ["models/m.sql"] = "MODEL (name s.m, kind FULL);\nSELECT 1 AS id" })
  end)

  it("writes the macro, its call and a vlroute.yaml that leaves the tables to SQLMesh", function()
    box:shell("chmod 600 config.yaml")
    box:ok("init --hook")
    assert.equal(fs.read("lua/assets/hook/vlroute_publish.py"), box:read(MACRO))
    assert.same({ "@vlroute_publish()" }, after_all())
    assert.equal("600\n", box:shell("stat -c %a config.yaml").out)
    assert.matches("\n  owner: sqlmesh\n", box:read("vlroute.yaml"), 1, true)
  end)

  it("changes nothing when it is run again, and keeps a macro that was edited", function()
    box:ok("init --hook")
    local config = box:read("config.yaml")
    local again = box:json("init --hook")
    assert.same({ {}, "present", "present" }, { again.files, again.hooks[1].macro, again.hooks[1].call })
    box:edit(MACRO, "30m", "5m")
    assert.matches("Kept " .. MACRO, box:ok("init --hook").out, 1, true)
    assert.matches('"5m"', box:read(MACRO), 1, true)
    assert.equal(config, box:read("config.yaml"))
  end)

  it("is not misled by a comment, or by a first line of dashes", function()
    box:write({ ["config.yaml"] = '---\n# after_all: ["@vlroute_publish()"]\n' .. CONFIG }):ok("init --hook")
    assert.same({ "@vlroute_publish()" }, after_all())
  end)

  it("prints the line to add where it cannot append to the config", function()
    box:write({ ["vlroute.yaml"] = "tables: {owner: sqlmesh}" })
    for config, line in pairs({
      [CONFIG .. "\nafter_all:\n  - SELECT 1\n"] = '\n  - "@vlroute_publish()"\n',
      ["{" .. CONFIG:gsub("\n", ",\n") .. "}"] = '\nafter_all: ["@vlroute_publish()"]\n',
      [CONFIG .. "\n...\n"] = '\nafter_all: ["@vlroute_publish()"]\n',
    }) do
      assert.matches(line, box:write({ ["config.yaml"] = config }):ok("init --hook").out, 1, true)
      assert.equal(config, box:read("config.yaml"))
    end
    box:write({ ["config.yaml"] = false, ["vlroute.yaml"] = false, ["config.py"] = "config = Config()\n" })
    assert.matches('after_all=["@vlroute_publish()"]', box:ok("init --hook").out, 1, true)
    assert.equal("config = Config()\n", box:read("config.py"))
  end)

  it("writes nothing if any project cannot have the hook", function()
    for fragment, files in pairs({
      ["overwrites nothing"] = { ["p/" .. MACRO] = "x = 1" },
      ["set tables.owner to sqlmesh"] = { ["p/vlroute.yaml"] = "{}" },
      ["reads an export"] = { ["p/vlroute.yaml"] = "tables: {owner: sqlmesh, export: state.json}" },
      ["a dbt project has no Python macros"] = { ["p/dbt_project.yml"] = "name: p" },
      ["no SQLMesh project is here"] = { ["p/config.yaml"] = false },
    }) do
      box:shell("rm -rf p")
      box:write({ ["p/config.yaml"] = CONFIG }):write(files):fails("init --hook -p . -p p", fragment)
      assert.same({ false, false }, { box:exists("macros"), box:exists("vlroute.yaml") })
    end
  end)
end)

describe("the hook and deploy, with SQLMesh itself,", function()
  local box = Sandbox.each()
  local PLAN = " --auto-apply --no-prompts"

  it("publish once for each plan, and only for a repository that asks", function()
    if box:shell("command -v sqlmesh").status ~= 0 then
      return pending("sqlmesh is not on the PATH")
    end
    -- This vlroute writes down each call that the hook makes.
    box:copy("examples/two_repositories")
    box:write({ ["bin/vlroute"] = '#!/bin/sh\necho "$*" >>../calls\nexec "$VLROUTE" "$@"\n', calls = "" })
    box:shell("chmod +x bin/vlroute")
    box.env.PATH = box:file("bin") .. ":" .. box.env.PATH
    local function run(folder, command, status)
      local result = box:shell(("cd %s && timeout 300 %s"):format(folder, command))
      assert.equal(status or 0, result.status, result.out .. result.err)
      return result.out
    end

    box:ok("init --hook -p sales")
    run("sales", "sqlmesh plan" .. PLAN)
    assert.same({ "120", "100" }, box:column("SELECT amount FROM sales_published.sales.orders ORDER BY id"))
    run("finance", "sqlmesh plan" .. PLAN)
    run("sales", "sqlmesh run --ignore-cron")

    box:edit("sales/models/orders.sql", "120", "121")
    run("sales", '"$VLROUTE" deploy --yes -- sqlmesh plan dev' .. PLAN)
    assert.same({ "121" }, box:column("SELECT amount FROM sales_published.sales__dev.orders WHERE id = 1"))
    assert.equal("apply prod --yes --wait 30m -p .\n", box:read("calls"))

    box:write({ ["sales/vlroute.yaml"] = "gateways: [" })
    assert.matches("its views are not published", run("sales", "sqlmesh plan" .. PLAN, 1), 1, true)
  end)
end)
