local Sandbox = require("spec.support.sandbox")
local dbt = require("spec.owners.dbt.projects")
local projects = require("spec.support.projects")

local NEEDS = "needs the environment variable TENANT, which is not set"

describe("a variable whose environment variable is not set", function()
  local box = Sandbox.each()

  local function write(value, model)
    box:write(projects.single("pub", "variables:\n  tenant: " .. value .. "\n"))
    box:write({ ["models/m.sql"] = model })
  end

  it("stops an apply that would move every view, and changes nothing", function()
    write([["{{ env_var('TENANT') }}"]], projects.model("@{tenant}.m", "SELECT @tenant AS v"))
    box:ok("apply --yes", { TENANT = "acme" })
    for _, command in ipairs({ "routes", "check", "plan", "apply --yes --allow-removals" }) do
      box:fails(command, "config.yaml:11", "the variable tenant " .. NEEDS)
    end
    assert.same({ "pub.acme.m" }, box:views())
    assert.same({ "acme" }, box:column("SELECT v FROM pub.acme.m"))
  end)

  for place, model in pairs({
    ["a query"] = projects.model("s.m", "SELECT @tenant AS v"),
    ["@VAR with a default"] = projects.model("s.m", "SELECT @VAR('tenant', 'x') AS v"),
    ["a gateway"] = projects.model("s.m", nil, "gateway @tenant"),
    ["a description"] = projects.model("s.m", nil, "kind FULL, description @tenant"),
    ["enabled"] = projects.model("s.m", nil, "kind FULL, enabled @tenant"),
    ["a blueprint's name"] = projects.model("@{tenant}.@{n}", nil, "kind FULL, blueprints ((n := a), (n := b))"),
  }) do
    it("is an error in " .. place, function()
      write([["{{ env_var('TENANT') }}"]], model)
      box:fails("plan", NEEDS)
    end)
  end

  for _, value in ipairs({
    [[{{ env_var('TENANT') }}]],
    [["t_{{ env_var('TENANT') | lower }}"]],
    [["{{ env_var('TENANT') | upper }}"]],
    [[{{ env_var('TENANT') | int }}]],
    [["{% set t = env_var('TENANT') %}{{ 'x' ~ t }}"]],
    [=[["a", "{{ env_var('TENANT') }}"]]=],
  }) do
    it("is followed through " .. value, function()
      write(value, projects.model("s.m", "SELECT @tenant AS v"))
      box:fails("plan", NEEDS)
    end)
  end

  for _, value in ipairs({
    [["{{ env_var('TENANT', 'None') }}"]],
    [["{{ env_var('TENANT') or 'None' }}"]],
    [["{% if env_var('TENANT') is none %}None{% endif %}"]],
  }) do
    it("is no fault in " .. value, function()
      write(value, projects.model("s.m", "SELECT @tenant AS v"))
      box:ok("apply --yes")
      assert.same({ "None" }, box:column("SELECT v FROM pub.s.m"))
    end)
  end

  it("stops nothing that does not use it, nor a blueprint that gives its own", function()
    write([["{{ env_var('TENANT') }}"]], projects.model("@{tenant}.m", nil, "kind FULL, blueprints ((tenant := a))"))
    box:ok("apply --yes")
    assert.same({ "pub.a.m" }, box:views())
  end)

  it("is an error in a policy that asks for it", function()
    write([["{{ env_var('TENANT') }}"]], projects.model("s.m"))
    box:write({
      ["policies/precedence.lua"] = "return { published_catalog = function(_, ctx) return ctx.project.variables.tenant end }",
    })
    box:fails("routes", NEEDS)
    assert.same({ ["store.s.m"] = "acme.s.m" }, Sandbox.routes(box:json("routes", { TENANT = "acme" })))
  end)

  it("is an error in a dbt project's var()", function()
    box:write(dbt.shop({ ["models/m.sql"] = "{{ config(schema=var('tenant')) }} select 1" }))
    box:edit("vlroute.yaml", "gateways:", "variables:\n  tenant: \"{{ env_var('TENANT') }}\"\ngateways:")
    box:fails("routes", "TENANT")
    assert.same({ ["wh.s_acme.m"] = "pub.s_acme.m" }, Sandbox.routes(box:json("routes", { TENANT = "acme" })))
  end)

  it("keeps a model from being built, but not from being routed, if it is a secret", function()
    write([["{{ env_var('API_TOKEN') }}"]], projects.model("s.m", "SELECT @tenant AS v"))
    box:ok("routes")
    box:fails("plan", "cannot build", "API_TOKEN")
  end)
end)
