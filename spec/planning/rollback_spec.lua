local Sandbox = require("spec.support.sandbox")
local projects = require("spec.support.projects")

describe("history and rollback", function()
  local box = Sandbox.each()

  before_each(function()
    box:write(projects.single("pub")):ok("apply --yes")
    box:edit("models/m.sql", "1 AS", "2 AS"):ok("apply --yes")
    box:edit("config.yaml", "catalog: pub", "catalog: new"):write({ ["models/n.sql"] = projects.model("s.n") })
    box:ok("apply --yes")
  end)

  it("goes back step by step without building, or forward again by number", function()
    assert.same({ "demote new.s.m", "demote new.s.n", "publish pub.s.m" }, Sandbox.actions(box:json("rollback --yes")))
    assert.same({ "2" }, box:column("FROM pub.s.m"))
    box:ok("rollback --yes")
    assert.same({ "1" }, box:column("FROM pub.s.m"))
    box:fails("rollback --yes", "no earlier apply")
    box:ok("rollback --to 3 --yes")
    assert.same({}, box:json("plan").actions)
    local history = box:json("history").history
    assert.same({ 6, "rollback", 3 }, { #history, history[6].command, history[6].to })
    assert.same({ 1, 1 }, { history[3].added, history[3].moved })
  end)

  it("builds again, from the store, a table that has gone", function()
    for _, name in ipairs(box:tables()) do
      box:sql("DROP TABLE " .. name)
    end
    box:ok("rollback --to 1 --yes")
    assert.same({ "1" }, box:column("FROM pub.s.m"))
  end)

  it("refuses an apply that has expired", function()
    box:ok("janitor --ignore-ttl --yes")
    box:fails("rollback --yes", "has expired")
    assert.is_false(box:json("history").history[2].can_roll_back_to)
  end)
end)
