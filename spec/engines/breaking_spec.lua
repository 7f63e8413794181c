-- What each engine tells of a view's columns is enough to find a breaking change, and a kept name says where it has gone.
local Site = require("spec.engines.site")
local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")

Site.on_every_engine("a change to a published view", function(site)
  it("is held against the recorded columns, and its old name is kept through a rename", function()
    local box = site.box
    local function write(name, columns)
      box:write({ ["a/models/m.sql"] = ("MODEL (name sales.%s, kind FULL); SELECT %s"):format(name, columns) })
    end
    site:configure("a", "a_published")
    write("orders", "1 AS id, 2 AS amount, 3 AS spare")
    box:ok("apply --yes -p a")
    write("orders", "1 AS id, 'two' AS amount, 4 AS added")
    box:ok("apply pr --yes -p a")
    local result = box:run("run breaking pr -p a --format json")
    local losses = tables.map(json.decode(result.out).views[1].losses, function(loss)
      return loss.change .. " " .. loss.column:lower()
    end)
    assert.same({ 3, "type_changed amount", "column_removed spare" }, { result.status, table.unpack(losses) })

    local hiding = "return { views = function() return { { hide = { 'spare' }, replace = { id = \"'x'\" } } } end }"
    write("orders", "1 AS id, 2 AS amount, 3 AS spare")
    box:write({ ["a/policies/publishing.lua"] = hiding }):ok("apply pr --yes -p a")
    assert.matches("column id changes from .*column spare is hidden", box:run("run breaking pr -p a").out:lower())
    box:write({ ["a/policies/publishing.lua"] = false })

    write("sold", "5 AS id, 2 AS amount, 3 AS spare")
    box:ok("apply --yes -p a --keep-old 7d")
    assert.same({ "5 2 3" }, site:rows("a_published.sales.orders"))
    assert.matches(
      "^moved to %S+%.sales%.sold%. this name ends",
      site:listed("a_published.sales.orders").comment:lower()
    )
    box:ok("drift -p a --exit-code")
  end)
end)
