local Sandbox = require("spec.support.sandbox")
local fs = require("vlroute.base.fs")
local policies = require("spec.support.policies")

describe("VLROUTE_RUNTIME", function()
  local box = Sandbox.each()

  local function view()
    return box:json("routes").routes[1].view.catalog
  end

  before_each(function()
    policies.project(box):shell('mkdir r && cp -r "$ROOT"/{lua,policies,state} r', { ROOT = Sandbox.ROOT })
    box.env.VLROUTE_RUNTIME = "r"
  end)

  it("takes policies and modules from the folder, and the cache follows each edit", function()
    assert.equal("published", view())
    assert.is_true(box:exists(".vlroute/cache"))
    box:edit("r/policies/precedence.lua", "return route.value", "return route.value .. '_a'")
    assert.equal("published_a", view())
    box:edit("r/lua/vlroute/policy/sandbox.lua", "require = require,", "require = require, ending = '_b',")
    box:edit("r/policies/precedence.lua", "'_a'", "ending")
    assert.equal("published_b", view())
    box:edit("r/lua/vlroute/policy/sandbox.lua", "'_b'", "'_c'")
    assert.equal("published_c", view())
    assert.equal("published", box:json("routes", { VLROUTE_RUNTIME = "" }).routes[1].view.catalog)
  end)

  it("takes the commands, engines, scripts, assets and state modules that the folder has, and no others", function()
    box:write({
      ["r/lua/vlroute/cli/commands/list.lua"] = 'return require("vlroute.cli.commands.routes")',
      ["r/lua/vlroute/cli/commands/drift.lua"] = false,
      ["r/lua/vlroute/engines/mysql/init.lua"] = "return { mark = 'engine' }",
      ["r/state/extra.lua"] = "return 'state'",
      ["r/lua/assets/policy/checks.lua"] = "-- asset",
      ["r/lua/scripts/graph.lua"] = false,
      ["r/lua/scripts/mine.lua~"] = "a backup",
      ["r/lua/scripts/mine.lua"] = [[
-- Mine.
print(require("vlroute.engines").driver("mysql").mark, (require("vlroute.state.extra")))
print((pcall(require, "vlroute.cli.commands.drift")))]],
    })
    assert.same(box:json("routes"), box:json("list"))
    assert.equal(2, box:run("drift").status)
    assert.equal("engine\tstate\nfalse\n", box:ok("run mine").out)
    assert.not_matches("graph", box:ok("run").out)
    box:ok("policy new checks")
    assert.equal("-- asset", box:read("policies/checks.lua"))
  end)

  it("shows an edited dbt policy all of a node", function()
    local projects = require("spec.owners.dbt.projects")
    box:write({ ["config.yaml"] = false }):write(projects.shop())
    box:write({ ["m.json"] = projects.manifest({ ["model.shop.m"] = { docs = { node_color = "red" } } }) })
    box:edit("r/policies/dbt.lua", "name = node.alias,", "name = node.docs.node_color,")
    assert.equal("red", box:json("routes --dbt-manifest m.json").routes[1].view.name)
  end)

  it("holds for the module of a stock interpreter", function()
    if fs.read_bytes("/proc/self/maps"):find("libasan", 1, true) then
      return pending("a stock interpreter cannot load a module with sanitizers")
    end
    box:edit("r/lua/vlroute.lua", "vlroute.version = ", "vlroute.version = 'edited' or ")
    local command, env =
      [[lua5.4 -e 'print(require("vlroute").version)']], { LUA_CPATH = fs.folder(Sandbox.PROGRAM) .. "/?.so" }
    assert.equal("edited\n", box:shell(command, env).out)
    box.env.VLROUTE_RUNTIME = "models"
    assert.matches("models, which is no runtime", box:shell(command, env).err)
  end)

  it("refuses a folder that is no runtime, and gives a syntax error its file", function()
    box:write({ ["r/lua/vlroute/api/routes.lua"] = "\nreturn (" })
    assert.matches("r/lua/vlroute/api/routes.lua:2:", box:run("routes").err, 1, true)
    box
      :write({ ["r/policies/dbt.lua"] = false })
      :fails("routes", "VLROUTE_RUNTIME names r,", "policies/dbt.lua", "help:")
    box.env.VLROUTE_RUNTIME = "nowhere"
    box:fails("--version", "nowhere, which is no runtime", "lua/vlroute.lua")
  end)
end)
