local Sandbox = require("spec.support.sandbox")

describe("external models", function()
  local box = Sandbox.each()

  before_each(function()
    box:write({
      ["config.yaml"] = [[
gateways:
  one: {connection: {type: duckdb, database: one.duckdb}, virtual_layer_catalog: pub}
  two: {connection: {type: duckdb, database: two.duckdb}}]],
    })
  end)

  it("are listed without a view, from the file and the folder, unless they are for another gateway", function()
    box:write({
      ["external_models.yaml"] = "- name: Raw.A\n- {name: raw.b, gateway: two}",
      ["external_models/more.yaml"] = "- {name: lake.raw.c, gateway: ONE}",
    })
    assert.same({ ["one.raw.a"] = false, ["lake.raw.c"] = false }, Sandbox.routes(box:json("routes")))
  end)

  it("give the line of a fault", function()
    box
      :write({ ["external_models.yaml"] = "- name: raw.a\n- columns: {}" })
      :fails("routes", ".yaml:2", "no usable name")
    box:write({ ["external_models.yaml"] = "name: raw.a" }):fails("routes", ".yaml:1", "should be a list")
    box
      :write({ ["external_models.yaml"] = "- {name: raw.a, virtual_layer_catalog: pub}" })
      :fails("routes", "on a gateway")
  end)
end)
