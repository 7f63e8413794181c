local Sandbox = require("spec.support.sandbox")
local policies = require("spec.support.policies")
local tables = require("vlroute.base.tables")

describe("the setting policies", function()
  local box = Sandbox.each()

  local function decide(folder, expression)
    return box:write({ [folder .. "/precedence.lua"] = policies.hook("published_catalog", "return " .. expression) })
  end

  local function append(folder, word)
    return decide(folder, ("inherited(model, ctx) .. '_%s'"):format(word))
  end

  local function list(value)
    return box:write({ ["shop/vlroute.yaml"] = "\npolicies: " .. value })
  end

  local function catalog(flags, env)
    return box:json("routes -p shop " .. (flags or ""), env).routes[1].view.catalog
  end

  before_each(function()
    box:write({ ["shop/config.yaml"] = policies.CONFIG, ["shop/models/m.sql"] = "MODEL (name s.m); SELECT 1" })
    append("company", "co")
    list("../company")
  end)

  it("stacks the folders in order, beneath the project's own and --policies, each once", function()
    assert.equal("published_co", catalog())
    append("team", "team")
    append("shop/policies", "own")
    append("top", "top")
    list("[../team, ../company, ../company/../team/]")
    assert.equal("published_team_co_own_top", catalog("--policies top --policies company"))
    assert.equal("published_top_own", catalog("", { SQLMESH__POLICIES = "../top" }))
  end)

  it("refuses a folder that is missing or empty, and a blank", function()
    list("\n- ../company\n- ../gone"):fails("routes -p shop", "shop/vlroute.yaml:4", "gone, which is no folder")
    box:fails("policy test -p shop", "shop/vlroute.yaml:4")
    box:shell("mkdir gone")
    box:fails("routes -p shop", "shop/vlroute.yaml:4", "gone, which is empty")
    list(""):fails("routes -p shop", "shop/vlroute.yaml:2", "should be a list")
    list("['']"):fails("routes -p shop", "shop/vlroute.yaml:2", "not blank")
  end)

  it("opens no folder below a layer, such as its .git, until a module is required", function()
    local too_long_to_open = "company/.git" .. ("/" .. ("x"):rep(200)):rep(25)
    assert.equal(0, box:shell("mkdir -p " .. too_long_to_open).status)
    assert.equal("published_co", catalog())
  end)

  it("serves only the projects that list it, each with its own copy", function()
    decide("company", "(function() n = (n or 0) + 1 return 'c' .. n end)()")
    box:write({
      ["b/config.yaml"] = policies.CONFIG:gsub("shop", "b"),
      ["b/models/m.sql"] = "MODEL (name b.m); SELECT 1",
    })
    local function routes()
      return tables.values(Sandbox.routes(box:json("routes -p shop -p b")))
    end
    assert.same({ "published.b.m", "c1.s.m" }, routes())
    box:write({ ["b/vlroute.yaml"] = "policies: [../company]" })
    assert.same({ "c1.b.m", "c1.s.m" }, routes())
  end)

  it("lets a layer require the modules beneath it, but not those above", function()
    decide("shop/policies", "require('lib.a')")
    box:write({ ["company/lib/a.lua"] = "return 'a' .. require('lib.b')", ["company/lib/b.lua"] = "return 'b'" })
    box:write({ ["shop/policies/lib/b.lua"] = "return 'own'" })
    assert.equal("ab", catalog())
    box:write({ ["company/lib/b.lua"] = "return 'c'" })
    assert.equal("ac", catalog())
    box:write({ ["shop/policies/lib/a.lua"] = "return 'mine'" })
    assert.equal("mine", catalog())
    box:write({ ["shop/policies/lib/a.lua"] = false, ["company/lib/b.lua"] = false })
    box:fails("routes -p shop", "there is no company/lib/b.lua")
  end)

  it("lets the cache notice a layer that holds only modules", function()
    decide("top", "require('lib.a')")
    box:write({ ["one/lib/a.lua"] = "return 'one'", ["two/lib/a.lua"] = "return 'two'" })
    assert.equal("one", catalog("--policies one --policies top"))
    assert.equal("two", catalog("--policies two --policies top"))
  end)

  it("reads the project's file, else the one beside the hook that asks", function()
    decide("company", "ctx.read('x.txt') or 'none'")
    decide("shop/policies", "inherited(model, ctx) .. '_' .. ctx.read('x.txt')")
    box:write({ ["shop/policies/x.txt"] = "own" })
    assert.equal("none_own", catalog())
    box:write({ ["company/x.txt"] = "co" })
    assert.equal("co_own", catalog())
    box:write({ ["shop/policies/x.txt"] = false })
    assert.equal("co_co", catalog())
    box:write({ ["shop/x.txt"] = "shop" })
    assert.equal("shop_shop", catalog())
  end)

  it("reads beside a policy whatever the project holds, and no secret", function()
    decide("company", "require('vlroute').read_beside('x.txt')")
    box:write({ ["company/x.txt"] = "co", ["shop/x.txt"] = "shop", ["company/.env"] = "A=b" })
    assert.equal("co", catalog())
    box:write({ ["company/x.txt"] = "new" })
    assert.equal("new", catalog())
    box:edit("company/precedence.lua", "x.txt", ".env"):fails("routes -p shop", "may hold secrets")
  end)

  it("shows in policy list and explain", function()
    assert.matches("company/precedence.lua:1, over bundled", box:ok("policy list -p shop").out)
    assert.matches('"layer": ?"shared"', box:ok("policy list -p shop --format json").out)
    assert.matches("company/precedence.lua:1 +published_co +wins", box:ok("explain s.m -p shop").out)
  end)

  it("has policy test run each layer's specs over the layers beneath it", function()
    append("team", "team")
    append("shop/policies", "own")
    list("[../company, ../team]")
    for folder, suffix in pairs({ company = "co", team = "co_team", ["shop/policies"] = "co_team_own" }) do
      box:write({
        [folder .. "/spec/a_spec.lua"] = ([[it("routes", function()
          local project = require("vlroute").testing.project({ models = { ["s.m"] = {} } })
          assert.equal("published_%s.s.m", project:view("s.m"))
        end)]]):format(suffix),
      })
    end
    assert.matches("^3 passed, 0 failed", box:ok("policy test -p shop").out)
    assert.matches("^3 passed, 0 failed", box:shell('cd shop && "$VLROUTE" policy test').out)
    assert.matches("^1 passed, 0 failed", box:ok("policy test shop/policies").out)
  end)
end)
