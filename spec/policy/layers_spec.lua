local Sandbox = require("spec.support.sandbox")
local policies = require("spec.support.policies")

local hook = policies.hook

describe("policy layers", function()
  local box = Sandbox.each()

  before_each(function()
    policies.project(box)
  end)

  local function catalog(flags, env)
    return box:json("routes " .. (flags or ""), env).routes[1].view.catalog
  end

  it("stack from bundled, to the project's, to --policies", function()
    box:write({
      ["policies/precedence.lua"] = hook("published_catalog", "return inherited(model, ctx) .. '_own'"),
      ["top/precedence.lua"] = hook("published_catalog", "return inherited(model, ctx) .. '_top'"),
    })
    assert.equal("published_own", catalog())
    assert.equal("published_own_top", catalog("--policies top"))
    assert.equal("published_own", catalog("--policies policies"))
    box:write({ ["more/precedence.lua"] = hook("published_catalog", "return inherited(model, ctx) .. '_more'") })
    assert.equal("published_own_more_top", catalog("--policies more --policies top"))
  end)

  it("override hook by hook, and defer by returning nothing", function()
    box:write({
      ["policies/precedence.lua"] = hook("published_catalog", "return 'own'"),
      ["top/precedence.lua"] = "return { published_catalog = function() end, physical_catalog = function() return 'p' end }",
    })
    local route = box:json("routes --policies top").routes[1]
    assert.same({ "p", "own" }, { route.table.catalog, route.view.catalog })
  end)

  it("keep one project's policies, and what a shared one remembers, from another", function()
    box:write({
      ["other/config.yaml"] = policies.CONFIG:gsub("shop", "other"),
      ["other/models/m.sql"] = "MODEL (name other.m); SELECT 1",
      ["policies/precedence.lua"] = hook("published_catalog", "return 'own'"),
      ["top/precedence.lua"] = hook("published_catalog", "n = (n or 0) + 1 return inherited(model, ctx) .. n"),
    })
    assert.same(
      { ["physical.other.m"] = "published1.other.m", ["physical.sales.orders"] = "own1.sales.orders" },
      Sandbox.routes(box:json("routes -p . -p other --policies top"))
    )
  end)

  it("run every layer's checks", function()
    box:write({
      ["policies/checks.lua"] = hook("check", "return { 'first' }"),
      ["top/checks.lua"] = hook("check", "return { { message = 'second', help = 'mend it' } }"),
    })
    box:fails("check --policies top", "models/orders.sql:1: first", "second\nhelp: mend it")
  end)

  it("hand a hook an answer from beneath that it may change", function()
    box:write({
      ["models/orders.sql"] = "MODEL (name @{s}.orders, blueprints @EACH(['a'], x -> (s := @x))); SELECT 1",
      ["policies/blueprints.lua"] = hook("expand", "local l = inherited(model, ctx) l[2] = { s = 'b' } return l"),
    })
    assert.same(
      { ["physical.a.orders"] = "published.a.orders", ["physical.b.orders"] = "published.b.orders" },
      Sandbox.routes(box:json("routes"))
    )
  end)

  it("refuse unknown files and hooks, and files that are no policies", function()
    for text, fragment in pairs({
      ["\nreturn { publishd_catalog = function() end }"] = "precedence.lua:2: publishd_catalog is no hook",
      ["return { gateway = 'main' }"] = "should be a function",
      ["local x = 1"] = "returns a table of hooks",
      ["\n\nreturn {"] = "precedence.lua:3: not valid Lua",
    }) do
      box:write({ ["policies/precedence.lua"] = text }):fails("routes", fragment)
    end
    box:write({ ["policies/precedence.lua"] = false, ["policies/precedense.lua"] = "return {}" })
    box:fails("routes", "did you mean precedence?")
  end)

  it("make the cache follow the policy, its modules, and the files and variables that it reads", function()
    local body = "return require('lib.a') .. (ctx.read('b.txt') or 'x') .. (ctx.env('C') or 'x')"
    box:write({ ["policies/precedence.lua"] = hook("published_catalog", body), ["policies/lib/a.lua"] = "return 'x'" })
    assert.equal("xxx", catalog())
    assert.equal("xxx", catalog())
    box:write({ ["policies/lib/a.lua"] = "return 'a'" })
    assert.equal("axx", catalog())
    box:write({ ["b.txt"] = "b" })
    assert.equal("abx", catalog())
    assert.equal("abc", catalog(nil, { C = "c" }))
    box:edit("policies/precedence.lua", "return require", "return 'z' .. require")
    assert.equal("zabc", catalog(nil, { C = "c" }))
  end)
end)
