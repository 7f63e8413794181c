local Projects = require("vlroute.api.projects")
local Sandbox = require("spec.support.sandbox")
local fs = require("vlroute.base.fs")
local lfs = require("lfs")
local options = require("vlroute.api.options")
local planning = require("vlroute.planning")
local projects = require("spec.support.projects")
local vlroute = require("vlroute")

describe("the loader's cache", function()
  local box = Sandbox.each()

  local function is_cached(env)
    local opened = Projects.read(
      options({ projects = { box:file("a"), box:file("b") }, cache = box:file("cache"), env = env or {} })
    )
    local route = spy.on(opened, "route")
    opened:load()
    opened.report:raise()
    return #route.calls == 0
  end

  local function assert_invalidated_by(change, env)
    is_cached()
    assert.is_true(is_cached())
    change()
    assert.is_false(is_cached(env))
    assert.is_true(is_cached(env))
  end

  before_each(function()
    box:write(projects.pair()):write({ ["b/policies/checks.lua"] = "return {}" })
  end)

  it("keeps no models where all policies are the bundled ones", function()
    box:write({ ["b/policies/checks.lua"] = false })
    assert.same({ false, false }, { is_cached(), is_cached() })
  end)

  it("is invalidated by another composed project's route alone", function()
    assert_invalidated_by(function()
      box:edit("b/config.yaml", "b_pub", "b_new")
    end)
  end)

  it("sees an edit that keeps a file's size and time", function()
    assert_invalidated_by(function()
      box:shell("cp -p a/models/raw.sql was && sed -i 's/1 AS/2 AS/' a/models/raw.sql && touch -r was a/models/raw.sql")
    end)
  end)

  it("sees a file renamed, and a seed changed", function()
    box:write({
      ["a/models/seed.sql"] = "MODEL (name s.seed, kind SEED (path '../seed.csv'));",
      ["a/seed.csv"] = "v\n1\n",
    })
    assert_invalidated_by(function()
      box:shell("mv a/models/raw.sql a/models/raw2.sql")
    end)
    assert_invalidated_by(function()
      box:edit("a/seed.csv", "1", "2")
    end)
  end)

  it("covers a policy's text, and what it requires, reads and asks of the environment", function()
    box:write({
      ["a/policies/precedence.lua"] = [[return { published_catalog = function(_, ctx)
        return require("lib.prefix") .. (ctx.read("tier.txt") or "") .. (ctx.env("TIER") or "") end }]],
      ["a/policies/lib/prefix.lua"] = 'return "p"',
    })
    for name, text in pairs({ ["a/policies/lib/prefix.lua"] = 'return "q"', ["a/tier.txt"] = "gold" }) do
      assert_invalidated_by(function()
        box:write({ [name] = text })
      end)
    end
    assert_invalidated_by(function()
      box:edit("a/policies/precedence.lua", "return {", "return  {")
    end)
    assert_invalidated_by(function() end, { TIER = "x" })
  end)

  it("keeps a plan with nothing to do only until the files, the options or the stored records change", function()
    local function count(arguments)
      return #box:json("plan " .. (arguments or "") .. projects.BOTH).actions
    end
    box:ok("apply --yes" .. projects.BOTH)
    assert.same({ 0, 0, 1, 0 }, { count(), count(), count("--rebuild other"), count() })
    box:edit("b/models/other.sql", "7", "8")
    assert.equal(2, count())
    box:ok("apply --yes" .. projects.BOTH)
    box:ok("apply dev --yes" .. projects.BOTH)
    assert.same({ 4, 0, 0 }, { count("dev --include-unmodified"), count(), count("dev") })
    box:ok("rollback --yes" .. projects.BOTH)
    assert.same({ 1, 1 }, { count(), count("dev") })
  end)

  it("answers the first plan after an apply, unless that gave a warning", function()
    local function plans_afresh(folders)
      local planned = spy.on(planning, "plan")
      assert(lfs.chdir(box.path))
      local ok, result = pcall(vlroute.plan, { projects = folders, env = box.env, on_warning = function() end })
      assert(lfs.chdir(Sandbox.ROOT))
      planned:revert()
      assert.same({ true, {} }, { ok, result.actions })
      return #planned.calls > 0
    end
    box:ok("apply --yes" .. projects.BOTH)
    assert.is_false(plans_afresh({ "a", "b" }))
    box:write({
      ["a/policies/checks.lua"] = 'return { check = function() return { { message = "hm", severity = "warning" } } end }',
    })
    box:ok("apply --yes" .. projects.BOTH)
    assert.is_true(plans_afresh({ "a", "b" }))
  end)

  it("gives the output of a cold run, and is safe to damage or delete", function()
    for _, command in ipairs({ "routes -p a -p b --format json", "routes dev -p a -p b", "plan -p a -p b --format sql" }) do
      local cold = box:ok(command .. " --no-cache").out
      assert.equal(cold, box:ok(command).out)
      assert.equal(cold, box:ok(command).out)
      for _, name in ipairs(fs.list(box:file(".vlroute/cache"))) do
        name = ".vlroute/cache/" .. name
        box:write({ [name] = box:read(name):gsub("a_pub", "x_pub") })
      end
      assert.equal(cold, box:ok(command).out)
      box:shell("rm -r .vlroute/cache")
    end
  end)
end)
