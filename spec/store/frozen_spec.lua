-- Each released format has a frozen store under state/, with its export and the projects that made it.
-- Those files never change.
local Sandbox = require("spec.support.sandbox")
local format = require("vlroute.state.format")
local json = require("vlroute.native.json")
local migrations = require("vlroute.state.migrations")

for version = 1, format.VERSION do
  describe("a store of format " .. version, function()
    local box, folder = Sandbox.each(), "state/format-" .. version

    before_each(function()
      box.env.VLROUTE_NOW = "2026-12-02"
      box:copy(folder):copy(folder .. "/projects")
      box:shell("mkdir -p .vlroute/state && mv data.mdb .vlroute/state")
    end)

    it("opens whole", function()
      local frozen = json.decode(box:read("export.json"))
      frozen.records.meta = { format = frozen.format }
      migrations.upgrade(frozen.records, format.VERSION)
      frozen.records.meta = nil
      assert.same(frozen.records, box:json("state export").records)
      assert.equal("pub.s.n", Sandbox.routes(box:json("show"))["store.s.n"])
      assert.equal("unfinished", box:json("show dev").status)
    end)

    it("still matches its projects, so that an upgrade rebuilds nothing", function()
      box:ok("plan --exit-code -p a -p b")
    end)

    it("can be applied to, from its stored queries too, and rolled back", function()
      box:ok("apply --yes -p a -p b")
      box:edit("a/models/m.sql", "v + 1", "v + 5"):ok("apply --yes -p a")
      assert.same({ { "6", "6" } }, box:sql("SELECT (FROM pub.s.n), (FROM old.s.n)"))
      box:ok("rollback --to 1 --yes -p a")
      assert.same({ "old.s.m", "old.s.n", "old.s.seed" }, box:views())
    end)

    it("can be imported from its export", function()
      box:ok("state import export.json --state other")
      assert.equal(box:ok("state export").out, box:ok("state export --state other").out)
    end)
  end)
end
