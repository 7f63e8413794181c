local Sandbox = require("spec.support.sandbox")

describe("vlroute run", function()
  local box = Sandbox.each()

  it("lists the bundled scripts, and prints one that runs as a user's own", function()
    assert.matches("dbt%-sources .*\ndiff .*\ngraph .*\nimpact .*\ninventory ", box:ok("run").out)
    assert.equal(6, #box:json("run").scripts)
    box:copy("examples/two_projects"):write({ ["mine.lua"] = box:ok("run --source inventory").out })
    assert.equal(box:ok("run inventory -p project_a").out, box:ok("run mine.lua -p project_a").out)
    box:fails("run impakt", "did you mean impact?")
  end)

  it("gives a script the common flags wherever they stand, and the rest as its arguments", function()
    box:write({
      ["s.lua"] = [[#!/usr/bin/env -S vlroute run
        local o = require("vlroute").options({ state = "mine" })
        print(table.concat(o.projects, "+"), o.gateway, o.cache, o.state, arg[0], table.concat({ ... }, " "))]],
    })
    assert.equal(
      "a+b+c+d\tg\tfalse\tmine\ts.lua\tx -v y --format dot -p z\n",
      box:ok("-p a --format dot run --project=b s.lua x -pc --gateway g -v --no-cache y -p d --state s -- -p z").out
    )
    assert.equal(2, box:run("run s.lua -p").status)
  end)

  it("takes the exit status from what a script returns", function()
    for body, status in pairs({
      [""] = 0,
      ["return 3"] = 3,
      ["return false"] = 1,
      ["return 256"] = 1,
      ["os.exit(7)"] = 7,
    }) do
      assert.equal(status, box:write({ ["s.lua"] = body }):run("run s.lua").status, body)
    end
    assert.equal(2, box:run("run graph --format png").status)
  end)

  it("gives an error its file and line, in a module beside the script too", function()
    box:write({
      ["s/main.lua"] = "\nrequire('part').go()",
      ["s/part.lua"] = "return { go = function()\n\nerror('no') end }",
    })
    box:fails("run s/main.lua", "error: s/part.lua:3: no\n  called from s/main.lua:2")
    box:write({ ["s.lua"] = "\nlocal = 1" }):fails("run s.lua", "s.lua:2: not valid Lua")
    box
      :write({ ["s.lua"] = "\nrequire('vlroute').routes({ evn = {} })" })
      :fails("run s.lua", "s.lua:2: there is no option")
    box:write({ ["s.lua"] = "\nerror({})" }):fails("run s.lua", "s.lua:2")
    box:write({ ["s.lua"] = "require('vlroute').routes()" }):fails("run s.lua", "config.yaml")
  end)
end)
