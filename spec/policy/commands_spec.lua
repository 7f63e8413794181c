local HOOKS = require("vlroute.policy.hooks")
local Sandbox = require("spec.support.sandbox")
local fs = require("vlroute.base.fs")
local policies = require("spec.support.policies")

describe("vlroute policy", function()
  local box = Sandbox.each()

  it("list tells which layers supply each hook", function()
    policies.project(box):write({ ["top/precedence.lua"] = "\n" .. policies.hook("gateway", "") })
    local text = box:ok("policy list --policies top").out
    assert.matches("gateway +top/precedence.lua:2, over bundled", text)
    assert.matches("physical_catalog +bundled", text)
    assert.equal(16, #box:json("policy list").hooks)
  end)

  it("new starts each policy with a spec that passes, and moves nothing", function()
    local before = policies.project(box):json("routes")
    for name in pairs(HOOKS) do
      box:ok("policy new " .. name)
    end
    assert.same(before, box:json("routes"))
    assert.matches("7 passed, 0 failed, in 5 files", box:ok("policy test").out)
  end)

  it("new names a command that finds the spec", function()
    box:write({ ["sales/config.yaml"] = "" })
    local command = box:ok("policy new checks -p sales").out:match("`vlroute (.*)`")
    assert.matches("^2 passed, 0 failed", box:ok(command).out)
  end)

  it("new replaces nothing, and knows the policies' names", function()
    box:write({ ["policies/checks.lua"] = "mine" }):fails("policy new checks", "there already")
    assert.equal("mine", box:read("policies/checks.lua"))
    assert.is_false(box:exists("policies/spec"))
    box:fails("policy new mine", "precedence")
    box:fails("policy new dbt -p nowhere", "no such folder")
  end)

  it("test fails for a failing spec, a broken spec, and no spec at all", function()
    box:fails("policy test", "there are no specs in policies")
    box:ok("policy new precedence")
    box:fails("policy test --filter nothing", "no test matches")
    box:edit("policies/precedence.lua", '"_example"', '"_other"')
    local result = box:run("policy test")
    assert.equal(1, result.status)
    assert.matches("policies/spec/precedence_spec.lua:%d+.*published_other.*1 passed, 1 failed", result.out)
    box:write({ ["policies/spec/precedence_spec.lua"] = "describe(" })
    assert.equal(1, box:run("policy test").status)
  end)

  it("test leaves no files behind", function()
    box:write({ ["tmp/keep"] = "" }):ok("policy new publishing")
    box:ok("policy test", { TMPDIR = box:file("tmp") })
    assert.equal("keep\n", box:shell("ls -A tmp").out)
    assert.is_false(box:exists(".vlroute"))
  end)
end)

describe("examples/policies", function()
  local box = Sandbox.each()

  for _, path in ipairs(fs.list("examples/policies")) do
    local name = path:match("^([^/]+)/[^/]+%.lua$")
    if name then
      it(name .. " passes its specs", function()
        box:copy("examples/policies/" .. name)
        assert.is_true(box:json("policy test --policies .").passed > 0)
      end)
    end
  end

  it("physical_catalogs gives tables that views and queries find", function()
    box:copy("examples/policies/physical_catalogs"):write({
      ["shop/config.yaml"] = policies.CONFIG:gsub(
        "database: physical.duckdb",
        "catalogs: {physical: physical.duckdb, bronze: bronze.duckdb}"
      ),
      ["shop/models/a.sql"] = "MODEL (name raw.a, kind FULL); SELECT 7 AS n",
      ["shop/models/b.sql"] = "MODEL (name marts.b, kind FULL); SELECT n FROM raw.a",
    })
    box:ok("apply -p shop --policies . --yes")
    assert.matches("^bronze%.", box:tables()[1])
    assert.same({ "7" }, box:column("SELECT n::TEXT FROM published.marts.b"))
  end)
end)
