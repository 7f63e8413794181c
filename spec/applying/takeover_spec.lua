local Mesh = require("spec.support.sqlmesh")
local Sandbox = require("spec.support.sandbox")
local dbt = require("spec.owners.dbt.projects")

describe("--take-over", function()
  local box = Sandbox.each()

  local function replaced()
    local found = {}
    for key, record in pairs(box:json("state export").records) do
      found[#found + 1] = key:find("^replaced/") and record or nil
    end
    return found
  end

  before_each(function()
    box:write(dbt.shop({ ["models/m.sql"] = "select 1" }))
    box:sql(
      "CREATE SCHEMA wh.s; CREATE TABLE wh.s.m AS SELECT 1 v, 2 AS secret; CREATE SCHEMA pub.s",
      "wh.duckdb",
      "pub.duckdb"
    )
  end)

  it("replaces a view that was made by hand, says what it will newly show, and records what it was", function()
    box:sql("CREATE VIEW pub.s.m AS SELECT v FROM wh.s.m; COMMENT ON VIEW pub.s.m IS 'By hand'")
    box:fails("apply --yes", "a view that vlroute did not publish has this name", "--take-over")
    local planned = box:ok("plan --take-over --out plan.json")
    assert.matches("will show them columns that it does not now\n  secret", planned.err)
    local action = box:json("apply --yes --plan plan.json").actions[1]
    assert.same({ "taken over", "By hand" }, { action.reason, action.replaces.comment })
    assert.same({ { "1", "2" } }, box:sql("FROM pub.s.m"))
    local record = replaced()[1]
    assert.same({ "m", "By hand", "prod" }, { record.name, record.comment, record.environment })
    assert.matches("SELECT v FROM wh.s.m", record.sql)
    box:ok("state export copy.json")
    box:ok("state import copy.json --state other")
    assert.same({}, box:json("apply --yes --state other").actions)
  end)

  it("refuses a saved plan once that view has changed", function()
    box:sql("CREATE VIEW pub.s.m AS SELECT 1 v")
    box:ok("plan --take-over --out plan.json")
    box:sql("CREATE OR REPLACE VIEW pub.s.m AS SELECT 2 v")
    box:fails("apply --yes --plan plan.json", "the saved plan is stale")
  end)

  it("never takes a table, or another store's view", function()
    box:sql("CREATE TABLE pub.s.m AS SELECT 5 v")
    box:fails("apply --yes --take-over", "a table has this name")
    box:sql("DROP TABLE pub.s.m")
    box:ok("apply --yes --state other")
    box:fails("apply --yes --take-over", "another store")
  end)

  it("never takes a view that dbt made for another environment", function()
    box:write({ ["vlroute.yaml"] = "gateways: {dev: {virtual_layer_catalog: pub}}" })
    box:sql("CREATE SCHEMA wh.sandbox; CREATE VIEW wh.sandbox.m AS SELECT 5 v")
    box:ok("apply dev --yes")
    box:write({ ["policies/publishing.lua"] = 'return { views = function() return { { schema = "sandbox" } } end }' })
    box:fails("apply --yes --take-over", "wh.sandbox.m: dbt made this view")
  end)

  it("never takes a view that SQLMesh made, though no loaded project knows it", function()
    Mesh.new():plan("prod", { { "pub.s.m", version = "123456" } }):build(box)
    box:fails("apply --yes --take-over", "pub.s.m: sqlmesh made this view")
    assert.same({ "s__m__123456" }, box:column("FROM pub.s.m"))
  end)
end)
