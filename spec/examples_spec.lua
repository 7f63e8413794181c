local Sandbox = require("spec.support.sandbox")

describe("examples/two_projects", function()
  local box = Sandbox.each()

  it("stores tables in the physical catalogs and serves rows from the published ones", function()
    box:copy("examples/two_projects"):ok("apply -p project_a -p project_b --yes")
    assert.same({
      "project_a_published.north.orders",
      "project_a_published.sales.orders",
      "project_a_published.sales.raw_orders",
      "project_a_published.south.orders",
      "project_b_published.finance.revenue",
      "project_b_published.ops.schemas",
    }, box:views())
    assert.equal(6, #box:tables())
    for _, name in ipairs(box:tables()) do
      assert.matches("^project_[ab]_physical%.vlroute__(%l+)%.%1__[%l_]+__%d+$", name)
    end
    assert.matches("finance.revenue\n  north  200\n  south  100\n", box:ok("run read.lua").out, 1, true)
  end)
end)
