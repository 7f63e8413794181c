local Sandbox = require("spec.support.sandbox")
local projects = require("spec.support.projects")

describe("a reviewed plan", function()
  local box = Sandbox.each()

  before_each(function()
    box:write(projects.pair())
  end)

  it("changes nothing, and exits with 3 on --exit-code while there are differences", function()
    assert.equal(3, box:run("plan --exit-code" .. projects.BOTH).status)
    assert.is_false(box:exists(".vlroute/state") or box:exists("a_store.duckdb"))
    box:ok("apply --yes" .. projects.BOTH)
    box:ok("plan --exit-code" .. projects.BOTH)
  end)

  it("prints DDL that does the work", function()
    box:sql(
      box:ok("plan --format sql" .. projects.BOTH).out,
      "a_store.duckdb",
      "b_store.duckdb",
      "a_pub.duckdb",
      "b_pub.duckdb"
    )
    assert.same({ "111" }, box:column("FROM b_pub.s.total"))
  end)

  it("is applied exactly, with its own options, and only once", function()
    local planned = box:json("plan dev --out plan.json" .. projects.BOTH)
    assert.same(planned.actions, box:json("apply --plan plan.json --yes").actions)
    box:fails("apply --plan plan.json --yes", "stored state has changed")
  end)

  it("is refused once the files, the state or the environment differ", function()
    box:ok("apply --yes" .. projects.BOTH)
    box:edit("a/models/raw.sql", "1 AS", "2 AS"):ok("plan -p a --out plan.json")
    box:fails("apply dev --plan plan.json --yes", "environment prod")
    box:edit("a/models/raw.sql", "2 AS", "3 AS"):fails("apply --plan plan.json --yes", "files")
    box:edit("a/models/raw.sql", "3 AS", "2 AS"):edit("b/models/other.sql", "7", "8"):ok("apply -p b --yes")
    box:fails("apply --plan plan.json --yes", "stored state has changed")
    box:write({ ["plan.json"] = "{}" }):fails("apply --plan plan.json --yes", "not a plan")
    assert.same({ "1" }, box:column("FROM a_pub.s.raw"))
  end)
end)

describe("the guard against removals", function()
  local box = Sandbox.each()

  local function keep(count)
    local blueprints = {}
    for i = 1, count do
      blueprints[i] = ("(n := %d)"):format(i)
    end
    box:write({
      ["models/m.sql"] = projects.model("s.m@{n}", nil, ("blueprints (%s)"):format(table.concat(blueprints, ", "))),
    })
  end

  it("stops more than half of twenty views from going, but not half", function()
    box:write(projects.single("pub"))
    keep(20)
    box:ok("apply --yes")
    keep(9)
    box:fails("apply --yes", "11 of the 20 views", "--allow-removals")
    assert.matches("--allow-removals", box:ok("plan").err, 1, true)
    assert.equal(20, #box:views())
    keep(10)
    box:ok("apply --yes")
  end)

  it("stops all of a project from going, unless it is allowed", function()
    box:write(projects.pair()):ok("apply --yes" .. projects.BOTH)
    box:shell("rm b/models/*")
    box:fails("apply --yes" .. projects.BOTH, "all of project b")
    box:ok("apply --yes --allow-removals" .. projects.BOTH)
    assert.equal(2, #box:views())
  end)

  it("lets a development environment lose its only view of a project that is still there", function()
    box:write(projects.single("pub")):ok("apply --yes")
    box:write({ ["models/n.sql"] = projects.model("s.n") }):ok("apply dev --yes")
    box:write({ ["models/n.sql"] = false }):ok("apply dev --yes")
    assert.same({ "pub.s.m" }, box:views())
  end)

  it("lets views move and models be renamed", function()
    box:write(projects.single("pub")):ok("apply --yes")
    box:write(projects.single("new")):ok("apply --yes")
    box:edit("models/m.sql", "s.m", "t.n"):ok("apply --yes")
    assert.same({ "new.t.n" }, box:views())
  end)
end)
