local Database = require("spec.support.postgres")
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

Database.describe("examples/grants", function()
  local box, db = Sandbox.each(), Database.each()
  local analysts, env

  local function readable(role)
    return db:session({ user = role }):query([[SELECT table_schema || '.' || table_name FROM information_schema.tables
      WHERE table_schema LIKE '%crm%' ORDER BY 1]])
  end

  before_each(function()
    analysts = db:role("analysts")
    env = { READERS = analysts, PGHOST = "127.0.0.1", PGPORT = tostring(Database.PORT) }
    env.PGUSER, env.PGPASSWORD, env.PGDATABASE = "vlroute", Database.PASSWORD, db.name
    box:copy("examples/grants"):ok("apply --yes", env)
  end)

  it("lets the role read prod's views, and publishes nothing that is tagged pii", function()
    box:ok("apply dev --yes --include-unmodified", env)
    assert.same({ "crm.regions", "crm__dev.regions" }, db:views())
    assert.same({ { "crm.regions" } }, readable(analysts))
    assert.same({ { "north", "2" } }, db:session({ user = analysts }):query("SELECT * FROM crm.regions"))
  end)

  it("leaves alone a grant that the hook `statements` gives", function()
    local support = db:role("support")
    local policy = [[return { statements = function(route, ctx)
      return { ("GRANT SELECT ON %s TO %s"):format(ctx.name(route.view), ctx.quote(ctx.env("SUPPORT"))) }
    end }]]
    env.SUPPORT = support
    box:write({ ["policies/publishing.lua"] = policy }):ok("apply --yes", env)
    box:edit("vlroute.yaml", "grants:", "# grants:"):ok("apply --yes", env)
    assert.same({ {}, { { "crm.regions" } } }, { readable(analysts), readable(support) })
  end)
end)
