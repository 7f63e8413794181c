local Sandbox = require("spec.support.sandbox")

describe("the publishing policy", function()
  local box = Sandbox.each()

  local function policy(body)
    return box:write({
      ["policies/publishing.lua"] = "return { statements = function(route, ctx, inherited)\n" .. body .. "\nend }",
    })
  end

  before_each(function()
    box:write({
      ["config.yaml"] = "gateways: {g: {connection: {type: duckdb, database: w.duckdb}}}",
      ["models/m.sql"] = [[MODEL (name s."it's ""m""", kind FULL); SELECT 1 AS a]],
    })
  end)

  it("runs its statements after a publish, which a change to them brings about", function()
    box:ok("apply --yes")
    policy([[local statements = inherited(route, ctx)
      statements[#statements + 1] = ("CREATE OR REPLACE TABLE w.s.%s AS SELECT a, %s AS name FROM %s"):format(
        ctx.quote('a"b'), ctx.literal(route.view.name), ctx.name(route.view))
      return statements]])
    assert.same({ [[publish w.s.it's "m"]] }, Sandbox.actions(box:json("apply --yes")))
    assert.same({ { "1", [[it's "m"]] } }, box:sql('SELECT * FROM w.s."a""b"'))
    assert.same({}, box:json("plan").actions)
  end)

  it("leaves the publish pending if one fails", function()
    policy([[return { "GRANT NONSENSE" }]]):fails("apply --yes", "could not be published")
    assert.equal("unfinished", box:json("show").status)
  end)

  it("keeps a quote that it leaves open from running on into another view's statements", function()
    for n = 1, 6 do
      box:write({ [("models/n%d.sql"):format(n)] = ("MODEL (name s.n%d, kind FULL); SELECT 1 AS a"):format(n) })
    end
    policy([[return ({ n3 = { "SELECT 1 /* open" }, n4 = { "*/" } })[route.view.name] ]])
    box:fails("apply --yes", "w.s.n3 could not be published", "w.s.n4 could not be published")
    assert.equal(5, #box:views())
  end)

  it("must give a list", function()
    policy([[return "GRANT"]]):fails("plan", "policies/publishing.lua:1", "a list of SQL statements")
  end)
end)
