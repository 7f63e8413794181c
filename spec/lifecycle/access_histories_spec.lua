-- Random histories of views, shapes and grants, held against the access oracle after every statement.
-- VLROUTE_HISTORIES says how many to run, and VLROUTE_SEED where to start.
local fault_of = require("spec.lifecycle.access_history")
local granting = require("vlroute.applying.granting")
local publication = require("vlroute.applying.publication")
local tables = require("vlroute.base.tables")

describe("random histories of views, shapes and grants", function()
  it("show no reader what both the old and the new definition keep from that reader", function()
    local first = tonumber(os.getenv("VLROUTE_SEED")) or 1
    for seed = first, first - 1 + (tonumber(os.getenv("VLROUTE_HISTORIES")) or 40) do
      local fault = fault_of(seed)
      assert(not fault, fault)
    end
  end)

  -- Some history must end in this harm once a module has other functions.
  local function assert_harm(harm, module, replacements)
    local original = tables.merge(module)
    finally(function()
      for name in pairs(replacements) do
        module[name] = original[name]
      end
    end)
    for name, replacement in pairs(replacements) do
      module[name] = replacement
    end
    for seed = 1, 100 do
      if (fault_of(seed) or ""):find("\nharm: " .. harm) then
        return
      end
    end
    error("no history found one")
  end

  it("find a leak if grants are revoked only after the publish", function()
    local revoke, give = granting.revoke, granting.give
    assert_harm("%a+ sees ", granting, {
      revoke = function()
        return {}
      end,
      give = function(...)
        return tables.merge(revoke(...), give(...))
      end,
    })
  end)

  it("find a leak if another project's view may draw on any column", function()
    local available = publication.available
    assert_harm("%a+ sees [^\n]*%.[wz] in row", publication, {
      available = function(warehouse, snapshot, view)
        return available(warehouse, tables.merge(snapshot, { known_columns = false }), view)
      end,
    })
  end)
end)
