local Sandbox = require("spec.support.sandbox")
local projects = require("spec.support.projects")

-- The tag also_NAME gives a model a second view.
local POLICY = [[
return { views = function(model)
  local name = (next(model.tags) or ""):match("^also_(.*)")
  return { {}, name and { key = "also", name = name } }
end }]]

describe("a model with two views", function()
  local box = Sandbox.each()

  local function apply(arguments)
    return Sandbox.actions(box:json("apply --yes " .. (arguments or "")))
  end

  before_each(function()
    box:write(projects.single("pub")):write({ ["policies/publishing.lua"] = POLICY })
    box:edit("models/m.sql", "kind FULL", "kind FULL, tags [also_n]")
    assert.same({ "build store.s.m", "publish pub.s.m", "publish pub.s.n" }, apply())
  end)

  it("is one model in the store, and opens from an export", function()
    local shown = box:json("show")
    assert.same({ 1, 2, 1 }, { shown.models, shown.views, #shown.routes })
    box:ok("state export copy.json")
    box:ok("state import copy.json --state other")
    box:ok("plan --exit-code --state other")
  end)

  it("has one of them moved, keeps the old name up to date, and rolls back", function()
    box:edit("models/m.sql", "also_n", "also_o")
    assert.same({ "publish pub.s.n", "publish pub.s.o" }, apply("--keep-old 1d"))
    box:edit("models/m.sql", "SELECT 1", "SELECT 2")
    apply()
    assert.same({ { "2", "2", "2" } }, box:sql("FROM pub.s.m, pub.s.n, pub.s.o"))
    box:ok("rollback --to 1 --yes")
    assert.same({ "pub.s.m", "pub.s.n" }, box:views())
    assert.same({ "1" }, box:column("FROM pub.s.n"))
  end)

  it("has the second found missing, and repaired", function()
    box:sql("DROP VIEW pub.s.n")
    assert.equal("pub.s.n", Sandbox.name(box:json("drift").drift[1].relation))
    assert.same({ "publish pub.s.n" }, apply())
  end)

  it("gets both in a development environment while it is not loaded, and the janitor removes both", function()
    box:write({ ["other/config.yaml"] = (box:read("config.yaml"):gsub("shop", "other")) })
    assert.same({ "publish pub.s__dev.m", "publish pub.s__dev.n" }, apply("dev --include-unmodified -p other"))
    box:ok("invalidate dev")
    box:ok("janitor --yes")
    assert.same({ "pub.s.m", "pub.s.n" }, box:views())
  end)

  it("is recovered from the marks with both", function()
    box:shell("rm -r .vlroute")
    box:ok("state adopt --yes")
    assert.equal(2, box:json("show").views)
    assert.same({}, apply())
  end)

  it("may not take another model's name for the second", function()
    box:write({ ["models/n.sql"] = projects.model("s.n", "SELECT 1 AS v") })
    box:fails("routes", "two models would be published as pub.s.n")
  end)
end)
