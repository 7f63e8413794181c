local Sandbox = require("spec.support.sandbox")
local Site = require("spec.engines.site")
local json = require("vlroute.native.json")
local policies = require("spec.support.policies")

local SCRIPT = [[
local vlroute = require("vlroute")
print(vlroute.json.encode(vlroute.query(arg[1], { gateway = arg[2], catalogs = { arg[3] } })))]]

Site.on_every_engine("vlroute.query", function(site)
  it("gives a published view's rows through the gateway that it names, or the engine's error", function()
    site:configure("a", "a_published")
    site:configure("b", "b_published")
    site:write({
      ["query.lua"] = SCRIPT,
      ["b/seeds/s.csv"] = "id,note\n7,\n",
      ["b/models/m.sql"] = "MODEL (name <sales>.m, kind SEED (path '../seeds/s.csv'));",
    })
    site.box:ok("apply --yes -p b")
    local function command(name)
      local sql = "SELECT * FROM " .. site:engine():name(site:find("b_published.sales." .. name))
      return ("run query.lua -p a -p b %s b"):format(Sandbox.quote(sql))
    end
    assert.same({ { "7", false } }, json.decode(site.box:ok(command("m")).out))
    assert.matches("absent", site.box:fails(command("absent")):lower())
  end)
end, { is_quick = true, runs_live = true })

describe("vlroute.query on DuckDB", function()
  local box = Sandbox.each()

  before_each(function()
    policies.project(box):write({ ["query.lua"] = SCRIPT }):edit("config.yaml", "published", "Published")
  end)

  it("sees the gateway's route, and another catalog once it is named", function()
    box:write({ ["vlroute.yaml"] = "environment_suffix_target: catalog" }):ok("apply --yes")
    box:ok("apply dev --yes --include-unmodified")
    assert.equal('[["1"]]\n', box:ok("run query.lua 'FROM published.sales.orders'").out)
    local query = "run query.lua 'FROM published__dev.sales.orders' main"
    box:fails(query, "published__dev")
    assert.equal('[["1"]]\n', box:ok(query .. " published__dev").out)
  end)

  it("changes nothing, and frees the files even if it fails", function()
    box:ok("apply --yes")
    box:write({
      ["drop.lua"] = [[
print(pcall(require("vlroute").query, "DROP VIEW published.sales.orders"))
return os.execute('"$VLROUTE" apply dev --yes --include-unmodified') == true]],
    })
    assert.matches("^false.*read%-only", box:ok("run drop.lua").out:match("false[^\n]*"))
    assert.same({ "published.sales.orders", "published.sales__dev.orders" }, box:views())
  end)

  it("refuses a gateway that there is not, and a query that is no text", function()
    box:fails("run query.lua 'SELECT 1' other", 'there is no gateway "other"')
    box:fails("run query.lua", "query.lua:2: sql should be a string")
  end)
end)
