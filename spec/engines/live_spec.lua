-- The live suite, pointed at a stand-in that holds other people's things under the very names that the specs use.
-- LIVE_SUITE=whole runs all of it on each stand-in, and not only the specs that write in the most ways.
local Sandbox = require("spec.support.sandbox")
local Site = require("spec.engines.site")
local json = require("vlroute.native.json")
local live = require("spec.engines.live")
local tables = require("vlroute.base.tables")

local IS_WHOLE = os.getenv("LIVE_SUITE") == "whole"
local SOME =
  "--filter='development environment' --filter='what else a reader needs' --filter='S17' --filter='recovered'"

local function run_live(box, type, text, arguments)
  local command = 'cd %s && "$VLROUTE" run spec/run.lua -- --tags=live %s'
  return box:shell(command:format(Sandbox.quote(Sandbox.ROOT), arguments), { [live.variable(type)] = text })
end

for _, type in ipairs(live.TYPES) do
  if (os.getenv(live.variable(type)) or "") == "" then
    pending(("the live suite needs %s: see spec/README.md"):format(live.variable(type)))
  end

  describe("the live suite on a stand-in for " .. type .. " #slow", function()
    local site = Site.each(require("spec.engines.harnesses." .. type))
    if not site then
      return
    end

    local function everything()
      local catalogs = site.server:order("catalogs")
      for _, catalog in pairs(catalogs) do
        catalog.grants = tables.keys(catalog.grants or {})
      end
      return catalogs
    end

    local function expect_no_trace(catalogs)
      site:configure("a", "a_published")
      for _, schema in ipairs({ "sales", "s", "stored", "shown" }) do
        site:write({
          ["a/models/" .. schema .. ".sql"] = ("MODEL (name %s.orders, kind FULL); SELECT 1 AS id"):format(schema),
        })
      end
      site.box:ok("apply --yes -p a")
      local before, sent = everything(), #site.server:order("report").executed
      local given = { connection = site:connection("a_physical"), catalogs = catalogs }
      given.readers = { site.harness.reader(site, "ann"), (site.harness.reader(site, "bob")) }
      local which = IS_WHOLE and "" or SOME
      local result = run_live(site.box, type, json.encode(given), which .. " spec/engines spec/api/query_spec.lua")
      assert.matches("^[1-9]%d* passed, 0 failed", result.out:match("[^\n]*\n$"), result.out .. result.err)
      assert.same(before, everything())
      local writes = tables.filter(
        tables.slice(site.server:order("report").executed, sent + 1, math.maxinteger),
        function(sql)
          return not sql:find("^SELECT") and not sql:find("^SHOW") and not sql:find("^%u+ US[%u ]+ ON [CD]")
        end
      )
      assert.is_true(#writes > 20)
      for _, sql in ipairs(writes) do
        assert.matches("vlroute_test_", sql:lower())
      end
    end

    it("passes in schemas of its own, and leaves all as it was", function()
      expect_no_trace({ "a_published", "spare" })
    end)

    if IS_WHOLE then
      it("does so with one catalog too", function()
        expect_no_trace(nil)
      end)
    end
  end)
end

describe("the live suite", function()
  local box = Sandbox.each()

  it("fails on settings that it cannot read, without showing them", function()
    for text, fault in pairs({
      ['{"connection": {"token": "hunter22"'] = "a `connection`",
      ['{"connection": {"token": "hunter22"}}'] = "a `catalog` in its connection",
      ['{"connection": {"catalog": "c"}, "readers": ["hunter22"]}'] = "two `readers`",
      ['{"connection": {"catalog": "c"}, "catalog": "hunter22"}'] = "no keys but",
    }) do
      local result = run_live(box, "databricks", text, "spec/engines/contract_spec.lua")
      assert.matches("VLROUTE_LIVE_DATABRICKS should be a JSON object with " .. fault, result.out, 1, true)
      assert.same({ 1 }, { result.status, (result.out .. result.err):match("hunter22") })
    end
  end)
end)
