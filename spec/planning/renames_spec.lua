local planning = require("vlroute.planning")
local records = require("spec.planning.records")
local tables = require("vlroute.base.tables")

describe("a renamed model", function()
  local function model(name, version, fields)
    return tables.merge(records.snapshot(name, version, "pub." .. name), fields)
  end

  local function dbt(name, node, fields)
    local made =
      model(name, 1, { built_by = "dbt", path = node, fingerprint = "files:1", provenance = { node = node } })
    made.digest = nil
    return tables.merge(made, fields)
  end

  local function renames(before, after, told)
    local plan, found =
      planning.plan(records.target(table.unpack(after)), records.prod(table.unpack(before)), { renamed = told })
    local names = {}
    for old, new in pairs(plan.renamed) do
      names[plan.stored.snapshots[old].name] = plan.snapshots[new].name
    end
    return names, found
  end

  it("is known by its file, or by its query", function()
    assert.same({ m = "n" }, (renames({ model("m", 1) }, { model("n", 2, { path = "m.sql" }) })))
    assert.same({ m = "n" }, (renames({ model("m", 1), model("k", 2) }, { model("n", 1), model("k", 2) })))
    assert.same({ m = "n" }, (renames({ model("m", 1), model("k", 1) }, { model("n", 1), model("k", 1) })))
  end)

  it("is known by dbt's id, even where it takes the name of another", function()
    local before = { dbt("x", "one"), dbt("z", "two") }
    assert.same({ x = "y", z = "x" }, (renames(before, { dbt("y", "one"), dbt("x", "two") })))
  end)

  it("is not guessed from a blueprint's file, a shared query, or the mere fact that one goes and one comes", function()
    local function tenant(name, version)
      return model(name, version, { path = "tenants.sql" })
    end
    assert.same({}, (renames({ tenant("a", 1), tenant("b", 2) }, { tenant("c", 3), tenant("b", 2) })))
    assert.same({}, (renames({ model("a", 1), model("b", 1) }, { model("c", 1), model("d", 1) })))
    assert.same({}, (renames({ dbt("a", "a"), dbt("b", "b") }, { dbt("c", "c"), dbt("b", "b") })))
    assert.same({}, (renames({ model("a", 1) }, { model("c", 2) })))
    assert.same({}, (renames({ model("a", 1) }, { model("c", 1, { project_id = "q" }) })))
  end)

  it("can be named, which beats any trace", function()
    assert.same({ a = "d" }, (renames({ model("a", 1) }, { model("c", 1), model("d", 2) }, { "s.a=d" })))
  end)

  it("must be there under the new name that is given; an old one that is not only gets a warning", function()
    local _, found = renames({ model("a", 1) }, { model("c", 2) }, { "a=nothing", "nothing=c" })
    assert.same(
      { "error", "there is no model nothing", "warning" },
      { found[1].severity, found[1].message, found[2].severity }
    )
  end)
end)
