local Sandbox = require("spec.support.sandbox")
local projects = require("spec.support.projects")

describe("a first apply on a full disk", function()
  local box = Sandbox.each()

  local function expect_recovery(failed)
    assert.equal(1, failed.status, failed.err)
    assert.not_matches("damaged", failed.err)
    box:ok("apply --yes")
    assert.same({ "1" }, box:column("SELECT v FROM pub.s.m"))
  end

  before_each(function()
    box:write(projects.single("pub"))
  end)

  for _, kibibytes in ipairs({ 1, 4, 8, 10 }) do
    it(("says so, and the next one works, where a file may have %d KiB"):format(kibibytes), function()
      local failed = box:shell(('ulimit -f %d; exec "$VLROUTE" apply --yes'):format(kibibytes))
      assert.matches("the disk is full", failed.err)
      expect_recovery(failed)
    end)
  end

  it("leaves no DuckDB file that was cut short", function()
    box:write({
      ["create.lua"] = [[local config = require("vlroute.api.projects").read_config(require("vlroute").options())
        local engine = require("vlroute.engines").of(config.gateways.main)
        engine.env = config.env
        engine:create_catalog({ catalog = "store", site = "store.duckdb" })]],
    })
    local failed = box:shell('ulimit -f 6; exec "$VLROUTE" run create.lua')
    assert.is_false(box:exists("store.duckdb"))
    expect_recovery(failed)
  end)
end)
