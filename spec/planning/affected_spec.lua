local Mesh = require("spec.support.sqlmesh")
local Sandbox = require("spec.support.sandbox")
local json = require("vlroute.native.json")
local projects = require("spec.support.projects")
local tables = require("vlroute.base.tables")
local teams = require("spec.support.two_teams")

local REVENUE = "pub.s.orders is read by fin.f.revenue (dbt, project finance, owner ann)"

describe("a plan's known readers", function()
  local box = Sandbox.each()

  local function move()
    box:edit("a/vlroute.yaml", "catalog: pub", "catalog: new")
  end

  local function affected(arguments)
    local found = {}
    for _, view in ipairs(box:json("plan " .. arguments).affected) do
      local names = tables.map(view.readers, function(reader)
        return reader.model.name
      end)
      found[Sandbox.name(view.relation)] = ("%s: %s"):format(view.change, table.concat(names, " "))
    end
    return found
  end

  for what, change in pairs({
    removed = function()
      teams.plan(box)
    end,
    renamed = function()
      teams.plan(box, { "db.s.purchases" })
    end,
    moved = move,
    ["left out by `publish`"] = function()
      box:edit("a/vlroute.yaml", "catalog: pub", "catalog: pub, publish: {exclude: [s.orders]}")
    end,
  }) do
    it("stop the apply of a model that is " .. what .. ", loaded or only stored, before any DDL", function()
      teams.write(box)
      change()
      local before = box:views()
      box:fails("apply --yes -p a -p b", REVENUE, "--keep-old", "--allow-removals")
      box:ok("apply --yes -p b")
      assert.matches(REVENUE, box:ok("plan -p a").err, 1, true)
      box:fails("apply --yes -p a", REVENUE)
      assert.same(before, box:views())
      assert.matches("read by fin.f.revenue", box:ok("apply --yes -p a --allow-removals").out, 1, true)
      assert.is_nil(teams.views(box)["pub.s.orders"])
    end)
  end

  it("do not include a source that no model uses, nor a model that has been changed", function()
    teams.write(box):ok("apply --yes -p b")
    move()
    assert.same({ ["pub.s.orders"] = "moved: revenue" }, affected("-p a"))
    box:edit("b/models/sources.yml", "database: pub", "database: new"):ok("apply --yes -p a -p b")
  end)

  it("come with the exposures that are built on them and their owners, in every format", function()
    teams.write(box):ok("apply --yes -p b")
    move()
    local exposure = box:json("plan -p a").affected[1].exposures[1]
    assert.same({ "weekly", "Finance", "top" }, { exposure.name, exposure.owner.name, exposure.through.name })
    for _, command in ipairs({ "plan", "plan --format markdown", "report" }) do
      local out = box:ok(command .. " -p a").out
      assert.matches("fin.f.revenue (dbt, project finance, owner ann)", out, 1, true)
      assert.matches("the dashboard weekly (owner Finance, f@example.com)", out, 1, true)
    end
  end)

  it("leave an exposure to block nothing", function()
    teams.write(box, { ["b/models/revenue.sql"] = "select 1" })
    box:edit("b/models/sources.yml", "ref('top')", "source('sales', 'other')"):ok("apply --yes -p b")
    move()
    assert.matches("pub.s.other moves to new.s.other\n +used by the dashboard weekly", box:ok("apply --yes -p a").out)
  end)

  it("are found in any case, and through an ephemeral model", function()
    teams.write(box)
    box:edit("b/models/sources.yml", "database: pub, schema: s", "database: PUB, schema: S")
    box:edit("b/models/revenue.sql", "config(", "config(materialized='ephemeral', "):ok("apply --yes -p b")
    move()
    assert.same({ ["pub.s.orders"] = "moved: revenue top" }, affected("-p a"))
  end)

  it("include those of a model's own name when that goes, and not when only its route moves", function()
    teams.write(box)
    box:edit("b/models/sources.yml", "database: pub", "database: db"):ok("apply --yes -p b")
    move()
    box:ok("apply --yes -p a")
    teams.plan(box, { "db.s.purchases" })
    box:fails("apply --yes -p a", "db.s.orders is read by fin.f.revenue")
    assert.matches("only published names are kept.*fin.f.revenue", box:ok("apply --yes -p a --keep-old 1d").err)
  end)

  it("include a SQLMesh model of another repository, however its query or its variables name the view", function()
    local function reader(name, node)
      return { "db.t." .. name, node = tables.merge({ project = "c", default_catalog = "db" }, node) }
    end
    local function variables(key, payload)
      return { [key] = { payload = payload, kind = "value" } }
    end
    teams.write(box)
    teams.plan(
      box,
      { "db.s.orders" },
      reader("plain", { query = { sql = 'WITH other AS (SELECT 1) SELECT * FROM other, "pub".S.orders' } }),
      reader("declared", { depends_on = { '"pub"."s"."orders"' } }),
      { "db.t.external", reads = { "pub.s.orders" }, node = { project = "c" } },
      reader("variable", {
        query = "SELECT * FROM @{Lake}.s.orders",
        python_env = variables("__sqlmesh__vars__", "{'days': 3, 'lake': 'pub'}"),
      }),
      reader("blueprint", {
        query = "SELECT * FROM pub.s.@what",
        python_env = variables("__sqlmesh__blueprint__vars__", "{'what': SqlValue(sql='orders')}"),
      }),
      reader("unrelated", { query = "SELECT 'pub.s.orders' FROM s.other -- pub.s.orders" })
    )
    Mesh.project(box, "owner: sqlmesh, export: ../a/state.json", "c", "c")
    box:edit("c/vlroute.yaml", "{virtual_layer_catalog: pub}", "{}"):ok("apply --yes -p c")
    move()
    assert.same({ ["pub.s.orders"] = "moved: blueprint declared external plain variable" }, affected("-p a"))
    assert.matches("%.t%.variable +reads db%.s%.orders", box:ok("run impact orders -p a").out)
    assert.equal(6, select(2, box:ok("run graph --stored").out:gsub("%-%->", "")))
  end)

  it("take a source's word where dbt's files do not tell what a model reads", function()
    teams.write(box, { ["b/models/revenue.sql"] = "select * from {{ source('sales', unknown_package.pick()) }}" })
    box:ok("apply --yes -p b")
    move()
    box:fails("apply --yes -p a", "pub.s.other is read by whatever uses the source pub.s.other (dbt, project finance)")
  end)

  it("take a source's word too where the first release stored a dbt project without its lineage", function()
    teams.write(box):ok("apply --yes -p b")
    local export = box:json("state export")
    for key, record in pairs(export.records) do
      if key:find("^snapshot/") then
        record.lineage, record.exposures, record.details_hash = nil, nil, nil
      end
    end
    box:shell("rm -r .vlroute")
    box:write({ ["export.json"] = json.encode(export) }):ok("state import export.json")
    move()
    assert.same({ ["pub.s.orders"] = "moved: orders", ["pub.s.other"] = "moved: other" }, affected("-p a"))
    box:ok("apply --yes -p b")
    assert.same({ ["pub.s.orders"] = "moved: revenue" }, affected("-p a"))
  end)

  it("are named, and stop nothing, when a policy hides a column", function()
    teams.write(box):ok("apply --yes -p b")
    box:write({ ["a/policies/publishing.lua"] = "return { views = function() return { { hide = { 'x' } } } end }" })
    assert.same({ ["pub.s.orders"] = "narrowed: revenue" }, affected("-p a"))
    assert.equal("", box:ok("plan -p a").err)
  end)

  it("stop a rollback that would take away the name that they have moved to", function()
    teams.write(box)
    move()
    box:edit("b/models/sources.yml", "database: pub", "database: new"):ok("apply --yes -p a -p b")
    box:fails("rollback --yes -p a", "new.s.orders is read by fin.f.revenue")
  end)

  it("leave out the models that vlroute builds, which read tables and not views", function()
    box:write(projects.pair()):edit("b/models/total.sql", "a_store", "a_pub"):ok("apply --yes" .. projects.BOTH)
    assert.same({}, box:edit("a/config.yaml", "a_pub", "new"):json("apply --yes -p a").affected)
  end)
end)
