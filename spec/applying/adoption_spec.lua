local Sandbox = require("spec.support.sandbox")
local projects = require("spec.support.projects")

describe("state adopt", function()
  local box = Sandbox.each()

  before_each(function()
    box:write(projects.pair()):ok("apply --yes" .. projects.BOTH)
  end)

  it("recovers a lost store, with every environment, and then nothing is built or published", function()
    box:edit("b/models/other.sql", "7", "8"):ok("apply dev --yes" .. projects.BOTH)
    box:edit("b/models/other.sql", "8", "7")
    local prod, dev = Sandbox.routes(box:json("show")), Sandbox.routes(box:json("show dev"))
    box:shell("rm -r .vlroute")
    box:fails("state adopt" .. projects.BOTH, "--yes")
    assert.equal(5, #box:json("state adopt --yes" .. projects.BOTH).actions)
    assert.same(prod, Sandbox.routes(box:json("show")))
    assert.same(dev, Sandbox.routes(box:json("show dev")))
    assert.same({}, box:json("apply --yes" .. projects.BOTH).actions)
    assert.same({}, box:json("state adopt --yes" .. projects.BOTH).actions)
    box:ok("invalidate dev")
    box:ok("janitor --yes --ignore-ttl" .. projects.BOTH)
    assert.same({ 4, 4 }, { #box:views(), #box:tables() })
  end)

  it("takes the views from the store that had them", function()
    box:ok("state adopt --yes --state other" .. projects.BOTH)
    box:ok("drift --exit-code --state other" .. projects.BOTH)
    assert.equal("foreign", box:json("drift" .. projects.BOTH).drift[1].status)
  end)

  it("finds views under an earlier route with --catalog, so that the next apply moves them", function()
    box:shell("rm -r .vlroute")
    box:edit("a/config.yaml", "a_pub", "a_new"):ok("state adopt --yes --catalog a_pub" .. projects.BOTH)
    box:ok("apply --yes" .. projects.BOTH)
    assert.same({ "a_new.s.orders", "a_new.s.raw", "b_pub.s.other", "b_pub.s.total" }, box:views())
  end)

  it("passes over a view whose mark has been edited", function()
    local LONG = '{"store":"other","environment":"prod","route":{}}'
    for old, new in pairs({ [":prod:"] = ":prod/x:", ["%.1$"] = "", [":.*"] = ":" .. LONG }) do
      local mark = box:column("SELECT comment FROM duckdb_views() WHERE view_name = 'other'")[1]
      box:sql(("COMMENT ON VIEW b_pub.s.other IS '%s'"):format((mark:gsub(old, new))))
      box:shell("rm -r .vlroute")
      assert.same(
        { "adopt a_pub.s.orders", "adopt a_pub.s.raw", "adopt b_pub.s.total" },
        Sandbox.actions(box:json("state adopt --yes" .. projects.BOTH))
      )
      box:sql(("COMMENT ON VIEW b_pub.s.other IS '%s'"):format(mark))
    end
  end)

  it("keeps a model's other names with --keep-old", function()
    box:edit("a/config.yaml", "a_pub", "z_new"):ok("apply --yes --keep-old 7d" .. projects.BOTH)
    box:shell("rm -r .vlroute")
    box:ok("state adopt --yes --catalog a_pub --keep-old 1d" .. projects.BOTH)
    local applied = box:json("apply --yes" .. projects.BOTH)
    assert.same({ "publish a_pub.s.orders", "publish a_pub.s.raw" }, Sandbox.actions(applied)) -- with their new date
    assert.equal(2, #applied.kept)
  end)
end)
