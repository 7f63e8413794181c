local Sandbox = require("spec.support.sandbox")
local policies = require("spec.support.policies")

local hook = policies.hook

describe("explain", function()
  local box = Sandbox.each()

  it("shows each layer's answer, the winner and the config's line", function()
    policies.project(box):write({
      ["policies/precedence.lua"] = hook("published_catalog", "return 'own', 'I say so'"),
      ["top/precedence.lua"] = hook("published_catalog", "inherited(model, ctx)"),
    })
    local decision = box:json("explain orders --policies top").decisions[3]
    assert.same({ "published_catalog", "own", "I say so" }, { decision.hook, decision.value, decision.reason })
    assert.same({
      {
        layer = "project",
        won = true,
        value = "own",
        reason = "I say so",
        hook = decision.origin,
        origin = decision.origin,
      },
      { layer = "command line", won = false, hook = { file = "top/precedence.lua", line = 1 } },
    }, { table.unpack(decision.answers, 2) })
    local text = box:ok("explain orders --policies top").out
    assert.matches("top/precedence.lua:1 +%- +defers\n +policies/precedence.lua:1 +own +wins: I say so\n", text)
    assert.matches("bundled +published +is overruled: the gateway's virtual_layer_catalog %(config.yaml:5%)", text)
  end)

  it("only notes a fault in a layer that routing never asks", function()
    policies.project(box):write({
      ["policies/precedence.lua"] = hook("published_catalog", "error('broken')"),
      ["top/precedence.lua"] = hook("published_catalog", "return 'top'"),
    })
    assert.matches("would fail: .*broken", box:ok("explain orders --policies top").out)
  end)

  it("names the setting behind a suffix", function()
    policies.project(box):write({ ["vlroute.yaml"] = "environment_suffix_target: table" })
    assert.matches("suffix +table .*%(vlroute.yaml:1%)", box:ok("explain orders dev").out)
  end)

  it("tells which apply decided a stored model of a project that is not loaded", function()
    local both = "apply -p project_a -p project_b --yes"
    box:copy("examples/two_projects"):ok(both)
    box:edit("project_b/config.yaml", "project_b_published", "b_moved")
    assert.matches("is now project_b_published.finance.revenue, as apply 1", box:ok("explain revenue -p project_b").out)
    box:ok(both, { VLROUTE_NOW = "2030-01-02T00:00:00Z" })
    box:edit("project_a/models/orders.sql", "'paid'", "'open'"):ok(both)

    local remote = box:json("explain finance.revenue -p project_a")
    assert.is_true(remote.is_remote)
    assert.same({ "b_moved", 2, 3 }, { remote.view.catalog, remote.stored.apply, remote.stored.revision })
    assert.matches(
      "decided by apply 2 of prod %(2030%-01%-02T.*, by tester",
      box:ok("explain revenue -p project_a").out
    )
    assert.equal("prod", box:json("explain revenue dev -p project_a").stored.environment)
    box:fails("explain finance.revenu -p project_a", "did you mean finance.revenue?")
  end)

  it("explains a loaded model although the store is damaged", function()
    policies.project(box):write({ [".vlroute/state/data.mdb"] = "" })
    assert.equal("published", box:json("explain orders").view.catalog)
  end)
end)
